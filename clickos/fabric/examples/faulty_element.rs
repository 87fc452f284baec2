//! A `clicknetd` with two more element classes, which panic. The tests run it, by `CLICKNETD`, to see that a panic
//! stops only its own node.

use std::cell::Cell;
use std::process::ExitCode;
use std::thread::{self, ThreadId};

use click::{Context, Element, Packet, Ports, Verdict, element};

element! {
    /// Passes some packets, and panics at the next.
    static FUSE = "Fuse" for Fuse {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        args: {
            /// How many to pass.
            required length: u32;
        },
        new: |_| Ok(Fuse(Cell::new(length))),
        handlers: {
            /// Panics now.
            write blow: |_, _, ()| -> () { panic!("blown by hand") };
        },
    }
}

struct Fuse(Cell<u32>);

impl Element for Fuse {
    fn process(&self, _: &mut Context, _: &mut Packet) -> Verdict {
        self.0.set(self.0.get().checked_sub(1).expect("the fuse has blown"));
        Verdict::PASS
    }
}

element! {
    /// Passes packets until one comes on another thread than the one before it.
    static ROOTED = "Rooted" for Rooted {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        new: |_| Ok(Rooted(Cell::new(None))),
    }
}

struct Rooted(Cell<Option<ThreadId>>);

impl Element for Rooted {
    fn process(&self, _: &mut Context, _: &mut Packet) -> Verdict {
        let here = thread::current().id();
        assert!(self.0.replace(Some(here)).is_none_or(|before| before == here), "it has been moved");
        Verdict::PASS
    }
}

fn main() -> ExitCode {
    let mut registry = elements::registry();
    registry.add(&[&FUSE, &ROOTED]);
    fabric::main(&registry)
}
