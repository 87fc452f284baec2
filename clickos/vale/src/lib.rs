//! A switch in the style of VALE: it looks up a whole batch, then moves the frames for each port together.
//!
//! As in VALE, the lookup is a replaceable function. Implement [`Forwarding`], and declare an element class for
//! `Switch<YourFunction>`.

#![no_std]

extern crate alloc;

mod learning;
mod stations;
mod switch;

use click::{Nanos, NodeInfo, Packet};

pub use learning::Learning;
pub use stations::{Station, Stations};
pub use switch::{FILTERED, Switch};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Destination {
    Port(u32),
    /// Every port but the one that it came from.
    Flood,
    Drop,
}

/// Decides where frames go.
pub trait Forwarding: Send + 'static {
    /// Sets the destination of each of `frames`, which came in on port `input`.
    fn lookup(&mut self, now: Nanos, input: u32, frames: &[Packet], destinations: &mut [Destination]);

    /// Takes over from the function of a switch with the same ports that this one replaces.
    fn take_state(&mut self, _old: &mut Self) {}

    /// A link of the switch, or the lab's plan, has changed.
    fn node_changed(&mut self, _node: &NodeInfo) {}
}

/// A hub's forwarding function.
pub struct Repeating;

impl Forwarding for Repeating {
    fn lookup(&mut self, _: Nanos, _: u32, _: &[Packet], destinations: &mut [Destination]) {
        destinations.fill(Destination::Flood);
    }
}
