//! A token bucket that behaves as Click's is seen to.
//!
//! It fills once a millisecond. Its level is a 32-bit fraction of the whole, and what a tick adds is rounded down,
//! so a packet that would be due exactly on a tick often leaves on the next.

use core::cell::Cell;

use click::{MILLISECOND, Nanos, SECOND};

use super::{Admission, Burst, Meter, Unit};

const TICK: Nanos = MILLISECOND;
const TICKS_PER_SECOND: u128 = (SECOND / TICK) as u128;

/// A bucket of bytes holds this many more than its burst, and lets a packet pass while it has them.
const RESERVE: u64 = 1 << 17;

/// Levels, which are finer than tokens.
#[derive(Clone, Copy, Default)]
struct Scale {
    full: u64,
    per_token: u64,
    per_tick: u64,
}

impl Scale {
    fn new(unit: Unit, rate: u64, burst: Burst) -> Self {
        let rate = u128::from(unit.as_in_click(rate));
        let size = match burst {
            Burst::Size(size) => unit.as_in_click(size).into(),
            Burst::Duration(time, least) => (rate * u128::from(time) / u128::from(SECOND)).max(least.into()),
        };
        let reserve = if unit == Unit::Bits { RESERVE } else { 0 };
        let tokens = (size + u128::from(reserve)).max(rate.div_ceil(TICKS_PER_SECOND)).max(1);
        let tokens = u64::try_from(tokens).unwrap_or(u64::MAX);
        let full = tokens.max(u32::MAX.into());
        let per_token = full / tokens;
        let per_tick = (rate * u128::from(per_token) / TICKS_PER_SECOND).max(rate.min(1));
        Self { full, per_token, per_tick: per_tick as u64 }
    }
}

pub struct TickBucket {
    unit: Unit,
    /// A source keeps this burst, and its number of tokens, when its rate changes. Others go back to the usual
    /// burst, and stay as full as they were.
    source_burst: Option<Burst>,
    scale: Cell<Scale>,
    level: Cell<u64>,
    /// The tick of `level`; none before the first packet, which finds it full.
    tick: Cell<Option<u64>>,
}

impl TickBucket {
    pub fn new(unit: Unit, rate: u64, burst: Burst) -> Self {
        let scale = Scale::new(unit, rate, burst).into();
        Self { unit, source_burst: None, scale, level: 0.into(), tick: None.into() }
    }

    pub fn of_source(rate: u64, burst: Burst) -> Self {
        Self { source_burst: Some(burst), ..Self::new(Unit::Packets, rate, burst) }
    }
}

impl Meter for TickBucket {
    /// Click's figure, which is up to 0.05% high.
    fn rate(&self) -> u64 {
        let Scale { per_token, per_tick, .. } = self.scale.get();
        let rate = u128::from(per_tick) * (2 * TICKS_PER_SECOND + 1) / (2 * u128::from(per_token));
        u64::try_from(if self.unit == Unit::Bits { 8 * rate } else { rate }).unwrap_or(u64::MAX)
    }

    fn set_rate(&self, _: Nanos, rate: u64, burst: Option<Burst>) -> bool {
        let new = Scale::new(self.unit, rate, burst.or(self.source_burst).unwrap_or(Burst::USUAL));
        let old = self.scale.replace(new);
        let mut level = u128::from(self.level.get());
        if self.source_burst.is_some() {
            level = level * u128::from(new.per_token) / u128::from(old.per_token);
        }
        self.level.set(level.min(new.full.into()) as u64);
        old.per_tick == 0
    }

    fn admit(&self, now: Nanos) -> Admission {
        let Scale { full, per_token, per_tick } = self.scale.get();
        let ticks = self.tick.replace(Some(now / TICK)).map_or(u64::MAX, |last| now / TICK - last);
        self.level.update(|level| level.saturating_add(ticks.saturating_mul(per_tick)).min(full));
        let needed = per_token * if self.unit == Unit::Bits { RESERVE } else { 1 };
        match needed.saturating_sub(self.level.get()) {
            0 => Admission::Since(now),
            _ if per_tick == 0 => Admission::Never,
            missing => {
                Admission::NotBefore(now.saturating_add(missing.div_ceil(per_tick).saturating_mul(TICK)))
            }
        }
    }

    fn charge(&self, _: Nanos, _: Nanos, len: usize) {
        let cost = self.unit.cost_in_click(len) * self.scale.get().per_token;
        self.level.update(|level| level.saturating_sub(cost));
    }

    /// A source is left with one token, to which the time since its last look is added.
    fn resume(&self, _: Nanos) {
        if self.source_burst.is_some() {
            self.level.set(self.scale.get().per_token);
        }
    }
}
