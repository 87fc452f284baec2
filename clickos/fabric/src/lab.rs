//! A running lab: its nodes and links, and the traffic that is played on them.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use click::{Limits, Nanos, Pool, Registry};
use proto::message::Call;
use serde::Deserialize;

use crate::briefing::Briefing;
use crate::clock::{Clock, ClockKind};
use crate::compile::{self, Faults};
use crate::cores;
use crate::fault::Fault;
use crate::handover::{self, PlannedGuest};
use crate::plan::{Config, Link, Plan};
use crate::programs::{News, Programs, Purpose};
use crate::routing::Routes;
use crate::traffic::Traffic;
use crate::worker::{Crew, Worker};

#[derive(Deserialize)]
pub struct Options {
    pub clock: ClockKind,
    /// The most packets in a batch.
    pub batch: Option<usize>,
    pub threads: Option<usize>,
    /// The most memory for packets.
    pub buffer_bytes: usize,
    pub guests: Vec<PlannedGuest>,
    /// What the programs of hosts preload.
    pub library: PathBuf,
    /// For a check, which builds no guests: the nodes that would be.
    #[serde(default)]
    pub would_be_guests: Vec<usize>,
}

pub struct Network {
    pub plan: Arc<Plan>,
    pub briefing: Briefing,
    /// By link, whether it has been set down.
    pub cut: Vec<bool>,
    pub bound_for_xen: HashSet<usize>,
    pub worker: Worker,
    pub programs: Programs,
    /// On the real clock, how long has been spent on events.
    pub busy: Nanos,
}

pub struct Lab {
    pub network: Network,
    pub traffic: Traffic,
    pub crew: Crew,
    /// By node, the configuration that has replaced the plan's.
    pub swapped_in: HashMap<usize, Config>,
    pub registry: Arc<Registry>,
    pub limits: Limits,
}

impl Options {
    pub fn limits(&self) -> Limits {
        Limits { batch: self.batch.unwrap_or(Limits::default().batch), ..Limits::default() }
    }

    /// Unless it is given: the cores that this process may use, or half of them where guests need cores too.
    fn max_threads(&self) -> usize {
        self.threads.unwrap_or(if self.guests.is_empty() {
            cores::usable()
        } else {
            (cores::usable() / 2).max(1)
        })
    }
}

/// By link, whether it carries frames.
pub fn carriers(plan: &Plan, cut: &[bool], is_stopped: impl Fn(usize) -> bool) -> Vec<bool> {
    let is_dead = |link: &Link| link.removed || link.ends.iter().any(|end| is_stopped(end.node));
    plan.links.iter().zip(cut).map(|(link, &is_cut)| !is_cut && !is_dead(link)).collect()
}

impl Lab {
    /// Configures every node in this process, also those that are to run elsewhere: that finds their faults before
    /// any guest is built.
    pub fn new(plan: Plan, options: &Options, registry: &Registry) -> Result<Self, Fault> {
        plan.check()?;
        let plan = Arc::new(plan);
        let clock = Clock::start(options.clock, !options.guests.is_empty());
        let cut: Vec<_> = plan.links.iter().map(|link| link.down).collect();
        let briefing = Briefing::new(plan.clone(), carriers(&plan, &cut, |_| false), clock.epoch());
        handover::prepare_tables(&plan, &briefing.given, &options.guests);
        let guests = options.guests.iter().map(|guest| guest.node);
        let bound_for_xen = guests.chain(options.would_be_guests.iter().copied()).collect();
        let limits = options.limits();
        let routers = compile::routers(&briefing, 0..plan.nodes.len(), registry, limits, &bound_for_xen)?;
        let mut worker = Worker::new(clock, Pool::new(options.buffer_bytes), limits.batch);
        worker.extend(&plan, routers);
        worker.set_carriers(&briefing.carriers);
        Ok(Self {
            network: Network {
                plan,
                briefing,
                cut,
                bound_for_xen,
                worker,
                programs: Programs::default(),
                busy: 0,
            },
            traffic: Traffic::default(),
            crew: Crew::new(options.max_threads()),
            swapped_in: HashMap::new(),
            registry: Arc::new(registry.clone()),
            limits,
        })
    }

