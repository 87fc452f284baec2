//! Taking fields from a packet.

use core::fmt;

use click::{Annotations, MICROSECOND, Packet};

use super::field::{Bits, Field, Layer, Place};
use super::{Value, big_endian, spread};
use crate::headers::{EthernetHeader, Ipv4Header, TcpHeader, UdpHeader, View};
use crate::support::trace::{AGGREGATE, EXTRA_LENGTH, EXTRA_PACKETS, Time};

/// Why a packet lacks a field.
#[derive(Clone, Copy)]
pub enum Fault {
    /// Its protocol has no such field, so nothing is wrong.
    Inapplicable,
    NoEthernet,
    NoIp,
    Truncated(&'static str),
    Fragmented(&'static str),
    Wrong(&'static str, usize),
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Inapplicable => Ok(()),
            Self::NoEthernet => write!(formatter, "Ethernet header"),
            Self::NoIp => write!(formatter, "no IP header"),
            Self::Truncated(protocol) => write!(formatter, "truncated {protocol} header"),
            Self::Fragmented(protocol) => write!(formatter, "fragmented {protocol} header"),
            Self::Wrong(what, value) => write!(formatter, "{what} {value}"),
        }
    }
}

pub struct Subject<'a> {
    packet: &'a Packet,
    time: Time,
    /// The IP packet without any link padding, or why there is none. It holds at least the length field.
    ip: Result<&'a [u8], Fault>,
    /// What is wrong with an IP packet that can be used all the same.
    blemish: Option<Fault>,
    /// The length that neither the packet nor its IP header accounts for.
    extra_len: u32,
    counts_extra_len: bool,
}

impl<'a> Subject<'a> {
    pub fn new(packet: &'a Packet, careful_trunc: bool, counts_extra_len: bool) -> Self {
        let (ip, extra_len) = (checked_ip(packet), EXTRA_LENGTH.of(packet));
        let mut subject =
            Self { packet, time: Time::of(packet), ip, blemish: None, extra_len, counts_extra_len };
        if let Ok(ip) = ip {
            let (claimed, whole) = (total_len(ip), ip.len() + extra_len as usize);
            if careful_trunc && claimed > whole {
                subject.blemish = Some(Fault::Wrong("truncated IP missing", claimed - whole));
            }
            let overflows = claimed == usize::from(u16::MAX);
            subject.extra_len = if overflows { whole.saturating_sub(claimed) as u32 } else { 0 };
        }
        subject
    }

    /// Makes it number `index` of the `count` packets that it stands for.
    pub fn narrow(&mut self, index: u32, count: u32) {
        self.time = spread(Time::first_of(self.packet), self.time, index, count);
    }

    /// The first thing that is wrong with the headers that these fields need.
    pub fn fault(&self, fields: &[&Field]) -> Option<Fault> {
        let needs_ip = fields.iter().any(|field| field.stage() > 1);
        let in_ip = self.ip.err().or(self.blemish).filter(|_| needs_ip);
        let mut faults = fields.iter().filter_map(|field| self.get(field).err());
        in_ip.or_else(|| faults.find(|fault| !matches!(fault, Fault::Inapplicable)))
    }

    pub fn icmp_type(&self) -> u8 {
        self.transport(Layer::Icmp, 1).map_or(0, |icmp| icmp[0])
    }

