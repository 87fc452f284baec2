//! Static routes: one prefix index for the lab, and a compact row of next hops for each node.
//!
//! A row is computed when it is first needed, and in a large lab a column for the destination mostly does instead. So
//! start-up is linear, and memory grows with the traffic.

mod aggregate;
mod column;
mod graph;
mod index;
mod ipv6;
mod paths;
mod row;
mod stations;

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::sync::{Arc, OnceLock};

use click::{FlowHash, IpPrefix, NextHop, PlannedRoutes, Prefix, Route, Route6};
use elements::route::PrefixMap;

use crate::plan::{End, Plan, Routing, WayId};
use column::Column;
use graph::Graph;
use index::Index;
use ipv6::Twins;
pub use paths::Course;
pub use row::Distance;
use row::Row;
pub use stations::Stations;

/// Up to this many nodes, rows are quickly made. They are also faster to look up.
const SMALL_LAB: usize = 256;

pub struct Routes {
    plan: Arc<Plan>,
    ways_out: Vec<Vec<Option<WayId>>>,
    graph: Graph,
    index: Index,
    twins: Twins,
    nodes: Vec<NodeRoutes>,
}

#[derive(Default)]
struct NodeRoutes {
    row: OnceLock<Row>,
    /// For the packets to this node.
    column: OnceLock<Column>,
    table: OnceLock<Vec<Route>>,
    /// The node's `routes:`, and its own subnets that the index leaves out; each with its prefix length.
    private: PrefixMap<(NextHop, u8)>,
    /// For a host, a router on its subnet, which gets what has no other route.
    last_resort: Option<NextHop>,
    has_private: bool,
    is_host: bool,
    local_port: u32,
}

impl Routes {
    /// Paths take only the links that are usable. With none, each node knows just its own subnets and its `routes:`.
    pub fn new(plan: Arc<Plan>, is_usable: impl Fn(usize) -> bool) -> Self {
        let ways_out = plan.ways_out();
        let segments = plan.segments();
        let mut is_routed = vec![plan.routing != Routing::None; segments.len()];
        plan.present_links().for_each(|(_, link)| is_routed[link.segment] &= link.routed);
        let segment_of = |end: End| ways_out[end.node][end.port].map(|way| plan.links[way / 2].segment);
        let is_public = |end: End| segment_of(end).is_some_and(|segment| is_routed[segment]);
        let gateways: Vec<_> = segments
            .iter()
            .map(|members| members.iter().find(|end| plan.nodes[end.node].is_router()))
            .map(|router| router.filter(|_| plan.routing != Routing::None))
            .map(|router| Some(plan.interface(*router?).addresses.first()?.address))
            .collect();

        let mut nodes = Vec::with_capacity(plan.nodes.len());
        for (number, node) in plan.nodes.iter().enumerate() {
            let local_port = node.interfaces.len() as u32;
            let mut routes = NodeRoutes { is_host: node.is_host(), local_port, ..NodeRoutes::default() };
            let mut own_addresses = Vec::new();
            for (port, interface) in node.interfaces.iter().enumerate() {
                let (end, port) = (End { node: number, port }, port as u32);
                let gateway =
                    segment_of(end).and_then(|segment| gateways[segment]).filter(|_| routes.is_host);
                routes.last_resort = routes.last_resort.or(gateway.map(|_| NextHop { port, gateway }));
                for own in interface.addresses.iter().filter(|_| !is_public(end)) {
                    routes.add_private(own.network(), port, None);
                    own_addresses.push(Prefix::host(own.address));
                }
            }
            for given in &node.routes {
                if let (IpPrefix::V4(to), IpAddr::V4(via)) = (given.to, given.via) {
                    routes.add_private(to, given.port, Some(via));
                }
            }
            own_addresses.into_iter().for_each(|own| routes.add_private(own, local_port, None));
            nodes.push(routes);
        }
        let (index, graph) = (Index::new(&plan, is_public), Graph::new(&plan, &ways_out, is_usable));
        Self { twins: Twins::new(&plan, &index), index, graph, ways_out, nodes, plan }
    }

    /// By port, the way that leads out of `node`.
    pub fn ways_out(&self, node: usize) -> &[Option<WayId>] {
        &self.ways_out[node]
    }

    pub fn of_node(self: &Arc<Self>, node: usize) -> Arc<dyn PlannedRoutes> {
        Arc::new(View { routes: self.clone(), node })
    }

    /// Has the node's row computed now, so that no packet waits for it.
    pub fn compute(&self, node: usize) {
        self.row(node);
    }

    /// From `node` to every node, as planned. One that cannot be reached has neither delay nor links.
    pub fn distances(&self, node: usize) -> Vec<Distance> {
        Row::new(self, node).1
    }

    #[inline]
    fn row(&self, node: usize) -> &Row {
        self.nodes[node].row.get_or_init(|| Row::new(self, node).0)
    }

    #[inline]
    pub fn lookup(&self, node: usize, destination: Ipv4Addr, flow: FlowHash) -> Option<NextHop> {
        // The usual case, in which there is nothing to weigh.
        if !self.nodes[node].has_private
            && let Some(target) = self.index.node_at(destination)
            && let Some(next_hop) = self.next_hop(node, target, flow)
        {
            return Some(direct_if_there(next_hop, destination));
        }
        self.lookup_by_rank(node, destination, flow)
    }

