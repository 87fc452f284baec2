//! Computing the checksums of IP, TCP and UDP.

use alloc::format;

use click::{Context, Element, Packet, Ports, Verdict, element};

use super::BAD_HEADER;
use crate::headers::{Ipv4Header, TcpHeader, UdpHeader, View, checksum, options};
use crate::support::tally::Tally;

element! {
    /// Computes the checksum of the IP header: the marked one, or else one at the start of the packet.
    ///
    /// A packet without a whole header is dropped.
    pub static SET_IP_CHECKSUM = "SetIPChecksum" for SetIpChecksum {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        new: |_| Ok(SetIpChecksum { drops: Tally::default() }),
        handlers: {
            /// How many packets had no whole header.
            read drops: |element, _| element.drops.get();
        },
    }
}

struct SetIpChecksum {
    drops: Tally,
}

impl Element for SetIpChecksum {
    #[inline]
    fn process(&self, _: &mut Context, packet: &mut Packet) -> Verdict {
        let bytes = if packet.network_offset().is_some() { packet.network_mut() } else { packet.data_mut() };
        if Ipv4Header::set_checksum(bytes) {
            return Verdict::PASS;
        }
        self.drops.add();
        Verdict::Drop(BAD_HEADER)
    }
}

/// The end of a source route, which is what the pseudo-header names; in Click, even once the route is finished.
#[cold]
fn final_destination(packet: &Packet) -> Option<[u8; 4]> {
    let (header, _) = Ipv4Header::split(packet.network())?;
    options::route_end(header)
}

/// The checksum of `segment`, which is TCP or UDP in `packet`, and of its pseudo-header.
#[inline]
pub fn segment_checksum(packet: &Packet, ip: &Ipv4Header, segment: &[u8]) -> u16 {
    let route_end = if ip.header_len() > Ipv4Header::LEN { final_destination(packet) } else { None };
    let ip = Ipv4Header { destination: route_end.unwrap_or(ip.destination), ..*ip };
    checksum::finish(ip.pseudo_header_sum(segment.len() as u16) + checksum::sum(segment))
}

element! {
    /// Computes the checksum of TCP segments. The IP header must be marked.
    ///
    /// A packet that lacks a whole TCP header, or is shorter than its IP length, is dropped and logged.
    pub static SET_TCP_CHECKSUM = "SetTCPChecksum" for SetTcpChecksum {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        args: {
            /// If true, an impossible TCP header length becomes the nearest possible one.
            optional fixoff: bool = false;
        },
        new: |_| Ok(SetTcpChecksum { fixes_length: fixoff }),
    }
}

struct SetTcpChecksum {
    fixes_length: bool,
}

impl SetTcpChecksum {
    fn seal(&self, packet: &mut Packet) -> Option<()> {
        let ip = *Ipv4Header::view(packet.network())?;
        let len = usize::from(ip.total_len.get()).checked_sub(ip.header_len())?;
        let tcp = TcpHeader::view_mut(packet.transport_mut().get_mut(..len)?)?;
        if self.fixes_length {
            let longest = if ip.is_fragment() { usize::MAX } else { len };
            let words = tcp.header_len().clamp(TcpHeader::LEN, longest) / 4;
            tcp.data_offset = (words as u8) << 4 | tcp.data_offset & 0xf;
        }
        tcp.checksum.set(0);
        let sum = segment_checksum(packet, &ip, &packet.transport()[..len]);
        TcpHeader::view_mut(packet.transport_mut())?.checksum.set(sum);
        Some(())
    }
}

impl Element for SetTcpChecksum {
    #[inline]
    fn process(&self, cx: &mut Context, packet: &mut Packet) -> Verdict {
        if self.seal(packet).is_some() {
            return Verdict::PASS;
        }
        cx.log("SetTCPChecksum: bad lengths");
        Verdict::Drop(BAD_HEADER)
    }
}

element! {
    /// Computes the checksum of UDP datagrams. The IP header must be marked.
    ///
    /// A fragment, or a packet that is shorter than its UDP length, goes to output 1. Without that output it is
    /// dropped, and the first is logged.
    pub static SET_UDP_CHECKSUM = "SetUDPChecksum" for SetUdpChecksum {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC.with_rejects(),
        new: |_| Ok(SetUdpChecksum { rejects: Tally::default() }),
    }
}

struct SetUdpChecksum {
    rejects: Tally,
}

fn seal_udp(packet: &mut Packet) -> Option<()> {
    let ip = *Ipv4Header::view(packet.network()).filter(|ip| !ip.is_fragment())?;
    let present = packet.transport().len();
    let udp = UdpHeader::view_mut(packet.transport_mut())?;
    let len = Some(usize::from(udp.len.get())).filter(|&len| len <= present)?;
    udp.checksum.set(0);
    let sum = segment_checksum(packet, &ip, &packet.transport()[..len]);
    UdpHeader::view_mut(packet.transport_mut())?.checksum.set(sum);
    Some(())
}

impl Element for SetUdpChecksum {
    #[inline]
    fn process(&self, cx: &mut Context, packet: &mut Packet) -> Verdict {
        if seal_udp(packet).is_some() {
            return Verdict::PASS;
        }
        if self.rejects.add() == 1 && cx.outputs() == 1 {
            cx.log(&format!("{} :: SetUDPChecksum: fragment or short packet", cx.name()));
        }
        Verdict::Reject(BAD_HEADER)
    }
}
