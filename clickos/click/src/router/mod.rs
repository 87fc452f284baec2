//! A running configuration.

mod agenda;
mod context;
mod control;
mod fusion;
mod globals;
mod handlers;
mod neighbours;
mod ports;
mod setup;
mod standard;
mod stride;
mod swap;

use alloc::boxed::Box;
use alloc::collections::BTreeMap;
use alloc::string::String;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::cell::Cell;

use agenda::{Agenda, Turn};
pub use context::Context;
use control::Driver;
pub use fusion::Inlet;
use handlers::Direction;
pub use setup::Setup;
pub use stride::{MAX_TICKETS, USUAL_TICKETS};

use crate::args::Names;
use crate::graph::fault;
use crate::lang::Diagnostic;
use crate::{Access, Batch, CompactSort, Element, Graph, Host, LibcRandom, Nanos, NodeInfo, Reason, Trait};

/// No batch that passes between elements is longer.
pub const MAX_BATCH: usize = 256;

/// How many turns tasks get in one call. They get more for each frame that has arrived, since it may pass several
/// queues, each emptied by a task one packet at a time.
const ROUNDS: usize = 16;
const ROUNDS_PER_FRAME: usize = 4;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The most packets in one push or pull, up to `MAX_BATCH`. It changes speed, and no result.
    pub batch: usize,
    /// How deep port and handler calls may nest. The host's stack must allow 2 KB for each level.
    pub depth: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { batch: MAX_BATCH, depth: 512 }
    }
}

/// How many packets one element dropped for one reason.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DropCount<'a> {
    pub element: &'a str,
    pub reason: Reason,
    pub packets: u64,
}

/// All of a router that changes, apart from its elements.
struct State {
    limits: Limits,
    agenda: Agenda,
    /// By device, the element that receives from it.
    readers: Vec<Option<u32>>,
    /// While a batch is being judged: where each run of packets for one output ends, and that output.
    runs: Vec<(usize, usize)>,
    drops: Vec<(u32, Reason, u64)>,
    /// Those of the elements that hot swaps have removed.
    former_drops: Vec<(String, Reason, u64)>,
    names: Names,
    node: NodeInfo,
    /// By element, the configuration strings that handlers have changed.
    configs: BTreeMap<usize, String>,
    driver: Driver,
    /// The node's seed, unless the configuration has its own.
    seed: u64,
    /// Made when it is first drawn from.
    shared_random: Option<Box<LibcRandom>>,
    /// What is left for the metered call under way.
    allowance: Option<usize>,
    /// See [`Context::revision`].
    revision: Cell<u64>,
}

/// The elements of one configuration, driven by a host. It does nothing between the host's calls, and may move
/// to another thread.
pub struct Router {
    graph: Arc<Graph>,
    elements: Box<[Box<dyn Element>]>,
    state: State,
}

impl Router {
    /// Configures every element, and reports each one that refuses. Nothing runs until `initialize`.
    pub fn new(graph: Arc<Graph>, node: NodeInfo, limits: Limits) -> Result<Self, Vec<Diagnostic>> {
        let batch = if graph.lockstep { 1 } else { limits.batch.clamp(1, MAX_BATCH) };
        let mut state = State {
            limits: Limits { batch, ..limits },
            agenda: Agenda::new(node.standalone),
            seed: node.seed,
            shared_random: None,
            readers: alloc::vec![None; node.interfaces.len()],
            runs: Vec::new(),
            drops: Vec::new(),
            former_drops: Vec::new(),
            names: Names::new(),
            node,
            configs: BTreeMap::new(),
            driver: Driver::default(),
            allowance: None,
            revision: Cell::new(0),
        };
        let mut writers = state.readers.clone();
        let (mut order, others): (Vec<_>, Vec<_>) =
            (0..graph.vertices.len()).partition(|&index| graph.classes[index].has(Trait::DefinesNames));
        order.compact_sort_by_key(|&index| (graph.classes[index].has(Trait::UsesNames), index));
        order.extend(others);
        let mut elements: Vec<_> = order.iter().map(|_| None).collect();
        let mut problems = Vec::new();
        for index in order {
            let (vertex, declared) = (&graph.vertices[index], &graph.config.elements[index]);
            let mut setup = Setup {
                graph: &graph,
                index,
                state: &mut state,
                writers: &mut writers,
                is_for_settings: false,
            };
            let arguments = vertex.arguments.as_ref().map_err(String::clone);
            match arguments.and_then(|arguments| (graph.classes[index].construct)(arguments, &mut setup)) {
                Ok(element) => elements[index] = Some(element),
                Err(problem) => problems.push(fault(declared, &declared.at, &problem)),
            }
        }
        if !problems.is_empty() {
            return Err(problems);
        }
        Ok(Self { elements: elements.into_iter().flatten().collect(), graph, state })
    }

