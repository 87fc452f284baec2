//! What the routers are told of their nodes: interfaces, neighbours, routes and the state of their links.

use std::net::{Ipv4Addr, Ipv6Addr};
use std::sync::Arc;

use click::args::Prefix6;
use click::{Interface, Mac, Nanos, NodeInfo, Prefix};

use crate::plan::{self, Arp, End, Kind, Plan, Routing};
use crate::routing::{Routes, Stations};

#[derive(Clone, Default)]
struct Neighbours {
    four: Arc<[(Ipv4Addr, Mac)]>,
    six: Arc<[(Ipv6Addr, Mac)]>,
}

pub struct Briefing {
    pub plan: Arc<Plan>,
    /// The paths that traffic is expected to take.
    pub expected: Arc<Routes>,
    /// What `$ROUTES` stands for: the same, unless the nodes are to find their routes themselves.
    pub given: Arc<Routes>,
    /// By link, whether it carries frames.
    pub carriers: Vec<bool>,
    /// How often those have changed.
    pub changes: u64,
    stations: Option<Arc<Stations>>,
    /// By segment. Empty unless ARP is static.
    neighbours: Vec<Neighbours>,
    pub epoch: Nanos,
}

fn expected_routes(plan: &Arc<Plan>, carriers: &[bool]) -> Arc<Routes> {
    let follows_carriers = plan.reroute || plan.routing == Routing::Rip;
    Arc::new(Routes::new(plan.clone(), |link| carriers[link] || !follows_carriers))
}

impl Briefing {
    pub fn new(plan: Arc<Plan>, carriers: Vec<bool>, epoch: Nanos) -> Self {
        let expected = expected_routes(&plan, &carriers);
        let is_rip = plan.routing == Routing::Rip;
        let given = if is_rip { Arc::new(Routes::new(plan.clone(), |_| false)) } else { expected.clone() };
        let is_static = plan.arp == Arp::Static;
        let segments = if is_static { plan.segments() } else { Vec::new() };
        let neighbours = segments.iter().map(|members| neighbours(&plan, members)).collect();
        Self {
            stations: is_static.then(|| Stations::new(&expected)),
            plan,
            expected,
            given,
            carriers,
            changes: 0,
            neighbours,
            epoch,
        }
    }

    /// Returns whether the nodes' routes have changed with them.
    pub fn set_carriers(&mut self, carriers: Vec<bool>) -> bool {
        (self.carriers, self.changes) = (carriers, self.changes + 1);
        let reroutes = self.plan.reroute && self.plan.routing == Routing::Static;
        if reroutes || self.plan.routing == Routing::Rip {
            self.expected = expected_routes(&self.plan, &self.carriers);
        }
        if reroutes {
            self.given = self.expected.clone();
        }
        reroutes
    }

    pub fn has_carrier(&self, node: usize, port: usize) -> bool {
        self.given.ways_out(node).get(port).copied().flatten().is_some_and(|way| self.carriers[way / 2])
    }

    pub fn info(&self, number: usize) -> NodeInfo {
        let node = &self.plan.nodes[number];
        let interface = |(port, planned): (usize, &plan::Interface)| {
            let link = self.given.ways_out(number)[port].map(|way| way / 2);
            let (mut addresses, mut addresses6) = (planned.addresses.clone(), planned.addresses6.clone());
            let segment = link
                .filter(|_| !addresses.is_empty() || !addresses6.is_empty())
                .map(|link| self.plan.links[link].segment);
            let neighbours =
                segment.and_then(|segment| self.neighbours.get(segment)).cloned().unwrap_or_default();
            // A port that the topology skips has no address, but the built-in configurations ask for one.
            if addresses.is_empty() && !node.kind.is_bridge() {
                addresses.push(Prefix::host(Ipv4Addr::UNSPECIFIED));
                addresses6.push(Prefix6::host(Ipv6Addr::UNSPECIFIED));
            }
            Interface {
                name: format!("eth{port}"),
                mac: planned.mac,
                addresses,
                neighbours: neighbours.four,
                addresses6,
                neighbours6: neighbours.six,
                is_down: !self.has_carrier(number, port),
            }
        };
        let stations = self.stations.as_ref().filter(|_| node.kind == Kind::Switch);
        NodeInfo {
            seed: self.plan.node_seed(number),
            epoch: self.epoch,
            standalone: false,
            interfaces: node.interfaces.iter().enumerate().map(interface).collect(),
            routes: (!node.kind.is_bridge()).then(|| self.given.of_node(number)),
            stations: stations.map(|stations| stations.of_node(number)),
        }
    }
}

/// The stations that the members of a segment know from the start.
fn neighbours(plan: &Plan, members: &[End]) -> Neighbours {
    let (mut four, mut six) = (Vec::new(), Vec::new());
    for plan::Interface { mac, addresses, addresses6 } in members.iter().map(|&end| plan.interface(end)) {
        four.extend(addresses.iter().map(|own| (own.address, *mac)));
        six.extend(addresses6.iter().map(|own| (own.address, *mac)));
        six.extend(addresses6.first().map(|_| (mac.link_local(), *mac)));
    }
    four.sort_unstable();
    six.sort_unstable();
    Neighbours { four: four.into(), six: if six.is_empty() { Arc::default() } else { six.into() } }
}
