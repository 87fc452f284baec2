//! The IPv6 header.

use core::net::Ipv6Addr;

use zerocopy::network_endian::{U16, U32};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, Unaligned};

use crate::headers::checksum;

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
    pub const ETHERTYPE: u16 = 0x86dd;
    pub const ICMP: u8 = 58;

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

    /// The checksum field for a whole ICMPv6, TCP or UDP `message`. If that holds a right one, it is 0.
    pub fn checksum(&self, message: &[u8]) -> u16 {
        let addresses = checksum::sum(&self.source) + checksum::sum(&self.destination);
        checksum::finish(
            addresses + message.len() as u64 + u64::from(self.next_header) + checksum::sum(message),
        )
    }
}
