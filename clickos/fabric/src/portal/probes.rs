//! A linux node's test traffic. It goes through raw sockets, and so meets the node's own routes and firewall.

use std::io;
use std::net::{IpAddr, Ipv6Addr, SocketAddr};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use click::{Batch, Packet, Pool, reason};
use driver::machine::configure::{attach_filter, set_option};
use elements::headers::{FlowKey, IcmpHeader, Ipv4Header, UdpHeader, View, checksum, transport_of};
use elements::ip6::header::Ipv6Header;
use elements::traffic::{MAGIC, flow_of};
use libc::{c_int, sock_filter};
use rustix::net::{SendFlags, sendto};
use zerocopy::IntoBytes;

use super::intake::Received;
use super::{Portal, Tools, enlarge_buffers, reason_for};

/// For ICMP and UDP, and then perhaps the same for IPv6. Those for ICMP send all.
pub struct Probes(Vec<OwnedFd>);

/// Passes only what has the stamp of test traffic. An IPv6 socket does not see the IP header.
fn stamped_udp(is_ipv6: bool) -> [sock_filter; 5] {
    use libc::{BPF_B, BPF_H, BPF_IMM, BPF_IND, BPF_JEQ, BPF_JMP, BPF_LD, BPF_LDX, BPF_MSH, BPF_RET};
    let step = |code: u32, k: u32, jf: u8| sock_filter { code: code as u16, jt: 0, jf, k };
    [
        step(BPF_LDX | if is_ipv6 { BPF_IMM } else { BPF_B | BPF_MSH }, 0, 0),
        step(BPF_LD | BPF_H | BPF_IND, UdpHeader::LEN as u32, 0),
        step(BPF_JMP | BPF_JEQ, MAGIC.into(), 1),
        step(BPF_RET, u32::MAX, 0),
        step(BPF_RET, 0, 0),
    ]
}

impl Probes {
    pub fn new(sockets: Vec<OwnedFd>) -> io::Result<Self> {
        for (pair, is_ipv6) in sockets.chunks(2).zip([false, true]) {
            let (level, option) = if is_ipv6 {
                (libc::IPPROTO_IPV6, libc::IPV6_HDRINCL)
            } else {
                (libc::IPPROTO_IP, libc::IP_HDRINCL)
            };
            set_option(&pair[0], level, option, &(1 as c_int))?;
            attach_filter(&pair[1], &stamped_udp(is_ipv6))?;
            if is_ipv6 {
                set_option(&pair[1], libc::IPPROTO_IPV6, libc::IPV6_CHECKSUM, &(6 as c_int))?;
            }
        }
        sockets.iter().for_each(enlarge_buffers);
        Ok(Self(sockets))
    }
}

/// With its header marked. For IPv6 the kernel gives none, and one is made up of which only the source is true.
fn whole_packet(message: &Received, protocol: u8, pool: &mut Pool) -> Option<Packet> {
    let header = match message.source().map(|source| source.ip()) {
        Some(IpAddr::V6(source)) => {
            Some(Ipv6Header::new(protocol, source, Ipv6Addr::LOCALHOST, 1, message.bytes.len() as u16))
        }
        _ => None,
    };
    let header = header.as_ref().map_or(&[][..], IntoBytes::as_bytes);
    let mut packet = pool.filled(header.len() + message.bytes.len(), |bytes| {
        bytes[..header.len()].copy_from_slice(header);
        bytes[header.len()..].copy_from_slice(message.bytes);
    })?;
    let transport_len = transport_of(packet.data()).map_or(0, |(_, transport)| transport.len());
    packet.mark_network(0, packet.len() - transport_len);
    Some(packet)
}

/// Whether it is test traffic that ends here. The kernel has checked the checksum only for IPv6, and answers echoes.
fn is_arrival(packet: &[u8]) -> Option<bool> {
    let (protocol, message) = transport_of(packet).filter(|_| flow_of(packet).is_some())?;
    let pseudo_header =
        || Ipv4Header::view(packet).map_or(0, |ip| ip.pseudo_header_sum(message.len() as u16));
    Some(match protocol {
        Ipv4Header::ICMP => message[0] != IcmpHeader::ECHO && checksum::is_right(message),
        Ipv6Header::ICMP => message[0] != Ipv6Header::ECHO,
        _ => packet[0] >> 4 == 6 || checksum::finish(pseudo_header() + checksum::sum(message)) == 0,
    })
}

impl Portal for Probes {
    fn descriptors(&self) -> Vec<BorrowedFd<'_>> {
        self.0.iter().map(AsFd::as_fd).collect()
    }

    fn send(&mut self, packets: &mut Batch, tools: &mut Tools) {
        for packet in packets.iter() {
            let Some(FlowKey { destination, .. }) = FlowKey::of(packet.data()) else { continue };
            let Some(socket) = self.0.get(if destination.is_ipv6() { 2 } else { 0 }) else { continue };
            if let Err(error) =
                sendto(socket, packet.data(), SendFlags::DONTWAIT, &SocketAddr::new(destination, 0))
            {
                tools.drops.count(reason_for(error), 1);
            }
        }
        tools.pool.free_batch(packets);
    }

    fn receive(
        &mut self,
        packets: &mut Batch,
        Tools { pool, drops, intake, .. }: &mut Tools,
    ) -> io::Result<()> {
        let protocols = [Ipv4Header::ICMP, Ipv4Header::UDP, Ipv6Header::ICMP, Ipv4Header::UDP];
        for (socket, protocol) in self.0.iter().zip(protocols) {
            // An error is one that ICMP has brought, and says nothing of the socket.
            let _ = intake.read(socket.as_fd(), |message| match whole_packet(&message, protocol, pool) {
                Some(packet) if is_arrival(packet.data()) == Some(true) => packets.push(packet),
                Some(packet) => pool.free(packet),
                None => drops.count(reason::OVERLOAD, 1),
            });
        }
        Ok(())
    }

    fn ip_offset(&self, _: &[u8]) -> Option<usize> {
        Some(0)
    }
}
