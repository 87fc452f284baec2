//! Traffic entries, as the toolstack sends them.

use std::net::Ipv4Addr;

use click::Nanos;
use serde::Deserialize;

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
    Pingall { size: u16 },
    Udp(Udp),
    Read { from: usize, handler: String },
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Target {
    Node(usize),
    Address(Ipv4Addr),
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
    pub size: u16,
    pub ttl: u8,
    pub port: u16,
    pub flows: u16,
    pub payload: String,
    pub count: Option<u64>,
    pub duration_ns: Option<Nanos>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Rate {
    Max,
    Bps(u64),
    Pps(f64),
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
            Kind::Udp(udp) => Some(udp.from),
            Kind::Pingall { .. } | Kind::Read { .. } => None,
        }
    }

    /// A read with no time of its own waits for all other traffic.
    pub fn is_final(&self) -> bool {
        matches!(self.kind, Kind::Read { .. }) && self.start_ns.is_none() && self.after.is_none()
    }
}
