//! `rfc2544`: for each frame size, the highest rate that loses no more than the tolerance, found by halving.

use click::{Nanos, SECOND};
use elements::traffic::{Flow, Pace, Protocol, Size};
use serde_json::{Value, json};

use super::flows::Outcome;
use super::job::{Addresses, Job, Launcher, Next, endless};
use super::load::Stream;
use super::spec::{self, Target};
use super::totals::{Totals, micros};
use crate::lab::Network;
use crate::worker::Strain;

/// The search ends when it has narrowed the rate down to this part of itself.
const RESOLUTION: f64 = 0.005;
/// Where neither the entry nor a link has a rate.
const USUAL_CEILING: f64 = 10e9;

/// The search for one size.
struct Search {
    size: u16,
    frame_bits: f64,
    /// The highest rate that has passed, with its mean latency, and the lowest that has failed or else the ceiling.
    passed: (f64, Option<f64>),
    failed: f64,
    /// What set `failed`: the network, and not the machine or a ceiling that no link has.
    is_network_limit: bool,
}

struct Trial {
    bps: f64,
    flows_left: usize,
    loses_too_much: bool,
    totals: Totals,
    strain: Strain,
}

pub struct Rfc2544 {
    spec: spec::Rfc2544,
    /// Each sender, with the addresses that it uses.
    directions: Vec<(usize, Addresses)>,
    searches: Vec<Search>,
    trial: Option<Trial>,
}

impl Rfc2544 {
    pub fn new(network: &Network, spec: spec::Rfc2544) -> Result<Self, String> {
        let (source, destination) = network.prepare(spec.from, spec.to)?;
        let mut directions = vec![(spec.from, (source, destination))];
        if spec.bidirectional {
            let other = network
                .routes()
                .owner(destination)
                .ok_or("`bidirectional` needs `to` to be a node's address")?;
            network.prepare(other.node, Target::Address(source))?;
            directions.push((other.node, (destination, source)));
        }
        Ok(Self { spec, directions, searches: Vec::new(), trial: None })
    }

    fn new_search(&self, network: &Network, size: u16) -> Search {
        let stream = |&(node, addresses): &_| {
            Stream::new(node, addresses, self.spec.port, self.spec.flows, Size::Fixed(size))
        };
        let frame_bits = stream(&self.directions[0]).frame_bits();
        // Beyond the links' rate, a trial could pass only by what their queues hold.
        let capacity =
            self.directions.iter().filter_map(|way| stream(way).capacity(network)).reduce(f64::min);
        let ceiling = self.spec.rate.bps(frame_bits).into_iter().chain(capacity).reduce(f64::min);
        let (failed, is_network_limit) =
            (ceiling.unwrap_or(USUAL_CEILING), capacity.is_some() && ceiling == capacity);
        Search { size, frame_bits, passed: (0.0, None), failed, is_network_limit }
    }

    /// Takes in the trial that has ended, and gives the rate of the next one for its size.
    fn narrow(&mut self, network: &Network) -> Option<f64> {
        let (trial, search) = (self.trial.take()?, self.searches.last_mut()?);
        let is_overloaded = network.worker.strain().is_overloaded_since(trial.strain);
        if trial.loses_too_much || is_overloaded {
            (search.failed, search.is_network_limit) = (trial.bps, !is_overloaded);
        } else {
            search.passed = (trial.bps, trial.totals.latency.mean());
        }
        let one_packet = search.frame_bits * SECOND as f64 / self.spec.trial_ns as f64;
        let range = search.failed - search.passed.0;
        (range > (RESOLUTION * search.failed).max(one_packet)).then_some(search.failed - range / 2.0)
    }
}

impl Job for Rfc2544 {
    fn advance(&mut self, launcher: &mut Launcher) -> Result<Next, String> {
        if self.trial.as_ref().is_some_and(|trial| trial.flows_left > 0) {
            return Ok(Next::Outcome);
        }
        let bps = match (self.narrow(launcher.network), self.spec.sizes.get(self.searches.len())) {
            (Some(bps), _) => bps,
            (None, None) => return Ok(Next::Done),
            (None, Some(&size)) => {
                self.searches.push(self.new_search(launcher.network, size));
                self.searches[self.searches.len() - 1].failed
            }
        };
        let size = Size::Fixed(self.searches[self.searches.len() - 1].size);
        let start = launcher.soonest() + launcher.network.worker.call_time();
        let (flows_left, strain) = (self.directions.len(), launcher.network.worker.strain());
        self.trial =
            Some(Trial { bps, flows_left, loses_too_much: false, totals: Totals::default(), strain });
        for &(node, addresses) in &self.directions {
            let protocol =
                Protocol::Udp { port: self.spec.port, source_ports: self.spec.flows, payload: String::new() };
            let (pace, end) = (Pace::Bps((bps as u64).max(1)), start.saturating_add(self.spec.trial_ns));
            launcher.launch(node, Flow { pace, end, ..endless(protocol, vec![addresses], size, start) })?;
        }
        Ok(Next::Outcome)
    }

    fn record(&mut self, outcome: Outcome) {
        let Some(trial) = &mut self.trial else { return };
        let mut own = Totals::default();
        own.add(&outcome);
        trial.loses_too_much |= (own.sent - own.received) as f64 > self.spec.tolerance * own.sent as f64;
        trial.totals.add(&outcome);
        trial.flows_left -= 1;
    }

    fn progress(&self, _: Nanos) -> Option<f64> {
        Some(self.searches.len().saturating_sub(1) as f64 / self.spec.sizes.len() as f64)
    }

    fn figures(&self, _: &Network) -> Value {
        let describe =
            |&Search { size, frame_bits, passed: (bps, latency), is_network_limit, .. }: &Search| {
                let limit = if is_network_limit { "network" } else { "lab" };
                json!({"size": size, "pps": bps / frame_bits, "bps": bps, "latency_us": latency.map(micros), "limited_by": limit})
            };
        // A search that was cut short has no answer.
        let ended = self.searches.len() - usize::from(self.trial.is_some());
        json!({"sizes": Value::from_iter(self.searches[..ended].iter().map(describe))})
    }
}
