//! Keeps the figures of the sources and sinks that a hot swap leaves without a successor.

use click::{Class, Graph};
use elements::traffic::{Arrivals, Sent, TRAFFIC_SINK, TRAFFIC_SOURCE};

use super::{FlowId, Flows, Place, read_report};
use crate::worker::Worker;

pub struct Orphans {
    pub node: usize,
    sources: Vec<(FlowId, Option<Sent>)>,
    sinks: Vec<(FlowId, Place, Option<Arrivals>)>,
}

impl Flows {
    /// Reads the figures of the elements of `node` that have no namesake in `successor`. It changes nothing, since
    /// the swap may yet fail.
    pub fn read_orphans(&self, worker: &mut Worker, node: usize, successor: &Graph) -> Orphans {
        let is_orphan = |place: &Place, class: &Class| {
            place.0 == node
                && !successor.elements().any(|(name, other)| name == place.1 && other.name == class.name)
        };
        let mut orphans = Orphans { node, sources: Vec::new(), sinks: Vec::new() };
        for (&id, flow) in &self.running {
            if flow.final_report.is_none() && is_orphan(&flow.source, &TRAFFIC_SOURCE) {
                orphans.sources.push((id, read_report(worker, &flow.source, id)));
            }
            for sink in flow.sinks.iter().filter(|sink| is_orphan(sink, &TRAFFIC_SINK)) {
                orphans.sinks.push((id, sink.clone(), read_report(worker, sink, id)));
            }
        }
        orphans
    }

    /// Returns the entries of the flows that had more to send.
    pub fn adopt(&mut self, orphans: Orphans) -> Vec<u32> {
        for (id, sink, arrivals) in orphans.sinks {
            if let Some(flow) = self.running.get_mut(&id) {
                flow.sinks.retain(|other| *other != sink);
                flow.former_sinks.extend(arrivals.map(|arrivals| (sink.0, arrivals)));
            }
        }
        let cut_short = |(id, sent)| {
            let flow = self.running.get_mut(&id)?;
            flow.final_report = sent;
            flow.sent_at.is_none().then_some(flow.entry)
        };
        orphans.sources.into_iter().filter_map(cut_short).collect()
    }
}
