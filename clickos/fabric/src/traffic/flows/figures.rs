//! Asks elements for their figures on a flow. Those of a guest may be anything, so they are checked before any is added up.

use elements::traffic::{Arrivals, Progress, Sent};
use proto::message::Call;
use serde::de::DeserializeOwned;

use super::{FlowId, Place};
use crate::worker::Worker;

/// A flow of the smallest frames at 10 Gb/s would take seven months. Sums of many such counts still fit 64 bits.
const MAX_PACKETS: u64 = 1 << 48;
const MAX_BYTES: u64 = 1 << 56;

pub trait Figures: DeserializeOwned {
    /// The handler that gives them.
    const HANDLER: &str;

    fn are_possible(&self) -> bool;
}

fn are_counts(counts: impl IntoIterator<Item = u64>) -> bool {
    counts.into_iter().all(|count| count <= MAX_PACKETS)
}

impl Figures for Progress {
    const HANDLER: &str = "_progress";

    fn are_possible(&self) -> bool {
        are_counts([self.sent, self.received, self.latencies.0]) && self.bytes <= MAX_BYTES
    }
}

impl Figures for Sent {
    const HANDLER: &str = "_report";

    fn are_possible(&self) -> bool {
        self.progress().are_possible() && are_counts([self.shed, self.retransmitted])
    }
}

impl Figures for Arrivals {
    const HANDLER: &str = "_report";

    fn are_possible(&self) -> bool {
        self.progress().are_possible()
            && are_counts([self.reordered, self.duplicated])
            && are_counts(self.sources.values().copied())
    }
}

/// A node that has failed has none.
pub fn ask<T: Figures>(worker: &mut Worker, (node, element): &Place, id: FlowId) -> Option<T> {
    let text = worker.call(*node, Call::Read(&format!("{element}.{} {id}", T::HANDLER)))?.ok()?;
    let figures: T = serde_json::from_str(&text).ok()?;
    if worker.is_guest(*node) && !figures.are_possible() {
        worker.fail_remote(*node, "its figures on a flow are impossible".into());
        return None;
    }
    Some(figures)
}
