//! What a node does to the IPv6 packets that it receives or sends itself.

use core::net::Ipv6Addr;

use click::{Annotations, Context, Element, Packet, Ports, Verdict, element};

use super::address;
use super::header::Ipv6Header;
use crate::headers::View;
use crate::ip::{BAD_CHECKSUM, NOT_ECHO, NOT_IP};

element! {
    /// Checks the checksum of the ICMPv6, TCP or UDP message that directly follows the marked IPv6 header.
    ///
    /// A bad packet goes to output 1, or is dropped. Other protocols pass.
    pub static CHECK_IP6_CHECKSUM = "CheckIP6Checksum" for CheckChecksum {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC.with_rejects(),
        new: |_| Ok(CheckChecksum),
    }
}

struct CheckChecksum;

impl Element for CheckChecksum {
    fn process(&self, _: &mut Context, packet: &mut Packet) -> Verdict {
        let Some(ip) = Ipv6Header::view(packet.network()) else { return Verdict::Drop(NOT_IP) };
        if ip.checksum_offset().is_some() && ip.checksum(packet.transport()) != 0 {
            return Verdict::Reject(BAD_CHECKSUM);
        }
        Verdict::PASS
    }
}

element! {
    /// Gives an ICMP6Error's message the address of the interface by which it leaves, as FixIPSrc does for IPv4.
    pub static FIX_IP6_SRC = "FixIP6Src" for FixSource {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        args: {
            /// The source address.
            required ipaddr: Ipv6Addr;
        },
        new: |_| Ok(FixSource(ipaddr)),
    }
}

struct FixSource(Ipv6Addr);

impl Element for FixSource {
    fn process(&self, _: &mut Context, packet: &mut Packet) -> Verdict {
        if core::mem::take(&mut packet.annotations_mut().bytes[Annotations::FIX_IP_SRC]) != 0
            && let Some(ip) = Ipv6Header::view_mut(packet.network_mut())
        {
            ip.source = self.0.octets();
            Ipv6Header::set_checksum(packet.network_mut());
        }
        Verdict::PASS
    }
}

element! {
    /// Turns an ICMPv6 echo request, with a marked header, into its reply, ready for a route lookup.
    ///
    /// Any other packet goes to output 1, or is dropped.
    pub static ICMP6_PING_RESPONDER = "ICMP6PingResponder" for PingResponder {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC.with_rejects(),
        new: |_| Ok(PingResponder),
    }
}

struct PingResponder;

impl Element for PingResponder {
    fn process(&self, _: &mut Context, packet: &mut Packet) -> Verdict {
        let is_echo = packet.network().get(Ipv6Header::LEN) == Some(&Ipv6Header::ECHO);
        let request =
            Ipv6Header::view_mut(packet.network_mut()).filter(|ip| ip.next_header == Ipv6Header::ICMP);
        let Some(ip) = request.filter(|ip| is_echo && !ip.destination().is_multicast()) else {
            return Verdict::Reject(NOT_ECHO);
        };
        (ip.source, ip.destination, ip.hop_limit) = (ip.destination, ip.source, u8::MAX);
        let asker = ip.destination();
        packet.network_mut()[Ipv6Header::LEN] = Ipv6Header::ECHO_REPLY;
        Ipv6Header::set_checksum(packet.network_mut());
        address::set_destination(packet, asker);
        Verdict::PASS
    }
}
