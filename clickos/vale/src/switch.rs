//! The element that moves frames where a forwarding function says.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::any::Any;
use core::cell::{Ref, RefCell};

use arrayvec::ArrayVec;
use click::{Batch, Context, Element, MAX_BATCH, Reason, Setup, Verdict};

use crate::{Destination, Forwarding};

/// The forwarding function refused the frame, or its way on is the way it came.
pub const FILTERED: Reason = Reason(&"filtered");

/// Input N and output N are port N. There may be any number.
pub struct Switch<F> {
    forwarding: RefCell<F>,
    /// By port.
    blocked: Vec<bool>,
}

impl<F: Forwarding> Switch<F> {
    /// The `blocked_ports` neither receive nor send, which is how a loop of switches is cut.
    pub fn new(setup: &Setup, forwarding: F, blocked_ports: &[usize]) -> Result<Self, String> {
        let (inputs, outputs) = (setup.inputs(), setup.outputs());
        if inputs != outputs {
            return Err(format!(
                "each port needs an input and an output, but there are {inputs} and {outputs}"
            ));
        }
        let mut blocked = alloc::vec![false; outputs];
        for &port in blocked_ports {
            *blocked.get_mut(port).ok_or_else(|| format!("there is no port {port} to block"))? = true;
        }
        Ok(Self { forwarding: RefCell::new(forwarding), blocked })
    }

    pub fn forwarding(&self) -> Ref<'_, F> {
        self.forwarding.borrow()
    }

    fn is_way_on(&self, input: usize, output: usize) -> bool {
        output != input && self.blocked.get(output) == Some(&false)
    }

    /// Sends frames that all flood, or of which none does.
    fn send(&self, cx: &mut Context, input: usize, frames: &mut Batch, destinations: &[Destination]) {
        if destinations[0] == Destination::Flood {
            return self.flood(cx, input, frames);
        }
        let mut destinations = destinations.iter();
        cx.dispatch(frames, |_, frame| match destinations.next() {
            Some(&Destination::Port(port)) if self.is_way_on(input, port as usize) => {
                Verdict::To(port as usize)
            }
            _ if frame.flooded() => Verdict::Consume,
            _ => Verdict::Drop(FILTERED),
        });
    }

    fn flood(&self, cx: &mut Context, input: usize, frames: &mut Batch) {
        let mut copies = cx.pool().batch();
        frames.iter_mut().for_each(|frame| frame.set_flooded(true));
        let together = if cx.outputs_meet() { 1 } else { frames.len() };
        for originals in frames.chunks(together) {
            for output in (0..self.blocked.len()).filter(|&output| self.is_way_on(input, output)) {
                copies.extend(originals.iter().filter_map(|frame| cx.duplicate(frame)));
                cx.push(output, &mut copies);
            }
        }
        cx.pool().free_batch(frames);
        cx.pool().recycle(copies);
    }
}

impl<F: Forwarding> Element for Switch<F> {
    fn push(&self, cx: &mut Context, input: usize, batch: &mut Batch) {
        let mut destinations: ArrayVec<_, MAX_BATCH> = batch.iter().map(|_| Destination::Drop).collect();
        if !self.blocked[input] {
            self.forwarding.borrow_mut().lookup(cx.now(), input as u32, batch, &mut destinations);
        }
        if !destinations.contains(&Destination::Flood) {
            return self.send(cx, input, batch, &destinations);
        }
        let mut run = cx.pool().batch();
        let mut frames = batch.drain();
        for alike in destinations.chunk_by(|a, b| (*a == Destination::Flood) == (*b == Destination::Flood)) {
            run.extend(frames.by_ref().take(alike.len()));
            self.send(cx, input, &mut run, alike);
        }
        cx.pool().recycle(run);
    }

    fn node_changed(&self, cx: &mut Context) {
        self.forwarding.borrow_mut().node_changed(cx.node());
    }

    fn take_state(&self, _: &mut Context, old: &dyn Any) {
        if let Some(old) = old.downcast_ref::<Self>().filter(|old| old.blocked == self.blocked) {
            self.forwarding.borrow_mut().take_state(&mut old.forwarding.borrow_mut());
        }
    }
}
