//! A node of a lab. The fabric gives it its configuration, its frames and its users' handler calls.
//!
//! Like the fabric's worker it goes in steps, so that after a stall its queues see events in the order of their times.

mod door;
mod routes;

use alloc::string::String;
use alloc::sync::Arc;
use alloc::vec::Vec;

use click::lang::Diagnostic;
use click::{Batch, Graph, Host, Layout, Limits, Nanos, NodeInfo, Pool, Reason, Registry, Router, reason};
use elements::link::{MAX_BEHIND, MAX_DISORDER, Pacer};
use proto::message::{Drops, FromGuest, Node, Reply, Request, decode};
use proto::{Incoming, Wanted};

use crate::heap;
use door::{Door, sensible};
use routes::RouteTable;

const TIMERS_PER_STEP: usize = 64;
/// The fabric hears of progress after this many packets, however many more are waiting.
const PACKETS_PER_TURN: u32 = 256;

struct Guest<'a> {
    registry: &'a Registry,
    limits: Limits,
    door: Door,
    layout: Option<Layout>,
    /// Configured, and not yet started.
    waiting: Option<Router>,
    router: Option<Router>,
    /// When the earliest event of the last step was due.
    step_start: Nanos,
    batch: Batch,
    /// Frames that reached no element.
    drops: [(Reason, u64); 2],
    refusals_reported: u64,
    pool: Pool,
}

pub fn serve(memory: usize, registry: &Registry, limits: Limits) -> ! {
    let mut guest = Guest {
        registry,
        limits,
        door: Door::open(memory),
        layout: None,
        waiting: None,
        router: None,
        step_start: 0,
        batch: Batch::default(),
        drops: [(reason::OVERLOAD, 0), (reason::NO_READER, 0)],
        refusals_reported: 0,
        pool: Pool::new(0),
    };
    loop {
        guest.take_turn();
        guest.report();
        guest.door.publish();
        guest.door.wait(Wanted::Records, guest.next_turn());
    }
}

fn info(node: Node) -> NodeInfo {
    NodeInfo {
        seed: node.seed,
        epoch: node.epoch,
        standalone: false,
        // The port after the interfaces is for the node's own addresses.
        routes: node.routes.map(|routes| Arc::new(RouteTable::new(routes, node.interfaces.len() + 1)) as _),
        interfaces: node.interfaces.into_owned(),
        stations: None,
    }
}

