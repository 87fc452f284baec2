//! Flows in nodes: starting them, knowing when they are over, and collecting their figures.
//!
//! A flow is over when its source has sent all and no packet with its tag is left in the lab. So loss is known exactly
//! and at once, with no timeout to guess.

mod figures;
mod orphans;

use std::collections::{BTreeMap, BTreeSet};
use std::net::Ipv4Addr;
use std::ops::Range;

use click::{Nanos, SECOND, Tag};
use elements::traffic::{
    Arrivals, Flow, Pace, PaceChange, Progress, Protocol, Sent, TCP_ENDPOINT, TRAFFIC_SOURCE,
};
use proto::message::Call;
use serde::Serialize;

use crate::lab::Network;
use crate::worker::{Announcement, NEVER, Worker};
use figures::{Figures, ask};
pub use orphans::Orphans;

pub type FlowId = u32;

/// How long the last packets of a flow may stay in the lab, unless its entry has a timeout of its own.
const DRAIN_TIME: Nanos = 60 * SECOND;

pub struct Outcome {
    pub id: FlowId,
    pub entry: u32,
    /// None if the source's node has stopped.
    pub sent: Option<Sent>,
    /// The nodes that received any of it.
    pub sinks: Vec<(usize, Arrivals)>,
}

/// An element of a node.
type Place = (usize, String);

struct Running {
    entry: u32,
    tag: Tag,
    /// It is to go as fast as the lab carries without loss.
    can_wait: bool,
    source: Place,
    sinks: Vec<Place>,
    /// When the source had sent all.
    sent_at: Option<Nanos>,
    /// The figures of the elements that hot swaps have removed.
    final_report: Option<Sent>,
    former_sinks: Vec<(usize, Arrivals)>,
}

#[derive(Default)]
pub struct Flows {
    running: BTreeMap<FlowId, Running>,
    last_id: FlowId,
    /// The tags that packets may carry. A flow that was cut short keeps its tag until they are gone.
    tags: BTreeMap<u16, FlowId>,
    highest_tag: u16,
    free_tags: BTreeSet<u16>,
    /// The flows that wait for a guest to catch up, and its node.
    held: BTreeMap<FlowId, usize>,
    drain_deadlines: BTreeSet<(Nanos, FlowId)>,
    /// Drained, and not yet collected. They go by id, since the order of draining may depend on batching.
    over: BTreeSet<FlowId>,
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}

fn post(worker: &mut Worker, (node, element): &Place, handler: &str, value: &impl Serialize) {
    worker.post(*node, Call::Write(&format!("{element}.{handler}"), &json(value)));
}

fn collect<T: Figures>(worker: &mut Worker, place: &Place, id: FlowId) -> Option<T> {
    let report = ask(worker, place, id);
    post(worker, place, "_forget", &id);
    report
}

impl Flows {
    pub fn launch(
        &mut self,
        network: &mut Network,
        entry: u32,
        node: usize,
        flow: Flow,
    ) -> Result<FlowId, String> {
        let class =
            if matches!(flow.protocol, Protocol::Tcp { .. }) { &TCP_ENDPOINT } else { &TRAFFIC_SOURCE };
        let source =
            (node, network.sender(node, class).ok_or_else(|| network.cannot_send(node, class))?.to_owned());
        // The lowest that is free, since a guest counts in a table as long as the highest.
        let tag = self.free_tags.first().copied().or(self.highest_tag.checked_add(1));
        let tag = tag.ok_or("more than 65,535 flows are running")?;
        let (id, can_wait) = (self.last_id + 1, matches!(flow.pace, Pace::UpTo(_)));
        let start = Call::Write(&format!("{}._start", source.1), &json(&Flow { id, tag, ..flow }));
        network.worker.call(node, start).ok_or_else(|| network.stop_notice(node))??;
        (self.last_id, self.highest_tag) = (id, self.highest_tag.max(tag));
        self.free_tags.remove(&tag);
        self.tags.insert(tag, id);
        self.running.insert(
            id,
            Running {
                entry,
                tag: Tag(tag),
                can_wait,
                source,
                sinks: Vec::new(),
                sent_at: None,
                final_report: None,
                former_sinks: Vec::new(),
            },
        );
        Ok(id)
    }

    /// Starts an empty flow on a guest, so that the time allowed for starting real ones has been measured. If that were
    /// too short, flows that are to start together would not.
    pub fn rehearse(network: &mut Network, node: usize) {
        if network.worker.is_guest(node)
            && let Some(source) = network.sender(node, &TRAFFIC_SOURCE)
        {
            let nowhere = vec![(Ipv4Addr::UNSPECIFIED.into(), Ipv4Addr::UNSPECIFIED.into())];
            let flow = json(&Flow { count: 0, ..super::ping::echoes(nowhere, 64, 1, 0) });
            network.worker.call(node, Call::Write(&format!("{source}._start"), &flow));
        }
    }

    pub fn change_pace(&self, worker: &mut Worker, change: PaceChange) {
        if let Some(flow) = self.running.get(&change.flow) {
            post(worker, &flow.source, "_pace", &change);
        }
    }

