//! A source and a sink that handle one packet in each interval.

use alloc::string::String;
use core::cell::Cell;

use click::args::{Bytes, FromArg, Interval, Scope};
use click::{Context, Element, MILLISECOND, Nanos, Ports, element, reason};

use super::supply::{Source, Supply, source_class};
use crate::support::show;

/// An interval that is not zero, at which the virtual clock would stand still.
#[derive(Clone, Copy)]
struct Period(Nanos);

impl Period {
    const USUAL: Self = Self(500 * MILLISECOND);
}

impl FromArg for Period {
    fn from_arg(text: &str, scope: &Scope) -> Result<Self, String> {
        match Interval::from_arg(text, scope)? {
            Interval(0) => Err("must be at least 1ns".into()),
            Interval(time) => Ok(Self(time)),
        }
    }
}

/// A timer that counts each interval from when the last should have ended, so that lateness does not add up.
struct Ticker {
    period: Cell<Period>,
    /// None while it is stopped.
    deadline: Cell<Option<Nanos>>,
}

impl Ticker {
    fn new(period: Period) -> Self {
        Self { period: Cell::new(period), deadline: Cell::new(None) }
    }

    fn set(&self, cx: &mut Context, deadline: Option<Nanos>) {
        self.deadline.set(deadline);
        deadline.into_iter().for_each(|deadline| cx.set_timer(deadline));
    }

    /// Sets the timer for the next tick, and returns when this one was due.
    fn tick(&self, cx: &mut Context) -> Nanos {
        let due = self.deadline.get().unwrap_or(cx.now());
        self.set(cx, due.checked_add(self.period.get().0));
        due
    }
}

source_class! {
    /// Pushes a copy of one packet at the end of each interval. When it is first made active, or after a pause that
    /// outlasts the interval, it sends at once.
    TIMED_SOURCE = "TimedSource" for TimedSource {
        outputs: Ports::PUSH,
        args: {
            /// The time between packets. The default is 500 ms.
            optional interval: Period = Period::USUAL;
            /// The packet's bytes. The default is 69 bytes of text.
            optional data: Option<Bytes> = None;
            /// How many packets to make; negative for no limit.
            keyword limit: i64 = -1;
            /// If false, it makes nothing.
            keyword active: bool = true;
            /// Has no effect: a packet gets more headroom when it needs it.
            keyword headroom: u32 = 28;
            /// Whether to stop the driver once LIMIT packets have been sent.
            keyword stop: bool = false;
        },
        new: |_| {
            let supply = Supply::new(data, -1, limit, active, stop)?;
            Ok(TimedSource { supply, ticker: Ticker::new(interval), headroom: headroom.into() })
        },
    }
    handlers {
        /// The DATA argument.
        read data: |source, _| source.supply.data();
        /// Changes DATA to the text as written, quotes and all.
        write data: |source, _, data| source.supply.set_data(data);
        /// The HEADROOM argument.
        cell headroom: |source| &source.headroom;
        /// The INTERVAL argument.
        read interval: |source, _| show::interval(source.ticker.period.get().0);
        /// Changes INTERVAL, after the one under way.
        write interval: |source, _, period| source.ticker.period.set(period);
    }
}

struct TimedSource {
    supply: Supply,
    ticker: Ticker,
    headroom: Cell<u32>,
}

impl Source for TimedSource {
    fn supply(&self) -> &Supply {
        &self.supply
    }

    fn resume(&self, cx: &mut Context) {
        if self.ticker.deadline.get().is_none() {
            self.ticker.set(cx, Some(cx.now()));
        }
    }
}

impl Element for TimedSource {
    fn initialize(&self, cx: &mut Context) -> Result<(), String> {
        if self.supply.active.get() {
            self.ticker.tick(cx);
        }
        Ok(())
    }

    fn run_timer(&self, cx: &mut Context) {
        if self.supply.refuses(cx) {
            return self.ticker.set(cx, None);
        }
        let due = self.ticker.tick(cx);
        if let Some(mut packet) = self.supply.make(cx) {
            packet.set_due(due);
            cx.push_one(0, packet);
        }
    }
}

element! {
    /// Pulls one packet at the end of each interval, and drops it.
    pub static TIMED_SINK = "TimedSink" for TimedSink {
        inputs: Ports::PULL,
        outputs: Ports::NONE,
        args: {
            /// The time between pulls. The default is 500 ms.
            optional interval: Period = Period::USUAL;
        },
        new: |_| Ok(TimedSink(Ticker::new(interval))),
        handlers: {
            /// The INTERVAL argument.
            read interval: |sink, _| show::interval(sink.0.period.get().0);
            /// Changes INTERVAL, after the one under way.
            write interval: |sink, _, period| sink.0.period.set(period);
        },
    }
}

struct TimedSink(Ticker);

impl Element for TimedSink {
    fn initialize(&self, cx: &mut Context) -> Result<(), String> {
        self.0.tick(cx);
        Ok(())
    }

    fn run_timer(&self, cx: &mut Context) {
        self.0.tick(cx);
        if let Some(packet) = cx.pull_one(0) {
            cx.drop_packet(packet, reason::DISCARDED);
        }
    }
}
