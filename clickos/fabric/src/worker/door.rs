//! The platform that an in-process node runs on.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::FileTypeExt;
use std::path::Path;

pub use click::reason::DOWN;
use click::{Access, Batch, Credit, Input, Nanos, Platform, Pool, Sink, System, Tunnel, TunnelSpec};
use driver::Files;
use proto::message::node_access;

use super::drops::Drops;
use super::log::{Line, Log};
use super::seats::Seats;
use super::way::Way;
use crate::capture::{Captures, Side};
use crate::clock::Clock;
use crate::outlets::Outlets;
use crate::plan::WayId;
use crate::portal::Portals;

/// An element has figures on a flow.
pub struct Announcement {
    pub node: usize,
    pub element: String,
    pub flow: u32,
}

/// What lies outside all nodes.
pub struct Outside {
    pub ways: Seats<Way>,
    /// The ways that the running node has sent on.
    pub(super) touched: Vec<WayId>,
    pub log: Log,
    pub(super) captures: Captures,
    pub announcements: Vec<Announcement>,
    /// By node, the last text that its elements have written to `hotconfig`.
    pub hotconfigs: BTreeMap<usize, String>,
    pub files: Files,
    pub outlets: Outlets,
    pub portals: Portals,
    pub clock: Clock,
    /// Everything that was due by this time has been done, or is being done.
    pub now: Nanos,
    /// Frames that were dropped because a guest was behind, or out of buffers.
    pub(super) shed: u64,
    /// Frames that nodes have sent.
    pub(super) carried: u64,
}

impl Outside {
    pub(super) fn add_to_log(&mut self, node: usize, text: String) {
        self.log.add(Line { time_ns: self.now, node, text });
    }
}

pub struct Door<'a> {
    pub outside: &'a mut Outside,
    pub node: usize,
    pub ways_out: &'a [Option<u32>],
    pub drops: &'a mut Drops,
    /// When the event that the node is handling was due. A packet that was held in the node leaves no earlier.
    pub cause: Nanos,
}

impl Platform for Door<'_> {
    fn clock(&mut self) -> Nanos {
        self.outside.clock.read(self.outside.now)
    }

    fn transmit(&mut self, device: usize, batch: &mut Batch, credited: bool, pool: &mut Pool) {
        let Some(id) = self.ways_out[device] else { return self.drops.discard(DOWN, batch, pool) };
        let way = &mut self.outside.ways[id as usize];
        if way.is_tapped {
            self.outside.captures.record(id as usize, Side::Entry, batch, self.cause);
        }
        self.outside.carried += batch.len() as u64;
        way.wire.offer(batch, self.cause, pool);
        // Pushed frames wait for the node's turn to end, so that those of all its inputs merge in order of time.
        if credited {
            way.wire.commit(true, pool);
        }
        if !std::mem::replace(&mut way.is_touched, true) {
            self.outside.touched.push(id as usize);
        }
    }

    fn credit(&mut self, device: usize) -> Credit {
        match self.ways_out[device] {
            Some(id) => self.outside.ways[id as usize].wire.credit(self.cause, self.outside.now),
            None => Credit::Packets(usize::MAX),
        }
    }

    fn log(&mut self, line: &str) {
        self.outside.add_to_log(self.node, line.into());
    }

    fn system(&mut self) -> Option<&mut dyn System> {
        Some(self)
    }

    fn global_access(&self, name: &str) -> Access {
        node_access(name)
    }

    fn write_global(&mut self, _: &str, text: &str) -> Result<(), String> {
        self.outside.hotconfigs.insert(self.node, text.into());
        Ok(())
    }

    fn send_to_portal(&mut self, portal: usize, packets: &mut Batch, pool: &mut Pool) {
        let Outside { portals, clock, now, .. } = &mut *self.outside;
        portals.send((self.node, portal), packets, pool, self.drops, || clock.read(*now));
    }

    fn receive_from_portal(&mut self, portal: usize, packets: &mut Batch, pool: &mut Pool) {
        let now = self.clock();
        if let Err(error) = self.outside.portals.receive((self.node, portal), packets, pool, self.drops, now)
        {
            self.log(&format!("a port has closed: {error}"));
        }
    }

    fn describe_portal(&mut self, portal: usize) -> String {
        self.outside.portals.get((self.node, portal)).map(|portal| portal.describe()).unwrap_or_default()
    }

    fn announce(&mut self, element: &str, flow: u32) {
        self.outside.announcements.push(Announcement { node: self.node, element: element.into(), flow });
    }
}

impl System for Door<'_> {
    fn open(&mut self, path: &str) -> Result<Box<dyn Input>, String> {
        driver::files::open(usable(path)?)
    }

    fn create(&mut self, path: &str, append: bool) -> Result<Box<dyn Sink>, String> {
        self.outside.files.create(usable(path)?, append)
    }

    fn open_tunnel(&mut self, element: &str, spec: &TunnelSpec) -> Result<Box<dyn Tunnel>, String> {
        self.outside.outlets.open_tunnel(self.node, element, spec)
    }
}

/// The fabric's standard input and output are pipes too, so no name reaches them.
fn usable(name: &str) -> Result<&Path, String> {
    if name == "-" {
        Err("a node has no standard input; name a file".into())
    } else if fs::metadata(name).is_ok_and(|file| file.file_type().is_fifo()) {
        Err(format!("{name}: a node cannot use a pipe, since waiting for it would hold up the whole lab"))
    } else {
        Ok(Path::new(name))
    }
}
