//! Elements that use one port of several, which an argument or a handler chooses.

use alloc::format;
use alloc::string::String;
use core::any::Any;
use core::cell::Cell;

use click::{Batch, Context, Element, Nanos, Ports, element, reason};

use crate::queue::delay_until;
use crate::support::settings;

/// A port's number. A negative one is a port that no element has.
struct Choice(Cell<i32>);

impl Choice {
    fn checked(port: i32, ports: usize, side: &str) -> Result<Self, String> {
        if usize::try_from(port).is_ok_and(|port| port >= ports) {
            return Err(format!("{side} {port} is not connected"));
        }
        Ok(Self(port.into()))
    }

    fn set(&self, port: i32, ports: usize) {
        self.0.set(if usize::try_from(port).is_ok_and(|port| port >= ports) { -1 } else { port });
    }

    fn number(&self) -> i32 {
        self.0.get()
    }

    #[inline]
    fn port(&self) -> usize {
        usize::try_from(self.0.get()).unwrap_or(usize::MAX)
    }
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
        new: |setup| Choice::checked(output, setup.outputs(), "output").map(Switch),
        handlers: {
            /// The OUTPUT argument.
            read switch: |switch, _| switch.0.number();
            /// Changes OUTPUT. An output that does not exist becomes -1.
            write switch: |switch, cx, output| switch.0.set(output, cx.outputs());
            /// The same as `switch`.
            read config: |switch, _| switch.0.number();
        },
    }
}

element! {
    /// Sends every packet to one output.
    pub static STATIC_SWITCH = "StaticSwitch" for Switch {
        inputs: Ports::PUSH,
        outputs: Ports::PUSH.at_least(0),
        args: {
            /// The output. If there is no such output, packets are discarded.
            required output: i32;
        },
        new: |_| Ok(Switch(Choice(output.into()))),
    }
}

struct Switch(Choice);

impl Element for Switch {
    fn push(&self, cx: &mut Context, _: usize, batch: &mut Batch) {
        cx.push(self.0.port(), batch);
    }

    fn reconfigure(&self, cx: &mut Context, fresh: &dyn Any) -> Result<(), String> {
        settings::fresh::<Self>(fresh).map(|fresh| self.0.set(fresh.0.number(), cx.outputs()))
    }
}

element! {
    /// Passes the packets of one input, which a handler can change, and discards the others.
    pub static INPUT_SWITCH = "InputSwitch" for InputSwitch {
        inputs: Ports::PUSH.at_least(0),
        outputs: Ports::PUSH,
        args: {
            /// The input; negative for none.
            optional input: i32 = 0;
            /// The same as INPUT, which Click calls this.
            keyword output: i32 = input;
        },
        new: |setup| Choice::checked(output, setup.inputs(), "input").map(InputSwitch),
        handlers: {
            /// The INPUT argument.
            read switch: |switch, _| switch.0.number();
            /// Changes INPUT. An input that does not exist becomes -1.
            write switch: |switch, cx, input| switch.0.set(input, cx.inputs());
            /// The same as `switch`.
            read config: |switch, _| switch.0.number();
        },
    }
}

struct InputSwitch(Choice);

impl Element for InputSwitch {
    fn push(&self, cx: &mut Context, input: usize, batch: &mut Batch) {
        if input == self.0.port() { cx.push(0, batch) } else { cx.drop_batch(batch, reason::DISCARDED) }
    }

    fn reconfigure(&self, cx: &mut Context, fresh: &dyn Any) -> Result<(), String> {
        settings::fresh::<Self>(fresh).map(|fresh| self.0.set(fresh.0.number(), cx.inputs()))
    }
}

macro_rules! pull_switch_class {
    ($(#[doc = $manual:literal])+ $id:ident = $name:literal) => {
        element! {
            $(#[doc = $manual])+
            pub static $id = $name for PullSwitch {
                inputs: Ports::PULL.at_least(0),
                outputs: Ports::PULL,
                args: {
                    /// The input; negative for none. One that does not exist becomes -1.
                    optional input: i32 = 0;
                },
                new: |setup| Ok(PullSwitch::new(input, setup.inputs())),
                handlers: {
                    /// The INPUT argument.
                    read switch: |switch, _| switch.input.number();
                    /// Changes INPUT.
                    write switch: |switch, cx, input| switch.set_input(cx, input);
                    /// The same as `switch`.
                    read config: |switch, _| switch.input.number();
                },
            }
        }
    };
}

pull_switch_class! {
    /// Passes every pull to one input, which a handler can change.
    PULL_SWITCH = "PullSwitch"
}

pull_switch_class! {
    /// The same as PullSwitch.
    SIMPLE_PULL_SWITCH = "SimplePullSwitch"
}

element! {
    /// Passes every pull to one input.
    pub static STATIC_PULL_SWITCH = "StaticPullSwitch" for PullSwitch {
        inputs: Ports::PULL.at_least(0),
        outputs: Ports::PULL,
        args: {
            /// The input. If there is no such input, it has nothing to be pulled.
            required input: i32;
        },
        new: |setup| Ok(PullSwitch::new(input, setup.inputs())),
    }
}

struct PullSwitch {
    input: Choice,
    /// Packets from before this time have waited for their input to be chosen.
    switched: Cell<Nanos>,
}

impl PullSwitch {
    fn new(input: i32, inputs: usize) -> Self {
        let switch = Self { input: Choice(0.into()), switched: 0.into() };
        switch.input.set(input.max(-1), inputs);
        switch
    }

    fn set_input(&self, cx: &mut Context, input: i32) {
        self.input.set(input.max(-1), cx.inputs());
        self.switched.set(cx.now());
        cx.wake_pullers();
    }
}

impl Element for PullSwitch {
    fn pull(&self, cx: &mut Context, _: usize, limit: usize, batch: &mut Batch) {
        let start = batch.len();
        cx.pull(self.input.port(), limit, batch);
        batch[start..].iter_mut().for_each(|packet| delay_until(packet, self.switched.get()));
    }

    fn reconfigure(&self, cx: &mut Context, fresh: &dyn Any) -> Result<(), String> {
        settings::fresh::<Self>(fresh).map(|fresh| self.set_input(cx, fresh.input.number()))
    }
}
