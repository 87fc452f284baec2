//! A TAP device: an interface of a linux node, or one on the machine itself.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use click::Batch;
use driver::machine::configure::set_carrier;
use rustix::io::{Errno, read, writev};

use super::{Portal, Tools, coalesce, offload, reason_for};
use crate::briefing::Briefing;

/// A turn ends after so many messages or frames.
const MESSAGES_PER_TURN: usize = 64;
const FRAMES_PER_TURN: usize = 128;

pub struct Tap {
    device: OwnedFd,
    /// Whether it follows its node's only link. A linux node's keeper does that for its devices.
    is_external: bool,
}

impl Tap {
    pub fn of_linux_node(device: OwnedFd) -> Self {
        Self { device, is_external: false }
    }

    pub fn external(device: OwnedFd) -> Self {
        Self { device, is_external: true }
    }
}

impl Portal for Tap {
    fn descriptors(&self) -> Vec<BorrowedFd<'_>> {
        vec![self.device.as_fd()]
    }

    fn send(&mut self, frames: &mut Batch, tools: &mut Tools) {
        for message in coalesce::messages(frames) {
            if let Err(error) = writev(&self.device, &Vec::from_iter(message.pieces())) {
                tools.drops.count(reason_for(error), message.frames.len());
            }
        }
        tools.pool.free_batch(frames);
    }

    fn receive(&mut self, frames: &mut Batch, tools: &mut Tools) -> io::Result<()> {
        let buffer = tools.intake.buffer();
        for _ in 0..MESSAGES_PER_TURN {
            match read(&self.device, &mut *buffer) {
                Ok(len) => {
                    offload::finish_message(&buffer[..len.min(buffer.len())], frames, tools.pool, tools.drops)
                }
                Err(Errno::BADFD | Errno::FAULT) => {
                    return Err(io::Error::other("the device has been removed"));
                }
                Err(_) => break,
            }
            if frames.len() >= FRAMES_PER_TURN {
                break;
            }
        }
        Ok(())
    }

    fn follow(&mut self, briefing: &Briefing, node: usize) {
        if self.is_external {
            // It fails only for a device that has been removed.
            let _ = set_carrier(self.device.as_fd(), briefing.has_carrier(node, 0));
        }
    }
}
