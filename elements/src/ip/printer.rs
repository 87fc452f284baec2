//! What the elements that log packets share: the start of a line, and where it goes.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::any::Any;
use core::cell::Cell;

use click::{Context, Element, Packet, Setup, Verdict};

use crate::dump::DumpFile;
use crate::support::show;

/// Turns packets into lines.
pub trait Describe: Send {
    /// The network header is marked. The first line, if there is any, begins with `start`.
    fn describe(&self, packet: &Packet, start: String, print: &mut dyn FnMut(&str));
}

pub struct Printer {
    label: String,
    timestamp: bool,
    pub active: Cell<bool>,
    file: Option<DumpFile>,
    format: Box<dyn Describe>,
}

impl Printer {
    /// Lines go to the file at `path`, or else to the log.
    pub fn new(
        setup: &mut Setup,
        label: String,
        timestamp: bool,
        active: bool,
        path: Option<String>,
        format: Box<dyn Describe>,
    ) -> Self {
        setup.require_lockstep();
        Self { label, timestamp, active: Cell::new(active), file: path.map(DumpFile::new), format }
    }

    fn start_of_line(&self, packet: &Packet) -> String {
        let mut line = if self.label.is_empty() { String::new() } else { format!("{}: ", self.label) };
        if self.timestamp {
            line += &format!("{}: ", show::timestamp(packet.annotations().timestamp));
        }
        line
    }

    fn print(&self, cx: &mut Context, line: &str) {
        let Some(file) = &self.file else { return cx.log(line) };
        if !(file.write(cx, line.as_bytes()) && file.write(cx, b"\n")) {
            self.active.set(false);
        }
    }
}

impl Element for Printer {
    fn initialize(&self, cx: &mut Context) -> Result<(), String> {
        self.file.iter().try_for_each(|file| file.open(cx, Vec::new()))
    }

    fn process(&self, cx: &mut Context, packet: &mut Packet) -> Verdict {
        if self.active.get() && packet.network_offset().is_some() {
            self.format.describe(packet, self.start_of_line(packet), &mut |line| self.print(cx, line));
        }
        Verdict::PASS
    }

    fn run_task(&self, cx: &mut Context) {
        if let Some(file) = &self.file {
            file.write(cx, &[]);
        }
    }

    fn finish(&self, cx: &mut Context) {
        if let Some(file) = &self.file {
            file.flush(cx);
        }
    }

    fn take_state(&self, _: &mut Context, old: &dyn Any) {
        if let (Some(file), Some(Self { file: Some(old), .. })) = (&self.file, old.downcast_ref()) {
            file.take_over(old);
        }
    }
}
