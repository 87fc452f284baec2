//! Samples of the links' and flows' running totals, for time series. Taking them changes nothing in the lab.

use std::collections::BTreeMap;
use std::ops::Range;

use click::Nanos;
use elements::traffic::Progress;
use serde_json::{Value, json};

use super::EntryId;
use super::flows::{Flows, Outcome};
use crate::lab::Network;

/// For the entries of one request.
pub struct Series {
    pub entries: Range<EntryId>,
    origin: Nanos,
    interval: Nanos,
    /// The time of the next sample, from `origin`.
    next: Nanos,
    /// By entry, the totals of its flows that have ended, and whether a sample has yet to show them.
    ended: BTreeMap<EntryId, (Progress, bool)>,
    pub samples: Vec<Value>,
}

impl Series {
    pub fn new(network: &Network, entries: Range<EntryId>, origin: Nanos, interval: Nanos) -> Self {
        let samples = vec![json!({"time_ns": 0, "links": links(network), "flows": []})];
        Self { entries, origin, interval, next: interval, ended: BTreeMap::new(), samples }
    }

    /// Just before the interval's end, so that what happens at that instant counts towards the next.
    pub fn due(&self) -> Nanos {
        self.origin.saturating_add(self.next) - 1
    }

    pub fn record(&mut self, outcome: &Outcome) {
        if self.entries.contains(&outcome.entry) {
            let (total, is_news) = self.ended.entry(outcome.entry).or_default();
            outcome.sent.iter().for_each(|sent| *total += sent.progress());
            outcome.sinks.iter().for_each(|(_, arrivals)| *total += arrivals.progress());
            *is_news = true;
        }
    }

    pub fn sample(&mut self, network: &mut Network, flows: &Flows) {
        let links = links(network);
        let mut totals = flows.progress(&mut network.worker, &self.entries);
        for (&entry, (ended, is_news)) in &mut self.ended {
            if std::mem::take(is_news) || totals.contains_key(&entry) {
                *totals.entry(entry).or_default() += *ended;
            }
        }
        let flows: Value =
            totals.iter().map(|(entry, total)| json!([entry - self.entries.start, total])).collect();
        self.samples.push(json!({"time_ns": self.next, "links": links, "flows": flows}));
        self.next = self.next.saturating_add(self.interval);
    }
}

/// For each way that has had any frames: its number, the packets and bytes delivered, those dropped and marked, and
/// those in its queue.
fn links(network: &Network) -> Value {
    let counters = |way: usize| {
        let (wire, counts) = (network.worker.wire(way), network.worker.wire(way).counts());
        let drops = counts.drops().iter().map(|&(_, packets)| packets).sum();
        [
            way as u64,
            counts.packets,
            counts.bytes,
            drops,
            counts.marked,
            wire.queued(network.worker.now()) as u64,
        ]
    };
    let all = (0..2 * network.plan.links.len()).map(counters);
    all.filter(|counters| counters[1..] != [0; 5]).map(Value::from).collect()
}
