//! What the fabric and a guest say to each other. A guest answers requests in order.

use alloc::borrow::Cow;
use alloc::string::String;
use alloc::vec::Vec;

use click::lang::Diagnostic;
use click::{Access, Host, Interface, Layout, Nanos, Route, Route6, Router};
use elements::link::LinkPace;
use serde::{Deserialize, Serialize};

use crate::{Nonsense, TscClock};

/// The one global handler that a lab adds to its nodes'. What is written to it replaces the configuration.
pub const HOTCONFIG: &str = "hotconfig";

/// [`click::Platform::global_access`] for a node of a lab.
pub fn node_access(name: &str) -> Access {
    if name == HOTCONFIG { Access::WRITE } else { Access::NONE }
}

#[derive(Serialize, Deserialize)]
pub enum Request<'a> {
    /// The configuration, for a guest that is blank. The fabric has parsed and checked it, so a guest reads no files.
    Graph(Cow<'a, Layout>),
    /// Makes a router of that.
    Configure(Node<'a>),
    /// Initialises the router, and lets it run.
    Start {
        clock: TscClock,
        links: Vec<LinkPace>,
    },
    /// A port's link has changed, or is new.
    Link {
        port: usize,
        pace: LinkPace,
    },
    Call(#[serde(borrow)] Call<'a>),
    /// A call without a reply.
    Post(Call<'a>),
    Drops,
    /// Makes the guest blank again: its node is stopped, or another fabric is to take it over.
    Wipe,
    /// Only to see that the guest still reads.
    Nothing,
    /// Replaces the configuration of a guest that is running, and what it knows of its node.
    Swap(Cow<'a, Layout>, Node<'a>),
    /// Its links' states, its routes or its neighbours have changed.
    Update(Node<'a>),
}

impl Request<'_> {
    pub fn has_reply(&self) -> bool {
        !matches!(self, Self::Graph(_) | Self::Link { .. } | Self::Post(_) | Self::Nothing | Self::Update(_))
    }
}

/// What differs between the routers of one graph.
#[derive(Serialize, Deserialize)]
pub struct Node<'a> {
    pub interfaces: Cow<'a, [Interface]>,
    /// The aggregated tables, for a host or router.
    pub routes: Option<(Vec<Route>, Vec<Route6>)>,
    pub seed: u64,
    pub epoch: Nanos,
    pub batch: usize,
}

/// A call of a handler.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Call<'a> {
    Read(&'a str),
    /// Only finds out whether `Read` would find the handler.
    CheckRead(&'a str),
    Write(&'a str, &'a str),
    CheckWrite(&'a str),
}

impl Call<'_> {
    pub fn make(self, router: &mut Router, host: Host) -> Result<String, String> {
        match self {
            Self::Read(handler) => router.read(host, handler),
            Self::CheckRead(handler) => router.check_read(host, handler).map(|()| String::new()),
            Self::Write(handler, value) => router.write(host, handler, value).map(|()| String::new()),
            Self::CheckWrite(handler) => router.check_write(host, handler).map(|()| String::new()),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub enum FromGuest<'a> {
    Reply(Reply),
    Log(&'a str),
    Report(Report),
    /// An element has written this to `hotconfig`. The fabric parses it, and answers with a `Swap` if it is sound.
    Hotconfig(&'a str),
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    Configured(Vec<Diagnostic>),
    /// With a reading of the guest's clock, to show that it is the fabric's.
    Started(Vec<Diagnostic>, Nanos),
    Called(Result<String, String>),
    Drops(Vec<Drops>),
    Wiped,
    Swapped(Result<(), Vec<Diagnostic>>),
}

#[derive(Serialize, Deserialize)]
pub struct Drops {
    pub element: Option<String>,
    pub reason: String,
    pub packets: u64,
}

/// What has happened since the last report. It follows the frames that were sent meanwhile, so the fabric never
/// finds a flow's count too low.
#[derive(Default, Serialize, Deserialize)]
pub struct Report {
    /// By tag: the packets that were made, less those that were sent or freed. The fabric counts those it delivers.
    pub tags: Vec<(u16, i64)>,
    /// The elements that have figures on a flow, and that flow.
    pub announcements: Vec<(String, u32)>,
    /// How many packets were handled, and how late the latest of them was.
    pub packets: u32,
    pub lag: Nanos,
    /// How often a buffer was wanted and there was none.
    pub refusals: u64,
}

pub fn encode(message: &impl Serialize) -> Vec<u8> {
    postcard::to_allocvec(message).expect("every sequence in a message has a known length")
}

pub fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, Nonsense> {
    postcard::from_bytes(bytes).map_err(|_| Nonsense("a message is malformed"))
}
