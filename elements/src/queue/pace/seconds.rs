//! Even spacing as Click's shapers are seen to do it.
//!
//! Each second of the clock has a timetable. Places that went unused earlier in the second can be taken at once,
//! and so can those of the second before, if it was used at all.

use core::cell::Cell;

use click::{MICROSECOND, Nanos, SECOND};

use super::{Admission, Burst, Meter, Unit};

const MICROS: i128 = (SECOND / MICROSECOND) as i128;

pub struct Timetable {
    unit: Unit,
    /// Packets or bytes per second.
    rate: Cell<u64>,
    /// The second of the last look; none before the first.
    second: Cell<Option<u64>>,
    /// The next place in that second's timetable.
    place: Cell<i128>,
}

impl Timetable {
    pub fn new(unit: Unit, rate: u64) -> Self {
        Self { unit, rate: unit.as_in_click(rate).into(), second: None.into(), place: 0.into() }
    }

    /// In millionths of a place.
    fn progress(&self, now: Nanos) -> i128 {
        i128::from(now % SECOND / MICROSECOND) * i128::from(self.rate.get())
    }
}

impl Meter for Timetable {
    fn rate(&self) -> u64 {
        self.rate.get().saturating_mul(if self.unit == Unit::Bits { 8 } else { 1 })
    }

    fn set_rate(&self, now: Nanos, rate: u64, _: Option<Burst>) -> bool {
        let rate = self.unit.as_in_click(rate);
        if self.rate.replace(rate) != rate {
            self.place.set(self.progress(now) / MICROS);
        }
        true
    }

    fn admit(&self, now: Nanos) -> Admission {
        let (second, rate) = (now / SECOND, i128::from(self.rate.get()));
        match self.second.replace(Some(second)) {
            None => self.place.set((self.progress(now) + MICROS / 2) / MICROS),
            Some(last) if last < second && self.place.get() > 0 => self.place.update(|place| place - rate),
            Some(_) => {}
        }
        let wanted = self.place.get() * MICROS;
        if self.progress(now) >= wanted {
            Admission::Since(now)
        } else if rate == 0 {
            Admission::Never
        } else {
            let micros = ((wanted + rate - 1) / rate).min(MICROS) as Nanos;
            Admission::NotBefore((second * SECOND).saturating_add(micros * MICROSECOND))
        }
    }

    fn charge(&self, _: Nanos, _: Nanos, len: usize) {
        self.place.update(|place| place + i128::from(self.unit.cost_in_click(len)));
    }

    fn reset(&self, _: Nanos) {
        self.second.set(None);
    }
}
