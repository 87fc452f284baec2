//! What the elements that write dumps share: their ports and their file.

use alloc::boxed::Box;
use alloc::string::String;
use alloc::vec::Vec;
use core::any::Any;
use core::cell::{Cell, RefCell};

use click::{Batch, Context, Element, Packet, Reason, Setup};

use super::file::DumpFile;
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
    pub file: DumpFile,
    pub count: Cell<u64>,
    format: Box<dyn Format>,
    unbuffered: bool,
    drains: bool,
    bytes: RefCell<Vec<u8>>,
}

impl Recorder {
    pub fn new(setup: &mut Setup, filename: String, format: Box<dyn Format>, unbuffered: bool) -> Self {
        let file = DumpFile::new(filename);
        if file.is_standard_output() {
            setup.require_lockstep();
        }
        let drains = setup.input_pulls(0) && setup.outputs() == 0;
        Self { file, count: 0.into(), format, unbuffered, drains, bytes: Vec::new().into() }
    }

    /// False if the file has failed.
    fn record(&self, cx: &mut Context, packets: &[Packet]) -> bool {
        let bytes = &mut *self.bytes.borrow_mut();
        for packet in packets {
            for index in 0..self.format.records(packet) {
                bytes.clear();
                self.format.record(cx, packet, index, bytes);
                if !self.file.write(cx, bytes) {
                    return false;
                }
            }
            self.count.update(|count| count + 1);
        }
        !self.unbuffered || self.file.flush(cx)
    }
}

impl Element for Recorder {
    fn initialize(&self, cx: &mut Context) -> Result<(), String> {
        let mut header = Vec::new();
        self.format.header(cx, &mut header)?;
        self.file.open(cx, header)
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
        self.file.write(cx, &[]);
        if self.drains {
            // One packet a turn, as in Click: the order in which tasks get their packets shows in what is written.
            pull_turn(cx, 1, || u64::MAX, |cx, batch| self.push(cx, 0, batch));
        }
    }

    fn finish(&self, cx: &mut Context) {
        self.file.flush(cx);
    }

    fn take_state(&self, _: &mut Context, old: &dyn Any) {
        if let Some(old) = old.downcast_ref::<Self>()
            && old.format.layout() == self.format.layout()
            && self.file.take_over(&old.file)
        {
            self.count.set(old.count.get());
        }
    }
}
