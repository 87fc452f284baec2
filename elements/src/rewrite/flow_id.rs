//! What identifies a flow, and how a change of it reaches the checksums.

use core::net::Ipv4Addr;

use zerocopy::network_endian::U16;

use crate::headers::{Ipv4Header, checksum};

/// Addresses and ports. The words hold the bytes as a packet does, so that nothing is swapped on the way.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct FlowId {
    source: u32,
    destination: u32,
    ports: u32,
}

impl FlowId {
    #[inline]
    pub fn of(ip: &Ipv4Header, ports: [u8; 4]) -> Self {
        let [source, destination, ports] = [ip.source, ip.destination, ports].map(u32::from_le_bytes);
        Self { source, destination, ports }
    }

    pub fn new(source: Ipv4Addr, source_port: u16, destination: Ipv4Addr, destination_port: u16) -> Self {
        let ports = (u32::from(source_port) << 16 | u32::from(destination_port)).swap_bytes();
        Self { source: source.to_bits().swap_bytes(), destination: destination.to_bits().swap_bytes(), ports }
    }

    #[inline]
    pub fn source(self) -> Ipv4Addr {
        self.source.to_le_bytes().into()
    }

    #[inline]
    pub fn destination(self) -> Ipv4Addr {
        self.destination.to_le_bytes().into()
    }

    pub fn source_port(self) -> u16 {
        (self.ports as u16).swap_bytes()
    }

    pub fn destination_port(self) -> u16 {
        self.ports.swap_bytes() as u16
    }

    #[inline]
    pub fn port_bytes(self) -> [u8; 4] {
        self.ports.to_le_bytes()
    }

    pub fn with_ports(self, source_port: u16, destination_port: u16) -> Self {
        Self::new(self.source(), source_port, self.destination(), destination_port)
    }

    pub fn source_only(self) -> Self {
        Self { source: self.source, ..Self::default() }
    }

    pub fn destination_only(self) -> Self {
        Self { destination: self.destination, ..Self::default() }
    }

    /// The flow of the answers.
    #[inline]
    pub fn reversed(self) -> Self {
        Self { source: self.destination, destination: self.source, ports: self.ports.rotate_left(16) }
    }

    /// The seeds are secret, so that a sender cannot choose flows that collide.
    #[inline]
    pub fn hash(self, seeds: [u64; 2]) -> u64 {
        let addresses = u64::from(self.source) | u64::from(self.destination) << 32;
        let product = u128::from(addresses ^ seeds[0]) * u128::from(u64::from(self.ports) ^ seeds[1]);
        click::scramble(product as u64 ^ (product >> 64) as u64)
    }

    /// Gives `ip` these addresses, and updates its checksum.
    #[inline]
    pub fn write_addresses(self, ip: &mut Ipv4Header) -> Change {
        let old = Self::of(ip, [0; 4]);
        let change = Change::of(old.source, self.source).and(Change::of(old.destination, self.destination));
        (ip.source, ip.destination) = (self.source.to_le_bytes(), self.destination.to_le_bytes());
        change.update(&mut ip.checksum);
        change
    }
}

/// What some changed words add to a checksum (RFC 1624), as a sum of little-endian words.
#[derive(Clone, Copy, Default)]
pub struct Change(u64);

impl Change {
    #[inline]
    fn of(old: u32, new: u32) -> Self {
        Self(u64::from(!old) + u64::from(new))
    }

    /// Writes `new` over a field that starts at an even offset.
    #[inline]
    pub fn replace(field: &mut [u8; 4], new: [u8; 4]) -> Self {
        Self::of(u32::from_le_bytes(core::mem::replace(field, new)), u32::from_le_bytes(new))
    }

    /// The change between two results of [`checksum::sum`].
    pub fn between_sums(old: u64, new: u64) -> Self {
        Self(u64::from(checksum::finish(old).swap_bytes()) + u64::from(!checksum::finish(new).swap_bytes()))
    }

    #[inline]
    pub fn and(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }

    #[inline]
    pub fn update(self, field: &mut U16) {
        let old = u16::from_le_bytes(field.to_bytes());
        *field = U16::from_bytes(checksum::finish(u64::from(!old) + self.0).to_le_bytes());
    }
}
