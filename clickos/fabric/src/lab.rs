//! A running lab: its nodes and links, and the traffic that is played on them.

use std::sync::Arc;

use click::{Limits, Nanos, Pool, Registry};
use serde::Deserialize;

use crate::clock::{Clock, ClockKind};
use crate::compile::{self, Faults};
use crate::fault::Fault;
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

impl Lab {
    /// Configures and initialises every node. Nothing moves until `step`.
    pub fn new(plan: Plan, options: &Options, registry: &Registry) -> Result<Self, Fault> {
        let plan = Arc::new(plan);
        let clock = Clock::start(options.clock);
        let routes = Arc::new(Routes::new(plan.clone()));
        let limits = Limits { batch: options.batch.unwrap_or(Limits::default().batch), ..Limits::default() };
        let routers = compile::routers(&plan, &routes, registry, limits, clock.epoch())?;
        let mut worker = Worker::new(&plan, routers, clock, Pool::new(options.buffer_bytes));
        // The nodes' timers count from now, not from before they were configured.
        worker.step(worker.wall());
        let mut faults = Faults::default();
        for (number, node) in plan.nodes.iter().enumerate() {
            match worker.call(number, |router, host| router.initialize(host)) {
                Some(Ok(())) => {}
                Some(Err(diagnostics)) => faults.add(&node.name, diagnostics),
                None => return Err(Network::stopped(&plan, &worker, number)),
            }
        }
        faults.into_result()?;
        Ok(Self { network: Network { plan, routes, worker, busy: 0 }, traffic: Traffic::default() })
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
    fn stopped(plan: &Plan, worker: &Worker, node: usize) -> Fault {
        let cause = worker.nodes()[node].failure.as_deref().unwrap_or_default();
        Fault::Lab(format!("node {} has stopped: {cause}", plan.nodes[node].name))
    }

    /// Calls a handler of `node` for a user.
    pub fn call_handler<R>(
        &mut self,
        node: usize,
        call: impl FnOnce(&mut click::Router, click::Host) -> Result<R, String>,
    ) -> Result<R, Fault> {
        let result =
            self.worker.call(node, call).ok_or_else(|| Self::stopped(&self.plan, &self.worker, node))?;
        result.map_err(|problem| Fault::input(format!("{problem} (node {})", self.plan.nodes[node].name)))
    }
}
