//! A link inside a node.

use core::any::Any;
use core::cell::RefCell;

use click::args::{Bandwidth, Interval};
use click::{Batch, Context, Element, Ports, element};

use super::arguments::Chance;
use super::{BurstLoss, Distribution, Qdisc, QueueLimit, Trace, Wire, WireSettings};

element! {
    /// One direction of a link, as between the nodes of a lab. It takes Ethernet frames.
    ///
    /// Each argument does what the key of that name does in a topology file. Probabilities are from 0 to 1.
    pub static LINK = "Link" for Link {
        inputs: Ports::PUSH,
        outputs: Ports::PUSH,
        args: {
            /// Counts each frame with its FCS, preamble and gap: 24 bytes more. 0 is no limit.
            keyword rate: Bandwidth = Bandwidth(0);
            /// From the end of sending to the arrival.
            keyword delay: Interval = Interval(0);
            /// How many frames may wait for the rate.
            keyword queue: u64 = 1000;
            /// The probability that a frame is lost.
            keyword loss: Chance = Chance(0.0);
            /// The longest payload.
            keyword mtu: u16 = 1500;
            /// How much the delay varies.
            keyword jitter: Interval = Interval(0);
            /// Of the jitter: `uniform`, the default, `normal` or `pareto`.
            keyword distribution: Distribution = Distribution::Uniform;
            /// `P R`, or `P R BAD GOOD`: the probabilities of the Gilbert-Elliott model.
            keyword burst_loss: Option<BurstLoss> = None;
            /// The probability that a bit is wrong, which loses its frame.
            keyword ber: Chance = Chance(0.0);
            /// The probability that a frame is sent twice.
            keyword duplicate: Chance = Chance(0.0);
            /// The probability that a frame skips the delay.
            keyword reorder: Chance = Chance(0.0);
            /// The probability that a frame arrives with one bit changed.
            keyword corrupt: Chance = Chance(0.0);
            /// The rate of background frames, which share the queue and go nowhere.
            keyword phantom: Bandwidth = Bandwidth(0);
            /// The queue's discipline, as for LinkQueue.
            keyword qdisc: Qdisc = Qdisc::Fifo;
            /// In the place of RATE: the milliseconds at which one full frame can pass, separated by spaces. After the
            /// last they repeat.
            keyword trace: Option<Trace> = None;
        },
        new: |setup| {
            let settings = WireSettings {
                rate_bps: rate.0,
                delay_ns: delay.0,
                queue: QueueLimit::Packets(queue),
                loss: loss.0,
                mtu: mtu.into(),
                jitter_ns: jitter.0,
                distribution,
                burst_loss,
                ber: ber.0,
                duplicate: duplicate.0,
                reorder: reorder.0,
                corrupt: corrupt.0,
                phantom_bps: phantom.0,
                qdisc,
                trace,
            };
            Ok(Link(Wire::new(settings, setup.seed(), 0).into()))
        },
        handlers: {
            /// How many frames have come out.
            read count: |link, _| link.0.borrow().counts().packets;
            /// How many frames are waiting or in flight.
            read length: |link, _| link.0.borrow().held();
            /// How many frames the queue has marked with ECN.
            read marked: |link, _| link.0.borrow().counts().marked;
        },
    }
}

struct Link(RefCell<Wire>);

impl Link {
    /// Works on the wire, then accounts for what it dropped and waits for its next frame.
    fn with_wire(&self, cx: &mut Context, work: &mut dyn FnMut(&mut Wire, &mut Context)) {
        let mut wire = self.0.borrow_mut();
        let before = wire.counts().drops();
        work(&mut wire, cx);
        for ((reason, after), (_, before)) in wire.counts().drops().into_iter().zip(before) {
            cx.count_drops(reason, after - before);
        }
        if let Some(due) = wire.next_due() {
            cx.set_timer(due);
        }
    }
}

impl Element for Link {
    fn push(&self, cx: &mut Context, _: usize, batch: &mut Batch) {
        self.with_wire(cx, &mut |wire, cx| {
            wire.offer(batch, cx.now(), cx.pool());
            wire.commit(false, cx.pool());
        });
    }

    fn run_timer(&self, cx: &mut Context) {
        let mut batch = cx.pool().batch();
        self.with_wire(cx, &mut |wire, cx| {
            wire.take(cx.now(), &mut batch, cx.pool());
        });
        cx.push(0, &mut batch);
        cx.pool().recycle(batch);
    }

    fn take_state(&self, cx: &mut Context, old: &dyn Any) {
        if let Some(old) = old.downcast_ref::<Self>() {
            // The old wire goes on, under the settings of the one that takes its place in `old`.
            self.0.swap(&old.0);
            self.with_wire(cx, &mut |wire, cx| {
                wire.configure(old.0.borrow().settings().clone(), cx.now(), cx.pool());
            });
        }
    }
}
