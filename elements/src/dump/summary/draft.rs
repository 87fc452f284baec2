//! Making a packet of fields.

use alloc::vec::Vec;
use core::net::Ipv4Addr;

use click::{Annotations, Context, MICROSECOND, Packet};
use zerocopy::IntoBytes;

use super::field::{Bits, Field, Layer, Notation, Place};
use super::{Value, big_endian, options, spread, text};
use crate::headers::options::{END, route_end};
use crate::headers::{EthernetHeader, IcmpHeader, Ipv4Header, TcpHeader, UdpHeader, View, checksum};
use crate::support::trace::{AGGREGATE, EXTRA_LENGTH, EXTRA_PACKETS, Time};

const TIME_TO_LIVE: u8 = 100;
/// Of an IP or TCP header.
const MAX_HEADER: usize = 60;
const DCCP_HEADER_LEN: usize = 12;

/// Source and destination.
#[derive(Clone, Copy)]
pub struct Flow([(Ipv4Addr, u16); 2]);

impl Flow {
    /// `SRC SPORT DST DPORT [PROTOCOL]`, where a dash is zero.
    pub fn parse(words: &str) -> Option<(Self, Option<u8>)> {
        let mut words = words.split_whitespace();
        let mut end = || {
            let (address, port) = (words.next()?, words.next()?);
            let address = if address == "-" { Ipv4Addr::UNSPECIFIED } else { text::address(address)? };
            Some((address, if port == "-" { 0 } else { text::number(port)? }))
        };
        let flow = Self([end()?, end()?]);
        words.next().map_or(Some((flow, None)), |word| Some((flow, Some(text::protocol(word)?))))
    }
}

#[derive(Clone, Copy, Default)]
pub struct Defaults {
    pub protocol: u8,
    pub flow: Option<Flow>,
}

/// What a line has said, apart from its bytes.
#[derive(Default)]
struct Said {
    time: Time,
    first_time: Time,
    extra_packets: u32,
    paint: u8,
    aggregate: u32,
    /// The length with the Ethernet header, whether or not the bytes are given; 0 if it is unknown.
    wire_len: usize,
    has_transport: bool,
    fixes_ip_header_len: bool,
    fixes_tcp_header_len: bool,
    has_icmp_type: bool,
    /// Where the transport header starts in `ip`.
    transport: usize,
}

/// A packet in the making. Each header is added when the first field needs it.
#[derive(Default)]
pub struct Draft {
    defaults: Defaults,
    said: Said,
    ethernet: Vec<u8>,
    ip: Vec<u8>,
}

impl Draft {
    pub fn start(&mut self, defaults: Defaults) {
        (self.defaults, self.said) = (defaults, Said::default());
        self.ethernet.clear();
        self.ip.clear();
    }

    pub fn icmp_type(&self) -> u8 {
        self.ip.get(self.said.transport).copied().unwrap_or(0)
    }

    /// False if the value is out of range. A field that the packet's protocol does not have is ignored.
    pub fn set(&mut self, field: &Field, value: Value) -> bool {
        match value {
            Value::Number(number) => return self.set_number(field, number).is_some(),
            Value::Bytes([]) if field.notation == Notation::Quoted => drop(self.make_ip()),
            Value::Bytes(bytes) if field.notation == Notation::Quoted => self.set_payload(bytes.len(), bytes),
            Value::Bytes(_) if field.place == Place::Payload => {}
            Value::Bytes(bytes) if bytes.len() > options::MAX_LEN => return false,
            Value::Bytes(bytes) if field.place == Place::IpOptions => self.set_ip_options(bytes, 0),
            Value::Bytes(bytes) => self.set_tcp_options(bytes, 0),
        }
        true
    }

