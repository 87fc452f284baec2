//! The expected lines are Click 2.1's.

use crate::support::*;

fn printed(arguments: &str, packet: Vec<u8>) -> Vec<String> {
    let mut node = start(&format!("MarkIPHeader -> IPPrint({arguments}) -> Discard"));
    send(&mut node, &[packet]);
    node.log().to_vec()
}

#[test]
fn each_protocol_has_its_summary() {
    let error = |start| {
        format!("{start} 0000 01020304 45000020 00000000 40110000 03030303 04040404 00050006 000c0000")
    };
    let tcp = |flags| format!("00010002 ffffffff 00000006 50{flags}0007 00000000 616263");
    for (protocol, fragment, payload, line) in [
        (6, 0, &*tcp("3f"), ".1 > 2.2.2.2.2: SFRP 4294967295:4(5,43,43) ack 6 win 7"),
        (6, 0x2000, &tcp("00"), ".1 > 2.2.2.2.2: . 4294967295:2(3,43,43) win 7 (frag 1:23@0+)"),
        (6, 0, "080000", " > 2.2.2.2: truncated-tcp"),
        (17, 0, "00010002 000b0000 616263", ".1 > 2.2.2.2.2: udp 11"),
        (17, 0, "00010002 00", ".1 > 2.2.2.2.2: truncated-udp"),
        (17, 10, "616263", " > 2.2.2.2: udp (frag 1:3@80)"),
        (47, 0, "", " > 2.2.2.2: ip-proto-47"),
        (1, 0, "08000000 01020304", " > 2.2.2.2: icmp echo (258, 772)"),
        (1, 0, &error("0303"), " > 2.2.2.2: icmp 4.4.4.4 unreachable port udp/6"),
        (1, 0, &error("0304"), " > 2.2.2.2: icmp 4.4.4.4 unreachable needfrag (mtu 772)"),
        (1, 0, &error("0b01"), " > 2.2.2.2: icmp timeexceeded reassembly"),
        (1, 0, &error("2a01"), " > 2.2.2.2: icmp type 42 code 1"),
    ] {
        let packet = Ip { protocol, fragment, ..IP }.packet(&hex(payload));
        assert_eq!(printed("TIMESTAMP false", packet), [format!("1.1.1.1{line}")]);
    }
}

#[test]
fn fields_and_bytes_on_request() {
    let packet =
        || Ip { protocol: 17, ..IP }.packet(&[&hex("00010002 00130000")[..], b"hello\nworld"].concat());
    assert_eq!(
        printed("l, ID true, TTL true, TOS true, LENGTH true, AGGREGATE true, PAINT true", packet()),
        ["l: 1000000000.000000: #0.0: id 1 ttl 64 tos 0 length 39 1.1.1.1.1 > 2.2.2.2.2: udp 19"]
    );
    assert_eq!(printed("PAYLOAD ascii", packet())[1..], ["  hello.wo rld"]);
    assert_eq!(
        printed("CONTENTS hex, MAXLENGTH 26", packet())[1..],
        ["  45000027 00010000 401174c0 01010101 02020202 00010002", "  0013"]
    );
    assert_eq!(printed("ACTIVE false", packet()), [""; 0]);
}

#[test]
fn a_file_takes_the_place_of_the_log() {
    let mut node = start("MarkIPHeader -> IPPrint(TIMESTAMP false, PAYLOAD ascii, OUTFILE -) -> Discard");
    send(&mut node, &[IP.packet(b"abc")]);
    assert_eq!(node.printed(), "1.1.1.1 > 2.2.2.2: ip-proto-9\n  abc\n");
    assert!(node.log().is_empty());
    assert_refused("IPPrint(OUTFILE lines.txt) -> Discard", "has no files");
}

#[test]
fn the_file_outlasts_hot_swaps_whether_they_are_refused_or_not() {
    let config = fed("MarkIPHeader -> p :: IPPrint(TIMESTAMP false, OUTFILE in) -> Discard");
    let disk = disk::Disk::holding("from an earlier run");
    let mut node = disk.start(&config).unwrap();
    assert_eq!(disk.file("in"), b"");
    send(&mut node, &[IP.packet(b"")]);
    assert!(node.swap(&elements::registry(), &format!("{config}; FromDump(absent) -> Discard")).is_err());
    node.swap(&elements::registry(), &config).unwrap();
    send(&mut node, &[IP.packet(b"")]);
    node.finish();
    assert_eq!(disk.file("in"), b"1.1.1.1 > 2.2.2.2: ip-proto-9\n".repeat(2));
}
