//! A host node's stack for programs: the fabric's ends of their sockets. The crate `sockets` describes the other ends.
//!
//! `calls` answers what programs ask, `arrivals` hands packets to their sockets, and here the sockets take their turns.

mod arrivals;
mod calls;
mod connection;
mod datagram;
mod table;

use std::collections::BTreeSet;
use std::fmt::Write;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixDatagram;
use std::sync::Arc;

use click::{Batch, Nanos};
use elements::headers::FlowKey;
use rustix::buffer::spare_capacity;
use rustix::event::Timespec;
use rustix::event::epoll::{self, EventFlags};
use rustix::io::Errno;
use rustix::net::SendFlags;
use sockets::Label;

use crate::briefing::Briefing;
use crate::portal::{Portal, Tools};
use crate::routing::Routes;
use crate::worker::NEVER;
use connection::Connection;
use table::{Role, SocketId, Table};

/// The token of the socket that requests come on. No program's socket has this id.
const REQUESTS: SocketId = 0;
const EVENTS_PER_TURN: usize = 256;
const LOOPBACK_MTU: usize = 9000;

pub struct Stack {
    requests: UnixDatagram,
    node: usize,
    routes: Arc<Routes>,
    table: Table,
    /// The sockets that have something to do now, and those that may have later.
    busy: BTreeSet<SocketId>,
    timers: BTreeSet<(Nanos, SocketId)>,
    outgoing: Batch,
    /// For the headers of datagrams.
    last_ip_id: u16,
}

impl Stack {
    pub fn new(requests: UnixDatagram, briefing: &Briefing, node: usize) -> io::Result<Self> {
        let table = Table::new()?;
        epoll::add(&table.epoll, &requests, epoll::EventData::new_u64(REQUESTS), EventFlags::IN)?;
        let (busy, timers, outgoing, last_ip_id) = Default::default();
        Ok(Self {
            requests,
            node,
            routes: briefing.expected.clone(),
            table,
            busy,
            timers,
            outgoing,
            last_ip_id,
        })
    }

    /// The address that a socket bound to `local` sends from.
    fn source_for(&self, local: IpAddr, destination: IpAddr) -> Result<IpAddr, Errno> {
        let chosen = match local.is_unspecified() {
            true if destination.is_loopback() => Some(destination),
            true => self.routes.source_address(self.node, destination),
            false => Some(local).filter(|local| !local.is_loopback() || destination.is_loopback()),
        };
        chosen.filter(|source| source.is_ipv6() == destination.is_ipv6()).ok_or(Errno::NETUNREACH)
    }

    fn mtu_at(&self, local: IpAddr) -> usize {
        self.routes.mtu_at(self.node, local).unwrap_or(LOOPBACK_MTU)
    }

    /// Notes which sockets' programs have done something, and says whether there are requests.
    fn hear(&mut self) -> bool {
        let mut events = Vec::with_capacity(EVENTS_PER_TURN);
        let _ = epoll::wait(&self.table.epoll, spare_capacity(&mut events), Some(&Timespec::default()));
        for event in &events {
            let (id, flags) = (event.data.u64(), event.flags);
            if let Some(socket) = self.table.sockets.get_mut(&id) {
                socket.end.note(flags);
                self.busy.insert(id);
            }
        }
        events.iter().any(|event| event.data.u64() == REQUESTS)
    }

    fn take_turn(&mut self, id: SocketId, tools: &mut Tools) {
        let Some(socket) = self.table.sockets.get_mut(&id) else { return };
        match &mut socket.role {
            Role::Connected(_) => self.run_connection(id, tools),
            _ if !socket.kind.is_stream => self.send_datagrams(id, tools),
            _ if socket.end.has_hung_up => self.table.remove(id),
            _ => {}
        }
    }

