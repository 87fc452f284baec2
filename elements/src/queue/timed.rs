use alloc::string::String;
use core::cell::Cell;

use click::args::Interval;
use click::{Context, Element, MILLISECOND, Nanos, Ports, element};

use super::{MAX_TURN, delay_until};

element! {
    /// Pulls a few packets when it starts and at the end of each interval, and pushes them on.
    pub static TIMED_UNQUEUE = "TimedUnqueue" for TimedUnqueue {
        inputs: Ports::PULL,
        outputs: Ports::PUSH,
        args: {
            /// The time between bursts. From half a millisecond up, `clicknet click` rounds it to whole ones.
            required interval: Interval;
            /// The most packets in one, up to 65536.
            optional burst: u32 = 1;
        },
        new: |setup| {
            if interval.0 == 0 || !(1..=MAX_TURN).contains(&burst.into()) {
                return Err("INTERVAL must be at least 1ns, and BURST from 1 to 65536".into());
            }
            let rounded = interval.0.saturating_add(MILLISECOND / 2) / MILLISECOND * MILLISECOND;
            let interval = if setup.node().standalone && rounded > 0 { rounded } else { interval.0 };
            Ok(TimedUnqueue { interval, burst, next: 0.into(), rests: false.into() })
        },
    }
}

struct TimedUnqueue {
    interval: Nanos,
    burst: u32,
    next: Cell<Nanos>,
    /// Whether it has let its timer lapse, for want of packets.
    rests: Cell<bool>,
}

impl Element for TimedUnqueue {
    fn initialize(&self, cx: &mut Context) -> Result<(), String> {
        self.next.set(cx.now());
        cx.schedule();
        Ok(())
    }

    fn run_task(&self, cx: &mut Context) {
        let mut due = self.next.get();
        if self.rests.take() {
            let missed = cx.now().saturating_sub(due).div_ceil(self.interval);
            due = due.saturating_add(missed.saturating_mul(self.interval));
        }
        if due <= cx.now() {
            for _ in 0..self.burst {
                let Some(mut packet) = cx.pull_one(0) else {
                    self.rests.set(true);
                    break;
                };
                delay_until(&mut packet, due);
                cx.push_one(0, packet);
            }
            due = due.saturating_add(self.interval);
        }
        self.next.set(due);
        if !self.rests.get() {
            cx.set_timer(due);
        }
    }

    fn run_timer(&self, cx: &mut Context) {
        cx.schedule();
    }
}
