//! Addresses and routes.

use alloc::string::String;
use core::fmt;
use core::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::args::Prefix6;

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

    /// The IPv6 address that an interface has on its link alone (RFC 4291, appendix A).
    pub fn link_local(self) -> Ipv6Addr {
        let [a, b, c, d, e, f] = self.0;
        [0xfe, 0x80, 0, 0, 0, 0, 0, 0, a ^ 2, b, c, 0xff, 0xfe, d, e, f].into()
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

    /// The address whose host bits are all ones.
    pub fn last_address(self) -> Ipv4Addr {
        Ipv4Addr::from_bits(self.address.to_bits() | !self.mask())
    }

    /// The address after the network's number, which Click takes for its gateway.
    pub fn first_host(self) -> Ipv4Addr {
        Ipv4Addr::from_bits(self.network().address.to_bits() | 1)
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

/// A prefix of either version of IP, without host bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum IpPrefix {
    V4(Prefix),
    V6(Prefix6),
}

impl IpPrefix {
    pub fn parse(text: &str) -> Option<Self> {
        Prefix::parse(text).map(Self::from).or_else(|| Prefix6::parse(text).map(Self::from))
    }

    pub fn contains(self, address: IpAddr) -> bool {
        match (self, address) {
            (Self::V4(prefix), IpAddr::V4(address)) => prefix.contains(address),
            (Self::V6(prefix), IpAddr::V6(address)) => prefix.contains(address),
            _ => false,
        }
    }
}

impl From<Prefix> for IpPrefix {
    fn from(prefix: Prefix) -> Self {
        Self::V4(prefix.network())
    }
}

impl From<Prefix6> for IpPrefix {
    fn from(prefix: Prefix6) -> Self {
        Self::V6(prefix.network())
    }
}

impl fmt::Display for IpPrefix {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::V4(prefix) => prefix.fmt(formatter),
            Self::V6(prefix) => prefix.fmt(formatter),
        }
    }
}

impl Serialize for IpPrefix {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for IpPrefix {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Self::parse(&String::deserialize(input)?).ok_or_else(|| D::Error::custom("expected a prefix"))
    }
}

/// Where a route table sends a packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct NextHop<Address = Ipv4Addr> {
    pub port: u32,
    /// None if the destination is on the link.
    pub gateway: Option<Address>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Route<P = Prefix, Address = Ipv4Addr> {
    pub prefix: P,
    pub next_hop: NextHop<Address>,
}

pub type Route6 = Route<Prefix6, Ipv6Addr>;

/// Prints as an argument of a route table: `PREFIX [GATEWAY] PORT`.
impl<P: fmt::Display, Address: fmt::Display> fmt::Display for Route<P, Address> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.next_hop.gateway {
            Some(gateway) => write!(formatter, "{} {gateway} {}", self.prefix, self.next_hop.port),
            None => write!(formatter, "{} {}", self.prefix, self.next_hop.port),
        }
    }
}
