//! What each class of rewriter reads from a packet, and writes to it.

use zerocopy::network_endian::U16;

use super::flow_id::{Change, FlowId};
use super::table::Key;
use crate::headers::{IcmpHeader, Ipv4Header, View};

/// How much of a transport header must be there: what an ICMP error is sure to quote.
const LEAST_HEADER: usize = 8;

/// By protocol, the place of a checksum that covers the IP addresses, or 0. A table needs no branch.
static CHECKSUM_AT: [u8; 256] = {
    let mut places = [0; 256];
    places[Ipv4Header::TCP as usize] = 16;
    places[Ipv4Header::UDP as usize] = 6;
    places[Ipv4Header::DCCP as usize] = 6;
    places
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// IPRewriter: TCP and UDP flows, kept apart.
    TcpAndUdp,
    Tcp,
    /// UDPRewriter: TCP, UDP and DCCP by their ports alone.
    AnyPorts,
    /// IPAddrRewriter: a flow is `(source, 0)`, and its answers are `(0, destination)`.
    Address,
    AddressPair,
    /// ICMPPingRewriter: see [`ping_ports`].
    Ping,
}

/// The ports that stand for an echo request. They differ, so that a reply, which has them reversed, is never taken
/// for a request. The second shows in the `table` handler, and so is Click's.
pub fn ping_ports(flow: FlowId, identifier: u16) -> FlowId {
    flow.with_ports(identifier, identifier.swap_bytes().wrapping_add(1).swap_bytes())
}

impl Kind {
    #[inline]
    pub fn has_ports(self) -> bool {
        matches!(self, Self::TcpAndUdp | Self::Tcp | Self::AnyPorts)
    }

    /// None if this kind does not translate such packets.
    #[inline(always)]
    pub fn key(self, ip: &Ipv4Header, transport: &[u8]) -> Option<Key> {
        let header = transport.first_chunk::<LEAST_HEADER>().filter(|_| ip.fragment_offset() == 0);
        if !self.has_ports() {
            return self.portless_flow(ip, header).map(|id| Key { id, is_tcp: false });
        }
        self.key_of_flow(FlowId::of(ip, *header?.first_chunk()?), ip.protocol)
    }

    #[inline(always)]
    pub fn key_of_flow(self, id: FlowId, protocol: u8) -> Option<Key> {
        let is_tcp = protocol == Ipv4Header::TCP;
        let has_ports = CHECKSUM_AT[usize::from(protocol)] > 0;
        match self {
            Self::TcpAndUdp if has_ports && protocol != Ipv4Header::DCCP => Some(Key { id, is_tcp }),
            Self::Tcp if is_tcp => Some(Key { id, is_tcp }),
            Self::AnyPorts if has_ports => Some(Key { id, is_tcp: false }),
            Self::Address | Self::AddressPair => Some(Key { id: id.with_ports(0, 0), is_tcp: false }),
            _ => None,
        }
    }

    fn portless_flow(self, ip: &Ipv4Header, header: Option<&[u8; LEAST_HEADER]>) -> Option<FlowId> {
        let addresses = FlowId::of(ip, [0; 4]);
        if self != Self::Ping {
            return Some(addresses);
        }
        let icmp = IcmpHeader::view(header?).filter(|_| ip.protocol == Ipv4Header::ICMP)?;
        match icmp.kind {
            IcmpHeader::ECHO => Some(ping_ports(addresses, icmp.identifier.get())),
            IcmpHeader::ECHO_REPLY => {
                Some(ping_ports(addresses.reversed(), icmp.identifier.get()).reversed())
            }
            _ => None,
        }
    }

    /// Makes a packet that has a key one of the flow `new`. `network` starts with the IP header.
    #[inline(always)]
    pub fn write(self, network: &mut [u8], header_len: usize, new: FlowId) {
        let Some((header, transport)) = network.split_at_mut_checked(header_len) else { return };
        let Some(ip) = Ipv4Header::view_mut(header) else { return };
        let mut change = new.write_addresses(ip);
        if self.has_ports() {
            let Some(ports) = transport.first_chunk_mut() else { return };
            change = change.and(Change::replace(ports, new.port_bytes()));
        } else if self == Self::Ping {
            return write_identifier(transport, new);
        } else if ip.fragment_offset() > 0 {
            return;
        }
        update_transport_checksum(ip.protocol, transport, change);
    }
}

fn write_identifier(transport: &mut [u8], new: FlowId) {
    let Some(icmp) = IcmpHeader::view_mut(transport) else { return };
    let identifier = if icmp.kind == IcmpHeader::ECHO { new.source_port() } else { new.destination_port() };
    Change::between_sums(icmp.identifier.get().into(), identifier.into()).update(&mut icmp.checksum);
    icmp.identifier.set(identifier);
    // An update cannot tell that nothing but zeros is left, the one message whose checksum is all ones.
    if transport.iter().all(|&byte| byte == 0) {
        transport[2..4].fill(0xff);
    }
}

#[inline(always)]
fn update_transport_checksum(protocol: u8, transport: &mut [u8], change: Change) {
    let at = usize::from(CHECKSUM_AT[usize::from(protocol)]);
    let Some(field) = transport.get_mut(at..).filter(|_| at > 0).and_then(U16::view_mut) else { return };
    let old = *field;
    change.update(field);
    // RFC 768: zero means that there is no checksum, so a sum of zero is sent in its other form.
    if old == U16::ZERO || *field == U16::ZERO {
        *field = match protocol {
            Ipv4Header::UDP if old == U16::ZERO => old,
            Ipv4Header::UDP => U16::MAX_VALUE,
            _ => *field,
        };
    }
}
