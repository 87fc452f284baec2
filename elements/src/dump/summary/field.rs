//! The table of fields.

use alloc::format;
use alloc::string::String;

use click::text;

use crate::headers::{IcmpHeader, Ipv4Header};

pub struct Field {
    pub name: &'static str,
    pub(super) place: Place,
    pub(super) notation: Notation,
    /// Its length in a binary record; 0 if that varies.
    pub(super) width: u8,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layer {
    Ethernet,
    Ip,
    /// Any protocol that starts with two ports.
    Ports,
    Tcp,
    Udp,
    Icmp,
    /// ICMP queries and their answers.
    IcmpQuery,
    /// ICMP's "fragmentation needed".
    IcmpMtu,
}

impl Layer {
    /// Whether a packet of this IP protocol can have this transport header.
    pub fn suits(self, protocol: u8) -> bool {
        match self {
            Self::Ports => matches!(
                protocol,
                Ipv4Header::TCP | Ipv4Header::UDP | Ipv4Header::DCCP | Ipv4Header::UDP_LITE
            ),
            Self::Tcp => protocol == Ipv4Header::TCP,
            Self::Udp => matches!(protocol, Ipv4Header::UDP | Ipv4Header::UDP_LITE),
            _ => protocol == Ipv4Header::ICMP,
        }
    }

    /// Whether an ICMP message that starts with these two bytes has this layer's fields.
    pub fn suits_icmp(self, kind: u8, code: u8) -> bool {
        match self {
            Self::IcmpQuery => matches!(
                kind,
                IcmpHeader::ECHO_REPLY | IcmpHeader::ECHO | IcmpHeader::TIMESTAMP
                    ..=IcmpHeader::INFORMATION_REPLY
            ),
            Self::IcmpMtu => (kind, code) == (IcmpHeader::UNREACHABLE, IcmpHeader::NEEDS_FRAGMENTING),
            _ => true,
        }
    }
}

/// A run of bits in a header.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Bits {
    pub layer: Layer,
    /// The bytes that hold them.
    pub offset: u8,
    pub len: u8,
    /// How many bits of those bytes follow them.
    pub shift: u8,
    pub count: u8,
}

impl Bits {
    pub fn bytes(self) -> core::ops::Range<usize> {
        usize::from(self.offset)..usize::from(self.offset + self.len)
    }

