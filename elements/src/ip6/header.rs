//! The IPv6 header.

use core::net::Ipv6Addr;

use zerocopy::network_endian::{U16, U32};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, Unaligned};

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
}
