//! One node: its turns if it runs in this process, and its failure.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use click::{Batch, Host, Nanos, Pool, Router, lot, reason};
use proto::message;

use super::Wake;
use super::door::{DOWN, Door, Outside};
use super::drops::Drops;
use super::lag::Lag;
use super::usage::Usage;
use crate::capture::Side;

const TIMERS_PER_TURN: usize = 64;

/// What every turn needs comes first, in few cache lines.
#[repr(C)]
pub struct Node {
    pub(super) is_remote: bool,
    pub(super) wake: Wake,
    /// The ways that have frames for it now.
    pub(super) inbox: Vec<u32>,
    /// The step in which it last ran, and its turns in that step.
    turns: (u64, u64),
    /// The last step in which a timer of its was due at the very horizon.
    timer_step: u64,
    pub(super) is_click: bool,
    pub(super) ways_out: Box<[Option<u32>]>,
    drops: Drops,
    pub usage: Usage,
    /// None if it is remote, or is not running.
    pub(super) router: Option<Router>,
    /// What its guest had dropped when it was last asked.
    pub(super) guest_drops: Vec<message::Drops>,
    /// What it had dropped before it was last stopped.
    former_guest_drops: Vec<message::Drops>,
    /// A user has stopped it, which is no failure.
    pub is_stopped: bool,
    pub failure: Option<String>,
    /// The end of its guest's console, once that has failed.
    pub console: Option<String>,
}

/// What a node's turn uses of its worker.
pub(super) struct Tools {
    pub outside: Outside,
    pub lag: Lag,
    /// The number of this step, and when its earliest event was due.
    pub step: u64,
    pub step_start: Nanos,
    /// The packets that have been handled, with each event counting as some.
    pub work: u64,
    /// A recent reading of the machine's clock, and `work` at that time.
    pub wall: (Nanos, u64),
    pub batch: Batch,
    /// The routers of the nodes that have failed during a stint, whose packets can be counted only after it.
    pub wrecks: Vec<(usize, Router)>,
    // Last, so that the packets in the fields above are dropped before it.
    pub pool: Pool,
}

const WORK_PER_EVENT: u64 = 8;
/// The clock is read again after this much work, which is a few microseconds.
const WORK_PER_READING: u64 = 64;

impl Tools {
    /// Accounts for an event that was due at `due`, and is about to be handled.
    #[inline(always)]
    fn note_event(&mut self, due: Nanos, packets: usize) {
        self.work += WORK_PER_EVENT + packets as u64;
        if self.outside.clock.is_real() {
            self.note_lag(due, packets);
        }
    }

    fn note_lag(&mut self, due: Nanos, packets: usize) {
        if self.work - self.wall.1 >= WORK_PER_READING {
            self.wall = (self.outside.clock.read(self.outside.now), self.work);
        }
        self.lag.record(self.wall.0.saturating_sub(due), packets as u64);
    }

    /// Moves the frames that have come out of a way to `batch`. Returns their port, and when the first was due.
    #[inline(always)]
    pub fn take_arrivals(&mut self, id: usize) -> Option<(usize, Nanos)> {
        let way = &mut self.outside.ways[id];
        let (port, now) = (way.to.port as usize, self.outside.now);
        let cause = if way.landed.is_empty() {
            let cause = way.wire.take(now.saturating_add(way.lead), &mut self.batch, &mut self.pool)?;
            if way.is_tapped {
                self.outside.captures.record(id, Side::Exit, &self.batch, 0);
            }
            way.retime(&mut self.batch, cause);
            cause
        } else {
            way.take_landed(now, &mut self.batch)?
        };
        self.note_event(cause, self.batch.len());
        Some((port, cause))
    }
}

