//! One in-process node: its turns, and its failure.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use click::{Batch, Host, Nanos, Pool, Reason, Router};

use super::Wake;
use super::door::{DOWN, Door, Drops, Outside};
use super::lag::Lag;
use super::log::Line;

/// The most timers in one turn, and the most rounds of tasks after one event, beyond those that its packets need.
const TIMERS_PER_TURN: usize = 64;
const ROUNDS_PER_EVENT: usize = 16;
/// A packet may pass several queues, each emptied by a task one packet at a time.
const ROUNDS_PER_PACKET: usize = 4;

/// No element reads the interface that the frame arrived on.
const NO_READER: Reason = Reason(&"no_reader");

pub struct Node {
    /// None once it has failed.
    pub(super) router: Option<Router>,
    pub(super) wake: Wake,
    /// The ways that have frames for it now.
    pub(super) inbox: Vec<u32>,
    /// The step in which it last ran, and its turns in that step.
    pub(super) turns: (u64, u32),
    ways_out: Box<[Option<u32>]>,
    drops: Drops,
    pub failure: Option<String>,
}

/// What a node's turn uses of its worker.
pub(super) struct Tools {
    pub outside: Outside,
    pub lag: Lag,
    /// When the earliest event of this step was due.
    pub step_start: Nanos,
    /// A recent reading of the machine's clock, and how much work has been done since.
    pub wall: (Nanos, usize),
    pub batch: Batch,
    // Last, so that the packets in the fields above are dropped before it.
    pub pool: Pool,
}

/// The clock is read again after this many packets, with each event counting as some. That is a few microseconds.
const WORK_PER_READING: usize = 64;
const WORK_PER_EVENT: usize = 8;

#[inline]
fn note_lag(lag: &mut Lag, (wall, work): &mut (Nanos, usize), outside: &Outside, due: Nanos, packets: usize) {
    if outside.clock.is_real() {
        *work += WORK_PER_EVENT + packets;
        if *work >= WORK_PER_READING {
            (*wall, *work) = (outside.clock.read(outside.now), 0);
        }
        lag.record(wall.saturating_sub(due), packets as u64);
    }
}

impl Node {
    pub(super) fn new(router: Router, ways_out: Box<[Option<u32>]>) -> Self {
        let (wake, drops) = (Wake::default(), Drops::default());
        Self { router: Some(router), wake, inbox: Vec::new(), turns: (0, 0), ways_out, drops, failure: None }
    }

    pub fn router(&self) -> Option<&Router> {
        self.router.as_ref()
    }

    /// The element, if any, the reason and the count of each kind of drop.
    pub fn drops(&self) -> impl Iterator<Item = (Option<&str>, Reason, u64)> {
        let inside = self.router.iter().flat_map(Router::drops);
        let outside =
            self.drops.0.iter().map(|(element, reason, packets)| (element.as_deref(), *reason, *packets));
        inside.map(|drops| (Some(drops.element), drops.reason, drops.packets)).chain(outside)
    }

    /// Calls the router, unless the node has failed. A panic fails this node, and no other.
    pub(super) fn call<R>(
        &mut self,
        number: usize,
        tools: &mut Tools,
        call: impl FnOnce(&mut Router, Host) -> R,
    ) -> Option<R> {
        let router = self.router.as_mut()?;
        let now = tools.outside.now;
        let mut door = Door {
            outside: &mut tools.outside,
            node: number,
            ways_out: &self.ways_out,
            drops: &mut self.drops,
            cause: now,
        };
        let host = Host { platform: &mut door, pool: &mut tools.pool, now };
        catch_unwind(AssertUnwindSafe(|| call(router, host)))
            .map_err(|panic| self.fail(number, tools, describe(&*panic)))
            .ok()
    }

    /// Runs the timers that are due, hands over the frames that have arrived, and runs the tasks that these wake.
    #[inline]
    pub(super) fn take_turn(&mut self, number: usize, tools: &mut Tools) {
        if let Err(panic) = catch_unwind(AssertUnwindSafe(|| self.run_events(number, tools))) {
            self.fail(number, tools, describe(&*panic));
        }
        if self.router.is_none() {
            for &way in &self.inbox {
                tools.outside.ways[way as usize].wire.take(tools.outside.now, &mut tools.batch);
                self.drops.discard(DOWN, &mut tools.batch, &mut tools.pool);
            }
        }
    }

    #[inline]
    fn run_events(&mut self, number: usize, tools: &mut Tools) {
        let Some(router) = &mut self.router else { return };
        let Tools { outside, lag, step_start, wall, batch, pool } = tools;
        let now = outside.now;
        let mut door = Door {
            outside,
            node: number,
            ways_out: &self.ways_out,
            drops: &mut self.drops,
            cause: *step_start,
        };
        router.run_tasks(Host { platform: &mut door, pool, now }, ROUNDS_PER_EVENT);
        for _ in 0..TIMERS_PER_TURN {
            let Some(deadline) = router.next_timer().filter(|&deadline| deadline <= now) else { break };
            door.cause = deadline.max(*step_start);
            note_lag(lag, wall, door.outside, door.cause, 1);
            router.run_timer(Host { platform: &mut door, pool, now });
            router.run_tasks(Host { platform: &mut door, pool, now }, ROUNDS_PER_EVENT);
        }
        for &way in &self.inbox {
            let way = &mut door.outside.ways[way as usize];
            let port = way.target_port as usize;
            way.wire.take(now, batch);
            let Some(first) = batch.first() else { continue };
            let packets = batch.len();
            door.cause = first.due();
            note_lag(lag, wall, door.outside, door.cause, packets);
            router.receive(Host { platform: &mut door, pool, now }, port, batch);
            if !batch.is_empty() {
                door.drops.discard(NO_READER, batch, pool);
            }
            router.run_tasks(
                Host { platform: &mut door, pool, now },
                ROUNDS_PER_EVENT + ROUNDS_PER_PACKET * packets,
            );
        }
    }

    /// Stops the node for good. The packets that it held count as dropped.
    #[cold]
    pub(super) fn fail(&mut self, number: usize, tools: &mut Tools, cause: String) {
        let held_before = tools.pool.in_use();
        if let Some(router) = self.router.take() {
            self.drops.0.extend(
                router.drops().map(|drops| (Some(drops.element.into()), drops.reason, drops.packets)),
            );
            // An element that has panicked may do so again as it is dropped; the first cause is the one to report.
            let _ = catch_unwind(AssertUnwindSafe(|| drop(router)));
        }
        tools.pool.free_batch(&mut tools.batch);
        tools.pool.exchange();
        self.drops.count(DOWN, held_before - tools.pool.in_use());
        tools.outside.log.add(Line {
            time_ns: tools.outside.now,
            node: number,
            text: format!("stopped: {cause}"),
        });
        self.failure = Some(cause);
    }
}

fn describe(panic: &(dyn Any + Send)) -> String {
    let message =
        panic.downcast_ref::<&str>().copied().or_else(|| panic.downcast_ref::<String>().map(String::as_str));
    format!("an element panicked: {}", message.unwrap_or("no message"))
}