    /// Initialises every node. Nothing moves in this process until `step`.
    pub fn initialize(&mut self) -> Result<(), Fault> {
        // The nodes' timers count from now, not from before they were configured.
        self.network.worker.step(self.network.worker.wall());
        self.start_nodes(&Vec::from_iter(0..self.network.plan.nodes.len()))
    }

    /// Lets nodes run that have been configured, and starts the captures that the plan has and the lab has not.
    pub fn start_nodes(&mut self, nodes: &[usize]) -> Result<(), Fault> {
        let network = &mut self.network;
        let (plan, began) = (network.plan.clone(), network.worker.wall());
        let guests: Vec<_> = nodes.iter().copied().filter(|&node| network.worker.is_guest(node)).collect();
        guests.iter().for_each(|&node| network.start_guest(node));
        let checked = self.check(nodes).and_then(|()| self.network.start_planned_captures());
        let files = self.network.worker.files();
        if checked.is_ok() {
            files.release()
        } else {
            files.discard()
        }
        let mut faults = Faults::default();
        for node in guests {
            faults.add(&plan.nodes[node].name, self.network.await_guest(node, began)?);
        }
        checked.and(faults.into_result())?;
        nodes.iter().try_for_each(|&node| self.network.update_sockets(node))?;
        self.network.start_programs(nodes)
    }

    /// Initialises those of `nodes` that run in this process, and holds back the files that they create.
    pub fn check(&mut self, nodes: &[usize]) -> Result<(), Fault> {
        let network = &mut self.network;
        let plan = network.plan.clone();
        network.worker.files().hold();
        let mut faults = Faults::default();
        for &node in nodes {
            if network.worker.nodes()[node].router().is_some() && !network.bound_for_xen.contains(&node) {
                faults.add(
                    &plan.nodes[node].name,
                    network.worker.initialize(node).ok_or_else(|| network.stopped(node))?,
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

    /// Runs the lab on several threads for a while: until the clock reads `until` at most, or `is_called`.
    pub fn work_together(&mut self, until: Nanos, is_called: impl FnMut() -> bool) {
        self.crew.work(&mut self.network.worker, self.traffic.next_event(), until, is_called);
        self.poll();
    }

    pub fn hear(&mut self, news: News) {
        match news {
            News::Lines(node, text, _waiting) => {
                text.lines().for_each(|line| self.network.worker.add_to_log(node, line.into()))
            }
            News::Ended(node, Purpose::Run) => self.network.note_end_of_run(node),
            News::KeeperEnded(node, id) => self.network.note_end_of_keeper(node, id),
            News::Ended(_, Purpose::Entry(entry)) => self.traffic.advance(&mut self.network, entry),
        }
    }

    /// Follows up on what nodes have done.
    #[inline]
    pub fn poll(&mut self) {
        self.traffic.poll(&mut self.network);
        while let Some((entry, change)) = self.traffic.next_change() {
            let outcome = self.change(change);
            self.traffic.end_change(&mut self.network, entry, outcome);
            self.traffic.poll(&mut self.network);
        }
        if !self.network.worker.hotconfigs().is_empty() {
            self.swap_as_asked();
        }
    }
}

impl Network {
    /// The paths that traffic is expected to take.
    pub fn routes(&self) -> &Routes {
        &self.briefing.expected
    }

    /// Tells a node what has become of its links, addresses and routes.
    pub fn update_node(&mut self, node: usize) {
        self.worker.update_node(node, self.briefing.info(node));
        self.update_programs(node);
    }

    /// Why traffic or a program that needs `node` was cut short.
    pub fn stop_notice(&self, node: usize) -> String {
        format!("{} has stopped", self.plan.nodes[node].name)
    }

    /// The fault of a request that needs `node`, with the cause.
    pub fn stopped(&self, node: usize) -> Fault {
        let (name, node) = (&self.plan.nodes[node].name, &self.worker.nodes()[node]);
        let Some(cause) = &node.failure else { return Fault::Lab(format!("node {name} has been stopped")) };
        let mut message = format!("node {name} has stopped: {cause}");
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
