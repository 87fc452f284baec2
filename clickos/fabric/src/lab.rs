//! A running lab: its nodes and links, and the traffic that is played on them.

use std::sync::Arc;

use click::{Limits, Nanos, Pool, Registry};
use proto::message::Call;
use serde::Deserialize;

use crate::clock::{Clock, ClockKind};
use crate::compile::{self, Faults};
use crate::fault::Fault;
use crate::handover::{self, PlannedGuest};
use crate::plan::Plan;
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
        let routers = compile::routers(&plan, &routes, registry, options.limits(), clock.epoch())?;
        let worker = Worker::new(&plan, routers, clock, Pool::new(options.buffer_bytes));
        Ok(Self { network: Network { plan, routes, worker, busy: 0 }, traffic: Traffic::default() })
    }

    /// Initialises every node. Nothing moves in this process until `step`.
    pub fn initialize(&mut self) -> Result<(), Fault> {
        let network = &mut self.network;
        let (plan, began) = (network.plan.clone(), network.worker.wall());
        // The nodes' timers count from now, not from before they were configured.
        network.worker.step(began);
        let guests: Vec<_> = (0..plan.nodes.len()).filter(|&node| network.worker.is_guest(node)).collect();
        guests.iter().for_each(|&node| network.start_guest(node));
        let mut faults = Faults::default();
        for (number, node) in plan.nodes.iter().enumerate() {
            if network.worker.nodes()[number].router().is_some() {
                faults.add(
                    &node.name,
                    network.worker.initialize(number).ok_or_else(|| network.stopped(number))?,
                );
            }
        }
        for node in guests {
            faults.add(&plan.nodes[node].name, network.await_guest(node, began)?);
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
        self.traffic.poll(&mut self.network);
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
