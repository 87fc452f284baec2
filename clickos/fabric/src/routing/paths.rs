//! What the planned routes mean for a flow: its addresses, and the links that it will cross.

use std::collections::{HashMap, VecDeque};
use std::net::Ipv4Addr;

use super::Routes;
use crate::plan::{End, WayId};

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
    pub fn owner(&self, address: Ipv4Addr) -> Option<End> {
        self.index.owners.get(&address).copied()
    }

    /// The address by which `source` reaches `target`: its first, unless only another has a planned route.
    pub fn address_of(&self, target: usize, source: usize) -> Option<Ipv4Addr> {
        let has_route = |&address: &Ipv4Addr| {
            self.computed(source, address).is_some() || self.nodes[source].private.lookup(address).is_some()
        };
        let node = &self.plan.nodes[target];
        node.addresses().find(has_route).or_else(|| node.addresses().next())
    }

    /// The address that `source` sends from: that of the interface by which the packet leaves.
    pub fn source_address(&self, source: usize, destination: Ipv4Addr) -> Option<Ipv4Addr> {
        let node = &self.plan.nodes[source];
        let leaving = self.lookup(source, destination).and_then(|hop| node.interfaces.get(hop.port as usize));
        let addresses = leaving.map_or(&[][..], |interface| &interface.addresses);
        let best = addresses.iter().find(|own| own.contains(destination)).or(addresses.first());
        best.map(|own| own.address).or_else(|| node.addresses().next())
    }

    /// The ways from `source` to `destination`, as far as routes lead. Users' configurations may do otherwise.
    pub fn path(&self, source: usize, destination: Ipv4Addr) -> Vec<WayId> {
        let mut path = Vec::new();
        let mut node = source;
        for _ in 0..u8::MAX {
            let Some(hop) = self.lookup(node, destination) else { break };
            let Some(&Some(first)) = self.ways_out[node].get(hop.port as usize) else { break };
            let next = self.owner(hop.gateway.unwrap_or(destination));
            let Some((next, crossing)) = next.and_then(|next| Some((next, self.crossing(first, next)?)))
            else {
                path.push(first);
                break;
            };
            path.extend(crossing);
            node = next.node;
        }
        path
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
