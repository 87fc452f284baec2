//! One node's next hop to every destination, by Dijkstra's algorithm.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::net::Ipv4Addr;

use click::{Nanos, NextHop};

use super::Routes;
use super::index::Member;
use crate::plan::{End, Kind, Plan};

/// Cost decides, then delay, then the number of links, which also rules out loops where costs are 0.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Distance {
    cost: u64,
    pub delay: Nanos,
    pub links: u32,
}

const UNREACHABLE: Distance = Distance { cost: u64::MAX, delay: 0, links: 0 };
const NO_ROUTE: u32 = u32::MAX;

pub(super) struct Row {
    /// By destination, an index into `next_hops`.
    choices: Box<[u32]>,
    /// Each port without a gateway, then the node itself, then the neighbours.
    next_hops: Vec<NextHop>,
}

impl Row {
    /// Also gives the distance to every node.
    pub fn new(routes: &Routes, source: usize) -> (Self, Vec<Distance>) {
        let plan = &routes.plan;
        let local = routes.nodes[source].local_port;
        let mut next_hops: Vec<_> = (0..=local).map(|port| NextHop { port, gateway: None }).collect();
        let mut distances = vec![UNREACHABLE; plan.nodes.len()];
        let mut choices = vec![NO_ROUTE as usize; plan.nodes.len()];
        (distances[source], choices[source]) = (Distance::default(), local as usize);
        let mut frontier = BinaryHeap::from([Reverse((distances[source], source))]);
        while let Some(Reverse((distance, node))) = frontier.pop() {
            if distance > distances[node] || (routes.nodes[node].is_host && node != source) {
                continue;
            }
            for (port, way) in routes.open_ways(node) {
                let (link, target) = (&plan.links[way / 2], plan.way_target(way));
                let further = Distance {
                    cost: distance.cost + link.cost,
                    delay: distance.delay.saturating_add(link.ways[way % 2].delay_ns),
                    links: distance.links + 1,
                };
                if further >= distances[target.node] {
                    continue;
                }
                let mut choice = if node == source { port } else { choices[node] };
                if choice < local as usize
                    && let Some(gateway) = gateway(plan, target)
                {
                    next_hops.push(NextHop { port: choice as u32, gateway: Some(gateway) });
                    choice = next_hops.len() - 1;
                }
                (distances[target.node], choices[target.node]) = (further, choice);
                frontier.push(Reverse((further, target.node)));
            }
        }
        for members in &routes.index.networks {
            let offers = |member: &&Member| {
                member.node == source || member.port.is_none() || plan.nodes[member.node].kind == Kind::Router
            };
            let nearest = members.iter().filter(offers).min_by_key(|member| distances[member.node]);
            choices.push(nearest.map_or(NO_ROUTE as usize, |member| match member.port {
                Some(port) if member.node == source => port,
                // It advertises the prefix from the source's own subnet, and is no gateway for anything else.
                None if choices[member.node] < local as usize => {
                    let gateway = plan.nodes[member.node].addresses().next();
                    next_hops.push(NextHop { port: choices[member.node] as u32, gateway });
                    next_hops.len() - 1
                }
                _ => choices[member.node],
            }));
        }
        let choices = choices.into_iter().map(|choice| choice as u32).collect();
        (Self { choices, next_hops }, distances)
    }

    /// The next hop to `address`, which belongs to `destination`.
    #[inline]
    pub fn next_hop(&self, destination: usize, address: Ipv4Addr) -> Option<NextHop> {
        let &NextHop { port, gateway } = self.next_hops.get(self.choices[destination] as usize)?;
        Some(NextHop { port, gateway: gateway.filter(|&gateway| gateway != address) })
    }
}

/// The address at `end`, if packets for other addresses can be sent to it. Leaving out the plain hosts keeps the rows
/// of a large subnet small.
fn gateway(plan: &Plan, end: End) -> Option<Ipv4Addr> {
    let node = &plan.nodes[end.node];
    let leads_on = match node.kind {
        Kind::Router => true,
        Kind::Host => node.interfaces.len() > 1,
        _ => false,
    };
    plan.interface(end).addresses.first().filter(|_| leads_on).map(|own| own.address)
}