impl Node {
    pub(super) fn new(router: Router, ways_out: Box<[Option<u32>]>, is_click: bool) -> Self {
        let (wake, drops, inbox, turns, timer_step) = Default::default();
        Self {
            router: Some(router),
            is_remote: false,
            wake,
            inbox,
            turns,
            timer_step,
            is_click,
            ways_out,
            drops,
            usage: Usage::default(),
            guest_drops: Vec::new(),
            former_guest_drops: Vec::new(),
            is_stopped: false,
            failure: None,
            console: None,
        }
    }

    /// Gives up the router, which has not run yet, to run elsewhere.
    pub(super) fn leave(&mut self) -> Router {
        self.is_remote = true;
        self.router.take().expect("a node leaves once, before it can fail")
    }

    /// The way to the lab for a remote node.
    pub(super) fn door<'a>(&'a mut self, number: usize, outside: &'a mut Outside) -> Door<'a> {
        Door { outside, node: number, ways_out: &self.ways_out, drops: &mut self.drops, cause: 0 }
    }

    pub(super) fn turns_in(&self, step: u64) -> u64 {
        if self.turns.0 == step { self.turns.1 } else { 0 }
    }

    /// The most that it has ever had.
    pub fn port_count(&self) -> usize {
        self.ways_out.len()
    }

    pub fn is_running(&self) -> bool {
        !self.is_stopped && self.failure.is_none()
    }

    pub fn router(&self) -> Option<&Router> {
        self.router.as_ref()
    }

    /// The element, if any, the reason and the count of each kind of drop.
    pub fn drops(&self) -> impl Iterator<Item = (Option<&str>, &str, u64)> {
        let inside = self.router.iter().flat_map(Router::drops);
        let outside = self
            .drops
            .0
            .iter()
            .map(|(element, reason, packets)| (element.as_deref(), reason.name(), *packets));
        let guest = self
            .guest_drops
            .iter()
            .chain(&self.former_guest_drops)
            .map(|drops| (drops.element.as_deref(), &*drops.reason, drops.packets));
        inside
            .map(|drops| (Some(drops.element), drops.reason.name(), drops.packets))
            .chain(guest)
            .chain(outside)
    }

    /// Calls the router, if there is one, for an event that was due at `cause`.
    #[inline]
    fn lend<R>(
        &mut self,
        number: usize,
        tools: &mut Tools,
        cause: Nanos,
        call: impl FnOnce(&mut Router, Host, &mut Batch) -> R,
    ) -> Option<R> {
        let now = tools.outside.now;
        let mut door = Door {
            outside: &mut tools.outside,
            node: number,
            ways_out: &self.ways_out,
            drops: &mut self.drops,
            cause,
        };
        Some(call(
            self.router.as_mut()?,
            Host { platform: &mut door, pool: &mut tools.pool, now },
            &mut tools.batch,
        ))
    }

    /// A panic in `work` fails this node, and no other.
    #[inline]
    fn guard<R>(
        &mut self,
        number: usize,
        tools: &mut Tools,
        work: impl FnOnce(&mut Self, &mut Tools) -> R,
    ) -> Option<R> {
        let outcome = catch_unwind(AssertUnwindSafe(|| work(self, tools)));
        outcome.map_err(|panic| self.fail(number, tools, describe(&*panic))).ok()
    }

    /// Calls the router, unless the node has failed or now does.
    pub(super) fn call<R>(
        &mut self,
        number: usize,
        tools: &mut Tools,
        call: impl FnOnce(&mut Router, Host) -> R,
    ) -> Option<R> {
        self.guard(number, tools, |node, tools| {
            node.lend(number, tools, tools.outside.now, |router, host, _| call(router, host))
        })?
    }

