//! Test traffic. The fabric drives it through handlers alone, with the types here as JSON, so a node need not share
//! the fabric's memory.

mod arrivals;
mod histogram;
mod probe;
mod sink;
mod source;

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::net::Ipv4Addr;

use click::args::{FromArg, Scope};
use click::{Class, Nanos};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use arrivals::{Arrivals, IcmpErrors};
pub use histogram::Histogram;
pub use sink::TRAFFIC_SINK;
pub use source::TRAFFIC_SOURCE;

pub(crate) static CLASSES: &[&Class] = &[&TRAFFIC_SOURCE, &TRAFFIC_SINK];

/// What a TrafficSource is to send.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Flow {
    pub id: u32,
    pub tag: u16,
    pub protocol: Protocol,
    /// Source and destination addresses, which the packets take in turn.
    pub pairs: Vec<(Ipv4Addr, Ipv4Addr)>,
    /// Of the Ethernet frame, with its FCS.
    pub size: u16,
    pub ttl: u8,
    pub pace: Pace,
    /// For as many packets as it lists, this takes the place of the pace: their times after `start`, in order.
    pub timetable: Vec<Nanos>,
    pub start: Nanos,
    /// It ends after this many packets, or at `end`.
    pub count: u64,
    pub end: Nanos,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Protocol {
    Echo,
    /// The packets take `source_ports` different source ports in turn.
    Udp {
        port: u16,
        source_ports: u16,
        payload: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Pace {
    Every(Nanos),
    Pps(f64),
    /// As a link's rate counts.
    Bps(u64),
    /// At most this rate, or any if it is 0; and slower, rather than late, when the machine cannot keep up.
    UpTo(u64),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct PaceChange {
    pub flow: u32,
    pub pace: Pace,
    /// Puts off the next packet.
    pub wait: Nanos,
}

/// What a TrafficSource has done of a flow.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Sent {
    pub packets: u64,
    /// Those of them that were dropped at once, because the machine was too far behind.
    pub shed: u64,
    /// When the first and the last were due.
    pub first: Nanos,
    pub last: Nanos,
    /// The time that a flow which may slow down has lost to stalls of the machine, and the longest of those.
    pub stalled: Nanos,
    pub longest_stall: Nanos,
}

/// A handler's value.
struct Json<T>(T);

impl<T: DeserializeOwned> FromArg for Json<T> {
    fn from_arg(text: &str, _: &Scope) -> Result<Self, String> {
        serde_json::from_str(text).map(Self).map_err(|problem| problem.to_string())
    }
}

fn report(figures: Option<&impl Serialize>, flow: u32) -> Result<String, String> {
    let figures = figures.ok_or_else(|| format!("there is no flow {flow}"))?;
    serde_json::to_string(figures).map_err(|problem| problem.to_string())
}
