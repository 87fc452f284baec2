//! One node's next hops to every destination, by Dijkstra's algorithm.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::net::Ipv4Addr;

use click::{FlowHash, Nanos, NextHop};
use rustc_hash::FxHashMap;

use super::Routes;
use super::graph::Edge;
use super::index::Member;
use crate::plan::{End, Plan, WayId};

/// Cost decides, then delay, then the number of links, which also rules out loops where costs are 0.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Distance {
    cost: u64,
    pub delay: Nanos,
    pub links: u32,
}

impl Distance {
    #[inline]
    pub(super) fn plus(self, plan: &Plan, way: WayId) -> Self {
        let link = &plan.links[way / 2];
        let delay = self.delay.saturating_add(link.ways[way % 2].delay_ns);
        Self { cost: self.cost + link.cost, delay, links: self.links + 1 }
    }
}

pub(super) const UNREACHABLE: Distance = Distance { cost: u64::MAX, delay: 0, links: 0 };

/// The place of one of a row's next hops or, from `GROUPS` on, of one of its groups.
type Choice = u32;
const GROUPS: Choice = 1 << 31;
const NO_ROUTE: Choice = u32::MAX;

pub(super) struct Row {
    /// By destination.
    choices: Box<[Choice]>,
    /// Each port without a gateway, then the node itself, then the neighbours.
    next_hops: Vec<NextHop>,
    /// Next hops that are equally good.
    groups: Vec<Vec<Choice>>,
}

/// The next hops and groups of a row that is being computed.
struct Hops {
    next_hops: Vec<NextHop>,
    groups: Vec<Vec<Choice>>,
    known_groups: FxHashMap<Vec<Choice>, Choice>,
    local: Choice,
}

impl Hops {
    fn members<'a>(&'a self, choice: &'a Choice) -> &'a [Choice] {
        let group = choice.checked_sub(GROUPS).and_then(|group| self.groups.get(group as usize));
        group.map_or(std::slice::from_ref(choice), Vec::as_slice)
    }

    fn group(&mut self, members: Vec<Choice>) -> Choice {
        if let [only] = members[..] {
            return only;
        }
        *self.known_groups.entry(members).or_insert_with_key(|members| {
            self.groups.push(members.clone());
            GROUPS + self.groups.len() as Choice - 1
        })
    }

    fn union(&mut self, first: Choice, second: Choice) -> Choice {
        let known = self.members(&first);
        let mut new = self.members(&second).iter().filter(|member| !known.contains(member)).peekable();
        if new.peek().is_none() {
            return first;
        }
        self.group(known.iter().chain(new).copied().collect())
    }

    /// The same choice, with `gateway` wherever it has a port and no gateway yet.
    fn through(&mut self, choice: Choice, gateway: impl FnOnce() -> Option<Ipv4Addr>) -> Choice {
        let has_bare_port = self.members(&choice).iter().any(|&member| member < self.local);
        let Some(gateway) = has_bare_port.then(gateway).flatten() else { return choice };
        let mut members = self.members(&choice).to_vec();
        for member in members.iter_mut().filter(|member| **member < self.local) {
            self.next_hops.push(NextHop { port: *member, gateway: Some(gateway) });
            *member = self.next_hops.len() as Choice - 1;
        }
        self.group(members)
    }
}

impl Row {
    /// Also gives the distance to every node.
    pub fn new(routes: &Routes, source: usize) -> (Self, Vec<Distance>) {
        let (plan, local) = (&routes.plan, routes.nodes[source].local_port);
        let next_hops = (0..=local).map(|port| NextHop { port, gateway: None }).collect();
        let mut hops = Hops { next_hops, groups: Vec::new(), known_groups: FxHashMap::default(), local };
        let (mut choices, distances) = search(routes, source, &mut hops);
        for members in &routes.index.networks {
            let offers = |member: &&Member| {
                member.node == source || member.port.is_none() || plan.nodes[member.node].is_router()
            };
            let nearest = members.iter().filter(offers).min_by_key(|member| distances[member.node]);
            choices.push(nearest.map_or(NO_ROUTE, |member| match member.port {
                Some(port) if member.node == source => port as Choice,
                Some(_) => choices[member.node],
                // It may advertise the prefix from the source's own subnet, and be no gateway for anything else.
                None => hops.through(choices[member.node], || plan.nodes[member.node].addresses().next()),
            }));
        }
        for group in &mut hops.groups {
            group.sort_unstable_by_key(|&member| rank(&hops.next_hops[member as usize]));
            group.dedup_by_key(|member| hops.next_hops[*member as usize]);
        }
        (Self { choices: choices.into(), next_hops: hops.next_hops, groups: hops.groups }, distances)
    }

    #[inline]
    pub fn next_hop(&self, destination: usize, flow: FlowHash) -> Option<NextHop> {
        let choice = self.choices[destination];
        self.next_hops.get(choice as usize).copied().or_else(|| {
            let group = self.groups.get((choice - GROUPS) as usize)?;
            Some(self.next_hops[group[(flow() % group.len() as u64) as usize] as usize])
        })
    }
}

/// The order of next hops that are equally good.
pub(super) fn rank(next_hop: &NextHop) -> (u32, Option<Ipv4Addr>) {
    (next_hop.port, next_hop.gateway)
}

/// By node, the first hop from `source` and the distance.
fn search(routes: &Routes, source: usize, hops: &mut Hops) -> (Vec<Choice>, Vec<Distance>) {
    let (plan, graph) = (&routes.plan, &routes.graph);
    let spreads = routes.spreads(source);
    let mut distances = vec![UNREACHABLE; graph.vertices()];
    let mut choices = vec![NO_ROUTE; graph.vertices()];
    (distances[source], choices[source]) = (Distance::default(), hops.local);
    let mut frontier = BinaryHeap::from([Reverse((distances[source], source))]);
    while let Some(Reverse((distance, vertex))) = frontier.pop() {
        if distance > distances[vertex] || (vertex != source && routes.is_dead_end(vertex)) {
            continue;
        }
        for &Edge { way, vertex: next } in graph.edges(vertex) {
            let (way, next) = (way as usize, next as usize);
            let further = distance.plus(plan, way);
            if further > distances[next] || (further == distances[next] && !spreads) {
                continue;
            }
            let choice = if vertex == source { plan.way_source(way).port as Choice } else { choices[vertex] };
            let choice = hops.through(choice, || gateway(plan, plan.way_target(way)));
            if further == distances[next] {
                choices[next] = hops.union(choices[next], choice);
            } else {
                (distances[next], choices[next]) = (further, choice);
                frontier.push(Reverse((further, next)));
            }
        }
    }
    choices.truncate(plan.nodes.len());
    distances.truncate(plan.nodes.len());
    (choices, distances)
}

/// The address at `end`, if packets for other addresses can be sent to it. Leaving out the plain hosts keeps the rows
/// of a large subnet small.
pub(super) fn gateway(plan: &Plan, end: End) -> Option<Ipv4Addr> {
    let node = &plan.nodes[end.node];
    let leads_on = node.is_router() || (node.is_host() && node.interfaces.len() > 1);
    plan.interface(end).addresses.first().filter(|_| leads_on).map(|own| own.address)
}
