//! The smallest route table with a given effect, by Draves, King, Venkatachary and Zill's ORTC algorithm.

use std::net::Ipv4Addr;

use click::Prefix;

/// A prefix, with the next hops that would serve best as its route.
struct Branch<Hop> {
    best: Vec<Option<Hop>>,
    halves: Option<Box<[Branch<Hop>; 2]>>,
}

/// `lookup` may change its answer only at the edges of `prefixes`.
pub fn table<Hop: Copy + PartialEq>(
    prefixes: impl Iterator<Item = Prefix>,
    mut lookup: impl FnMut(Ipv4Addr) -> Option<Hop>,
) -> Vec<(Prefix, Hop)> {
    let edges = |prefix: Prefix| {
        [prefix.network().address.to_bits(), prefix.last_address().to_bits().wrapping_add(1)]
    };
    let mut starts: Vec<u32> = prefixes.flat_map(edges).chain([0]).collect();
    starts.sort_unstable();
    starts.dedup();
    let mut ranges: Vec<_> = starts.into_iter().map(|start| (start, lookup(start.into()))).collect();
    ranges.dedup_by_key(|&mut (_, choice)| choice);
    let everything = Prefix { address: Ipv4Addr::UNSPECIFIED, len: 0 };
    let mut routes = Vec::new();
    choose(&grow(everything, &ranges), everything, None, &mut routes);
    routes
}

fn halves(prefix: Prefix) -> [Prefix; 2] {
    let upper = prefix.address.to_bits() | 1 << (31 - prefix.len);
    [prefix.address, upper.into()].map(|address| Prefix { address, len: prefix.len + 1 })
}

/// `ranges` are the starts and choices of those that overlap `prefix`.
fn grow<Hop: Copy + PartialEq>(prefix: Prefix, ranges: &[(u32, Option<Hop>)]) -> Branch<Hop> {
    if let [(_, only)] = ranges {
        return Branch { best: vec![*only], halves: None };
    }
    let [lower, upper] = halves(prefix);
    let middle = upper.address.to_bits();
    let lower = grow(lower, &ranges[..ranges.partition_point(|&(start, _)| start < middle)]);
    let upper = grow(upper, &ranges[ranges.partition_point(|&(start, _)| start <= middle) - 1..]);
    let shared: Vec<_> = lower.best.iter().copied().filter(|choice| upper.best.contains(choice)).collect();
    let best = if lower.best == [None] || upper.best == [None] {
        // A table cannot say "no route" inside a route, so nothing may cover a hole.
        vec![None]
    } else if shared.is_empty() {
        [&lower.best[..], &upper.best[..]].concat()
    } else {
        shared
    };
    Branch { best, halves: Some(Box::new([lower, upper])) }
}

fn choose<Hop: Copy + PartialEq>(
    branch: &Branch<Hop>,
    prefix: Prefix,
    mut inherited: Option<Hop>,
    routes: &mut Vec<(Prefix, Hop)>,
) {
    if !branch.best.contains(&inherited) {
        inherited = branch.best[0];
        routes.extend(inherited.map(|next_hop| (prefix, next_hop)));
    }
    if let Some(branches) = &branch.halves {
        for (branch, half) in branches.iter().zip(halves(prefix)) {
            choose(branch, half, inherited, routes);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    type Route = (Prefix, u32);

    fn longest_match(routes: &[Route], address: Ipv4Addr) -> Option<u32> {
        let matching = routes.iter().filter(|(prefix, _)| prefix.contains(address));
        matching.max_by_key(|(prefix, _)| prefix.len).map(|&(_, port)| port)
    }

    fn route(bits: u32, len: u8, port: u32) -> Route {
        (Prefix { address: bits.into(), len }.network(), port)
    }

    fn aggregated(routes: &[Route]) -> Vec<Route> {
        table(routes.iter().map(|&(prefix, _)| prefix), |address| longest_match(routes, address))
    }

    #[test]
    fn the_commonest_next_hop_covers_the_others() {
        let routes = [route(0x0a00_0000, 24, 0), route(0x0a00_0100, 24, 1), route(0x0a00_0200, 23, 0)];
        assert_eq!(aggregated(&routes), [route(0x0a00_0000, 22, 0), route(0x0a00_0100, 24, 1)]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_table_keeps_its_effect_and_does_not_grow(given in prop::collection::vec((0..256u32, 23..=32u8, 0..3u32), 0..40)) {
            let routes: Vec<_> = given.into_iter().map(|(low, len, port)| route(0xffff_ff00 | low, len, port)).collect();
            let table = aggregated(&routes);
            prop_assert!(table.len() <= routes.len());
            for address in (0xffff_fd00..=u32::MAX).map(Ipv4Addr::from_bits) {
                prop_assert_eq!(longest_match(&table, address), longest_match(&routes, address));
            }
        }
    }
}
