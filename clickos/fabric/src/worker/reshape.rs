//! Adding, changing and removing what the worker runs.

use click::{NodeInfo, Router, derive_seed};
use elements::link::{LinkPace, Wire, WireSettings};
use proto::message::Request;

use super::Worker;
use super::node::Node;
use super::way::{Destination, Way};
use crate::capture::Captures;
use crate::plan::{Kind, Plan, WayId};

fn narrow(ways: &[Option<WayId>]) -> impl Iterator<Item = Option<u32>> {
    ways.iter().map(|way| way.map(|id| id as u32))
}

impl Worker {
    /// Adds the links and nodes that `plan` has beyond those that are here. The links are down.
    pub fn extend(&mut self, plan: &Plan, routers: Vec<Router>) {
        let (now, first_node) = (self.now(), self.nodes.len());
        for id in self.tools.outside.ways.len()..2 * plan.links.len() {
            let (link, target) = (&plan.links[id / 2], plan.way_target(id));
            let seed = derive_seed(plan.seed, &format!("link {} {}", link.name, id % 2));
            let mut wire = Wire::new(link.ways[id % 2].clone(), seed, now);
            wire.set_down(true, now, &mut self.tools.pool);
            if self.xen().is_some() {
                wire.await_stragglers();
            }
            let to = Destination { node: target.node as u32, port: target.port as u32, seed };
            self.tools.outside.ways.push(Way::new(wire, to));
        }
        let planned = plan.nodes.iter().zip(plan.ways_out()).skip(first_node);
        for (router, (node, ways)) in routers.into_iter().zip(planned) {
            self.nodes.push(Node::new(router, narrow(&ways).collect(), node.kind == Kind::Click));
        }
        // The ways' numbers in the heap come after the nodes'.
        self.drop_stale_events();
    }

    /// Puts each link on the ports that `plan` has it on. No node loses a port, since its router may still use it.
    pub fn rewire(&mut self, plan: &Plan) {
        for (number, ways) in plan.ways_out().iter().enumerate() {
            let ports = ways.len().max(self.nodes[number].ways_out.len());
            let ways_out: Box<_> = narrow(ways).chain(std::iter::repeat(None)).take(ports).collect();
            if std::mem::replace(&mut self.nodes[number].ways_out, ways_out.clone()) != ways_out {
                for (port, pace) in self.links_of(number).into_iter().enumerate() {
                    self.request(number, &Request::Link { port, pace });
                }
            }
        }
    }

    /// By link, whether it is to carry frames.
    pub fn set_carriers(&mut self, carriers: &[bool]) {
        let now = self.now();
        for (id, way) in self.tools.outside.ways.iter_mut().enumerate() {
            if way.wire.is_down() == carriers[id / 2] {
                way.wire.set_down(!carriers[id / 2], now, &mut self.tools.pool);
            }
        }
    }

    pub fn configure_way(&mut self, way: WayId, settings: WireSettings) {
        let (now, pace) = (self.now(), LinkPace::from(&settings));
        self.tools.outside.ways[way].wire.configure(settings, now, &mut self.tools.pool);
        self.schedule_way(way);
        let back = &self.tools.outside.ways[way ^ 1];
        self.request(back.to.node as usize, &Request::Link { port: back.to.port as usize, pace });
    }

    /// By port, the pace of the way out of a node.
    pub fn links_of(&self, node: usize) -> Vec<LinkPace> {
        let unlimited = WireSettings::default();
        let pace =
            |way: &Option<u32>| way.map_or(&unlimited, |way| self.wire(way as usize).settings()).into();
        self.nodes[node].ways_out.iter().map(pace).collect()
    }

    pub fn change_captures<R>(&mut self, change: impl FnOnce(&mut Captures) -> R) -> R {
        let outside = &mut self.tools.outside;
        let result = change(&mut outside.captures);
        outside.ways.iter_mut().for_each(|way| way.is_tapped = false);
        for link in outside.captures.running.iter().map(|capture| capture.tap.link) {
            (2 * link..2 * link + 2).for_each(|way| outside.ways[way].is_tapped = true);
        }
        result
    }

    /// Tells a node's router, if it has one, what has become of the node.
    pub fn update_node(&mut self, node: usize, info: NodeInfo) {
        if self.running_guest(node).is_some() {
            self.update_guest(node, info);
        } else {
            self.lend(node, |router, host| router.update_node(host, info));
        }
    }

    /// Completes the node's files, and drops its router. A guest stays, blank.
    pub fn stop_node(&mut self, node: usize) {
        if self.running_guest(node).is_some() {
            self.wipe_guest(node);
        }
        self.lend(node, Router::finish);
        self.files().flush();
        self.nodes[node].discard_router(&mut self.tools);
        self.nodes[node].is_stopped = true;
    }

    /// Gives a node that is stopped a router, or its guest a copy of that, which is yet to be initialised.
    pub fn install(&mut self, node: usize, router: Router) {
        (self.nodes[node].is_stopped, self.nodes[node].failure) = (false, None);
        if self.is_guest(node) {
            self.configure_guest(node, &router);
        } else {
            self.nodes[node].router = Some(router);
        }
    }
}
