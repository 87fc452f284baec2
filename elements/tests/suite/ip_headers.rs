//! Making, checking and editing headers. Packets given in hex are what Click 2.1 makes.

use crate::support::*;

const UDP: &str = "4500001f 00000000 fa11bac8 01010101 02020202 00010002 000b356d 616263";

fn altered(mut packet: Vec<u8>, at: usize, byte: u8) -> Vec<u8> {
    packet[at] = byte;
    packet
}

#[test]
fn check_ip_header_trims_good_packets_and_names_each_fault() {
    let mut node = start("c :: CheckIPHeader(INTERFACES 1.1.1.9/24) -> ToDevice(0)");
    let plain = IP.packet(b"abc");
    let broadcaster = Ip { source: [1, 1, 1, 255], ..IP };
    let good = [
        plain.clone(),
        Ip { options: "01010100", ..IP }.packet(b""),
        Ip { destination: [1, 1, 1, 9], ..broadcaster }.packet(b""),
    ];
    assert_eq!(pass(&mut node, &good.clone().map(|packet| [packet, vec![0; 7]].concat())), good);

    let faults =
        [(0, 0x65), (0, 0x44), (3, 24), (3, 19), (8, 63)].map(|(at, byte)| altered(plain.clone(), at, byte));
    assert_eq!(pass(&mut node, &faults), NONE);
    assert_eq!(pass(&mut node, &[plain[..19].to_vec(), broadcaster.packet(b"")]), NONE);
    assert_eq!(
        node.read("c.drop_details").unwrap(),
        "1\ttiny packet\n1\tbad IP version\n1\tbad IP header length\n2\tbad IP length\n1\tbad IP checksum\n\
         1\tbad source address\n"
    );
    assert_eq!(node.drops(), [("c", "bad_checksum", 1), ("c", "bad_header", 5), ("c", "bad_source", 1)]);
    assert_eq!(node.log(), ["c: IP header check failed: bad IP version"]);
}

#[test]
fn a_checksum_can_be_ignored_and_repaired() {
    let behind = |packet| [vec![7; 2], packet].concat();
    let broken = behind(altered(IP.packet(b"abc"), 10, 0));
    assert_eq!(
        through("CheckIPHeader(2, CHECKSUM false) -> SetIPChecksum", broken),
        [behind(IP.packet(b"abc"))]
    );
}

#[test]
fn transport_checks_pass_only_sound_packets() {
    // The pseudo-header of the segment is left off again.
    let tcp =
        with_checksum(hex("01010101 02020202 00060015 00010002 00000005 00000006 50100007 00000000 61"), 28);
    let tcp = Ip { protocol: 6, ..IP }.packet(&tcp[12..]);
    let icmp = Ip { protocol: 1, ..IP }.packet(&with_checksum(hex("08000000 01020304 61"), 2));
    // The last two numbers make the length wrong.
    for (class, good, at, byte) in [("TCP", tcp, 32, 0x60), ("UDP", hex(UDP), 25, 12), ("ICMP", icmp, 20, 3)]
    {
        let mut node = start(&format!("MarkIPHeader -> c :: Check{class}Header -> ToDevice(0)"));
        let corrupt = altered(good.clone(), good.len() - 1, 0);
        let packets = [IP.packet(b""), altered(good.clone(), at, byte), good.clone(), corrupt];
        assert_eq!(pass(&mut node, &packets), [good]);
        let details = format!("1\tnot {class}\n1\tbad packet length\n1\tbad {class} checksum\n");
        assert_eq!(node.read("c.drop_details").unwrap(), details);
        assert_eq!(node.drops(), [("c", "bad_checksum", 1), ("c", "bad_header", 2)]);
    }
}

#[test]
fn the_pseudo_header_names_the_end_of_a_source_route() {
    for (destination, options) in [([5; 4], "830704 02020202 00"), ([2; 4], "830708 05050505 00")] {
        let packet = Ip { protocol: 17, destination, options, ..IP }.packet(&hex(UDP)[20..]);
        assert_eq!(through("CheckIPHeader -> CheckUDPHeader", packet.clone()), [packet]);
    }
}

#[test]
fn udp_encapsulation() {
    let encap = |arguments, payload: &[u8]| {
        through(&format!("UDPIPEncap(1.1.1.1, 1, 2.2.2.2, {arguments})"), payload.into())
    };
    assert_eq!(encap("2, true", b"abc"), [hex(UDP)]);
    assert_eq!(encap("www", b"abc")[0][20..28], hex("00010050 000b0000"));
    // This payload brings the checksum to zero, which Click sends as it is.
    assert_eq!(encap("2, true", &hex("f9d1"))[0][26..28], [0, 0]);
}

