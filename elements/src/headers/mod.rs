//! Packet formats: bytes here, behaviour in the elements.

mod arp;
pub mod checksum;
mod flow;
pub(crate) mod names;
pub(crate) mod options;

use core::net::Ipv4Addr;

pub use arp::{ArpFrame, ArpMessage};
use click::Mac;
pub use flow::{FlowKey, transport_of};
use zerocopy::network_endian::{U16, U32};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, Unaligned};

/// The bytes of Ethernet's frame check sequence. No packet holds them, but sizes and rates count them.
pub const FCS: usize = 4;
/// What a frame's size has more than its IP packet.
pub const FRAMING: usize = EthernetHeader::LEN + FCS;

/// A fixed-size header that is read and written in place.
pub trait View: Sized + FromBytes + IntoBytes + KnownLayout + Immutable + Unaligned {
    const LEN: usize = size_of::<Self>();

    /// The header at the start of `bytes`, if they are long enough. Nothing else is checked.
    #[inline]
    fn view(bytes: &[u8]) -> Option<&Self> {
        Self::ref_from_prefix(bytes).ok().map(|(header, _)| header)
    }

    #[inline]
    fn view_mut(bytes: &mut [u8]) -> Option<&mut Self> {
        Self::mut_from_prefix(bytes).ok().map(|(header, _)| header)
    }
}

impl<T: FromBytes + IntoBytes + KnownLayout + Immutable + Unaligned> View for T {}

#[derive(Clone, Copy, FromBytes, IntoBytes, KnownLayout, Immutable, Unaligned)]
#[repr(C)]
pub struct EthernetHeader {
    pub destination: [u8; 6],
    pub source: [u8; 6],
    pub ethertype: U16,
}

impl EthernetHeader {
    pub const IPV4: u16 = 0x0800;
    pub const ARP: u16 = 0x0806;
    pub const VLAN: u16 = 0x8100;
    pub const IPV6: u16 = 0x86dd;

    #[inline]
    pub fn new(ethertype: u16, source: Mac, destination: Mac) -> Self {
        Self { destination: destination.0, source: source.0, ethertype: ethertype.into() }
    }

    #[inline(always)]
    pub fn write(&self, frame: &mut [u8; Self::LEN]) {
        // In words: a copy of all 14 bytes is two overlapping moves by way of the stack, which stall.
        for word in [0..8, 8..12, 12..14] {
            frame[word.clone()].copy_from_slice(&self.as_bytes()[word]);
        }
    }

    /// Where the IPv4 or IPv6 packet of a frame starts, behind any VLAN tag.
    pub fn ip_offset(frame: &[u8]) -> Option<usize> {
        let ethertype = |at: usize| Some(u16::from_be_bytes(*frame.get(at..)?.first_chunk()?));
        let at = if ethertype(12)? == Self::VLAN { 16 } else { 12 };
        matches!(ethertype(at)?, Self::IPV4 | Self::IPV6).then_some(at + 2)
    }
}

/// RFC 791, without the options.
#[derive(Clone, Copy, FromBytes, IntoBytes, KnownLayout, Immutable, Unaligned)]
#[repr(C)]
pub struct Ipv4Header {
    pub version_and_length: u8,
    pub tos: u8,
    pub total_len: U16,
    pub id: U16,
    pub fragment: U16,
    pub ttl: u8,
    pub protocol: u8,
    pub checksum: U16,
    pub source: [u8; 4],
    pub destination: [u8; 4],
}

impl Ipv4Header {
    pub const ICMP: u8 = 1;
    pub const TCP: u8 = 6;
    pub const UDP: u8 = 17;
    pub const DCCP: u8 = 33;
    pub const ESP: u8 = 50;
    pub const SCTP: u8 = 132;
    pub const UDP_LITE: u8 = 136;

    pub const DONT_FRAGMENT: u16 = 0x4000;
    pub const MORE_FRAGMENTS: u16 = 0x2000;
    pub const OFFSET_MASK: u16 = 0x1fff;

    /// A header without options. Its checksum is still to be set.
    pub fn new(protocol: u8, source: Ipv4Addr, destination: Ipv4Addr, ttl: u8, total_len: u16) -> Self {
        Self {
            version_and_length: 0x45,
            tos: 0,
            total_len: total_len.into(),
            id: U16::ZERO,
            fragment: U16::ZERO,
            ttl,
            protocol,
            checksum: U16::ZERO,
            source: source.octets(),
            destination: destination.octets(),
        }
    }

    /// In bytes, with the options.
    #[inline]
    pub fn header_len(&self) -> usize {
        usize::from(self.version_and_length & 0xf) * 4
    }

    #[inline]
    pub fn source(&self) -> Ipv4Addr {
        self.source.into()
    }

    #[inline]
    pub fn destination(&self) -> Ipv4Addr {
        self.destination.into()
    }

    /// In bytes.
    #[inline]
    pub fn fragment_offset(&self) -> usize {
        usize::from(self.fragment.get() & Self::OFFSET_MASK) * 8
    }

    #[inline]
    pub fn has_more_fragments(&self) -> bool {
        self.fragment.get() & Self::MORE_FRAGMENTS != 0
    }

