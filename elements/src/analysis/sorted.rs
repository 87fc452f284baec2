use alloc::collections::BinaryHeap;
use alloc::format;
use alloc::vec::Vec;
use core::any::Any;
use core::cell::{Cell, RefCell};
use core::cmp::Ordering;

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
    /// Its timestamp, and then how many came before it.
    rank: (Time, u64),
    /// None if it came from the configuration before a hot swap.
    input: Option<usize>,
    packet: Packet,
}

impl Ord for Candidate {
    fn cmp(&self, other: &Self) -> Ordering {
        other.rank.cmp(&self.rank)
    }
}

impl PartialOrd for Candidate {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Candidate {
    fn eq(&self, other: &Self) -> bool {
        self.rank == other.rank
    }
}

impl Eq for Candidate {}

#[derive(Default)]
struct TimeSortedSched {
    stop: bool,
    buffer: u32,
    /// By input, how many more packets it may hold.
    room: Vec<Cell<u32>>,
    candidates: RefCell<BinaryHeap<Candidate>>,
    arrivals: Cell<u64>,
    last_time: Cell<Option<Time>>,
    is_disordered: Cell<bool>,
    /// Whether it has stopped the driver since the last packet.
    has_stopped: Cell<bool>,
}

impl TimeSortedSched {
    fn refill(&self, cx: &mut Context) {
        for (input, room) in self.room.iter().enumerate() {
            while room.get() > 0
                && let Some(packet) = cx.pull_one(input)
            {
                room.update(|room| room.saturating_sub(1));
                let rank = (Time::of(&packet), self.arrivals.replace(self.arrivals.get() + 1));
                self.candidates.borrow_mut().push(Candidate { rank, input: Some(input), packet });
            }
        }
    }

    fn earliest(&self, cx: &mut Context) -> Option<Packet> {
        self.refill(cx);
        let Candidate { rank: (time, _), input, packet } = self.candidates.borrow_mut().pop()?;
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
            let inherited =
                old.candidates.take().into_iter().map(|candidate| Candidate { input: None, ..candidate });
            self.candidates.borrow_mut().extend(inherited);
            self.arrivals.set(old.arrivals.get());
            cx.wake_pullers();
        }
    }
}