    pub fn max(self) -> u64 {
        (1 << self.count) - 1
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Header(Bits),
    Timestamp,
    FirstTimestamp,
    Seconds,
    Microseconds,
    AllMicroseconds,
    Count,
    Paint,
    Aggregate,
    WireLen,
    IpLen,
    CaptureLen,
    IpHeaderLen,
    IpOptions,
    TcpHeaderLen,
    TcpOptions,
    Payload,
    PayloadLen,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Notation {
    Decimal,
    Hexadecimal,
    MicroTime,
    NanoTime,
    Direction,
    /// Written as a number, and read as a direction too.
    Link,
    Ethernet,
    Address,
    Protocol,
    Ecn,
    FragmentKind,
    FragmentOffset,
    TcpFlags,
    IcmpType {
        named: bool,
    },
    IcmpCode {
        named: bool,
    },
    IpOptions,
    TcpOptions(TcpChoice),
    Quoted,
    Md5,
    Md5Hex,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TcpChoice {
    All,
    NoTimestamps,
    Sack,
}

const fn field(name: &'static str, place: Place, notation: Notation, width: u8) -> Field {
    Field { name, place, notation, width }
}

const fn bits(layer: Layer, offset: u8, len: u8, shift: u8, count: u8) -> Place {
    Place::Header(Bits { layer, offset, len, shift, count })
}

const fn bytes(name: &'static str, layer: Layer, offset: u8, len: u8, notation: Notation) -> Field {
    field(name, bits(layer, offset, len, 0, 8 * len), notation, len)
}

static FIELDS: &[Field] = {
    use Layer::{Icmp, IcmpMtu, IcmpQuery, Ip, Ports, Tcp, Udp};
    use Notation::*;
    &[
        field("timestamp", Place::Timestamp, MicroTime, 8),
        field("ntimestamp", Place::Timestamp, NanoTime, 8),
        field("first_timestamp", Place::FirstTimestamp, MicroTime, 8),
        field("first_ntimestamp", Place::FirstTimestamp, NanoTime, 8),
        field("ts_sec", Place::Seconds, Decimal, 4),
        field("ts_usec", Place::Microseconds, Decimal, 4),
        field("ts_usec1", Place::AllMicroseconds, Decimal, 8),
        field("count", Place::Count, Decimal, 4),
        field("direction", Place::Paint, Direction, 1),
        field("link", Place::Paint, Link, 1),
        field("paint", Place::Paint, Link, 1),
        field("aggregate", Place::Aggregate, Decimal, 4),
        field("wire_len", Place::WireLen, Decimal, 4),
        bytes("eth_dst", Layer::Ethernet, 0, 6, Ethernet),
        bytes("eth_src", Layer::Ethernet, 6, 6, Ethernet),
        bytes("eth_type", Layer::Ethernet, 12, 2, Hexadecimal),
        field("ip_hl", Place::IpHeaderLen, Decimal, 1),
        bytes("ip_tos", Ip, 1, 1, Decimal),
        field("ip_dscp", bits(Ip, 1, 1, 2, 6), Decimal, 1),
        field("ip_ecn", bits(Ip, 1, 1, 0, 2), Ecn, 1),
        field("ip_len", Place::IpLen, Decimal, 4),
        field("ip_capture_len", Place::CaptureLen, Decimal, 4),
        bytes("ip_id", Ip, 4, 2, Decimal),
        field("ip_frag", bits(Ip, 6, 2, 0, 16), FragmentKind, 1),
        bytes("ip_fragoff", Ip, 6, 2, FragmentOffset),
        bytes("ip_ttl", Ip, 8, 1, Decimal),
        bytes("ip_proto", Ip, 9, 1, Protocol),
        bytes("ip_sum", Ip, 10, 2, Decimal),
        bytes("ip_src", Ip, 12, 4, Address),
        bytes("ip_dst", Ip, 16, 4, Address),
        field("ip_opt", Place::IpOptions, IpOptions, 0),
        bytes("sport", Ports, 0, 2, Decimal),
        bytes("dport", Ports, 2, 2, Decimal),
        field("udp_len", bits(Udp, 4, 2, 0, 16), Decimal, 4),
        bytes("tcp_seq", Tcp, 4, 4, Decimal),
        bytes("tcp_ack", Tcp, 8, 4, Decimal),
        field("tcp_off", Place::TcpHeaderLen, Decimal, 1),
        field("tcp_flags", bits(Tcp, 12, 2, 0, 12), TcpFlags, 1),
        bytes("tcp_window", Tcp, 14, 2, Decimal),
        bytes("tcp_urp", Tcp, 18, 2, Decimal),
        field("tcp_opt", Place::TcpOptions, TcpOptions(TcpChoice::All), 0),
        field("tcp_ntopt", Place::TcpOptions, TcpOptions(TcpChoice::NoTimestamps), 0),
        field("tcp_sack", Place::TcpOptions, TcpOptions(TcpChoice::Sack), 0),
        bytes("icmp_type", Icmp, 0, 1, IcmpType { named: false }),
        bytes("icmp_type_name", Icmp, 0, 1, IcmpType { named: true }),
        bytes("icmp_code", Icmp, 1, 1, IcmpCode { named: false }),
        bytes("icmp_code_name", Icmp, 1, 1, IcmpCode { named: true }),
        bytes("icmp_flowid", IcmpQuery, 4, 2, Decimal),
        bytes("icmp_seq", IcmpQuery, 6, 2, Decimal),
        bytes("icmp_nextmtu", IcmpMtu, 6, 2, Decimal),
        field("payload", Place::Payload, Quoted, 0),
        field("payload_len", Place::PayloadLen, Decimal, 4),
        field("payload_md5", Place::Payload, Md5, 16),
        field("payload_md5_hex", Place::Payload, Md5Hex, 16),
    ]
};

impl Field {
    /// A name may be quoted, have spaces for its underscores, and leave off `ip_`.
    pub fn named(word: &str) -> Result<&'static Self, String> {
        let given = text::unquoted(word).replace(' ', "_");
        let name = match &*given {
            "ts" | "utimestamp" => "timestamp",
            "first_ts" | "first_utimestamp" => "first_timestamp",
            "sec" => "ts_sec",
            "usec" => "ts_usec",
            "usec1" => "ts_usec1",
            "pkt_count" | "packet_count" => "count",
            "agg" => "aggregate",
            "length" => "ip_len",
            "wire_length" => "wire_len",
            "payload_length" => "payload_len",
            "tcp_seqno" => "tcp_seq",
            "tcp_ackno" => "tcp_ack",
            "tcp_win" => "tcp_window",
            name => name,
        };
        let found =
            FIELDS.iter().find(|field| field.name == name || field.name.strip_prefix("ip_") == Some(name));
        found.ok_or_else(|| match text::nearest(name, FIELDS.iter().map(|field| field.name)) {
            Some(meant) => format!("unknown field '{given}'; did you mean {meant}?"),
            None => format!("unknown field '{given}'"),
        })
    }

    /// Fields go into a packet in the order of this, since outer headers decide where inner ones lie.
    pub fn stage(&self) -> u8 {
        match (self.place, self.notation) {
            (Place::Header(Bits { layer: Layer::Ethernet, .. }), _) => 1,
            (_, Notation::FragmentKind) | (Place::IpHeaderLen, _) => 2,
            (Place::Header(Bits { layer: Layer::Ip, .. }) | Place::IpOptions, _) => 3,
            (Place::IpLen | Place::CaptureLen, _) => 3,
            (_, Notation::IcmpType { .. }) | (Place::TcpHeaderLen, _) => 4,
            (_, Notation::IcmpCode { .. } | Notation::TcpOptions(TcpChoice::Sack)) => 5,
            (Place::Header(_) | Place::TcpOptions, _) => 6,
            (Place::Payload, _) => 7,
            (Place::PayloadLen, _) => 8,
            _ => 0,
        }
    }
}
