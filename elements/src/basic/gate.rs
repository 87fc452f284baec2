//! Elements that a handler opens and closes.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::cell::Cell;

use click::args::FromArg;
use click::{Access, Batch, Context, Element, Ports, element, reason};

use crate::support::numbered;

element! {
    /// Passes packets unchanged, or while it is active sends them round a side path.
    ///
    /// The side path starts at output 1, and may come back to input 1, whether it pushes or pulls:
    /// `b[1] -> Print -> [1]b`.
    pub static BYPASS = "Bypass" for Bypass {
        inputs: Ports::AGNOSTIC.between(1, 2),
        outputs: Ports::AGNOSTIC.between(1, 2),
        args: {
            /// Whether packets take the side path.
            optional active: bool = false;
            /// Has no effect.
            keyword _inline: bool = false;
        },
        new: |_| Ok(Bypass(active.into())),
        handlers: {
            /// The ACTIVE argument.
            read active: |bypass, _| bypass.0.get();
            /// Changes ACTIVE.
            write active: |bypass, cx, active| bypass.set_active(cx, active);
        },
    }
}

struct Bypass(Cell<bool>);

impl Bypass {
    fn set_active(&self, cx: &mut Context, active: bool) {
        self.0.set(active);
        cx.wake_pullers();
    }

    /// Which of `ports` on the other side a call on `port` leads to.
    fn across(&self, port: usize, ports: usize) -> usize {
        usize::from(port == 0 && ports > 1 && self.0.get())
    }
}

impl Element for Bypass {
    fn push(&self, cx: &mut Context, input: usize, batch: &mut Batch) {
        cx.push(self.across(input, cx.outputs()), batch);
    }

    fn pull(&self, cx: &mut Context, output: usize, limit: usize, batch: &mut Batch) {
        cx.pull(self.across(output, cx.inputs()), limit, batch);
    }
}

element! {
    /// Passes packets from each input to the output of its number, unless that port is suppressed.
    ///
    /// Writing false to `active0`, `active1` and so on suppresses a port: it drops what is pushed, and has nothing to
    /// be pulled.
    pub static SUPPRESSOR = "Suppressor" for Suppressor {
        inputs: Ports::AGNOSTIC.at_least(0),
        outputs: Ports::AGNOSTIC.at_least(0),
        traits: [PairedPorts],
        new: |setup| Ok(Suppressor((0..port_pairs(setup)?).map(|_| true.into()).collect())),
        handlers: {
            /// Makes every port active.
            write reset: |suppressor, cx, ()| suppressor.reset(cx);
        },
    }
}

/// How many inputs an element has, which must be how many outputs it has.
pub(super) fn port_pairs(setup: &click::Setup) -> Result<usize, String> {
    match (setup.inputs(), setup.outputs()) {
        (inputs, outputs) if inputs == outputs => Ok(inputs),
        (inputs, outputs) => Err(format!("needs as many outputs as inputs, not {outputs} and {inputs}")),
    }
}

struct Suppressor(Box<[Cell<bool>]>);

impl Suppressor {
    fn reset(&self, cx: &mut Context) {
        self.0.iter().for_each(|active| active.set(true));
        cx.wake_pullers();
    }
}

impl Element for Suppressor {
    fn push(&self, cx: &mut Context, input: usize, batch: &mut Batch) {
        if self.0[input].get() { cx.push(input, batch) } else { cx.drop_batch(batch, reason::DISCARDED) }
    }

    fn pull(&self, cx: &mut Context, output: usize, limit: usize, batch: &mut Batch) {
        if self.0[output].get() {
            cx.pull(output, limit, batch);
        }
    }

    fn extra_handlers(&self) -> Vec<(String, Access)> {
        numbered::handlers("active", self.0.len())
    }

    fn read_extra(&self, _: &mut Context, name: &str, _: &str) -> Result<String, String> {
        Ok(self.0[numbered::port(name)].get().to_string())
    }

    fn write_extra(&self, cx: &mut Context, name: &str, value: &str) -> Result<(), String> {
        self.0[numbered::port(name)].set(bool::from_arg(value.trim(), &cx.scope())?);
        cx.wake_pullers();
        Ok(())
    }
}
