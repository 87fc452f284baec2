//! Elements that drop all that they get.

use alloc::string::String;
use core::cell::Cell;

use click::{Batch, Context, Element, Ports, element, reason};

use crate::queue::pull_turn;

element! {
    /// Drops every packet. If its input is pull, it pulls whenever there are any.
    pub static DISCARD = "Discard" for Discard {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::NONE,
        args: {
            /// If false, it pulls nothing. Pushed packets are dropped all the same.
            keyword active: bool = true;
            /// The most packets to pull before other tasks have a turn; 0 for all that there are.
            keyword burst: u32 = 1;
        },
        new: |setup| Ok(Discard { count: 0.into(), burst, active: active.into(), pulls: setup.input_pulls(0) }),
        handlers: {
            /// How many packets it has dropped.
            read count: |discard, _| discard.count.get();
            /// Sets `count` to zero.
            write reset_counts: |discard, _, ()| discard.count.set(0);
            /// The ACTIVE argument.
            read active: |discard, _| discard.active.get();
            /// Changes ACTIVE.
            write active: |discard, cx, active| discard.set_active(cx, active);
        },
    }
}

struct Discard {
    count: Cell<u64>,
    burst: u32,
    active: Cell<bool>,
    pulls: bool,
}

impl Discard {
    fn set_active(&self, cx: &mut Context, active: bool) {
        self.active.set(active);
        if self.pulls && active {
            cx.schedule();
        }
    }
}

impl Element for Discard {
    fn initialize(&self, cx: &mut Context) -> Result<(), String> {
        self.set_active(cx, self.active.get());
        Ok(())
    }

    fn push(&self, cx: &mut Context, _: usize, batch: &mut Batch) {
        self.count.update(|count| count + batch.len() as u64);
        cx.drop_batch(batch, reason::DISCARDED);
    }

    fn run_task(&self, cx: &mut Context) {
        let burst = if self.burst == 0 { u64::MAX } else { self.burst.into() };
        let allowance = || if self.active.get() { u64::MAX } else { 0 };
        pull_turn(cx, burst, allowance, |cx, batch| self.push(cx, 0, batch));
    }
}

element! {
    /// Fills ports that must be connected. It never pushes or pulls, has nothing to be pulled, and drops what is
    /// pushed to it.
    pub static IDLE = "Idle" for Idle {
        inputs: Ports::AGNOSTIC.at_least(0),
        outputs: Ports::AGNOSTIC.at_least(0),
        traits: [SeparatePorts],
        new: |_| Ok(Idle),
    }
}

pub(super) struct Idle;

impl Element for Idle {
    fn push(&self, cx: &mut Context, _: usize, batch: &mut Batch) {
        cx.drop_batch(batch, reason::DISCARDED);
    }

    fn pull(&self, _: &mut Context, _: usize, _: usize, _: &mut Batch) {}
}