    pub fn initialize(&mut self, host: Host) -> Result<(), Vec<Diagnostic>> {
        let mut cx = self.context(host);
        let mut problems = Vec::new();
        for (index, declared) in cx.graph.config.elements.iter().enumerate() {
            if let Err(problem) = cx.enter(index, |element, cx| element.initialize(cx)) {
                problems.push(fault(declared, &declared.at, &problem));
            }
        }
        if !problems.is_empty() {
            return Err(problems);
        }
        if cx.state.node.standalone {
            // Click's queues start out as if they had just been emptied.
            cx.graph.queues.iter().for_each(|&queue| cx.enter(queue, |_, cx| cx.wake_pullers()));
            // The manager starts with the first step, which `-q` never takes.
            cx.request_stops(0);
        } else {
            cx.attend_to_manager();
        }
        Ok(())
    }

    /// Lets the elements complete their files. Nothing may run afterwards.
    pub fn finish(&mut self, host: Host) {
        let mut cx = self.context(host);
        (0..cx.elements.len()).for_each(|index| cx.enter(index, |element, cx| element.finish(cx)));
    }

    /// Tells the elements what has become of their node. It has the same interfaces, with the same addresses.
    pub fn update_node(&mut self, host: Host, node: NodeInfo) {
        self.state.node = node;
        let mut cx = self.context(host);
        cx.revise();
        (0..cx.elements.len()).for_each(|index| cx.enter(index, |element, cx| element.node_changed(cx)));
    }

    /// Whether Click's driver would exit now.
    pub fn has_stopped(&self) -> bool {
        self.state.driver.has_stopped()
    }

    /// Does what is next for Click's driver, and no more: a request to stop, a task, or a timer that is due.
    pub fn step(&mut self, host: Host) {
        let mut cx = self.context(host);
        let now = cx.now();
        if !cx.attend_to_manager()
            && let Some(turn) = cx.state.agenda.next_turn(now)
        {
            match turn {
                Turn::Task(task) => cx.enter(task as usize, |element, cx| element.run_task(cx)),
                Turn::Timer(timer) => cx.enter(timer as usize, |element, cx| element.run_timer(cx)),
            }
            cx.state.agenda.end_turn(turn);
        }
    }

    #[inline]
    fn context<'a, 'host: 'a>(&'a mut self, host: Host<'host>) -> Context<'a> {
        Context::new(&self.graph, &self.elements, &mut self.state, host)
    }

    /// Takes the frames that arrived on `device`, and runs the tasks that they wake. If no element reads that device,
    /// they stay in `batch`.
    #[inline]
    pub fn receive(&mut self, host: Host, device: usize, batch: &mut Batch) {
        let Some(&Some(reader)) = self.state.readers.get(device) else { return };
        // Frames that merely came together must not overflow a queue that is emptied as fast as it fills.
        let most = self.smallest_queue().max(1);
        let mut cx = self.context(host);
        let deliver = |cx: &mut Context, frames: &mut Batch| {
            let rounds = ROUNDS + ROUNDS_PER_FRAME * frames.len();
            cx.push_to(reader as usize, 0, frames);
            cx.run_tasks(rounds);
        };
        if batch.len() <= most {
            deliver(&mut cx, batch)
        } else {
            cx.in_pieces(batch, most, &mut |cx, piece| deliver(cx, piece))
        }
    }

