//! A running lab: its nodes and links, and the traffic that is played on them.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use click::{Limits, Nanos, Pool, Registry};
use proto::message::Call;
use serde::Deserialize;

use crate::clock::{Clock, ClockKind};
use crate::compile::{self, Faults};
use crate::fault::Fault;
use crate::handover::{self, PlannedGuest};
use crate::plan::{Config, Plan};
use crate::routing::Routes;
use crate::traffic::Traffic;
use crate::worker::Worker;

#[derive(Deserialize)]
pub struct Options {
    pub clock: ClockKind,
    /// The most packets in a batch.
    pub batch: Option<usize>,
    /// The most memory for packets.
    pub buffer_bytes: usize,
    pub guests: Vec<PlannedGuest>,
    /// For a check, which builds no guests: the nodes that would be.
    #[serde(default)]
    pub would_be_guests: Vec<usize>,
}

pub struct Network {
    pub plan: Arc<Plan>,
    pub routes: Arc<Routes>,
    pub worker: Worker,
    /// On the real clock, how long has been spent on events.
    pub busy: Nanos,
}

pub struct Lab {
    pub network: Network,
    pub traffic: Traffic,
    /// By node, the configuration that has replaced the plan's.
    pub swapped_in: HashMap<usize, Config>,
    pub registry: Arc<Registry>,
    pub limits: Limits,
    bound_for_xen: HashSet<usize>,
}

impl Options {
    pub fn limits(&self) -> Limits {
        Limits { batch: self.batch.unwrap_or(Limits::default().batch), ..Limits::default() }
    }
}

impl Lab {
    /// Configures every node in this process, also those that are to run elsewhere: that finds their faults before
    /// any guest is built.
    pub fn new(plan: Plan, options: &Options, registry: &Registry) -> Result<Self, Fault> {
        let plan = Arc::new(plan);
        let clock = Clock::start(options.clock, !options.guests.is_empty());
        let routes = Arc::new(Routes::new(plan.clone()));
        handover::prepare_tables(&plan, &routes, &options.guests);
        let guests = options.guests.iter().map(|guest| guest.node);
        let bound_for_xen = guests.chain(options.would_be_guests.iter().copied()).collect();
        let limits = options.limits();
        let routers = compile::routers(&plan, &routes, registry, limits, clock.epoch(), &bound_for_xen)?;
        let worker = Worker::new(&plan, routers, clock, Pool::new(options.buffer_bytes));
        Ok(Self {
            network: Network { plan, routes, worker, busy: 0 },
            traffic: Traffic::default(),
            swapped_in: HashMap::new(),
            registry: Arc::new(registry.clone()),
            limits,
            bound_for_xen,
        })
    }

    /// Initialises every node. Nothing moves in this process until `step`.
    pub fn initialize(&mut self) -> Result<(), Fault> {
        let network = &mut self.network;
        let (plan, began) = (network.plan.clone(), network.worker.wall());
        // The nodes' timers count from now, not from before they were configured.
        network.worker.step(began);
        let guests: Vec<_> = (0..plan.nodes.len()).filter(|&node| network.worker.is_guest(node)).collect();
        guests.iter().for_each(|&node| network.start_guest(node));
        self.check()?;
        self.network.worker.files().release();
        let mut faults = Faults::default();
        for node in guests {
            faults.add(&plan.nodes[node].name, self.network.await_guest(node, began)?);
        }
        faults.into_result()?;
        (0..plan.nodes.len()).try_for_each(|node| self.network.update_sockets(node))
    }

    /// Initialises the nodes that run in this process, and holds back the files that they create.
    pub fn check(&mut self) -> Result<(), Fault> {
        let network = &mut self.network;
        let plan = network.plan.clone();
        network.worker.files().hold();
        let mut faults = Faults::default();
        for (number, node) in plan.nodes.iter().enumerate() {
            if network.worker.nodes()[number].router().is_some() && !self.bound_for_xen.contains(&number) {
                faults.add(
                    &node.name,
                    network.worker.initialize(number).ok_or_else(|| network.stopped(number))?,
                );
            }
        }
        faults.into_result()
    }

    #[inline]
    pub fn next_event(&self) -> Nanos {
        self.network.worker.next_event().min(self.traffic.next_event())
    }

    /// Does the next piece of what is due by `limit`.
    #[inline]
    pub fn step(&mut self, limit: Nanos) {
        self.network.worker.step(limit.min(self.traffic.next_event()));
        self.poll();
    }

    /// Follows up on what nodes have done.
    #[inline]
    pub fn poll(&mut self) {
        self.traffic.poll(&mut self.network);
        if !self.network.worker.hotconfigs().is_empty() {
            self.swap_as_asked();
        }
    }
}

impl Network {
    pub fn stopped(&self, node: usize) -> Fault {
        let (name, node) = (&self.plan.nodes[node].name, &self.worker.nodes()[node]);
        let mut message = format!("node {name} has stopped: {}", node.failure.as_deref().unwrap_or_default());
        message.extend(
            node.console.iter().flat_map(|console| console.lines()).flat_map(|line| ["\n  | ", line]),
        );
        Fault::Lab(message)
    }

    /// Calls a handler of `node` for a user.
    pub fn call_handler(&mut self, node: usize, call: Call) -> Result<String, Fault> {
        let result = self.worker.call(node, call).ok_or_else(|| self.stopped(node))?;
        result.map_err(|problem| Fault::input(format!("{problem} (node {})", self.plan.nodes[node].name)))
    }
}
