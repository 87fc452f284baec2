//! Runs nodes and links, in steps.
//!
//! A step does all that is due by its horizon. On the virtual clock that is one instant, so events have a total order.
//! On the real clock it is the time by which the worker is behind, up to `MAX_DISORDER`: batches form by themselves
//! under load, and a lone packet never waits for one. Only nodes with something to do are looked at.
//!
//! One worker holds the whole lab. When that is more than it can do, it lends parts to others: see `crew`.

mod crew;
mod door;
mod drops;
mod events;
mod lag;
mod log;
mod node;
mod portals;
mod remote;
mod reshape;
mod seats;
mod stuck;
mod usage;
mod way;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use click::lang::Diagnostic;
use click::{Batch, Graph, Host, Nanos, NodeInfo, Pool, Router};
use driver::Files;
use elements::link::{MAX_BEHIND, MAX_DISORDER, Wire};
use proto::message::{Call, Request};

pub use crew::Crew;
pub use door::Announcement;
use door::Outside;
pub use drops::Drops;
use events::Events;
pub use lag::Strain;
use log::Log;
use node::{Node, Tools};
pub use remote::NetmapNode;
use remote::Remotes;
use seats::Seats;

use crate::capture::Captures;
use crate::clock::Clock;
use crate::outlets::Outlets;
use crate::plan::WayId;
use crate::portal::Portals;

pub const NEVER: Nanos = Nanos::MAX;

/// A step pauses after this many packets, so that requests are answered however busy the lab is.
const WORK_PER_CALL: u64 = 1 << 17;

/// When a node or a way next needs attention. An event in the heap for any other time is stale.
#[derive(Clone, Copy)]
struct Wake {
    at: Nanos,
    /// It is in the run queue or, for a way, in its target's inbox.
    is_queued: bool,
}

impl Default for Wake {
    fn default() -> Self {
        Self { at: NEVER, is_queued: false }
    }
}

pub struct Worker {
    nodes: Seats<Node>,
    events: Events,
    runnable: VecDeque<u32>,
    /// The ways that have frames for another worker now.
    departing: Vec<u32>,
    /// The nodes that have worked since the last survey of the load.
    busy: Vec<u32>,
    /// The last step has more to do.
    is_paused: bool,
    work_before_step: u64,
    steps_before_instant: u64,
    /// When portals were last served.
    last_served: Nanos,
    /// Nodes that have failed, for the traffic to learn of.
    pub newly_failed: Vec<usize>,
    // Before the tools, whose pool must outlive the frames that wait here.
    remotes: Remotes,
    tools: Tools,
}

impl Worker {
    /// It has no nodes until `extend`. `batch` is the limit that its guests' routers get.
    pub fn new(clock: Clock, pool: Pool, batch: usize) -> Self {
        let outside = Outside {
            ways: Seats::default(),
            touched: Vec::new(),
            log: Log::default(),
            captures: Captures::default(),
            announcements: Vec::new(),
            hotconfigs: BTreeMap::new(),
            files: Files::default(),
            outlets: Outlets::default(),
            portals: Portals::default(),
            clock,
            now: 0,
            shed: 0,
            carried: 0,
        };
        Self {
            nodes: Seats::default(),
            departing: Vec::new(),
            busy: Vec::new(),
            events: Events::default(),
            runnable: VecDeque::new(),
            is_paused: false,
            work_before_step: 0,
            steps_before_instant: 0,
            last_served: 0,
            newly_failed: Vec::new(),
            remotes: Remotes::new(batch),
            tools: Tools {
                outside,
                lag: lag::Lag::default(),
                step: 0,
                step_start: 0,
                work: 0,
                wall: (0, 0),
                batch: Batch::default(),
                wrecks: Vec::new(),
                pool,
            },
        }
    }

    #[inline]
    pub fn now(&self) -> Nanos {
        self.tools.outside.now
    }

    #[inline]
    pub fn clock(&self) -> Clock {
        self.tools.outside.clock
    }