    /// The least capacity of the elements that store packets.
    #[inline]
    pub fn smallest_queue(&self) -> usize {
        self.graph.queues.iter().map(|&queue| self.elements[queue].capacity()).min().unwrap_or(usize::MAX)
    }

    #[inline]
    pub fn has_tasks(&self) -> bool {
        self.state.agenda.has_tasks()
    }

    /// When it next wants to run: `now` if it has tasks, and otherwise at its next timer.
    #[inline]
    pub fn next_turn(&self, now: Nanos) -> Option<Nanos> {
        if self.has_tasks() { Some(now) } else { self.next_timer() }
    }

    /// Gives each runnable task a few turns.
    #[inline]
    pub fn run_tasks(&mut self, host: Host) {
        if self.has_tasks() {
            self.context(host).run_tasks(ROUNDS);
        }
    }

    #[inline]
    pub fn next_timer(&self) -> Option<Nanos> {
        self.state.agenda.next_timer()
    }

    /// Runs the earliest timer, if it is due, and the tasks that it wakes.
    pub fn run_timer(&mut self, host: Host) {
        if let Some(timer) = self.state.agenda.expire(host.now) {
            let mut cx = self.context(host);
            cx.enter(timer as usize, |element, cx| element.run_timer(cx));
            cx.run_tasks(ROUNDS);
        }
    }

    /// Calls a read handler: `ELEMENT.HANDLER` or a global one, and then any parameter after a space.
    pub fn read(&mut self, host: Host, handler: &str) -> Result<String, String> {
        handlers::read_call(&mut self.context(host), None, handler)
    }

    /// Fails unless `read` would find the handler.
    pub fn check_read(&mut self, host: Host, handler: &str) -> Result<(), String> {
        handlers::find(&self.context(host), None, crate::text::first_word(handler).0, Direction::Read)
            .map(drop)
    }

    /// Fails unless `write` would find the handler.
    pub fn check_write(&mut self, host: Host, handler: &str) -> Result<(), String> {
        handlers::find(&self.context(host), None, handler, Direction::Write).map(drop)
    }

    /// What may be done with `ELEMENT.HANDLER` or a global handler.
    pub fn access(&mut self, host: Host, handler: &str) -> Access {
        handlers::access(&self.context(host), None, handler)
    }

    pub fn write(&mut self, host: Host, handler: &str, value: &str) -> Result<(), String> {
        handlers::write(&mut self.context(host), None, handler, value)
    }

    pub fn graph(&self) -> &Arc<Graph> {
        &self.graph
    }

    pub fn node(&self) -> &NodeInfo {
        &self.state.node
    }

    /// What has been dropped so far, in the order of the elements, and then by those that are gone.
    pub fn drops(&self) -> impl Iterator<Item = DropCount<'_>> {
        let present = self.state.drops.iter().map(|&(element, reason, packets)| DropCount {
            element: &self.graph.config.elements[element as usize].name,
            reason,
            packets,
        });
        let former = self.state.former_drops.iter();
        present.chain(former.map(|&(ref element, reason, packets)| DropCount { element, reason, packets }))
    }
}

impl State {
    fn count_drops(&mut self, element: usize, reason: Reason, packets: u64) {
        let key = (element as u32, reason);
        match self.drops.binary_search_by(|&(element, reason, _)| (element, reason).cmp(&key)) {
            Ok(found) => self.drops[found].2 += packets,
            Err(place) => self.drops.insert(place, (key.0, reason, packets)),
        }
    }
}
