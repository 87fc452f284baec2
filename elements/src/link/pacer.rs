//! How much a sender may hand to a link without making a frame wait.

use click::{Credit, Nanos, Packet};

use super::wire::size;
use super::{FineTime, WireSettings, wire_bytes};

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

/// Keeps step with a [`Wire`](super::Wire) that is out of reach, as a link is from a Xen guest.
pub struct Pacer {
    byte_time: FineTime,
    mtu: usize,
    free_at: FineTime,
}

impl Pacer {
    pub fn new(settings: WireSettings) -> Self {
        Self { byte_time: FineTime::per_byte(settings.rate_bps), mtu: settings.mtu, free_at: FineTime::ZERO }
    }

    pub fn configure(&mut self, settings: WireSettings) {
        *self = Self { free_at: self.free_at, ..Self::new(settings) };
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
