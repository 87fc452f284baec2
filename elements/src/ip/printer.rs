//! What the elements that log packets share.

use alloc::format;
use alloc::string::String;
use core::cell::Cell;
use core::fmt;

use click::{MICROSECOND, Nanos, Packet, SECOND, Setup};

/// Prints as Click does: with six decimals, or nine if it needs them.
pub struct Seconds(pub Nanos);

impl fmt::Display for Seconds {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.0 / SECOND, self.0 % SECOND) {
            (whole, nanos) if nanos % MICROSECOND == 0 => {
                write!(formatter, "{whole}.{:06}", nanos / MICROSECOND)
            }
            (whole, nanos) => write!(formatter, "{whole}.{nanos:09}"),
        }
    }
}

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
            line += &format!("{}: ", Seconds(packet.annotations().timestamp));
        }
        Some(line)
    }
}
