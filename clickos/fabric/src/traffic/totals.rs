//! The figures that all types of traffic report.

use std::collections::BTreeMap;

use elements::traffic::{Arrivals, Histogram};
use serde_json::{Value, json};

use super::flows::Outcome;
use crate::plan::Plan;

#[derive(Default)]
pub struct Totals {
    pub sent: u64,
    /// A source has stopped, and taken its count with it.
    is_sent_unknown: bool,
    pub received: u64,
    pub reordered: u64,
    pub duplicated: u64,
    pub latency: Histogram,
}

impl Totals {
    pub fn add(&mut self, outcome: &Outcome) {
        let mut received = 0;
        for (_, arrivals) in &outcome.sinks {
            received += arrivals.received;
            self.reordered += arrivals.reordered;
            self.duplicated += arrivals.duplicated;
            self.latency.merge(&arrivals.latency);
        }
        // Sinks do not know each other's packets, so copies that reached different nodes show only as a surplus.
        let sent = outcome.sent.as_ref().map_or(received, |sent| sent.packets);
        self.duplicated += received.saturating_sub(sent);
        self.received += received.min(sent);
        self.sent += sent;
        self.is_sent_unknown |= outcome.sent.is_none();
    }

    /// The common figures, followed by those of the object `more`.
    pub fn figures(&self, more: Value) -> Value {
        let sent = Some(self.sent).filter(|_| !self.is_sent_unknown);
        let loss =
            sent.filter(|&sent| sent > 0).map(|sent| sent.saturating_sub(self.received) as f64 / sent as f64);
        let latency = self.latency.range().map(|(min, max)| {
            json!({
                "min": micros(min as f64),
                "mean": self.latency.mean().map(micros),
                "p50": self.latency.percentile(50).map(micros),
                "p99": self.latency.percentile(99).map(micros),
                "max": micros(max as f64),
            })
        });
        let mut figures =
            json!({"sent": sent, "received": self.received, "loss": loss, "latency_us": latency});
        if let (Value::Object(figures), Value::Object(more)) = (&mut figures, more) {
            figures.extend(more);
        }
        figures
    }
}

/// By the name of each node, the packets that its sinks have had.
pub fn received_by<'a>(plan: &'a Plan, sinks: &[(usize, Arrivals)]) -> BTreeMap<&'a str, u64> {
    let mut counts = BTreeMap::new();
    for (node, arrivals) in sinks {
        *counts.entry(plan.nodes[*node].name.as_str()).or_default() += arrivals.received;
    }
    counts
}

/// To the nanosecond.
pub fn micros(nanos: f64) -> f64 {
    nanos.round() / 1000.0
}
