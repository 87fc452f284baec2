//! What a wire has carried and dropped.

use click::{Packet, Pool, Reason, reason};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Loss {
    Random,
    Queue,
    Mtu,
    Down,
    Burst,
    BitError,
    Early,
    Standing,
}

/// By `Loss`.
const REASONS: [Reason; 8] = [
    Reason(&"loss"),
    reason::QUEUE,
    reason::MTU,
    reason::DOWN,
    Reason(&"burst_loss"),
    Reason(&"ber"),
    crate::queue::EARLY_DROP,
    crate::queue::STANDING_QUEUE,
];

impl Loss {
    pub fn reason(self) -> Reason {
        REASONS[self as usize]
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct WireCounts {
    /// What has been delivered. Bytes count as `size` does, with the FCS.
    pub packets: u64,
    pub bytes: u64,
    /// Frames that the queue has marked with ECN instead of dropping them.
    pub marked: u64,
    lost: [u64; REASONS.len()],
}

impl WireCounts {
    pub fn drops(&self) -> [(Reason, u64); REASONS.len()] {
        core::array::from_fn(|index| (REASONS[index], self.lost[index]))
    }

    pub(super) fn lose(&mut self, loss: Loss, frame: Packet, pool: &mut Pool) {
        self.lost[loss as usize] += 1;
        pool.free(frame);
    }
}
