//! What programs ask of the stack.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::fd::{AsFd, OwnedFd};

use rustix::io::Errno;
use rustix::net::sockopt::set_socket_send_buffer_size;
use rustix::net::{RecvFlags, SendFlags};
use sockets::{Call, Reply, Request, Status};

use super::Stack;
use super::connection::{Connection, Terms};
use super::table::{Role, SocketId};
use crate::portal::Tools;

const REQUESTS_PER_TURN: usize = 16;
/// What may wait for a program on a listener or a UDP socket, if the machine's limit allows so much.
const BACKLOG_BYTES: usize = 2 << 20;

impl Stack {
    pub(super) fn answer_requests(&mut self, tools: &mut Tools) {
        for _ in 0..REQUESTS_PER_TURN {
            let Ok((request, reply_to)) = sockets::receive(self.requests.as_fd(), RecvFlags::DONTWAIT) else {
                return;
            };
            let (Some(request), Some(reply_to)) = (request, reply_to) else { continue };
            let (reply, end): (Reply, _) = match self.answer(request, tools) {
                Ok((status, end)) => (Ok(status), end),
                Err(error) => (Err(error.raw_os_error()), None),
            };
            // A program that has gone needs no answer.
            let _ = sockets::send(
                reply_to.as_fd(),
                None,
                &reply,
                end.as_ref().map(AsFd::as_fd),
                SendFlags::DONTWAIT,
            );
        }
    }

    fn answer(&mut self, request: Request, tools: &mut Tools) -> Result<(Status, Option<OwnedFd>), Errno> {
        match request {
            Request::Open(kind) => {
                let (id, end) = self.table.open(kind)?;
                set_socket_send_buffer_size(&self.table.socket(id)?.end.descriptor, BACKLOG_BYTES)?;
                Ok((Status::default(), Some(end)))
            }
            Request::On(id, call) if self.table.sockets.contains_key(&id) => {
                Ok((self.call(id, call, tools)?, None))
            }
            Request::On(id, call) => {
                let mut forgotten = Status::default();
                let status = self.table.ended(id).unwrap_or(&mut forgotten);
                match call {
                    Call::Status | Call::Configure(_) => Ok((*status, None)),
                    Call::TakeError => Ok((std::mem::replace(status, Status { error: 0, ..*status }), None)),
                    _ => Err(Errno::INVAL),
                }
            }
        }
    }

    fn call(&mut self, id: SocketId, call: Call, tools: &mut Tools) -> Result<Status, Errno> {
        // What it has sent so far comes first, and may have given it a port.
        if !self.table.socket(id)?.kind.is_stream {
            self.send_datagrams(id, tools);
        }
        if matches!(call, Call::Bind(local) if !self.is_own(local.ip())) {
            return Err(Errno::ADDRNOTAVAIL);
        }
        let socket = self.table.socket(id)?;
        match call {
            Call::Bind(_) if socket.local.is_some() => return Err(Errno::INVAL),
            Call::Bind(local) if !socket.speaks(local.ip()) => return Err(Errno::AFNOSUPPORT),
            Call::Bind(local) => drop(self.table.bind(id, local)?),
            Call::Listen | Call::Disconnect if socket.connection().is_some() => return Err(Errno::INVAL),
            Call::Listen if !socket.kind.is_stream => return Err(Errno::OPNOTSUPP),
            Call::Listen => {
                self.table.ensure_bound(id)?;
                self.table.socket(id)?.role = Role::Listening;
            }
            Call::Connect { to, filler } => {
                let outcome = self.connect(id, to, filler, tools);
                outcome.inspect_err(|_| self.table.sockets[&id].end.discard(filler))?;
            }
            Call::Disconnect => {
                let local = socket.local;
                self.table.set_addresses(id, local, None);
            }
            Call::Configure(options) => {
                socket.options = options;
                self.table.connection(id).into_iter().for_each(|connection| connection.configure(options));
                self.busy.insert(id);
            }
            Call::Status => {}
            Call::TakeError => return Ok(socket.status()).inspect(|_| socket.error = None),
        }
        Ok(self.table.socket(id)?.status())
    }

    fn is_own(&self, address: IpAddr) -> bool {
        address.is_unspecified() || address.is_loopback() || self.routes.mtu_at(self.node, address).is_some()
    }

    fn connect(
        &mut self,
        id: SocketId,
        to: SocketAddr,
        filler: usize,
        tools: &mut Tools,
    ) -> Result<(), Errno> {
        let (to, socket) = (resolved(to), self.table.socket(id)?);
        let (is_stream, options) = (socket.kind.is_stream, socket.options);
        if !matches!(socket.role, Role::Fresh) {
            return Err(Errno::ISCONN);
        } else if !socket.speaks(to.ip()) {
            return Err(Errno::NETUNREACH);
        }
        let bound = self.table.ensure_bound(id)?;
        let local = SocketAddr::new(self.source_for(bound.ip(), to.ip())?, bound.port());
        if self.table.connected(is_stream, local, to).is_some_and(|other| other != id) {
            return Err(Errno::ADDRNOTAVAIL);
        }
        if is_stream {
            let terms = Terms { local, mtu: self.mtu_at(local.ip()), options, seed: self.table.random() };
            let connection =
                Connection::connect(terms, to, filler, tools.now, tools.pool).ok_or(Errno::NETUNREACH)?;
            self.table.socket(id)?.role = Role::Connected(connection.into());
            self.busy.insert(id);
        }
        self.table.set_addresses(id, Some(local), Some(to));
        Ok(())
    }
}

/// As in Linux, the unspecified address leads to this node.
pub fn resolved(to: SocketAddr) -> SocketAddr {
    match to.ip() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => (Ipv4Addr::LOCALHOST, to.port()).into(),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => (Ipv6Addr::LOCALHOST, to.port()).into(),
        _ => to,
    }
}
