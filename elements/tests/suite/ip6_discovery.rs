//! Neighbour discovery, against the formats of RFC 4861.

use crate::support::ip6::{ICMP, IP6, Ip6, octets};
use crate::support::{NONE, fed, hex, pass, seeded, send, start, through};
use click::harness::Harness;
use click::{MICROSECOND, MILLISECOND, SECOND};
use proptest::prelude::*;

const ASKER: &str = "020000000001";
const OWNER: &str = "020000000002";
const TARGET: &str = "2001:db8::12:3456";
const TO_GROUP: Ip6 = Ip6 { next_header: ICMP, hop_limit: 255, destination: "ff02::1:ff12:3456", ..IP6 };

const ADVERTISER: &str = "IP6NDAdvertiser(2001:db8::/64 2:0:0:0:0:9, 5::5 2001:db8::12:3456 2:0:0:0:0:2)";
const SOLICITOR: &str = "GetIP6Address(24) -> nd :: IP6NDSolicitor(2001:db8::1, 2:0:0:0:0:1) -> ToDevice(0);
                         FromDevice(1) -> [1]nd[1] -> ToDevice(1)";

fn frame(to: &str, from: &str, packet: &[u8]) -> Vec<u8> {
    [&hex(&format!("{to} {from} 86dd")), packet].concat()
}

fn message(ip: Ip6, start: &str, target: &str, options: &str) -> Vec<u8> {
    ip.summed(&[&hex(start)[..], &octets(target), &hex(options)].concat(), 2)
}

fn solicitation(ip: Ip6, target: &str, options: &str) -> Vec<u8> {
    frame("3333ff123456", ASKER, &message(ip, "87000000 00000000", target, options))
}

fn question() -> Vec<u8> {
    solicitation(TO_GROUP, TARGET, &format!("0101 {ASKER}"))
}

fn advertisement(target: &str, options: &str) -> Vec<u8> {
    let ip = Ip6 { source: target, destination: IP6.source, ..TO_GROUP };
    frame(ASKER, OWNER, &message(ip, "88000000 c0000000", target, options))
}

fn answer() -> Vec<u8> {
    advertisement(TARGET, &format!("0201 {OWNER}"))
}

fn data(destination: &str, payload: &[u8]) -> Vec<u8> {
    Ip6 { destination, ..IP6 }.packet(payload)
}

/// A solicitor that knows TARGET.
fn acquainted() -> Harness {
    let mut node = start(SOLICITOR);
    pass(&mut node, &[data(TARGET, b"")]);
    node.receive(1, &[answer()]);
    assert_eq!((node.frames(0).len(), node.frames(1).len()), (1, 1));
    node
}

#[test]
fn the_advertiser_answers_for_the_longest_prefix() {
    assert_eq!(through(ADVERTISER, question()), [answer()]);
    assert_eq!(through(ADVERTISER, solicitation(TO_GROUP, TARGET, "")), [answer()]);
    assert_eq!(through(ADVERTISER, solicitation(TO_GROUP, "2001:db8::7", ""))[0][6..12], hex("020000000009"));
    assert_eq!(through(ADVERTISER, solicitation(TO_GROUP, "6::6", "")), NONE);
}

#[test]
fn a_check_for_a_duplicate_address_is_answered_to_all() {
    let to_all = Ip6 { source: TARGET, destination: "ff02::1", ..TO_GROUP };
    let expected =
        frame("333300000001", OWNER, &message(to_all, "88000000 80000000", TARGET, &format!("0201 {OWNER}")));
    assert_eq!(through(ADVERTISER, solicitation(Ip6 { source: "::", ..TO_GROUP }, TARGET, "")), [expected]);
}

#[test]
fn an_invalid_solicitation_gets_no_answer() {
    let mut corrupt = question();
    corrupt[85] ^= 1;
    let forwarded = solicitation(Ip6 { hop_limit: 254, ..TO_GROUP }, TARGET, "");
    for frame in [corrupt, forwarded, question()[..85].to_vec(), answer()] {
        assert_eq!(through(ADVERTISER, frame), NONE);
    }
}

