//! Static routes: one prefix index for the lab, and a compact row of next hops for each node.
//!
//! A row is computed when it is first needed. So start-up is linear, and memory grows with the nodes that carry traffic.

mod aggregate;
mod index;
mod paths;
mod row;
mod stations;

use std::net::Ipv4Addr;
use std::sync::{Arc, OnceLock};

use click::{NextHop, PlannedRoutes, Prefix, Route};
use elements::route::PrefixMap;

use crate::plan::{End, Kind, Plan, Routing, WayId};
use index::Index;
pub use row::Distance;
use row::Row;
pub use stations::Stations;

pub struct Routes {
    plan: Arc<Plan>,
    ways_out: Vec<Vec<Option<WayId>>>,
    index: Index,
    nodes: Vec<NodeRoutes>,
}

#[derive(Default)]
struct NodeRoutes {
    row: OnceLock<Row>,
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
    pub fn new(plan: Arc<Plan>) -> Self {
        let ways_out = plan.ways_out();
        let segments = plan.segments();
        let mut is_routed = vec![plan.routing == Routing::Static; segments.len()];
        plan.links.iter().for_each(|link| is_routed[link.segment] &= link.routed);
        let segment_of = |end: End| ways_out[end.node][end.port].map(|way| plan.links[way / 2].segment);
        let is_public = |end: End| segment_of(end).is_some_and(|segment| is_routed[segment]);
        let gateways: Vec<_> = segments
            .iter()
            .map(|members| members.iter().find(|end| plan.nodes[end.node].kind == Kind::Router))
            .map(|router| router.filter(|_| plan.routing == Routing::Static))
            .map(|router| router.map(|&end| plan.interface(end).addresses[0].address))
            .collect();

        let mut nodes = Vec::with_capacity(plan.nodes.len());
        for (number, node) in plan.nodes.iter().enumerate() {
            let local_port = node.interfaces.len() as u32;
            let mut routes =
                NodeRoutes { is_host: node.kind == Kind::Host, local_port, ..NodeRoutes::default() };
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
            node.routes
                .iter()
                .for_each(|given| routes.add_private(given.to.network(), given.port, Some(given.via)));
            own_addresses.into_iter().for_each(|own| routes.add_private(own, local_port, None));
            nodes.push(routes);
        }
        Self { index: Index::new(&plan, is_public), ways_out, nodes, plan }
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
    pub fn lookup(&self, node: usize, destination: Ipv4Addr) -> Option<NextHop> {
        // The usual case, in which there is nothing to weigh.
        if !self.nodes[node].has_private
            && let Some(target) = self.index.node_at(destination)
            && let Some(next_hop) = self.row(node).next_hop(target, destination)
        {
            return Some(next_hop);
        }
        self.lookup_by_rank(node, destination)
    }

    #[inline(never)]
    fn lookup_by_rank(&self, node: usize, destination: Ipv4Addr) -> Option<NextHop> {
        let own = &self.nodes[node];
        let next_hop = match (own.private.lookup(destination), self.computed(node, destination)) {
            (Some((private, len)), computed) if computed.is_none_or(|(_, rank)| len >= rank) => private,
            (_, Some((computed, _))) => computed,
            _ => own.last_resort?,
        };
        Some(next_hop)
    }

    /// The least-cost next hop, and the prefix length that a given route needs to override it.
    fn computed(&self, node: usize, destination: Ipv4Addr) -> Option<(NextHop, u8)> {
        let own = &self.nodes[node];
        self.index.matches(destination).find_map(|entry| {
            let next_hop = self.row(node).next_hop(entry.destination, destination)?;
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
        let private = self.nodes[node].private.iter().map(|(prefix, _)| prefix);
        let aggregate = || aggregate::table(self.index.prefixes().chain(private), |to| self.lookup(node, to));
        self.nodes[node].table.get_or_init(aggregate).clone()
    }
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
    fn lookup(&self, destination: Ipv4Addr) -> Option<NextHop> {
        self.routes.lookup(self.node, destination)
    }

    fn table(&self) -> Vec<Route> {
        self.routes.table(self.node)
    }

    fn ports(&self) -> usize {
        self.routes.nodes[self.node].local_port as usize + 1
    }
}
