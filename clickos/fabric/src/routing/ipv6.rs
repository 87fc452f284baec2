//! IPv6 routes. Each address and subnet has an IPv4 twin on the same interface or segment, and takes its route.

use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use click::args::Prefix6;
use click::{FlowHash, IpPrefix, NextHop, Route6};
use elements::ip6::Prefix6Map;
use rustc_hash::FxHashMap;

use super::index::Index;
use super::{Routes, each_hop};
use crate::plan::{End, Plan};

const EVERYTHING: Prefix6 = Prefix6 { address: Ipv6Addr::UNSPECIFIED, len: 0 };

#[derive(Clone, Copy)]
enum Twin {
    /// An interface's address, with the length of its IPv6 subnet.
    Address(Ipv4Addr, u8),
    Subnet(Ipv4Addr),
    /// It has no twin, but a destination of its own in the rows.
    Advertised(usize),
}

#[derive(Default)]
pub(super) struct Twins {
    by_prefix: FxHashMap<(u128, u8), Twin>,
    /// The lengths that occur, longest first.
    lengths: Vec<u8>,
    pub owners: FxHashMap<Ipv6Addr, End>,
}

fn key(prefix: Prefix6) -> (u128, u8) {
    (prefix.network().address.to_bits(), prefix.len)
}

impl Twins {
    pub fn new(plan: &Plan, index: &Index) -> Self {
        let mut twins = Self::default();
        let advertised =
            index.advertised6.iter().map(|&(prefix, place)| (key(prefix), Twin::Advertised(place)));
        twins.by_prefix.extend(advertised);
        for (node, planned) in plan.nodes.iter().enumerate() {
            for (port, interface) in planned.interfaces.iter().enumerate() {
                for &own in &interface.addresses6 {
                    twins.owners.insert(own.address, End { node, port });
                    let Some(twin) = interface.addresses.first() else { continue };
                    twins.by_prefix.insert(key(own), Twin::Subnet(twin.network().address));
                    twins
                        .by_prefix
                        .insert(key(Prefix6::host(own.address)), Twin::Address(twin.address, own.len));
                }
            }
        }
        let lengths: BTreeSet<_> = twins.by_prefix.keys().map(|&(_, len)| len).collect();
        twins.lengths = lengths.into_iter().rev().collect();
        twins
    }
}

impl Routes {
    pub fn lookup6(&self, node: usize, destination: Ipv6Addr, flow: FlowHash) -> Option<NextHop<Ipv6Addr>> {
        self.route_for(node, Prefix6::host(destination), flow)
    }

    /// The route that covers all of `wanted`. One of the node's `routes:` overrides a planned one as it does in IPv4.
    fn route_for(&self, node: usize, wanted: Prefix6, flow: FlowHash) -> Option<NextHop<Ipv6Addr>> {
        let covering =
            self.given6(node).filter(|(to, _)| to.len <= wanted.len && to.contains(wanted.address));
        match (covering.max_by_key(|(to, _)| to.len), self.computed6(node, wanted, flow)) {
            (Some((to, given)), computed) if computed.is_none_or(|(_, rank)| to.len >= rank) => Some(given),
            (_, computed) => computed.map(|(next_hop, _)| next_hop),
        }
    }

    fn given6(&self, node: usize) -> impl Iterator<Item = (Prefix6, NextHop<Ipv6Addr>)> {
        self.plan.nodes[node].routes.iter().filter_map(|given| match (given.to, given.via) {
            (IpPrefix::V6(to), IpAddr::V6(via)) => {
                Some((to, NextHop { port: given.port, gateway: Some(via) }))
            }
            _ => None,
        })
    }

    /// The twin's next hop, and the prefix length that a given route needs to override it.
    fn computed6(&self, node: usize, wanted: Prefix6, flow: FlowHash) -> Option<(NextHop<Ipv6Addr>, u8)> {
        let own = &self.nodes[node];
        let mut of_length = |len: u8| match *self.twins.by_prefix.get(&key(Prefix6 { len, ..wanted }))? {
            Twin::Address(twin, subnet_len) => self
                .lookup(node, twin, flow)
                .map(|hop| (hop, if hop.port == own.local_port { u8::MAX } else { subnet_len })),
            Twin::Subnet(twin) => {
                Some((self.lookup(node, twin, flow).filter(|hop| hop.port != own.local_port)?, len))
            }
            Twin::Advertised(destination) => Some((self.row(node).next_hop(destination, flow)?, len)),
        };
        let specific =
            self.twins.lengths.iter().filter(|&&len| len <= wanted.len).find_map(|&len| of_length(len));
        let by_default =
            || Some((self.lookup(node, Ipv4Addr::UNSPECIFIED, flow).filter(|hop| hop.gateway.is_some())?, 0));
        let (NextHop { port, gateway }, rank) = specific.or_else(by_default)?;
        let Some(gateway) = gateway else { return Some((NextHop { port, gateway: None }, rank)) };
        let gateway = self.plan.interface(*self.index.owners.get(&gateway)?).addresses6.first()?.address;
        Some((NextHop { port, gateway: Some(gateway) }, if own.is_host { 0 } else { rank }))
    }

    /// Routes whose longest-prefix match agrees with `lookup6`. One that says the same as a shorter one is left out.
    pub fn table6(&self, node: usize) -> Vec<Route6> {
        if self.twins.owners.is_empty() {
            return Vec::new();
        }
        self.compute(node);
        let planned = self.twins.by_prefix.keys().map(|&(bits, len)| Prefix6 { address: bits.into(), len });
        let mut prefixes: Vec<_> =
            planned.chain(self.given6(node).map(|(to, _)| to)).chain([EVERYTHING]).collect();
        prefixes.sort_unstable_by_key(|prefix| (prefix.len, prefix.address));
        let (mut listed, mut places) = (Vec::<(Prefix6, Vec<_>)>::new(), Prefix6Map::default());
        for prefix in prefixes {
            let hops: Vec<_> = each_hop(|flow| self.route_for(node, prefix, flow)).collect();
            if !hops.is_empty() && places.lookup(prefix.address).is_none_or(|place| listed[place].1 != hops) {
                places.insert(prefix, listed.len());
                listed.push((prefix, hops));
            }
        }
        let routes = |(prefix, hops): (Prefix6, Vec<_>)| {
            hops.into_iter().map(move |next_hop| Route6 { prefix, next_hop })
        };
        listed.into_iter().flat_map(routes).collect()
    }
}
