//! Elements that are fused do just what they do one after the other.

use std::cell::Cell;

use click::harness::Harness;
use click::{Context, Effect, Element, Packet, Ports, Registry, SECOND, Verdict, element};
use proptest::prelude::*;
use proptest::sample::{select, subsequence};

use crate::support::{IP, Ip, hex, seeded};

element! {
    /// Can be fused, and counts the packets that are pushed to it all the same.
    static WITNESS = "Witness" for Witness {
        inputs: Ports::PUSH,
        outputs: Ports::PUSH,
        new: |_| Ok(Witness(Cell::new(0))),
        handlers: {
            /// How many.
            read count: |witness, _| witness.0.get();
        },
    }
}

struct Witness(Cell<u32>);

impl Element for Witness {
    fn fuse(&self, _: &mut Effect) -> Option<usize> {
        Some(0)
    }

    fn process(&self, _: &mut Context, _: &mut Packet) -> Verdict {
        self.0.update(|count| count + 1);
        Verdict::PASS
    }
}

element! {
    /// Adds to a packet's data all else that an element can see of it.
    static REVEAL = "Reveal" for Reveal {
        inputs: Ports::PUSH,
        outputs: Ports::PUSH,
        new: |_| Ok(Reveal),
    }
}

struct Reveal;

impl Element for Reveal {
    fn process(&self, cx: &mut Context, packet: &mut Packet) -> Verdict {
        let layers = [packet.mac(), packet.network(), packet.transport()];
        let text = format!("{:?}", (packet.annotations(), packet.packet_type(), packet.headroom(), layers));
        let len = packet.len();
        cx.extend(packet, 0, text.len()).unwrap();
        packet.data_mut()[len..].copy_from_slice(text.as_bytes());
        Verdict::PASS
    }
}

fn registry() -> Registry {
    let mut registry = elements::registry();
    registry.add(&[&WITNESS, &REVEAL]);
    registry
}

/// A router's input side, with variants of each element that cannot be fused.
const BEFORE: &[&[&str]] = &[
    &[
        "HostEtherFilter(eth0:eth)",
        "HostEtherFilter(eth0:eth, DROP_OTHER false)",
        "HostEtherFilter(eth0:eth, true)",
    ],
    &[
        "Classifier(12/0800, -)",
        "Classifier(!12/0806, -)",
        "Classifier(12/0800 15/00, -)",
        "Classifier(12/08?? 14/4?, -)",
    ],
    &["Paint(1)", "Paint(2)", "Paint(1, 17)"],
    &[
        "Strip(14) -> CheckIPHeader",
        "CheckIPHeader(14) -> Strip(14)",
        "Strip(14) -> CheckIPHeader2",
        "CheckIPHeader(14)",
    ],
    &["GetIPAddress(16)", "GetIPAddress(12)", "GetIPAddress(IP dst)", "DecIPTTL"],
];
const AFTER: &[&str] = &[
    "GetIPAddress(16)",
    "DropBroadcasts",
    "CheckPaint(1)",
    "{ input -> tee :: PaintTee(2) -> output; tee[1] -> aside :: Discard }",
    "IPGWOptions(10.0.1.1)",
    "FixIPSrc(10.0.1.1)",
    "DecIPTTL",
    "DecIPTTL(MULTICAST false)",
    "IPFragmenter(68)",
    "Paint(3)",
];

/// `first` follows FromDevice. Nothing is fused beyond a Null.
fn configuration(first: &str, before: &[&str], after: &[Vec<&str>; 2], has_table: bool) -> String {
    let mut text = format!("FromDevice(0) -> {first}");
    for (number, element) in before.iter().enumerate() {
        text += &match element.starts_with("Classifier") {
            true => format!(
                " -> c{number} :: {element}; c{number}[1] -> Reveal -> out3 :: ToDevice(3); c{number}"
            ),
            false => format!(" -> {element}"),
        };
    }
    let row = |elements: &[&str]| elements.iter().map(|element| format!("{element} -> ")).collect::<String>();
    let table = match has_table {
        true => {
            "routes :: RadixIPLookup(2.2.2.0/31 10.0.1.2 0, 2.2.2.2/32 0, 2.2.2.3/32 10.0.2.2 1, 2.2.2.4/32 2)"
        }
        false => "routes :: Switch(0)",
    };
    text + &format!(
        " -> {}{table};
        routes[0] -> {}arp1 :: ARPQuerier(eth1:ip, eth1:eth) -> ToDevice(1);
        routes[1] -> {}arp2 :: ARPQuerier(eth2:ip, eth2:eth) -> Reveal -> ToDevice(2);
        routes[2] -> Reveal -> ToDevice(4);
        Idle -> [1]arp1; Idle -> [1]arp2;",
        if has_table { "" } else { "Reveal -> " },
        row(&after[0]),
        row(&after[1]),
    )
}

