//! TCP test traffic, on smoltcp.

mod connection;

use alloc::collections::VecDeque;
use alloc::string::String;
use alloc::vec::Vec;
use core::any::Any;
use core::cell::RefCell;

use click::{Batch, Context, Element, Packet, Ports, Random, element};
use connection::{Connection, Role};

use super::{Flow, Json, report};
use crate::ip::BAD_CHECKSUM;
use crate::tcp::Segment;

const MAX_CONNECTIONS: usize = 1 << 14;
/// `connections` also lists this many that are over.
const HISTORY: usize = 16;

element! {
    /// Sends and receives the test traffic of `tcp`, on smoltcp, with Reno or CUBIC. Not in Click.
    ///
    /// It takes IPv4 or IPv6 packets with a marked header, and gives its own to output 0, ready for a route lookup.
    /// It accepts a connection from another TCPEndpoint on any port. Other packets go to output 1, or are dropped.
    ///
    /// The lab finds this element by its class and drives it.
    pub static TCP_ENDPOINT = "TCPEndpoint" for Endpoint {
        inputs: Ports::PUSH,
        outputs: Ports::PUSH.between(1, 2),
        traits: [Stateful],
        new: |setup| {
            let (connections, history) = Default::default();
            Ok(Endpoint { connections, history, random: setup.random().into() })
        },
        handlers: {
            /// A line for each connection, and for the last 16 that are over: the local and the remote address, the
            /// state, and then `KEY=VALUE`. A sender has `acked`, `in_flight`, `cwnd` and `ssthresh` in bytes,
            /// `retransmits`, and its last `rtt_us`. A receiver has the bytes `received`.
            read connections: |endpoint, _| endpoint.describe();
            /// Opens a connection. It is announced when it has closed.
            write _start: |endpoint, cx, flow: Json<Flow>| endpoint.start(cx, &flow.0);
            /// What has been sent of a flow, or what has arrived of it. That is announced at its first segment.
            query _report: |endpoint, _, id: u32| endpoint.report(id, Role::report);
            /// The flow's running totals.
            query _progress: |endpoint, _, id: u32| endpoint.report(id, |role, id| report(Some(&role.progress()), id));
            /// Removes a flow's connection, without a word to its other end.
            write _forget: |endpoint, _, id: u32| endpoint.forget(id);
        },
    }
}

struct Endpoint {
    connections: RefCell<Vec<Connection>>,
    history: RefCell<VecDeque<String>>,
    random: RefCell<Random>,
}

impl Endpoint {
    fn describe(&self) -> String {
        let connections = self.connections.borrow();
        self.history.borrow().iter().cloned().chain(connections.iter().map(Connection::describe)).collect()
    }

    fn start(&self, cx: &mut Context, flow: &Flow) -> Result<(), String> {
        let connection = Connection::connect(cx, flow, self.random.borrow_mut().next_u64())?;
        self.connections.borrow_mut().push(connection);
        self.await_next(cx);
        Ok(())
    }

    fn report(&self, id: u32, write: fn(&Role, u32) -> Result<String, String>) -> Result<String, String> {
        let connections = self.connections.borrow();
        let connection = connections.iter().find(|connection| connection.flow == id);
        connection.map_or_else(|| report(None::<&()>, id), |connection| write(&connection.role, id))
    }

    fn forget(&self, id: u32) {
        let mut history = self.history.borrow_mut();
        for connection in self.connections.borrow_mut().extract_if(.., |connection| connection.flow == id) {
            history.push_back(connection.describe());
        }
        let surplus = history.len().saturating_sub(HISTORY);
        history.drain(..surplus);
    }

    fn await_next(&self, cx: &mut Context) {
        match self.connections.borrow().iter().filter_map(|connection| connection.wake).min() {
            Some(wake) => cx.set_timer(wake),
            None => cx.cancel_timer(),
        }
    }

    /// Gives the packet back if it is for no connection here.
    fn take(&self, cx: &mut Context, packet: Packet, out: &mut Batch) -> Option<Packet> {
        let Some(segment) = Segment::parse(packet.network()) else { return Some(packet) };
        let mut connections = self.connections.borrow_mut();
        let known = connections.iter().position(|connection| connection.is_for(&segment));
        let offer = segment.offer().filter(|_| known.is_none() && connections.len() < MAX_CONNECTIONS);
        if known.is_none() && offer.is_none() {
            return Some(packet);
        }
        if !segment.is_sound() {
            cx.drop_packet(packet, BAD_CHECKSUM);
            return None;
        }
        if let Some(offer) = offer {
            let seed = self.random.borrow_mut().next_u64();
            let Some(connection) = Connection::accept(cx, &segment, offer, packet.tag(), seed) else {
                return Some(packet);
            };
            connections.push(connection);
            cx.announce(offer.flow);
        }
        let place = known.unwrap_or(connections.len() - 1);
        connections[place].receive(cx, &segment, packet.due(), out);
        cx.consume(packet);
        None
    }
}

impl Element for Endpoint {
    fn push(&self, cx: &mut Context, _: usize, batch: &mut Batch) {
        let mut out = cx.pool().batch();
        for packet in batch.drain() {
            if let Some(stranger) = self.take(cx, packet, &mut out) {
                cx.push(0, &mut out);
                cx.push_one(1, stranger);
            }
        }
        self.await_next(cx);
        cx.push(0, &mut out);
        cx.pool().recycle(out);
    }

    fn run_timer(&self, cx: &mut Context) {
        let (now, mut out) = (cx.now(), cx.pool().batch());
        for connection in self.connections.borrow_mut().iter_mut() {
            if let Some(due) = connection.wake.filter(|&wake| wake <= now) {
                connection.transmit(cx, due, &mut out);
            }
        }
        self.await_next(cx);
        cx.push(0, &mut out);
        cx.pool().recycle(out);
    }

    fn take_state(&self, cx: &mut Context, old: &dyn Any) {
        if let Some(old) = old.downcast_ref::<Self>() {
            self.connections.swap(&old.connections);
            self.history.swap(&old.history);
            self.await_next(cx);
        }
    }
}
