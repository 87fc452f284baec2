//! When a link can send: at a steady rate, or at the times of a trace.

use click::Nanos;

use super::settings::FULL_SIZE;
use super::{FineTime, Trace, WireSettings, wire_bytes};

/// Mahimahi counts a packet with four bytes of header, so a frame counts for this much less than its size.
const UNCOUNTED: u64 = 14;
const BYTES_PER_CHANCE: u64 = FULL_SIZE - UNCOUNTED;

pub(super) enum Medium {
    Steady {
        byte_time: FineTime,
        free_at: FineTime,
    },
    /// The trace starts at `origin`. Of the chance that is next, some bytes may be `used`.
    Traced {
        trace: Trace,
        origin: Nanos,
        chance: u64,
        used: u64,
    },
}

impl Medium {
    pub fn new(settings: &WireSettings, free_at: FineTime, now: Nanos) -> Self {
        match settings.trace.clone().filter(|trace| !trace.times_ms.is_empty()) {
            Some(trace) => {
                let chance = trace.chance_from(free_at.nanos().saturating_sub(now));
                Self::Traced { trace, origin: now, chance, used: 0 }
            }
            None => Self::Steady { byte_time: FineTime::per_byte(settings.rate_bps), free_at },
        }
    }

    /// When the next frame can start.
    pub fn free_at(&self) -> FineTime {
        match self {
            Self::Steady { free_at, .. } => *free_at,
            Self::Traced { trace, origin, chance, .. } => {
                FineTime::from_nanos(origin.saturating_add(trace.time_of(*chance)))
            }
        }
    }

    /// Gives up what it could have sent before `time`.
    pub fn idle_until(&mut self, time: Nanos) {
        if self.free_at() < FineTime::from_nanos(time) {
            match self {
                Self::Steady { free_at, .. } => *free_at = FineTime::from_nanos(time),
                Self::Traced { trace, origin, chance, used } => {
                    (*chance, *used) = (trace.chance_from(time - *origin), 0);
                }
            }
        }
    }

    /// Sends a frame as soon as it is free, and returns when the last bit has left.
    pub fn send(&mut self, size: u64) -> Nanos {
        match self {
            Self::Steady { byte_time, free_at } => {
                *free_at += *byte_time * wire_bytes(size);
                free_at.nanos()
            }
            Self::Traced { trace, origin, chance, used } => {
                let total = *used + size - UNCOUNTED;
                let last = *chance + (total - 1) / BYTES_PER_CHANCE;
                (*chance, *used) = (*chance + total / BYTES_PER_CHANCE, total % BYTES_PER_CHANCE);
                origin.saturating_add(trace.time_of(last))
            }
        }
    }
}
