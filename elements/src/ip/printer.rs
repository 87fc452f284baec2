//! What the elements that log packets share.

use alloc::format;
use alloc::string::String;
use core::cell::Cell;

use click::{Packet, Setup};

use crate::support::show;

pub struct Printer {
    label: String,
    timestamp: bool,
    pub active: Cell<bool>,
}

impl Printer {
    pub fn new(setup: &mut Setup, label: String, timestamp: bool, active: bool) -> Self {
        setup.require_lockstep();
        Self { label, timestamp, active: Cell::new(active) }
    }

    /// The start of the line for `packet`. None while inactive, or if no network header is marked.
    pub fn begin(&self, packet: &Packet) -> Option<String> {
        packet.network_offset().filter(|_| self.active.get())?;
        let mut line = if self.label.is_empty() { String::new() } else { format!("{}: ", self.label) };
        if self.timestamp {
            line += &format!("{}: ", show::timestamp(packet.annotations().timestamp));
        }
        Some(line)
    }
}