#[test]
fn the_latest_packet_waits_for_the_answer() {
    let mut node = start(SOLICITOR);
    assert_eq!(pass(&mut node, &[data(TARGET, b"1"), data(TARGET, b"2")]), NONE);
    assert_eq!(node.frames(1), [question(), question()]);
    node.receive(1, &[advertisement("5::5", ""), answer()]);
    let expected = [b"2", b"3"].map(|payload| frame(OWNER, ASKER, &data(TARGET, payload)));
    assert_eq!(pass(&mut node, &[data(TARGET, b"3")]), expected);
    assert_eq!(node.read("nd.table").unwrap(), "2001:db8::12:3456 1 02-00-00-00-00-02\n");
    assert_eq!(node.drops(), [("nd", "no_neighbour", 1)]);
}

#[test]
fn the_address_comes_from_its_option_or_else_from_the_frame() {
    let mut node = acquainted();
    let after_another = "0e02 000000000000 0201020000000008  0201 020000000007";
    for (options, mac) in [(after_another, "020000000007"), ("", OWNER), ("0200 020000000007", OWNER)] {
        node.receive(1, &[advertisement(TARGET, options)]);
        assert_eq!(pass(&mut node, &[data(TARGET, b"")])[0][..6], hex(mac));
    }
}

#[test]
fn a_multicast_needs_no_question() {
    let (mut node, packet) = (start(SOLICITOR), data("ff02::1:2", b""));
    assert_eq!(pass(&mut node, &[packet.clone(), data("::", b"")]), [frame("333300010002", ASKER, &packet)]);
    assert_eq!(node.frames(1), NONE);
    assert!(node.is_idle());
}

#[test]
fn an_old_answer_is_asked_for_again_and_then_forgotten() {
    let mut node = acquainted();
    for (wait, sent, asked) in [(74, 2, 0), (2, 2, 1), (58, 2, 1), (2, 0, 2)] {
        node.advance(wait * SECOND);
        assert_eq!(pass(&mut node, &[data(TARGET, b""), data(TARGET, b"")]).len(), sent);
        assert_eq!(node.frames(1).len(), asked);
    }
    node.advance(140 * SECOND);
    assert!(node.is_idle());
    assert_eq!(node.packets_held(), 0);
}

#[test]
fn a_scan_of_absent_addresses_is_bounded_and_spares_known_neighbours() {
    let mut node = acquainted();
    for block in 0..12 {
        pass(&mut node, &Vec::from_iter((0..128).map(|host| data(&format!("7::{block}:{host}"), b""))));
        node.frames(1);
    }
    assert_eq!(node.packets_held(), 1024);
    assert_eq!(node.drops(), [("nd", "no_neighbour", 512)]);
    assert_eq!(pass(&mut node, &[data(TARGET, b"")]).len(), 1);
}

#[test]
fn the_table_of_known_neighbours_is_bounded() {
    let mut node = start(
        "GetIP6Address(0) -> nd :: IP6NDSolicitor(1::1, 2:0:0:0:0:1) -> Discard;
         nd[1] -> IP6NDAdvertiser(::/0 2:0:0:0:0:2) -> [1]nd",
    );
    let addresses = Vec::from_iter((1..=16_385u128).map(|address| address.to_be_bytes().to_vec()));
    addresses.chunks(256).for_each(|chunk| send(&mut node, chunk));
    assert_eq!(node.read("nd.table").unwrap().lines().count(), 8193);
}

#[test]
fn a_hot_swap_keeps_neighbours_and_waiting_packets() {
    let mut node = acquainted();
    pass(&mut node, &[data("5::5", b"")]);
    node.swap(&elements::registry(), &fed(SOLICITOR)).unwrap();
    node.receive(1, &[advertisement("5::5", "")]);
    assert_eq!(pass(&mut node, &[data(TARGET, b"")]).len(), 2);
    node.advance(140 * SECOND);
    assert_eq!(node.read("nd.table").unwrap(), "");
}