    fn set_number(&mut self, field: &Field, number: u64) -> Option<()> {
        let word = u32::try_from(number).ok();
        let header_len =
            word.map(|len| len as usize).filter(|len| (Ipv4Header::LEN..=MAX_HEADER).contains(len));
        let said = &mut self.said;
        match field.place {
            Place::Header(bits) => self.set_bits(bits, (number <= bits.max()).then_some(number)?),
            Place::Timestamp => said.time = Time(number as i64),
            Place::FirstTimestamp => said.first_time = Time(number as i64),
            Place::Seconds => said.time = Time::from_parts(word?, said.time.parts().1.into()),
            Place::Microseconds => {
                said.time = Time::from_parts(said.time.parts().0, u64::from(word?) * MICROSECOND)
            }
            Place::AllMicroseconds => said.time = Time(number.checked_mul(MICROSECOND)?.try_into().ok()?),
            Place::Count => said.extra_packets = word?.saturating_sub(1),
            Place::Paint => said.paint = word? as u8,
            Place::Aggregate => said.aggregate = word?,
            Place::WireLen => said.wire_len = word? as usize,
            Place::IpLen => {
                let len = word? as usize;
                if self.make_ip() && len > 0 {
                    self.said.wire_len = self.ethernet.len() + len;
                }
            }
            Place::CaptureLen => drop(self.make_ip()),
            Place::IpHeaderLen => self.set_ip_options(&[], header_len?),
            Place::TcpHeaderLen => self.set_tcp_options(&[], header_len?),
            Place::PayloadLen => self.set_payload(word? as usize, &[]),
            Place::IpOptions | Place::TcpOptions | Place::Payload => {}
        }
        Some(())
    }

    fn set_bits(&mut self, bits: Bits, number: u64) {
        let header = match bits.layer {
            Layer::Ethernet => {
                if self.ethernet.is_empty() {
                    self.ethernet.extend([0; 12].into_iter().chain(EthernetHeader::IPV4.to_be_bytes()));
                }
                &mut self.ethernet[..]
            }
            Layer::Ip if self.make_ip() => &mut self.ip[..],
            layer if layer != Layer::Ip && self.make_transport() && layer.suits(self.protocol()) => {
                if layer == Layer::Icmp && bits.offset == 0 {
                    self.said.has_icmp_type = true;
                    if matches!(number as u8, IcmpHeader::TIMESTAMP | IcmpHeader::TIMESTAMP_REPLY) {
                        self.grow(self.said.transport + IcmpHeader::LEN + IcmpHeader::TIMES_LEN);
                    }
                }
                match &mut self.ip[self.said.transport..] {
                    [kind, code, ..] if self.said.has_icmp_type && !layer.suits_icmp(*kind, *code) => return,
                    header => header,
                }
            }
            _ => return,
        };
        if let Some(bytes) = header.get_mut(bits.bytes()) {
            let merged = big_endian(bytes) & !(bits.max() << bits.shift) | number << bits.shift;
            bytes.copy_from_slice(&merged.to_be_bytes()[8 - bytes.len()..]);
        }
    }

    fn flow(&self) -> [(Ipv4Addr, u16); 2] {
        let Flow([from, to]) = self.defaults.flow.unwrap_or(Flow([(Ipv4Addr::UNSPECIFIED, 0); 2]));
        if self.said.paint & 1 == 0 { [from, to] } else { [to, from] }
    }

    fn protocol(&self) -> u8 {
        self.ip[9]
    }

    /// The IP length, if the line has given it.
    fn ip_len(&self) -> Option<usize> {
        (self.said.wire_len > 0).then(|| self.said.wire_len.saturating_sub(self.ethernet.len()))
    }

    fn grow(&mut self, len: usize) {
        self.ip.resize(len.max(self.ip.len()), 0);
    }

    /// False if the Ethernet header says that something else follows.
    fn make_ip(&mut self) -> bool {
        let is_ip = self.ethernet.is_empty() || self.ethernet.ends_with(&EthernetHeader::IPV4.to_be_bytes());
        if is_ip && self.ip.is_empty() {
            let [(source, _), (destination, _)] = self.flow();
            self.ip.extend(
                Ipv4Header::new(self.defaults.protocol, source, destination, TIME_TO_LIVE, 0).as_bytes(),
            );
            self.said.transport = Ipv4Header::LEN;
        }
        is_ip
    }

    /// Adds as much of the transport header as the IP length has room for. False for a later fragment.
    fn make_transport(&mut self) -> bool {
        if !self.make_ip() || Ipv4Header::view(&self.ip).is_none_or(|ip| ip.fragment_offset() > 0) {
            return false;
        }
        if !core::mem::replace(&mut self.said.has_transport, true) {
            let (start, protocol) = (self.said.transport, self.protocol());
            let len = match protocol {
                Ipv4Header::TCP => TcpHeader::LEN,
                Ipv4Header::UDP | Ipv4Header::UDP_LITE => UdpHeader::LEN,
                Ipv4Header::ICMP => IcmpHeader::LEN,
                Ipv4Header::DCCP => DCCP_HEADER_LEN,
                _ => 0,
            };
            self.grow(start + len);
            if Layer::Ports.suits(protocol) {
                let ports = self.flow().map(|(_, port)| port.to_be_bytes());
                self.ip[start..][..4].copy_from_slice(ports.as_flattened());
            }
            if protocol == Ipv4Header::TCP {
                self.ip[start + 12] = (TcpHeader::LEN as u8 / 4) << 4;
            }
            self.ip.truncate(self.ip_len().unwrap_or(usize::MAX).max(start));
        }
        true
    }

