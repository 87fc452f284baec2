//! The lab's prefixes, and the destination that each leads to.

use std::collections::BTreeMap;
use std::iter;
use std::net::Ipv4Addr;

use click::args::Prefix6;
use click::{IpPrefix, Prefix};
use elements::route::PrefixMap;
use rustc_hash::FxHashMap;

use crate::plan::{End, Plan, Routing};

pub(super) struct Entry {
    prefix: Prefix,
    /// A node's number, or that of one of `Index::networks` after all nodes.
    pub destination: usize,
    /// Each address has an entry of its own, so that a packet takes the cheapest way to the node itself, and not
    /// just to the nearest end of the link that the address is on.
    pub is_address: bool,
    /// For an address, the length of its subnet.
    pub subnet_len: u8,
    /// The entry with the next shorter prefix that covers this one.
    parent: Option<u32>,
}

/// A node where a prefix is to be found: on a port, or in the node itself if it advertises the prefix.
#[derive(Clone, Copy)]
pub(super) struct Member {
    pub node: usize,
    pub port: Option<usize>,
}

pub(super) struct Index {
    /// Most packets are for some node's address, which needs no search by prefix.
    /// Each has its entry, and that entry's destination.
    by_address: FxHashMap<u32, (u32, u32)>,
    by_prefix: PrefixMap<u32>,
    entries: Vec<Entry>,
    pub networks: Vec<Vec<Member>>,
    /// The IPv6 prefixes that nodes advertise, each with its destination.
    pub advertised6: Vec<(Prefix6, usize)>,
    pub owners: FxHashMap<Ipv4Addr, End>,
}

impl Index {
    /// Other nodes learn only the addresses and subnets of the interfaces that are `public`.
    pub fn new(plan: &Plan, is_public: impl Fn(End) -> bool) -> Self {
        let mut networks = BTreeMap::<Prefix, Vec<Member>>::new();
        let mut networks6 = BTreeMap::<Prefix6, Vec<Member>>::new();
        let mut entries = Vec::new();
        let mut owners = FxHashMap::default();
        for (node, planned) in plan.nodes.iter().enumerate() {
            for (port, interface) in planned.interfaces.iter().enumerate() {
                owners.extend(interface.addresses.iter().map(|own| (own.address, End { node, port })));
                for own in interface.addresses.iter().filter(|_| is_public(End { node, port })) {
                    let prefix = Prefix::host(own.address);
                    entries.push(Entry {
                        prefix,
                        destination: node,
                        is_address: true,
                        subnet_len: own.len,
                        parent: None,
                    });
                    networks.entry(own.network()).or_default().push(Member { node, port: Some(port) });
                }
            }
            for &advertised in planned.advertise.iter().filter(|_| plan.routing != Routing::None) {
                let members = match advertised {
                    IpPrefix::V4(prefix) => networks.entry(prefix).or_default(),
                    IpPrefix::V6(prefix) => networks6.entry(prefix).or_default(),
                };
                members.push(Member { node, port: None });
            }
        }
        entries.extend(networks.keys().zip(plan.nodes.len()..).map(|(&prefix, destination)| Entry {
            prefix,
            destination,
            is_address: false,
            subnet_len: prefix.len,
            parent: None,
        }));
        entries.sort_by_key(|entry| (entry.prefix.len, entry.is_address));
        let (mut by_address, mut by_prefix) = (FxHashMap::default(), PrefixMap::default());
        for (entry, number) in entries.iter_mut().zip(0..) {
            entry.parent = by_prefix.lookup(entry.prefix.address);
            if entry.is_address {
                by_address.insert(entry.prefix.address.to_bits(), (number, entry.destination as u32));
            } else {
                by_prefix.insert(entry.prefix, number);
            }
        }
        let advertised6 = networks6.keys().copied().zip(plan.nodes.len() + networks.len()..).collect();
        let networks = networks.into_values().chain(networks6.into_values()).collect();
        Self { by_address, by_prefix, entries, networks, advertised6, owners }
    }

    /// The node that has `address`, if the index knows it.
    #[inline]
    pub fn node_at(&self, address: Ipv4Addr) -> Option<usize> {
        self.by_address.get(&address.to_bits()).map(|&(_, node)| node as usize)
    }

    /// The entries that cover `address`, longest first.
    #[inline]
    pub fn matches(&self, address: Ipv4Addr) -> impl Iterator<Item = &Entry> {
        let entry = |number: Option<u32>| number.map(|number| &self.entries[number as usize]);
        let exact = self.by_address.get(&address.to_bits()).map(|&(number, _)| number);
        let longest = exact.or_else(|| self.by_prefix.lookup(address));
        iter::successors(entry(longest), move |longer| entry(longer.parent))
    }

    pub fn prefixes(&self) -> impl Iterator<Item = Prefix> {
        self.entries.iter().map(|entry| entry.prefix)
    }
}
