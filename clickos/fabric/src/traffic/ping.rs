//! `ping`: one flow of echo requests.

use click::Nanos;
use elements::traffic::{Flow, Pace, Protocol, Size};
use serde_json::{Value, json};

use super::flows::Outcome;
use super::job::{Addresses, Job, Launcher, Next, check_length, endless};
use super::spec::Probing;
use super::totals::Totals;
use crate::lab::Network;

/// One echo request for each of `pairs`, all at `start`.
pub fn echoes(pairs: Vec<Addresses>, size: u16, ttl: u8, start: Nanos) -> Flow {
    Flow { count: pairs.len() as u64, ttl, ..endless(Protocol::Echo, pairs, Size::Fixed(size), start) }
}

pub struct Ping {
    spec: Probing,
    addresses: Addresses,
    started: Option<Nanos>,
    totals: Totals,
}

impl Ping {
    pub fn new(network: &Network, spec: Probing) -> Result<Self, String> {
        check_length(spec.seconds())?;
        Ok(Self {
            addresses: network.prepare(spec.from, spec.to)?,
            spec,
            started: None,
            totals: Totals::default(),
        })
    }
}

impl Job for Ping {
    fn advance(&mut self, launcher: &mut Launcher) -> Result<Next, String> {
        if self.started.is_some() {
            return Ok(Next::Done);
        }
        let Probing { from, count, interval_ns, size, ttl, .. } = self.spec;
        let start = *self.started.insert(launcher.soonest());
        launcher.launch(
            from,
            Flow { count, pace: Pace::Every(interval_ns), ..echoes(vec![self.addresses], size, ttl, start) },
        )?;
        Ok(Next::Outcome)
    }

    fn record(&mut self, outcome: Outcome) {
        self.totals.add(&outcome);
    }

    fn progress(&self, now: Nanos) -> Option<f64> {
        Some(
            now.saturating_sub(self.started?) as f64
                / (self.spec.count as f64 * self.spec.interval_ns.max(1) as f64),
        )
    }

    fn figures(&self, _: &Network) -> Value {
        self.totals.figures(json!({"reordered": self.totals.reordered, "duplicated": self.totals.duplicated}))
    }
}
