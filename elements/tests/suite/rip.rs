//! What RIP makes of its neighbours' messages. Whole networks are in tests/lab.

use std::net::Ipv4Addr;

use crate::support::{hex, seeded};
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
