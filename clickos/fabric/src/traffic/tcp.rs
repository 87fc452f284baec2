//! `tcp`: one connection, which carries bytes one way.

use click::{Nanos, SECOND};
use elements::headers::FRAMING;
use elements::traffic::{Flow, Protocol, Size, TCP_ENDPOINT};
use serde_json::{Value, json};

use super::flows::Outcome;
use super::job::{Addresses, Job, Launcher, Next, between, endless};
use super::spec;
use super::totals::{Totals, micros, received_by};
use crate::lab::Network;
use crate::plan::WayId;
use crate::worker::NEVER;

pub struct Tcp {
    spec: spec::Tcp,
    addresses: Addresses,
    started: Option<Nanos>,
    outcome: Option<Outcome>,
}

impl Tcp {
    pub fn new(network: &Network, spec: spec::Tcp) -> Result<Self, String> {
        let addresses = network.prepare_for(&TCP_ENDPOINT, spec.from, spec.to)?;
        if network.routes().owner(addresses.1).is_some_and(|end| end.node == spec.from) {
            return Err("TCP goes from one node to another, and this is the same node".into());
        }
        let tcp = Self { spec, addresses, started: None, outcome: None };
        let takes_time =
            |&way: &WayId| network.rate_of(way) > 0.0 || network.worker.wire(way).settings().delay_ns > 0;
        let path = tcp.path(network);
        if spec.bytes.is_none()
            && !network.worker.clock().is_real()
            && !path.is_empty()
            && !path.iter().any(takes_time)
        {
            return Err(
                "TCP has no bound on the virtual clock, since no link on the path has a rate or a delay; \
                        give the traffic `bytes`, or give a link a rate"
                    .into(),
            );
        }
        Ok(tcp)
    }

    fn path(&self, network: &Network) -> Vec<WayId> {
        network.routes().path(self.spec.from, between(self.addresses))
    }
}

impl Job for Tcp {
    fn advance(&mut self, launcher: &mut Launcher) -> Result<Next, String> {
        if self.started.is_some() {
            return Ok(Next::Done);
        }
        let spec::Tcp { from, port, congestion, window, bytes, duration_ns, .. } = self.spec;
        // smoltcp cannot discover the path's MTU.
        let mtus = self
            .path(launcher.network)
            .into_iter()
            .map(|way| launcher.network.worker.wire(way).settings().mtu);
        let size = Size::Fixed((mtus.min().unwrap_or(1500) + FRAMING) as u16);
        let start = *self.started.insert(launcher.soonest());
        let flow = Flow {
            count: bytes.unwrap_or(u64::MAX),
            end: duration_ns.map_or(NEVER, |duration| start.saturating_add(duration)),
            ..endless(Protocol::Tcp { port, congestion, window }, vec![self.addresses], size, start)
        };
        launcher.launch(from, flow).map(|_| Next::Outcome)
    }

    fn record(&mut self, outcome: Outcome) {
        self.outcome = Some(outcome);
    }

    fn progress(&self, now: Nanos) -> Option<f64> {
        Some(now.saturating_sub(self.started?) as f64 / self.spec.duration_ns? as f64)
    }

    fn figures(&self, network: &Network) -> Value {
        let mut totals = Totals::default();
        self.outcome.iter().for_each(|outcome| totals.add(outcome));
        let sent = self.outcome.as_ref().and_then(|outcome| outcome.sent.as_ref());
        sent.iter().for_each(|sent| totals.latency.merge(&sent.round_trips));
        let by_node = self.outcome.as_ref().map_or(&[][..], |outcome| &outcome.sinks);
        let sinks = by_node.iter().map(|(_, arrivals)| arrivals);
        let bytes: u64 = sinks.clone().map(|sink| sink.bytes).sum();
        let last = sinks.clone().map(|sink| sink.last).max().unwrap_or(0);
        // A connection that was cut off does not keep the rate that it had until then.
        let span = last.saturating_sub(self.started.unwrap_or(0)).max(self.spec.duration_ns.unwrap_or(0));
        let goodput =
            (bytes == 0 || span > 0).then(|| 8.0 * bytes as f64 * SECOND as f64 / span.max(1) as f64);
        totals.figures(json!({
            "bytes": bytes,
            "goodput_bps": goodput,
            "retransmitted": sent.map(|sent| sent.retransmitted),
            "completed": sent.is_some_and(|sent| sent.is_complete),
            "outage_us": (bytes > 0).then(|| micros(sinks.map(|sink| sink.longest_silence).max().unwrap_or(0) as f64)),
            "received_by": received_by(&network.plan, by_node),
        }))
    }
}
