//! Schedulers: each pull is answered from one of several inputs.

use alloc::boxed::Box;
use alloc::string::String;
use core::any::Any;
use core::cell::Cell;

use click::{Batch, Context, Element, Packet, Ports, Setup, element};

fn after(input: usize, inputs: usize) -> usize {
    if input + 1 == inputs { 0 } else { input + 1 }
}

element! {
    /// Answers each pull from the lowest input that has a packet.
    pub static PRIO_SCHED = "PrioSched" for PrioSched {
        inputs: Ports::PULL.at_least(0),
        outputs: Ports::PULL,
        traits: [Stateful],
        new: |_| Ok(PrioSched),
    }
}

element! {
    /// The same as PrioSched.
    pub static SIMPLE_PRIO_SCHED = "SimplePrioSched" for PrioSched {
        inputs: Ports::PULL.at_least(0),
        outputs: Ports::PULL,
        traits: [Stateful],
        new: |_| Ok(PrioSched),
    }
}

struct PrioSched;

impl Element for PrioSched {
    fn pull(&self, cx: &mut Context, _: usize, limit: usize, batch: &mut Batch) {
        let goal = batch.len() + limit;
        for input in 0..cx.inputs() {
            cx.pull(input, goal - batch.len(), batch);
        }
    }
}

element! {
    /// Answers pulls from its inputs in turn, passing over those that have nothing.
    pub static ROUND_ROBIN_SCHED = "RoundRobinSched" for RoundRobinSched {
        inputs: Ports::PULL.at_least(0),
        outputs: Ports::PULL,
        traits: [Stateful],
        new: |_| Ok(RoundRobinSched { next: Cell::new(0) }),
    }
}

element! {
    /// The same as RoundRobinSched.
    pub static SIMPLE_ROUND_ROBIN_SCHED = "SimpleRoundRobinSched" for RoundRobinSched {
        inputs: Ports::PULL.at_least(0),
        outputs: Ports::PULL,
        traits: [Stateful],
        new: |_| Ok(RoundRobinSched { next: Cell::new(0) }),
    }
}

struct RoundRobinSched {
    next: Cell<usize>,
}

impl Element for RoundRobinSched {
    fn pull(&self, cx: &mut Context, _: usize, limit: usize, batch: &mut Batch) {
        let goal = batch.len() + limit;
        let mut misses = 0;
        while batch.len() < goal && misses < cx.inputs() {
            let input = self.next.replace(after(self.next.get(), cx.inputs()));
            misses = if cx.pull(input, 1, batch) == 0 { misses + 1 } else { 0 };
        }
    }
}

element! {
    /// Shares bytes equally among its inputs, by deficit round robin. It holds up to one packet of each.
    ///
    /// Under `clicknet click`, as in Click, a pull lasts one round at most, and gets nothing if no input has earned
    /// enough by then.
    pub static DRR_SCHED = "DRRSched" for DrrSched {
        inputs: Ports::PULL.at_least(0),
        outputs: Ports::PULL,
        traits: [Stateful],
        args: {
            /// How many bytes an input earns in each round.
            optional quantum: u32 = 500;
        },
        new: |setup| DrrSched::new(setup, quantum),
    }
}

#[derive(Default)]
struct Lane {
    head: Cell<Option<Packet>>,
    deficit: Cell<u64>,
}

struct DrrSched {
    quantum: u64,
    current: Cell<usize>,
    lanes: Box<[Lane]>,
    standalone: bool,
}

impl DrrSched {
    fn new(setup: &Setup, quantum: u32) -> Result<Self, String> {
        if quantum == 0 {
            return Err("QUANTUM: must be at least 1".into());
        }
        let lanes = (0..setup.inputs()).map(|_| Lane::default()).collect();
        Ok(Self {
            quantum: quantum.into(),
            current: Cell::new(0),
            lanes,
            standalone: setup.node().standalone,
        })
    }

    fn next_packet(&self, cx: &mut Context) -> Option<Packet> {
        let (mut misses, mut visits) = (0, 0);
        while misses < self.lanes.len() {
            if self.standalone && visits == self.lanes.len() {
                cx.wake_pullers();
                break;
            }
            visits += 1;
            let input = self.current.get();
            let lane = &self.lanes[input];
            match lane.head.take().or_else(|| cx.pull_one(input)) {
                Some(packet) if packet.len() as u64 <= lane.deficit.get() => {
                    lane.deficit.update(|deficit| deficit - packet.len() as u64);
                    return Some(packet);
                }
                Some(packet) => {
                    lane.head.set(Some(packet));
                    misses = 0;
                }
                None => {
                    lane.deficit.set(0);
                    misses += 1;
                }
            }
            self.current.set(after(input, self.lanes.len()));
            self.lanes[self.current.get()].deficit.update(|deficit| deficit + self.quantum);
        }
        None
    }
}

impl Element for DrrSched {
    fn pull(&self, cx: &mut Context, _: usize, limit: usize, batch: &mut Batch) {
        batch.extend(core::iter::from_fn(|| self.next_packet(cx)).take(limit));
    }

    fn take_state(&self, cx: &mut Context, old: &dyn Any) {
        let Some(old) = old.downcast_ref::<Self>() else { return };
        self.lanes.iter().zip(&old.lanes).for_each(|(lane, old)| lane.head.swap(&old.head));
        cx.wake_pullers();
    }
}
