//! What a stream of UDP asks of the links that it is expected to cross.

use std::collections::BTreeMap;

use click::Nanos;
use elements::headers::{FRAMING, FlowKey, Ipv4Header, View};
use elements::link::wire_bytes;
use elements::traffic::{Size, source_port};

use super::job::{Addresses, between};
use crate::lab::Network;
use crate::plan::WayId;
use crate::routing::Course;

const ETHERNET_AND_IP: u64 = (FRAMING + Ipv4Header::LEN) as u64;
const VLAN_TAG: u64 = 4;

#[derive(Clone, Copy)]
pub struct Stream {
    course: Course,
    pub size: Size,
}

impl Stream {
    pub fn new(node: usize, addresses: Addresses, port: u16, source_ports: u16, size: Size) -> Self {
        let flow =
            FlowKey { protocol: Ipv4Header::UDP, ports: Some((source_port(0), port)), ..between(addresses) };
        Self { course: Course { node, flow, source_ports }, size }
    }

    /// What a packet takes of a link, on average.
    pub fn frame_bits(&self) -> f64 {
        let bits: u64 = self.size.round().map(|size| 8 * wire_bytes(size.into())).sum();
        bits as f64 / self.size.round().count() as f64
    }

    /// The ways that have a rate, in the order of the first path that has each, and the bits that each carries for a
    /// bit sent: more than one for fragments and tags, and less where the flows part.
    pub fn loads(&self, network: &Network) -> Vec<(WayId, f64)> {
        let (mut loads, mut places) = (Vec::new(), BTreeMap::new());
        for (path, part) in network.routes().paths(self.course) {
            for (way, load) in self.along(network, &path).filter(|&(way, _)| network.rate_of(way) > 0.0) {
                let place = *places.entry(way).or_insert(loads.len());
                loads.extend((place == loads.len()).then_some((way, 0.0)));
                loads[place].1 += load * part;
            }
        }
        loads
    }

    fn along<'a>(&'a self, network: &'a Network, path: &'a [WayId]) -> impl Iterator<Item = (WayId, f64)> {
        let mut pieces: Vec<_> = self.size.round().map(|size| u64::from(size) - ETHERNET_AND_IP).collect();
        let (sent_bits, mut segment) = (self.frame_bits() * pieces.len() as f64, 0);
        path.iter().map(move |&way| {
            let (plan, settings) = (&network.plan, network.worker.wire(way).settings());
            if way == path[0] || !plan.nodes[plan.way_source(way).node].kind.is_bridge() {
                segment = plan.links[way / 2].segment;
            }
            let room = (settings.mtu as u64).saturating_sub(20).max(8);
            let split = |&piece: &u64| {
                let step = if piece <= room { room } else { room / 8 * 8 };
                (0..piece).step_by(step as usize).map(move |start| step.min(piece - start))
            };
            pieces = pieces.iter().flat_map(split).collect();
            let framing = ETHERNET_AND_IP + if segment == plan.links[way / 2].segment { 0 } else { VLAN_TAG };
            let bytes: u64 = pieces.iter().map(|piece| wire_bytes((piece + framing).max(64))).sum();
            (way, (8 * bytes) as f64 / sent_bits * (1.0 + settings.duplicate))
        })
    }

    /// The most that it can be sent at, if any link has a rate.
    pub fn capacity(&self, network: &Network) -> Option<f64> {
        self.loads(network).into_iter().map(|(way, load)| network.rate_of(way) / load).reduce(f64::min)
    }

    pub fn delay(&self, network: &Network) -> Nanos {
        let path = network.routes().path(self.course.node, self.course.flow);
        path.into_iter().map(|way| network.worker.wire(way).settings().delay_ns).sum()
    }
}

impl Network {
    /// In bits per second, or 0 for no limit.
    pub(super) fn rate_of(&self, way: WayId) -> f64 {
        self.worker.wire(way).settings().mean_bps() as f64
    }
}
