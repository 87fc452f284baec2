//! Addresses and routes.

use core::fmt;
use core::net::Ipv4Addr;

use serde::{Deserialize, Serialize};

/// An Ethernet address.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Mac(pub [u8; 6]);

impl Mac {
    pub const BROADCAST: Self = Self([0xff; 6]);

    /// Whether this is a multicast address or the broadcast address.
    #[inline]
    pub fn is_group(self) -> bool {
        self.0[0] & 1 != 0
    }
}

/// Prints as Click does: `02-00-00-00-00-0A`.
impl fmt::Display for Mac {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [a, b, c, d, e, f] = self.0;
        write!(formatter, "{a:02X}-{b:02X}-{c:02X}-{d:02X}-{e:02X}-{f:02X}")
    }
}

/// An IPv4 address with a prefix length. The address may have host bits, as an interface's does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Prefix {
    pub address: Ipv4Addr,
    /// At most 32.
    pub len: u8,
}

impl Prefix {
    pub fn host(address: Ipv4Addr) -> Self {
        Self { address, len: 32 }
    }

    /// Reads any form that Click does; none if the mask has gaps.
    pub fn parse(text: &str) -> Option<Self> {
        let (address, mask) = crate::value::prefix(text)?;
        let prefix = Self { address, len: mask.to_bits().leading_ones() as u8 };
        (prefix.mask() == mask.to_bits()).then_some(prefix)
    }

    #[inline]
    pub fn mask(self) -> u32 {
        !u32::MAX.checked_shr(self.len.into()).unwrap_or(0)
    }

    /// The same prefix without host bits.
    pub fn network(self) -> Self {
        Self { address: Ipv4Addr::from_bits(self.address.to_bits() & self.mask()), len: self.len }
    }

    #[inline]
    pub fn contains(self, address: Ipv4Addr) -> bool {
        (self.address.to_bits() ^ address.to_bits()) & self.mask() == 0
    }
}

impl fmt::Display for Prefix {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.address, self.len)
    }
}

/// Where a route table sends a packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct NextHop {
    pub port: u32,
    /// None if the destination is on the link.
    pub gateway: Option<Ipv4Addr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Route {
    pub prefix: Prefix,
    pub next_hop: NextHop,
}

/// Prints as an argument of a route table: `PREFIX [GATEWAY] PORT`.
impl fmt::Display for Route {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.next_hop.gateway {
            Some(gateway) => write!(formatter, "{} {gateway} {}", self.prefix, self.next_hop.port),
            None => write!(formatter, "{} {}", self.prefix, self.next_hop.port),
        }
    }
}