    /// Runs the tasks and timers that are due, and hands over the frames that have arrived.
    #[inline]
    pub(super) fn take_turn(&mut self, number: usize, tools: &mut Tools) {
        self.turns = (tools.step, self.turns_in(tools.step) + 1);
        if self.inbox.len() > 1 {
            self.inbox.sort_unstable_by_key(|&way| {
                (lot(tools.outside.ways[way as usize].to.seed, tools.outside.now), way)
            });
        }
        if self.router().and_then(|router| router.next_turn(0)).is_some_and(|at| at <= tools.outside.now) {
            self.guard(number, tools, |node, tools| node.run_timers(number, tools));
        }
        for index in 0..self.inbox.len() {
            self.guard(number, tools, |node, tools| node.receive(number, tools, node.inbox[index] as usize));
        }
    }

    #[inline(never)]
    fn run_timers(&mut self, number: usize, tools: &mut Tools) {
        if self.router().is_some_and(Router::has_tasks) {
            tools.work += WORK_PER_EVENT;
            self.lend(number, tools, tools.step_start, |router, host, _| router.run_tasks(host));
        }
        for _ in 0..TIMERS_PER_TURN {
            let deadline = self.router().and_then(Router::next_timer);
            let Some(deadline) = deadline.filter(|&deadline| deadline <= tools.outside.now) else { break };
            // A source that is always due sends one batch in a step, which leaves the lab before the next.
            if deadline == tools.outside.now
                && std::mem::replace(&mut self.timer_step, tools.step) == tools.step
            {
                break;
            }
            let cause = deadline.max(tools.step_start);
            tools.note_event(cause, 1);
            self.lend(number, tools, cause, |router, host, _| router.run_timer(host));
        }
    }

    #[inline]
    fn receive(&mut self, number: usize, tools: &mut Tools, way: usize) {
        let Some((port, cause)) = tools.take_arrivals(way) else { return };
        let taken =
            self.lend(number, tools, cause, |router, host, frames| router.receive(host, port, frames));
        if !tools.batch.is_empty() {
            self.drops.discard(
                if taken.is_some() { reason::NO_READER } else { DOWN },
                &mut tools.batch,
                &mut tools.pool,
            );
        }
    }

    /// For a guest that has been wiped, and counts from nothing again.
    pub(super) fn keep_guest_drops(&mut self) {
        for drops in self.guest_drops.drain(..) {
            let is_alike = |known: &&mut message::Drops| {
                (&known.element, &known.reason) == (&drops.element, &drops.reason)
            };
            match self.former_guest_drops.iter_mut().find(is_alike) {
                Some(known) => known.packets = known.packets.saturating_add(drops.packets),
                None => self.former_guest_drops.push(drops),
            }
        }
    }

    /// Gives up the router. The packets that it held count as dropped.
    pub(super) fn discard_router(&mut self, tools: &mut Tools) {
        tools.pool.exchange();
        let held_before = tools.pool.in_use();
        if let Some(router) = self.router.take() {
            router.drops().for_each(|drops| self.drops.add(Some(drops.element), drops.reason, drops.packets));
            // An element that has panicked may do so again as it is dropped; the first cause is the one to report.
            let _ = catch_unwind(AssertUnwindSafe(|| drop(router)));
        }
        tools.pool.free_batch(&mut tools.batch);
        tools.pool.exchange();
        self.drops.count(DOWN, held_before - tools.pool.in_use());
    }

    /// The packets that a panic has unwound count as dropped too.
    #[cold]
    pub(super) fn fail(&mut self, number: usize, tools: &mut Tools, cause: String) {
        self.drops.count(DOWN, tools.pool.take_strays());
        if tools.pool.is_shared() {
            tools.wrecks.extend(self.router.take().map(|router| (number, router)));
            self.drops.discard(DOWN, &mut tools.batch, &mut tools.pool);
        } else {
            self.discard_router(tools);
        }
        tools.outside.add_to_log(number, format!("stopped: {cause}"));
        self.failure = Some(cause);
    }
}

fn describe(panic: &(dyn Any + Send)) -> String {
    let message =
        panic.downcast_ref::<&str>().copied().or_else(|| panic.downcast_ref::<String>().map(String::as_str));
    format!("an element panicked: {}", message.unwrap_or("no message"))
}
