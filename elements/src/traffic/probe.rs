//! The packets of test traffic: UDP or an ICMP echo, whose payload starts with a stamp.

use alloc::format;
use alloc::string::String;
use alloc::vec;
use alloc::vec::Vec;
use core::net::{IpAddr, Ipv4Addr};

use click::{Batch, Context, Nanos, Packet, Tag};
use zerocopy::network_endian::{U16, U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, Unaligned};

use super::{Flow, Protocol, Size, source_port};
use crate::headers::{EthernetHeader, FCS, IcmpHeader, Ipv4Header, UdpHeader, View, checksum, transport_of};
use crate::ip6::address::set_destination;
use crate::ip6::header::Ipv6Header;

pub const MAGIC: u16 = 0xc11c;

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

/// The source and stamp of a whole UDP probe in IPv4 without options, which nearly all probes are.
#[inline(always)]
pub(super) fn usual_probe(packet: &Packet) -> Option<(Ipv4Addr, &Stamp)> {
    let Head::<Ipv4Header> { ip, stamp, .. } = Head::view(packet.network())?;
    let is_udp = (ip.version_and_length, ip.protocol) == (0x45, Ipv4Header::UDP) && !ip.is_fragment();
    (is_udp && stamp.magic == MAGIC && packet.has_transport_after(Ipv4Header::LEN))
        .then(|| (ip.source(), stamp))
}

