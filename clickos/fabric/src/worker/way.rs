//! One direction of a link, as a worker holds it.

use click::{Batch, Nanos, Packet};
use elements::link::Wire;

use super::Wake;

/// Where a way leads.
#[derive(Clone, Copy)]
pub struct Destination {
    pub node: u32,
    pub port: u32,
    /// For its lot, when frames reach a node at the same time by different ways.
    pub seed: u64,
}

/// It is with the worker of the node that sends on it. If its target is with another, that has a stand-in for it.
#[repr(C)]
pub struct Way {
    pub(super) wake: Wake,
    pub(super) is_touched: bool,
    /// A capture is on its link.
    pub(super) is_tapped: bool,
    pub(super) to: Destination,
    /// Frames that another worker has taken out of the wire. They go before those that are still in it.
    pub(super) landed: Batch,
    /// How long before they are due frames leave for another worker.
    pub(super) lead: Nanos,
    /// The wire's count of packets at the last survey of the load.
    pub(super) surveyed: u64,
    pub wire: Wire,
}

impl Way {
    pub(super) fn new(wire: Wire, to: Destination) -> Self {
        let (wake, is_touched, is_tapped, landed, lead, surveyed) = Default::default();
        Self { wake, is_touched, is_tapped, to, landed, lead, surveyed, wire }
    }

    #[inline]
    pub(super) fn next_due(&self) -> Option<Nanos> {
        self.landed.first().map(Packet::due).or_else(|| Some(self.wire.next_due()?.saturating_sub(self.lead)))
    }

    /// Moves the landed frames that are due by `now` to the empty `batch`. Returns the earliest of their due times.
    #[inline(never)]
    pub(super) fn take_landed(&mut self, now: Nanos, batch: &mut Batch) -> Option<Nanos> {
        let times = self.landed.iter().map(Packet::due).take_while(|&due| due <= now);
        let (count, earliest) =
            times.fold((0, Nanos::MAX), |(count, earliest), due| (count + 1, earliest.min(due)));
        batch.extend(self.landed.drain_first(count));
        (count > 0).then_some(earliest)
    }
}
