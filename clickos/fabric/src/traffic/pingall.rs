//! `pingall`: one echo request for every ordered pair, few enough at a time that none is lost to the others.
//!
//! It goes in rounds, each from a group of sources to a group of targets. The requests for one target are timed to
//! reach it together. So they join into batches as their paths meet, and the replies start as one batch; sent at
//! any other times, every packet of a lab with delays would travel alone, at ten times the cost.

use std::collections::HashMap;

use click::{MICROSECOND, Nanos};
use elements::link::{Qdisc, QueueLimit, wire_bytes};
use elements::traffic::{Flow, TRAFFIC_SOURCE};
use serde_json::{Value, json};

use super::flows::{FlowId, Outcome};
use super::job::{Job, Launcher, Next};
use super::ping::echoes;
use super::spec::Target;
use super::totals::Totals;
use crate::lab::Network;
use crate::plan::Arp;
use crate::routing::Distance;

const MAX_WINDOW: usize = 1 << 16;
/// Enough for good batches, and few enough that their nodes stay in the cache.
const MAX_SOURCES: usize = 64;
/// Each request may wait for ARP, where an ARPQuerier holds 2048 packets, and may bring a query with it.
const DYNAMIC_ARP_WINDOW: usize = 1024;
/// A guest has few buffers, and is slower than the pacing allows for.
const GUEST_WINDOW: usize = 4096;
/// A window of requests takes at most this many seconds to cross the slowest link.
const MAX_BACKLOG: f64 = 0.1;

// The requests are paced so that they run on time. On the virtual clock that keeps those under way within the cache.
/// Work is counted in hops. Sending, answering and receiving a request are worth this many.
const HOPS_PER_REQUEST: u64 = 16;
/// The nanoseconds allowed for a hop, where delays let requests travel in batches and where they do not. That is
/// about twice what one takes, which leaves time to catch up after a stall.
const BATCHED_HOP: f64 = 170.0;
const LONE_HOP: f64 = 600.0;
/// If a batched round has kept the worker busy for more than this part of its time, the next gets longer.
const MAX_LOAD: f64 = 0.85;
/// Without delays the cost varies more from lab to lab, so a round gets longer or shorter to meet this load.
const LONE_LOAD: f64 = 0.55;
/// Without delays all of a request's work falls due at once. This is the most that is allowed for one instant.
const LONE_BURST: f64 = 300_000.0;
/// The worker may be busy with other traffic, so there is a bound on that.
const MAX_SLOWDOWN: f64 = 10.0;
/// The time allowed for setting up a flow, and for each of its requests.
const SET_UP: (Nanos, Nanos) = (30 * MICROSECOND, MICROSECOND / 2);

pub struct Pingall {
    size: u16,
    is_ipv6: bool,
    /// The hosts and routers, and those of them that can send. Neighbours are close, so a group shares its paths.
    members: Vec<usize>,
    sources: Vec<usize>,
    /// How many sources, and how many targets, a round has.
    groups: (usize, usize),
    /// The first source and the first target of the next round.
    next: (usize, usize),
    /// From each source of the round to every node.
    distances: Vec<Vec<Distance>>,
    /// The source of each flow, and its targets in the order of sending.
    flows: HashMap<FlowId, (usize, Vec<usize>)>,
    /// The worker's busy time before the last round, and the time that the round was allowed without a slowdown.
    last_round: Option<(Nanos, f64)>,
    unreachable: Vec<(usize, usize)>,
    totals: Totals,
}

impl Pingall {
    pub fn new(network: &Network, size: u16, is_ipv6: bool) -> Self {
        let mut members = network.routes().nodes_by_nearness();
        members.retain(|&node| !network.plan.nodes[node].kind.is_bridge());
        let window = window(network, size);
        let sources_at_once = window.isqrt().min(MAX_SOURCES);
        Self {
            size,
            is_ipv6,
            sources: members
                .iter()
                .copied()
                .filter(|&node| network.sender(node, &TRAFFIC_SOURCE).is_some())
                .collect(),
            members,
            groups: (sources_at_once, window / sources_at_once),
            next: (0, 0),
            distances: Vec::new(),
            flows: HashMap::new(),
            last_round: None,
            unreachable: Vec::new(),
            totals: Totals::default(),
        }
    }

    /// For each source of the round, when it sends to each of `targets`, counted from the round's start.
    fn timetable(&mut self, network: &Network, targets: &[usize]) -> Vec<Vec<(Nanos, usize)>> {
        let is_real = network.worker.clock().is_real();
        let load =
            self.last_round.filter(|_| is_real).map(|(busy, allowed)| (network.busy - busy) as f64 / allowed);
        let sources = self.distances.len();
        let longest = |target: usize| self.distances.iter().map(|from| from[target].delay).max().unwrap_or(0);
        let mut arrival = targets.iter().map(|&target| longest(target)).max().unwrap_or(0);
        let mut timetable = vec![Vec::new(); sources];
        let mut allowed = 0.0;
        for &target in targets {
            let hops: u64 =
                self.distances.iter().map(|from| 2 * u64::from(from[target].links) + HOPS_PER_REQUEST).sum();
            let is_batched = !is_real || longest(target) as f64 > hops as f64 * BATCHED_HOP;
            let (work, slowdown) = if is_batched {
                (hops as f64 * BATCHED_HOP, load.map_or(1.0, |load| (load / MAX_LOAD).max(1.0)))
            } else {
                (hops as f64 * LONE_HOP, load.map_or(1.0, |load| load / LONE_LOAD))
            };
            let span = (work * slowdown.min(MAX_SLOWDOWN)) as Nanos;
            let bursts = if is_batched { 1 } else { (work / LONE_BURST).ceil() as u64 };
            for ((times, from), turn) in timetable.iter_mut().zip(&self.distances).zip(0..) {
                let burst = turn * bursts / sources as u64;
                times.push((arrival + span * burst / bursts - from[target].delay, target));
            }
            arrival += span;
            allowed += work;
        }
        self.last_round = Some((network.busy, allowed));
        timetable
    }

