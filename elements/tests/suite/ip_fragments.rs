use crate::support::*;
use click::SECOND;
use proptest::prelude::*;

const REASSEMBLER: &str = "CheckIPHeader -> r :: IPReassembler -> ToDevice(0)";
const MORE: u16 = 0x2000;

fn piece(fragment: u16, payload: &[u8]) -> Vec<u8> {
    Ip { fragment, ..IP }.packet(payload)
}

#[test]
fn later_fragments_carry_only_the_copied_options() {
    let packet = Ip { options: "01 070704 00000000 830708 05050505 00", ..IP }.packet(&Vec::from_iter(0..28));
    // From Click 2.1.
    let expected = [
        "4900002c 00012000 4009b3a6 01010101 02020202 01070704 00000000 83070805 05050500 00010203 04050607",
        "4700002c 00012001 4009bdb0 01010101 02020202 83070805 05050500 08090a0b 0c0d0e0f 10111213 14151617",
        "47000020 00010003 4009ddba 01010101 02020202 83070805 05050500 18191a1b",
    ];
    assert_eq!(through("CheckIPHeader -> IPFragmenter(48)", packet), expected.map(hex));
}

#[test]
fn fragments_keep_their_place_in_the_stream_and_their_annotations() {
    let mut node =
        start("CheckIPHeader -> Paint(7) -> f :: IPFragmenter(28) -> CheckPaint(7) -> ToDevice(0)");
    let short = IP.packet(b"8 bytes.");
    let packets =
        [short.clone(), piece(MORE | 3, b"aaaaaaaabbbbbbbb"), piece(0x4000, b"nine bytes"), short.clone()];
    let expected = [short.clone(), piece(MORE | 3, b"aaaaaaaa"), piece(MORE | 4, b"bbbbbbbb"), short];
    assert_eq!(pass(&mut node, &packets), expected);
    assert_eq!(node.drops(), [("f", "mtu", 1)]);
    assert_eq!(node.read("f.fragments").unwrap(), "2");
    assert_eq!(node.log(), ["IPFragmenter(28) DF 1.1.1.1 2.2.2.2 len=30"]);
}

#[test]
fn dont_fragment_can_be_overruled_but_a_tiny_mtu_cannot() {
    let packet = piece(0x4000, b"aaaaaaaab");
    let fragments = through("MarkIPHeader -> IPFragmenter(28, HONOR_DF false)", packet.clone());
    assert_eq!(fragments, [piece(MORE, b"aaaaaaaa"), piece(1, b"b")]);
    assert_eq!(through("MarkIPHeader -> IPFragmenter(27, HONOR_DF false)", packet), NONE);
}

#[test]
fn the_later_of_overlapping_fragments_counts() {
    let (first, overlap) = (piece(MORE, b"aaaaaaaabbbbbbbb"), piece(MORE | 1, b"ccccccccdddddddd"));
    let packets = [first.clone(), first, IP.packet(b"before"), overlap, piece(3, b"e"), IP.packet(b"after")];
    let expected = [&b"before"[..], b"aaaaaaaaccccccccdddddddde", b"after"].map(|payload| IP.packet(payload));
    for chain in [REASSEMBLER, &format!("Queue -> {REASSEMBLER}")] {
        let mut node = start(chain);
        assert_eq!(pass(&mut node, &packets), expected);
        assert!(node.is_idle() && node.drops().is_empty());
    }
}

#[test]
fn impossible_fragments_are_dropped() {
    let mut node = start(REASSEMBLER);
    send(&mut node, &[piece(2, b"end")]);
    let unaligned = piece(MORE, b"seven b");
    let (beyond_the_end, earlier_end, too_far) =
        (piece(MORE | 3, &[0; 8]), piece(1, b"a"), piece(0x1fff, &[0; 8]));
    assert_eq!(pass(&mut node, &[unaligned, piece(MORE, b""), beyond_the_end, earlier_end, too_far]), NONE);
    assert_eq!(node.drops(), [("r", "bad_header", 5)]);
    assert_eq!(pass(&mut node, &[piece(MORE, b"0123456789abcdef")]), [IP.packet(b"0123456789abcdefend")]);
}

