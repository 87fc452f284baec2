//! What an element does while its router runs.

use alloc::string::String;
use alloc::vec::Vec;
use core::any::Any;

use crate::{Access, Batch, Context, Effect, Packet};

/// Why a packet was dropped: a lower-case word that appears in results.
///
/// Write it `Reason(&"word")`. The extra reference makes it one word wide, so that a `Verdict` stays in registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reason(pub &'static &'static str);

impl Reason {
    pub fn name(self) -> &'static str {
        self.0
    }
}

/// The reasons that more than one part of the system gives.
pub mod reason {
    use super::Reason;

    /// The machine could not keep up, or ran out of buffers.
    pub const OVERLOAD: Reason = Reason(&"overload");
    /// A queue was full.
    pub const QUEUE: Reason = Reason(&"queue");
    /// The packet was too long for a link, or for any buffer.
    pub const MTU: Reason = Reason(&"mtu");
    /// The port has no link, the link is down, or the node is not running.
    pub const DOWN: Reason = Reason(&"down");
    /// The configuration sends it nowhere.
    pub const DISCARDED: Reason = Reason(&"discarded");
    /// No element reads the interface that the frame arrived on.
    pub const NO_READER: Reason = Reason(&"no_reader");
    /// It went round a cycle of elements too many times.
    pub const LOOP: Reason = Reason(&"loop");
    /// The machine's kernel would not take it.
    pub const REFUSED: Reason = Reason(&"refused");
    /// It belongs to no tunnel that is known.
    pub const NO_TUNNEL: Reason = Reason(&"no_tunnel");
    /// A hot swap removed the element that held it.
    pub const REPLACED: Reason = Reason(&"replaced");
}

/// What to do with one packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Send it to this output. If there is no such output, it is discarded.
    To(usize),
    /// Send it to output 1 if that is connected, and otherwise drop it.
    Reject(Reason),
    Drop(Reason),
    /// It has arrived where it was going.
    Consume,
}

impl Verdict {
    pub const PASS: Self = Self::To(0);
}

/// A node of the graph. Most elements implement only `process`.
///
/// Graphs are re-entrant: any port or handler call may come back to the element that made it. So methods take
/// `&self`, state lives in `Cell`s and `RefCell`s, and no borrow is held across such a call.
pub trait Element: Any + Send {
    /// Runs once every element is configured. This is where a task or timer starts.
    fn initialize(&self, _cx: &mut Context) -> Result<(), String> {
        Ok(())
    }

    /// Handles one packet from input 0, for the provided `push` and `pull`. It must not call ports. Mark it
    /// `#[inline]`, and it becomes the body of one loop over the batch.
    #[inline]
    fn process(&self, _cx: &mut Context, _packet: &mut Packet) -> Verdict {
        Verdict::PASS
    }

    /// Takes every packet out of `batch`, which holds at least one and at most `cx.batch_limit()`.
    fn push(&self, cx: &mut Context, _input: usize, batch: &mut Batch) {
        cx.dispatch(batch, |cx, packet| self.process(cx, packet));
    }

    /// Appends at most `limit` packets to `batch`, and fewer only if no more are to be had now. The puller then
    /// sleeps, so whichever element later has more must call `cx.wake_pullers()`.
    fn pull(&self, cx: &mut Context, _output: usize, limit: usize, batch: &mut Batch) {
        cx.pull_through(limit, batch, |cx, packet| self.process(cx, packet));
    }

    /// Adds to `effect` all that the element would do to the usual frame at input 0, and gives the output that the frame
    /// would take. Such frames are then not pushed to it. With `None` they are, and `effect` is not used.
    ///
    /// The answer must hold until a handler is next written, or `cx.revise()` is called.
    fn fuse(&self, _effect: &mut Effect) -> Option<usize> {
        None
    }

    /// Runs once after `cx.schedule()`, or a wake-up from a queue.
    fn run_task(&self, _cx: &mut Context) {}

    /// Runs at the time given to `cx.set_timer()`.
    fn run_timer(&self, _cx: &mut Context) {}

    /// Whether an element that stores packets would take another. It calls `cx.wake_pushers()` when that
    /// becomes true again.
    fn has_room(&self) -> bool {
        true
    }

    /// How many packets an element that stores them can hold.
    fn capacity(&self) -> usize {
        usize::MAX
    }

    /// How many packets it holds, if it is a queue.
    fn stored(&self) -> Option<usize> {
        None
    }

    /// The handlers whose names depend on its arguments, such as `pattern0`. Its manual describes them.
    fn extra_handlers(&self) -> Vec<(String, Access)> {
        Vec::new()
    }

    fn extra_access(&self, name: &str) -> Access {
        self.extra_handlers().into_iter().find(|(known, _)| known == name).unwrap_or_default().1
    }

    /// Called only with a name that `extra_access` calls readable.
    fn read_extra(&self, _cx: &mut Context, _name: &str, _parameter: &str) -> Result<String, String> {
        Ok(String::new())
    }

    /// Called only with a name that `extra_access` calls writable.
    fn write_extra(&self, _cx: &mut Context, _name: &str, _value: &str) -> Result<(), String> {
        Ok(())
    }

    /// Takes the settings of `fresh`, an element of its class that was made from the text written to `config`, and
    /// keeps its own packets and counts.
    fn reconfigure(&self, _cx: &mut Context, _fresh: &dyn Any) -> Result<(), String> {
        Err("this class cannot be reconfigured while it runs".into())
    }

    /// Runs when `cx.node()` has changed: a link's state, the planned routes or the neighbours.
    fn node_changed(&self, _cx: &mut Context) {}

    /// Runs once, when its router has stopped or been replaced. This is where a file is completed.
    fn finish(&self, _cx: &mut Context) {}

    /// Takes over from the element of the same name in the configuration that this one replaces. Downcast `old`
    /// to see whether it is of a kind that this element understands.
    ///
    /// It runs after `initialize` has succeeded for all, and before `old` finishes. So it must itself set the timer
    /// or schedule the task that the state needs. Packets that it leaves in `old` are counted as drops.
    fn take_state(&self, _cx: &mut Context, _old: &dyn Any) {}
}