    /// The time as a user sees it. On the real clock it is ahead of `now` while the worker is behind.
    pub fn wall(&self) -> Nanos {
        self.clock().read(self.now())
    }

    pub fn nodes(&self) -> &Seats<Node> {
        &self.nodes
    }

    pub fn wire(&self, way: WayId) -> &Wire {
        &self.tools.outside.ways[way].wire
    }

    pub fn log(&self) -> &Log {
        &self.tools.outside.log
    }

    pub fn add_to_log(&mut self, node: usize, text: String) {
        self.tools.outside.add_to_log(node, text);
    }

    pub fn captures(&self) -> &Captures {
        &self.tools.outside.captures
    }

    pub fn files(&mut self) -> &mut Files {
        &mut self.tools.outside.files
    }

    pub fn outlets(&mut self) -> &mut Outlets {
        &mut self.tools.outside.outlets
    }

    #[inline]
    pub fn hotconfigs(&mut self) -> &mut BTreeMap<usize, String> {
        &mut self.tools.outside.hotconfigs
    }

    #[inline]
    pub fn pool(&mut self) -> &mut Pool {
        &mut self.tools.pool
    }

    #[inline]
    pub fn announcements(&mut self) -> &mut Vec<Announcement> {
        &mut self.tools.outside.announcements
    }

    pub fn lag(&mut self) -> &mut lag::Lag {
        &mut self.tools.lag
    }

    pub fn strain(&self) -> Strain {
        let mut strain = self.tools.lag.strain;
        strain.dropped += self.tools.pool.refusals() + self.tools.outside.shed;
        strain
    }

    /// The least capacity of the queues of a node that is running a router.
    pub fn smallest_queue(&self, node: usize) -> Option<usize> {
        let local = self.nodes[node].router().map(Router::smallest_queue);
        local.or_else(|| self.running_guest(node).map(|guest| guest.smallest_queue))
    }

    pub fn graph(&self, node: usize) -> Option<&Arc<Graph>> {
        let local = self.nodes[node].router().map(Router::graph);
        local.or_else(|| self.running_guest(node).map(|guest| &guest.graph))
    }

    /// What the router of a node that is running one was told of it.
    pub fn info(&self, node: usize) -> Option<&NodeInfo> {
        let local = self.nodes[node].router().map(Router::node);
        local.or_else(|| self.running_guest(node).map(|guest| &guest.info))
    }

    /// Has `successor`, or a guest's copy of it, take over a node. None if the node has failed.
    pub fn hot_swap(&mut self, node: usize, successor: Router) -> Option<Result<(), Vec<Diagnostic>>> {
        if self.nodes[node].is_remote {
            return self.swap_guest(node, successor);
        }
        self.files().hold();
        let outcome = self.lend(node, |router, host| router.hot_swap(host, successor));
        if matches!(outcome, Some(Ok(()))) {
            self.files().release()
        } else {
            self.files().discard()
        }
        outcome
    }

    /// Completes the files of the nodes in this process. Nothing may run afterwards.
    pub fn finish(&mut self) {
        for node in 0..self.nodes.len() {
            self.lend(node, Router::finish);
        }
        self.files().flush();
        *self.outlets() = Outlets::default();
        self.captures().running.iter().for_each(|capture| drop(capture.spool.receipt().tally()));
    }

    /// Initialises a node that runs in this process, and returns its faults. None if it has failed.
    pub fn initialize(&mut self, node: usize) -> Option<Vec<Diagnostic>> {
        self.lend(node, |router, host| router.initialize(host).err().unwrap_or_default())
    }

    /// Calls a handler between steps. None if the node is not running, or fails in the call.
    pub fn call(&mut self, node: usize, call: Call) -> Option<Result<String, String>> {
        if self.nodes[node].is_stopped {
            None
        } else if self.nodes[node].is_remote {
            self.call_remote(node, call)
        } else {
            self.lend(node, |router, host| call.make(router, host))
        }
    }

