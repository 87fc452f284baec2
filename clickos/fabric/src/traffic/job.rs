//! What each type of traffic implements, and what it may use.

use std::net::IpAddr;

use click::{MICROSECOND, Nanos, SECOND};
use elements::headers::FlowKey;
use elements::traffic::{Flow, Pace, Protocol, Rhythm, Size};
use serde_json::Value;

use super::flows::{FlowId, Flows, Outcome};
use super::shares::Shares;
use crate::change::Change;
use crate::clock::MAX_TIME;
use crate::lab::Network;
use crate::worker::NEVER;

/// On the real clock a flow is set up this long before it starts, so that the set-up is not measured as latency.
pub const LEAD: Nanos = 100 * MICROSECOND;

pub fn check_length(seconds: f64) -> Result<(), String> {
    if seconds > (MAX_TIME / SECOND) as f64 {
        Err("it would last more than 100 years".into())
    } else {
        Ok(())
    }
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
