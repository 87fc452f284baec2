//! The packets of test traffic: UDP or an ICMP echo, whose payload starts with a stamp.

use alloc::format;
use alloc::string::String;
use alloc::vec;
use alloc::vec::Vec;
use core::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use click::{Context, Nanos, Packet, Tag};
use zerocopy::network_endian::{U16, U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, Unaligned};

use super::{Flow, Protocol, Size, source_port};
use crate::headers::{EthernetHeader, IcmpHeader, Ipv4Header, UdpHeader, View, checksum, transport_of};
use crate::ip6::address::set_destination;
use crate::ip6::header::Ipv6Header;

pub const MAGIC: u16 = 0xc11c;
const FCS: usize = 4;

/// Fills the 18 bytes that the smallest frame has to spare.
#[derive(Clone, Copy, FromBytes, IntoBytes, KnownLayout, Immutable, Unaligned)]
#[repr(C)]
pub(super) struct Stamp {
    magic: U16,
    pub flow: U32,
    pub sequence: U32,
    pub sent: U64,
}

impl Stamp {
    /// The stamp after a UDP or ICMP header, which are equally long.
    #[inline]
    pub fn after(transport: &[u8]) -> Option<&Self> {
        Self::view(transport.get(UdpHeader::LEN..)?).filter(|stamp| stamp.magic == MAGIC)
    }
}

/// The flow that an IP packet is a probe of, or answers: as an echo reply, or as an error about an echo.
pub fn flow_of(packet: &[u8]) -> Option<u32> {
    let (protocol, transport) = transport_of(packet)?;
    let is_icmp = |protocol| matches!(protocol, Ipv4Header::ICMP | Ipv6Header::ICMP);
    let quoted = || {
        let quoted = transport.get(IcmpHeader::LEN..).filter(|_| is_icmp(protocol))?;
        Stamp::after(transport_of(quoted).filter(|&(protocol, _)| is_icmp(protocol))?.1)
    };
    let own = Stamp::after(transport).filter(|_| is_icmp(protocol) || protocol == Ipv4Header::UDP);
    Some(own.or_else(quoted)?.flow.get())
}

#[derive(FromBytes, IntoBytes, KnownLayout, Immutable, Unaligned)]
#[repr(C, packed)]
struct Head<Ip> {
    ip: Ip,
    transport: [u8; UdpHeader::LEN],
    stamp: Stamp,
}

/// Makes the packets of one flow.
pub(super) struct Probes {
    /// A whole frame, so that the Ethernet header added later shares a cache line with the rest.
    blank: Vec<u8>,
    size: Size,
    payload_sum: u64,
    pairs: Vec<(IpAddr, IpAddr)>,
    next_pair: usize,
    /// For UDP: the destination port, and how many source ports.
    udp: Option<(u16, u16)>,
    next_port: u16,
    flow: u32,
    tag: Tag,
    ttl: u8,
}

impl Probes {
    pub fn new(flow: &Flow) -> Result<Self, String> {
        let (udp, payload) = match &flow.protocol {
            Protocol::Echo => (None, ""),
            Protocol::Udp { port, source_ports, payload } => (Some((*port, *source_ports)), payload.as_str()),
            Protocol::Tcp { .. } => return Err("TCP is for a TCPEndpoint".into()),
        };
        let is_ipv6 = flow.pairs.first().ok_or("the flow has no addresses")?.0.is_ipv6();
        let start =
            EthernetHeader::LEN + if is_ipv6 { Head::<Ipv6Header>::LEN } else { Head::<Ipv4Header>::LEN };
        let least = flow.size.round().min().unwrap_or(0);
        if usize::from(least) < start + payload.len() + FCS {
            return Err(format!("a size of {least} is too small"));
        }
        let mut blank = vec![0; usize::from(flow.size.largest()) - FCS];
        blank[start..][..payload.len()].copy_from_slice(payload.as_bytes());
        Ok(Self {
            blank,
            size: flow.size,
            payload_sum: checksum::sum(payload.as_bytes()),
            pairs: flow.pairs.clone(),
            next_pair: 0,
            udp,
            next_port: 0,
            flow: flow.id,
            tag: Tag(flow.tag),
            ttl: flow.ttl,
        })
    }

    /// The next packet, as an IP packet that is ready for a route lookup.
    #[inline]
    pub fn make(&mut self, cx: &mut Context, sequence: u64, sent: Nanos, ip_id: u16) -> Option<Packet> {
        let pair = self.pairs[self.next_pair];
        self.next_pair = if self.next_pair + 1 < self.pairs.len() { self.next_pair + 1 } else { 0 };
        let mut packet = cx.packet(&self.blank[..usize::from(self.size.of(sequence)) - FCS])?;
        packet.strip(EthernetHeader::LEN);
        match pair {
            (IpAddr::V4(from), IpAddr::V4(to)) => {
                self.fill(&mut packet, (from, to), sequence as u32, sent, ip_id)?
            }
            (IpAddr::V6(from), IpAddr::V6(to)) => {
                self.fill6(&mut packet, (from, to), sequence as u32, sent)?
            }
            _ => return None,
        }
        packet.annotations_mut().timestamp = cx.timestamp();
        cx.pool().set_tag(&mut packet, self.tag);
        Some(packet)
    }