    /// From one node to another.
    #[inline]
    fn next_hop(&self, node: usize, target: usize, flow: FlowHash) -> Option<NextHop> {
        if self.nodes[node].row.get().is_none() && self.nodes.len() > SMALL_LAB {
            if node == target {
                return Some(NextHop { port: self.nodes[node].local_port, gateway: None });
            }
            match &self.nodes[target].column.get_or_init(|| Column::new(self, target)).next_hops(self, node)[..]
            {
                [] => return None,
                &[only] => return Some(only),
                hops if self.spreads(node) => return Some(hops[(flow() % hops.len() as u64) as usize]),
                // Only a search from the node itself tells which of them it keeps to.
                _ => {}
            }
        }
        self.row(node).next_hop(target, flow)
    }

    /// Whether the node shares flows among next hops that are equally good.
    fn spreads(&self, node: usize) -> bool {
        self.plan.ecmp && !self.nodes[node].is_host
    }

    /// Whether no path leads through this vertex.
    fn is_dead_end(&self, vertex: usize) -> bool {
        self.nodes.get(vertex).is_some_and(|node| node.is_host)
    }

    #[inline(never)]
    fn lookup_by_rank(&self, node: usize, destination: Ipv4Addr, flow: FlowHash) -> Option<NextHop> {
        let own = &self.nodes[node];
        let next_hop = match (own.private.lookup(destination), self.computed(node, destination, flow)) {
            (Some((private, len)), computed) if computed.is_none_or(|(_, rank)| len >= rank) => private,
            (_, Some((computed, _))) => computed,
            _ => own.last_resort?,
        };
        Some(next_hop)
    }

    /// The least-cost next hop, and the prefix length that a given route needs to override it.
    fn computed(&self, node: usize, destination: Ipv4Addr, flow: FlowHash) -> Option<(NextHop, u8)> {
        let own = &self.nodes[node];
        self.index.matches(destination).find_map(|entry| {
            let next_hop = match entry.is_address {
                true => self.next_hop(node, entry.destination, flow),
                false => self.row(node).next_hop(entry.destination, flow),
            };
            let next_hop = direct_if_there(next_hop?, destination);
            let rank = match next_hop.gateway {
                None if next_hop.port == own.local_port && entry.is_address => u8::MAX,
                // All that a host sends through a router is, to its user, its default route.
                Some(_) if own.is_host => 0,
                _ => entry.subnet_len,
            };
            Some((next_hop, rank))
        })
    }

    /// Few routes whose longest-prefix match agrees with `lookup`.
    pub fn table(&self, node: usize) -> Vec<Route> {
        self.nodes[node].table.get_or_init(|| self.aggregate(node)).clone()
    }

    fn aggregate(&self, node: usize) -> Vec<Route> {
        self.compute(node);
        // Each set of further next hops has a number, so that choices stay small.
        let mut sets = vec![Vec::new()];
        let choice = |to: Ipv4Addr| {
            let mut hops = each_hop(|flow| self.lookup(node, to, flow));
            let (first, others) = (hops.next()?, hops.collect::<Vec<_>>());
            let set = sets.iter().position(|set| *set == others).unwrap_or_else(|| {
                sets.push(others);
                sets.len() - 1
            });
            Some((first, set))
        };
        let private = self.nodes[node].private.iter().map(|(prefix, _)| prefix);
        let mut routes = Vec::new();
        for (prefix, (first, set)) in aggregate::table(self.index.prefixes().chain(private), choice) {
            routes.extend([first].iter().chain(&sets[set]).map(|&next_hop| Route { prefix, next_hop }));
        }
        routes
    }
}

/// A packet for the gateway itself needs none.
#[inline]
fn direct_if_there(next_hop: NextHop, destination: Ipv4Addr) -> NextHop {
    NextHop { gateway: next_hop.gateway.filter(|&gateway| gateway != destination), ..next_hop }
}

/// All that `lookup` gives for any flow, in the order of the hashes that pick them.
fn each_hop<Hop: Copy + PartialEq>(lookup: impl Fn(FlowHash) -> Option<Hop>) -> impl Iterator<Item = Hop> {
    let mut is_spread = false;
    let first = lookup(&mut || {
        is_spread = true;
        0
    });
    let others = (1..).take_while(move |_| is_spread).map_while(move |hash| lookup(&mut || hash));
    first.into_iter().chain(others.take_while(move |&hop| Some(hop) != first))
}

impl NodeRoutes {
    fn add_private(&mut self, prefix: Prefix, port: u32, gateway: Option<Ipv4Addr>) {
        self.has_private = true;
        self.private.insert(prefix, (NextHop { port, gateway }, prefix.len));
    }
}

struct View {
    routes: Arc<Routes>,
    node: usize,
}

impl PlannedRoutes for View {
    fn lookup(&self, destination: Ipv4Addr, flow: FlowHash) -> Option<NextHop> {
        self.routes.lookup(self.node, destination, flow)
    }

    fn table(&self) -> Vec<Route> {
        self.routes.table(self.node)
    }

    fn lookup6(&self, destination: Ipv6Addr, flow: FlowHash) -> Option<NextHop<Ipv6Addr>> {
        self.routes.lookup6(self.node, destination, flow)
    }

    fn table6(&self) -> Vec<Route6> {
        self.routes.table6(self.node)
    }

    fn ports(&self) -> usize {
        self.routes.nodes[self.node].local_port as usize + 1
    }
}
