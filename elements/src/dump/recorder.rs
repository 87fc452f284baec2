//! What the elements that write dumps share: their ports and their file.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::any::Any;
use core::cell::{Cell, RefCell};

use click::{Batch, Context, Element, Output, Packet, Reason, Setup};

use crate::queue::pull_turn;

const UNWRITTEN: Reason = Reason(&"write_failed");

/// Turns packets into the bytes of a file.
pub trait Format: Send {
    fn header(&self, cx: &mut Context, out: &mut Vec<u8>) -> Result<(), String>;

    /// How many records stand for the packet.
    fn records(&self, _packet: &Packet) -> u32 {
        1
    }

    fn record(&self, cx: &Context, packet: &Packet, index: u32, out: &mut Vec<u8>);

    /// Says what a file holds, so that only an element which would write the same goes on with it after a hot swap.
    fn layout(&self) -> String;
}

pub struct Recorder {
    pub filename: String,
    pub count: Cell<u64>,
    format: Box<dyn Format>,
    unbuffered: bool,
    drains: bool,
    /// None before `initialize`, and after a failure.
    output: RefCell<Option<Output>>,
    bytes: RefCell<Vec<u8>>,
}

impl Recorder {
    pub fn new(setup: &mut Setup, filename: String, format: Box<dyn Format>, unbuffered: bool) -> Self {
        if filename == "-" {
            setup.require_lockstep();
        }
        let drains = setup.input_pulls(0) && setup.outputs() == 0;
        Self {
            filename,
            count: 0.into(),
            format,
            unbuffered,
            drains,
            output: None.into(),
            bytes: Vec::new().into(),
        }
    }

    /// Uses the file, and gives it up at the first failure.
    fn attempt(
        &self,
        cx: &mut Context,
        action: impl FnOnce(&mut Context, &mut Output) -> Result<(), String>,
    ) -> bool {
        let mut output = self.output.borrow_mut();
        if let Some(Err(problem)) = output.as_mut().map(|output| action(cx, output)) {
            cx.log(&format!("{}: {problem}; nothing more is written", cx.name()));
            *output = None;
        }
        output.is_some()
    }

    pub fn flush(&self, cx: &mut Context) {
        self.attempt(cx, |_, output| output.flush());
    }

    /// False if the file has failed.
    fn record(&self, cx: &mut Context, packets: &[Packet]) -> bool {
        let bytes = &mut *self.bytes.borrow_mut();
        self.attempt(cx, |cx, output| {
            for packet in packets {
                for index in 0..self.format.records(packet) {
                    bytes.clear();
                    self.format.record(cx, packet, index, bytes);
                    output.write(cx, bytes)?;
                }
                self.count.update(|count| count + 1);
            }
            if self.unbuffered { output.flush() } else { Ok(()) }
        })
    }
}

impl Element for Recorder {
    fn initialize(&self, cx: &mut Context) -> Result<(), String> {
        if self.output.borrow().is_none() {
            let mut header = Vec::new();
            self.format.header(cx, &mut header)?;
            let mut output = Output::create(cx, &self.filename, false)?;
            output.write(cx, &header)?;
            if self.unbuffered {
                output.flush()?;
            }
            self.output.replace(Some(output));
        }
        if self.drains {
            cx.schedule();
        }
        Ok(())
    }

    fn push(&self, cx: &mut Context, _: usize, batch: &mut Batch) {
        let is_written = self.record(cx, batch);
        if cx.outputs() > 0 {
            cx.push(0, batch);
        } else if is_written {
            batch.drain().for_each(|packet| cx.consume(packet));
        } else {
            cx.drop_batch(batch, UNWRITTEN);
        }
    }

    fn pull(&self, cx: &mut Context, _: usize, limit: usize, batch: &mut Batch) {
        let start = batch.len();
        cx.pull(0, limit, batch);
        self.record(cx, &batch[start..]);
    }

    fn run_task(&self, cx: &mut Context) {
        // One packet a turn, as in Click: the order in which tasks get their packets shows in what is written.
        pull_turn(cx, 1, || u64::MAX, |cx, batch| self.push(cx, 0, batch));
    }

    fn finish(&self, cx: &mut Context) {
        self.flush(cx);
    }

    fn take_state(&self, cx: &mut Context, old: &dyn Any) {
        let Some(old) = old.downcast_ref::<Self>().filter(|old| old.filename == self.filename) else {
            return;
        };
        if old.format.layout() == self.format.layout() {
            self.output.swap(&old.output);
            self.count.set(old.count.get());
        } else {
            // What it still holds would land in the middle of the new file.
            old.flush(cx);
        }
    }
}
