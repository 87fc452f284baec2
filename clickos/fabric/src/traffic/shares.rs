//! The pace of flows with `rate: max`: an equal share of what other UDP leaves of each link on the planned path.

use std::collections::{BTreeMap, HashMap};

use click::{Nanos, SECOND};
use elements::link::wire_bytes;
use elements::traffic::Pace;

use super::flows::{FlowId, Flows};
use crate::plan::WayId;
use crate::worker::Worker;

/// Where no link has a rate, only this bounds what a flow puts into the links' delay.
const MAX_IN_FLIGHT: f64 = 32_768.0;
/// A flow keeps this part of a link that others have filled, so that it still ends.
const LEAST_SHARE: f64 = 0.001;

pub struct Demand {
    pub path: Vec<WayId>,
    pub size: u16,
    /// None for `rate: max`.
    pub bps: Option<f64>,
}

#[derive(Default)]
pub struct Shares {
    demands: BTreeMap<FlowId, Demand>,
    is_stale: bool,
}

impl Demand {
    /// Each way of the path, and how many bits it carries for each bit sent: more than one once packets are fragments.
    fn loads<'a>(&'a self, worker: &'a Worker) -> impl Iterator<Item = (WayId, f64)> + 'a {
        const ETHERNET_AND_IP: u64 = 18 + 20;
        let payload = u64::from(self.size) - ETHERNET_AND_IP;
        self.path.iter().scan(vec![payload], move |pieces, &way| {
            let room = (worker.wire(way).settings().mtu as u64).saturating_sub(20).max(8);
            let split = |piece: u64| {
                let step = if piece <= room { room } else { room / 8 * 8 };
                (0..piece).step_by(step as usize).map(move |start| step.min(piece - start))
            };
            *pieces = pieces.iter().copied().flat_map(split).collect();
            let bytes: u64 = pieces.iter().map(|piece| wire_bytes((piece + ETHERNET_AND_IP).max(64))).sum();
            Some((way, bytes as f64 / wire_bytes(self.size.into()) as f64))
        })
    }
}

impl Shares {
    pub fn add(&mut self, flow: FlowId, demand: Demand) {
        self.demands.insert(flow, demand);
        self.is_stale = true;
    }

    pub fn remove(&mut self, flow: FlowId) {
        self.is_stale |= self.demands.remove(&flow).is_some();
    }

    pub fn links_changed(&mut self) {
        self.is_stale = true;
    }

    #[inline]
    pub fn update(&mut self, worker: &mut Worker, flows: &Flows) {
        if std::mem::take(&mut self.is_stale) && self.demands.values().any(|demand| demand.bps.is_none()) {
            for (flow, bps) in self.paces(worker) {
                // Virtual time would stand still under a flow that has lost its only limit.
                if bps > 0 || worker.clock().is_real() {
                    flows.set_pace(worker, flow, Pace::UpTo(bps));
                }
            }
        }
    }

    fn paces(&self, worker: &Worker) -> Vec<(FlowId, u64)> {
        // By way: the bits per second that are taken, and the load of the flows that share the rest.
        let mut uses = HashMap::<WayId, (f64, f64)>::new();
        for demand in self.demands.values() {
            for (way, load) in demand.loads(worker) {
                let (taken, sharers) = uses.entry(way).or_default();
                match demand.bps {
                    Some(bps) => *taken += bps * load,
                    None => *sharers += load,
                }
            }
        }
        let pace = |demand: &Demand| {
            let shares = demand.path.iter().filter_map(|way| {
                let (rate, (taken, sharers)) = (worker.wire(*way).settings().rate_bps as f64, uses[way]);
                (rate > 0.0).then(|| (rate - taken).max(rate * LEAST_SHARE) / sharers)
            });
            let delay: Nanos = demand.path.iter().map(|&way| worker.wire(way).settings().delay_ns).sum();
            let in_flight_bits = MAX_IN_FLIGHT * 8.0 * wire_bytes(demand.size.into()) as f64;
            let by_delay = (delay > 0).then(|| in_flight_bits * SECOND as f64 / delay as f64);
            shares.reduce(f64::min).or(by_delay).map_or(0, |bps| (bps as u64).max(1))
        };
        self.demands
            .iter()
            .filter(|(_, demand)| demand.bps.is_none())
            .map(|(&flow, demand)| (flow, pace(demand)))
            .collect()
    }
}
