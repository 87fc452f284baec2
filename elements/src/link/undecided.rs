//! Frames that have reached a busy wire, and have no place in its queue yet.
//!
//! Guests run when Xen lets them. If places went to the frames that come first, a full queue would favour the guests
//! that run first. While the wire is busy nothing is lost by waiting, and places then go by due time.

use alloc::collections::VecDeque;

use click::{MILLISECOND, Nanos, Packet, lot};

// Bounds on the wait, for a queue that takes long to empty.
const PATIENCE: Nanos = 500 * MILLISECOND;
const MAX_FRAMES: usize = 1 << 15;

#[derive(Default)]
pub(super) struct Undecided(VecDeque<((Nanos, u64), Packet)>);

impl Undecided {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Flows that are due together go by lot. The frames of one flow keep their order.
    pub fn insert(&mut self, frame: Packet) {
        let turn = (frame.due(), lot(frame.tag().0.into(), frame.due()));
        if self.0.back().is_none_or(|&(last, _)| last <= turn) {
            self.0.push_back((turn, frame));
        } else {
            self.0.insert(self.0.partition_point(|&(other, _)| other <= turn), (turn, frame));
        }
    }

    pub fn drain(&mut self) -> impl Iterator<Item = Packet> {
        self.0.drain(..).map(|(_, frame)| frame)
    }

    /// The earliest frame, if the wire `is_free` or it has waited long enough.
    pub fn next(&mut self, now: Nanos, is_free: bool) -> Option<Packet> {
        let &((due, _), _) = self.0.front()?;
        if is_free || due.saturating_add(PATIENCE) <= now || self.0.len() > MAX_FRAMES {
            self.0.pop_front().map(|(_, frame)| frame)
        } else {
            None
        }
    }
}
