//! The link model. The fabric runs a [`Wire`] for each direction of a link, and a node can use one as an element.

mod fine_time;
mod pacer;
mod undecided;
mod wire;

use alloc::string::String;
use core::cell::RefCell;

use click::args::{Bandwidth, Interval};
use click::{Batch, Class, Context, Element, Ports, Setup, element};

pub(crate) use fine_time::FineTime;
pub use pacer::Pacer;
pub use wire::{MAX_BEHIND, MAX_DISORDER, QueueLimit, Wire, WireCounts, WireSettings};

pub(crate) static CLASSES: &[&Class] = &[&LINK];

/// What a frame of `size` bytes, with its FCS, takes of a link's rate: the preamble and the gap count too.
#[inline]
pub const fn wire_bytes(size: u64) -> u64 {
    size + 20
}

element! {
    /// One direction of a link, as between the nodes of a lab. It takes Ethernet frames.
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
            /// The probability, from 0 to 1, that a frame is lost.
            keyword loss: f64 = 0.0;
            /// The longest payload.
            keyword mtu: u16 = 1500;
        },
        new: |setup| {
            let queue = QueueLimit::Packets(queue);
            Link::new(setup, WireSettings { rate_bps: rate.0, delay_ns: delay.0, queue, loss, mtu: mtu.into() })
        },
        handlers: {
            /// How many frames have come out.
            read count: |link, _| link.0.borrow().counts().packets;
            /// How many frames are waiting or in flight.
            read length: |link, _| link.0.borrow().held();
        },
    }
}

struct Link(RefCell<Wire>);

impl Link {
    fn new(setup: &Setup, settings: WireSettings) -> Result<Self, String> {
        if !(0.0..=1.0).contains(&settings.loss) {
            return Err("LOSS must be between 0 and 1".into());
        }
        Ok(Self(RefCell::new(Wire::new(settings, setup.random()))))
    }

    /// Works on the wire, then accounts for what it dropped and waits for its next frame.
    fn with_wire(&self, cx: &mut Context, work: impl FnOnce(&mut Wire, &mut Context)) {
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
        self.with_wire(cx, |wire, cx| {
            wire.offer(batch, cx.now(), cx.pool());
            wire.commit(false, cx.pool());
        });
    }

    fn run_timer(&self, cx: &mut Context) {
        let mut batch = cx.pool().batch();
        self.with_wire(cx, |wire, cx| {
            wire.take(cx.now(), &mut batch, cx.pool());
        });
        cx.push(0, &mut batch);
        cx.pool().recycle(batch);
    }
}
