use crate::support::*;

fn error(arguments: &str) -> String {
    format!("CheckIPHeader -> e :: ICMPError(3.3.3.3, {arguments})")
}

#[test]
fn an_error_is_what_click_makes() {
    let original = "4500001f 00000000 fa11bac8 01010101 02020202 00010002 000b0000 616263";
    let expected = format!("4500003b 00010000 c801eab9 03030303 01010101 03043697 000001f4 {original}");
    assert_eq!(through(&error("unreachable, needfrag, PMTU 500"), hex(original)), [hex(&expected)]);
}

#[test]
fn a_quote_is_cut_to_fit() {
    for (arguments, len) in [("3", 576), ("3, MTU 61", 61), ("3, MTU 0", 28)] {
        let sent = through(&error(arguments), IP.packet(&[7; 1400])).remove(0);
        assert_eq!((sent.len(), naive_checksum(&sent[20..])), (len, 0));
    }
}

#[test]
fn the_original_is_one_drop_whether_or_not_it_is_answered() {
    for (arguments, reason) in [
        ("timeexceeded", Some("ttl")),
        ("timeexceeded, reassembly", Some("reassembly")),
        ("unreachable, net", Some("no_route")),
        ("unreachable, host", Some("no_route")),
        ("unreachable, protocol", Some("no_protocol")),
        ("unreachable, port", Some("no_port")),
        ("unreachable, needfrag", Some("mtu")),
        ("parameterproblem", Some("bad_option")),
        ("unreachable, filterprohibited", Some("icmp_error")),
        ("redirect, host", None),
    ] {
        let mut node = start(&format!("{} -> ToDevice(0)", error(arguments)));
        assert_eq!(pass(&mut node, &[IP.packet(b""), Ip { fragment: 1, ..IP }.packet(b"")]).len(), 1);
        assert_eq!(node.drops(), Vec::from_iter(reason.map(|reason| ("e", reason, 2))));
        assert_eq!(node.packets_held(), 0);
    }
}

#[test]
fn nothing_answers_what_rfc_1812_forbids() {
    let mut node = start(&format!("{} -> ToDevice(0)", error("3, BADADDRS 1.1.1.255")));
    let icmp = |kind| Ip { protocol: 1, ..IP }.packet(&[kind, 0, 0, 0, 0, 0, 0, 0]);
    let sources =
        [[0; 4], [0, 0, 0, 1], [127, 0, 0, 1], [224, 0, 0, 1], [240, 0, 0, 1], [255; 4], [1, 1, 1, 255]];
    assert_eq!(pass(&mut node, &sources.map(|source| Ip { source, ..IP }.packet(b""))), NONE);
    assert_eq!(
        pass(&mut node, &[[224, 0, 0, 9], [255; 4], [1, 1, 1, 255]].map(|to| packet_to(to, b""))),
        NONE
    );
    assert_eq!(pass(&mut node, &[3, 4, 5, 11, 12].map(icmp)), NONE);
    node.receive(0, &[0xff, 0x01].map(|group| [vec![group; 14], IP.packet(b"")].concat()));
    assert_eq!(node.frames(0), NONE);
    assert_eq!(pass(&mut node, &[icmp(8), icmp(0), Ip { fragment: 0x2000, ..IP }.packet(b"")]).len(), 3);
}

#[test]
fn a_redirect_names_the_gateway_and_comes_from_the_outgoing_interface() {
    for (fix, source) in [(true, [4; 4]), (false, [3; 4])] {
        let redirect = format!("ICMPError(3.3.3.3, redirect, host, USE_FIX_ANNO {fix})");
        let chain = format!(
            "MarkIPHeader -> SetIPAddress(5.5.5.5) -> {redirect} -> FixIPSrc(4.4.4.4) -> FixIPSrc(6.6.6.6)"
        );
        let message = with_checksum([hex("05010000 05050505"), IP.packet(b"")].concat(), 2);
        let expected = Ip { ttl: 200, protocol: 1, source, destination: [1; 4], ..IP }.packet(&message);
        assert_eq!(through(&chain, IP.packet(b"")), [expected]);
    }
}

#[test]
fn a_source_route_is_reversed_and_never_redirected() {
    let packet = Ip { options: "830f0c 05050505 06060606 07070707 00", ..IP }.packet(b"");
    assert_eq!(through(&error("11"), packet.clone())[0][20..33], hex("830b04 06060606 05050505 00 0b"));
    assert_eq!(through(&error("redirect"), packet), NONE);
}

#[test]
fn only_errors_can_be_made() {
    assert_refused(&format!("{} -> Discard", error("echo")), "'echo' is not a type of ICMP error");
    assert_refused(&format!("{} -> Discard", error("redirect, port")), "'port' is not a code of redirect");
}

#[test]
fn an_echo_request_is_answered_and_routed_back() {
    let mut node =
        start("CheckIPHeader -> p :: ICMPPingResponder -> StaticIPLookup(1.1.1.1 0) -> ToDevice(0)");
    let request = Ip { protocol: 1, fragment: 0x4000, ..IP };
    let reply = Ip { ttl: 255, protocol: 1, source: [2; 4], destination: [1; 4], ..IP };
    let message = |kind, rest| with_checksum(hex(&format!("{kind}000000 {rest}")), 2);
    // The last two both sum to zero, in its two forms.
    for rest in ["01020304 61", "00000000", "ffff0000"] {
        assert_eq!(
            pass(&mut node, &[request.packet(&message("08", rest))]),
            [reply.packet(&message("00", rest))]
        );
    }
    assert_eq!(pass(&mut node, &[request.packet(&message("00", "01020304")), IP.packet(&[8; 8])]), NONE);
    assert_eq!(node.drops(), [("p", "not_echo", 2)]);
}
