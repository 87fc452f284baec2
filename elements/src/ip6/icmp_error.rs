//! ICMPv6 errors (RFC 4443) and redirects.

use alloc::format;
use core::net::Ipv6Addr;

use click::{Annotations, Context, Element, Packet, Ports, Reason, Verdict, element};
use zerocopy::IntoBytes;

use super::address;
use super::header::Ipv6Header;
use crate::headers::{IcmpHeader, View};
use crate::ip::broadcast::arrived_as_broadcast;
use crate::ip::icmp_error::{compose, replace_with_error};
use crate::ip::{NO_PORT, NO_ROUTE, NOT_IP, OTHER_ERROR, TTL};

element! {
    /// Turns each IPv6 packet into an ICMPv6 error or redirect for its sender.
    ///
    /// The message quotes up to 568 bytes from the marked header on, has a hop limit of 255, and has its header marked
    /// and its destination annotation set. Its rate is not limited; a RatedSplitter can do that.
    ///
    /// As RFC 4443 asks, nothing answers an ICMPv6 error or redirect, or a packet from `::` or a multicast address.
    /// Only type 2, and type 4 with code 2, answer a multicast or link-level broadcast.
    ///
    /// A parameter problem's pointer comes from the ICMP_PARAMPROB annotation, and a redirect's better next hop from
    /// the destination annotation. Two of Click's faults are kept, and standard hosts ignore those messages: Packet Too
    /// Big has 1500 in the wrong byte order, unless MTU is given, and a redirect quotes the packet without an option
    /// header.
    pub static ICMP6_ERROR = "ICMP6Error" for IcmpError {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        args: {
            /// The message's source address.
            required src: Ipv6Addr;
            /// 1 for Destination Unreachable, 2 Packet Too Big, 3 Time Exceeded, 4 Parameter Problem or 137 Redirect.
            required r#type: u8;
            /// The message's code.
            required code: u8;
            /// For Packet Too Big: the MTU to report, in the right byte order. Not in Click.
            keyword mtu: Option<u32> = None;
        },
        new: |_| match r#type {
            UNREACHABLE..=PARAMETER_PROBLEM | REDIRECT => Ok(IcmpError { source: src, kind: r#type, code, mtu }),
            other => Err(format!("TYPE: {other} is not an error (1 to 4) or a redirect (137)")),
        },
    }
}

const UNREACHABLE: u8 = 1;
const TOO_BIG: u8 = 2;
const PARAMETER_PROBLEM: u8 = 4;
const FIRST_INFORMATIONAL: u8 = 128;
const REDIRECT: u8 = 137;

/// A code of PARAMETER_PROBLEM.
const UNKNOWN_OPTION: u8 = 2;
const LONGEST_QUOTE: usize = 568;
/// What Click writes as the MTU on a little-endian machine.
const CLICK_MTU: [u8; 4] = 1500u32.to_le_bytes();

struct IcmpError {
    source: Ipv6Addr,
    kind: u8,
    code: u8,
    mtu: Option<u32>,
}

/// The type of the ICMPv6 message that `payload` holds, after any extension headers.
fn icmp_type(mut next_header: u8, mut payload: &[u8]) -> Option<u8> {
    const HOP_BY_HOP: u8 = 0;
    const ROUTING: u8 = 43;
    const FRAGMENT: u8 = 44;
    const DESTINATION_OPTIONS: u8 = 60;
    while next_header != Ipv6Header::ICMP {
        let &[next, units, high, low] = payload.first_chunk()?;
        let len = match next_header {
            HOP_BY_HOP | ROUTING | DESTINATION_OPTIONS => 8 * (usize::from(units) + 1),
            FRAGMENT if u16::from_be_bytes([high, low]) >> 3 == 0 => 8,
            _ => return None,
        };
        (next_header, payload) = (next, payload.get(len..)?);
    }
    payload.first().copied()
}

impl IcmpError {
    /// RFC 4443, section 2.4 (e).
    fn may_answer(&self, ip: &Ipv6Header, packet: &Packet) -> bool {
        let is_for_many = ip.destination().is_multicast() || arrived_as_broadcast(packet);
        let answers_many =
            matches!((self.kind, self.code), (TOO_BIG, _) | (PARAMETER_PROBLEM, UNKNOWN_OPTION));
        let is_error = icmp_type(ip.next_header, &packet.network()[Ipv6Header::LEN..])
            .is_some_and(|kind| kind < FIRST_INFORMATIONAL || kind == REDIRECT);
        let has_sender = !ip.source().is_unspecified() && !ip.source().is_multicast();
        has_sender && !is_error && (answers_many || !is_for_many)
    }

    /// Why the packet that it answers is lost.
    fn reason(&self) -> Option<Reason> {
        match (self.kind, self.code) {
            (REDIRECT, _) => None,
            (UNREACHABLE, 0) => Some(NO_ROUTE),
            (UNREACHABLE, 4) => Some(NO_PORT),
            (TOO_BIG, _) => Some(click::reason::MTU),
            (Ipv6Header::TIME_EXCEEDED, 0) => Some(TTL),
            _ => Some(OTHER_ERROR),
        }
    }

    fn answer(&self, cx: &mut Context, cause: &Packet, original: &Ipv6Header) -> Option<Packet> {
        let quote = &cause.network()[..cause.network().len().min(LONGEST_QUOTE)];
        let addresses = [address::destination(cause).octets(), original.destination];
        let addresses = if self.kind == REDIRECT { addresses.as_flattened() } else { &[] };
        let field = match (self.kind, self.code) {
            (TOO_BIG, 0) => self.mtu.map_or(CLICK_MTU, u32::to_be_bytes),
            (PARAMETER_PROBLEM, _) => [0, 0, 0, cause.annotations().bytes[Annotations::ICMP_PARAMPROB]],
            _ => [0; 4],
        };
        let len = IcmpHeader::LEN + addresses.len() + quote.len();
        let ip = Ipv6Header::new(Ipv6Header::ICMP, self.source, original.source(), u8::MAX, len as u16);
        let mut error =
            compose(cx, cause, &[ip.as_bytes(), &[self.kind, self.code, 0, 0], &field, addresses, quote])?;
        error.mark_network(0, Ipv6Header::LEN);
        Ipv6Header::set_checksum(error.data_mut());
        address::set_destination(&mut error, original.source());
        error.annotations_mut().bytes[Annotations::FIX_IP_SRC] = 1;
        Some(error)
    }
}

impl Element for IcmpError {
    fn process(&self, cx: &mut Context, packet: &mut Packet) -> Verdict {
        let Some(&ip) = Ipv6Header::view(packet.network()) else { return Verdict::Drop(NOT_IP) };
        let error = if self.may_answer(&ip, packet) { self.answer(cx, packet, &ip) } else { None };
        replace_with_error(cx, packet, error, self.reason())
    }
}
