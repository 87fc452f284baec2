//! Properties of the whole library, on random graphs and random packets.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::sync::LazyLock;

use crate::pieces::FAMILIES;
use crate::support::{IP, Ip, hex, seeded};
use click::harness::{Harness, Sent};
use click::{Limits, SECOND};
use proptest::prelude::*;
use proptest::sample::Index;

static PIECES: LazyLock<Vec<(&str, usize)>> =
    LazyLock::new(|| FAMILIES.iter().flat_map(|family| family.pieces).copied().collect());

fn pieces_and_loners() -> Vec<(&'static str, usize)> {
    let loners = FAMILIES.iter().flat_map(|family| family.loners).map(|&text| (text, 1));
    PIECES.iter().copied().chain(loners).collect()
}

const DEVICES: usize = 3;

/// Each piece's outputs lead anywhere: onwards, out of a device, or once round a cycle.
fn configuration(pieces: &[(Index, [Index; 3])]) -> String {
    let mut text: String =
        (0..DEVICES).map(|device| format!("Idle -> out{device} :: ToDevice({device});\n")).collect();
    for (number, (piece, _)) in pieces.iter().enumerate() {
        writeln!(text, "Idle -> e{number} :: {};", piece.get(&PIECES).0).unwrap();
    }
    text += "FromDevice(0) -> Strip(14) -> MarkIPHeader -> GetIPAddress(16) -> e0;\n";
    for (number, (piece, targets)) in pieces.iter().enumerate() {
        for (output, target) in targets.iter().take(piece.get(&PIECES).1).enumerate() {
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
    let texts = pieces_and_loners().into_iter().map(|(text, _)| text);
    let texts = texts.chain(FAMILIES.iter().flat_map(|family| family.ends).copied());
    let words: BTreeSet<_> =
        texts.flat_map(|text| text.split(|letter: char| !letter.is_alphanumeric())).collect();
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
        piece in prop::sample::select(pieces_and_loners()),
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
