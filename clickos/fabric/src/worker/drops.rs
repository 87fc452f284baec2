//! The drops that a node's present router does not know of.

use click::{Batch, Pool, Reason};

/// Each count with its element, if any, and its reason.
#[derive(Default)]
pub struct Drops(pub Vec<(Option<String>, Reason, u64)>);

impl Drops {
    /// For those that no element has made.
    pub fn count(&mut self, reason: Reason, packets: usize) {
        self.add(None, reason, packets as u64);
    }

    pub fn add(&mut self, element: Option<&str>, reason: Reason, packets: u64) {
        match self.0.iter_mut().find(|known| (known.0.as_deref(), known.1) == (element, reason)) {
            Some((_, _, count)) => *count += packets,
            None if packets > 0 => self.0.push((element.map(Into::into), reason, packets)),
            None => {}
        }
    }

    pub fn discard(&mut self, reason: Reason, batch: &mut Batch, pool: &mut Pool) {
        self.count(reason, batch.len());
        pool.free_batch(batch);
    }
}
