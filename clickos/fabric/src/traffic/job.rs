//! What each type of traffic implements, and what it may use.

use std::net::Ipv4Addr;

use click::{MICROSECOND, Nanos};
use elements::traffic::{Flow, TRAFFIC_SOURCE};
use serde_json::Value;

use super::flows::{FlowId, Flows, Outcome};
use super::shares::Shares;
use super::spec::Target;
use crate::lab::Network;

/// On the real clock a flow is set up this long before it starts, so that the set-up is not measured as latency.
pub const LEAD: Nanos = 100 * MICROSECOND;

/// Times have 64 bits, which is 584 years.
const MAX_SECONDS: f64 = 100.0 * 365.0 * 86_400.0;

pub fn check_length(seconds: f64) -> Result<(), String> {
    if seconds > MAX_SECONDS { Err("it would last more than 100 years".into()) } else { Ok(()) }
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
    /// The name of the element that sends `node`'s traffic.
    pub fn traffic_source(&self, node: usize) -> Option<&str> {
        let mut elements = self.worker.outline(node)?.0.elements();
        elements.find(|(_, class)| class.name == TRAFFIC_SOURCE.name).map(|(name, _)| name)
    }

    /// The source and destination address of traffic from `node` to `target`.
    pub fn addresses(&self, node: usize, target: Target) -> Result<(Ipv4Addr, Ipv4Addr), String> {
        let lacks_address = |node: usize| format!("{} has no address", self.plan.nodes[node].name);
        let destination = match target {
            Target::Address(address) => address,
            Target::Node(target) => {
                self.routes.address_of(target, node).ok_or_else(|| lacks_address(target))?
            }
        };
        Ok((self.routes.source_address(node, destination).ok_or_else(|| lacks_address(node))?, destination))
    }

    /// Checks that `node` can send to `target`, and has the routes there and back computed before the clock matters.
    pub fn prepare(&self, node: usize, target: Target) -> Result<(Ipv4Addr, Ipv4Addr), String> {
        if self.traffic_source(node).is_none() && self.worker.nodes()[node].failure.is_none() {
            return Err(self.cannot_send(node));
        }
        let (source, destination) = self.addresses(node, target)?;
        if let Some(&last) = self.routes.path(node, destination).last() {
            self.routes.path(self.plan.way_target(last).node, source);
        }
        Ok((source, destination))
    }

    /// Why `node` has no source of traffic.
    pub fn cannot_send(&self, node: usize) -> String {
        if self.worker.nodes()[node].failure.is_some() {
            return self.has_stopped(node);
        }
        format!(
            "{} cannot send traffic: its configuration has no TrafficSource; \
             `clicknet config` shows how a built-in node uses one",
            self.plan.nodes[node].name
        )
    }

    /// Why traffic that needs `node` was cut short.
    pub fn has_stopped(&self, node: usize) -> String {
        format!("{} has stopped", self.plan.nodes[node].name)
    }

    /// The name of the node that has `address`.
    pub fn name_at(&self, address: Ipv4Addr) -> Option<&str> {
        self.routes.owner(address).map(|end| self.plan.nodes[end.node].name.as_str())
    }
}
