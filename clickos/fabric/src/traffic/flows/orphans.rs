//! Keeps the figures of the sources and sinks that a hot swap leaves without a successor, or whose node is stopped.

use click::Graph;
use elements::traffic::{Arrivals, Sent};

use super::figures::ask;
use super::{FlowId, Flows, Place};
use crate::worker::Worker;

pub struct Orphans {
    sources: Vec<(FlowId, Option<Sent>)>,
    sinks: Vec<(FlowId, Place, Option<Arrivals>)>,
}

impl Flows {
    /// Reads the figures of the elements of `node` that have no namesake in `successor`. It changes nothing, since
    /// the swap may yet fail.
    pub fn read_orphans(&self, worker: &mut Worker, node: usize, successor: Option<&Graph>) -> Orphans {
        let present = worker.graph(node).cloned();
        let class_in = |graph: Option<&Graph>, element: &str| {
            graph?.elements().find(|&(name, _)| name == element).map(|(_, class)| class.name)
        };
        let is_orphan = |place: &Place| {
            place.0 == node && class_in(successor, &place.1) != class_in(present.as_deref(), &place.1)
        };
        let mut orphans = Orphans { sources: Vec::new(), sinks: Vec::new() };
        for (&id, flow) in &self.running {
            if flow.final_report.is_none() && is_orphan(&flow.source) {
                orphans.sources.push((id, ask(worker, &flow.source, id)));
            }
            for sink in flow.sinks.iter().filter(|sink| is_orphan(sink)) {
                orphans.sinks.push((id, sink.clone(), ask(worker, sink, id)));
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
