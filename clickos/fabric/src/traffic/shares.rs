//! The pace of flows with `rate: max`: a max-min fair share of what other UDP leaves of the links on the planned path.

use std::collections::BTreeMap;

use click::{Nanos, SECOND};
use elements::traffic::{Pace, PaceChange};

use super::flows::{FlowId, Flows};
use super::load::Stream;
use crate::lab::Network;
use crate::plan::WayId;

/// Where no link has a rate, only this bounds what a flow puts into the links' delay.
const MAX_IN_FLIGHT: f64 = 32_768.0;
/// A flow keeps this part of a link that others have filled, so that it still ends.
const LEAST_SHARE: f64 = 0.001;

pub struct Demand {
    stream: Stream,
    /// Worked out when they are first needed, and again after a change to the lab.
    loads: Option<Vec<(WayId, f64)>>,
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

impl Demand {
    pub fn new(stream: Stream, bps: Option<f64>) -> Self {
        Self { stream, loads: None, bps, pace: None }
    }

    /// The pace on a path without rates; 0, for no limit, if it has no delay either.
    fn pace_by_delay(&self, network: &Network) -> u64 {
        match self.stream.delay(network) {
            0 => 0,
            delay => {
                ((MAX_IN_FLIGHT * self.stream.frame_bits() * SECOND as f64 / delay as f64) as u64).max(1)
            }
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
        self.demands.values_mut().for_each(|demand| demand.loads = None);
        self.is_stale = true;
    }

    #[inline]
    pub fn update(&mut self, network: &mut Network, flows: &Flows) {
        if std::mem::take(&mut self.is_stale) && self.demands.values().any(|demand| demand.bps.is_none()) {
            self.set_paces(network, flows);
        }
    }

    fn set_paces(&mut self, network: &mut Network, flows: &Flows) {
        for (flow, bps, phase) in self.share_out(network) {
            let Some(demand) = self.demands.get_mut(&flow) else { continue };
            // Virtual time would stand still under a flow that has lost its only limit.
            if demand.pace != Some(bps) && (bps > 0 || network.worker.clock().is_real()) {
                let wait = if demand.pace.replace(bps).is_none() { phase } else { 0 };
                flows.change_pace(&mut network.worker, PaceChange { flow, pace: Pace::UpTo(bps), wait });
            }
        }
    }

    /// For each flow its pace, and a wait at its start, so that flows which share a link take turns on it.
    fn share_out(&mut self, network: &Network) -> Vec<(FlowId, u64, Nanos)> {
        let mut supplies = BTreeMap::<WayId, Supply>::new();
        let mut paces = Vec::new();
        let mut waiting = Vec::new();
        for (&flow, demand) in &mut self.demands {
            let loads = demand.loads.get_or_insert_with(|| demand.stream.loads(network)).clone();
            let mut fixed_bps = demand.bps;
            for &(way, load) in &loads {
                let rate = network.rate_of(way);
                let phantom = network.worker.wire(way).settings().phantom_bps as f64;
                let bps_left = (rate - phantom).max(rate * LEAST_SHARE);
                let supply = supplies.entry(way).or_insert(Supply { bps_left, ..Supply::default() });
                match &mut fixed_bps {
                    Some(bps) => {
                        *bps = bps.min(rate / load);
                        supply.bps_left = (supply.bps_left - *bps * load).max(rate * LEAST_SHARE);
                    }
                    None => (supply.sharers, supply.load) = (supply.sharers + 1, supply.load + load),
                }
            }
            match demand.bps {
                None if loads.is_empty() => paces.push((flow, demand.pace_by_delay(network), 0)),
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
                    self.demands[&flow].stream.frame_bits() * tightest_load / network.rate_of(tightest);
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
