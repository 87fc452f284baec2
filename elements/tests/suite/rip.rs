//! What RIP makes of its neighbours' messages. Whole networks are in tests/lab.

use std::net::Ipv4Addr;
use std::ops::Range;

use crate::support::flows::udp;
use crate::support::{fed, hex, seeded, send};
use click::Limits;
use click::harness::Harness;
use proptest::prelude::*;

fn router() -> Harness {
    let config = "Idle -> table :: RadixIPLookup(10.0.0.0/24 0) -> Discard; table[1] -> Discard;
        FromDevice(0) -> UDPIPEncap(10.0.0.2, 520, 224.0.0.9, 520) -> rip :: RIP(table, eth0) -> Discard";
    Harness::new(&elements::registry(), config).unwrap()
}

fn entry(address: [u8; 4], mask: u32, metric: u32) -> Vec<u8> {
    [&hex("0002 0000")[..], &address, &mask.to_be_bytes(), &[0; 4], &metric.to_be_bytes()].concat()
}

fn hear(router: &mut Harness, entries: &[u8]) {
    router.receive(0, &[[&hex("0202 0000")[..], entries].concat()]);
}

#[test]
fn unsound_entries_are_left_out() {
    let mut router = router();
    let entries = [
        entry([9, 1, 0, 0], !0xffff, 0),
        entry([9, 2, 0, 0], !0xffff, 17),
        entry([9, 3, 0, 0], !0xffff, 0x101),
        entry([9, 4, 0, 0], 0xff00_ff00, 1),
        entry([127, 0, 0, 0], !0xff_ffff, 1),
        entry([224, 0, 0, 0], !0xff, 1),
        entry([9, 5, 0, 0], !0xffff, 1),
    ];
    hear(&mut router, &entries.concat());
    assert_eq!(router.read("rip.table").unwrap(), "9.5.0.0/16 2 10.0.0.2 eth0\n10.0.0.0/24 1\n");
}

#[test]
fn a_full_table_ignores_further_prefixes() {
    let mut router = router();
    let host = |number: u32| entry((0x0b00_0000 + (number << 14)).to_be_bytes(), !0, 1);
    Vec::from_iter((0..65_540).map(host))
        .chunks(2048)
        .for_each(|entries| hear(&mut router, &entries.concat()));
    // One place is that of its own subnet.
    assert_eq!(router.read("rip.table").unwrap().lines().count(), 65_536);
    let routes =
        ["74.255.128.0", "74.255.192.0"].map(|to| router.read(&format!("table.lookup {to}")).unwrap());
    assert_eq!(routes, ["0 10.0.0.2", "-1"]);
}

#[test]
fn only_the_best_offers_for_a_prefix_are_remembered() {
    let mut node = Harness::node();
    node.interfaces[0].addresses[0].len = 16;
    let config =
        fed("MarkIPHeader -> rip :: RIP(table, eth0) -> Discard; Idle -> table :: RadixIPLookup -> Discard");
    let mut router = Harness::with(&elements::registry(), &config, node, Limits::default()).unwrap();
    let mut route_after = |neighbours: Range<u16>, metric| {
        let response = [hex("0202 0000"), entry([9, 0, 0, 0], !0xff, metric)].concat();
        let offer = |[high, low]: [u8; 2]| udp(([10, 0, high, low], 520), ([224, 0, 0, 9], 520), &response);
        send(&mut router, &Vec::from_iter(neighbours.map(u16::to_be_bytes).map(offer)));
        router.read("table.lookup 9.0.0.1").unwrap()
    };
    assert_eq!(route_after(256..600, 2), "0 10.0.1.0");
    assert_eq!(route_after(600..601, 1), "0 10.0.2.88");
    assert_eq!(route_after(600..601, 16), "0 10.0.1.0");
    assert_eq!(route_after(256..510, 16), "0 10.0.1.254");
    assert_eq!(route_after(510..511, 16), "-1");
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn the_table_follows_the_last_word_on_each_prefix(
        noise in prop::collection::vec(any::<u8>(), 0..90),
        words in prop::collection::vec((0..4u8, 1..=16u32), 1..30),
    ) {
        let mut router = router();
        hear(&mut router, &noise);
        router.receive(0, &[noise]);
        for (net, metric) in words {
            hear(&mut router, &entry([9, net, 0, 0], !0xffff, metric));
            let route = router.read(&format!("table.lookup {}", Ipv4Addr::new(9, net, 1, 1))).unwrap();
            prop_assert_eq!(route, if metric < 15 { "0 10.0.0.2" } else { "-1" });
        }
    }
}
