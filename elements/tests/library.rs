//! Properties of the whole library, on random graphs and random packets.

mod support;

use std::collections::BTreeSet;
use std::fmt::Write;

use click::harness::{Harness, Sent};
use click::{Limits, SECOND};
use proptest::prelude::*;
use proptest::sample::Index;
use support::{IP, Ip, hex, seeded};

/// Pieces with one push input, and how many push outputs each has. Annotation 40 marks a packet that has been round
/// a cycle, so the pieces that make new packets set it.
const PIECES: &[(&str, usize)] = &[
    ("Null", 1),
    ("Counter", 1),
    ("AverageCounter", 1),
    ("Tee", 2),
    ("Paint(1)", 1),
    ("PaintTee(1)", 2),
    ("CheckPaint(1)", 2),
    ("PaintSwitch", 2),
    ("Switch(1)", 2),
    ("RoundRobinSwitch", 3),
    ("Strip(1)", 1),
    ("{ input -> Strip(2) -> Unstrip(2) -> output }", 1),
    ("Truncate(30)", 1),
    ("StoreData(1, x)", 1),
    ("SetTimestamp", 1),
    ("Classifier(9/11, 8/01, -)", 3),
    ("IPClassifier(udp, ip ttl < 3, -)", 3),
    ("IPFilter(0 icmp, deny ip frag, 1 all)", 2),
    ("CheckIPHeader", 2),
    ("MarkIPHeader", 1),
    ("CheckTCPHeader", 2),
    ("CheckUDPHeader", 2),
    ("CheckICMPHeader", 2),
    ("GetIPAddress(16)", 1),
    ("SetIPAddress(2.2.2.1)", 1),
    ("SetIPChecksum", 1),
    ("RadixIPLookup(2.2.2.1/32 0, 2.2.2.2/31 9.9.9.9 1)", 2),
    ("LinearIPLookup(0.0.0.0/0 0)", 1),
    ("StaticIPLookup(2.2.2.0/31 0)", 1),
    ("DropBroadcasts", 2),
    ("IPGWOptions(1.2.3.4)", 2),
    ("FixIPSrc(1.2.3.4)", 1),
    ("DecIPTTL", 2),
    ("IPFragmenter(68)", 2),
    ("IPReassembler", 1),
    ("IPMirror", 1),
    ("IPEncap(4, 1.1.1.1, 2.2.2.2)", 1),
    ("UDPIPEncap(1.1.1.1, 1, 2.2.2.3, 2, true)", 1),
    ("ICMPPingResponder", 2),
    ("{ input -> ICMPError(1.2.3.4, timeexceeded) -> Paint(9, 40) -> output }", 1),
    ("EtherEncap(0x0800, 2:0:0:0:0:1, 2:0:0:0:0:2)", 1),
    ("EtherMirror", 1),
    ("HostEtherFilter(2:0:0:0:0:2)", 2),
    (
        "{ input -> r :: ARPResponder(2.2.2.0/24 2:0:0:0:0:2) -> Paint(9, 40) -> output; r[1] -> [1]output }",
        2,
    ),
    (
        "{ input -> a :: ARPQuerier(1.1.1.1, 2:0:0:0:0:1, GIVE_UP 3s) -> output;
           a[1] -> ARPResponder(2.2.2.0/31 2:0:0:0:0:2) -> [1]a }",
        1,
    ),
    ("{ input -> RoundRobinSwitch => [0, 1]ValeSwitch[0, 1] => [0, 1]output }", 2),
    ("{ input -> h :: ValeHub -> Discard; Idle, Idle => [1, 2]h[1, 2] => [0, 1]output }", 2),
    ("Link(RATE 1Mbps, DELAY 1ms, QUEUE 20, LOSS 0.1)", 1),
    ("TrafficSink", 1),
    ("{ input -> q :: Queue(9) -> Unqueue(BURST 5) -> output; q[1] -> [1]output }", 2),
    ("{ input -> FrontDropQueue(40) -> Unqueue(BURST 100) -> output }", 1),
    ("{ input -> Queue -> d :: DecIPTTL -> Unqueue(BURST 30) -> output; d[1] -> [1]output }", 2),
    ("{ input -> Queue -> Shaper(1000) -> BandwidthShaper(1Mbps) -> Unqueue(BURST 9) -> output }", 1),
    ("{ input -> Queue -> DelayShaper(1ms) -> RatedUnqueue(5000) -> output }", 1),
    ("{ input -> Queue -> DelayUnqueue(2ms) -> Queue -> BandwidthRatedUnqueue(2Mbps) -> output }", 1),
    ("{ input -> RoundRobinSwitch => Queue, Queue => PrioSched -> Unqueue(BURST 20) -> output }", 1),
    ("{ input -> Classifier(9/11, -) => Queue, Queue => RoundRobinSched -> Unqueue(BURST 20) -> output }", 1),
    ("{ input -> Tee => Queue, Queue => DRRSched(70) -> Unqueue(BURST 20) -> output }", 1),
    ("{ input -> Tee => Queue, Queue => StrideSched(1, 3) -> PullSwitch -> Unqueue(BURST 20) -> output }", 1),
];

/// These make a router work packet by packet, so they would hide the faults of the others.
const PRINTERS: &[&str] = &["Print(MAXLENGTH 99)", "IPPrint(PAYLOAD ascii)", "ARPPrint"];

/// They take no packets from other elements, or give none.
const ENDS: &[&str] = &[
    "AddressInfo",
    "PortInfo",
    "FromDevice",
    "ToDevice",
    "InfiniteSource",
    "RatedSource",
    "TimedSource",
    "TimedSink",
    "TrafficSource",
];

