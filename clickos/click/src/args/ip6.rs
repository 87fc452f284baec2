//! IPv6 addresses and prefixes as arguments.

use alloc::format;
use alloc::string::String;
use core::fmt;
use core::net::Ipv6Addr;

use serde::{Deserialize, Serialize};

use super::{FromArg, Scope};

impl FromArg for Ipv6Addr {
    fn from_arg(text: &str, scope: &Scope) -> Result<Self, String> {
        let address = text.parse().ok().or_else(|| scope.lookup(text, "ip6")?.parse().ok());
        address.ok_or_else(|| format!("expected an IPv6 address, or the name of one, not '{text}'"))
    }
}

/// An IPv6 address with a prefix length. The address may have host bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Prefix6 {
    pub address: Ipv6Addr,
    /// At most 128.
    pub len: u8,
}

impl Prefix6 {
    pub fn host(address: Ipv6Addr) -> Self {
        Self { address, len: 128 }
    }

    /// `ADDRESS/LENGTH`, `ADDRESS/MASK` or a lone address; none if the mask has gaps.
    pub fn parse(text: &str) -> Option<Self> {
        Self::parse_with(text, &|address| address.parse().ok())
    }

    fn parse_with(text: &str, address: &dyn Fn(&str) -> Option<Ipv6Addr>) -> Option<Self> {
        let (head, mask) = text.rsplit_once('/').unwrap_or((text, "128"));
        let len = match mask.parse().map(Ipv6Addr::to_bits) {
            Ok(bits) => (bits.leading_ones() == bits.count_ones()).then_some(bits.count_ones() as u8)?,
            Err(_) => mask.parse().ok().filter(|&len| len <= 128)?,
        };
        Some(Self { address: address(head)?, len })
    }

    /// The same prefix without host bits.
    pub fn network(self) -> Self {
        let host_bits = u128::MAX.checked_shr(self.len.into()).unwrap_or(0);
        Self { address: Ipv6Addr::from_bits(self.address.to_bits() & !host_bits), len: self.len }
    }

    pub fn contains(self, address: Ipv6Addr) -> bool {
        Self { address, ..self }.network() == self.network()
    }
}

impl fmt::Display for Prefix6 {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.address, self.len)
    }
}

/// What [`Prefix6::parse`] reads, or a name in the place of the address or of the whole. As in Click, and unlike for
/// IPv4, a bare name is its address alone; `NAME:ip6net` is its subnet.
impl FromArg for Prefix6 {
    fn from_arg(text: &str, scope: &Scope) -> Result<Self, String> {
        Self::parse_with(text, &|address| Ipv6Addr::from_arg(address, scope).ok())
            .or_else(|| Self::parse(&scope.lookup(text, "ip6net")?))
            .ok_or_else(|| format!("expected an IPv6 prefix, or the name of one, not '{text}'"))
    }
}