    fn run_connection(&mut self, id: SocketId, tools: &mut Tools) {
        self.offer_if_established(id);
        let Some(socket) = self.table.sockets.get_mut(&id) else { return };
        let Role::Connected(connection) = &mut socket.role else { return };
        match connection.run(&mut socket.end, tools.now, &mut self.outgoing, tools.pool) {
            Some(ending) => {
                self.timers.remove(&(connection.timer, id));
                socket.error = ending.err();
                self.table.remove(id);
            }
            None if connection.wake < connection.timer || connection.timer <= tools.now => {
                self.timers.remove(&(std::mem::replace(&mut connection.timer, connection.wake), id));
                self.timers.insert((connection.wake, id));
            }
            None => {}
        }
    }

    /// Passes a connection that has come in to the program that listens.
    fn offer_if_established(&mut self, id: SocketId) {
        let Some(socket) = self.table.sockets.get_mut(&id) else { return };
        let is_established = socket.connection().is_some_and(|connection| connection.is_established());
        let (Some(peer), Some((listener, end))) =
            (socket.peer, socket.unaccepted.take_if(|_| is_established))
        else {
            return;
        };
        self.table.half_open -= 1;
        let offer = |listener: &OwnedFd| {
            sockets::send_bytes(
                listener.as_fd(),
                None,
                &Label(peer).to_bytes(),
                Some(end.as_fd()),
                SendFlags::DONTWAIT,
            )
        };
        if self.table.sockets.get(&listener).is_none_or(|listener| offer(&listener.end.descriptor).is_err()) {
            self.table.connection(id).into_iter().for_each(|connection| connection.abort(Errno::CONNRESET));
        }
    }
}

impl Portal for Stack {
    fn descriptors(&self) -> Vec<BorrowedFd<'_>> {
        vec![self.table.epoll.as_fd()]
    }

    fn send(&mut self, packets: &mut Batch, tools: &mut Tools) {
        let mut taken = tools.pool.batch();
        taken.extend(packets.extract(|packet| self.arrive(packet.network(), tools)));
        tools.pool.free_batch(&mut taken);
        tools.pool.recycle(taken);
    }

    fn receive(&mut self, packets: &mut Batch, tools: &mut Tools) -> io::Result<()> {
        if self.hear() {
            self.answer_requests(tools);
        }
        self.busy.extend(self.timers.extract_if(..(tools.now + 1, 0), |_| true).map(|(_, id)| id));
        for id in std::mem::take(&mut self.busy) {
            self.take_turn(id, tools);
        }
        packets.append(&mut self.outgoing);
        let is_loopback =
            |packet: &[u8]| FlowKey::of(packet).is_some_and(|flow| flow.destination.is_loopback());
        for packet in Vec::from_iter(packets.extract(|packet| is_loopback(packet.data()))) {
            if !self.arrive(packet.data(), tools) {
                self.refuse_on_loopback(packet.data());
            }
            tools.pool.free(packet);
        }
        Ok(())
    }

    fn wake(&self) -> Nanos {
        if self.busy.is_empty() && self.outgoing.is_empty() {
            self.timers.first().map_or(NEVER, |&(time, _)| time)
        } else {
            0
        }
    }

    fn ip_offset(&self, _: &[u8]) -> Option<usize> {
        None
    }

    fn follow(&mut self, briefing: &Briefing, _: usize) {
        self.routes = briefing.expected.clone();
    }

    fn describe(&self) -> String {
        let mut sockets: Vec<_> =
            self.table.sockets.values().filter(|socket| socket.local.is_some()).collect();
        sockets.sort_by_key(|socket| (!socket.kind.is_stream, socket.local, socket.peer));
        let mut text = String::new();
        for socket in sockets {
            let [local, peer] = [socket.local, socket.peer]
                .map(|address| address.as_ref().map_or("*".into(), SocketAddr::to_string));
            let state = if matches!(socket.role, Role::Listening) {
                " LISTEN".into()
            } else {
                socket.connection().map(Connection::describe).unwrap_or_default()
            };
            let _ =
                writeln!(text, "{} {local} {peer}{state}", if socket.kind.is_stream { "tcp" } else { "udp" });
        }
        text
    }
}
