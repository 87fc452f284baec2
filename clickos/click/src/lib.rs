//! The Click engine: the language, the graph, packets, handlers, tasks and timers.
//!
//! It knows no operating system, and has no global state. A host parses a [`lang::Program`], flattens it and checks
//! it into a [`Graph`], makes a [`Router`] of that for each node, and then calls the router when frames arrive or
//! a timer is due, lending it a [`Platform`] and a [`Pool`]. To write an element, start at [`element!`].

#![no_std]

extern crate alloc;

pub mod args;
mod buffer;
mod class;
mod declare;
mod effect;
mod element;
mod graph;
pub mod harness;
pub mod lang;
mod net;
mod platform;
mod random;
mod router;
mod sort;
mod system;
pub mod text;
pub mod value;

pub use buffer::{Annotations, Batch, MAX_PACKET, Packet, PacketType, Pool, Tag};
pub use class::{Access, Class, Handler, Mode, Ports, Registry, Trait, adapt};
pub use effect::Effect;
pub use element::{Element, Reason, Verdict, reason};
pub use graph::{Graph, Layout};
pub use net::{IpPrefix, Mac, NextHop, Prefix, Route, Route6};
pub use platform::{Credit, FlowHash, Host, Interface, NodeInfo, PlannedRoutes, PlannedStations, Platform};
pub use random::{LibcRandom, Random, derive_seed, lot, scramble};
pub use router::{Context, DropCount, Inlet, Limits, MAX_BATCH, MAX_TICKETS, Router, Setup, USUAL_TICKETS};
pub use sort::CompactSort;
pub use system::{Input, Output, Sink, System, Tunnel, TunnelSpec};

/// A time since the lab began, or a length of time, in nanoseconds.
pub type Nanos = u64;

pub const MICROSECOND: Nanos = 1_000;
pub const MILLISECOND: Nanos = 1_000_000;
pub const SECOND: Nanos = 1_000_000_000;
