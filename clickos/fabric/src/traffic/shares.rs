//! The pace of flows with `rate: max`: a max-min fair share of what other UDP leaves of the links on the planned path.

use std::collections::BTreeMap;

use click::{Nanos, SECOND};
use elements::link::wire_bytes;
use elements::traffic::{Pace, PaceChange};

use super::flows::{FlowId, Flows};
use crate::plan::WayId;
use crate::worker::Worker;

/// Where no link has a rate, only this bounds what a flow puts into the links' delay.
const MAX_IN_FLIGHT: f64 = 32_768.0;
/// A flow keeps this part of a link that others have filled, so that it still ends.
const LEAST_SHARE: f64 = 0.001;

pub struct Demand {
    path: Vec<WayId>,
    size: u16,
    /// None for `rate: max`.
    bps: Option<f64>,
    /// The pace that such a flow was last given.
    pace: Option<u64>,
}

#[derive(Default)]
pub struct Shares {
    demands: BTreeMap<FlowId, Demand>,
    is_stale: bool,
}

/// A way with a rate, while it is being shared out.
#[derive(Default)]
struct Supply {
    bps_left: f64,
    /// Of the flows that have no share yet: how many they are, and the sum of their loads.
    sharers: usize,
    load: f64,
    /// How many flows it has limited.
    limited: u64,
}

impl Supply {
    fn share(&self) -> f64 {
        self.bps_left / self.load
    }
}

fn rate_of(worker: &Worker, way: WayId) -> f64 {
    worker.wire(way).settings().rate_bps as f64
}

impl Demand {
    pub fn new(path: Vec<WayId>, size: u16, bps: Option<f64>) -> Self {
        Self { path, size, bps, pace: None }
    }

    fn frame_bits(&self) -> f64 {
        (8 * wire_bytes(self.size.into())) as f64
    }

    /// Each way of the path that has a rate, and the bits that it carries for each bit sent: more than one once
    /// packets are fragments.
    fn loads(&self, worker: &Worker) -> Vec<(WayId, f64)> {
        const ETHERNET_AND_IP: u64 = 18 + 20;
        let mut pieces = vec![u64::from(self.size) - ETHERNET_AND_IP];
        let mut load = |way: WayId| {
            let room = (worker.wire(way).settings().mtu as u64).saturating_sub(20).max(8);
            let split = |&piece: &u64| {
                let step = if piece <= room { room } else { room / 8 * 8 };
                (0..piece).step_by(step as usize).map(move |start| step.min(piece - start))
            };
            pieces = pieces.iter().flat_map(split).collect();
            let bytes: u64 = pieces.iter().map(|piece| wire_bytes((piece + ETHERNET_AND_IP).max(64))).sum();
            (8 * bytes) as f64 / self.frame_bits()
        };
        self.path.iter().map(|&way| (way, load(way))).filter(|&(way, _)| rate_of(worker, way) > 0.0).collect()
    }

    /// The pace on a path without rates; 0, for no limit, if it has no delay either.
    fn pace_by_delay(&self, worker: &Worker) -> u64 {
        match self.path.iter().map(|&way| worker.wire(way).settings().delay_ns).sum::<Nanos>() {
            0 => 0,
            delay => ((MAX_IN_FLIGHT * self.frame_bits() * SECOND as f64 / delay as f64) as u64).max(1),
        }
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
            self.set_paces(worker, flows);
        }
    }

    fn set_paces(&mut self, worker: &mut Worker, flows: &Flows) {
        for (flow, bps, phase) in self.share_out(worker) {
            let Some(demand) = self.demands.get_mut(&flow) else { continue };
            // Virtual time would stand still under a flow that has lost its only limit.
            if demand.pace != Some(bps) && (bps > 0 || worker.clock().is_real()) {
                let wait = if demand.pace.replace(bps).is_none() { phase } else { 0 };
                flows.change_pace(worker, PaceChange { flow, pace: Pace::UpTo(bps), wait });
            }
        }
    }

    /// For each flow its pace, and a wait at its start, so that flows which share a link take turns on it.
    fn share_out(&self, worker: &Worker) -> Vec<(FlowId, u64, Nanos)> {
        let mut supplies = BTreeMap::<WayId, Supply>::new();
        let mut paces = Vec::new();
        let mut waiting = Vec::new();
        for (&flow, demand) in &self.demands {
            let loads = demand.loads(worker);
            let mut fixed_bps = demand.bps;
            for &(way, load) in &loads {
                let rate = rate_of(worker, way);
                let supply = supplies.entry(way).or_insert(Supply { bps_left: rate, ..Supply::default() });
                match &mut fixed_bps {
                    Some(bps) => {
                        *bps = bps.min(rate / load);
                        supply.bps_left = (supply.bps_left - *bps * load).max(rate * LEAST_SHARE);
                    }
                    None => (supply.sharers, supply.load) = (supply.sharers + 1, supply.load + load),
                }
            }
            match demand.bps {
                None if loads.is_empty() => paces.push((flow, demand.pace_by_delay(worker), 0)),
                None => waiting.push((flow, loads)),
                Some(_) => {}
            }
        }
        // The tightest ways fix the shares of their flows, and what those leave elsewhere goes to the others.
        while let Some(least) =
            supplies.values().filter(|supply| supply.sharers > 0).map(Supply::share).reduce(f64::min)
        {
            let bottleneck = |loads: &[(WayId, f64)]| {
                loads.iter().copied().find(|(way, _)| supplies[way].share() <= least)
            };
            let bottlenecks: Vec<_> = waiting.iter().map(|(_, loads)| bottleneck(loads)).collect();
            for ((flow, loads), bottleneck) in std::mem::take(&mut waiting).into_iter().zip(bottlenecks) {
                let Some((tightest, tightest_load)) = bottleneck else {
                    waiting.push((flow, loads));
                    continue;
                };
                for (way, load) in loads {
                    let supply = supplies.entry(way).or_default();
                    supply.bps_left -= least * load;
                    (supply.sharers, supply.load) = (supply.sharers - 1, supply.load - load);
                }
                let turn = &mut supplies.entry(tightest).or_default().limited;
                let frame_seconds =
                    self.demands[&flow].frame_bits() * tightest_load / rate_of(worker, tightest);
                paces.push((
                    flow,
                    (least as u64).max(1),
                    (*turn as f64 * frame_seconds * SECOND as f64) as Nanos,
                ));
                *turn += 1;
            }
        }
        paces
    }
}
