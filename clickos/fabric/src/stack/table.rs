//! A node's sockets, by id and by address.

use std::collections::{HashMap, VecDeque};
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::fd::OwnedFd;

use rustc_hash::FxHashMap;
use rustix::event::epoll::{self, EventFlags};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::net::{
    AddressFamily, RecvFlags, Shutdown, SocketFlags, SocketType, bind, recv, shutdown, socketpair,
};
use sockets::{Identity, Kind, Options, Status};

use super::connection::Connection;

const MAX_SOCKETS: usize = 4096;
/// As Linux has them.
const EPHEMERAL_PORTS: std::ops::Range<u16> = 32_768..61_000;

pub type SocketId = u64;

/// The fabric's end of a socket. Its events come only when something changes, so they are kept here.
pub struct End {
    pub descriptor: OwnedFd,
    pub is_readable: bool,
    pub is_writable: bool,
    /// Neither way is open any more.
    pub has_hung_up: bool,
}

impl End {
    pub fn note(&mut self, events: EventFlags) {
        self.has_hung_up |= events.contains(EventFlags::HUP);
        self.is_readable |= events.intersects(EventFlags::IN | EventFlags::HUP);
        self.is_writable |= events.intersects(EventFlags::OUT | EventFlags::HUP);
    }

    /// Asks the kernel, which may know more than the events have told.
    pub fn is(&self, state: PollFlags) -> bool {
        let mut source = [PollFd::new(&self.descriptor, state)];
        poll(&mut source, Some(&Timespec::default())).is_ok() && source[0].revents().intersects(state)
    }

    /// Reads and forgets at most `len` bytes.
    pub fn discard(&self, mut len: usize) {
        let mut buffer = [0; 16 << 10];
        while len > 0
            && let Ok((taken @ 1.., _)) =
                recv(&self.descriptor, &mut buffer[..len.min(16 << 10)], RecvFlags::DONTWAIT)
        {
            len -= taken;
        }
    }
}

pub enum Role {
    /// Also any socket for UDP.
    Fresh,
    Listening,
    Connected(Box<Connection>),
}

pub struct Socket {
    pub end: End,
    pub kind: Kind,
    pub role: Role,
    pub local: Option<SocketAddr>,
    pub peer: Option<SocketAddr>,
    pub options: Options,
    pub error: Option<Errno>,
    /// For a connection that is coming in: its listener, and the end for the program.
    pub unaccepted: Option<(SocketId, OwnedFd)>,
}

impl Socket {
    pub fn connection(&self) -> Option<&Connection> {
        if let Role::Connected(connection) = &self.role { Some(connection) } else { None }
    }

    pub fn status(&self) -> Status {
        Status {
            local: self.local,
            peer: self.peer,
            is_listening: matches!(self.role, Role::Listening),
            is_connecting: self.connection().is_some_and(|connection| !connection.is_established()),
            error: self.error.map_or(0, Errno::raw_os_error),
            options: self.options,
            figures: self.connection().map(Connection::figures).unwrap_or_default(),
        }
    }

    pub fn any_address(&self) -> IpAddr {
        if self.kind.is_ipv6 { Ipv6Addr::UNSPECIFIED.into() } else { Ipv4Addr::UNSPECIFIED.into() }
    }

    /// Whether it is of a family that can have to do with `address`.
    pub fn speaks(&self, address: IpAddr) -> bool {
        if address.is_ipv6() { self.kind.is_ipv6 } else { !self.kind.is_ipv6 || !self.options.is_ipv6_only }
    }

    /// Whether, bound to `own`, it gets what is sent to `address`.
    fn covers(&self, own: IpAddr, address: IpAddr) -> bool {
        own == address
            || (own.is_unspecified() && self.speaks(address) && (own.is_ipv6() || address.is_ipv4()))
    }
}

pub struct Table {
    pub epoll: OwnedFd,
    pub sockets: FxHashMap<SocketId, Socket>,
    /// By whether they are for TCP, and their port.
    bound: FxHashMap<(bool, u16), Vec<SocketId>>,
    /// By whether they are for TCP, and their own and their peer's address.
    connected: HashMap<(bool, SocketAddr, SocketAddr), SocketId>,
    /// What became of the latest connections that have ended. A program may still have their ends, and ask.
    ended: VecDeque<(SocketId, Status)>,
    /// How many are `unaccepted`.
    pub half_open: usize,
    randomness: (RandomState, u64),
}

impl Table {
    pub fn new() -> io::Result<Self> {
        let (sockets, bound, connected, ended, half_open, randomness) = Default::default();
        Ok(Self {
            epoll: epoll::create(epoll::CreateFlags::CLOEXEC)?,
            sockets,
            bound,
            connected,
            ended,
            half_open,
            randomness,
        })
    }

    /// Nobody can foresee it, and so take a socket's name first.
    pub fn random(&mut self) -> u64 {
        self.randomness.1 += 1;
        self.randomness.0.hash_one(self.randomness.1)
    }

