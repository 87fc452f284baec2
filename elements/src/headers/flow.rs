//! What tells one flow's packets from another's.

use core::net::IpAddr;

use click::scramble;

use super::{Ipv4Header, UdpHeader, View};
use crate::ip6::header::Ipv6Header;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FlowKey {
    pub source: IpAddr,
    pub destination: IpAddr,
    pub protocol: u8,
    /// Those of TCP or UDP, source first. No fragment has them, so that all of a datagram stays together.
    pub ports: Option<(u16, u16)>,
}

/// The protocol of an IPv4 or IPv6 packet, and what follows its header. None for a fragment other than the first.
#[inline]
pub fn transport_of(packet: &[u8]) -> Option<(u8, &[u8])> {
    if packet.first()? >> 4 == 6 {
        Some((Ipv6Header::view(packet)?.next_header, &packet[Ipv6Header::LEN..]))
    } else {
        let ip = Ipv4Header::view(packet).filter(|ip| ip.fragment_offset() == 0)?;
        Some((ip.protocol, packet.get(ip.header_len()..)?))
    }
}

impl FlowKey {
    /// Of an IPv4 or IPv6 packet.
    #[inline]
    pub fn of(packet: &[u8]) -> Option<Self> {
        let (source, destination, protocol, transport) = if packet.first()? >> 4 == 6 {
            let ip = Ipv6Header::view(packet)?;
            (ip.source().into(), ip.destination().into(), ip.next_header, packet.get(Ipv6Header::LEN..))
        } else {
            let ip = Ipv4Header::view(packet)?;
            let transport = packet.get(ip.header_len()..).filter(|_| !ip.is_fragment());
            (ip.source().into(), ip.destination().into(), ip.protocol, transport)
        };
        let has_ports = matches!(protocol, Ipv4Header::TCP | Ipv4Header::UDP);
        let header = transport.filter(|_| has_ports).and_then(UdpHeader::view);
        let ports = header.map(|header| (header.source_port.get(), header.destination_port.get()));
        Some(Self { source, destination, protocol, ports })
    }

    /// Hashes with different salts are unrelated.
    #[inline]
    pub fn hash(&self, salt: u64) -> u64 {
        let mix = |hash: u64, address: IpAddr| match address {
            IpAddr::V4(address) => scramble(hash ^ u64::from(address.to_bits())),
            IpAddr::V6(address) => {
                scramble(scramble(hash ^ (address.to_bits() >> 64) as u64) ^ address.to_bits() as u64)
            }
        };
        let (source, destination) = self.ports.unwrap_or_default();
        let rest = u64::from(self.protocol) << 32 | u64::from(source) << 16 | u64::from(destination);
        mix(mix(scramble(salt ^ rest), self.source), self.destination)
    }
}
