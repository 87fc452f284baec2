use alloc::format;
use alloc::vec::Vec;
use core::any::Any;
use core::cell::{Cell, RefCell};

use click::{Batch, Context, Element, Packet, Ports, element};

use crate::support::trace::Time;

const MAX_BUFFER: u32 = 1 << 20;

element! {
    /// Merges its inputs by timestamp: a pull gives the earliest of the packets that they have now. Each input should
    /// be in order already.
    pub static TIME_SORTED_SCHED = "TimeSortedSched" for TimeSortedSched {
        inputs: Ports::PULL.at_least(0),
        outputs: Ports::PULL,
        traits: [Stateful],
        args: {
            /// Whether to stop the driver when the inputs run dry.
            keyword stop: bool = false;
            /// How many packets of each input it holds to choose from. More than 1 mends small faults of order.
            keyword buffer: u32 = 1;
        },
        new: |setup| {
            if !(1..=MAX_BUFFER).contains(&buffer) {
                return Err(format!("BUFFER: {buffer} is not between 1 and {MAX_BUFFER}"));
            }
            let room = (0..setup.inputs()).map(|_| buffer.into()).collect();
            Ok(TimeSortedSched { stop, buffer, room, ..TimeSortedSched::default() })
        },
        handlers: {
            /// False once a packet has left after a later one.
            read well_ordered: |sched, _| !sched.is_disordered.get();
        },
    }
}

struct Candidate {
    time: Time,
    /// None if it came from the configuration before a hot swap.
    input: Option<usize>,
    packet: Packet,
}

/// A heap with the earliest on top. Unlike the library's it moves a packet only past a later one, which gives packets
/// of equal time the order that they have in Click.
#[derive(Default)]
struct Candidates(Vec<Candidate>);

impl Candidates {
    fn push(&mut self, candidate: Candidate) {
        let (mut at, heap) = (self.0.len(), &mut self.0);
        heap.push(candidate);
        while at > 0 && heap[at].time < heap[(at - 1) / 2].time {
            heap.swap(at, (at - 1) / 2);
            at = (at - 1) / 2;
        }
    }

    fn pop(&mut self) -> Option<Candidate> {
        let (mut at, heap) = (0, &mut self.0);
        let top = (!heap.is_empty()).then(|| heap.swap_remove(0))?;
        while let Some(child) = (2 * at + 1..heap.len()).take(2).min_by_key(|&child| heap[child].time)
            && heap[child].time < heap[at].time
        {
            heap.swap(at, child);
            at = child;
        }
        Some(top)
    }
}

#[derive(Default)]
struct TimeSortedSched {
    stop: bool,
    buffer: u32,
    /// By input, how many more packets it may hold.
    room: Vec<Cell<u32>>,
    candidates: RefCell<Candidates>,
    last_time: Cell<Option<Time>>,
    is_disordered: Cell<bool>,
    /// Whether it has stopped the driver since the last packet.
    has_stopped: Cell<bool>,
}

impl TimeSortedSched {
    fn refill(&self, cx: &mut Context) {
        for (input, room) in self.room.iter().enumerate().rev() {
            while room.get() > 0
                && let Some(packet) = cx.pull_one(input)
            {
                room.update(|room| room.saturating_sub(1));
                let time = Time::of(&packet);
                self.candidates.borrow_mut().push(Candidate { time, input: Some(input), packet });
            }
        }
    }

    fn earliest(&self, cx: &mut Context) -> Option<Packet> {
        self.refill(cx);
        let Candidate { time, input, packet } = self.candidates.borrow_mut().pop()?;
        if let Some(input) = input {
            self.room[input].update(|room| self.buffer.min(room + 1));
        }
        if self.last_time.replace(Some(time)) > Some(time) {
            self.is_disordered.set(true);
        }
        Some(packet)
    }
}

impl Element for TimeSortedSched {
    fn pull(&self, cx: &mut Context, _: usize, limit: usize, batch: &mut Batch) {
        let start = batch.len();
        batch.extend((0..limit).map_while(|_| self.earliest(cx)));
        let count = batch.len() - start;
        if count > 0 {
            self.has_stopped.set(false);
            if self.stop && count < limit {
                // The next pull stops the driver, when these packets have gone on their way.
                cx.wake_pullers();
            }
        } else if self.stop && !self.has_stopped.replace(true) {
            cx.request_stop();
        }
    }

    fn take_state(&self, cx: &mut Context, old: &dyn Any) {
        if let Some(old) = old.downcast_ref::<Self>() {
            self.candidates.swap(&old.candidates);
            self.candidates.borrow_mut().0.iter_mut().for_each(|candidate| candidate.input = None);
            cx.wake_pullers();
        }
    }
}