    /// Calls a handler, without waiting for a guest.
    pub fn post(&mut self, node: usize, call: Call) {
        if self.nodes[node].is_remote {
            self.request(node, &Request::Post(call));
        } else {
            self.call(node, call);
        }
    }

    fn lend<R>(&mut self, node: usize, call: impl FnOnce(&mut Router, Host) -> R) -> Option<R> {
        self.nodes[node].router()?;
        let result = self.nodes[node].call(node, &mut self.tools, call);
        self.newly_failed.extend(result.is_none().then_some(node));
        self.after_turn(node);
        result
    }

    /// When there may next be something to do.
    #[inline]
    pub fn next_event(&self) -> Nanos {
        if self.runnable.is_empty() { self.events.next() } else { self.now() }
    }

    /// A count that grows with the packets that have been handled.
    #[inline]
    pub fn work(&self) -> u64 {
        self.tools.work
    }

    /// Whether anything has happened that traffic, or the lab, must follow up.
    #[inline]
    pub fn has_news(&self) -> bool {
        let Tools { outside, pool, .. } = &self.tools;
        pool.has_news()
            || !outside.announcements.is_empty()
            || !outside.hotconfigs.is_empty()
            || !self.newly_failed.is_empty()
    }

    /// Takes steps on the virtual clock: until it has reached `limit`, there is news, or `work` has got to `enough`.
    pub fn run_until_news(&mut self, limit: Nanos, enough: u64) {
        // A step counts as work, even if it handles no packet.
        for steps in 1.. {
            self.step(limit);
            if self.now() >= limit || self.has_news() || self.work() + steps >= enough {
                break;
            }
        }
    }

    /// Does what is due by `limit` or, if that is far ahead or very much, the first part of it.
    pub fn step(&mut self, limit: Nanos) {
        let is_real = self.clock().is_real();
        let overdue = if is_real { self.tools.wall.0.saturating_sub(MAX_BEHIND).min(limit) } else { 0 };
        if !self.is_paused || overdue > self.now() {
            let start = self.next_event().min(limit);
            let span = if is_real { MAX_DISORDER } else { 0 };
            self.begin_step(start, limit.min(start.saturating_add(span)).max(overdue).max(self.now()));
        }
        let enough = self.tools.work + WORK_PER_CALL;
        while self.tools.work < enough
            && let Some(node) = self.runnable.pop_front()
        {
            self.take_turn(node as usize);
        }
        self.is_paused = !self.runnable.is_empty();
        if !is_real {
            self.stop_stuck_nodes();
        }
    }

    #[inline]
    fn begin_step(&mut self, start: Nanos, horizon: Nanos) {
        if horizon > self.now() {
            self.steps_before_instant = self.tools.step;
        }
        self.work_before_step = self.tools.work;
        self.tools.step += 1;
        (self.tools.step_start, self.tools.outside.now) = (start, horizon);
        if self.events.len() > 2 * (self.nodes.len() + self.tools.outside.ways.len()) {
            self.drop_stale_events();
        }
        while let Some((at, id)) = self.events.take_due(horizon) {
            if self.wake_of(id) == at {
                match id.checked_sub(self.nodes.len()) {
                    None => self.queue_node(id),
                    Some(way) => self.queue_way(way),
                }
            }
        }
    }

    /// By its number in the heap. What is with another worker never wakes here.
    #[inline]
    fn wake_of(&self, id: usize) -> Nanos {
        let wake = match id.checked_sub(self.nodes.len()) {
            None => self.nodes.get(id).map(|node| node.wake),
            Some(way) => self.tools.outside.ways.get(way).map(|way| way.wake),
        };
        wake.map_or(NEVER, |wake| wake.at)
    }

    #[cold]
    fn drop_stale_events(&mut self) {
        self.events.clear();
        for id in 0..self.nodes.len() + self.tools.outside.ways.len() {
            self.events.add(self.wake_of(id), id);
        }
    }