    #[inline]
    fn stamp(&self, sequence: u32, sent: Nanos) -> Stamp {
        Stamp { magic: MAGIC.into(), flow: self.flow.into(), sequence: sequence.into(), sent: sent.into() }
    }

    #[inline]
    fn fill(
        &mut self,
        packet: &mut Packet,
        (source, destination): (Ipv4Addr, Ipv4Addr),
        sequence: u32,
        sent: Nanos,
        ip_id: u16,
    ) -> Option<()> {
        let ip_len = packet.len() as u16;
        let protocol = if self.udp.is_some() { Ipv4Header::UDP } else { Ipv4Header::ICMP };
        let mut ip = Ipv4Header::new(protocol, source, destination, self.ttl, ip_len);
        // The sums are taken of the values, since reading back bytes just written in pieces stalls the processor.
        let addresses = u64::from(source.to_bits()) + u64::from(destination.to_bits());
        let fields =
            0x4500 + u64::from(ip_len) + u64::from(ip_id) + (u64::from(self.ttl) << 8) + u64::from(protocol);
        ip.id.set(ip_id);
        ip.checksum.set(checksum::finish(addresses + fields));
        let data_sum = self.data_sum(sequence, sent);
        let head = Head::view_mut(packet.data_mut())?;
        (head.ip, head.stamp) = (ip, self.stamp(sequence, sent));
        head.transport = match self.udp {
            Some(ports) => zerocopy::transmute!(self.udp_header(ports, ip_len - 20, addresses + data_sum)),
            None => zerocopy::transmute!(self.echo_header(IcmpHeader::ECHO, sequence as u16, data_sum)),
        };
        packet.mark_network(0, Ipv4Header::LEN);
        packet.annotations_mut().set_dst_ip(destination);
        Some(())
    }

    #[inline(never)]
    fn fill6(
        &mut self,
        packet: &mut Packet,
        (source, destination): (Ipv6Addr, Ipv6Addr),
        sequence: u32,
        sent: Nanos,
    ) -> Option<()> {
        let len = packet.len().checked_sub(Ipv6Header::LEN)? as u16;
        let sum = checksum::sum(&source.octets())
            + checksum::sum(&destination.octets())
            + self.data_sum(sequence, sent);
        let (protocol, transport) = match self.udp {
            Some(ports) => (Ipv4Header::UDP, zerocopy::transmute!(self.udp_header(ports, len, sum))),
            None => {
                let sum = sum + u64::from(len) + u64::from(Ipv6Header::ICMP);
                (
                    Ipv6Header::ICMP,
                    zerocopy::transmute!(self.echo_header(Ipv6Header::ECHO, sequence as u16, sum)),
                )
            }
        };
        let ip = Ipv6Header::new(protocol, source, destination, self.ttl, len);
        *Head::view_mut(packet.data_mut())? = Head { ip, transport, stamp: self.stamp(sequence, sent) };
        packet.mark_network(0, Ipv6Header::LEN);
        set_destination(packet, destination);
        Some(())
    }

    /// The partial sum of the stamp and the payload.
    #[inline]
    fn data_sum(&self, sequence: u32, sent: Nanos) -> u64 {
        let stamp_sum = u64::from(MAGIC) + u64::from(self.flow) + u64::from(sequence);
        self.payload_sum + stamp_sum + (sent >> 32) + (sent & 0xffff_ffff)
    }

    #[inline]
    fn udp_header(&mut self, (port, source_ports): (u16, u16), len: u16, other_sum: u64) -> UdpHeader {
        let source_port = source_port(self.next_port);
        self.next_port = if self.next_port + 1 < source_ports { self.next_port + 1 } else { 0 };
        // The length is in both the header and the pseudo-header.
        let sum = other_sum
            + u64::from(source_port)
            + u64::from(port)
            + 2 * u64::from(len)
            + u64::from(Ipv4Header::UDP);
        let checksum = match checksum::finish(sum) {
            0 => 0xffff,
            checksum => checksum,
        };
        UdpHeader {
            source_port: source_port.into(),
            destination_port: port.into(),
            len: len.into(),
            checksum: checksum.into(),
        }
    }

    fn echo_header(&self, kind: u8, sequence: u16, other_sum: u64) -> IcmpHeader {
        let identifier = self.flow as u16;
        let sum = other_sum + (u64::from(kind) << 8) + u64::from(identifier) + u64::from(sequence);
        IcmpHeader {
            kind,
            code: 0,
            checksum: checksum::finish(sum).into(),
            identifier: identifier.into(),
            sequence: sequence.into(),
        }
    }
}
