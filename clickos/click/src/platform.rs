//! The one door between a router and whatever hosts it.

use alloc::string::String;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::net::{Ipv4Addr, Ipv6Addr};

use serde::{Deserialize, Serialize};

use crate::args::Prefix6;
use crate::{Access, Batch, Mac, Nanos, NextHop, Pool, Prefix, Route, Route6, System};

/// What the host tells a router about its node: before it starts, and again when that changes.
#[derive(Clone, Default)]
pub struct NodeInfo {
    /// Each element's random stream derives from this and the element's name.
    pub seed: u64,
    /// What time 0 is in Click's timestamps: nanoseconds since 1970.
    pub epoch: Nanos,
    /// Whether `clicknet click` runs it, and not a lab. Rates then have Click's rounding, where a lab's are exact.
    pub standalone: bool,
    /// The devices, by number.
    pub interfaces: Vec<Interface>,
    pub routes: Option<Arc<dyn PlannedRoutes>>,
    pub stations: Option<Arc<dyn PlannedStations>>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Interface {
    pub name: String,
    pub mac: Mac,
    pub addresses: Vec<Prefix>,
    /// The stations that ARP knows from the start, sorted by address. A subnet's nodes share one list.
    pub neighbours: Arc<[(Ipv4Addr, Mac)]>,
    pub addresses6: Vec<Prefix6>,
    pub neighbours6: Arc<[(Ipv6Addr, Mac)]>,
    /// It has no carrier: its link is down or missing, or the node at the other end has been stopped.
    pub is_down: bool,
}

/// Gives the hash of a packet's flow. It is called only where there are several next hops, and the hash modulo their
/// number picks one.
pub type FlowHash<'a> = &'a mut dyn FnMut() -> u64;

/// A route table that the host keeps for the node, so that a lab's routes need not exist once per node. Its
/// answers never change; new routes are a new table.
pub trait PlannedRoutes: Send + Sync {
    fn lookup(&self, destination: Ipv4Addr, flow: FlowHash) -> Option<NextHop>;

    /// Routes whose longest-prefix match agrees with `lookup` on every address. A prefix with several next hops has
    /// a route for each, one after the other.
    fn table(&self) -> Vec<Route>;

    fn lookup6(&self, destination: Ipv6Addr, flow: FlowHash) -> Option<NextHop<Ipv6Addr>>;

    fn table6(&self) -> Vec<Route6>;

    /// One more than the highest port that a route may name.
    fn ports(&self) -> usize;
}

/// What a node that is a switch knows from the start.
pub trait PlannedStations: Send + Sync {
    fn port_of(&self, station: Mac) -> Option<u32>;
}

/// How much a device will take without making a packet wait for its link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Credit {
    /// At least one.
    Packets(usize),
    /// Nothing before this time, which is in the future.
    At(Nanos),
}

/// The services that a running router gets. Only a Xen guest's calls may block, until its ring has room.
pub trait Platform {
    /// Reads the clock that measurements use. On the real clock this may be later than the router's time.
    fn clock(&mut self) -> Nanos;

    /// Takes all of `batch` and sends it on `device`, accounting for any that it drops. `credited` packets were
    /// admitted by `credit`, and do not count against the link's queue.
    fn transmit(&mut self, device: usize, batch: &mut Batch, credited: bool, pool: &mut Pool);

    fn credit(&mut self, device: usize) -> Credit;

    /// Takes a line of what Click writes to standard error.
    fn log(&mut self, line: &str);

    /// Takes what Click writes to standard output. A node has none, so it joins the log.
    fn print(&mut self, bytes: &[u8]) {
        String::from_utf8_lossy(bytes).lines().for_each(|line| self.log(line));
    }

    /// A Xen guest has none.
    fn system(&mut self) -> Option<&mut dyn System> {
        None
    }

    /// What may be done with a global handler that the host provides, such as `hotconfig`.
    fn global_access(&self, _name: &str) -> Access {
        Access::NONE
    }

    /// Called only with a name that `global_access` calls readable.
    fn read_global(&mut self, _name: &str) -> Result<String, String> {
        Ok(String::new())
    }

    /// Called only with a name that `global_access` calls writable.
    fn write_global(&mut self, _name: &str, _value: &str) -> Result<(), String> {
        Ok(())
    }

    /// Offers `packets` to what the host has attached to the node as `portal`. Those that it does not want stay.
    fn send_to_portal(&mut self, _portal: usize, _packets: &mut Batch, _pool: &mut Pool) {}

    fn receive_from_portal(&mut self, _portal: usize, _packets: &mut Batch, _pool: &mut Pool) {}

    fn describe_portal(&mut self, _portal: usize) -> String {
        String::new()
    }

    /// Says that `element` has figures on a flow of test traffic, for the host to collect through its handlers.
    fn announce(&mut self, element: &str, flow: u32);
}

/// What a host lends a router for the length of one call.
pub struct Host<'a> {
    pub platform: &'a mut dyn Platform,
    pub pool: &'a mut Pool,
    /// The router's time, which never goes back. Everything due by then may be done.
    pub now: Nanos,
}

impl Host<'_> {
    /// The same loan, for one of several calls.
    pub fn again(&mut self) -> Host<'_> {
        Host { platform: self.platform, pool: self.pool, now: self.now }
    }
}
