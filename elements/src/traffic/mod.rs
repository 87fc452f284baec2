//! Test traffic. The fabric drives it through handlers alone, with the types here as JSON, so a node need not share
//! the fabric's memory.

mod arrivals;
mod histogram;
mod probe;
mod rhythm;
mod sink;
mod source;
mod tcp;

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::net::IpAddr;
use core::ops::AddAssign;

use click::args::{FromArg, Scope};
use click::{Class, Nanos};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use arrivals::{Arrivals, IcmpErrors};
pub use histogram::Histogram;
pub use probe::{MAGIC, flow_of};
pub use rhythm::{Rhythm, Size};
pub use sink::TRAFFIC_SINK;
pub use source::TRAFFIC_SOURCE;
pub use tcp::TCP_ENDPOINT;

pub(crate) static CLASSES: &[&Class] = &[&TRAFFIC_SOURCE, &TRAFFIC_SINK, &TCP_ENDPOINT];

/// What a TrafficSource or a TCPEndpoint is to send.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Flow {
    pub id: u32,
    pub tag: u16,
    pub protocol: Protocol,
    /// Source and destination addresses, which the packets take in turn.
    pub pairs: Vec<(IpAddr, IpAddr)>,
    /// For TCP, the largest.
    pub size: Size,
    pub ttl: u8,
    pub pace: Pace,
    pub rhythm: Rhythm,
    /// For as many packets as it lists, this takes the place of the pace: their times after `start`, in order.
    pub timetable: Vec<Nanos>,
    pub start: Nanos,
    /// It ends after this many packets, or bytes of TCP, or at `end`.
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
    Tcp {
        port: u16,
        congestion: Congestion,
        /// The most bytes that may be unacknowledged.
        window: u32,
    },
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Congestion {
    Reno,
    Cubic,
}

const FIRST_SOURCE_PORT: u16 = 49152;

/// The source port with this number, counted from 0.
#[inline]
pub fn source_port(number: u16) -> u16 {
    match FIRST_SOURCE_PORT.wrapping_add(number) {
        // Port 0 means none, and so its place goes to the one port that the others leave out.
        0 => FIRST_SOURCE_PORT - 1,
        port => port,
    }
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

/// What a source has done of a flow.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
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
    /// For TCP: the segments that were sent again, the round trips, and whether all was acknowledged.
    pub retransmitted: u64,
    pub round_trips: Histogram,
    pub is_complete: bool,
}

/// Running totals of a flow, of which each element knows its own part.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Progress {
    pub sent: u64,
    pub received: u64,
    pub bytes: u64,
    /// How many latencies were measured, and their sum.
    pub latencies: (u64, f64),
}

impl AddAssign for Progress {
    fn add_assign(&mut self, other: Self) {
        self.sent += other.sent;
        self.received += other.received;
        self.bytes += other.bytes;
        self.latencies = (self.latencies.0 + other.latencies.0, self.latencies.1 + other.latencies.1);
    }
}

impl Sent {
    pub fn progress(&self) -> Progress {
        Progress { sent: self.packets, latencies: self.round_trips.total(), ..Progress::default() }
    }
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
