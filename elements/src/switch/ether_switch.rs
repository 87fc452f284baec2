//! Click's learning switches. Unlike ValeSwitch they keep time by the frames' timestamps, and flood from the last port.

use alloc::format;
use alloc::string::String;
use core::any::Any;
use core::cell::{Cell, RefCell};

use click::args::Interval;
use click::{Batch, Context, Element, Mac, Nanos, Packet, Ports, Reason, SECOND, Setup, element};
use vale::{FILTERED, Station, Stations};

use crate::headers::{EthernetHeader, View};
use crate::ip::BAD_HEADER;
use crate::support::copies::push_copies;

macro_rules! ether_switch {
    ($(#[doc = $manual:literal])+ $id:ident = $name:literal, listeners: $listeners:literal) => {
        element! {
            $(#[doc = $manual])+
            pub static $id = $name for EtherSwitch {
                inputs: Ports::PUSH.at_least(2 - $listeners),
                outputs: Ports::PUSH.at_least(2),
                traits: [Stateful],
                args: {
                    /// How long a silent station is remembered, by the frames' timestamp annotations: by default 300
                    /// seconds. With 0 it learns nothing, and is a hub.
                    keyword timeout: Interval = Interval(300 * SECOND);
                    /// How many stations are remembered. Frames for any more are flooded. Not in Click.
                    keyword capacity: usize = 65_536;
                },
                new: |setup| EtherSwitch::new(setup, $listeners, timeout, capacity),
                handlers: {
                    /// A line for each station, in the order of their addresses: its address and its port.
                    read table: |switch, _| super::lines(switch.table.borrow().list(|_| true));
                    /// The TIMEOUT argument, in seconds.
                    read timeout: |switch, _| switch.timeout.get() / SECOND;
                    /// Sets the TIMEOUT argument.
                    write timeout: |switch, _, timeout| switch.timeout.set(whole_seconds(timeout));
                },
            }
        }
    };
}

ether_switch! {
    /// A learning Ethernet switch. Input N and output N are port N.
    ///
    /// A frame for an unknown or group address goes to every port but the one that it came from.
    ETHER_SWITCH = "EtherSwitch", listeners: 0
}

ether_switch! {
    /// An EtherSwitch with one more output, the last, which gets a copy of every frame that arrives.
    LISTEN_ETHER_SWITCH = "ListenEtherSwitch", listeners: 1
}

fn whole_seconds(Interval(time): Interval) -> Nanos {
    time.saturating_add(SECOND / 2) / SECOND * SECOND
}

#[derive(Clone, Copy, PartialEq)]
enum Way {
    Port(usize),
    Flood,
    Drop(Reason),
    /// Another switch flooded it, and it has no business here.
    Ignore,
}

struct EtherSwitch {
    table: RefCell<Stations>,
    timeout: Cell<Nanos>,
    has_listener: bool,
}

impl EtherSwitch {
    fn new(setup: &Setup, listeners: usize, timeout: Interval, capacity: usize) -> Result<Self, String> {
        let (inputs, outputs) = (setup.inputs(), setup.outputs());
        if inputs + listeners != outputs {
            return Err(format!("{inputs} inputs need {} outputs, not {outputs}", inputs + listeners));
        }
        Ok(Self {
            table: Stations::new(capacity).into(),
            timeout: whole_seconds(timeout).into(),
            has_listener: listeners > 0,
        })
    }

    fn way_of(&self, frame: &Packet, input: usize) -> Way {
        let Some(header) = EthernetHeader::view(frame.data()) else { return Way::Drop(BAD_HEADER) };
        let (now, timeout) = (frame.annotations().timestamp, self.timeout.get());
        if timeout == 0 {
            return Way::Flood;
        }
        let mut table = self.table.borrow_mut();
        table.learn(Station { mac: Mac(header.source), port: input as u32, heard: now }, timeout);
        let destination = Some(Mac(header.destination)).filter(|mac| !mac.is_group());
        match destination.and_then(|mac| table.find(mac)) {
            None => Way::Flood,
            Some(station) if !station.is_fresh(now, timeout) => {
                table.forget(station.mac);
                Way::Flood
            }
            Some(Station { port, .. }) if port as usize != input => Way::Port(port as usize),
            Some(_) if frame.flooded() => Way::Ignore,
            Some(_) => Way::Drop(FILTERED),
        }
    }

    fn send(&self, cx: &mut Context, input: usize, way: Way, frames: &mut Batch) {
        if self.has_listener {
            push_copies(cx, cx.inputs(), frames.iter());
        }
        match way {
            Way::Port(port) => cx.push(port, frames),
            Way::Drop(reason) => cx.drop_batch(frames, reason),
            Way::Ignore => cx.pool().free_batch(frames),
            Way::Flood => {
                frames.iter_mut().for_each(|frame| frame.set_flooded(true));
                let mut ports = (0..cx.inputs()).filter(|&port| port != input);
                let Some(first) = ports.next() else { return cx.pool().free_batch(frames) };
                ports.rev().for_each(|port| push_copies(cx, port, frames.iter()));
                cx.push(first, frames);
            }
        }
    }
}

impl Element for EtherSwitch {
    fn push(&self, cx: &mut Context, input: usize, batch: &mut Batch) {
        let mut run = cx.pool().batch();
        let mut way = Way::Ignore;
        for frame in batch.drain() {
            let next = self.way_of(&frame, input);
            // Where copies can meet, all those of one frame must come before the next frame.
            let goes_alone = (self.has_listener || way == Way::Flood) && cx.outputs_meet();
            if !run.is_empty() && (next != way || goes_alone) {
                self.send(cx, input, way, &mut run);
            }
            way = next;
            run.push(frame);
        }
        self.send(cx, input, way, &mut run);
        cx.pool().recycle(run);
    }

    fn take_state(&self, cx: &mut Context, old: &dyn Any) {
        if let Some(old) = old.downcast_ref::<Self>() {
            self.table.borrow_mut().inherit(&mut old.table.borrow_mut(), cx.inputs());
        }
    }
}
