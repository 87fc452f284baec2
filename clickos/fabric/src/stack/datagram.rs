//! UDP.

use std::io::IoSlice;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use click::{Packet, Pool, reason};
use elements::headers::{EthernetHeader, Ipv4Header, UdpHeader, View, checksum};
use elements::ip6::header::Ipv6Header;
use rustix::event::PollFlags;
use rustix::io::Errno;
use rustix::net::{RecvFlags, SendAncillaryBuffer, SendFlags, recv, sendmsg};
use sockets::{Label, MAX_DATAGRAM, USUAL_TTL};
use zerocopy::IntoBytes;

use super::Stack;
use super::calls::resolved;
use super::table::{End, SocketId};
use crate::portal::Tools;

const DATAGRAMS_PER_TURN: usize = 64;

fn give(end: &End, from: SocketAddr, data: &[u8]) -> Result<usize, Errno> {
    let label = Label(from).to_bytes();
    sendmsg(
        &end.descriptor,
        &[&label, data].map(IoSlice::new),
        &mut SendAncillaryBuffer::default(),
        SendFlags::DONTWAIT | SendFlags::NOSIGNAL,
    )
}

/// Over IPv4 it may be fragmented.
fn packet(
    from: SocketAddr,
    to: SocketAddr,
    (ttl, id): (u8, u16),
    data: &[u8],
    pool: &mut Pool,
) -> Option<Packet> {
    let len = (UdpHeader::LEN + data.len()) as u16;
    let (ip, pseudo_header) = match (from.ip(), to.ip()) {
        (IpAddr::V4(from), IpAddr::V4(to)) => {
            let mut ip = Ipv4Header::new(Ipv4Header::UDP, from, to, ttl, Ipv4Header::LEN as u16 + len);
            ip.id.set(id);
            Ipv4Header::set_checksum(ip.as_mut_bytes());
            (ip.as_bytes().to_vec(), ip.pseudo_header_sum(len))
        }
        (IpAddr::V6(from), IpAddr::V6(to)) => {
            let ip = Ipv6Header::new(Ipv4Header::UDP, from, to, ttl, len);
            (ip.as_bytes().to_vec(), ip.pseudo_header_sum(len.into()))
        }
        _ => return None,
    };
    let mut udp = UdpHeader {
        source_port: from.port().into(),
        destination_port: to.port().into(),
        len: len.into(),
        checksum: 0.into(),
    };
    let sum = checksum::finish(pseudo_header + checksum::sum(udp.as_bytes()) + checksum::sum(data));
    udp.checksum.set(checksum::for_udp(sum));
    let mut packet = pool.filled(EthernetHeader::LEN + ip.len() + usize::from(len), |mut room| {
        for piece in [&[0; EthernetHeader::LEN], &ip[..], udp.as_bytes(), data] {
            room.split_off_mut(..piece.len()).unwrap_or_default().copy_from_slice(piece);
        }
    })?;
    packet.strip(EthernetHeader::LEN);
    Some(packet)
}

impl Stack {
    /// None if it is for no socket.
    pub(super) fn take_datagram(
        &mut self,
        (from, to): (SocketAddr, SocketAddr),
        datagram: &[u8],
        tools: &mut Tools,
    ) -> Option<()> {
        let id = self
            .table
            .connected(false, to, from)
            .or_else(|| self.table.bound(false, to))
            .filter(|_| from.port() != 0)?;
        let data = datagram.get(UdpHeader::LEN..UdpHeader::view(datagram)?.len.get().into())?;
        match give(&self.table.sockets[&id].end, from, data) {
            Err(Errno::PIPE) => return None,
            Err(_) => tools.drops.count(reason::QUEUE, 1),
            Ok(_) => {}
        }
        Some(())
    }

    pub(super) fn tell_refused(&mut self, id: SocketId) {
        if let Ok(socket) = self.table.socket(id)
            && socket.error.replace(Errno::CONNREFUSED).is_none()
        {
            // If there is no room, the program has enough to wake it.
            let _ = give(&socket.end, (Ipv4Addr::UNSPECIFIED, 0).into(), &[]);
        }
    }

    /// Sends what the program has written, and removes the socket if it has been closed since.
    pub(super) fn send_datagrams(&mut self, id: SocketId, Tools { pool, drops, intake, .. }: &mut Tools) {
        let buffer = intake.buffer();
        for _ in 0..DATAGRAMS_PER_TURN {
            let Some(socket) = self.table.sockets.get(&id) else { return };
            let message = match recv(&socket.end.descriptor, &mut *buffer, RecvFlags::DONTWAIT) {
                Ok((0, _)) if socket.end.is(PollFlags::HUP) => return self.table.remove(id),
                Ok((0, _)) if socket.end.is(PollFlags::RDHUP) => return,
                Ok((len, _)) => &buffer[..len],
                // It comes once, from a program that has closed its end with datagrams unread.
                Err(Errno::CONNRESET) => continue,
                Err(_) => return,
            };
            let (to, data) = Label::split(message)
                .map_or((socket.peer, message), |(Label(to), data)| (Some(resolved(to)), data));
            let (to, ttl) = (to.filter(|to| socket.speaks(to.ip())), socket.options.ttl.unwrap_or(USUAL_TTL));
            let local = self.table.ensure_bound(id).ok();
            let from = local.zip(to).and_then(|(local, to)| {
                Some(SocketAddr::new(self.source_for(local.ip(), to.ip()).ok()?, local.port()))
            });
            self.last_ip_id = self.last_ip_id.wrapping_add(1);
            match from.zip(to) {
                None => drops.count(elements::ip::NO_ROUTE, 1),
                Some(_) if data.len() > MAX_DATAGRAM => drops.count(reason::MTU, 1),
                Some((from, to)) => match packet(from, to, (ttl, self.last_ip_id), data, pool) {
                    Some(packet) => self.outgoing.push(packet),
                    None => drops.count(reason::OVERLOAD, 1),
                },
            }
        }
        self.busy.insert(id);
    }
}