    /// Tells the worker what the machine's clock has just read, which saves it a reading of its own.
    #[inline]
    pub fn set_wall(&mut self, wall: Nanos) {
        self.tools.wall = (wall, self.tools.work);
    }

    /// Does `work` for a node, and counts it towards the node's use of time. On the virtual clock nodes take none.
    #[inline(always)]
    fn timed<R>(&mut self, number: usize, work: impl FnOnce(&mut Self) -> R) -> R {
        let effort = |tools: &Tools| tools.work + tools.outside.carried;
        let began = self.clock().is_real().then(|| (self.nodes[number].usage.begin(), effort(&self.tools)));
        let result = work(self);
        if let Some((timing, before)) = began
            && self.nodes[number].usage.end(timing, effort(&self.tools) - before)
        {
            self.busy.push(number as u32);
        }
        result
    }

    fn take_turn(&mut self, number: usize) {
        self.timed(number, |worker| {
            let node = &mut worker.nodes[number];
            let was_running = node.router.is_some();
            node.wake.is_queued = false;
            if node.is_remote {
                return worker.deliver(number);
            }
            node.take_turn(number, &mut worker.tools);
            if was_running && node.router.is_none() {
                worker.newly_failed.push(number);
            }
        });
        let served = self.nodes[number].inbox.len();
        for index in 0..served {
            let way = self.nodes[number].inbox[index] as usize;
            self.tools.outside.ways[way].wake.is_queued = false;
            self.schedule_way(way);
        }
        match &mut self.nodes[number].inbox {
            inbox if inbox.len() == served => inbox.clear(),
            inbox => drop(inbox.drain(..served)),
        }
        self.after_turn(number);
    }

    /// Sends on what the node has transmitted, and notes when it next wants to run.
    #[inline]
    fn after_turn(&mut self, number: usize) {
        // In the order of the ways, since the order in which elements reached them may depend on batching.
        if self.tools.outside.touched.len() > 1 {
            self.tools.outside.touched.sort_unstable_by(|a, b| b.cmp(a));
        }
        while let Some(id) = self.tools.outside.touched.pop() {
            let way = &mut self.tools.outside.ways[id];
            way.is_touched = false;
            way.wire.commit(false, &mut self.tools.pool);
            self.schedule_way(id);
        }
        let Some(router) = self.nodes[number].router() else { return };
        let mut at = router.next_timer().unwrap_or(NEVER);
        if router.has_tasks() {
            at = at.min(self.wall());
        }
        // What is due just now waits for the next step, so a node that never rests holds nobody back.
        if at < self.now() {
            self.queue_node(number);
        } else if at != self.nodes[number].wake.at {
            self.nodes[number].wake.at = at;
            self.events.add(at, number);
        }
    }

    #[inline(always)]
    fn schedule_way(&mut self, id: WayId) {
        let way = &mut self.tools.outside.ways[id];
        match way.next_due() {
            Some(due) if due <= self.tools.outside.now => self.queue_way(id),
            Some(due) if due != way.wake.at => {
                way.wake.at = due;
                self.events.add(due, self.nodes.len() + id);
            }
            _ => {}
        }
    }

    #[inline]
    fn queue_way(&mut self, id: WayId) {
        let way = &mut self.tools.outside.ways[id];
        let was_queued = std::mem::replace(&mut way.wake, Wake { at: NEVER, is_queued: true }).is_queued;
        let Some(target) = self.nodes.get_mut(way.to.node as usize) else {
            return self.departing.extend((!was_queued).then_some(id as u32));
        };
        if !was_queued {
            target.inbox.push(id as u32);
        }
        if !std::mem::replace(&mut target.wake.is_queued, true) {
            self.runnable.push_back(way.to.node);
        }
    }

    #[inline]
    fn queue_node(&mut self, number: usize) {
        if !std::mem::replace(&mut self.nodes[number].wake, Wake { at: NEVER, is_queued: true }).is_queued {
            self.runnable.push_back(number as u32);
        }
    }
}