    fn insert_zeros(&mut self, at: usize, count: usize) {
        self.grow(at);
        self.ip.resize(self.ip.len() + count, 0);
        self.ip[at..].rotate_right(count);
    }

    fn lengthen_ip_header(&mut self, len: usize) {
        self.insert_zeros(self.said.transport, len.saturating_sub(self.said.transport));
        self.said.transport = self.said.transport.max(len);
        self.ip[0] = 0x40 | (self.said.transport / 4) as u8;
    }

    /// None unless it is TCP, and long enough to tell.
    fn tcp_header_len(&self) -> Option<usize> {
        let offset = self.ip.get(self.said.transport + 12).filter(|_| self.protocol() == Ipv4Header::TCP)?;
        Some(usize::from(offset >> 4) * 4)
    }

    fn lengthen_tcp_header(&mut self, len: usize) {
        let (start, len) = (self.said.transport, len.max(self.tcp_header_len().unwrap_or(TcpHeader::LEN)));
        self.grow(start + len);
        self.ip[start + 12] = self.ip[start + 12] & 0xf | ((len / 4) as u8) << 4;
    }

    fn set_ip_options(&mut self, options: &[u8], header_len: usize) {
        if self.make_ip() {
            self.said.fixes_ip_header_len = true;
            self.lengthen_ip_header(header_len.max(Ipv4Header::LEN + options.len()).next_multiple_of(4));
            self.ip[Ipv4Header::LEN..][..options.len()].copy_from_slice(options);
        }
    }

    fn set_tcp_options(&mut self, options: &[u8], header_len: usize) {
        if self.make_transport() && self.protocol() == Ipv4Header::TCP {
            self.said.fixes_tcp_header_len = true;
            if options.is_empty() && header_len == 0 {
                return;
            }
            self.lengthen_tcp_header(header_len.max(TcpHeader::LEN + options.len()).next_multiple_of(4));
            let room = &mut self.ip[self.said.transport + TcpHeader::LEN..];
            room.fill(END);
            room[..options.len()].copy_from_slice(options);
        }
    }

    /// If the line has an IP length too, the headers get options that make up the difference. As in Click, `bytes`
    /// stay where the shorter headers would have had them.
    fn set_payload(&mut self, len: usize, bytes: &[u8]) {
        if !self.make_ip() {
            return;
        }
        let has_transport = self.make_transport();
        let tcp_len = self.tcp_header_len().filter(|_| has_transport);
        let offset = self.said.transport
            + match self.protocol() {
                Ipv4Header::TCP if has_transport => tcp_len.unwrap_or(TcpHeader::LEN),
                Ipv4Header::UDP | Ipv4Header::UDP_LITE if has_transport => UdpHeader::LEN,
                _ => 0,
            };
        let ip_len = self.ip_len().unwrap_or(offset + len);
        self.said.wire_len = self.ethernet.len() + ip_len;
        let mut spare = ip_len.saturating_sub(offset + len) & !3;
        if let Some(tcp_len) = tcp_len.filter(|_| spare > 0 && !self.said.fixes_tcp_header_len) {
            let more = spare.min(MAX_HEADER - tcp_len);
            self.lengthen_tcp_header(tcp_len + more);
            spare -= more;
        }
        if !self.said.fixes_ip_header_len {
            self.lengthen_ip_header((self.said.transport + spare).min(MAX_HEADER));
        }
        if !bytes.is_empty() {
            self.grow(offset + bytes.len());
            self.ip[offset..][..bytes.len()].copy_from_slice(bytes);
        }
    }

    /// Adds the headers that no field has asked for.
    pub fn complete(&mut self) {
        if !self.ip.is_empty() || self.defaults.flow.is_some() {
            self.make_transport();
        }
    }

