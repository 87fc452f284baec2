//! Spreads a lab that is too much for one thread over several.
//!
//! The first worker owns the lab. For a stint of some milliseconds it lends busy nodes, with the ways that lead out of
//! them, to workers on other threads. Afterwards it has them all again, so requests and traffic never meet a lab in
//! pieces, and the next stint may divide it differently.
//!
//! The `governor` says how many workers there are to be, and `partition` who gets which node. `loan` moves the nodes, and
//! `stint` keeps the workers in step.

mod governor;
mod helper;
mod loan;
mod partition;
mod stint;

use std::sync::Arc;
use std::time::Instant;

use click::{MILLISECOND, Nanos};
use rustc_hash::FxHashMap;

use super::Worker;
use governor::Governor;
use helper::Helper;
use partition::{Edge, Load, Vertex};
use stint::Stint;

/// The least length of one. The end of a flow, and a node's failure, are noticed only when it is over.
const STINT: Nanos = 10 * MILLISECOND;
/// Dividing a large lab may take one part in this many of the time, and so may beginning and ending stints.
const OVERHEAD_SHARE: Nanos = 40;

pub struct Crew {
    governor: Governor,
    helpers: Vec<Helper>,
    /// By node, the place of its worker.
    places: Arc<Vec<u8>>,
    /// By place, the nodes. Those of the first are not listed.
    shares: Vec<Vec<u32>>,
    next_division: Nanos,
    /// How long the last stint took to begin and to end.
    overhead: Nanos,
    /// The most threads that have worked at once.
    pub most_used: usize,
}

impl Crew {
    pub fn new(max_threads: usize) -> Self {
        Self {
            governor: Governor::new(max_threads.min(u8::MAX.into())),
            helpers: Vec::new(),
            places: Arc::default(),
            shares: Vec::new(),
            next_division: 0,
            overhead: 0,
            most_used: 1,
        }
    }

    /// Tells it that `worker` has worked alone without a pause from `start` until `end`.
    #[inline]
    pub fn note_work(&mut self, worker: &mut Worker, start: Nanos, end: Nanos) {
        self.governor.note_round(end - start, false);
        if self.governor.review(end, worker.tools.outside.carried) && self.governor.threads() == 1 {
            // The next division is to go by what is busy then.
            drop(worker.survey());
            self.shares.clear();
        }
    }

    #[inline]
    pub fn is_wanted(&self, worker: &Worker) -> bool {
        self.governor.threads() > 1 && worker.can_lend()
    }

    /// Runs the lab on several threads: no further than the time `limit`, and not after the clock has reached `until` or
    /// `is_called` has said so.
    pub fn work(
        &mut self,
        worker: &mut Worker,
        limit: Nanos,
        until: Nanos,
        mut is_called: impl FnMut() -> bool,
    ) {
        let threads = self.hire(worker);
        if threads == 1 {
            return;
        }
        let is_stale = self.shares.len() != threads || self.places.len() != worker.nodes.len();
        let is_tapped = |&node: &u32| worker.is_tapped(node);
        let hides_capture =
            !worker.captures().running.is_empty() && self.shares.iter().flatten().any(is_tapped);
        if is_stale || hides_capture || worker.wall() >= self.next_division {
            self.divide(worker, threads);
        }
        let began = worker.wall();
        let stint = Arc::new(Stint::new(self.places.clone(), threads, self.governor.skew()));
        let mut member = worker.lend_to(&self.helpers[..threads - 1], &stint, &self.shares);
        let start = worker.wall();
        let until = until.min(start + STINT.max(OVERHEAD_SHARE * (self.overhead + stint.skew)));
        worker.lead(&mut member, limit, |round, is_held_back| {
            self.governor.note_round(round.end - round.start, is_held_back);
            round.end < until && !is_called()
        });
        let end = worker.wall();
        worker.take_back(&self.helpers[..threads - 1], member.stand_ins);
        // A stall of the machine must not make the stints long.
        self.overhead =
            (start - began + worker.wall() - end).min(2 * self.overhead + STINT / OVERHEAD_SHARE) / 2;
        self.most_used = self.most_used.max(threads);
        self.governor.review(worker.wall(), worker.tools.outside.carried);
    }

    /// Returns how many threads there are to work with.
    fn hire(&mut self, worker: &Worker) -> usize {
        while self.helpers.len() + 1 < self.governor.threads() {
            match Helper::start(worker.clock()) {
                Ok(helper) => self.helpers.push(helper),
                Err(_) => self.governor = Governor::new(self.helpers.len() + 1),
            }
        }
        self.governor.threads()
    }

    fn divide(&mut self, worker: &mut Worker, threads: usize) {
        let began = Instant::now();
        let (nodes, load) = worker.survey();
        let present = (self.shares.len() == threads).then(|| {
            nodes.iter().map(|&node| self.places.get(node as usize).copied().unwrap_or(0)).collect()
        });
        let mut places = vec![0; worker.nodes.len()];
        self.shares = vec![Vec::new(); threads];
        for (&node, place) in nodes.iter().zip(partition::divide(&load, threads, present)) {
            places[node as usize] = place;
            self.shares[usize::from(place)].extend((place > 0).then_some(node));
        }
        self.places = Arc::new(places);
        self.next_division =
            worker.wall() + (STINT / 2).max(OVERHEAD_SHARE * began.elapsed().as_nanos() as Nanos);
    }
}

impl Worker {
    /// The kernel's descriptors are served by one thread, which would then be the limit.
    fn can_lend(&self) -> bool {
        self.runnable.is_empty()
            && self.tools.outside.portals.descriptor().is_none()
            && !self.remotes.has_netmap()
            && !self.remotes.are_congested()
    }

    /// The nodes that have worked since the last survey, and their load.
    fn survey(&mut self) -> (Vec<u32>, Load) {
        let nodes = std::mem::take(&mut self.busy);
        let vertex_of: FxHashMap<_, _> = nodes.iter().copied().zip(0..).collect();
        let mut load = Load::default();
        for (from, &number) in nodes.iter().enumerate() {
            let is_pinned = self.is_tapped(number);
            let node = &mut self.nodes[number as usize];
            load.vertices.push(Vertex { time: node.usage.survey(), is_pinned });
            for &id in node.ways_out.iter().flatten() {
                let way = &mut self.tools.outside.ways[id as usize];
                let total = way.wire.counts().packets;
                let packets = (total - std::mem::replace(&mut way.surveyed, total)) as f64;
                let to = vertex_of.get(&way.to.node).filter(|_| packets > 0.0);
                load.edges.extend(to.map(|&to| Edge { from, to, packets }));
            }
        }
        (nodes, load)
    }

    /// Whether a capture sees what the node sends. Only the first worker has the captures.
    fn is_tapped(&self, node: u32) -> bool {
        self.nodes[node as usize]
            .ways_out
            .iter()
            .flatten()
            .any(|&way| self.tools.outside.ways[way as usize].is_tapped)
    }
}