    /// Also gives the end for the program.
    pub fn open(&mut self, kind: Kind) -> Result<(SocketId, OwnedFd), Errno> {
        if self.sockets.len() >= MAX_SOCKETS {
            return Err(Errno::NFILE);
        }
        let style = if kind.is_stream { SocketType::STREAM } else { SocketType::SEQPACKET };
        let (descriptor, theirs) = socketpair(AddressFamily::UNIX, style, SocketFlags::CLOEXEC, None)?;
        let id = self.random() | 1;
        bind(&theirs, &Identity { id, kind }.name()?)?;
        let events = EventFlags::IN
            | EventFlags::ET
            | if kind.is_stream { EventFlags::OUT } else { EventFlags::empty() };
        epoll::add(&self.epoll, &descriptor, epoll::EventData::new_u64(id), events)?;
        let end = End { descriptor, is_readable: false, is_writable: true, has_hung_up: false };
        let (local, peer, options, error, unaccepted) = Default::default();
        self.sockets
            .insert(id, Socket { end, kind, role: Role::Fresh, local, peer, options, error, unaccepted });
        Ok((id, theirs))
    }

    pub fn socket(&mut self, id: SocketId) -> Result<&mut Socket, Errno> {
        self.sockets.get_mut(&id).ok_or(Errno::INVAL)
    }

    pub fn connection(&mut self, id: SocketId) -> Option<&mut Connection> {
        if let Role::Connected(connection) = &mut self.sockets.get_mut(&id)?.role {
            Some(connection)
        } else {
            None
        }
    }

    pub fn ended(&mut self, id: SocketId) -> Option<&mut Status> {
        self.ended.iter_mut().rev().find(|(known, _)| *known == id).map(|(_, status)| status)
    }

    pub fn remove(&mut self, id: SocketId) {
        let Some(status) = self.sockets.get(&id).map(Socket::status) else { return };
        self.set_addresses(id, None, None);
        let Some(socket) = self.sockets.remove(&id) else { return };
        self.half_open -= usize::from(socket.unaccepted.is_some());
        if socket.connection().is_some() && socket.unaccepted.is_none() {
            let peer = status.peer.filter(|_| status.error == 0);
            self.ended.push_back((id, Status { peer, is_connecting: false, ..status }));
            self.ended.drain(..self.ended.len().saturating_sub(MAX_SOCKETS));
            // Closing an end with data unread would give the program an error of the kernel's own.
            let _ = shutdown(&socket.end.descriptor, Shutdown::Both);
            socket.end.discard(usize::MAX);
        }
    }

    /// A socket with a peer is found by both addresses, and any other by its port.
    pub fn set_addresses(&mut self, id: SocketId, local: Option<SocketAddr>, peer: Option<SocketAddr>) {
        let Some(socket) = self.sockets.get_mut(&id) else { return };
        let is_stream = socket.kind.is_stream;
        match (std::mem::replace(&mut socket.local, local), std::mem::replace(&mut socket.peer, peer)) {
            (Some(local), Some(peer)) => drop(self.connected.remove(&(is_stream, local, peer))),
            (Some(local), None) => {
                self.bound.entry((is_stream, local.port())).or_default().retain(|&other| other != id)
            }
            _ => {}
        }
        match (local, peer) {
            (Some(local), Some(peer)) => drop(self.connected.insert((is_stream, local, peer), id)),
            (Some(local), None) => self.bound.entry((is_stream, local.port())).or_default().push(id),
            _ => {}
        }
    }

    pub fn connected(&self, is_stream: bool, local: SocketAddr, peer: SocketAddr) -> Option<SocketId> {
        self.connected.get(&(is_stream, local, peer)).copied()
    }

    fn on_port(&self, is_stream: bool, port: u16) -> impl Iterator<Item = (SocketId, &Socket, IpAddr)> {
        let ids = self.bound.get(&(is_stream, port)).into_iter().flatten();
        ids.filter_map(|id| self.sockets.get(id).and_then(|socket| Some((*id, socket, socket.local?.ip()))))
    }

    /// The socket without a peer that gets what is sent to `local`. Of two, the earlier has just been closed.
    pub fn bound(&self, is_stream: bool, local: SocketAddr) -> Option<SocketId> {
        let covering =
            self.on_port(is_stream, local.port()).filter(|(_, socket, own)| socket.covers(*own, local.ip()));
        covering.last().map(|(id, ..)| id)
    }

    /// With port 0 it picks one. As with SO_REUSEADDR, connections do not keep a port from being bound.
    pub fn bind(&mut self, id: SocketId, mut local: SocketAddr) -> Result<SocketAddr, Errno> {
        let kind = self.socket(id)?.kind;
        if local.port() == 0 {
            let (start, ports) = (self.random() as usize % EPHEMERAL_PORTS.len(), EPHEMERAL_PORTS);
            let is_free = |&port: &u16| {
                self.on_port(kind.is_stream, port).next().is_none()
                    && !self.connected.keys().any(|(_, own, _)| own.port() == port)
            };
            local.set_port(ports.clone().skip(start).chain(ports).find(is_free).ok_or(Errno::ADDRINUSE)?);
        }
        let wanted = &self.sockets[&id];
        let is_in_the_way = |(_, other, own): (_, &Socket, _)| {
            (other.covers(own, local.ip()) || wanted.covers(local.ip(), own)) && !other.end.is(PollFlags::HUP)
        };
        if self.on_port(kind.is_stream, local.port()).any(is_in_the_way) {
            return Err(Errno::ADDRINUSE);
        }
        self.set_addresses(id, Some(local), None);
        Ok(local)
    }

    /// Its own address, which it is given if it has none.
    pub fn ensure_bound(&mut self, id: SocketId) -> Result<SocketAddr, Errno> {
        let socket = self.socket(id)?;
        let (local, any) = (socket.local, socket.any_address());
        local.map_or_else(|| self.bind(id, (any, 0).into()), Ok)
    }
}