    fn len(&self) -> usize {
        self.ethernet.len() + self.ip.len()
    }

    pub fn packet(&self, cx: &mut Context, checksummed: bool) -> Option<Packet> {
        let (said, link_len) = (&self.said, self.ethernet.len());
        let ip_len = self.ip_len().unwrap_or(self.ip.len()).min(u16::MAX.into());
        let padding =
            if checksummed && !self.ip.is_empty() { ip_len.saturating_sub(self.ip.len()) } else { 0 };
        let mut packet = cx.packet(&self.ethernet)?;
        if let Err(reason) = cx.extend(&mut packet, 0, self.ip.len() + padding) {
            cx.drop_packet(packet, reason);
            return None;
        }
        packet.data_mut()[link_len..][..self.ip.len()].copy_from_slice(&self.ip);
        said.time.stamp(&mut packet);
        said.first_time.stamp_first(&mut packet);
        packet.annotations_mut().bytes[Annotations::PAINT] = said.paint;
        AGGREGATE.set(&mut packet, said.aggregate);
        EXTRA_PACKETS.set(&mut packet, said.extra_packets);
        EXTRA_LENGTH.set(&mut packet, said.wire_len.saturating_sub(self.len() + padding) as u32);
        if link_len > 0 {
            packet.mark_mac(0);
            packet.mark_network(link_len, 0);
        }
        if let Some(header) = Ipv4Header::view(&self.ip) {
            packet.mark_network(link_len, said.transport);
            packet.annotations_mut().set_dst_ip(header.destination());
            finish_headers(packet.network_mut(), said.transport, ip_len as u16, checksummed);
        }
        Some(packet)
    }
}

/// Sets the lengths, and the checksums if they are wanted.
fn finish_headers(ip: &mut [u8], header_len: usize, ip_len: u16, checksummed: bool) {
    let (header, transport) = ip.split_at_mut(header_len);
    let Some(view) = Ipv4Header::view_mut(header) else { return };
    view.total_len = ip_len.into();
    let (view, len) = (*view, ip_len.saturating_sub(header_len as u16));
    if view.protocol == Ipv4Header::UDP
        && view.fragment_offset() == 0
        && let Some(udp) = UdpHeader::view_mut(transport).filter(|udp| udp.len == 0)
    {
        udp.len = len.into();
    }
    if !checksummed {
        return;
    }
    Ipv4Header::set_checksum(header);
    // The pseudo-header names the end of a source route.
    let last_hop = route_end(header);
    let view = Ipv4Header { destination: last_hop.unwrap_or(view.destination), ..view };
    let (header_len, at, pseudo_header) = match view.protocol {
        Ipv4Header::TCP => (TcpHeader::LEN, 16, view.pseudo_header_sum(transport.len() as u16)),
        Ipv4Header::UDP => (UdpHeader::LEN, 6, view.pseudo_header_sum(transport.len() as u16)),
        Ipv4Header::ICMP => (IcmpHeader::LEN, 2, 0),
        _ => return,
    };
    if !view.is_fragment() && transport.len() >= header_len {
        transport[at..][..2].fill(0);
        let sum = checksum::finish(checksum::sum(transport) + pseudo_header);
        transport[at..][..2].copy_from_slice(&sum.to_be_bytes());
    }
}

/// The packets that one line stands for. They share its length, and are spread over its time.
#[derive(Default)]
pub struct Series {
    made: u32,
    count: u32,
    len: Option<usize>,
    last_time: Time,
}

impl Series {
    pub fn of(draft: &Draft, shares_len: bool) -> Self {
        let Said { extra_packets, wire_len, time, .. } = draft.said;
        let count = if extra_packets == 0 { 0 } else { extra_packets + 1 };
        Self { made: 0, count, len: shares_len.then_some(wire_len), last_time: time }
    }

    pub fn has_more(&self) -> bool {
        self.made < self.count
    }

    /// Makes the draft that of the next packet.
    pub fn advance(&mut self, draft: &mut Draft) {
        if self.has_more() {
            let count = self.count as usize;
            draft.said.time = spread(draft.said.first_time, self.last_time, self.made, self.count);
            self.made += 1;
            draft.said.extra_packets = 0;
            if let Some(len) = self.len {
                let share = len / count + if self.has_more() { 0 } else { len % count };
                draft.said.wire_len = share.max(draft.len());
            }
        }
    }
}
