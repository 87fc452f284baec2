//! Hands the packets that reach a host to their sockets.

use std::net::SocketAddr;

use click::reason;
use elements::headers::{FlowKey, IcmpHeader, Ipv4Header, View, transport_of};
use elements::ip6::header::Ipv6Header;
use elements::tcp::{self, Segment};
use rustix::event::PollFlags;
use rustix::io::Errno;

use super::connection::{Connection, Terms};
use super::table::{Role, SocketId};
use super::{LOOPBACK_MTU, Stack};
use crate::portal::Tools;

/// Beyond this SYNs are dropped, so that a flood of them leaves sockets for the programs.
const MAX_HALF_OPEN: usize = 256;

/// What an ICMP error says of a packet that this node has sent.
enum Complaint {
    Unreachable(Errno),
    TooBig(usize),
}

fn complaint(protocol: u8, message: &[u8]) -> Option<Complaint> {
    let &[kind, code, _, _, _, _, high, low] = message.first_chunk::<{ IcmpHeader::LEN }>()?;
    // RFC 792 and RFC 4443 give the numbers.
    Some(match (protocol == Ipv6Header::ICMP, kind, code) {
        (false, IcmpHeader::UNREACHABLE, IcmpHeader::NEEDS_FRAGMENTING) | (true, 2, _) => {
            Complaint::TooBig(u16::from_be_bytes([high, low]).into())
        }
        (false, IcmpHeader::UNREACHABLE, IcmpHeader::NO_NET) | (true, 1, 0) => {
            Complaint::Unreachable(Errno::NETUNREACH)
        }
        // A node on which no program has run knows no TCP.
        (false, IcmpHeader::UNREACHABLE, IcmpHeader::NO_PORT | IcmpHeader::NO_PROTOCOL)
        | (true, 1, 4)
        | (true, 4, 1) => Complaint::Unreachable(Errno::CONNREFUSED),
        (false, IcmpHeader::UNREACHABLE | IcmpHeader::TIME_EXCEEDED, _)
        | (true, 1 | Ipv6Header::TIME_EXCEEDED, _) => Complaint::Unreachable(Errno::HOSTUNREACH),
        _ => return None,
    })
}

/// The source and the destination.
fn ends(packet: &[u8]) -> Option<(SocketAddr, SocketAddr)> {
    let (flow, &[a, b, c, d]) = (FlowKey::of(packet)?, transport_of(packet)?.1.first_chunk()?);
    Some((
        (flow.source, u16::from_be_bytes([a, b])).into(),
        (flow.destination, u16::from_be_bytes([c, d])).into(),
    ))
}

impl Stack {
    /// Returns whether the IP packet was for this stack.
    pub(super) fn arrive(&mut self, packet: &[u8], tools: &mut Tools) -> bool {
        match transport_of(packet) {
            Some((Ipv4Header::TCP, _)) => {
                Segment::parse(packet).map(|segment| self.take_segment(&segment, tools))
            }
            Some((Ipv4Header::UDP, datagram)) => {
                ends(packet).and_then(|ends| self.take_datagram(ends, datagram, tools))
            }
            Some((protocol @ (Ipv4Header::ICMP | Ipv6Header::ICMP), message)) => complaint(protocol, message)
                .and_then(|complaint| self.take_complaint(complaint, &message[IcmpHeader::LEN..], tools)),
            _ => None,
        }
        .is_some()
    }

    fn take_segment(&mut self, segment: &Segment, tools: &mut Tools) {
        if !segment.is_sound() {
            return tools.drops.count(elements::ip::BAD_CHECKSUM, 1);
        }
        // The program may have closed it since the last events were read.
        let is_listening = |id: &SocketId| {
            let socket = &self.table.sockets[id];
            matches!(socket.role, Role::Listening) && !socket.end.is(PollFlags::HUP)
        };
        let id = match self.table.connected(true, segment.to, segment.from) {
            Some(id) => Some(id),
            None => {
                match self.table.bound(true, segment.to).filter(|id| segment.is_first() && is_listening(id)) {
                    Some(listener) => self.accept(listener, segment, tools),
                    None => return self.reset(segment, tools),
                }
            }
        };
        match id.and_then(|id| self.table.connection(id)) {
            Some(connection) => connection.receive(segment, tools.now, &mut self.outgoing, tools.pool),
            None => tools.drops.count(reason::QUEUE, 1),
        }
        self.busy.extend(id);
    }

    /// None if the listener has no room for another.
    fn accept(&mut self, listener: SocketId, syn: &Segment, tools: &mut Tools) -> Option<SocketId> {
        let listening = &self.table.sockets[&listener];
        let (kind, options) = (listening.kind, listening.options);
        if self.table.half_open >= MAX_HALF_OPEN || !listening.end.is(PollFlags::OUT) {
            return None;
        }
        let terms =
            Terms { local: syn.to, mtu: self.mtu_at(syn.to.ip()), options, seed: self.table.random() };
        let connection = Connection::accept(terms, tools.now, tools.pool)?;
        let (id, end) = self.table.open(kind).ok()?;
        let socket = self.table.socket(id).ok()?;
        (socket.role, socket.options, socket.unaccepted) =
            (Role::Connected(connection.into()), options, Some((listener, end)));
        self.table.half_open += 1;
        self.table.set_addresses(id, Some(syn.to), Some(syn.from));
        Some(id)
    }

    /// A closed socket answers as RFC 9293 asks.
    fn reset(&mut self, segment: &Segment, tools: &mut Tools) {
        if let Some(mut closed) =
            tcp::Stack::new(segment.to.ip(), LOOPBACK_MTU, [0, 0], 0, tools.now, tools.pool)
        {
            closed.receive(segment.packet, tools.now, &mut self.outgoing, tools.pool);
        }
    }

    fn take_complaint(&mut self, complaint: Complaint, quoted: &[u8], tools: &mut Tools) -> Option<()> {
        let ((local, peer), (protocol, _)) = (ends(quoted)?, transport_of(quoted)?);
        let is_stream =
            Some(protocol == Ipv4Header::TCP).filter(|&is_tcp| is_tcp || protocol == Ipv4Header::UDP)?;
        let id = self.table.connected(is_stream, local, peer)?;
        match (complaint, self.table.connection(id)) {
            (Complaint::TooBig(mtu), Some(connection)) => connection.lower_mtu(mtu, tools.now, tools.pool),
            // Once it is open, such an error may be a passing one (RFC 5461).
            (Complaint::Unreachable(error), Some(connection)) if !connection.is_established() => {
                connection.abort(error)
            }
            (Complaint::Unreachable(Errno::CONNREFUSED), None) => self.tell_refused(id),
            _ => {}
        }
        self.busy.insert(id);
        Some(())
    }

    /// For a datagram that no socket has taken.
    pub(super) fn refuse_on_loopback(&mut self, packet: &[u8]) {
        if let Some(id) = ends(packet).and_then(|(local, peer)| self.table.connected(false, local, peer)) {
            self.tell_refused(id);
        }
    }
}