#[test]
fn an_incomplete_packet_is_one_drop_after_thirty_quiet_seconds() {
    let mut node = start(REASSEMBLER);
    send(&mut node, &[piece(MORE, &[0; 8])]);
    node.advance(20 * SECOND);
    send(&mut node, &[piece(2, b"end")]);
    node.swap(&elements::registry(), &fed(REASSEMBLER)).unwrap();
    node.advance(30 * SECOND - 1);
    assert!(node.read("r.dump").unwrap().ends_with(" (1.1.1.1, 0, 2.2.2.2, 0) 1 (0,8) (16,19)\n"));
    node.advance(1);
    assert_eq!(node.drops(), [("r", "reassembly", 1)]);
    assert!(node.is_idle() && node.packets_held() == 0);
}

#[test]
fn what_arrived_of_an_expired_packet_goes_to_output_1() {
    let mut node = start(&format!("{REASSEMBLER}; r[1] -> ToDevice(1)"));
    send(&mut node, &[piece(MORE | 2, b"cccccccc"), piece(MORE, b"aaaaaaaa")]);
    node.advance(30 * SECOND);
    assert_eq!(node.frames(1), [piece(MORE, b"aaaaaaaa\0\0\0\0\0\0\0\0cccccccc")]);
}

#[test]
fn timestamps_age_fragments_while_the_clock_stands_still() {
    let mut node = start(&format!("s :: SetTimestamp(100) -> {REASSEMBLER}"));
    send(&mut node, &[piece(MORE, &[0; 8])]);
    node.swap(&elements::registry(), &fed(&format!("s :: SetTimestamp(131) -> {REASSEMBLER}"))).unwrap();
    assert_eq!(pass(&mut node, &[piece(1, b"end")]), NONE);
    assert_eq!(node.drops(), [("r", "reassembly", 1)]);
}

#[test]
fn memory_is_bounded_at_the_cost_of_the_oldest() {
    let mut node = start("CheckIPHeader -> r :: IPReassembler(HIMEM 4500) -> ToDevice(0)");
    for id in (0..5).rev() {
        send(&mut node, &[Ip { id, fragment: MORE, ..IP }.packet(&[0; 1000])]);
        node.advance(1);
    }
    assert_eq!((node.drops(), node.packets_held()), (vec![("r", "reassembly", 2)], 3));
    let ends = [2, 3].map(|id| Ip { id, fragment: 125, ..IP }.packet(&[0]));
    assert_eq!(pass(&mut node, &ends), [Ip { id: 2, ..IP }.packet(&[0; 1001])]);
}

#[test]
fn the_longest_packet_survives_with_its_link_header() {
    let packet = IP.packet(&Vec::from_iter((0..65_515).map(|index| (index % 251) as u8)));
    let frames =
        through("CheckIPHeader -> IPFragmenter(1500) -> IPReassembler -> Unstrip(14)", packet.clone());
    assert!(frames == [[vec![2; 14], packet].concat()]);
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn shuffled_fragments_make_the_same_packets(
        payloads in any::<[Vec<u8>; 3]>(),
        mtus in [40..120usize, 40..120usize],
        order in Just(Vec::from_iter(0..64usize)).prop_shuffle(),
    ) {
        let options = ["", "94040000", "070704 00000000 01 94040000"];
        let packets = [0, 1, 2].map(|id| Ip { id: id as u16, options: options[id], ..IP }.packet(&payloads[id]));
        let chain = format!("CheckIPHeader -> IPFragmenter({}) -> IPFragmenter({}) -> ToDevice(0)", mtus[0], mtus[1]);
        let fragments = pass(&mut start(&chain), &packets);
        prop_assert!(fragments.iter().all(|fragment| fragment.len() <= mtus[0].min(mtus[1])));

        let shuffled: Vec<_> = order.iter().filter_map(|&index| fragments.get(index).cloned()).collect();
        let mut node = start(REASSEMBLER);
        let mut whole = pass(&mut node, &shuffled);
        whole.sort_by_key(|packet| packet[5]);
        prop_assert_eq!(whole, packets);
        prop_assert_eq!(node.packets_held(), 0);
    }
}
