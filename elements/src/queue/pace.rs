//! The token bucket behind every rate.

use alloc::string::{String, ToString};
use core::cell::Cell;

use click::{Context, MILLISECOND, Nanos, Packet, SECOND};

use super::delay_until;
use crate::support::show;

/// For how long an allowance that waiting packets could not use is kept. This is what makes up for a late timer
/// or a stalled machine.
const CATCH_UP: Nanos = 100 * MILLISECOND;

/// What a rate counts.
#[derive(Clone, Copy)]
pub enum Unit {
    Packets,
    Bits,
}

/// How far traffic may run ahead of its rate. The packet that crosses the line still passes whole.
#[derive(Clone, Copy)]
pub enum Burst {
    /// In the rate's unit.
    Size(u64),
    /// What the rate allows in this time, but at least this size.
    Duration(Nanos, u64),
}

/// A token bucket, kept as the time at which it will be full again.
///
/// That time is scaled by the rate, which makes one token exactly `SECOND` long: nothing is ever rounded.
pub struct Pace {
    unit: Unit,
    burst: Burst,
    rate: Cell<u64>,
    /// `burst` at this rate, less the token that a packet needs if it counts packets.
    tolerance: Cell<u128>,
    full_at: Cell<u128>,
    /// When a handler last changed something. No packet was free to pass before.
    changed: Cell<Nanos>,
    /// Whether packets have been on offer ever since one had to wait.
    backlogged: Cell<bool>,
}

impl Pace {
    /// Starts full.
    pub fn new(unit: Unit, rate: u64, burst: Burst) -> Self {
        let pace = Self {
            unit,
            burst,
            rate: 0.into(),
            tolerance: 0.into(),
            full_at: 0.into(),
            changed: 0.into(),
            backlogged: false.into(),
        };
        pace.set_rate(0, rate);
        pace
    }

    pub fn show_rate(&self) -> String {
        match self.unit {
            Unit::Packets => self.rate.get().to_string(),
            Unit::Bits => show::bandwidth(self.rate.get()),
        }
    }

    fn scaled(&self, time: Nanos) -> u128 {
        u128::from(time) * u128::from(self.rate.get())
    }

    /// Tokens that are missing now stay missing, and come at the new rate.
    pub fn set_rate(&self, now: Nanos, rate: u64) {
        let missing = self.full_at.get().saturating_sub(self.scaled(now));
        self.rate.set(rate);
        self.changed.set(now);
        self.full_at.set(self.scaled(now).saturating_add(missing));
        let second = u128::from(SECOND);
        let size = match self.burst {
            Burst::Size(size) => size.into(),
            Burst::Duration(time, least) => (self.scaled(time) / second).max(least.into()),
        };
        self.tolerance
            .set(second * if matches!(self.unit, Unit::Packets) { size.saturating_sub(1) } else { size });
    }

    /// Gives up any allowance from before `now` beyond a full bucket, after a pause.
    pub fn restart(&self, now: Nanos) {
        self.full_at.update(|full_at| full_at.max(self.scaled(now)));
        self.changed.set(now);
        self.backlogged.set(false);
    }

    /// Notes that packets are on offer from now on, so that any delay is lateness to be made up.
    pub fn assume_backlog(&self) {
        self.backlogged.set(true);
    }

    /// Fills the bucket.
    pub fn refill(&self, now: Nanos) {
        self.full_at.set(0);
        self.restart(now);
    }

    /// When the next packet may pass; never at a rate of zero.
    pub fn ready_at(&self) -> Option<Nanos> {
        let rate = Some(u128::from(self.rate.get())).filter(|&rate| rate > 0)?;
        self.full_at.get().saturating_sub(self.tolerance.get()).div_ceil(rate).try_into().ok()
    }

    /// When the next packet became free to pass. If that is still to come, it sets the element's timer instead.
    #[inline]
    fn ready_since(&self, cx: &mut Context) -> Option<Nanos> {
        let ready = self.ready_at()?;
        if ready > cx.now() {
            self.backlogged.set(true);
            cx.set_timer(ready);
            return None;
        }
        Some(ready.max(self.changed.get()).max(cx.now().saturating_sub(CATCH_UP)))
    }

    /// Takes the tokens for a packet of `len` bytes that has been on offer since `due`.
    #[inline]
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

    /// Pulls a packet from input 0 if one may pass now, and otherwise sets the element's timer.
    #[inline]
    pub fn pull(&self, cx: &mut Context) -> Option<Packet> {
        let ready = self.ready_since(cx)?;
        let Some(mut packet) = cx.pull_one(0) else {
            self.backlogged.set(false);
            return None;
        };
        self.charge(cx.now(), packet.due(), packet.len());
        delay_until(&mut packet, ready);
        Some(packet)
    }

    /// Has `make` make a packet if one may be sent now, and otherwise sets the element's timer. A packet that could
    /// not be made takes its token too, and then the timer brings the next try.
    #[inline]
    pub fn generate(
        &self,
        cx: &mut Context,
        make: impl FnOnce(&mut Context) -> Option<Packet>,
    ) -> Option<Packet> {
        let ready = self.ready_since(cx)?;
        let mut packet = make(cx);
        self.charge(cx.now(), cx.now(), packet.as_ref().map_or(0, Packet::len));
        match &mut packet {
            Some(packet) if self.backlogged.get() => packet.set_due(ready),
            Some(_) => {}
            None => cx.set_timer(cx.now()),
        }
        packet
    }
}
