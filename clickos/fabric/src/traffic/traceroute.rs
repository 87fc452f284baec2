//! `traceroute`: `count` rounds, `interval` apart, of echo requests with a growing time to live.

use std::net::IpAddr;

use click::Nanos;
use elements::traffic::Histogram;
use serde_json::{Value, json};

use super::flows::Outcome;
use super::job::{Addresses, Job, Launcher, Next, check_length};
use super::ping::echoes;
use super::spec::Probing;
use super::totals::{Totals, micros};
use crate::lab::Network;

/// A round gives up after this many hops in a row have not answered.
const MAX_SILENT: u8 = 8;

#[derive(Default)]
struct Hop {
    address: Option<IpAddr>,
    latency: Histogram,
}

pub struct Traceroute {
    spec: Probing,
    addresses: Addresses,
    rounds: u64,
    round_start: Nanos,
    /// That of the round's last probe; 0 between rounds.
    ttl: u8,
    silent: u8,
    hops: Vec<Hop>,
    /// The least time to live with which the destination has answered.
    reached: Option<u8>,
    /// Every answer counts as received, and the latency is that of the destination's.
    totals: Totals,
}

impl Traceroute {
    pub fn new(network: &Network, spec: Probing) -> Result<Self, String> {
        check_length(spec.seconds())?;
        let addresses = network.prepare(spec.from, spec.to)?;
        let (hops, totals) = Default::default();
        Ok(Self {
            spec,
            addresses,
            rounds: 0,
            round_start: 0,
            ttl: 0,
            silent: 0,
            hops,
            reached: None,
            totals,
        })
    }
}

impl Job for Traceroute {
    fn advance(&mut self, launcher: &mut Launcher) -> Result<Next, String> {
        let mut start = launcher.soonest();
        if self.ttl == 0 {
            if self.rounds == self.spec.count {
                return Ok(Next::Done);
            }
            if self.rounds > 0 {
                start = start.max(self.round_start.saturating_add(self.spec.interval_ns));
            }
            (self.round_start, self.silent) = (start, 0);
            self.rounds += 1;
        }
        self.ttl += 1;
        launcher.launch(self.spec.from, echoes(vec![self.addresses], self.spec.size, self.ttl, start))?;
        Ok(Next::Outcome)
    }

    fn record(&mut self, outcome: Outcome) {
        self.totals.add(&outcome);
        let mut arrivals = outcome.sinks.iter().map(|(_, arrivals)| arrivals);
        let reply = arrivals
            .clone()
            .find_map(|arrivals| Some((*arrivals.sources.keys().next()?, arrivals.latency.range()?.0)));
        let error = arrivals.find_map(|arrivals| arrivals.errors.first()).filter(|_| reply.is_none());
        self.totals.received += u64::from(error.is_some());
        if reply.is_some() {
            // A round that lost a probe may have gone past the destination.
            self.reached = Some(self.ttl);
            self.hops.truncate(self.ttl.into());
        }
        self.silent += 1;
        if let Some((address, round_trip)) = reply.or(error.map(|error| (error.from, error.round_trip))) {
            self.hops.resize_with(self.hops.len().max(self.ttl.into()), Hop::default);
            let hop = &mut self.hops[usize::from(self.ttl) - 1];
            if *hop.address.get_or_insert(address) == address {
                hop.latency.record(round_trip, 1);
            }
            self.silent = 0;
        }
        let is_refused = error.is_some_and(|error| !error.is_expired);
        if is_refused || self.silent == MAX_SILENT || self.ttl >= self.reached.unwrap_or(self.spec.ttl) {
            self.ttl = 0;
        }
    }

    fn figures(&self, network: &Network) -> Value {
        let describe = |hop: &Hop| {
            let node = hop.address.and_then(|address| network.name_at(address));
            json!({"node": node, "address": hop.address, "latency_us": hop.latency.mean().map(micros)})
        };
        self.totals.figures(
            json!({"reached": self.reached.is_some(), "hops": self.hops.iter().map(describe).collect::<Value>()}),
        )
    }
}
