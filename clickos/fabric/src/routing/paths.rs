//! What the planned routes mean for a flow: its addresses, and the links that it will cross.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::net::IpAddr;

use click::{FlowHash, NextHop};
use elements::headers::FlowKey;
use elements::link::WireSettings;
use elements::traffic::source_port;

use super::Routes;
use crate::plan::{End, Interface, WayId};

/// The packets of a traffic entry, as far as routes tell them apart.
#[derive(Clone, Copy)]
pub struct Course {
    pub node: usize,
    /// With the first source port, if there are ports.
    pub flow: FlowKey,
    pub source_ports: u16,
}

impl Routes {
    /// The ports of `node` whose links are in use, and the way out of each.
    pub(super) fn open_ways(&self, node: usize) -> impl Iterator<Item = (usize, WayId)> {
        let linked = self.ways_out[node].iter().enumerate().filter_map(|(port, way)| Some((port, (*way)?)));
        linked.filter(|&(_, way)| !self.plan.links[way / 2].blocked)
    }

    /// All nodes, in the order of a depth-first walk along the links.
    pub fn nodes_by_nearness(&self) -> Vec<usize> {
        let mut is_listed = vec![false; self.nodes.len()];
        let mut order = Vec::new();
        let mut pending: Vec<_> = (0..self.nodes.len()).rev().collect();
        while let Some(node) = pending.pop() {
            if !std::mem::replace(&mut is_listed[node], true) {
                order.push(node);
                pending.extend(self.open_ways(node).map(|(_, way)| self.plan.way_target(way).node));
            }
        }
        order
    }

    /// The interface that has `address`.
    pub fn owner(&self, address: IpAddr) -> Option<End> {
        match address {
            IpAddr::V4(address) => self.index.owners.get(&address).copied(),
            IpAddr::V6(address) => self.twins.owners.get(&address).copied(),
        }
    }

    fn hop(&self, node: usize, destination: IpAddr, flow: FlowHash) -> Option<NextHop<IpAddr>> {
        fn widen(NextHop { port, gateway }: NextHop<impl Into<IpAddr>>) -> NextHop<IpAddr> {
            NextHop { port, gateway: gateway.map(Into::into) }
        }
        match destination {
            IpAddr::V4(destination) => self.lookup(node, destination, flow).map(widen),
            IpAddr::V6(destination) => self.lookup6(node, destination, flow).map(widen),
        }
    }

    /// The address by which `source` reaches `target`: its first, unless only another has a planned route.
    pub fn address_of(&self, target: usize, source: usize, is_ipv6: bool) -> Option<IpAddr> {
        let has_route = |address| {
            self.computed(source, address, &mut || 0).is_some()
                || self.nodes[source].private.lookup(address).is_some()
        };
        let mut interfaces = self.plan.nodes[target].interfaces.iter();
        let routed = interfaces.clone().find_map(|interface| {
            Some((interface, interface.addresses.iter().find(|own| has_route(own.address))?.address))
        });
        match routed {
            Some((_, address)) if !is_ipv6 => Some(address.into()),
            Some((interface, _)) if !interface.addresses6.is_empty() => {
                Some(interface.addresses6[0].address.into())
            }
            _ => interfaces.find_map(|interface| Some(interface.addresses_in(is_ipv6).next()?.0)),
        }
    }

    /// The address that `source` sends from: that of the interface by which the packet leaves.
    pub fn source_address(&self, source: usize, destination: IpAddr) -> Option<IpAddr> {
        let interfaces = &self.plan.nodes[source].interfaces;
        let leaving =
            self.hop(source, destination, &mut || 0).and_then(|hop| interfaces.get(hop.port as usize));
        let best = leaving.into_iter().chain(interfaces).find_map(|interface| {
            let mut own = interface.addresses_in(destination.is_ipv6());
            own.clone().find(|(_, subnet)| subnet.contains(destination)).or(own.next())
        });
        best.map(|(address, _)| address)
    }

    /// The MTU of the way out of `node` that has `address`. None if the address is not the node's.
    pub fn mtu_at(&self, node: usize, address: IpAddr) -> Option<usize> {
        let has_it =
            |interface: &Interface| interface.addresses_in(address.is_ipv6()).any(|(own, _)| own == address);
        Some(self.mtu_out(node, self.plan.nodes[node].interfaces.iter().position(has_it)?))
    }

    /// As planned.
    pub fn mtu_out(&self, node: usize, port: usize) -> usize {
        self.ways_out[node][port]
            .map_or(WireSettings::default().mtu, |way| self.plan.links[way / 2].ways[way % 2].mtu)
    }

    /// The paths that the packets of `course` take, each with its part of them.
    pub fn paths(&self, Course { node, flow, source_ports }: Course) -> Vec<(Vec<WayId>, f64)> {
        let (path, is_by_flow) = self.follow(node, flow);
        let Some((_, port)) = flow.ports.filter(|_| is_by_flow && source_ports > 1) else {
            return vec![(path, 1.0)];
        };
        let mut parts = BTreeMap::<_, f64>::new();
        for number in 0..source_ports {
            let flow = FlowKey { ports: Some((source_port(number), port)), ..flow };
            *parts.entry(self.path(node, flow)).or_default() += 1.0 / f64::from(source_ports);
        }
        parts.into_iter().collect()
    }

    /// The ways that `flow` takes from `source`, as far as routes lead. Users' configurations may do otherwise.
    pub fn path(&self, source: usize, flow: FlowKey) -> Vec<WayId> {
        self.follow(source, flow).0
    }

    /// The path, and whether other flows to that address may take another.
    fn follow(&self, mut node: usize, flow: FlowKey) -> (Vec<WayId>, bool) {
        let (mut path, mut is_by_flow) = (Vec::new(), false);
        for _ in 0..u8::MAX {
            let mut hash = || {
                is_by_flow = true;
                flow.hash(self.plan.node_seed(node))
            };
            let Some(hop) = self.hop(node, flow.destination, &mut hash) else { break };
            let Some(&Some(first)) = self.ways_out[node].get(hop.port as usize) else { break };
            let next = self.owner(hop.gateway.unwrap_or(flow.destination));
            let Some((next, crossing)) = next.and_then(|next| Some((next, self.crossing(first, next)?)))
            else {
                path.push(first);
                break;
            };
            path.extend(crossing);
            node = next.node;
        }
        (path, is_by_flow)
    }

    /// The ways through one subnet, from the way `first` to the interface `goal`.
    fn crossing(&self, first: WayId, goal: End) -> Option<Vec<WayId>> {
        let mut came_by = HashMap::from([(first, None)]);
        let mut frontier = VecDeque::from([first]);
        while let Some(way) = frontier.pop_front() {
            let end = self.plan.way_target(way);
            if end == goal {
                let mut ways: Vec<_> = std::iter::successors(Some(way), |way| came_by[way]).collect();
                ways.reverse();
                return Some(ways);
            }
            for (_, onward) in self.open_ways(end.node).filter(|_| self.plan.nodes[end.node].kind.is_bridge())
            {
                if onward != way ^ 1 && !came_by.contains_key(&onward) {
                    came_by.insert(onward, Some(way));
                    frontier.push_back(onward);
                }
            }
        }
        None
    }
}
