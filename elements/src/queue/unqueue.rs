use alloc::string::String;
use core::cell::Cell;

use click::{Context, Element, Nanos, Ports, element};

use super::{allowance, delay_until, pull_turn};

element! {
    /// Pulls packets whenever there are any, and pushes them on.
    pub static UNQUEUE = "Unqueue" for Unqueue {
        inputs: Ports::PULL,
        outputs: Ports::PUSH,
        args: {
            /// The most packets to move before other tasks have a turn; negative for all that there are. A larger
            /// burst is faster.
            optional burst: i32 = 1;
            /// If false, it pulls nothing.
            keyword active: bool = true;
            /// How many packets to move in all; negative for no limit.
            keyword limit: i64 = -1;
        },
        new: |_| Ok(Unqueue { burst: burst.into(), active: active.into(), limit: limit.into(), ..Unqueue::default() }),
        handlers: {
            /// How many packets it has moved.
            read count: |unqueue, _| unqueue.count.get();
            /// Sets `count` to zero, so that LIMIT more packets may pass.
            write reset: |unqueue, cx, ()| unqueue.set(cx, &unqueue.count, 0);
            /// The same as `reset`.
            write reset_counts: |unqueue, cx, ()| unqueue.set(cx, &unqueue.count, 0);
            /// The ACTIVE argument.
            read active: |unqueue, _| unqueue.active.get();
            /// Changes ACTIVE.
            write active: |unqueue, cx, active| unqueue.set(cx, &unqueue.active, active);
            /// The LIMIT argument.
            read limit: |unqueue, _| unqueue.limit.get();
            /// Changes LIMIT.
            write limit: |unqueue, cx, limit| unqueue.set(cx, &unqueue.limit, limit);
            /// The BURST argument; 2147483647 if that is negative.
            read burst: |unqueue, _| if unqueue.burst.get() < 0 { i32::MAX } else { unqueue.burst.get() };
            /// Changes BURST.
            write burst: |unqueue, cx, burst| unqueue.set(cx, &unqueue.burst, burst);
        },
    }
}

#[derive(Default)]
struct Unqueue {
    burst: Cell<i32>,
    active: Cell<bool>,
    limit: Cell<i64>,
    count: Cell<u64>,
    /// Packets from before this time have waited for a handler.
    resumed: Cell<Nanos>,
}

impl Unqueue {
    fn set<T>(&self, cx: &mut Context, setting: &Cell<T>, value: T) {
        setting.set(value);
        self.resume(cx);
    }

    fn resume(&self, cx: &mut Context) {
        self.resumed.set(cx.now());
        cx.schedule();
    }

    fn allowance(&self) -> u64 {
        allowance(self.active.get(), self.limit.get(), self.count.get())
    }
}

impl Element for Unqueue {
    fn initialize(&self, cx: &mut Context) -> Result<(), String> {
        self.resume(cx);
        Ok(())
    }

    fn run_task(&self, cx: &mut Context) {
        let burst = u64::try_from(self.burst.get()).unwrap_or(u64::MAX);
        pull_turn(
            cx,
            burst,
            || self.allowance(),
            |cx, batch| {
                self.count.update(|count| count + batch.len() as u64);
                batch.iter_mut().for_each(|packet| delay_until(packet, self.resumed.get()));
                cx.push(0, batch);
            },
        );
    }
}
