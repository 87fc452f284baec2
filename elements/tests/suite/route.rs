use std::collections::BTreeMap;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use crate::support::*;
use click::harness::Harness;
use click::{Limits, NextHop, NodeInfo, PlannedRoutes, Prefix, Random, Route};
use elements::route::PrefixMap;
use proptest::collection::vec;
use proptest::prelude::*;

/// Addresses that share long prefixes often.
fn address() -> impl Strategy<Value = Ipv4Addr> {
    (prop_oneof![Just(0), Just(u32::MAX), Just(0x0a5a_c3f0)], any::<u32>(), 0..32)
        .prop_map(|(base, noise, shift)| Ipv4Addr::from_bits(base ^ (noise >> shift)))
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn a_prefix_map_agrees_with_a_linear_scan(steps in vec((address(), 0..=32u8, 0..3, address()), 0..200)) {
        let mut map = PrefixMap::default();
        let mut model = BTreeMap::new();
        for (value, &(address, len, action, probe)) in steps.iter().enumerate() {
            let (address, len) = if action == 0 { (steps[value / 2].0, steps[value / 2].1) } else { (address, len) };
            let prefix = Prefix { address, len };
            if action == 0 {
                prop_assert_eq!(map.remove(prefix), model.remove(&prefix.network()));
            } else {
                prop_assert_eq!(map.insert(prefix, value), model.insert(prefix.network(), value));
            }
            for address in [address, probe] {
                let matches = model.iter().filter(|(known, _)| known.contains(address));
                let longest = matches.max_by_key(|(known, _)| known.len);
                prop_assert_eq!(map.lookup(address), longest.map(|(_, &value)| value));
                let prefix = Prefix { address, len };
                prop_assert_eq!(map.get(prefix), model.get(&prefix.network()).copied());
            }
        }
        let mut entries = Vec::from_iter(map.iter());
        entries.sort();
        prop_assert_eq!(entries, Vec::from_iter(model));
    }
}

#[test]
fn a_prefix_map_holds_a_million_prefixes() {
    let subnet = |number: u32| Ipv4Addr::from_bits(number.wrapping_mul(0x9e37_79b1) << 8);
    let mut map = PrefixMap::default();
    assert!(
        (0..1_000_000)
            .all(|number| map.insert(Prefix { address: subnet(number), len: 24 }, number).is_none())
    );
    assert!((0..1_000_000).all(|number| map.lookup(subnet(number)) == Some(number)));
    assert_eq!(map.lookup(subnet(1_000_000)), None);
}

/// Each output shows the destination annotation, as the destination of a new header.
fn table(class: &str, routes: &str) -> String {
    let output = |port| format!("r[{port}] -> IPEncap(4, 1.1.1.1, DST_ANNO) -> ToDevice({port});");
    format!("CheckIPHeader -> r :: {class}({routes}); {}", [0, 1, 2].map(output).concat())
}

fn next_hops(node: &mut Harness, destinations: &[[u8; 4]]) -> Vec<(usize, [u8; 4])> {
    send(node, &destinations.iter().map(|&to| packet_to(to, b"")).collect::<Vec<_>>());
    let hops = |port| node.frames(port).into_iter().map(move |sent| (port, sent[16..20].try_into().unwrap()));
    (0..3).flat_map(hops).collect()
}

#[test]
fn the_longest_prefix_and_the_first_of_two_equal_routes_count() {
    for class in
        ["Static", "Linear", "Sorted", "Radix", "Direct", "Range"].map(|kind| format!("{kind}IPLookup"))
    {
        let mut node =
            start(&table(&class, "10.0.0.5/24 0, 10/8 1.2.3.4 1, 10.0.0.0/24 1, 192.168.100.100 - 2"));
        let hops = next_hops(&mut node, &[[10, 0, 0, 9], [10, 0, 1, 9], [10, 0, 1, 9], [11; 4], [11; 4]]);
        assert_eq!(hops, [(0, [10, 0, 0, 9]), (1, [1, 2, 3, 4]), (1, [1, 2, 3, 4])]);
        assert_eq!(node.drops(), [("r", "no_route", 2)]);
        assert_eq!(
            node.read("r.table").unwrap(),
            "10.0.0.0/24\t\t-\t\t0\n10.0.0.0/8\t\t1.2.3.4\t\t1\n192.168.100.100/32\t-\t\t2\n"
        );
        let answers =
            ["10.0.0.1", "10.1.0.1", "9.0.0.1"].map(|to| node.read(&format!("r.lookup {to}")).unwrap());
        assert_eq!(answers, ["0", "1 1.2.3.4", "-1"]);
        assert_eq!(node.write("r.add", "9/8 0").is_ok(), class != "StaticIPLookup");
        assert_eq!(node.write("r.ctrl", "set 9/8 0").is_ok(), class != "StaticIPLookup");
        assert_eq!(node.write("r.flush", "").is_ok(), class.starts_with(['R', 'D']));
    }
}

