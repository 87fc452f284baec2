//! What the elements that log packets share.

use alloc::format;
use alloc::string::String;
use core::cell::{Cell, RefCell};

use click::{Context, Output, Packet, Setup};

use crate::support::show;

pub struct Printer {
    label: String,
    timestamp: bool,
    pub active: Cell<bool>,
    path: Option<String>,
    file: RefCell<Option<Output>>,
}

impl Printer {
    /// Lines go to the file at `path`, or else to the log.
    pub fn new(
        setup: &mut Setup,
        label: String,
        timestamp: bool,
        active: bool,
        path: Option<String>,
    ) -> Self {
        setup.require_lockstep();
        Self { label, timestamp, active: Cell::new(active), path, file: RefCell::default() }
    }

    pub fn open(&self, cx: &mut Context) -> Result<(), String> {
        self.file.replace(self.path.as_ref().map(|path| Output::create(cx, path, false)).transpose()?);
        Ok(())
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

    pub fn print(&self, cx: &mut Context, line: &str) {
        let outcome = match &mut *self.file.borrow_mut() {
            Some(file) => file.write(cx, line.as_bytes()).and_then(|()| file.write(cx, b"\n")),
            None => return cx.log(line),
        };
        self.stop_on_failure(cx, outcome);
    }

    pub fn close(&self, cx: &mut Context) {
        let outcome = self.file.borrow_mut().as_mut().map_or(Ok(()), Output::flush);
        self.stop_on_failure(cx, outcome);
    }

    fn stop_on_failure(&self, cx: &mut Context, outcome: Result<(), String>) {
        if let Err(problem) = outcome {
            cx.log(&format!("{}: {problem}", cx.name()));
            self.active.set(false);
        }
    }
}
