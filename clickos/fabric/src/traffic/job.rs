//! What each type of traffic implements, and what it may use.

use std::net::IpAddr;

use click::{Class, MICROSECOND, Nanos};
use elements::headers::FlowKey;
use elements::traffic::{Flow, Pace, Protocol, Rhythm, Size, TRAFFIC_SOURCE};
use serde_json::Value;

use super::flows::{FlowId, Flows, Outcome};
use super::shares::Shares;
use super::spec::Target;
use crate::change::Change;
use crate::lab::Network;
use crate::plan::Kind;
use crate::worker::NEVER;

/// On the real clock a flow is set up this long before it starts, so that the set-up is not measured as latency.
pub const LEAD: Nanos = 100 * MICROSECOND;

/// Times have 64 bits, which is 584 years.
const MAX_SECONDS: f64 = 100.0 * 365.0 * 86_400.0;

pub fn check_length(seconds: f64) -> Result<(), String> {
    if seconds > MAX_SECONDS { Err("it would last more than 100 years".into()) } else { Ok(()) }
}

/// The source and the destination.
pub type Addresses = (IpAddr, IpAddr);

/// A flow that goes on for ever, all at `start`, and has yet to be given an id and a tag.
pub fn endless(protocol: Protocol, pairs: Vec<Addresses>, size: Size, start: Nanos) -> Flow {
    Flow {
        id: 0,
        tag: 0,
        protocol,
        pairs,
        size,
        ttl: u8::MAX,
        pace: Pace::Every(0),
        rhythm: Rhythm::default(),
        timetable: Vec::new(),
        start,
        count: u64::MAX,
        end: NEVER,
    }
}

/// Packets that have no ports, or whose ports are not known yet.
pub fn between((source, destination): Addresses) -> FlowKey {
    FlowKey { source, destination, protocol: 0, ports: None }
}

/// One traffic entry. It launches flows, and makes its figures from their outcomes.
pub trait Job {
    /// Does slow work that would otherwise make packets late. A check leaves it out.
    fn warm_up(&self, _network: &Network) {}

    /// Called at the start, and after each outcome.
    fn advance(&mut self, launcher: &mut Launcher) -> Result<Next, String>;

    fn record(&mut self, outcome: Outcome);

    /// From 0 to 1, if that can be told.
    fn progress(&self, _now: Nanos) -> Option<f64> {
        None
    }

    fn figures(&self, network: &Network) -> Value;
}

pub enum Next {
    Outcome,
    /// The entry ends once the lab has made this change.
    Change(Change),
    Done,
}

pub struct Launcher<'a> {
    pub network: &'a mut Network,
    pub flows: &'a mut Flows,
    pub shares: &'a mut Shares,
    pub entry: u32,
    /// When the entry was to start.
    pub start: Nanos,
}

impl Launcher<'_> {
    /// The earliest time at which a new flow can start.
    pub fn soonest(&self) -> Nanos {
        let worker = &self.network.worker;
        self.start.max(worker.wall() + if worker.clock().is_real() { LEAD + worker.call_time() } else { 0 })
    }

    /// Starts `flow` on `node`, giving it an id and a tag.
    pub fn launch(&mut self, node: usize, flow: Flow) -> Result<FlowId, String> {
        self.flows.launch(self.network, self.entry, node, flow)
    }
}

impl Network {
    /// The name of `node`'s first element of a class that sends traffic.
    pub fn sender(&self, node: usize, class: &Class) -> Option<&str> {
        let mut elements = self.worker.outline(node)?.0.elements();
        elements.find(|(_, other)| other.name == class.name).map(|(name, _)| name)
    }

    /// The addresses of traffic from `node` to `target`.
    pub fn addresses(&self, node: usize, target: Target) -> Result<Addresses, String> {
        let is_ipv6 = matches!(target, Target::Node6(_) | Target::Address(IpAddr::V6(_)));
        let lacks_address = |node: usize| {
            format!("{} has no {}address", self.plan.nodes[node].name, if is_ipv6 { "IPv6 " } else { "" })
        };
        let destination = match target {
            Target::Address(address) => address,
            Target::Node(target) | Target::Node6(target) => {
                self.routes().address_of(target, node, is_ipv6).ok_or_else(|| lacks_address(target))?
            }
        };
        Ok((self.routes().source_address(node, destination).ok_or_else(|| lacks_address(node))?, destination))
    }

    /// Checks that `node` can send to `target`, and has the routes there and back computed before the clock matters.
    pub fn prepare_for(&self, class: &Class, node: usize, target: Target) -> Result<Addresses, String> {
        if self.sender(node, class).is_none() && self.worker.nodes()[node].is_running() {
            return Err(self.cannot_send(node, class));
        }
        let (source, destination) = self.addresses(node, target)?;
        if let Some(&last) = self.routes().path(node, between((source, destination))).last() {
            self.routes().path(self.plan.way_target(last).node, between((destination, source)));
        }
        Ok((source, destination))
    }

    pub fn prepare(&self, node: usize, target: Target) -> Result<Addresses, String> {
        self.prepare_for(&TRAFFIC_SOURCE, node, target)
    }

    /// Why `node` has no element of `class`.
    pub fn cannot_send(&self, node: usize, class: &Class) -> String {
        if !self.worker.nodes()[node].is_running() {
            return self.has_stopped(node);
        }
        if self.plan.nodes[node].kind == Kind::Linux {
            return format!(
                "{} is a linux node, with Linux's TCP; use `exec` with a program such as iperf3",
                self.plan.nodes[node].name
            );
        }
        format!(
            "{} cannot send traffic: its configuration has no {}; `clicknet config` shows how a built-in node uses one",
            self.plan.nodes[node].name, class.name
        )
    }

    /// Why traffic that needs `node` was cut short.
    pub fn has_stopped(&self, node: usize) -> String {
        format!("{} has stopped", self.plan.nodes[node].name)
    }

    /// The name of the node that has `address`.
    pub fn name_at(&self, address: IpAddr) -> Option<&str> {
        self.routes().owner(address).map(|end| self.plan.nodes[end.node].name.as_str())
    }
}