    pub fn get(&self, field: &Field) -> Result<Value<'a>, Fault> {
        let packet = self.packet;
        Ok(Value::Number(match field.place {
            Place::Header(bits) => self.bits(bits)?,
            Place::Timestamp => self.time.0 as u64,
            Place::FirstTimestamp => Time::first_of(packet).0 as u64,
            Place::Seconds => self.time.parts().0.into(),
            Place::Microseconds => u64::from(self.time.parts().1) / MICROSECOND,
            Place::AllMicroseconds => self.time.0 as u64 / MICROSECOND,
            Place::Count => EXTRA_PACKETS.of(packet).wrapping_add(1).into(),
            Place::Paint => packet.annotations().bytes[Annotations::PAINT].into(),
            Place::Aggregate => AGGREGATE.of(packet).into(),
            Place::WireLen => packet.len() as u64,
            Place::IpLen => {
                let extra_len = if self.counts_extra_len { self.extra_len } else { 0 };
                (self.ip.map_or(packet.len(), total_len) as u32).wrapping_add(extra_len).into()
            }
            Place::CaptureLen => self.ip.map_or(packet.len(), <[u8]>::len) as u64,
            Place::IpHeaderLen => header_len(self.ip?) as u64,
            Place::IpOptions => return self.ip_options().map(Value::Bytes),
            Place::TcpHeaderLen => tcp_header_len(self.transport(Layer::Tcp, 13)?) as u64,
            Place::TcpOptions => return self.tcp_options().map(Value::Bytes),
            Place::Payload => return self.payload().map(Value::Bytes),
            Place::PayloadLen => {
                let len =
                    self.ip.map_or(packet.len(), |ip| total_len(ip).wrapping_sub(self.payload_offset(ip)));
                (len as u32).wrapping_add(self.extra_len).into()
            }
        }))
    }

    fn bits(&self, bits: Bits) -> Result<u64, Fault> {
        let header = match bits.layer {
            Layer::Ethernet => self.ethernet()?,
            Layer::Ip => self.ip?,
            layer => self.transport(layer, bits.bytes().end)?,
        };
        Ok(big_endian(header.get(bits.bytes()).ok_or(Fault::Truncated("IP"))?) >> bits.shift & bits.max())
    }

    fn ethernet(&self) -> Result<&'a [u8], Fault> {
        let frame = if self.packet.mac().is_empty() { self.packet.data() } else { self.packet.mac() };
        let is_ethernet = self.packet.network_offset().is_some()
            && frame.len() == self.packet.network().len() + EthernetHeader::LEN;
        if is_ethernet { Ok(frame) } else { Err(Fault::NoEthernet) }
    }

    fn ip_options(&self) -> Result<&'a [u8], Fault> {
        match (self.ip?, header_len(self.ip?)) {
            (_, Ipv4Header::LEN) => Ok(&[]),
            (ip, len) => ip.get(Ipv4Header::LEN..len).ok_or(Fault::Truncated("IP")),
        }
    }

    /// What follows the IP header, if that is at least `len` bytes of this layer.
    fn transport(&self, layer: Layer, len: usize) -> Result<&'a [u8], Fault> {
        let name = match layer {
            Layer::Ports => "TCP/UDP",
            Layer::Tcp => "TCP",
            Layer::Udp => "UDP",
            _ => "ICMP",
        };
        let ip = self.ip?;
        let protocol = protocol(ip).ok_or(Fault::Truncated("IP"))?;
        // In UDP-Lite the length's place holds the checksum's coverage.
        if !layer.suits(protocol) || (layer, protocol) == (Layer::Udp, Ipv4Header::UDP_LITE) {
            return Err(Fault::Inapplicable);
        }
        if is_later_fragment(ip) {
            return Err(Fault::Fragmented(name));
        }
        let header = ip.get(header_len(ip)..).unwrap_or_default();
        match *header {
            [kind, code, ..] if !layer.suits_icmp(kind, code) => Err(Fault::Inapplicable),
            _ if layer == Layer::Tcp && header.len() > 12 && tcp_header_len(header) < TcpHeader::LEN => {
                Err(Fault::Wrong("TCP header length", tcp_header_len(header) / 4))
            }
            _ if header.len() < len => Err(Fault::Truncated(name)),
            _ => Ok(header),
        }
    }

    fn tcp_options(&self) -> Result<&'a [u8], Fault> {
        match tcp_header_len(self.transport(Layer::Tcp, 13)?) {
            TcpHeader::LEN => Ok(&[]),
            len => Ok(&self.transport(Layer::Tcp, len)?[TcpHeader::LEN..len]),
        }
    }

    fn payload_offset(&self, ip: &[u8]) -> usize {
        header_len(ip)
            + match protocol(ip).filter(|_| !is_later_fragment(ip)) {
                Some(Ipv4Header::TCP) => {
                    self.transport(Layer::Tcp, 13).map_or(TcpHeader::LEN, tcp_header_len)
                }
                Some(Ipv4Header::UDP | Ipv4Header::UDP_LITE) => UdpHeader::LEN,
                _ => 0,
            }
    }

    /// As much as was captured, unless that is none of it.
    fn payload(&self) -> Result<&'a [u8], Fault> {
        let Ok(ip) = self.ip else { return Ok(self.packet.data()) };
        match self.payload_offset(ip) {
            offset if offset == total_len(ip) => Ok(&[]),
            offset => ip.get(offset..).filter(|payload| !payload.is_empty()).ok_or(Fault::Inapplicable),
        }
    }
}

fn checked_ip(packet: &Packet) -> Result<&[u8], Fault> {
    packet.network_offset().ok_or(Fault::NoIp)?;
    let ip = packet.network();
    match ip {
        [] | [_] | [_, _] | [_, _, _] => Err(Fault::Truncated("IP")),
        [first, ..] if first >> 4 != 4 => Err(Fault::Wrong("IP version", usize::from(first >> 4))),
        _ if header_len(ip) < Ipv4Header::LEN => Err(Fault::Wrong("IP header length", header_len(ip) / 4)),
        _ if total_len(ip) < header_len(ip) => Err(Fault::Wrong("IP length", total_len(ip))),
        _ => Ok(&ip[..ip.len().min(total_len(ip))]),
    }
}

// `Ipv4Header::view` would refuse a header that is cut short, whose first fields are still to be shown.

fn header_len(ip: &[u8]) -> usize {
    usize::from(ip[0] & 0xf) * 4
}

fn total_len(ip: &[u8]) -> usize {
    big_endian(&ip[2..4]) as usize
}

fn protocol(ip: &[u8]) -> Option<u8> {
    ip.get(9).copied()
}

fn is_later_fragment(ip: &[u8]) -> bool {
    ip.get(6..8).is_some_and(|fragment| big_endian(fragment) as u16 & Ipv4Header::OFFSET_MASK != 0)
}

fn tcp_header_len(tcp: &[u8]) -> usize {
    usize::from(tcp[12] >> 4) * 4
}
