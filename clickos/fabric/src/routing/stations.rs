//! Which port of a switch leads to which station.
//!
//! With static ARP a receiver never has to speak, so a switch that only learnt would flood its traffic for ever.

use std::ops::Range;
use std::sync::Arc;

use click::{Mac, PlannedStations};
use rustc_hash::FxHashMap;

use super::Routes;

/// A depth-first walk of each subnet's tree numbers the stations, so those beyond one port are a range.
#[derive(Default)]
pub struct Stations {
    numbers: FxHashMap<Mac, u32>,
    bridges: FxHashMap<usize, Bridge>,
    /// The stations of each tree.
    trees: Vec<Range<u32>>,
}

#[derive(Default)]
struct Bridge {
    tree: usize,
    /// The port by which the walk came, which leads to all stations of the tree that are not `below`.
    upward: Option<u32>,
    /// The first station beyond each other port, in order.
    below: Vec<(u32, u32)>,
    /// One past the last of those stations.
    end: u32,
}

impl Stations {
    pub fn new(routes: &Routes) -> Arc<Self> {
        let mut stations = Self::default();
        for (root, node) in routes.plan.nodes.iter().enumerate() {
            if node.kind.is_bridge() && !stations.bridges.contains_key(&root) {
                stations.walk(routes, root);
            }
        }
        Arc::new(stations)
    }

    fn walk(&mut self, routes: &Routes, root: usize) {
        let (plan, tree, first) = (&routes.plan, self.trees.len(), self.count());
        self.bridges.insert(root, Bridge { tree, ..Bridge::default() });
        let mut path = vec![(root, routes.open_ways(root))];
        while let Some((node, ways)) = path.last_mut() {
            let (node, next, count) = (*node, ways.next(), self.count());
            let Some((port, way)) = next else {
                self.bridges.entry(node).or_default().end = count;
                path.pop();
                continue;
            };
            let target = plan.way_target(way);
            if self.bridges.contains_key(&target.node) {
                continue;
            }
            self.bridges.entry(node).or_default().below.push((count, port as u32));
            if !plan.interface(target).addresses.is_empty() {
                self.numbers.insert(plan.interface(target).mac, count);
            }
            if plan.nodes[target.node].kind.is_bridge() {
                self.bridges.insert(
                    target.node,
                    Bridge { tree, upward: Some(target.port as u32), ..Bridge::default() },
                );
                path.push((target.node, routes.open_ways(target.node)));
            }
        }
        self.trees.push(first..self.count());
    }

    fn count(&self) -> u32 {
        self.numbers.len() as u32
    }

    pub fn of_node(self: &Arc<Self>, node: usize) -> Arc<dyn PlannedStations> {
        Arc::new(View { stations: self.clone(), node })
    }
}

struct View {
    stations: Arc<Stations>,
    node: usize,
}

impl PlannedStations for View {
    fn port_of(&self, station: Mac) -> Option<u32> {
        let (bridge, number) =
            (self.stations.bridges.get(&self.node)?, *self.stations.numbers.get(&station)?);
        match bridge.below.partition_point(|&(first, _)| first <= number).checked_sub(1) {
            Some(index) if number < bridge.end => Some(bridge.below[index].1),
            _ => bridge.upward.filter(|_| self.stations.trees[bridge.tree].contains(&number)),
        }
    }
}
