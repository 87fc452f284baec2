//! Queues, which differ in what they drop and in whether sources wait for them.

use alloc::collections::VecDeque;
use alloc::format;
use alloc::string::String;
use core::any::Any;
use core::cell::{Cell, RefCell};

use click::{Batch, Context, Element, Packet, Ports, Setup, element, reason};

use crate::support::settings;

macro_rules! queue_class {
    ($(#[doc = $manual:literal])+ $id:ident = $name:literal, $inputs:expr, $overflow:expr) => {
        element! {
            $(#[doc = $manual])+
            pub static $id = $name for Queue {
                inputs: $inputs,
                outputs: Ports::PULL.with_rejects(),
                traits: [Stateful],
                args: {
                    /// The most packets that it holds. Memory is taken only as it fills.
                    optional capacity: u32 = 1000;
                },
                new: |setup| Ok(Queue::new(setup, capacity, $overflow)),
                handlers: {
                    /// How many packets it holds.
                    read length: |queue, _| queue.len();
                    /// The most that it has held.
                    read highwater_length: |queue, _| queue.highwater.get();
                    /// The CAPACITY argument.
                    read capacity: |queue, _| queue.capacity.get();
                    /// Changes CAPACITY, and drops the packets that no longer fit.
                    write capacity: |queue, cx, capacity| queue.set_capacity(cx, capacity);
                    /// How many packets found it full or were pushed out.
                    read drops: |queue, _| queue.drops.get();
                    /// Sets `drops` to zero, and `highwater_length` to `length`.
                    write reset_counts: |queue, _, ()| queue.reset_counts();
                    /// Drops every packet.
                    write reset: |queue, cx, ()| queue.shed(cx, 0);
                },
            }
        }
    };
}

queue_class! {
    /// Stores pushed packets until they are pulled. A packet that finds it full goes to output 1, or is dropped.
    ///
    /// An InfiniteSource waits while it is full. In a hot swap, any class of queue takes over the packets of any other.
    QUEUE = "Queue", Ports::PUSH, Overflow::Wait
}

queue_class! {
    /// An older name for Queue.
    FULL_NOTE_QUEUE = "FullNoteQueue", Ports::PUSH, Overflow::Wait
}

queue_class! {
    /// The same as Queue, since a router has one thread.
    THREAD_SAFE_QUEUE = "ThreadSafeQueue", Ports::PUSH, Overflow::Wait
}

queue_class! {
    /// A Queue that sources never wait for.
    SIMPLE_QUEUE = "SimpleQueue", Ports::PUSH, Overflow::Newest
}

queue_class! {
    /// The same as SimpleQueue.
    NOTIFIER_QUEUE = "NotifierQueue", Ports::PUSH, Overflow::Newest
}

queue_class! {
    /// A SimpleQueue whose input 1 puts packets at the front. When it is full, the packet at the back makes way for
    /// those.
    MIXED_QUEUE = "MixedQueue", Ports::PUSH.between(2, 2), Overflow::Newest
}

queue_class! {
    /// Stores pushed packets until they are pulled. When it is full, the oldest packet makes way for the new one,
    /// and goes to output 1 or is dropped. Sources never wait for it.
    FRONT_DROP_QUEUE = "FrontDropQueue", Ports::PUSH, Overflow::Oldest
}

/// Which packets leave a queue that is too long.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Overflow {
    /// As `Newest`, and sources that can wait for room do.
    Wait,
    Newest,
    Oldest,
}

/// Click's tasks go on pulling from an empty queue this often before they sleep. That keeps their place among the
/// other tasks, and moves a scheduler on.
const PATIENCE: u8 = 9;

struct Queue {
    packets: RefCell<VecDeque<Packet>>,
    capacity: Cell<u32>,
    highwater: Cell<u32>,
    drops: Cell<u64>,
    overflow: Overflow,
    /// Whether to do as Click does when it first overflows, and when it is empty.
    standalone: bool,
    /// How many pulls in a row have found it empty, up to `PATIENCE`.
    empty_pulls: Cell<u8>,
}

impl Queue {
    fn new(setup: &Setup, capacity: u32, overflow: Overflow) -> Self {
        Self {
            packets: RefCell::default(),
            capacity: capacity.into(),
            highwater: 0.into(),
            drops: 0.into(),
            overflow,
            standalone: setup.node().standalone,
            empty_pulls: 0.into(),
        }
    }

    #[inline]
    fn len(&self) -> usize {
        self.packets.borrow().len()
    }

    #[inline]
    fn note_length(&self, len: usize) {
        self.highwater.update(|highwater| highwater.max(len.min(self.capacity()) as u32));
    }

    fn reset_counts(&self) {
        self.drops.set(0);
        self.highwater.set(self.len() as u32);
    }

    fn set_capacity(&self, cx: &mut Context, capacity: u32) {
        self.capacity.set(capacity);
        cx.note_argument("CAPACITY", capacity);
        self.shed(cx, self.capacity());
    }

    /// Moves all but `keep` packets to `excess`.
    fn take_excess(&self, keep: usize, excess: &mut Batch) {
        let mut packets = self.packets.borrow_mut();
        let (len, keep) = (packets.len(), keep.min(packets.len()));
        excess.extend(packets.drain(if self.overflow == Overflow::Oldest {
            0..len - keep
        } else {
            keep..len
        }));
    }

    /// Drops all but `keep` packets, on the user's orders.
    fn shed(&self, cx: &mut Context, keep: usize) {
        let mut excess = Batch::default();
        self.take_excess(keep, &mut excess);
        cx.drop_batch(&mut excess, reason::QUEUE);
        cx.wake_pushers();
    }

    /// `batch` is empty, and serves to carry them.
    #[cold]
    fn reject_excess(&self, cx: &mut Context, batch: &mut Batch) {
        if self.standalone && self.drops.get() == 0 && self.capacity() > 0 {
            cx.log(&format!("{} :: {}: overflow", cx.name(), cx.class().name));
        }
        self.take_excess(self.capacity(), batch);
        self.drops.update(|drops| drops + batch.len() as u64);
        if cx.outputs() > 1 {
            cx.push(1, batch);
        } else {
            cx.drop_batch(batch, reason::QUEUE);
        }
    }

    /// One at a time, so that those that make way leave in the same order from any batch.
    #[cold]
    fn push_to_front(&self, cx: &mut Context, batch: &mut Batch) {
        let mut excess = cx.pool().batch();
        for packet in batch.drain() {
            self.packets.borrow_mut().push_front(packet);
            self.note_length(self.len());
            if self.len() > self.capacity() {
                self.reject_excess(cx, &mut excess);
            }
        }
        cx.pool().recycle(excess);
        cx.wake_pullers();
    }
}

impl Element for Queue {
    fn push(&self, cx: &mut Context, input: usize, batch: &mut Batch) {
        if input == 1 {
            return self.push_to_front(cx, batch);
        }
        let before = self.len();
        let after = before + batch.len();
        self.packets.borrow_mut().extend(batch.drain());
        self.note_length(after);
        if before == 0 {
            cx.wake_pullers();
        }
        if after > self.capacity() {
            self.reject_excess(cx, batch);
        }
    }

    fn pull(&self, cx: &mut Context, _: usize, limit: usize, batch: &mut Batch) {
        let mut packets = self.packets.borrow_mut();
        let len = packets.len();
        if limit == 1 {
            batch.extend(packets.pop_front());
        } else {
            batch.extend(packets.drain(..limit.min(len)));
        }
        if len > 0 && len >= self.capacity() {
            cx.wake_pushers();
        }
        if self.standalone {
            self.empty_pulls.update(|pulls| if len > 0 { 0 } else { pulls });
            if len < limit && self.empty_pulls.get() < PATIENCE {
                self.empty_pulls.update(|pulls| pulls + 1);
                cx.wake_pullers();
            }
        }
    }

    #[inline]
    fn capacity(&self) -> usize {
        self.capacity.get() as usize
    }

    fn stored(&self) -> Option<usize> {
        Some(self.len())
    }

    fn has_room(&self) -> bool {
        self.overflow != Overflow::Wait || self.len() < self.capacity()
    }

    fn reconfigure(&self, cx: &mut Context, fresh: &dyn Any) -> Result<(), String> {
        self.set_capacity(cx, settings::fresh::<Self>(fresh)?.capacity.get());
        Ok(())
    }

    fn take_state(&self, cx: &mut Context, old: &dyn Any) {
        if let Some(old) = old.downcast_ref::<Self>() {
            self.packets.swap(&old.packets);
            self.note_length(self.len());
            self.shed(cx, self.capacity());
            cx.wake_pullers();
        }
    }
}
