//! Schedulers: each pull is answered from one of several inputs.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::any::Any;
use core::cell::{Cell, RefCell};

use click::{Batch, Context, Element, Packet, Ports, element, reason};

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
    /// Shares pulls among its inputs in proportion to their tickets, by stride scheduling.
    pub static STRIDE_SCHED = "StrideSched" for StrideSched {
        inputs: Ports::PULL.at_least(1),
        outputs: Ports::PULL,
        traits: [Stateful],
        args: {
            /// One number for each input. An input with 0 is never pulled, and more than 32768 count as that.
            rest tickets: Vec<u32>;
        },
        new: |setup| StrideSched::new(&tickets, setup.inputs()),
    }
}

/// The stride of an input with one ticket. Its rounding decides ties, so it is the same as Click's.
const LONGEST_STRIDE: u32 = 1 << 16;
const MAX_TICKETS: u32 = 1 << 15;

#[derive(Clone, Copy)]
struct Client {
    input: usize,
    stride: u64,
    pass: u64,
}

/// The inputs that have tickets, in order of their passes.
struct StrideSched(RefCell<Vec<Client>>);

impl StrideSched {
    fn new(tickets: &[u32], inputs: usize) -> Result<Self, String> {
        if tickets.len() != inputs {
            return Err(format!("needs tickets for each input: {} given, {inputs} connected", tickets.len()));
        }
        let client = |(input, &tickets): (usize, &u32)| {
            let stride = LONGEST_STRIDE.checked_div(tickets.min(MAX_TICKETS))?.into();
            Some(Client { input, stride, pass: stride })
        };
        let mut clients: Vec<_> = tickets.iter().enumerate().filter_map(client).collect();
        clients.sort_by_key(|client| client.pass);
        Ok(Self(RefCell::new(clients)))
    }

    fn input_at(&self, rank: usize) -> Option<usize> {
        self.0.borrow().get(rank).map(|client| client.input)
    }

    /// Each input that was tried takes a stride, and goes ahead of those that it draws level with.
    fn advance(&self, tried: usize) {
        let mut clients = self.0.borrow_mut();
        for rank in (0..tried).rev() {
            let pass = clients[rank].pass + clients[rank].stride;
            clients[rank].pass = pass;
            let overtaking = clients[rank + 1..].partition_point(|client| client.pass < pass);
            clients[rank..=rank + overtaking].rotate_left(1);
        }
    }
}

impl Element for StrideSched {
    fn pull(&self, cx: &mut Context, _: usize, limit: usize, batch: &mut Batch) {
        for _ in 0..limit {
            let mut inputs = (0..).map_while(|rank| self.input_at(rank));
            let Some(rank) = inputs.position(|input| cx.pull(input, 1, batch) == 1) else { return };
            self.advance(rank + 1);
        }
    }
}

element! {
    /// Shares bytes equally among its inputs, by deficit round robin. It holds up to one packet of each.
    pub static DRR_SCHED = "DRRSched" for DrrSched {
        inputs: Ports::PULL.at_least(0),
        outputs: Ports::PULL,
        traits: [Stateful],
        args: {
            /// How many bytes an input earns in each round.
            optional quantum: u32 = 500;
        },
        new: |setup| DrrSched::new(quantum, setup.inputs()),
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
}

impl DrrSched {
    fn new(quantum: u32, inputs: usize) -> Result<Self, String> {
        if quantum == 0 {
            return Err("QUANTUM: must be at least 1".into());
        }
        let lanes = (0..inputs).map(|_| Lane::default()).collect();
        Ok(Self { quantum: quantum.into(), current: Cell::new(0), lanes })
    }

    fn next_packet(&self, cx: &mut Context) -> Option<Packet> {
        let mut misses = 0;
        while misses < self.lanes.len() {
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
        for (input, old_lane) in old.lanes.iter().enumerate() {
            match (self.lanes.get(input), old_lane.head.take()) {
                (Some(lane), head) => lane.head.set(head),
                (None, Some(packet)) => cx.drop_packet(packet, reason::DISCARDED),
                (None, None) => {}
            }
        }
    }
}
