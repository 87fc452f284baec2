//! Traffic entries, as the toolstack sends them.

use std::net::IpAddr;

use click::Nanos;
use elements::traffic::{Congestion, Size};
use serde::Deserialize;

use crate::change::Change;
use crate::plan::Command;

#[derive(Deserialize)]
pub struct Spec {
    #[serde(flatten)]
    pub kind: Kind,
    /// Counts from the end of `after`, if that is given.
    pub start_ns: Option<Nanos>,
    /// The number of another entry of the same request.
    pub after: Option<usize>,
    pub timeout_ns: Option<Nanos>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Kind {
    Ping(Probing),
    Traceroute(Probing),
    Pingall { size: u16, ipv6: bool },
    Udp(Udp),
    Tcp(Tcp),
    Rfc2544(Rfc2544),
    Read { from: usize, handler: String },
    Exec { from: usize, run: Command },
    Event { change: Change },
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Target {
    Node(usize),
    /// By its IPv6 address.
    Node6(usize),
    Address(IpAddr),
}

#[derive(Clone, Copy, Deserialize)]
pub struct Probing {
    pub from: usize,
    pub to: Target,
    pub count: u64,
    pub interval_ns: Nanos,
    pub size: u16,
    pub ttl: u8,
}

#[derive(Clone, Deserialize)]
pub struct Udp {
    pub from: usize,
    pub to: Target,
    pub rate: Rate,
    pub size: Size,
    pub pattern: Pattern,
    pub on_ns: Option<Nanos>,
    pub off_ns: Option<Nanos>,
    pub ttl: u8,
    pub port: u16,
    pub flows: u16,
    pub payload: String,
    pub count: Option<u64>,
    pub duration_ns: Option<Nanos>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Pattern {
    Constant,
    Poisson,
}

#[derive(Clone, Copy, Deserialize)]
pub struct Tcp {
    pub from: usize,
    pub to: Target,
    pub port: u16,
    pub congestion: Congestion,
    pub window: u32,
    pub bytes: Option<u64>,
    pub duration_ns: Option<Nanos>,
}

#[derive(Clone, Deserialize)]
pub struct Rfc2544 {
    pub from: usize,
    pub to: Target,
    pub sizes: Vec<u16>,
    pub trial_ns: Nanos,
    pub tolerance: f64,
    pub bidirectional: bool,
    /// The most to try.
    pub rate: Rate,
    pub port: u16,
    pub flows: u16,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Rate {
    Max,
    Bps(u64),
    Pps(f64),
}

impl Rate {
    /// For packets that take `bits` of a link each. None for `max`.
    pub fn bps(self, bits: f64) -> Option<f64> {
        match self {
            Self::Max => None,
            Self::Bps(bps) => Some(bps as f64),
            Self::Pps(pps) => Some(pps * bits),
        }
    }
}

impl Probing {
    pub fn seconds(&self) -> f64 {
        self.count as f64 * self.interval_ns as f64 / 1e9
    }
}

impl Spec {
    /// The node that sends, if it is only one.
    pub fn sender(&self) -> Option<usize> {
        match &self.kind {
            Kind::Ping(probing) | Kind::Traceroute(probing) => Some(probing.from),
            Kind::Udp(Udp { from, .. })
            | Kind::Tcp(Tcp { from, .. })
            | Kind::Rfc2544(Rfc2544 { from, .. }) => Some(*from),
            Kind::Pingall { .. } | Kind::Read { .. } | Kind::Exec { .. } | Kind::Event { .. } => None,
        }
    }

    /// How long before its start it is dealt with, if flows need `set_up`.
    pub fn lead(&self, set_up: Nanos) -> Nanos {
        match self.kind {
            Kind::Read { .. } | Kind::Exec { .. } => 0,
            // So that it holds for the packets of its own instant.
            Kind::Event { .. } => 1,
            _ => set_up,
        }
    }

    /// A read with no time of its own waits for all other traffic.
    pub fn is_final(&self) -> bool {
        matches!(self.kind, Kind::Read { .. }) && self.start_ns.is_none() && self.after.is_none()
    }
}
