//! The IPv6 header.

use core::net::Ipv6Addr;

use zerocopy::network_endian::{U16, U32};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, Unaligned};

use crate::headers::{Ipv4Header, View, checksum};

/// RFC 8200, without extension headers.
#[derive(Clone, Copy, FromBytes, IntoBytes, KnownLayout, Immutable, Unaligned)]
#[repr(C)]
pub struct Ipv6Header {
    pub version_class_and_flow: U32,
    pub payload_len: U16,
    pub next_header: u8,
    pub hop_limit: u8,
    pub source: [u8; 16],
    pub destination: [u8; 16],
}

impl Ipv6Header {
    pub const ICMP: u8 = 58;

    // Types of ICMPv6.
    pub const TIME_EXCEEDED: u8 = 3;
    pub const ECHO: u8 = 128;
    pub const ECHO_REPLY: u8 = 129;

    /// With a traffic class and flow label of 0.
    pub fn new(
        next_header: u8,
        source: Ipv6Addr,
        destination: Ipv6Addr,
        hop_limit: u8,
        payload_len: u16,
    ) -> Self {
        Self {
            version_class_and_flow: U32::new(6 << 28),
            payload_len: payload_len.into(),
            next_header,
            hop_limit,
            source: source.octets(),
            destination: destination.octets(),
        }
    }

    pub fn class(&self) -> u8 {
        (self.version_class_and_flow.get() >> 20) as u8
    }

    pub fn set_class(&mut self, class: u8) {
        self.version_class_and_flow
            .set(self.version_class_and_flow.get() & !(0xff << 20) | u32::from(class) << 20);
    }

    #[inline]
    pub fn version(&self) -> u32 {
        self.version_class_and_flow.get() >> 28
    }

    #[inline]
    pub fn source(&self) -> Ipv6Addr {
        self.source.into()
    }

    #[inline]
    pub fn destination(&self) -> Ipv6Addr {
        self.destination.into()
    }

    /// Computes the checksum of the ICMPv6, TCP or UDP message that directly follows the header of `packet`.
    pub fn set_checksum(packet: &mut [u8]) -> Option<()> {
        let ip = *Self::view(packet)?;
        let at = ip.checksum_offset()?;
        let message = &mut packet[Self::LEN..];
        message.get_mut(at..at + 2)?.fill(0);
        let sum = ip.checksum(message);
        let sum = if ip.next_header == Ipv4Header::UDP { checksum::for_udp(sum) } else { sum };
        message[at..at + 2].copy_from_slice(&sum.to_be_bytes());
        Some(())
    }

    /// Where the message that follows has its checksum.
    pub fn checksum_offset(&self) -> Option<usize> {
        match self.next_header {
            Self::ICMP => Some(2),
            Ipv4Header::UDP => Some(6),
            Ipv4Header::TCP => Some(16),
            _ => None,
        }
    }

    /// The checksum field for a whole ICMPv6, TCP or UDP `message`. If that holds a right one, it is 0.
    pub fn checksum(&self, message: &[u8]) -> u16 {
        checksum::finish(self.pseudo_header_sum(message.len()) + checksum::sum(message))
    }

    /// The partial sum of the pseudo-header of a message of `len` bytes.
    pub fn pseudo_header_sum(&self, len: usize) -> u64 {
        let addresses = checksum::sum(&self.source) + checksum::sum(&self.destination);
        addresses + len as u64 + u64::from(self.next_header)
    }
}