    #[inline]
    pub fn is_fragment(&self) -> bool {
        self.fragment.get() & (Self::MORE_FRAGMENTS | Self::OFFSET_MASK) != 0
    }

    /// Keeps the checksum right.
    #[inline]
    pub fn set_tos(&mut self, tos: u8) {
        let word = |tos| u16::from_be_bytes([self.version_and_length, tos]);
        self.checksum = checksum::update(self.checksum.get(), word(self.tos), word(tos)).into();
        self.tos = tos;
    }

    /// Keeps the checksum right. The time to live must not be 0.
    #[inline]
    pub fn decrement_ttl(&mut self) {
        self.ttl -= 1;
        // The time to live is the first byte of its word, and the sum works in any order of bytes.
        let native =
            checksum::update(u16::from_ne_bytes(self.checksum.to_bytes()), u16::from_ne_bytes([1, 0]), 0);
        self.checksum = U16::from_bytes(native.to_ne_bytes());
    }

    /// Splits a packet into its header, with the options, and the rest. None if the header length is impossible.
    pub fn split(packet: &[u8]) -> Option<(&[u8], &[u8])> {
        let len = Self::view(packet)?.header_len();
        packet.split_at_checked(len).filter(|_| len >= Self::LEN)
    }

    /// Computes the checksum of the header that `packet` starts with. False if there is no whole header.
    pub fn set_checksum(packet: &mut [u8]) -> bool {
        let Some((header, _)) = Self::split(packet) else { return false };
        let sum = checksum::sum(&header[..10]) + checksum::sum(&header[12..]);
        packet[10..12].copy_from_slice(&checksum::finish(sum).to_be_bytes());
        true
    }

    /// The partial sum of the pseudo-header of `len` bytes of TCP or UDP.
    #[inline]
    pub fn pseudo_header_sum(&self, len: u16) -> u64 {
        u64::from(self.source().to_bits())
            + u64::from(self.destination().to_bits())
            + u64::from(self.protocol)
            + u64::from(len)
    }
}

/// RFC 768.
#[derive(Clone, Copy, FromBytes, IntoBytes, KnownLayout, Immutable, Unaligned)]
#[repr(C)]
pub struct UdpHeader {
    pub source_port: U16,
    pub destination_port: U16,
    pub len: U16,
    pub checksum: U16,
}

/// RFC 9293, without the options.
#[derive(Clone, Copy, FromBytes, IntoBytes, KnownLayout, Immutable, Unaligned)]
#[repr(C)]
pub struct TcpHeader {
    pub source_port: U16,
    pub destination_port: U16,
    pub sequence: U32,
    pub acknowledgment: U32,
    pub data_offset: u8,
    pub flags: u8,
    pub window: U16,
    pub checksum: U16,
    pub urgent: U16,
}

impl TcpHeader {
    pub const FIN: u8 = 0x01;
    pub const SYN: u8 = 0x02;
    pub const RST: u8 = 0x04;
    pub const PSH: u8 = 0x08;
    pub const ACK: u8 = 0x10;

    /// In bytes, with the options.
    #[inline]
    pub fn header_len(&self) -> usize {
        usize::from(self.data_offset >> 4) * 4
    }
}

/// RFC 792. The last two words have these names in an echo, and other meanings in an error.
#[derive(Clone, Copy, FromBytes, IntoBytes, KnownLayout, Immutable, Unaligned)]
#[repr(C)]
pub struct IcmpHeader {
    pub kind: u8,
    pub code: u8,
    pub checksum: U16,
    pub identifier: U16,
    pub sequence: U16,
}

impl IcmpHeader {
    pub const ECHO_REPLY: u8 = 0;
    pub const UNREACHABLE: u8 = 3;
    pub const SOURCE_QUENCH: u8 = 4;
    pub const REDIRECT: u8 = 5;
    pub const ECHO: u8 = 8;
    pub const TIME_EXCEEDED: u8 = 11;
    pub const PARAMETER_PROBLEM: u8 = 12;
    pub const TIMESTAMP: u8 = 13;
    pub const TIMESTAMP_REPLY: u8 = 14;
    pub const INFORMATION_REQUEST: u8 = 15;
    pub const INFORMATION_REPLY: u8 = 16;

    /// The three times that follow the header of a timestamp message, in bytes.
    pub const TIMES_LEN: usize = 12;

    // Codes of UNREACHABLE.
    pub const NO_NET: u8 = 0;
    pub const NO_HOST: u8 = 1;
    pub const NO_PROTOCOL: u8 = 2;
    pub const NO_PORT: u8 = 3;
    pub const NEEDS_FRAGMENTING: u8 = 4;
    /// A code of TIME_EXCEEDED.
    pub const IN_REASSEMBLY: u8 = 1;

    /// Whether a message of this type reports an error, and so quotes a packet.
    pub fn is_error(kind: u8) -> bool {
        matches!(
            kind,
            Self::UNREACHABLE
                | Self::SOURCE_QUENCH
                | Self::REDIRECT
                | Self::TIME_EXCEEDED
                | Self::PARAMETER_PROBLEM
        )
    }
}
