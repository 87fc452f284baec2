//! The destination annotation, and the addresses in the header.

use core::net::Ipv6Addr;

use click::{Context, Element, Packet, Ports, Verdict, element};

use super::header::Ipv6Header;
use crate::headers::{Ipv4Header, UdpHeader, View};
use crate::ip::NOT_IP;

/// The address that the next route lookup or neighbour solicitation is for. It overlays the IPv4 annotation.
#[inline]
pub fn destination(packet: &Packet) -> Ipv6Addr {
    core::array::from_fn::<u8, 16, _>(|index| packet.annotations().bytes[index]).into()
}

#[inline]
pub fn set_destination(packet: &mut Packet, address: Ipv6Addr) {
    packet.annotations_mut().bytes[..16].copy_from_slice(&address.octets());
}

element! {
    /// Copies 16 bytes of each packet to its IPv6 destination annotation. A packet too short for that is dropped.
    pub static GET_IP6_ADDRESS = "GetIP6Address" for GetAddress {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        args: {
            /// Where the address starts: 24 for the destination, in a packet that starts with its IPv6 header.
            required offset: usize;
        },
        new: |_| Ok(GetAddress { offset }),
    }
}

struct GetAddress {
    offset: usize,
}

impl Element for GetAddress {
    #[inline]
    fn process(&self, _: &mut Context, packet: &mut Packet) -> Verdict {
        let Some(&address) = packet.data().get(self.offset..).and_then(<[u8]>::first_chunk::<16>) else {
            return Verdict::Drop(NOT_IP);
        };
        set_destination(packet, address.into());
        Verdict::PASS
    }
}

element! {
    /// Sets the IPv6 destination annotation to a fixed address.
    pub static SET_IP6_ADDRESS = "SetIP6Address" for SetAddress {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        args: {
            /// The address.
            required ipaddr: Ipv6Addr;
        },
        new: |_| Ok(SetAddress(ipaddr)),
    }
}

struct SetAddress(Ipv6Addr);

impl Element for SetAddress {
    #[inline]
    fn process(&self, _: &mut Context, packet: &mut Packet) -> Verdict {
        set_destination(packet, self.0);
        Verdict::PASS
    }
}

element! {
    /// Swaps the addresses in the marked IPv6 header, and the ports of a TCP or UDP header that comes straight after.
    ///
    /// Checksums stay right. A packet without a marked header is dropped.
    pub static IP6_MIRROR = "IP6Mirror" for Mirror {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        new: |_| Ok(Mirror),
    }
}

struct Mirror;

impl Element for Mirror {
    #[inline]
    fn process(&self, _: &mut Context, packet: &mut Packet) -> Verdict {
        let Some(ip) = Ipv6Header::view_mut(packet.network_mut()) else { return Verdict::Drop(NOT_IP) };
        core::mem::swap(&mut ip.source, &mut ip.destination);
        if matches!(ip.next_header, Ipv4Header::TCP | Ipv4Header::UDP)
            && let Some(ports) = UdpHeader::view_mut(packet.transport_mut())
        {
            core::mem::swap(&mut ports.source_port, &mut ports.destination_port);
        }
        Verdict::PASS
    }
}
