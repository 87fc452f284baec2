//! The token bucket behind every rate in a lab.

use core::cell::Cell;

use click::{Nanos, SECOND};

use super::{Admission, Burst, Meter, Unit};
use crate::queue::CATCH_UP;

/// A token bucket, kept as the time at which it will be full again.
///
/// That time is scaled by the rate, which makes one token exactly `SECOND` long: nothing is ever rounded.
pub struct ExactBucket {
    unit: Unit,
    burst: Cell<Burst>,
    rate: Cell<u64>,
    /// `burst` at this rate, less the token that a packet needs if it counts packets.
    tolerance: Cell<u128>,
    full_at: Cell<u128>,
    /// When a handler last changed something. No packet was free to pass before.
    changed: Cell<Nanos>,
    /// Whether packets have been on offer ever since one had to wait.
    backlogged: Cell<bool>,
}

impl ExactBucket {
    /// Starts full.
    pub fn new(unit: Unit, rate: u64, burst: Burst) -> Self {
        let bucket = Self {
            unit,
            burst: burst.into(),
            rate: 0.into(),
            tolerance: 0.into(),
            full_at: 0.into(),
            changed: 0.into(),
            backlogged: false.into(),
        };
        bucket.set_rate(0, rate, None);
        bucket
    }

    fn scaled(&self, time: Nanos) -> u128 {
        u128::from(time) * u128::from(self.rate.get())
    }

    /// When the next packet may pass; never at a rate of zero.
    fn ready_at(&self) -> Option<Nanos> {
        let rate = Some(u128::from(self.rate.get())).filter(|&rate| rate > 0)?;
        self.full_at.get().saturating_sub(self.tolerance.get()).div_ceil(rate).try_into().ok()
    }
}

impl Meter for ExactBucket {
    fn rate(&self) -> u64 {
        self.rate.get()
    }

    /// Tokens that are missing now stay missing, and come at the new rate.
    fn set_rate(&self, now: Nanos, rate: u64, burst: Option<Burst>) -> bool {
        let missing = self.full_at.get().saturating_sub(self.scaled(now));
        self.rate.set(rate);
        self.burst.update(|old| burst.unwrap_or(old));
        self.changed.set(now);
        self.full_at.set(self.scaled(now).saturating_add(missing));
        let second = u128::from(SECOND);
        let size = match self.burst.get() {
            Burst::Size(size) => size.into(),
            Burst::Duration(time, least) => (self.scaled(time) / second).max(least.into()),
        };
        self.tolerance.set(second * if self.unit == Unit::Packets { size.saturating_sub(1) } else { size });
        true
    }

    fn admit(&self, now: Nanos) -> Admission {
        match self.ready_at() {
            None => Admission::Never,
            Some(ready) if ready > now => Admission::NotBefore(ready),
            Some(ready) => Admission::Since(ready.max(self.changed.get()).max(now.saturating_sub(CATCH_UP))),
        }
    }

    fn charge(&self, now: Nanos, due: Nanos, len: usize) {
        let earliest = now.saturating_sub(CATCH_UP);
        // A packet made on demand is due now, though it would have been there on time if asked for.
        let offered = if self.backlogged.get() { earliest } else { due.clamp(earliest, now) };
        let tokens = match self.unit {
            Unit::Packets => 1,
            Unit::Bits => 8 * len as u128,
        };
        let start = self.full_at.get().max(self.scaled(offered));
        self.full_at.set(start.saturating_add(tokens * u128::from(SECOND)));
    }

    /// Gives up any allowance from before `now` beyond a full bucket.
    fn resume(&self, now: Nanos) {
        self.full_at.update(|full_at| full_at.max(self.scaled(now)));
        self.changed.set(now);
        self.backlogged.set(false);
    }

    fn reset(&self, now: Nanos) {
        self.full_at.set(0);
        self.resume(now);
    }

    fn set_backlogged(&self, backlogged: bool) {
        self.backlogged.set(backlogged);
    }

    fn is_backlogged(&self) -> bool {
        self.backlogged.get()
    }
}