fn frame(station: &str, ip: &Ip, payload: &[u8]) -> Vec<u8> {
    [hex(station), hex("020000000099 0800"), ip.packet(payload)].concat()
}

/// The byte and the bit that is flipped.
type Damage = Option<(usize, u8)>;

/// Trains of frames that are nearly alike, and of which most are usual.
fn frames() -> impl Strategy<Value = Vec<Vec<u8>>> {
    let stations = prop_oneof![9 => Just("020000000000"), 1 => select(&["020000000077", "ffffffffffff", "01005e000001"][..])];
    let options = prop_oneof![9 => Just(""), 1 => Just("07070400 00000000")];
    let model =
        (stations, options, select(&[1u8, 2, 3, 64, 64, 64][..]), 0..6u8, select(&[0, 7, 8, 26, 26, 49][..]));
    let damage = prop::option::weighted(0.06, (0..64usize, 0..8u8));
    let padding = prop_oneof![15 => Just(0), 1 => -3..4isize];
    let train = (model, prop::collection::vec((any::<u16>(), damage, padding), 1..6));
    let cars = |((station, options, ttl, host, len), cars): (_, Vec<(u16, Damage, isize)>)| {
        cars.into_iter().map(move |(id, damage, padding)| {
            let mut frame =
                frame(station, &Ip { id, ttl, options, destination: [2, 2, 2, host], ..IP }, &vec![7; len]);
            if let Some((at, bit)) = damage
                && let Some(byte) = frame.get_mut(at)
            {
                *byte ^= 1 << bit;
            }
            frame.resize(frame.len().saturating_add_signed(padding), 0);
            frame
        })
    };
    prop::collection::vec(train, 1..4).prop_map(move |trains| trains.into_iter().flat_map(cars).collect())
}

const WRITES: &[(&str, &str)] = &[
    ("arp1.insert", "10.0.1.2 2:0:0:0:1:2"),
    ("arp1.insert", "10.0.1.2 2:0:0:0:1:3"),
    ("arp1.insert", "2.2.2.2 2:0:0:0:1:4"),
    ("arp1.delete", "10.0.1.2"),
    ("routes.set", "2.2.2.0/31 10.0.2.2 1"),
    ("routes.remove", "2.2.2.3/32"),
];

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn fusing_changes_no_result(
        before in BEFORE.iter().map(|variants| prop_oneof![2 => Just(variants[0]), 1 => select(*variants)]).collect::<Vec<_>>(),
        left_out in 0..8usize,
        after in [subsequence(AFTER, 0..5), subsequence(AFTER, 0..5)],
        has_table in prop::bool::weighted(0.9),
        rounds in prop::collection::vec((frames(), prop::option::weighted(0.3, select(WRITES)), select(&[0, 0, 0, 61, 301][..])), 1..6),
    ) {
        let before: Vec<_> = before.into_iter().enumerate().filter(|&(place, _)| place != left_out).map(|(_, text)| text).collect();
        let outcome = |first| {
            let mut router = Harness::new(&registry(), &configuration(first, &before, &after, has_table)).unwrap();
            router.write("arp1.insert", "10.0.1.2 2:0:0:0:1:2").unwrap();
            router.write("arp2.insert", "10.0.2.2 2:0:0:0:2:2").unwrap();
            for (frames, write, seconds) in &rounds {
                router.receive(0, frames);
                write.iter().for_each(|(handler, value)| drop(router.write(handler, value)));
                router.advance(seconds * SECOND);
            }
            let mut log = router.log().to_vec();
            log.sort();
            (Vec::from_iter((0..5).map(|device| router.sent(device))), format!("{:?}", router.drops()), log)
        };
        prop_assert!(outcome("Witness") == outcome("Null"), "{}", configuration("Witness", &before, &after, has_table));
    }
}

#[test]
fn usual_frames_are_not_pushed_through_a_routers_elements_until_one_that_is_not() {
    let before = Vec::from_iter(BEFORE.iter().map(|variants| variants[0]));
    let after = [[&AFTER[1..7], &["IPFragmenter(1500)", "last :: Witness"]].concat(), Vec::new()];
    let mut router =
        Harness::new(&registry(), &configuration("first :: Witness", &before, &after, true)).unwrap();
    router.write("arp1.insert", "10.0.1.2 2:0:0:0:1:2").unwrap();
    let with = |id, ttl| frame("020000000000", &Ip { id, ttl, destination: [2, 2, 2, 0], ..IP }, &[0; 26]);
    router.receive(0, &[with(1, 9), with(2, 9), with(3, 8), with(4, 1), with(5, 9)]);
    router.receive(0, &[with(6, 9)]);
    let ids_and_ttls = Vec::from_iter(router.frames(1).iter().map(|frame| (frame[19], frame[22])));
    assert_eq!(ids_and_ttls, [(1, 8), (2, 8), (3, 7), (5, 8), (6, 8)]);
    assert_eq!([router.read("first.count").unwrap(), router.read("last.count").unwrap()], ["2", "1"]);
}
