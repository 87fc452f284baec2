//! The packets of test traffic: UDP or an ICMP echo, whose payload starts with a stamp.

use alloc::format;
use alloc::string::String;
use alloc::vec;
use alloc::vec::Vec;
use core::net::Ipv4Addr;

use click::{Context, Nanos, Packet, Tag};
use zerocopy::network_endian::{U16, U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, Unaligned};

use super::{Flow, Protocol};
use crate::headers::{EthernetHeader, IcmpHeader, Ipv4Header, UdpHeader, View, checksum};

const MAGIC: u16 = 0xc11c;
const FIRST_SOURCE_PORT: u16 = 49152;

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

#[derive(FromBytes, IntoBytes, KnownLayout, Immutable, Unaligned)]
#[repr(C)]
struct Head {
    ip: Ipv4Header,
    transport: [u8; UdpHeader::LEN],
    stamp: Stamp,
}

/// Makes the packets of one flow.
pub(super) struct Probes {
    /// A whole frame, so that the Ethernet header added later shares a cache line with the rest.
    blank: Vec<u8>,
    payload_sum: u64,
    pairs: Vec<(Ipv4Addr, Ipv4Addr)>,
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
        };
        let mut blank = vec![0; usize::from(flow.size).saturating_sub(4)];
        let start = EthernetHeader::LEN + Head::LEN;
        let space = blank.get_mut(start..start + payload.len());
        space
            .ok_or_else(|| format!("a size of {} is too small", flow.size))?
            .copy_from_slice(payload.as_bytes());
        if flow.pairs.is_empty() {
            return Err("the flow has no addresses".into());
        }
        Ok(Self {
            blank,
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
        let (source, destination) = self.pairs[self.next_pair];
        self.next_pair = if self.next_pair + 1 < self.pairs.len() { self.next_pair + 1 } else { 0 };
        let ip_len = (self.blank.len() - EthernetHeader::LEN) as u16;
        let protocol = if self.udp.is_some() { Ipv4Header::UDP } else { Ipv4Header::ICMP };
        let mut ip = Ipv4Header::new(protocol, source, destination, self.ttl, ip_len);
        let sequence = sequence as u32;
        // The sums are taken of the values, since reading back bytes just written in pieces stalls the processor.
        let addresses = u64::from(source.to_bits()) + u64::from(destination.to_bits());
        let fields =
            0x4500 + u64::from(ip_len) + u64::from(ip_id) + (u64::from(self.ttl) << 8) + u64::from(protocol);
        ip.id.set(ip_id);
        ip.checksum.set(checksum::finish(addresses + fields));
        let stamp_sum = u64::from(MAGIC)
            + u64::from(self.flow)
            + u64::from(sequence)
            + (sent >> 32)
            + (sent & 0xffff_ffff);
        let data_sum = self.payload_sum + stamp_sum;

        let mut packet = cx.packet(&self.blank)?;
        packet.strip(EthernetHeader::LEN);
        let head = Head::view_mut(packet.data_mut())?;
        head.ip = ip;
        head.stamp = Stamp {
            magic: MAGIC.into(),
            flow: self.flow.into(),
            sequence: sequence.into(),
            sent: sent.into(),
        };
        head.transport = match self.udp {
            Some(ports) => zerocopy::transmute!(self.udp_header(ports, ip_len - 20, addresses + data_sum)),
            None => zerocopy::transmute!(self.echo_header(sequence as u16, data_sum)),
        };
        packet.mark_network(0, Ipv4Header::LEN);
        packet.annotations_mut().set_dst_ip(destination);
        packet.annotations_mut().timestamp = cx.timestamp();
        cx.pool().set_tag(&mut packet, self.tag);
        Some(packet)
    }

    #[inline]
    fn udp_header(&mut self, (port, source_ports): (u16, u16), len: u16, other_sum: u64) -> UdpHeader {
        let source_port = match FIRST_SOURCE_PORT.wrapping_add(self.next_port) {
            // Port 0 means none, and so its place goes to the one port that the others leave out.
            0 => FIRST_SOURCE_PORT - 1,
            port => port,
        };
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

    fn echo_header(&self, sequence: u16, data_sum: u64) -> IcmpHeader {
        let identifier = self.flow as u16;
        let sum = data_sum + (u64::from(IcmpHeader::ECHO) << 8) + u64::from(identifier) + u64::from(sequence);
        IcmpHeader {
            kind: IcmpHeader::ECHO,
            code: 0,
            checksum: checksum::finish(sum).into(),
            identifier: identifier.into(),
            sequence: sequence.into(),
        }
    }
}
