//! Elements that hold each packet until its timestamp is old enough.

use alloc::string::String;
use core::any::Any;
use core::cell::Cell;

use click::args::Interval;
use click::{Batch, Context, Element, Nanos, Packet, Ports, SECOND, element};

use super::{MAX_TURN, delay_until};
use crate::support::show;

macro_rules! delay_class {
    ($(#[doc = $manual:literal])+ $id:ident = $name:literal, $outputs:expr) => {
        element! {
            $(#[doc = $manual])+
            pub static $id = $name for Delay {
                inputs: Ports::PULL,
                outputs: $outputs,
                traits: [Stateful],
                args: {
                    /// How long after its timestamp a packet may leave. A packet without one is stamped when it is
                    /// pulled, so such packets wait one after another. `clicknet click` takes one below 1 s for none.
                    required delay: Interval;
                },
                new: |setup| {
                    let least_timestamp = if setup.node().standalone { SECOND } else { 1 };
                    let pushes = !setup.output_pulls(0);
                    Ok(Delay { delay: delay.0.into(), least_timestamp, head: None.into(), pushes })
                },
                handlers: {
                    /// The DELAY argument.
                    read delay: |element, _| show::interval(element.delay.get());
                    /// Changes DELAY, for the packets after the one that it holds.
                    write delay: |element, _, Interval(delay)| element.delay.set(delay);
                },
            }
        }
    };
}

delay_class! {
    /// Lets a packet be pulled once it is DELAY older than its timestamp, and stamps it with the present time. It
    /// holds one packet; the others wait in the Queue before it.
    DELAY_SHAPER = "DelayShaper", Ports::PULL
}

delay_class! {
    /// Pulls packets, and pushes each once it is DELAY older than its timestamp, to which DELAY is added. It holds
    /// one packet; the others wait in the Queue before it.
    DELAY_UNQUEUE = "DelayUnqueue", Ports::PUSH
}

struct Delay {
    delay: Cell<Nanos>,
    least_timestamp: Nanos,
    /// With the timestamp at which it may leave.
    head: Cell<Option<(Packet, Nanos)>>,
    pushes: bool,
}

impl Delay {
    fn wake(&self, cx: &mut Context) {
        if self.pushes { cx.schedule() } else { cx.wake_pullers() }
    }

    fn pull_head(&self, cx: &mut Context) -> Option<(Packet, Nanos)> {
        let packet = cx.pull_one(0)?;
        let stamped = Some(packet.annotations().timestamp).filter(|&stamped| stamped >= self.least_timestamp);
        Some((packet, stamped.unwrap_or(cx.timestamp()).saturating_add(self.delay.get())))
    }

    /// The next packet, if its time has come. If not, the timer is set for it.
    fn release(&self, cx: &mut Context) -> Option<Packet> {
        let (mut packet, delayed) = self.head.take().or_else(|| self.pull_head(cx))?;
        let ready = delayed.saturating_sub(cx.timestamp() - cx.now());
        if ready > cx.now() {
            self.head.set(Some((packet, delayed)));
            cx.set_timer(ready);
            return None;
        }
        packet.annotations_mut().timestamp = if self.pushes { delayed } else { cx.timestamp() };
        delay_until(&mut packet, ready);
        Some(packet)
    }
}

impl Element for Delay {
    fn initialize(&self, cx: &mut Context) -> Result<(), String> {
        self.wake(cx);
        Ok(())
    }

    fn pull(&self, cx: &mut Context, _: usize, limit: usize, batch: &mut Batch) {
        batch.extend(core::iter::from_fn(|| self.release(cx)).take(limit));
    }

    fn run_task(&self, cx: &mut Context) {
        for _ in 0..MAX_TURN {
            let Some(packet) = self.release(cx) else { return };
            cx.push_one(0, packet);
        }
        cx.schedule();
    }

    fn run_timer(&self, cx: &mut Context) {
        self.wake(cx);
    }

    fn take_state(&self, cx: &mut Context, old: &dyn Any) {
        if let Some(old) = old.downcast_ref::<Self>() {
            self.head.swap(&old.head);
            self.wake(cx);
        }
    }
}