    /// Holds the flows that can wait while a guest that they pass is behind.
    #[inline]
    pub fn yield_to_guests(&mut self, worker: &mut Worker) {
        while let Some((node, tag)) = worker.congestion().pop() {
            let Some(&id) = self.tags.get(&tag.0) else { continue };
            if let Some(flow) = self.running.get(&id).filter(|flow| flow.can_wait)
                && self.held.insert(id, node).is_none()
            {
                post(worker, &flow.source, "_hold", &id);
            }
        }
        if !self.held.is_empty() {
            self.release_held(worker);
        }
    }

    fn release_held(&mut self, worker: &mut Worker) {
        self.held.retain(|id, &mut node| {
            let is_behind = worker.is_behind(node);
            if let Some(flow) = self.running.get(id).filter(|_| !is_behind) {
                post(worker, &flow.source, "_release", id);
            }
            is_behind
        });
    }

    /// The next flow that has come to its end.
    #[inline]
    pub fn next_outcome(&mut self, worker: &mut Worker) -> Option<Outcome> {
        if !worker.announcements().is_empty() {
            for announcement in std::mem::take(worker.announcements()) {
                self.hear(worker, announcement);
            }
        }
        worker.pool().exchange();
        while let Some(tag) = worker.pool().next_drained() {
            self.check_drained(worker, tag);
        }
        let id = self.over.pop_first()?;
        self.end(worker, id)
    }

    fn hear(&mut self, worker: &mut Worker, Announcement { node, element, flow: id }: Announcement) {
        let place = (node, element);
        match self.running.get_mut(&id) {
            // Only a faulty guest repeats itself.
            Some(flow) if flow.sinks.contains(&place) || (flow.source == place && flow.sent_at.is_some()) => {
            }
            Some(flow) if flow.source == place => {
                flow.sent_at = Some(worker.now());
                self.drain_deadlines.insert((worker.now().saturating_add(DRAIN_TIME), id));
                let tag = flow.tag;
                self.check_drained(worker, tag);
            }
            Some(flow) => flow.sinks.push(place),
            None => post(worker, &place, "_forget", &id),
        }
    }

    fn check_drained(&mut self, worker: &mut Worker, tag: Tag) {
        let Some(&id) = self.tags.get(&tag.0).filter(|_| worker.pool().live(tag) == 0) else { return };
        match self.running.get(&id) {
            Some(flow) => self.over.extend(flow.sent_at.map(|_| id)),
            None => self.free(tag),
        }
    }

    fn free(&mut self, tag: Tag) {
        self.tags.remove(&tag.0);
        self.free_tags.insert(tag.0);
    }

    /// Stops a flow wherever it has got to.
    pub fn end(&mut self, worker: &mut Worker, id: FlowId) -> Option<Outcome> {
        let flow = self.running.remove(&id)?;
        self.over.remove(&id);
        if let Some(sent_at) = flow.sent_at {
            self.drain_deadlines.remove(&(sent_at.saturating_add(DRAIN_TIME), id));
        }
        if worker.pool().live(flow.tag) == 0 {
            self.free(flow.tag);
        }
        let sent = flow.final_report.or_else(|| collect(worker, &flow.source, id));
        let mut sinks = flow.former_sinks;
        sinks.extend(flow.sinks.iter().filter_map(|sink| Some((sink.0, collect(worker, sink, id)?))));
        Some(Outcome { id, entry: flow.entry, sent, sinks })
    }

    /// For each of `entries` that has flows running, their totals so far.
    pub fn progress(&self, worker: &mut Worker, entries: &Range<u32>) -> BTreeMap<u32, Progress> {
        let mut totals = BTreeMap::<_, Progress>::new();
        for (&id, flow) in self.running.iter().filter(|(_, flow)| entries.contains(&flow.entry)) {
            let total = totals.entry(flow.entry).or_default();
            for place in flow.sinks.iter().chain([&flow.source]) {
                *total += ask::<Progress>(worker, place, id).unwrap_or_default();
            }
            flow.final_report.iter().for_each(|sent| *total += sent.progress());
            flow.former_sinks.iter().for_each(|(_, arrivals)| *total += arrivals.progress());
        }
        totals
    }

    pub fn of_entry(&self, entry: u32) -> Vec<FlowId> {
        self.running.iter().filter(|(_, flow)| flow.entry == entry).map(|(&id, _)| id).collect()
    }

    pub fn entries_sent_by(&self, node: usize) -> Vec<u32> {
        self.running.values().filter(|flow| flow.source.0 == node).map(|flow| flow.entry).collect()
    }

    #[inline]
    pub fn next_deadline(&self) -> Nanos {
        self.drain_deadlines.first().map_or(NEVER, |&(deadline, _)| deadline)
    }

    /// The entry of a flow whose packets have stayed too long.
    pub fn next_overdue(&mut self, now: Nanos) -> Option<u32> {
        let (_, id) = (self.next_deadline() <= now).then(|| self.drain_deadlines.pop_first())??;
        self.running.get(&id).map(|flow| flow.entry)
    }
}
