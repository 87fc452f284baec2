//! The START and END arguments: a span of a trace's time.

use alloc::string::String;
use core::cell::Cell;

use super::trace::Time;

/// Where Click's time ends.
const NEVER: Time = Time(i32::MAX as i64 * click::SECOND as i64);

/// What a bound is measured from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Epoch,
    FirstPacket,
    Initialization,
    Start,
}

pub struct Bound {
    pub time: Cell<Time>,
    origin: Cell<Origin>,
    pub is_given: bool,
}

impl Bound {
    /// The one of these arguments that was given. `keywords` names them for the error.
    fn one_of(
        arguments: &[(Option<Time>, Origin)],
        keywords: &str,
        default: (Time, Origin),
    ) -> Result<Self, String> {
        let mut given = arguments.iter().filter_map(|&(time, origin)| Some((time?, origin)));
        let (first, None) = (given.next(), given.next()) else {
            return Err(alloc::format!("give at most one of {keywords}"));
        };
        let (time, origin) = first.unwrap_or(default);
        Ok(Self { time: time.into(), origin: origin.into(), is_given: first.is_some() })
    }

    pub fn set(&self, time: Time) {
        self.time.set(time);
        self.origin.set(Origin::Epoch);
    }

    #[inline]
    fn learn(&self, origin: Origin, time: Time) {
        if self.origin.get() == origin {
            self.set(self.time.get().plus(time));
        }
    }
}

pub struct Window {
    pub start: Bound,
    pub end: Bound,
}

impl Window {
    pub fn new(starts: &[(Option<Time>, Origin)], ends: &[(Option<Time>, Origin)]) -> Result<Self, String> {
        Ok(Self {
            start: Bound::one_of(starts, "START and its relatives", (Time::ZERO, Origin::FirstPacket))?,
            end: Bound::one_of(ends, "END, its relatives and INTERVAL", (NEVER, Origin::Epoch))?,
        })
    }

    /// Fixes the bounds that are measured from `origin`. Only the first call for each origin counts.
    #[inline]
    pub fn learn(&self, origin: Origin, time: Time) {
        self.start.learn(origin, time);
        self.end.learn(origin, time);
        if self.start.origin.get() == Origin::Epoch {
            self.end.learn(Origin::Start, self.start.time.get());
        }
    }

    #[inline]
    pub fn has_ended_by(&self, time: Time) -> bool {
        time >= self.end.time.get() && self.end.time.get() != NEVER
    }

    pub fn extend(&self, by: Time) {
        self.end.time.update(|end| end.plus(by));
    }
}
