//! The lab's two clocks.

use std::time::{Instant, SystemTime};

use click::{Nanos, SECOND};
use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ClockKind {
    Real,
    Virtual,
}

#[derive(Clone, Copy)]
pub struct Clock {
    /// When the real clock read 0.
    origin: Option<Instant>,
}

impl Clock {
    pub fn start(kind: ClockKind) -> Self {
        Self { origin: (kind == ClockKind::Real).then(Instant::now) }
    }

    #[inline]
    pub fn is_real(self) -> bool {
        self.origin.is_some()
    }

    /// The machine's time. The virtual clock has none, and is always at the time `now` of the work in hand.
    #[inline]
    pub fn read(self, now: Nanos) -> Nanos {
        self.origin.map_or(now, |origin| origin.elapsed().as_nanos() as Nanos)
    }

    /// What time 0 is in Click's timestamps. Virtual time starts where Click's simulated time does.
    pub fn epoch(self) -> Nanos {
        match self.origin {
            Some(origin) => SystemTime::UNIX_EPOCH
                .elapsed()
                .unwrap_or_default()
                .saturating_sub(origin.elapsed())
                .as_nanos() as Nanos,
            None => 1_000_000_000 * SECOND,
        }
    }
}
