//! The lab's two clocks.

use std::time::{Instant, SystemTime};

use click::{Nanos, SECOND};
use proto::TscClock;
use serde::Deserialize;

/// The longest that anything in a lab may take. Times are added up, and 64 bits hold 584 years.
pub const MAX_TIME: Nanos = 100 * 365 * 86_400 * SECOND;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ClockKind {
    Real,
    Virtual,
}

#[derive(Clone, Copy)]
pub enum Clock {
    Virtual,
    /// The real clock, and when it read 0.
    System(Instant),
    /// The real clock of a lab with Xen guests, which can all read it.
    Shared(TscClock),
}

impl Clock {
    pub fn start(kind: ClockKind, has_guests: bool) -> Self {
        match kind {
            ClockKind::Virtual => Self::Virtual,
            ClockKind::Real if has_guests => Self::Shared(TscClock::start(crate::xen::tsc_khz())),
            ClockKind::Real => Self::System(Instant::now()),
        }
    }

    #[inline]
    pub fn is_real(self) -> bool {
        !matches!(self, Self::Virtual)
    }

    pub fn shared(self) -> Option<TscClock> {
        if let Self::Shared(clock) = self { Some(clock) } else { None }
    }

    /// The machine's time. The virtual clock has none, and is always at the time `now` of the work in hand.
    #[inline]
    pub fn read(self, now: Nanos) -> Nanos {
        match self {
            Self::Virtual => now,
            Self::System(origin) => origin.elapsed().as_nanos() as Nanos,
            Self::Shared(clock) => clock.read().max(now),
        }
    }

    /// What time 0 is in Click's timestamps. Virtual time starts where Click's simulated time does.
    pub fn epoch(self) -> Nanos {
        match self {
            Self::Virtual => 1_000_000_000 * SECOND,
            _ => (SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as Nanos)
                .saturating_sub(self.read(0)),
        }
    }
}
