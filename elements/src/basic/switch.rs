//! Elements that choose a port without looking at the packet.

use alloc::format;
use alloc::string::String;
use core::cell::Cell;

use click::{Batch, Context, Element, Nanos, Packet, Ports, Verdict, element};

use crate::queue::delay_until;

/// `port` if it is negative or exists, and otherwise -1.
fn existing(port: i32, ports: usize) -> i32 {
    if usize::try_from(port).is_ok_and(|port| port >= ports) { -1 } else { port }
}

/// A negative choice is a port that no element has.
fn chosen(port: &Cell<i32>) -> usize {
    usize::try_from(port.get()).unwrap_or(usize::MAX)
}

element! {
    /// Sends every packet to one output, which a handler can change.
    pub static SWITCH = "Switch" for Switch {
        inputs: Ports::PUSH,
        outputs: Ports::PUSH.at_least(0),
        args: {
            /// The output; negative to discard packets.
            optional output: i32 = 0;
        },
        new: |setup| Switch::new(output, setup.outputs()),
        handlers: {
            /// The OUTPUT argument.
            read switch: |switch, _| switch.0.get();
            /// Changes OUTPUT. An output that does not exist becomes -1.
            write switch: |switch, cx, output| switch.0.set(existing(output, cx.outputs()));
        },
    }
}

struct Switch(Cell<i32>);

impl Switch {
    fn new(output: i32, outputs: usize) -> Result<Self, String> {
        if existing(output, outputs) != output {
            return Err(format!("output {output} is not connected"));
        }
        Ok(Self(Cell::new(output)))
    }
}

impl Element for Switch {
    fn push(&self, cx: &mut Context, _: usize, batch: &mut Batch) {
        cx.push(chosen(&self.0), batch);
    }
}

element! {
    /// Passes every pull to one input, which a handler can change.
    pub static PULL_SWITCH = "PullSwitch" for PullSwitch {
        inputs: Ports::PULL.at_least(0),
        outputs: Ports::PULL,
        args: {
            /// The input; negative for none. One that does not exist becomes -1.
            optional input: i32 = 0;
        },
        new: |setup| Ok(PullSwitch { input: existing(input, setup.inputs()).into(), switched: 0.into() }),
        handlers: {
            /// The INPUT argument.
            read switch: |switch, _| switch.input.get();
            /// Changes INPUT.
            write switch: |switch, cx, input| switch.set_input(cx, input);
        },
    }
}

struct PullSwitch {
    input: Cell<i32>,
    /// Packets from before this time have waited for their input to be chosen.
    switched: Cell<Nanos>,
}

impl PullSwitch {
    fn set_input(&self, cx: &mut Context, input: i32) {
        self.input.set(existing(input, cx.inputs()));
        self.switched.set(cx.now());
        cx.wake_pullers();
    }
}

impl Element for PullSwitch {
    fn pull(&self, cx: &mut Context, _: usize, limit: usize, batch: &mut Batch) {
        let start = batch.len();
        cx.pull(chosen(&self.input), limit, batch);
        batch[start..].iter_mut().for_each(|packet| delay_until(packet, self.switched.get()));
    }
}

element! {
    /// Sends packets to its outputs in turn.
    pub static ROUND_ROBIN_SWITCH = "RoundRobinSwitch" for RoundRobinSwitch {
        inputs: Ports::PUSH,
        outputs: Ports::PUSH.at_least(1),
        traits: [Stateful],
        new: |_| Ok(RoundRobinSwitch { next: Cell::new(0) }),
    }
}

struct RoundRobinSwitch {
    next: Cell<usize>,
}

impl Element for RoundRobinSwitch {
    #[inline]
    fn process(&self, cx: &mut Context, _: &mut Packet) -> Verdict {
        let output = self.next.get();
        self.next.set(if output + 1 == cx.outputs() { 0 } else { output + 1 });
        Verdict::To(output)
    }
}
