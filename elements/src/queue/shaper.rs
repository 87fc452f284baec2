//! Elements that limit the rate at which packets are pulled.

use alloc::string::String;
use core::any::Any;

use click::args::Bandwidth;
use click::{Batch, Context, Element, Ports, element};

use super::pace::{Pace, Unit};
use crate::support::settings;

element! {
    /// Lets evenly spaced pulls through, at a rate in packets.
    ///
    /// In a lab, if packets wait and the puller comes late, it may take what it has missed in the last 100 ms. Under
    /// `clicknet click` it may take, as in Click, all that went unused in this second of the clock and the last.
    /// Output 1, if connected, gives packets only at the times when output 0 would not.
    pub static SHAPER = "Shaper" for Shaper {
        inputs: Ports::PULL,
        outputs: Ports::PULL.between(1, 2),
        traits: [Stateful],
        args: {
            /// Packets per second.
            required rate: u64;
        },
        new: |setup| Ok(Shaper(Pace::even(setup, Unit::Packets, rate))),
        handlers: {
            /// The RATE argument.
            read rate: |shaper, _| shaper.0.show_rate();
            /// Changes RATE.
            write rate: |shaper, cx, rate| shaper.set_rate(cx, rate);
            /// The RATE argument.
            read config: |shaper, _| shaper.0.show_rate();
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
        new: |setup| Ok(Shaper(Pace::even(setup, Unit::Bits, rate.0))),
        handlers: {
            /// The RATE argument.
            read rate: |shaper, _| shaper.0.show_rate();
            /// Changes RATE.
            write rate: |shaper, cx, Bandwidth(rate)| shaper.set_rate(cx, rate);
            /// The RATE argument.
            read config: |shaper, _| shaper.0.show_rate();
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
        self.0.reset(cx.now());
        cx.wake_pullers();
    }
}

impl Element for Shaper {
    fn initialize(&self, cx: &mut Context) -> Result<(), String> {
        self.0.resume(cx.now());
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
        } else if !self.0.is_open(cx.now()) {
            cx.pull(0, limit, batch);
        }
    }

    fn reconfigure(&self, cx: &mut Context, fresh: &dyn Any) -> Result<(), String> {
        self.0.adopt(cx.now(), &settings::fresh::<Self>(fresh)?.0);
        cx.wake_pullers();
        Ok(())
    }

    fn run_timer(&self, cx: &mut Context) {
        cx.wake_pullers();
    }
}
