//! Elements that change one part of an IP packet.

use crate::support::*;
use proptest::prelude::*;

/// A TCP or UDP packet whose checksums are right.
fn segment(protocol: u8, source: [u8; 4], payload: &[u8]) -> Vec<u8> {
    let (header, at) = match protocol {
        6 => (hex("00010002 00000003 00000004 50100005 00000000"), 16),
        _ => (hex(&format!("00010002 {:04x}0000", 8 + payload.len())), 6),
    };
    let len = (header.len() + payload.len()) as u16;
    let summed =
        [&source[..], &IP.destination, &[0, protocol], &len.to_be_bytes(), &header, payload].concat();
    Ip { protocol, source, ..IP }.packet(&with_checksum(summed, 12 + at)[12..])
}

fn with_tos(tos: u8) -> Vec<u8> {
    let mut header = IP.packet(b"");
    (header[1], header[10], header[11]) = (tos, 0, 0);
    with_checksum(header, 10)
}

#[test]
fn the_start_moves_between_the_marks() {
    let packet = Ip { options: "01010100", ..IP }.packet(b"body");
    assert_eq!(through("CheckIPHeader -> StripIPHeader", packet.clone()), [b"body"]);
    for chain in [
        "StripIPHeader -> UnstripIPHeader",
        "Strip(3) -> StripToNetworkHeader",
        "Unstrip(9) -> StripToNetworkHeader",
    ] {
        assert_eq!(through(&format!("CheckIPHeader -> {chain}"), packet.clone()), [&packet[..]]);
    }
    assert_eq!(through("CheckIPHeader -> Unstrip(9) -> UnstripIPHeader", packet.clone())[0][9..], packet);
    assert_eq!(through("StripIPHeader", packet), NONE);
}

#[test]
fn an_address_goes_to_an_offset_that_exists() {
    assert_eq!(through("SetIPAddress(1.2.3.4) -> StoreIPAddress(1)", vec![0; 5]), [[0, 1, 2, 3, 4]]);
    assert_eq!(through("StoreIPAddress(0.0.0.0, 0)", vec![9; 5]), [[0, 0, 0, 0, 9]]);
    assert_eq!(through("StoreIPAddress(1.2.3.4, 2)", vec![0; 5]), NONE);
    assert_eq!(through("StoreIPAddress(0)", vec![9; 5]), NONE);
    assert_refused("StoreIPAddress(1.2.3.4) -> Discard", "OFFSET: expected src, dst or an offset");
}

#[test]
fn each_part_of_the_type_of_service_leaves_the_other_alone() {
    for (chain, before, after) in [
        ("SetIPDSCP(46)", 0x07, 0xbb),
        ("SetIPECN(ECT(0))", 0xfd, 0xfe),
        ("MarkIPCE", 0x11, 0x13),
        ("MarkIPCE(true)", 0x10, 0x13),
    ] {
        assert_eq!(through(&format!("CheckIPHeader -> {chain}"), with_tos(before)), [with_tos(after)]);
    }
    assert_eq!(through("CheckIPHeader -> MarkIPCE", with_tos(0x10)), NONE);
    assert_refused("SetIPDSCP(64) -> Discard", "between 0 and 63");
}

#[test]
fn what_cannot_be_summed_is_dropped() {
    let mut fragment = segment(17, IP.source, b"abc");
    fragment[6] = 0x20;
    assert_eq!(through("MarkIPHeader -> SetUDPChecksum", fragment), NONE);
    assert_eq!(
        through("MarkIPHeader -> Truncate(30) -> SetUDPChecksum", segment(17, IP.source, b"abc")),
        NONE
    );
    assert_eq!(
        through("MarkIPHeader -> Truncate(42) -> SetTCPChecksum", segment(6, IP.source, b"abc")),
        NONE
    );
}

#[test]
fn the_combinations_do_what_their_parts_do() {
    let mut node = start(
        "Unstrip(14) -> IPInputCombo(7) -> c :: IPOutputCombo(7, 9.9.9.9, 24)
           => ToDevice(0), ToDevice(1), ToDevice(2), ToDevice(3), ToDevice(4)",
    );
    let packets = [
        IP.packet(b""),
        Ip { options: "07010000", ..IP }.packet(b""),
        Ip { ttl: 1, ..IP }.packet(b""),
        IP.packet(b"large"),
    ];
    assert_eq!(pass(&mut node, &packets), [Ip { ttl: 63, ..IP }.packet(b"")]);
    assert_eq!(node.frames(1), packets);
    assert_eq!([node.frames(2), node.frames(3)].concat(), packets[1..3]);
    assert_eq!(node.frames(4), [Ip { ttl: 63, ..IP }.packet(b"large")]);
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn checksums_are_computed_and_kept_right(source: [u8; 4], payload: Vec<u8>, is_tcp: bool) {
        let (protocol, class, at) = if is_tcp { (6, "TCP", 36) } else { (17, "UDP", 26) };
        let (before, after) = (segment(protocol, IP.source, &payload), segment(protocol, source, &payload));
        let chain = format!("MarkIPHeader -> StoreData({at}, xx) -> Set{class}Checksum");
        prop_assert_eq!(through(&chain, before.clone()), [&before[..]]);
        let chain = format!("MarkIPHeader -> StoreIPAddress({}, src)", std::net::Ipv4Addr::from(source));
        prop_assert_eq!(through(&chain, before), [after]);
    }
}
