//! Elements that limit the rate at which packets are pulled.

use alloc::string::String;
use core::cell::Cell;

use click::args::{Bandwidth, Interval};
use click::{Batch, Context, Element, MILLISECOND, Ports, element};

use super::pace::{Burst, Pace, Unit};

element! {
    /// Lets evenly spaced pulls through, at a rate in packets.
    ///
    /// If packets wait and the puller comes late, it may take what it has missed in the last 100 ms. Output 1, if
    /// connected, gives packets only at the times when output 0 would not.
    pub static SHAPER = "Shaper" for Shaper {
        inputs: Ports::PULL,
        outputs: Ports::PULL.between(1, 2),
        traits: [Stateful],
        args: {
            /// Packets per second.
            required rate: u64;
        },
        new: |_| Ok(Shaper(Pace::new(Unit::Packets, rate, Burst::Size(0)))),
        handlers: {
            /// The RATE argument.
            read rate: |shaper, _| shaper.0.show_rate();
            /// Changes RATE.
            write rate: |shaper, cx, rate| shaper.set_rate(cx, rate);
            /// Forgets the packets that have passed.
            write reset: |shaper, cx, ()| shaper.reset(cx);
        },
    }
}

element! {
    /// A Shaper whose rate is a bandwidth.
    pub static BANDWIDTH_SHAPER = "BandwidthShaper" for Shaper {
        inputs: Ports::PULL,
        outputs: Ports::PULL.between(1, 2),
        traits: [Stateful],
        args: {
            /// Such as `10Mbps`. A bare number is bytes per second.
            required rate: Bandwidth;
        },
        new: |_| Ok(Shaper(Pace::new(Unit::Bits, rate.0, Burst::Size(0)))),
        handlers: {
            /// The RATE argument.
            read rate: |shaper, _| shaper.0.show_rate();
            /// Changes RATE.
            write rate: |shaper, cx, Bandwidth(rate)| shaper.set_rate(cx, rate);
            /// Forgets the packets that have passed.
            write reset: |shaper, cx, ()| shaper.reset(cx);
        },
    }
}

struct Shaper(Pace);

impl Shaper {
    fn set_rate(&self, cx: &mut Context, rate: u64) {
        self.0.set_rate(cx.now(), rate);
        cx.wake_pullers();
    }

    fn reset(&self, cx: &mut Context) {
        self.0.refill(cx.now());
        cx.wake_pullers();
    }
}

impl Element for Shaper {
    fn initialize(&self, cx: &mut Context) -> Result<(), String> {
        self.0.restart(cx.now());
        Ok(())
    }

    fn pull(&self, cx: &mut Context, output: usize, limit: usize, batch: &mut Batch) {
        let start = batch.len();
        if output == 0 {
            batch.extend(core::iter::from_fn(|| self.0.pull(cx)).take(limit));
            // Output 1 may have something now.
            if cx.outputs() > 1 && batch.len() > start {
                cx.wake_pullers();
            }
        } else if self.0.ready_at().is_none_or(|ready| ready > cx.now()) {
            cx.pull(0, limit, batch);
        }
    }

    fn run_timer(&self, cx: &mut Context) {
        cx.wake_pullers();
    }
}

const USUAL_BURST: Interval = Interval(20 * MILLISECOND);

element! {
    /// Pulls packets and pushes them on, as far as a token bucket that counts packets allows. It starts full.
    pub static RATED_UNQUEUE = "RatedUnqueue" for RatedUnqueue {
        inputs: Ports::PULL,
        outputs: Ports::PUSH,
        args: {
            /// Packets per second.
            required rate: u64;
            /// The bucket holds what RATE allows in this time, and at least one packet. The default is 20 ms.
            keyword burst_duration: Option<Interval> = None;
            /// Or it holds this many packets.
            keyword burst_size: Option<u64> = None;
            /// If false, it pulls nothing.
            keyword active: bool = true;
        },
        new: |_| RatedUnqueue::new(Unit::Packets, rate, burst_duration, burst_size, active),
        handlers: {
            /// The RATE argument.
            read rate: |unqueue, _| unqueue.pace.show_rate();
            /// Changes RATE.
            write rate: |unqueue, cx, rate| unqueue.set_rate(cx, rate);
            /// The ACTIVE argument.
            read active: |unqueue, _| unqueue.active.get();
            /// Changes ACTIVE.
            write active: |unqueue, cx, active| unqueue.set_active(cx, active);
        },
    }
}

element! {
    /// A RatedUnqueue whose bucket counts bytes. A packet passes unless the bucket is in debt.
    pub static BANDWIDTH_RATED_UNQUEUE = "BandwidthRatedUnqueue" for RatedUnqueue {
        inputs: Ports::PULL,
        outputs: Ports::PUSH,
        args: {
            /// Such as `10Mbps`. A bare number is bytes per second.
            required rate: Bandwidth;
            /// The bucket holds what RATE allows in this time. The default is 20 ms.
            keyword burst_duration: Option<Interval> = None;
            /// Or it holds this many bytes.
            keyword burst_bytes: Option<u32> = None;
            /// If false, it pulls nothing.
            keyword active: bool = true;
        },
        new: |_| {
            let bits = burst_bytes.map(|bytes| 8 * u64::from(bytes));
            RatedUnqueue::new(Unit::Bits, rate.0, burst_duration, bits, active)
        },
        handlers: {
            /// The RATE argument.
            read rate: |unqueue, _| unqueue.pace.show_rate();
            /// Changes RATE.
            write rate: |unqueue, cx, Bandwidth(rate)| unqueue.set_rate(cx, rate);
            /// The ACTIVE argument.
            read active: |unqueue, _| unqueue.active.get();
            /// Changes ACTIVE.
            write active: |unqueue, cx, active| unqueue.set_active(cx, active);
        },
    }
}

struct RatedUnqueue {
    pace: Pace,
    active: Cell<bool>,
}

impl RatedUnqueue {
    fn new(
        unit: Unit,
        rate: u64,
        duration: Option<Interval>,
        size: Option<u64>,
        active: bool,
    ) -> Result<Self, String> {
        let burst = match (duration, size) {
            (Some(_), Some(_)) => return Err("give the burst as a duration or as a size, not both".into()),
            (None, Some(size)) => Burst::Size(size),
            (duration, None) => Burst::Duration(duration.unwrap_or(USUAL_BURST).0, 0),
        };
        Ok(Self { pace: Pace::new(unit, rate, burst), active: Cell::new(active) })
    }

    fn set_rate(&self, cx: &mut Context, rate: u64) {
        self.pace.set_rate(cx.now(), rate);
        cx.schedule();
    }

    fn set_active(&self, cx: &mut Context, active: bool) {
        self.active.set(active);
        self.pace.restart(cx.now());
        cx.schedule();
    }
}

impl Element for RatedUnqueue {
    fn initialize(&self, cx: &mut Context) -> Result<(), String> {
        self.set_active(cx, self.active.get());
        Ok(())
    }

    fn run_task(&self, cx: &mut Context) {
        if self.active.get()
            && let Some(packet) = self.pace.pull(cx)
        {
            cx.push_one(0, packet);
            cx.schedule();
        }
    }

    fn run_timer(&self, cx: &mut Context) {
        cx.schedule();
    }
}