#[test]
fn changes_are_checked_and_atomic() {
    let mut node = start(&table("RadixIPLookup", "9/8 0, 8/8 1"));
    let before = node.read("r.table");
    for (handler, value, cause) in [
        ("r.add", "9/8 1", "conflict with existing route '9.0.0.0/8 - 0'"),
        ("r.set", "9/8 3", "there is no output 3"),
        ("r.remove", "7/8", "route '7.0.0.0/8' not found"),
        ("r.remove", "9/8 1", "route '9.0.0.0/8 - 1' not found"),
        ("r.ctrl", "remove 9/8\nadd 7/8 0\nset 8/8 2\nadd 7/8 1", "conflict"),
        ("r.ctrl", "remove 9/8\ndelete 8/8", "not 'delete'"),
    ] {
        assert!(node.write(handler, value).unwrap_err().contains(cause), "{handler} {value}");
        assert_eq!(node.read("r.table"), before);
    }
    node.write("r.ctrl", "remove 9/8 0\n\nadd 7/8 0\nset 8/8 5.5.5.5 2").unwrap();
    assert_eq!(next_hops(&mut node, &[[7; 4], [8; 4], [9; 4]]), [(0, [7; 4]), (2, [5; 4])]);
    node.write("r.flush", "").unwrap();
    assert_eq!(node.read("r.table").unwrap(), "");
}

#[test]
fn new_routes_are_listed_where_click_lists_them() {
    for (class, expected) in [("RadixIPLookup", "65473"), ("LinearIPLookup", "56347")] {
        let mut node = start(&table(class, "1/8 0, 2/8 0, 3/8 0, 4/8 0"));
        node.write("r.ctrl", "remove 1/8\nremove 2/8\nadd 5/8 0\nadd 6/8 0\nadd 7/8 0\nset 3/8 1").unwrap();
        assert_eq!(
            node.read("r.table").unwrap().lines().map(|line| &line[..1]).collect::<String>(),
            expected
        );
    }
}

/// Scattered routes need more chunks than a table has room for, and crowded ones nest.
#[test]
fn a_large_table_stays_right_as_it_shrinks_and_grows() {
    let mut random = Random::new(1);
    let mut below = move |limit: u64| (random.next_u64() % limit) as u32;
    for spread in [1 << 22, 1 << 32] {
        let mut model = PrefixMap::default();
        let mut node = start(&table("DirectIPLookup", ""));
        for (additions, removals) in [(6000, 0), (40, 40), (300, 900), (9000, 0), (0, 12_000)] {
            let (mut lines, mut probes) = (String::new(), Vec::new());
            for _ in 0..additions {
                let len = if below(20) == 0 { below(33) } else { 17 + below(16) } as u8;
                let prefix = Prefix { address: below(spread).into(), len };
                let (port, gateway) = (below(3) as usize, Ipv4Addr::from(below(4)));
                lines += &format!("set {prefix} {gateway} {port}\n");
                model.insert(prefix, (port, gateway));
                probes.push(prefix.address);
            }
            let mut present: Vec<_> = model.iter().collect();
            for _ in 0..removals.min(present.len()) {
                let (prefix, _) = present.swap_remove(below(present.len() as u64) as usize);
                lines += &format!("remove {prefix}\n");
                model.remove(prefix);
                probes.push(prefix.address);
            }
            node.write("r.ctrl", &lines).unwrap();

            probes.truncate(700);
            probes.extend((0..700).map(|_| Ipv4Addr::from(below(spread))));
            let hop = |&to: &Ipv4Addr| {
                let (port, gateway) = model.lookup(to)?;
                Some((port, if gateway.is_unspecified() { to } else { gateway }.octets()))
            };
            let mut expected: Vec<_> = probes.iter().filter_map(hop).collect();
            expected.sort_by_key(|&(port, _)| port);
            assert_eq!(
                next_hops(&mut node, &probes.iter().map(Ipv4Addr::octets).collect::<Vec<_>>()),
                expected
            );
        }
    }
}