impl Guest<'_> {
    fn next_turn(&self) -> Option<Nanos> {
        self.router.as_ref()?.next_turn(self.door.now)
    }

    fn lend<R>(&mut self, cause: Nanos, call: impl FnOnce(&mut Router, Host, &mut Batch) -> R) -> Option<R> {
        self.door.cause = cause;
        let host = Host { now: self.door.now, platform: &mut self.door, pool: &mut self.pool };
        Some(call(self.router.as_mut()?, host, &mut self.batch))
    }

    fn peek(&self) -> Option<Incoming> {
        sensible(self.door.channel.peek())
    }

    fn take_turn(&mut self) {
        sensible(self.door.channel.refresh());
        let wall = self.door.clock.read();
        loop {
            self.step(wall);
            if self.door.now >= wall || self.door.report.packets >= PACKETS_PER_TURN {
                return;
            }
        }
    }

    fn step(&mut self, wall: Nanos) {
        let arrival = self.peek().filter(|next| next.is_frame()).map(Incoming::due);
        // A timer that was set for a time long past has been due only since the step that set it.
        let turn = self.next_turn().map(|turn| turn.max(self.step_start));
        let start = turn.into_iter().chain(arrival).fold(wall, Nanos::min);
        self.step_start = start;
        // Where nothing is stored, order does not matter, and all that is due goes in large batches.
        let has_queues = self.router.as_ref().is_some_and(|router| router.smallest_queue() < usize::MAX);
        let horizon = if has_queues { wall.min(start + MAX_DISORDER) } else { wall };
        self.door.now = horizon.max(wall.saturating_sub(MAX_BEHIND)).max(self.door.now);
        self.run_timers(start, wall);
        while let Some(next) = self.peek().filter(|_| self.door.report.packets < PACKETS_PER_TURN) {
            if !next.is_frame() {
                if let Some(request) = sensible(self.door.channel.take_piece(next)) {
                    self.answer(sensible(decode(&request)));
                }
            } else if next.due() <= self.door.now || self.door.now >= wall {
                self.receive(next, wall);
            } else {
                break;
            }
        }
    }

    fn note(&mut self, due: Nanos, wall: Nanos, packets: usize) {
        self.door.report.packets += packets as u32;
        self.door.report.lag = self.door.report.lag.max(wall.saturating_sub(due));
    }

    fn run_timers(&mut self, start: Nanos, wall: Nanos) {
        if self.router.as_ref().is_some_and(Router::has_tasks) {
            self.lend(start, |router, host, _| router.run_tasks(host));
        }
        for _ in 0..TIMERS_PER_STEP {
            let deadline = self.router.as_ref().and_then(Router::next_timer);
            let Some(deadline) = deadline.filter(|&deadline| deadline <= self.door.now) else { break };
            self.note(deadline.max(start), wall, 1);
            self.lend(deadline.max(start), |router, host, _| router.run_timer(host));
            // A source that is always due sends one batch in a step.
            if deadline == self.door.now {
                break;
            }
        }
    }

    /// Hands over `first`, and the frames for the same port that follow it and are due.
    fn receive(&mut self, first: Incoming, wall: Nanos) {
        let (port, horizon) = (first.port(), self.door.now.max(first.due()));
        let mut taken = 0;
        let mut next = Some(first);
        while let Some(frame) = next {
            match self.door.channel.take_frame(frame, &mut self.pool) {
                Some(packet) => self.batch.push(packet),
                None => self.drops[0].1 += 1,
            }
            // The fabric has counted it already.
            self.pool.count_elsewhere(frame.tag(), -1);
            taken += 1;
            let belongs = |next: &Incoming| next.is_frame() && next.port() == port && next.due() <= horizon;
            next = self.peek().filter(belongs).filter(|_| taken < click::MAX_BATCH);
        }
        self.note(first.due(), wall, taken);
        self.lend(first.due(), |router, host, frames| router.receive(host, port, frames));
        self.drops[1].1 += self.batch.len() as u64;
        self.pool.free_batch(&mut self.batch);
    }

    fn answer(&mut self, request: Request) {
        let mut call = |call: proto::message::Call| {
            let result = self.lend(self.door.now, |router, host, _| call.make(router, host));
            result.unwrap_or_else(|| Err("the node has not started".into()))
        };
        let reply = match request {
            Request::Graph(layout) => return self.layout = Some(layout.into_owned()),
            Request::Configure(node) => Reply::Configured(self.configure(node).err().unwrap_or_default()),
            Request::Start { clock, links } => {
                self.door.clock = clock;
                self.door.pacers = links.into_iter().map(Pacer::new).collect();
                Reply::Started(self.start().err().unwrap_or_default(), clock.read())
            }
            Request::Link { port, pace } => {
                self.door.pacers.resize_with(self.door.pacers.len().max(port + 1), || Pacer::new(pace));
                return self.door.pacers[port].configure(pace);
            }
            Request::Call(request) => Reply::Called(call(request)),
            Request::Post(request) => return drop(call(request)),
            Request::Wipe => {
                self.report();
                (self.router, self.door.now, self.refusals_reported) = (None, 0, 0);
                self.drops.iter_mut().for_each(|drops| drops.1 = 0);
                self.pool = Pool::new(0);
                Reply::Wiped
            }
            Request::Swap(layout, node) => Reply::Swapped(self.swap(layout.into_owned(), node)),
            Request::Update(node) => {
                return self
                    .lend(self.door.now, |router, host, _| router.update_node(host, info(node)))
                    .unwrap_or(());
            }
            Request::Nothing => return,
            Request::Drops => Reply::Drops(self.list_drops()),
        };
        self.report();
        self.door.send(&FromGuest::Reply(reply));
    }

    fn router_for(&mut self, layout: Layout, node: Node) -> Result<Router, Vec<Diagnostic>> {
        self.limits.batch = node.batch;
        Router::new(Arc::new(Graph::from_layout(layout, self.registry)?), info(node), self.limits)
    }

    fn configure(&mut self, node: Node) -> Result<(), Vec<Diagnostic>> {
        let layout = self.layout.take().expect("the graph comes first");
        self.waiting = Some(self.router_for(layout, node)?);
        Ok(())
    }

    fn swap(&mut self, layout: Layout, node: Node) -> Result<(), Vec<Diagnostic>> {
        let successor = self.router_for(layout, node)?;
        self.lend(self.door.now, |router, host, _| router.hot_swap(host, successor)).unwrap_or(Ok(()))
    }

    fn start(&mut self) -> Result<(), Vec<Diagnostic>> {
        // The rest is for tables that grow, and for messages.
        self.pool = Pool::new(heap::free_bytes() / 4 * 3);
        self.router = self.waiting.take();
        self.door.now = self.door.clock.read();
        self.step_start = self.door.now;
        self.lend(self.door.now, |router, host, _| router.initialize(host)).unwrap_or(Ok(()))
    }

    fn list_drops(&self) -> Vec<Drops> {
        let inside = self.router.iter().flat_map(Router::drops);
        let inside = inside.map(|drops| (Some(drops.element), drops.reason, drops.packets));
        let outside =
            self.drops.iter().filter(|drops| drops.1 > 0).map(|&(reason, packets)| (None, reason, packets));
        let describe = |(element, reason, packets): (Option<&str>, Reason, u64)| Drops {
            element: element.map(String::from),
            reason: reason.name().into(),
            packets,
        };
        inside.chain(outside).map(describe).collect()
    }

    fn report(&mut self) {
        let mut report = core::mem::take(&mut self.door.report);
        report.tags.extend(self.pool.take_counts().map(|(tag, change)| (tag.0, change)));
        report.refusals =
            self.pool.refusals() - core::mem::replace(&mut self.refusals_reported, self.pool.refusals());
        if report.packets > 0
            || report.refusals > 0
            || !report.tags.is_empty()
            || !report.announcements.is_empty()
        {
            self.door.send(&FromGuest::Report(report));
        }
    }
}
