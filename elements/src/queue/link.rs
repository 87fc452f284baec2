use alloc::collections::VecDeque;
use alloc::string::String;
use core::any::Any;
use core::cell::{Cell, RefCell};

use click::args::{Bandwidth, Interval};
use click::{Context, Element, MICROSECOND, Nanos, Packet, Ports, SECOND, element, reason};

use super::CATCH_UP;
use crate::support::show;
use crate::support::trace::EXTRA_LENGTH;

element! {
    /// Pulls packets onto a serial link as it becomes free, and pushes each when it reaches the far end.
    ///
    /// A packet's length includes its extra-length annotation, and its timestamp becomes the time of its arrival. The
    /// link holds only the packets under way; the others wait in the Queue before it.
    pub static LINK_UNQUEUE = "LinkUnqueue" for LinkUnqueue {
        inputs: Ports::PULL,
        outputs: Ports::PUSH,
        args: {
            /// The time that a bit takes from end to end.
            required latency: Interval;
            /// Such as `10Mbps`, and at least 100 bytes per second. A bare number is bytes per second.
            required bandwidth: Bandwidth;
        },
        new: |setup| {
            let link = LinkUnqueue { latency: latency.0.into(), rounds: setup.node().standalone, ..Default::default() };
            link.set_bandwidth(bandwidth).map(|()| link)
        },
        handlers: {
            /// The LATENCY argument.
            read latency: |link, _| show::interval(link.latency.get());
            /// Changes LATENCY for the packets that are not yet under way.
            write latency: |link, _, Interval(latency)| link.latency.set(latency);
            /// The BANDWIDTH argument, in bytes per second.
            read bandwidth: |link, _| link.bandwidth.get() / 8;
            /// Changes BANDWIDTH for the packets that are not yet under way.
            write bandwidth: |link, _, bandwidth| link.set_bandwidth(bandwidth);
            /// How many packets are under way.
            read size: |link, _| link.under_way.borrow().len();
            /// Drops the packets that are under way.
            write reset: |link, cx, ()| link.reset(cx);
        },
    }
}

/// In bits per second. Click's bandwidths are multiples of it.
const LEAST_BANDWIDTH: u64 = 800;

#[derive(Default)]
struct LinkUnqueue {
    latency: Cell<Nanos>,
    bandwidth: Cell<u64>,
    /// Whether to round as Click does.
    rounds: bool,
    /// Each is due when it arrives.
    under_way: RefCell<VecDeque<Packet>>,
    free_at: Cell<Nanos>,
    /// The part of a nanosecond that `free_at` lacks, times the bandwidth.
    remainder: Cell<u64>,
    /// Whether the last look at the input found a packet.
    backlogged: Cell<bool>,
}

impl LinkUnqueue {
    fn set_bandwidth(&self, Bandwidth(bits): Bandwidth) -> Result<(), String> {
        if bits < LEAST_BANDWIDTH {
            return Err("the bandwidth must be at least 100 bytes per second".into());
        }
        self.bandwidth.set(if self.rounds { bits - bits % LEAST_BANDWIDTH } else { bits });
        self.remainder.set(0);
        Ok(())
    }

    fn reset(&self, cx: &mut Context) {
        self.under_way.take().into_iter().for_each(|packet| cx.drop_packet(packet, reason::DISCARDED));
        self.free_at.set(cx.now());
        cx.schedule();
    }

    fn sending_time(&self, packet: &Packet) -> Nanos {
        let bits = 8 * (packet.len() as u128 + u128::from(EXTRA_LENGTH.of(packet)));
        let scaled = bits * u128::from(SECOND) + u128::from(self.remainder.get());
        let time = (scaled / u128::from(self.bandwidth.get())) as Nanos;
        if self.rounds {
            return time - time % MICROSECOND;
        }
        self.remainder.set((scaled % u128::from(self.bandwidth.get())) as u64);
        time
    }

    /// Puts the next packet on the link, if there is one.
    fn send(&self, cx: &mut Context) -> bool {
        let packet = cx.pull_one(0);
        let was_backlogged = self.backlogged.replace(packet.is_some());
        let Some(mut packet) = packet else { return false };
        let offered = if was_backlogged { 0 } else { packet.due().min(cx.now()) };
        let start = self.free_at.get().max(offered).max(cx.now().saturating_sub(CATCH_UP));
        self.free_at.set(start.saturating_add(self.sending_time(&packet)));
        packet.set_due(self.free_at.get().saturating_add(self.latency.get()));
        self.under_way.borrow_mut().push_back(packet);
        true
    }

    fn next_arrival(&self) -> Option<Nanos> {
        self.under_way.borrow().front().map(Packet::due)
    }

    fn deliver(&self, cx: &mut Context) -> bool {
        let Some(arrival) = self.next_arrival().filter(|&arrival| arrival <= cx.now()) else { return false };
        let packet = self.under_way.borrow_mut().pop_front();
        if let Some(mut packet) = packet {
            packet.annotations_mut().timestamp = cx.timestamp() - (cx.now() - arrival);
            cx.push_one(0, packet);
        }
        true
    }
}

impl Element for LinkUnqueue {
    fn initialize(&self, cx: &mut Context) -> Result<(), String> {
        self.reset(cx);
        Ok(())
    }

    fn run_task(&self, cx: &mut Context) {
        let has_sent = self.free_at.get() <= cx.now() && self.send(cx);
        if self.deliver(cx) || has_sent {
            return cx.schedule();
        }
        let free_at = Some(self.free_at.get()).filter(|&free_at| free_at > cx.now());
        if let Some(time) = free_at.into_iter().chain(self.next_arrival()).min() {
            cx.set_timer(time);
        }
    }

    fn run_timer(&self, cx: &mut Context) {
        cx.schedule();
    }

    fn take_state(&self, cx: &mut Context, old: &dyn Any) {
        if let Some(old) = old.downcast_ref::<Self>() {
            self.under_way.swap(&old.under_way);
            self.free_at.set(old.free_at.get());
            cx.schedule();
        }
    }
}