    fn launch_round(&mut self, launcher: &mut Launcher) -> Result<(), String> {
        let sources: Vec<_> = self.sources[self.next.0..].iter().copied().take(self.groups.0).collect();
        let targets: Vec<_> = self.members[self.next.1..].iter().copied().take(self.groups.1).collect();
        if self.next.1 == 0 {
            self.distances =
                sources.iter().map(|&source| launcher.network.routes().distances(source)).collect();
        }
        self.next.1 += targets.len();
        if self.next.1 == self.members.len() {
            self.next = (self.next.0 + sources.len(), 0);
        }
        let timetable = self.timetable(launcher.network, &targets);
        let set_up = sources.len() as u64
            * (launcher.network.worker.call_time() + SET_UP.0 + SET_UP.1 * targets.len() as u64);
        let start = launcher.soonest() + if launcher.network.worker.clock().is_real() { set_up } else { 0 };
        for (source, mut times) in sources.into_iter().zip(timetable) {
            times.retain(|&(_, target)| target != source);
            times.sort_unstable();
            let (timetable, targets): (Vec<_>, Vec<_>) = times.into_iter().unzip();
            let target = if self.is_ipv6 { Target::Node6 } else { Target::Node };
            let addresses = |&node| launcher.network.addresses(source, target(node));
            let pairs: Vec<_> = targets.iter().map(addresses).collect::<Result<_, _>>()?;
            // One that has been stopped meanwhile is only a target.
            if !pairs.is_empty() && !launcher.network.worker.nodes()[source].is_stopped {
                let flow = launcher
                    .launch(source, Flow { timetable, ..echoes(pairs, self.size, u8::MAX, start) })?;
                self.flows.insert(flow, (source, targets));
            }
        }
        Ok(())
    }
}

/// How many requests may be under way, if all were to meet in one queue.
fn window(network: &Network, size: u16) -> usize {
    let mut window = if network.plan.arp == Arp::Dynamic { DYNAMIC_ARP_WINDOW } else { MAX_WINDOW };
    let frames_per_request = if network.plan.arp == Arp::Dynamic { 2 } else { 1 };
    for settings in (0..2 * network.plan.links.len()).map(|way| network.worker.wire(way).settings()) {
        if settings.mean_bps() > 0 {
            let places = match settings.queue {
                QueueLimit::Packets(packets) => packets,
                QueueLimit::Bytes(bytes) => bytes / u64::from(size),
            };
            // RED drops long before its queue is full.
            let places = if matches!(settings.qdisc, Qdisc::Red { .. }) { places / 16 } else { places };
            let in_time = settings.mean_bps() as f64 * MAX_BACKLOG / (8 * wire_bytes(size.into())) as f64;
            let fragments = usize::from(size).div_ceil(settings.mtu.saturating_sub(20).max(8));
            window = window.min(places.min(in_time as u64) as usize / fragments / frames_per_request);
        }
    }
    for node in 0..network.plan.nodes.len() {
        let queue = network.worker.smallest_queue(node).unwrap_or(usize::MAX);
        window = window.min(queue / frames_per_request);
        if network.worker.is_guest(node) {
            window = window.min(GUEST_WINDOW);
        }
    }
    window.max(1)
}

impl Job for Pingall {
    fn warm_up(&self, network: &Network) {
        self.members.iter().for_each(|&node| network.routes().compute(node));
    }

    fn advance(&mut self, launcher: &mut Launcher) -> Result<Next, String> {
        while self.flows.is_empty() && self.next.0 < self.sources.len() {
            self.launch_round(launcher)?;
        }
        Ok(if self.flows.is_empty() { Next::Done } else { Next::Outcome })
    }

    fn record(&mut self, outcome: Outcome) {
        self.totals.add(&outcome);
        let Some((source, targets)) = self.flows.remove(&outcome.id) else { return };
        for (target, sequence) in
            targets.into_iter().zip(0..outcome.sent.as_ref().map_or(u64::MAX, |sent| sent.packets))
        {
            if !outcome.sinks.iter().any(|(_, arrivals)| arrivals.has(sequence)) {
                self.unreachable.push((source, target));
            }
        }
    }

    fn progress(&self, _: Nanos) -> Option<f64> {
        Some(self.totals.sent as f64 / (self.sources.len() * self.members.len()).max(1) as f64)
    }

    fn figures(&self, network: &Network) -> Value {
        let mut unreachable = self.unreachable.clone();
        unreachable.sort_unstable();
        let name = |node: usize| network.plan.nodes[node].name.as_str();
        let pairs = unreachable.into_iter().map(|(source, target)| json!([name(source), name(target)]));
        self.totals.figures(json!({"unreachable": pairs.collect::<Value>()}))
    }
}