const DEVICES: usize = 3;

/// Each piece's outputs lead anywhere: onwards, out of a device, or once round a cycle.
fn configuration(pieces: &[(Index, [Index; 3])]) -> String {
    let mut text: String =
        (0..DEVICES).map(|device| format!("Idle -> out{device} :: ToDevice({device});\n")).collect();
    for (number, (piece, _)) in pieces.iter().enumerate() {
        writeln!(text, "Idle -> e{number} :: {};", piece.get(PIECES).0).unwrap();
    }
    text += "FromDevice(0) -> Strip(14) -> MarkIPHeader -> GetIPAddress(16) -> e0;\n";
    for (number, (piece, targets)) in pieces.iter().enumerate() {
        for (output, target) in targets.iter().take(piece.get(PIECES).1).enumerate() {
            let onward = match target.index(pieces.len() + DEVICES) {
                _ if output == 0 && number + 1 < pieces.len() => format!("e{}", number + 1),
                device if device >= pieces.len() => format!("out{}", device - pieces.len()),
                later if later > number => format!("e{later}"),
                earlier => format!(
                    "{{ input -> c :: CheckPaint(9, 40) -> [1]output; c[1] -> Paint(9, 40) -> output }} => e{earlier}, out0"
                ),
            };
            writeln!(text, "e{number}[{output}] -> {onward};").unwrap();
        }
    }
    text
}

fn framed(packet: Vec<u8>) -> Vec<u8> {
    [hex("020000000002 020000000001 0800"), packet].concat()
}

fn packets() -> impl Strategy<Value = Vec<u8>> {
    let fields = (0..4u16, prop::sample::select(&[0, 0, 0, 0x2000, 0x4000, 2][..]), 0..5u8, 0..4u8);
    let kinds = (
        prop::sample::select(&[1, 6, 17][..]),
        prop::sample::select(&["", "", "", "07070400 00000000", "44020000"][..]),
    );
    (fields, kinds, prop::collection::vec(any::<u8>(), 0..100)).prop_map(
        |((id, fragment, ttl, host), (protocol, options), payload)| {
            Ip { id, fragment, ttl, protocol, destination: [2, 2, 2, host], options, ..IP }.packet(&payload)
        },
    )
}

/// An IP packet or an ARP frame, with a few bytes changed and perhaps cut short.
fn damaged_packets() -> impl Strategy<Value = Vec<u8>> {
    let arp =
        hex("ffffffffffff 020000000001 0806 0001 0800 0604 0001 020000000001 01010101 000000000000 02020201");
    let whole = prop_oneof![4 => packets(), 1 => packets().prop_map(framed), 1 => Just(arp)];
    (whole, prop::collection::vec((0..44usize, any::<u8>()), 0..3), 0..150usize).prop_map(
        |(mut bytes, changes, len)| {
            for (at, value) in changes {
                bytes.get_mut(at).into_iter().for_each(|byte| *byte = value);
            }
            bytes.truncate(len);
            bytes
        },
    )
}

/// What each device sent, and the drops.
fn outcome(config: &str, frames: &[Vec<u8>], batch: usize) -> (Vec<Vec<Sent>>, String) {
    let limits = Limits { batch, ..Limits::default() };
    let mut router = Harness::with(&elements::registry(), config, Harness::node(), limits).unwrap();
    router.receive(0, frames);
    router.advance(10 * SECOND);
    ((0..DEVICES).map(|device| router.sent(device)).collect(), format!("{:?}", router.drops()))
}

fn classes_not_among(words: &BTreeSet<&str>) -> Vec<&'static str> {
    elements::registry().classes().map(|class| class.name).filter(|name| !words.contains(name)).collect()
}

#[test]
fn the_properties_cover_every_class() {
    let texts = PIECES.iter().map(|(text, _)| text).chain(PRINTERS).chain(ENDS);
    let words: BTreeSet<_> =
        texts.flat_map(|text| text.split(|letter: char| !letter.is_alphanumeric())).collect();
    assert_eq!(classes_not_among(&words), [""; 0]);
}

#[test]
fn the_manual_lists_every_class() {
    let manual = include_str!("../../docs/click.md");
    let words: BTreeSet<_> = manual.split(|letter: char| !letter.is_alphanumeric()).collect();
    assert_eq!(classes_not_among(&words), [""; 0]);
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn batching_changes_no_result(
        pieces in prop::collection::vec(any::<(Index, [Index; 3])>(), 1..7),
        frames in prop::collection::vec(packets().prop_map(framed), 1..40),
    ) {
        let config = configuration(&pieces);
        let one_at_a_time = outcome(&config, &frames, 1);
        for limit in [7, 256] {
            prop_assert!(outcome(&config, &frames, limit) == one_at_a_time, "at a limit of {limit}:\n{config}");
        }
    }

    #[test]
    fn no_packet_panics_an_element_or_stays_in_it(
        piece in prop::sample::select(PIECES.iter().copied().chain(PRINTERS.iter().map(|&text| (text, 1))).collect::<Vec<_>>()),
        marks in prop::sample::select(&["Null", "MarkIPHeader", "MarkIPHeader(14)", "CheckIPHeader(CHECKSUM false)"][..]),
        frames in prop::collection::vec(damaged_packets().prop_map(framed), 1..40),
    ) {
        let (text, outputs) = piece;
        let config = format!("FromDevice(0) -> Strip(14) -> {marks} -> {text}[0-{}] -> ToDevice(0)", outputs - 1);
        let mut router = Harness::new(&elements::registry(), &config).unwrap();
        router.receive(0, &frames);
        router.advance(1000 * SECOND);
        prop_assert_eq!(router.packets_held(), 0);
    }
}
