//! What keeps packets to a rate.
//!
//! A lab needs exact rates. Outside one, counts at given times must be Click's, whose rounding shows in them.

mod exact;
mod seconds;
mod ticks;

use alloc::boxed::Box;
use alloc::string::{String, ToString};

use click::args::Interval;
use click::{Context, MILLISECOND, Nanos, Packet, Setup};

use self::exact::ExactBucket;
use self::seconds::Timetable;
use self::ticks::TickBucket;
use super::delay_until;
use crate::support::show;

/// What a rate counts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    Packets,
    Bits,
}

impl Unit {
    /// Click counts packets or whole bytes.
    fn as_in_click(self, amount: u64) -> u64 {
        if self == Self::Bits { amount.saturating_add(4) / 8 } else { amount }
    }

    fn cost_in_click(self, len: usize) -> u64 {
        if self == Self::Bits { len as u64 } else { 1 }
    }
}

/// How far traffic may run ahead of its rate. The packet that crosses the line still passes whole.
#[derive(Clone, Copy)]
pub enum Burst {
    /// In the rate's unit.
    Size(u64),
    /// What the rate allows in this time, but at least this size.
    Duration(Nanos, u64),
}

impl Burst {
    const USUAL: Self = Self::Duration(20 * MILLISECOND, 0);

    pub fn from_arguments(duration: Option<Interval>, size: Option<u64>) -> Result<Self, String> {
        match (duration, size) {
            (Some(_), Some(_)) => Err("give the burst as a duration or as a size, not both".into()),
            (None, Some(size)) => Ok(Self::Size(size)),
            (Some(Interval(duration)), None) => Ok(Self::Duration(duration, 0)),
            (None, None) => Ok(Self::USUAL),
        }
    }
}

/// When the next packet may pass.
enum Admission {
    Since(Nanos),
    /// Ask again then.
    NotBefore(Nanos),
    Never,
}

trait Meter: Send {
    /// In the pace's unit.
    fn rate(&self) -> u64;

    /// Takes a new rate, and with it a new burst if there is one. Returns whether a timer that was set for the old
    /// rate no longer counts.
    fn set_rate(&self, now: Nanos, rate: u64, burst: Option<Burst>) -> bool;

    fn admit(&self, now: Nanos) -> Admission;

    /// Pays for a packet of `len` bytes that has been on offer since `due`.
    fn charge(&self, now: Nanos, due: Nanos, len: usize);

    /// Starts, or goes on after a pause.
    fn resume(&self, _now: Nanos) {}

    /// Forgets the packets that have passed.
    fn reset(&self, _now: Nanos) {}

    /// Notes whether packets are waiting, so that any delay is lateness to be made up.
    fn set_backlogged(&self, _backlogged: bool) {}

    fn is_backlogged(&self) -> bool {
        false
    }
}

pub struct Pace {
    meter: Box<dyn Meter>,
    /// As configured.
    settings: (Unit, u64, Burst),
}

impl Pace {
    /// A token bucket that starts full.
    pub fn bucket(setup: &Setup, unit: Unit, rate: u64, burst: Burst) -> Self {
        Self::choose(setup, (unit, rate, burst), || Box::new(TickBucket::new(unit, rate, burst)))
    }

    /// The bucket of a source, which holds 10 ms of packets, and at least `least`.
    pub fn source(setup: &Setup, rate: u64, least: u64) -> Self {
        let burst = Burst::Duration(10 * MILLISECOND, least);
        Self::choose(setup, (Unit::Packets, rate, burst), || Box::new(TickBucket::of_source(rate, burst)))
    }

    /// Evenly spaced packets.
    pub fn even(setup: &Setup, unit: Unit, rate: u64) -> Self {
        Self::choose(setup, (unit, rate, Burst::Size(0)), || Box::new(Timetable::new(unit, rate)))
    }

    fn choose(setup: &Setup, settings: (Unit, u64, Burst), clicks: impl FnOnce() -> Box<dyn Meter>) -> Self {
        let (unit, rate, burst) = settings;
        let meter =
            if setup.node().standalone { clicks() } else { Box::new(ExactBucket::new(unit, rate, burst)) };
        Self { meter, settings }
    }

    pub fn show_rate(&self) -> String {
        match self.settings.0 {
            Unit::Packets => self.meter.rate().to_string(),
            Unit::Bits => show::bandwidth(self.meter.rate()),
        }
    }

    /// Returns whether the element must look again at once.
    pub fn set_rate(&self, now: Nanos, rate: u64) -> bool {
        self.meter.set_rate(now, rate, None)
    }

    /// As `set_rate`, with the rate and burst of a fresh pace.
    pub fn adopt(&self, now: Nanos, fresh: &Self) -> bool {
        let (_, rate, burst) = fresh.settings;
        self.meter.set_rate(now, rate, Some(burst))
    }

    pub fn resume(&self, now: Nanos) {
        self.meter.resume(now);
    }

    pub fn reset(&self, now: Nanos) {
        self.meter.reset(now);
    }

    /// Notes that packets are on offer from now on, so that any delay is lateness to be made up.
    pub fn assume_backlog(&self) {
        self.meter.set_backlogged(true);
    }

    pub fn is_open(&self, now: Nanos) -> bool {
        matches!(self.meter.admit(now), Admission::Since(_))
    }

    /// Whether a pushed packet keeps to the rate. If so, it is paid for.
    #[inline]
    pub fn police(&self, now: Nanos, packet: &Packet) -> bool {
        let passes = self.is_open(now);
        if passes {
            self.meter.charge(now, packet.due(), packet.len());
        }
        passes
    }

    /// When the next packet became free to pass. If that is still to come, it sets the element's timer instead.
    #[inline]
    fn ready_since(&self, cx: &mut Context) -> Option<Nanos> {
        match self.meter.admit(cx.now()) {
            Admission::Since(ready) => return Some(ready),
            Admission::NotBefore(time) => {
                self.meter.set_backlogged(true);
                cx.set_timer(time);
            }
            Admission::Never => {}
        }
        None
    }

    /// Pulls a packet from input 0 if one may pass now, and otherwise sets the element's timer.
    pub fn pull(&self, cx: &mut Context) -> Option<Packet> {
        let ready = self.ready_since(cx)?;
        let Some(mut packet) = cx.pull_one(0) else {
            self.meter.set_backlogged(false);
            return None;
        };
        self.meter.charge(cx.now(), packet.due(), packet.len());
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
        self.meter.charge(cx.now(), cx.now(), packet.as_ref().map_or(0, Packet::len));
        match &mut packet {
            Some(packet) if self.meter.is_backlogged() => packet.set_due(ready),
            Some(_) => {}
            None => cx.set_timer(cx.now()),
        }
        packet
    }
}