#[test]
fn bad_routes_are_refused() {
    assert_refused(&table("RadixIPLookup", "9/8"), "expected a route, PREFIX [GATEWAY] OUTPUT, not '9/8'");
    assert_refused(&table("RadixIPLookup", "9/8 nowhere 0"), "not 'nowhere'");
    assert_refused(&table("RadixIPLookup", "9/8 3"), "there is no output 3");
    assert_refused(&table("RadixIPLookup", "PLANNED"), "no planned routes");
}

/// One route, to 9.0.0.0/8.
#[derive(Default)]
struct Plan {
    port: AtomicU32,
    lookups: AtomicU32,
    copies: AtomicU32,
}

impl Plan {
    fn route(&self) -> Route {
        let next_hop = NextHop { port: self.port.load(Relaxed), gateway: Some([5; 4].into()) };
        Route { prefix: Prefix::parse("9/8").unwrap(), next_hop }
    }
}

impl PlannedRoutes for Plan {
    fn lookup(&self, destination: Ipv4Addr, _: click::FlowHash) -> Option<NextHop> {
        self.lookups.fetch_add(1, Relaxed);
        self.route().prefix.contains(destination).then(|| self.route().next_hop)
    }

    fn table(&self) -> Vec<Route> {
        self.copies.fetch_add(1, Relaxed);
        vec![self.route()]
    }

    fn lookup6(&self, _: Ipv6Addr, _: click::FlowHash) -> Option<NextHop<Ipv6Addr>> {
        None
    }

    fn table6(&self) -> Vec<click::Route6> {
        Vec::new()
    }

    fn ports(&self) -> usize {
        2
    }
}

fn planned(chain: &str) -> Result<(Harness, Arc<Plan>), String> {
    let plan = Arc::new(Plan::default());
    let node = NodeInfo { routes: Some(plan.clone()), ..Harness::node() };
    Ok((Harness::with(&elements::registry(), &fed(chain), node, Limits::default())?, plan))
}

#[test]
fn planned_routes_are_consulted_in_place_until_a_write() {
    let (mut node, plan) = planned(&table("RadixIPLookup", "0/0 2, PLANNED")).unwrap();
    assert_eq!(next_hops(&mut node, &[[8; 4], [9; 4], [9; 4]]), [(0, [5; 4]), (0, [5; 4]), (2, [8; 4])]);
    assert_eq!((plan.lookups.load(Relaxed), plan.copies.load(Relaxed)), (2, 0));

    assert_eq!(node.read("r.table").unwrap(), "0.0.0.0/0\t\t-\t\t2\n9.0.0.0/8\t\t5.5.5.5\t\t0\n");
    assert!(node.write("r.add", "9/8 1").unwrap_err().contains("conflict"));
    plan.port.store(1, Relaxed);
    assert_eq!(next_hops(&mut node, &[[9; 4]]), [(1, [5; 4])]);

    node.write("r.add", "9.9/16 0").unwrap();
    assert_eq!(
        next_hops(&mut node, &[[9; 4], [9, 0, 0, 1], [8; 4]]),
        [(0, [9; 4]), (1, [5; 4]), (2, [8; 4])]
    );
}

#[test]
fn planned_routes_replace_written_ones_and_need_their_outputs() {
    for routes in ["9/8 2, PLANNED, 9.9/16 1", "PLANNED, 9/8 2, 9.9/16 1"] {
        let (mut node, _) = planned(&table("StaticIPLookup", routes)).unwrap();
        assert_eq!(next_hops(&mut node, &[[9, 0, 0, 1], [9; 4]]), [(0, [5; 4]), (1, [9; 4])]);
    }
    let error = planned("RadixIPLookup(PLANNED) -> Discard").err().unwrap();
    assert!(error.contains("need 2 outputs, and it has 1"), "{error}");
}