#[test]
fn ip_encapsulation_numbers_its_packets() {
    let mut node = start(
        "SetIPAddress(2.2.2.2) -> e :: IPEncap(ipip, 1.1.1.1, DST_ANNO, TTL 64, DF true) -> ToDevice(0)",
    );
    let expected = |id| Ip { id, protocol: 4, fragment: 0x4000, ..IP }.packet(b"a");
    assert_eq!(pass(&mut node, &[b"a".into(), vec![0; 65_516], b"a".into()]), [expected(0), expected(1)]);
    assert_eq!(node.drops(), [("e", "mtu", 1)]);
}

#[test]
fn the_type_of_service_is_given_whole_or_in_parts() {
    let encap = |arguments| format!("IPEncap(9, 1.1.1.1, 2.2.2.2, {arguments})");
    for (arguments, tos) in
        [("TOS 7", 7), ("DSCP 10", 40), ("DSCP 1, ECT 2", 6), ("ECT true", 1), ("CE true", 3)]
    {
        assert_eq!(through(&encap(arguments), vec![0])[0][1], tos);
    }
    for (arguments, cause) in
        [("TOS 1, CE true", "TOS cannot"), ("DSCP 64", "0 and 63"), ("ECT 1, CE 1", "both")]
    {
        assert_refused(&format!("{} -> Discard", encap(arguments)), cause);
    }
}

#[test]
fn an_address_can_be_copied_to_the_annotation() {
    for (arguments, address) in [("12", [1; 4]), ("IP src", [1; 4]), ("IP dst", [2; 4]), ("12, 4", [0; 4])] {
        let chain = format!("MarkIPHeader -> GetIPAddress({arguments}) -> IPEncap(4, 9.9.9.9, DST_ANNO)");
        assert_eq!(through(&chain, IP.packet(b""))[0][16..20], address);
    }
    assert_eq!(through("GetIPAddress(17)", IP.packet(b"")), NONE);
    assert_refused("GetIPAddress -> Discard", "either OFFSET or IP");
    assert_refused("GetIPAddress(0, 45) -> Discard", "0 to 44");
}

#[test]
fn mirroring_leaves_later_fragments_their_payload() {
    let segment = hex("00010002 00000005 00000006 50100007 abcd0000");
    let mirrored = hex("00020001 00000006 00000005 50100007 abcd0000");
    for (fragment, expected) in [(0, &mirrored), (1, &segment)] {
        let ip = Ip { protocol: 6, fragment, ..IP };
        let reply = Ip { source: ip.destination, destination: ip.source, ..ip }.packet(expected);
        assert_eq!(through("MarkIPHeader -> IPMirror", ip.packet(&segment)), [reply]);
    }
}

#[test]
fn a_router_fills_in_options() {
    // The harness starts 6,400,000 ms, or 0x61a800, after midnight.
    for (before, after) in [
        ("01 070704 00000000", "01 070708 09090909"),
        ("070708 05050505 00", "070708 05050505 00"),
        ("440c0500 00000000 00000000", "440c0900 0061a800 00000000"),
        ("440c0501 00000000 00000000", "440c0d01 09090909 0061a800"),
        ("440c0503 08080808 00000000", "440c0d03 08080808 0061a800"),
        ("440c0503 07070707 00000000", "440c0503 07070707 00000000"),
        ("440c0d00 00000000 00000000", "440c0d10 00000000 00000000"),
    ] {
        let [before, after] = [before, after].map(|options| Ip { options, ..IP }.packet(b"abc"));
        assert_eq!(through("CheckIPHeader -> IPGWOptions(9.9.9.9, 8.8.8.8)", before), [after]);
    }
}

#[test]
fn a_parameter_problem_points_at_the_bad_byte_of_an_option() {
    let mut node = start(
        "CheckIPHeader -> o :: IPGWOptions(9.9.9.9) -> Discard; o[1] -> ICMPError(9.9.9.9, 12) -> ToDevice(0)",
    );
    for (options, pointer) in [
        ("01330d00", 22),
        ("01330100", 22),
        ("07020000", 22),
        ("070706 00000000 00", 22),
        ("44080400 00000000", 22),
        ("44080502 00000000", 23),
        ("440809f0 00000000", 23),
    ] {
        assert_eq!(pass(&mut node, &[Ip { options, ..IP }.packet(b"")])[0][24], pointer, "{options}");
    }
    assert_eq!(node.read("o.drops").unwrap(), "7");
}
