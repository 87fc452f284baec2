//! RIP version 2 (RFC 2453) and RIPng (RFC 2080), which differ only in their messages.

mod message;
mod routes;
mod speaker;
mod table;

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use click::args::{Device, ElementId, FromArg, Interval, Scope};
use click::{Class, IpPrefix, MILLISECOND, Ports, SECOND, element, text};
use speaker::{Settings, Speaker};

pub(crate) static CLASSES: &[&Class] = &[&RIP, &RIPNG];

/// The metric of what cannot be reached.
const INFINITY: u8 = 16;

element! {
    /// Speaks RIP version 2, and keeps what it learns in a route table. Not in Click.
    ///
    /// Input N and output N are for the Nth interface of the arguments. They carry IP packets with marked headers:
    /// give it those for UDP port 520, and give its own to the interface's ARPQuerier. It ignores other packets.
    ///
    /// It uses split horizon with poisoned reverse, and sends triggered updates. It remembers each neighbour's routes,
    /// so when a link goes down another route takes over at once, if there is one. The addresses of an interface that
    /// is down are announced by themselves. A route that the table already has is left alone. There is no
    /// authentication, and only requests for the whole table are answered. It keeps at most 65,536 routes, and for each
    /// the best 256 neighbours.
    pub static RIP = "RIP" for Speaker {
        inputs: Ports::PUSH.at_least(1),
        outputs: Ports::PUSH.at_least(1),
        traits: [Stateful],
        args: {
            /// The route table, such as a RadixIPLookup, whose output N is for ethN.
            required table: ElementId;
            /// An output of the table that gets what has no route, while there is no default route.
            keyword unreachable: Option<u32> = None;
            /// More prefixes to announce, separated by spaces.
            keyword advertise: Vec<IpPrefix> = Vec::new();
            /// For a host: it learns routes, and announces only ADVERTISE.
            keyword quiet: bool = false;
            /// The time between full updates, give or take a sixth: by default 30 seconds. A route that is not heard
            /// of for six times as long is given up.
            keyword update: Interval = Interval(30 * SECOND);
            /// The longest wait between triggered updates; the shortest is a fifth of it. By default it is 100ms, and
            /// the RFC has 5s.
            keyword hold: Interval = Interval(100 * MILLISECOND);
            /// Each is an interface, then any of: its metric, from 1 to 15; `passive`, to neither send nor learn
            /// there; `hidden`, to not announce its subnet either.
            rest interfaces: Vec<Port>;
        },
        new: |setup| {
            let (update, hold) = (update.0, hold.0);
            Speaker::new(setup, Settings { table, unreachable, advertise, quiet, update, hold, ports: interfaces })
        },
        handlers: {
            /// A line for each route: its prefix and metric and, if it was learnt, its gateway and interface.
            read table: |speaker, cx| speaker.table(cx);
            /// How often a route has changed.
            read changes: |speaker, _| speaker.changes();
            /// Sends a full update now.
            write update: |speaker, cx, ()| speaker.update_now(cx);
        },
    }
}

pub static RIPNG: Class = Class {
    name: "RIPng",
    manual: " Speaks RIPng, as RIP speaks RIP. Not in Click.\n\n Its table is a LookupIP6Route, its UDP port is 521, \
             and its packets go to an IP6Neighbors.\n",
    construct: |arguments, setup| {
        let speaker: Box<dyn core::any::Any> = (RIP.construct)(arguments, setup)?;
        Ok(Box::new(speaker.downcast::<Speaker>().map_err(|_| "it is no RIP")?.for_ipv6()))
    },
    ..RIP
};

#[derive(Clone, Copy)]
struct Port {
    device: usize,
    metric: u8,
    is_passive: bool,
    is_hidden: bool,
}

impl FromArg for Port {
    fn from_arg(text: &str, scope: &Scope) -> Result<Self, String> {
        let (name, options) = text::first_word(text);
        let mut port =
            Self { device: Device::from_arg(name, scope)?.0, metric: 1, is_passive: false, is_hidden: false };
        for option in options.split_whitespace() {
            match (option, option.parse()) {
                ("passive", _) => port.is_passive = true,
                ("hidden", _) => (port.is_passive, port.is_hidden) = (true, true),
                (_, Ok(metric @ 1..INFINITY)) => port.metric = metric,
                _ => {
                    return Err(format!(
                        "{name}: expected a metric from 1 to 15, passive or hidden, not '{option}'"
                    ));
                }
            }
        }
        Ok(port)
    }
}
