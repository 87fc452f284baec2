//! Elements that hold packets back, or turn them aside, by a token bucket.

use alloc::string::String;
use core::any::Any;
use core::cell::Cell;

use click::args::{Bandwidth, Interval};
use click::{Context, Element, Packet, Ports, Reason, Setup, Verdict, element};

use super::pace::{Burst, Pace, Unit};
use crate::support::settings;

const OVER_RATE: Reason = Reason(&"over_rate");

fn packet_bucket(
    setup: &Setup,
    rate: u64,
    duration: Option<Interval>,
    size: Option<u64>,
) -> Result<Pace, String> {
    Ok(Pace::bucket(setup, Unit::Packets, rate, Burst::from_arguments(duration, size)?))
}

fn byte_bucket(
    setup: &Setup,
    Bandwidth(rate): Bandwidth,
    duration: Option<Interval>,
    bytes: Option<u32>,
) -> Result<Pace, String> {
    let bits = bytes.map(|bytes| 8 * u64::from(bytes));
    Ok(Pace::bucket(setup, Unit::Bits, rate, Burst::from_arguments(duration, bits)?))
}

element! {
    /// Pulls packets and pushes them on, as far as a token bucket that counts packets allows. It starts full.
    ///
    /// In a lab the rate is exact. Under `clicknet click`, as in Click, the bucket fills once a millisecond, and a
    /// new RATE brings back the default burst.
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
        new: |setup| {
            Ok(RatedUnqueue { pace: packet_bucket(setup, rate, burst_duration, burst_size)?, active: active.into() })
        },
        handlers: {
            /// The RATE argument.
            read rate: |unqueue, _| unqueue.pace.show_rate();
            /// Changes RATE.
            write rate: |unqueue, cx, rate| unqueue.set_rate(cx, rate);
            /// The RATE argument.
            read config: |unqueue, _| unqueue.pace.show_rate();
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
        new: |setup| {
            Ok(RatedUnqueue { pace: byte_bucket(setup, rate, burst_duration, burst_bytes)?, active: active.into() })
        },
        handlers: {
            /// The RATE argument.
            read rate: |unqueue, _| unqueue.pace.show_rate();
            /// Changes RATE.
            write rate: |unqueue, cx, Bandwidth(rate)| unqueue.set_rate(cx, rate);
            /// The RATE argument.
            read config: |unqueue, _| unqueue.pace.show_rate();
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
    fn set_rate(&self, cx: &mut Context, rate: u64) {
        if self.pace.set_rate(cx.now(), rate) {
            cx.schedule();
        }
    }

    fn set_active(&self, cx: &mut Context, active: bool) {
        self.active.set(active);
        self.pace.resume(cx.now());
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

    fn reconfigure(&self, cx: &mut Context, fresh: &dyn Any) -> Result<(), String> {
        if self.pace.adopt(cx.now(), &settings::fresh::<Self>(fresh)?.pace) {
            cx.schedule();
        }
        Ok(())
    }
}

element! {
    /// Passes packets as far as a token bucket that counts packets allows. The others go to output 1, or are dropped.
    ///
    /// The bucket is that of RatedUnqueue.
    pub static RATED_SPLITTER = "RatedSplitter" for RatedSplitter {
        inputs: Ports::PUSH,
        outputs: Ports::PUSH.with_rejects(),
        traits: [Stateful],
        args: {
            /// Packets per second.
            required rate: u64;
            /// The bucket holds what RATE allows in this time, and at least one packet. The default is 20 ms.
            keyword burst_duration: Option<Interval> = None;
            /// Or it holds this many packets.
            keyword burst_size: Option<u64> = None;
        },
        new: |setup| packet_bucket(setup, rate, burst_duration, burst_size).map(RatedSplitter),
        handlers: {
            /// The RATE argument.
            read rate: |splitter, _| splitter.0.show_rate();
            /// Changes RATE.
            write rate: |splitter, cx, rate| splitter.set_rate(cx, rate);
            /// The RATE argument.
            read config: |splitter, _| splitter.0.show_rate();
        },
    }
}

element! {
    /// A RatedSplitter whose bucket counts bytes. A packet passes unless the bucket is in debt.
    pub static BANDWIDTH_RATED_SPLITTER = "BandwidthRatedSplitter" for RatedSplitter {
        inputs: Ports::PUSH,
        outputs: Ports::PUSH.with_rejects(),
        traits: [Stateful],
        args: {
            /// Such as `10Mbps`. A bare number is bytes per second.
            required rate: Bandwidth;
            /// The bucket holds what RATE allows in this time. The default is 20 ms.
            keyword burst_duration: Option<Interval> = None;
            /// Or it holds this many bytes.
            keyword burst_bytes: Option<u32> = None;
        },
        new: |setup| byte_bucket(setup, rate, burst_duration, burst_bytes).map(RatedSplitter),
        handlers: {
            /// The RATE argument.
            read rate: |splitter, _| splitter.0.show_rate();
            /// Changes RATE.
            write rate: |splitter, cx, Bandwidth(rate)| splitter.set_rate(cx, rate);
            /// The RATE argument.
            read config: |splitter, _| splitter.0.show_rate();
        },
    }
}

struct RatedSplitter(Pace);

impl RatedSplitter {
    fn set_rate(&self, cx: &Context, rate: u64) {
        self.0.set_rate(cx.now(), rate);
    }
}

impl Element for RatedSplitter {
    #[inline]
    fn process(&self, cx: &mut Context, packet: &mut Packet) -> Verdict {
        if self.0.police(cx.now(), packet) { Verdict::PASS } else { Verdict::Reject(OVER_RATE) }
    }

    fn reconfigure(&self, cx: &mut Context, fresh: &dyn Any) -> Result<(), String> {
        self.0.adopt(cx.now(), &settings::fresh::<Self>(fresh)?.0);
        Ok(())
    }
}