/// Makes the packets of one flow. Each is a copy of a model, with the few fields that differ filled in.
pub(super) struct Probes {
    /// A whole frame, so that the Ethernet header added later shares a cache line with the rest.
    model: Vec<u8>,
    /// The pair of addresses and the size that the model is for, and its partial sums without those fields: of the IPv4
    /// header, and of the transport header and all that its checksum covers.
    modelled: Option<(usize, u16)>,
    sums: (u64, u64),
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
        if flow.pairs.iter().any(|(from, to)| from.is_ipv6() != is_ipv6 || to.is_ipv6() != is_ipv6) {
            return Err("the flow mixes IPv4 and IPv6".into());
        }
        let mut model = vec![0; usize::from(flow.size.largest()) - FCS];
        model[start..][..payload.len()].copy_from_slice(payload.as_bytes());
        Ok(Self {
            model,
            modelled: None,
            sums: (0, 0),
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

    /// Adds a packet for each of `times` to `batch`, as an IP packet that is ready for a route lookup. The sequence
    /// numbers and IP identifiers count up from `first`.
    pub fn make(&mut self, cx: &mut Context, times: &[Nanos], first: (u64, u16), batch: &mut Batch) {
        let are_alike = self.pairs.len() == 1 && matches!(self.size, Size::Fixed(_));
        let (start, together) = (batch.len(), if are_alike { times.len().max(1) } else { 1 });
        for (times, before) in times.chunks(together).zip((0..).step_by(together)) {
            let (pair, size) = (self.next_pair, self.size.of(first.0 + before));
            self.next_pair = if pair + 1 < self.pairs.len() { pair + 1 } else { 0 };
            if self.modelled.replace((pair, size)) != Some((pair, size)) {
                self.remodel(self.pairs[pair], usize::from(size) - FCS);
            }
            let first = ((first.0 + before) as u32, first.1.wrapping_add(before as u16));
            let len = usize::from(size) - FCS;
            // The usual flow gets a loop with nothing left to decide.
            match (self.pairs[pair].1, self.udp.map(|(_, source_ports)| source_ports)) {
                (to @ IpAddr::V4(_), Some(1)) => self.copy_model(cx, (to, Some(1)), len, times, first, batch),
                other => self.copy_model(cx, other, len, times, first, batch),
            }
        }
        cx.pool().tag_all(&mut batch[start..], self.tag);
    }

    fn remodel(&mut self, pair: (IpAddr, IpAddr), len: usize) {
        let packet = &mut self.model[EthernetHeader::LEN..len];
        let is_ipv6 = pair.0.is_ipv6();
        let transport_len = (packet.len() - if is_ipv6 { Ipv6Header::LEN } else { Ipv4Header::LEN }) as u16;
        let (protocol, transport): (u8, [u8; UdpHeader::LEN]) = match self.udp {
            Some((port, _)) => {
                let (destination_port, len) = (port.into(), transport_len.into());
                let udp = UdpHeader { source_port: U16::ZERO, destination_port, len, checksum: U16::ZERO };
                (Ipv4Header::UDP, zerocopy::transmute!(udp))
            }
            None => {
                let (protocol, kind) = if is_ipv6 {
                    (Ipv6Header::ICMP, Ipv6Header::ECHO)
                } else {
                    (Ipv4Header::ICMP, IcmpHeader::ECHO)
                };
                let identifier = (self.flow as u16).into();
                let echo = IcmpHeader { kind, code: 0, checksum: U16::ZERO, identifier, sequence: U16::ZERO };
                (protocol, zerocopy::transmute!(echo))
            }
        };
        let stamp =
            Stamp { magic: MAGIC.into(), flow: self.flow.into(), sequence: U32::ZERO, sent: U64::ZERO };
        let own_sum = checksum::sum(&transport) + u64::from(MAGIC) + u64::from(self.flow) + self.payload_sum;
        match pair {
            (IpAddr::V4(from), IpAddr::V4(to)) => {
                let ip = Ipv4Header::new(protocol, from, to, self.ttl, packet.len() as u16);
                let pseudo_header = if self.udp.is_some() { ip.pseudo_header_sum(transport_len) } else { 0 };
                self.sums = (checksum::sum(ip.as_bytes()), own_sum + pseudo_header);
                Head::view_mut(packet).into_iter().for_each(|head| *head = Head { ip, transport, stamp });
            }
            (IpAddr::V6(from), IpAddr::V6(to)) => {
                let ip = Ipv6Header::new(protocol, from, to, self.ttl, transport_len);
                self.sums = (0, own_sum + ip.pseudo_header_sum(transport_len.into()));
                Head::view_mut(packet).into_iter().for_each(|head| *head = Head { ip, transport, stamp });
            }
            _ => unreachable!("the addresses of a flow are of one family"),
        }
    }

    #[inline(always)]
    fn copy_model(
        &mut self,
        cx: &mut Context,
        (destination, source_ports): (IpAddr, Option<u16>),
        len: usize,
        times: &[Nanos],
        (first_sequence, first_id): (u32, u16),
        batch: &mut Batch,
    ) {
        let (timestamp, (ip_sum, sum)) = (cx.timestamp(), self.sums);
        let mut next_port = self.next_port;
        cx.packets(
            &self.model[..len],
            times.len(),
            batch,
            #[inline(always)]
            |number, packet| {
                // The stamp is the time that was planned, so a late start shows as latency and is not hidden.
                let (sequence, sent) = (first_sequence.wrapping_add(number as u32), times[number]);
                let port = source_ports.map(|source_ports| {
                    let port = source_port(if source_ports > 1 { next_port } else { 0 });
                    next_port = if next_port + 1 < source_ports { next_port + 1 } else { 0 };
                    port
                });
                packet.strip(EthernetHeader::LEN);
                match destination {
                    IpAddr::V4(destination) => {
                        if let Some(head) = Head::<Ipv4Header>::view_mut(packet.data_mut()) {
                            let id = first_id.wrapping_add(number as u16);
                            head.complete(sum, port, sequence, sent);
                            (head.ip.id, head.ip.checksum) =
                                (id.into(), checksum::finish(ip_sum + u64::from(id)).into());
                        }
                        packet.mark_network(0, Ipv4Header::LEN);
                        packet.annotations_mut().set_dst_ip(destination);
                    }
                    IpAddr::V6(destination) => {
                        if let Some(head) = Head::<Ipv6Header>::view_mut(packet.data_mut()) {
                            head.complete(sum, port, sequence, sent);
                        }
                        packet.mark_network(0, Ipv6Header::LEN);
                        set_destination(packet, destination);
                    }
                }
                packet.annotations_mut().timestamp = timestamp;
                packet.set_due(sent);
            },
        );
        self.next_port = next_port;
    }
}

impl<Ip> Head<Ip> {
    /// Fills in what the model leaves out after the IP header. An echo has no `source_port`.
    #[inline(always)]
    fn complete(&mut self, model_sum: u64, source_port: Option<u16>, sequence: u32, sent: Nanos) {
        (self.stamp.sequence, self.stamp.sent) = (sequence.into(), sent.into());
        // The sum is taken of the values, since reading back bytes just written in pieces stalls the processor.
        let sum = model_sum + u64::from(sequence) + (sent >> 32) + (sent & 0xffff_ffff);
        if let Some(port) = source_port {
            let udp: &mut UdpHeader = zerocopy::transmute_mut!(&mut self.transport);
            let checksum = checksum::for_udp(checksum::finish(sum + u64::from(port)));
            (udp.source_port, udp.checksum) = (port.into(), checksum.into());
        } else {
            let echo: &mut IcmpHeader = zerocopy::transmute_mut!(&mut self.transport);
            let sequence = sequence as u16;
            (echo.sequence, echo.checksum) =
                (sequence.into(), checksum::finish(sum + u64::from(sequence)).into());
        }
    }
}
