//! `pingall`: one echo request for every ordered pair, few enough at a time that none is lost to the others.

use std::collections::HashMap;
use std::ops::Range;

use click::{MICROSECOND, Nanos};
use elements::link::{QueueLimit, wire_bytes};
use serde_json::{Value, json};

use super::flows::{FlowId, Outcome};
use super::job::{Job, LEAD, Launcher, Next};
use super::ping::echoes;
use super::spec::Target;
use super::totals::Totals;
use crate::lab::Network;
use crate::plan::{Arp, Kind};

/// One source sends to this many targets at once.
const BURST: usize = 128;
const MAX_WINDOW: usize = 8192;
/// Each request may wait for ARP, where an ARPQuerier holds 2048 packets, and may bring a query with it.
const DYNAMIC_ARP_WINDOW: usize = 1024;
/// A window of requests takes at most this many seconds to cross the slowest link.
const MAX_BACKLOG: f64 = 0.1;
/// On the real clock, the part of a core that the requests are paced to take, so that they run on time.
const LOAD: f64 = 0.6;
/// Bounds the estimate of a request's cost, which counts other traffic's work too. It is also the first estimate.
const MAX_COST: Nanos = 50 * MICROSECOND;

pub struct Pingall {
    size: u16,
    /// The hosts and routers.
    members: Vec<usize>,
    /// Indices into `members`: the sources that have not begun, last first; and the one that has, with its next target.
    waiting: Vec<usize>,
    current: Option<(usize, usize)>,
    pairs: u64,
    window: usize,
    bursts: HashMap<FlowId, (usize, Range<usize>)>,
    in_flight: usize,
    next_burst: Nanos,
    /// The worker's busy time at the start.
    busy_before: Option<Nanos>,
    unreachable: Vec<(usize, usize)>,
    totals: Totals,
}

impl Pingall {
    pub fn new(network: &mut Network, size: u16) -> Self {
        let nodes = &network.plan.nodes;
        let members: Vec<_> = (0..nodes.len()).filter(|&node| nodes[node].kind != Kind::Bridge).collect();
        let can_send =
            |&member: &usize| members.len() > 1 && network.traffic_source(members[member]).is_some();
        let waiting: Vec<_> = (0..members.len()).rev().filter(can_send).collect();
        members.iter().for_each(|&node| network.routes.compute(node));
        Self {
            size,
            pairs: (waiting.len() * members.len().saturating_sub(1)) as u64,
            members,
            waiting,
            current: None,
            window: window(network, size),
            bursts: HashMap::new(),
            in_flight: 0,
            next_burst: 0,
            busy_before: None,
            unreachable: Vec::new(),
            totals: Totals::default(),
        }
    }

    /// The node at a place among the targets of the member `source`, which are all the others.
    fn target(&self, source: usize, place: usize) -> usize {
        self.members[place + usize::from(place >= source)]
    }

    /// How long to leave the worker for one request.
    fn spacing(&mut self, network: &Network) -> Nanos {
        let busy = network.busy - *self.busy_before.get_or_insert(network.busy);
        let cost = busy.checked_div(self.totals.sent).unwrap_or(MAX_COST).min(MAX_COST);
        if network.worker.clock().is_real() { (cost as f64 / LOAD) as Nanos } else { 0 }
    }
}

/// How many requests may be under way, if all were to meet in one queue.
fn window(network: &mut Network, size: u16) -> usize {
    let mut window = if network.plan.arp == Arp::Dynamic { DYNAMIC_ARP_WINDOW } else { MAX_WINDOW };
    let frames_per_request = if network.plan.arp == Arp::Dynamic { 2 } else { 1 };
    for settings in (0..2 * network.plan.links.len()).map(|way| network.worker.wire(way).settings()) {
        if settings.rate_bps > 0 {
            let places = match settings.queue {
                QueueLimit::Packets(packets) => packets,
                QueueLimit::Bytes(bytes) => bytes / u64::from(size),
            };
            let in_time = settings.rate_bps as f64 * MAX_BACKLOG / (8 * wire_bytes(size.into())) as f64;
            let fragments = usize::from(size).div_ceil(settings.mtu.saturating_sub(20).max(8));
            window = window.min(places.min(in_time as u64) as usize / fragments / frames_per_request);
        }
    }
    for node in 0..network.plan.nodes.len() {
        let capacity = network.worker.call(node, |router, host| {
            let is_queue =
                |class: &click::Class| class.handlers.iter().any(|handler| handler.name == "capacity");
            let queues = router.graph().elements().filter(|(_, class)| is_queue(class));
            let handlers: Vec<_> = queues.map(|(name, _)| format!("{name}.capacity")).collect();
            let click::Host { platform, pool, now } = host;
            let read = |handler: &String| {
                router.read(click::Host { platform, pool, now }, handler).ok()?.trim().parse::<usize>().ok()
            };
            handlers.iter().filter_map(read).min()
        });
        window = window.min(capacity.flatten().map_or(usize::MAX, |capacity| capacity / frames_per_request));
    }
    window.max(1)
}

impl Job for Pingall {
    fn advance(&mut self, launcher: &mut Launcher) -> Result<Next, String> {
        let targets = self.members.len().saturating_sub(1);
        while let Some((source, first)) =
            self.current.or_else(|| self.waiting.pop().map(|source| (source, 0)))
        {
            self.current = Some((source, first));
            let places = first..targets.min(first + BURST.min(self.window));
            if self.in_flight + places.len() > self.window {
                return Ok(Next::Outcome);
            }
            if self.next_burst > launcher.soonest() {
                return Ok(Next::At(self.next_burst - LEAD));
            }
            let node = self.members[source];
            let addresses =
                |place| launcher.network.addresses(node, Target::Node(self.target(source, place)));
            let pairs = places.clone().map(addresses).collect::<Result<_, _>>()?;
            let start = launcher.soonest();
            let flow = launcher.launch(node, echoes(pairs, self.size, u8::MAX, start))?;
            self.next_burst = start + self.spacing(launcher.network) * places.len() as u64;
            self.in_flight += places.len();
            self.current = (places.end < targets).then_some((source, places.end));
            self.bursts.insert(flow, (source, places));
        }
        Ok(if self.bursts.is_empty() { Next::Done } else { Next::Outcome })
    }

    fn record(&mut self, outcome: Outcome) {
        self.totals.add(&outcome);
        let Some((source, places)) = self.bursts.remove(&outcome.id) else { return };
        self.in_flight -= places.len();
        for (place, sequence) in places.zip(0..outcome.sent.packets) {
            if !outcome.sinks.iter().any(|(_, arrivals)| arrivals.has(sequence)) {
                self.unreachable.push((self.members[source], self.target(source, place)));
            }
        }
    }

    fn progress(&self, _: Nanos) -> Option<f64> {
        Some(self.totals.sent as f64 / self.pairs.max(1) as f64)
    }

    fn figures(&self, network: &Network) -> Value {
        let mut unreachable = self.unreachable.clone();
        unreachable.sort_unstable();
        let name = |node: usize| network.plan.nodes[node].name.as_str();
        let pairs = unreachable.into_iter().map(|(source, target)| json!([name(source), name(target)]));
        self.totals.figures(json!({"unreachable": pairs.collect::<Value>()}))
    }
}
