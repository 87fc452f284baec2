//! Controlled Delay, after Nichols and Jacobson (ACM Queue, 2012).

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::any::Any;
use core::cell::Cell;

use click::args::{ElementId, Interval};
use click::{Batch, Context, Element, MILLISECOND, Nanos, Packet, Ports, Reason, element};

use super::MAX_TURN;
use super::managed::ManagedQueues;
use crate::support::tally::Tally;
use crate::support::trace::Time;
use crate::support::{settings, show};

pub(crate) const STANDING_QUEUE: Reason = Reason(&"standing_queue");

element! {
    /// Drops packets that are pulled from a queue, ever more often, while they keep waiting too long in it.
    ///
    /// A packet has waited since its first-timestamp annotation, so put `SetTimestamp(FIRST true)` before the queue.
    /// One without that is never dropped.
    pub static CODEL = "CoDel" for CoDel {
        inputs: Ports::PULL,
        outputs: Ports::PULL,
        traits: [Stateful],
        args: {
            /// The wait that is acceptable. The default is 5 ms; a bare number is seconds.
            optional target: Interval = Interval(5 * MILLISECOND);
            /// For how long every wait must have been longer. The default is 100 ms.
            optional interval: Interval = Interval(100 * MILLISECOND);
            /// The queues that `stats` counts, separated by spaces. The default is the nearest before it.
            keyword queues: Vec<ElementId> = Vec::new();
        },
        new: |_| {
            let (target, interval, queues) = (target.0.into(), interval.0.into(), ManagedQueues::new(queues));
            Ok(CoDel { target, interval, queues, control: Cell::default(), drops: Tally::default() })
        },
        handlers: {
            /// The TARGET argument.
            read target: |codel, _| seconds(&codel.target);
            /// Changes TARGET.
            write target: |codel, _, Interval(target)| codel.target.set(target);
            /// The INTERVAL argument.
            read interval: |codel, _| seconds(&codel.interval);
            /// Changes INTERVAL.
            write interval: |codel, _, Interval(interval)| codel.interval.set(interval);
            /// The same as `target`.
            read codel_target: |codel, _| seconds(&codel.target);
            /// The same as `target`.
            write codel_target: |codel, _, Interval(target)| codel.target.set(target);
            /// The same as `interval`.
            read codel_interval: |codel, _| seconds(&codel.interval);
            /// The same as `interval`.
            write codel_interval: |codel, _, Interval(interval)| codel.interval.set(interval);
            /// How many packets it has dropped.
            read drops: |codel, _| codel.drops.get();
            /// The names of its queues, one on each line.
            read queues: |codel, cx| codel.queues.names(cx, "", "\n");
            /// Their present length, and the drops.
            read stats: |codel, cx| format!("{} current queue\n{} drops\n", codel.queues.length(cx), codel.drops.get());
            /// TARGET and INTERVAL as they are now.
            read config: |codel, _| format!("{}, {} s, ", seconds(&codel.target), show::timestamp(codel.interval.get()));
        },
    }
}

fn seconds(time: &Cell<Nanos>) -> String {
    show::timestamp(time.get()) + "s"
}

#[derive(Clone, Copy, Default)]
struct Control {
    /// When waits will have been too long for a whole interval, if they are too long now.
    overdue_at: Option<Nanos>,
    dropping: bool,
    /// Sets how often to drop.
    count: u64,
    next_drop: Option<Nanos>,
}

struct CoDel {
    target: Cell<Nanos>,
    interval: Cell<Nanos>,
    queues: ManagedQueues,
    control: Cell<Control>,
    drops: Tally,
}

impl CoDel {
    /// The next packet, and for how long drops have been allowed, if they are.
    fn dequeue(&self, cx: &mut Context, control: &mut Control) -> (Option<Packet>, Option<Nanos>) {
        let packet = cx.pull_one(0);
        let queued =
            packet.as_ref().map(|packet| Time::first_of(packet).0 as Nanos).filter(|&time| time != 0);
        if queued.is_none_or(|queued| cx.timestamp().saturating_sub(queued) < self.target.get()) {
            control.overdue_at = None;
            return (packet, None);
        }
        let overdue_at = *control.overdue_at.get_or_insert(cx.now().saturating_add(self.interval.get()));
        (packet, cx.now().checked_sub(overdue_at))
    }

    /// The interval over the root of `count`, which like Click's has four binary places.
    fn drop_after(&self, time: Nanos, count: u64) -> Option<Nanos> {
        Some(time.saturating_add(self.interval.get().saturating_mul(16) / (count << 8).isqrt()))
    }

    fn drop_one(&self, cx: &mut Context, packet: Option<Packet>) {
        self.drops.add();
        packet.into_iter().for_each(|packet| cx.drop_packet(packet, STANDING_QUEUE));
    }

    fn next_packet(&self, cx: &mut Context, control: &mut Control) -> Option<Packet> {
        let (now, interval) = (cx.now(), self.interval.get());
        let (mut packet, overdue) = self.dequeue(cx, control);
        let Some(overdue) = overdue else {
            control.dropping = false;
            return packet;
        };
        if control.dropping {
            // Bounded, in case the queue is an endless source.
            for _ in 0..MAX_TURN {
                let Some(due) = control.next_drop.filter(|&due| control.dropping && due <= now) else {
                    break;
                };
                self.drop_one(cx, packet);
                control.count += 1;
                let overdue;
                (packet, overdue) = self.dequeue(cx, control);
                control.dropping = overdue.is_some();
                if control.dropping {
                    control.next_drop = self.drop_after(due, control.count);
                }
            }
            return packet;
        }
        let dropped_lately = control.next_drop.is_some_and(|due| now.saturating_sub(due) < interval);
        if dropped_lately || overdue >= interval {
            self.drop_one(cx, packet);
            (packet, _) = self.dequeue(cx, control);
            control.dropping = true;
            control.count = if dropped_lately { control.count.saturating_sub(2).max(1) } else { 1 };
            control.next_drop = self.drop_after(now, control.count);
        }
        packet
    }
}

impl Element for CoDel {
    fn initialize(&self, cx: &mut Context) -> Result<(), String> {
        self.queues.find(cx, true)
    }

    fn pull(&self, cx: &mut Context, _: usize, limit: usize, batch: &mut Batch) {
        let mut control = self.control.get();
        batch.extend(core::iter::from_fn(|| self.next_packet(cx, &mut control)).take(limit));
        self.control.set(control);
    }

    fn reconfigure(&self, cx: &mut Context, fresh: &dyn Any) -> Result<(), String> {
        let fresh = settings::fresh::<Self>(fresh)?;
        self.queues.replace(cx, true, &fresh.queues)?;
        self.target.set(fresh.target.get());
        self.interval.set(fresh.interval.get());
        Ok(())
    }

    fn take_state(&self, _: &mut Context, old: &dyn Any) {
        if let Some(old) = old.downcast_ref::<Self>() {
            self.control.set(old.control.get());
        }
    }
}
