//! A node whose ports are netmap's: a way out of the lab, or a real VALE switch.

use std::collections::BTreeSet;
use std::io;

use click::{Batch, Nanos, Packet, Platform, Pool, Tag, reason};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::netmap::Port;
use crate::worker::door::{DOWN, Door};

/// So many frames of any size fit a VALE port's rings.
const FRAMES_PER_SYNC: usize = 128;

pub struct NetmapNode {
    /// None for one that is out of use.
    ports: Vec<Option<Port>>,
    is_switch: bool,
    /// The tags of the frames that have left the lab in this tick and in the last. Their flows stay open, since the
    /// frames may come back, or be answered.
    away: [BTreeSet<Tag>; 2],
}

impl NetmapNode {
    pub fn new(ports: Vec<Option<Port>>, is_switch: bool) -> Self {
        Self { ports, is_switch, away: Default::default() }
    }

    pub fn devices(&self) -> impl Iterator<Item = PollFd<'_>> {
        self.ports.iter().flatten().map(|port| PollFd::new(&port.device, PollFlags::IN))
    }

    /// Takes all of `frames`.
    pub fn accept(
        &mut self,
        port: usize,
        frames: &mut Batch,
        door: &mut Door,
        pool: &mut Pool,
    ) -> io::Result<()> {
        // A tag does not travel with a frame, so each run of one tag goes through a switch by itself.
        for run in frames.chunk_by(|a, b| a.tag() == b.tag()).flat_map(|run| run.chunks(FRAMES_PER_SYNC)) {
            self.send(port, run, door)?;
            let (tag, due) = (run[0].tag(), run[run.len() - 1].due());
            if self.is_switch {
                poll(&mut self.devices().collect::<Vec<_>>(), Some(&Timespec::default()))?;
                self.receive(tag, due, door, pool);
            } else if self.away[0].insert(tag) {
                pool.count_elsewhere(tag, 1);
            }
        }
        pool.free_batch(frames);
        Ok(())
    }

    fn send(&mut self, port: usize, frames: &[Packet], door: &mut Door) -> io::Result<()> {
        let Some(port) = &mut self.ports[port] else {
            door.drops.count(DOWN, frames.len());
            return Ok(());
        };
        let refused = frames.iter().filter(|frame| !port.send(frame.data())).count();
        door.drops.count(reason::QUEUE, refused);
        port.flush()
    }

    /// Sends on what a poll of the devices has brought.
    pub fn receive(&mut self, tag: Tag, due: Nanos, door: &mut Door, pool: &mut Pool) {
        let mut frames = pool.batch();
        for (number, port) in self.ports.iter_mut().enumerate() {
            let Some(port) = port else { continue };
            door.drops.count(reason::OVERLOAD, port.receive(&mut frames, pool));
            for frame in frames.iter_mut() {
                frame.set_due(due);
                pool.set_tag(frame, tag);
            }
            if !frames.is_empty() {
                door.transmit(number, &mut frames, false, pool);
            }
        }
        pool.recycle(frames);
    }

    /// Returns whether it needs another.
    pub fn tick(&mut self, pool: &mut Pool) -> bool {
        std::mem::take(&mut self.away[1]).into_iter().for_each(|tag| pool.count_elsewhere(tag, -1));
        self.away.swap(0, 1);
        !self.away[1].is_empty()
    }
}
