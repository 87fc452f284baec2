//! `udp`: one flow, measured where it arrives.

use std::collections::BTreeMap;
use std::net::IpAddr;

use click::{Nanos, SECOND};
use elements::traffic::{Arrivals, Flow, Pace, Protocol, Rhythm, Sent, Size};
use serde_json::{Value, json};

use super::flows::Outcome;
use super::job::{Addresses, Job, Launcher, Next, check_length, endless};
use super::load::Stream;
use super::shares::Demand;
use super::spec::{self, Pattern, Rate};
use super::totals::{Totals, micros, received_by};
use crate::lab::Network;
use crate::worker::NEVER;

pub struct Udp {
    spec: spec::Udp,
    addresses: Addresses,
    stream: Stream,
    started: Option<Nanos>,
    totals: Totals,
    sent: Option<Sent>,
    sinks: Vec<(usize, Arrivals)>,
}

impl Udp {
    pub fn new(network: &Network, spec: spec::Udp) -> Result<Self, String> {
        let addresses = network.prepare(spec.from, spec.to)?;
        let stream = Stream::new(spec.from, addresses, spec.port, spec.flows, spec.size);
        let is_limited = stream.capacity(network).is_some();
        if spec.rate == Rate::Max && spec.count.is_none() && !is_limited && !network.worker.clock().is_real()
        {
            return Err(
                "`rate: max` has no bound on the virtual clock, since no link on the path has a rate; \
                        give the traffic a rate or a count, or give a link a rate"
                    .into(),
            );
        }
        let (started, totals, sent, sinks) = Default::default();
        let udp = Self { spec, addresses, stream, started, totals, sent, sinks };
        check_length(udp.planned_seconds().unwrap_or(0.0))?;
        let gap = udp.spec.rate.bps(stream.frame_bits()).map(|bps| stream.frame_bits() / bps * SECOND as f64);
        if udp.spec.on_ns.zip(gap).is_some_and(|(on, gap)| (on as f64) < gap.floor()) {
            return Err("`on` is shorter than the time between two packets".into());
        }
        Ok(udp)
    }

    fn planned_seconds(&self) -> Option<f64> {
        let by_count = || Some(self.spec.count? as f64 * self.stream.frame_bits() / self.offered_bps()?);
        self.spec.duration_ns.map(|duration| duration as f64 / SECOND as f64).or_else(by_count)
    }

    /// The mean, pauses included.
    fn offered_bps(&self) -> Option<f64> {
        let duty =
            self.spec.on_ns.zip(self.spec.off_ns).map_or(1.0, |(on, off)| on as f64 / (on + off) as f64);
        Some(self.spec.rate.bps(self.stream.frame_bits())? * duty)
    }

    /// What the packets that arrived took of a link, on average.
    fn received_frame_bits(&self) -> f64 {
        let (packets, bytes) =
            self.receivers().fold((0, 0), |sum, sink| (sum.0 + sink.received, sum.1 + sink.bytes));
        match self.spec.size {
            Size::Imix(_) if packets > 0 => (8 * bytes) as f64 / packets as f64,
            _ => self.stream.frame_bits(),
        }
    }

    fn receivers(&self) -> impl Iterator<Item = &Arrivals> + Clone {
        self.sinks.iter().map(|(_, arrivals)| arrivals).filter(|arrivals| arrivals.received > 0)
    }

    /// For how long, at its start or its end, the flow was sent and nothing of that arrived.
    fn lost_edge(&self) -> Nanos {
        let Some(sent) = &self.sent else { return 0 };
        let first = self.receivers().map(|arrivals| arrivals.first_sent).min().unwrap_or(sent.last);
        let last = self.receivers().map(|arrivals| arrivals.last_sent).max().unwrap_or(sent.first);
        first.saturating_sub(sent.first).max(sent.last.saturating_sub(last))
    }

    /// The packets that came after the first instant, over the time since. None if all came at once.
    fn received_pps(&self) -> Option<f64> {
        let Some(first) = self.receivers().map(|arrivals| arrivals.first).min() else { return Some(0.0) };
        let later = |sink: &Arrivals| {
            sink.received.saturating_sub(if sink.first == first { sink.at_first } else { 0 })
        };
        let mut span = self.receivers().map(|arrivals| arrivals.last).max()?.saturating_sub(first);
        // Or else a flow that was cut off would keep the rate that it had until then.
        if let Some(sent) = self.sent.as_ref().filter(|_| self.lost_edge() > 0) {
            span = span.max(sent.last.saturating_sub(sent.first));
        }
        (span > 0).then(|| self.receivers().map(later).sum::<u64>() as f64 * SECOND as f64 / span as f64)
    }

    fn outage(&self) -> Nanos {
        // A node that was stopped and started again has had several sinks, one after the other.
        let heard = || self.sinks.iter().filter(|(_, arrivals)| arrivals.received > 0);
        let pause_before = |(node, later): &(usize, Arrivals)| {
            let earlier = heard().filter(|(other, earlier)| other == node && earlier.first < later.first);
            earlier.map(|(_, earlier)| later.first.saturating_sub(earlier.last)).min()
        };
        let silences = self.receivers().map(|arrivals| arrivals.longest_silence);
        silences.chain(heard().filter_map(pause_before)).fold(self.lost_edge(), Nanos::max)
    }
}

impl Job for Udp {
    fn advance(&mut self, launcher: &mut Launcher) -> Result<Next, String> {
        if self.started.is_some() {
            return Ok(Next::Done);
        }
        let spec = &self.spec;
        let start = *self.started.insert(launcher.soonest());
        let protocol =
            Protocol::Udp { port: spec.port, source_ports: spec.flows, payload: spec.payload.clone() };
        let flow = Flow {
            ttl: spec.ttl,
            pace: match spec.rate {
                Rate::Max => Pace::UpTo(0),
                Rate::Bps(bps) => Pace::Bps(bps),
                Rate::Pps(pps) => Pace::Pps(pps),
            },
            rhythm: Rhythm {
                is_random: spec.pattern == Pattern::Poisson,
                on: spec.on_ns.unwrap_or(0),
                off: spec.off_ns.unwrap_or(0),
            },
            count: spec.count.unwrap_or(u64::MAX),
            end: spec.duration_ns.map_or(NEVER, |duration| start.saturating_add(duration)),
            ..endless(protocol, vec![self.addresses], spec.size, start)
        };
        let id = launcher.launch(spec.from, flow)?;
        launcher.shares.add(id, Demand::new(self.stream, self.offered_bps()));
        Ok(Next::Outcome)
    }

    fn record(&mut self, outcome: Outcome) {
        self.totals.add(&outcome);
        (self.sent, self.sinks) = (outcome.sent, outcome.sinks);
    }

    fn progress(&self, now: Nanos) -> Option<f64> {
        Some(now.saturating_sub(self.started?) as f64 / SECOND as f64 / self.planned_seconds()?)
    }

    fn figures(&self, network: &Network) -> Value {
        let mut sources = BTreeMap::<IpAddr, u64>::new();
        for (&source, packets) in self.sinks.iter().flat_map(|(_, arrivals)| &arrivals.sources) {
            *sources.entry(source).or_default() += packets;
        }
        let pps = self.received_pps();
        self.totals.figures(json!({
            "reordered": self.totals.reordered,
            "duplicated": self.totals.duplicated,
            "pps": pps,
            "bps": pps.map(|pps| pps * self.received_frame_bits()),
            "outage_us": micros(self.outage() as f64),
            "received_by": received_by(&network.plan, &self.sinks),
            "sources": sources,
        }))
    }
}