/// Packets, each of which is just its next hop, come on device 0, and frames on device 1. It is fd00::1.
const NEIGHBOURS: &str = "GetIP6Address(0) -> n :: IP6Neighbors(eth0) -> ToDevice(0);
    FromDevice(1) -> [1]n[1] -> ToDevice(1)";
const MOST_NEIGHBOURS: usize = 65_536;

fn hosts(numbers: std::ops::Range<usize>) -> Vec<Vec<u8>> {
    numbers.map(|number| (0xfd00 << 112 | 1 << 32 | number as u128).to_be_bytes().to_vec()).collect()
}

#[test]
fn a_scan_fills_neither_the_buffers_nor_the_table_of_an_interface() {
    let mut node = start(NEIGHBOURS);
    for packets in hosts(0..MOST_NEIGHBOURS + 5).chunks(4) {
        send(&mut node, packets);
        node.advance(MICROSECOND);
    }
    assert_eq!((node.frames(0).len(), node.packets_held()), (MOST_NEIGHBOURS, 2048));
    assert_eq!(node.drops(), [("n", "no_neighbour", 65_541 - 2048)]);
    // A timer that went through the whole table for each of those instants would take many minutes here.
    node.advance(3 * SECOND);
    assert_eq!((node.frames(0).len(), node.packets_held(), node.is_idle()), (2 * MOST_NEIGHBOURS, 0, true));
    assert_eq!(pass(&mut node, &hosts(70_000..70_001)).len(), 1);
}

#[test]
fn neighbours_that_are_no_longer_trusted_make_way_in_a_full_table() {
    let mut node = start(
        "GetIP6Address(0) -> n :: IP6Neighbors(eth0) -> c :: Classifier(20/3a 54/87, -)
        -> IP6NDAdvertiser(::/0 2:0:0:0:0:2) -> Queue -> Unqueue(BURST 256) -> [1]n[1] -> Discard;
        c[1] -> ToDevice(0)",
    );
    let reached = hosts(0..MOST_NEIGHBOURS + 5).chunks(256).map(|some| pass(&mut node, some).len()).sum();
    assert_eq!((MOST_NEIGHBOURS, node.drops()), (reached, vec![("n", "no_neighbour", 5)]));
    node.advance(30 * SECOND);
    assert_eq!(pass(&mut node, &hosts(70_000..70_001)).len(), 1);
    assert_eq!(node.read("n.table").unwrap(), "fd00::1:1:1170 02-00-00-00-00-02\n");
}

#[test]
fn an_interface_goes_on_asking_over_a_hot_swap() {
    let mut node = start(NEIGHBOURS);
    send(&mut node, &hosts(0..1));
    node.advance(SECOND / 2);
    node.swap(&elements::registry(), &fed(NEIGHBOURS)).unwrap();
    send(&mut node, &hosts(1..2));
    node.advance(9 * SECOND);
    let times = Vec::from_iter(node.sent(0).iter().map(|sent| sent.at / MILLISECOND));
    assert_eq!(times, [0, 500, 1000, 1500, 2000, 2500]);
    assert_eq!(node.drops(), [("n", "no_neighbour", 2)]);
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn no_damaged_message_panics_or_stays(
        changes in prop::collection::vec((12..86usize, any::<u8>()), 0..3),
        tail in prop::collection::vec(0..4u8, 0..30),
        len in 60..120usize,
    ) {
        let damaged = |mut frame: Vec<u8>| {
            changes.iter().for_each(|&(at, byte)| frame[at] = byte);
            frame.extend(&tail);
            frame.truncate(len);
            frame
        };
        prop_assert!(through(ADVERTISER, damaged(question())).iter().all(|answer| answer.len() == 86));
        let mut node = acquainted();
        node.receive(1, &[damaged(answer())]);
        prop_assert_eq!(node.packets_held(), 0);
    }
}
