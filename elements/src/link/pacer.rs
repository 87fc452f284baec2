//! How much a sender may hand to a link without making a frame wait.

use click::{Credit, Nanos, Packet};
use serde::{Deserialize, Serialize};

use super::{FineTime, WireSettings, size, wire_bytes};

/// How many frames of any size can start by `now` on a wire that is free at `free_at`, if they are there from
/// `earliest` on.
pub(super) fn credit(
    free_at: FineTime,
    byte_time: FineTime,
    mtu: usize,
    earliest: Nanos,
    now: Nanos,
) -> Credit {
    if free_at.nanos() > now {
        return Credit::At(free_at.nanos());
    }
    let span = FineTime::from_nanos(now) - free_at.max(FineTime::from_nanos(earliest));
    let longest = byte_time * wire_bytes(mtu as u64 + 22);
    Credit::Packets(usize::try_from(span.periods(longest)).unwrap_or(usize::MAX).saturating_add(1))
}

/// What a sender needs to know of a link.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct LinkPace {
    rate_bps: u64,
    mtu: usize,
}

impl From<&WireSettings> for LinkPace {
    fn from(settings: &WireSettings) -> Self {
        Self { rate_bps: settings.mean_bps(), mtu: settings.mtu }
    }
}

/// Keeps step with a [`Wire`](super::Wire) that is out of reach, as a link is from a Xen guest.
pub struct Pacer {
    byte_time: FineTime,
    mtu: usize,
    free_at: FineTime,
}

impl Pacer {
    pub fn new(link: LinkPace) -> Self {
        Self { byte_time: FineTime::per_byte(link.rate_bps), mtu: link.mtu, free_at: FineTime::ZERO }
    }

    pub fn configure(&mut self, link: LinkPace) {
        *self = Self { free_at: self.free_at, ..Self::new(link) };
    }

    pub fn credit(&self, earliest: Nanos, now: Nanos) -> Credit {
        credit(self.free_at, self.byte_time, self.mtu, earliest, now)
    }

    /// Accounts for a frame that the wire gets at its due time.
    #[inline]
    pub fn charge(&mut self, frame: &Packet) {
        let start = self.free_at.max(FineTime::from_nanos(frame.due()));
        self.free_at = start + self.byte_time * wire_bytes(size(frame));
    }
}
