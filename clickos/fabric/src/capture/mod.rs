//! Captures of links and interfaces, as pcap files.

mod pcap;
mod spool;
pub mod trimmer;

use std::fs::File;
use std::io;
use std::os::unix::fs::OpenOptionsExt;

use click::{Nanos, Packet};
use serde::Deserialize;
pub use spool::Spool;

use crate::fault::Fault;
use crate::lab::Network;
use crate::plan::WayId;

pub type CaptureId = u32;

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    /// Where frames are handed to the link, before its queue.
    Entry,
    /// Where they arrive.
    Exit,
}

/// What to capture, and where to.
#[derive(Clone, PartialEq, Deserialize)]
pub struct Tap {
    pub link: usize,
    /// For an interface, which of the link's ends it is. Otherwise frames are taken as they arrive at either end.
    pub end: Option<usize>,
    pub path: String,
}

impl Tap {
    fn sees(&self, way: WayId, side: Side) -> bool {
        way / 2 == self.link && (side == Side::Entry) == (self.end == Some(way % 2))
    }
}

pub struct Capture {
    pub id: CaptureId,
    pub tap: Tap,
    /// The topology asks for it, and not a client.
    pub is_planned: bool,
    pub spool: Spool,
    epoch: Nanos,
}

#[derive(Default)]
pub struct Captures {
    pub running: Vec<Capture>,
    next_id: CaptureId,
}

impl Captures {
    /// No frame counts as earlier than `earliest`.
    #[cold]
    pub fn record(&self, way: WayId, side: Side, frames: &[Packet], earliest: Nanos) {
        for capture in self.running.iter().filter(|capture| capture.tap.sees(way, side)) {
            capture.spool.add(frames, |frame| capture.epoch + frame.due().max(earliest));
        }
    }
}

/// A pipe that nobody reads would keep a plain `open` waiting.
fn create(path: &str) -> io::Result<File> {
    File::options().write(true).create(true).truncate(true).custom_flags(libc::O_NONBLOCK).open(path)
}

impl Network {
    pub fn start_capture(&mut self, tap: Tap, is_planned: bool) -> Result<CaptureId, Fault> {
        let may_wait = !self.worker.clock().is_real();
        let spool = create(&tap.path).and_then(|file| Spool::start(file, may_wait));
        let spool = spool.map_err(|error| {
            let cause = if error.raw_os_error() == Some(libc::ENXIO) {
                "nothing reads that pipe".into()
            } else {
                driver::files::cause(&error)
            };
            Fault::input(format!("cannot capture to {}: {cause}", tap.path))
        })?;
        let epoch = self.briefing.epoch;
        Ok(self.worker.change_captures(|captures| {
            captures.next_id += 1;
            captures.running.push(Capture { id: captures.next_id, tap, is_planned, spool, epoch });
            captures.next_id
        }))
    }

    /// Takes the capture out of the lab. Its spool closes the file once all is written.
    pub fn stop_capture(&mut self, id: CaptureId) -> Option<Capture> {
        self.worker
            .change_captures(|captures| captures.running.extract_if(.., |capture| capture.id == id).next())
    }

    /// Makes the planned captures those that the plan has.
    pub fn start_planned_captures(&mut self) -> Result<(), Fault> {
        let tap = |(link, planned): (usize, &crate::plan::Link)| {
            Some(Tap { link, end: None, path: planned.capture.clone()? })
        };
        let mut wanted: Vec<_> = self.plan.present_links().filter_map(tap).collect();
        self.worker.change_captures(|captures| {
            captures.running.retain(|capture| !capture.is_planned || wanted.contains(&capture.tap));
            wanted.retain(|tap| captures.running.iter().all(|capture| capture.tap != *tap));
        });
        wanted.into_iter().try_for_each(|tap| self.start_capture(tap, true).map(drop))
    }
}
