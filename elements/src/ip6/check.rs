//! Marking and checking the IPv6 header, and its hop limit.

use alloc::string::String;
use alloc::vec::Vec;
use core::net::Ipv6Addr;

use click::args::{FromArg, Scope};
use click::{Context, Element, Packet, Ports, Reason, Verdict, element, text};

use super::header::Ipv6Header;
use crate::headers::View;
use crate::ip::{BAD_HEADER, BAD_SOURCE, NOT_IP, TTL};
use crate::support::tally::Tally;

element! {
    /// Checks each packet's IPv6 version, length and source, marks the header, and cuts off any padding.
    ///
    /// A bad packet goes to output 1, or is dropped. The first is logged.
    pub static CHECK_IP6_HEADER = "CheckIP6Header" for CheckHeader {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC.with_rejects(),
        args: {
            /// Source addresses to refuse, besides the one of all ones. None by default.
            optional badaddrs: Addresses = Addresses(Vec::new());
            /// Where the header starts.
            optional offset: usize = 0;
        },
        new: |_| Ok(CheckHeader { bad_sources: badaddrs.0, offset, drops: Tally::default() }),
        handlers: {
            /// How many packets were bad.
            read drops: |check, _| check.drops.get();
        },
    }
}

/// Separated by spaces, and in quotes or not.
struct Addresses(Vec<Ipv6Addr>);

impl FromArg for Addresses {
    fn from_arg(text: &str, scope: &Scope) -> Result<Self, String> {
        Vec::from_arg(&text::unquoted(text), scope).map(Self)
    }
}

struct CheckHeader {
    bad_sources: Vec<Ipv6Addr>,
    offset: usize,
    drops: Tally,
}

impl CheckHeader {
    /// The packet's length without padding.
    #[inline]
    fn check(&self, data: &[u8]) -> Result<usize, Reason> {
        let ip = data.get(self.offset..).and_then(Ipv6Header::view).ok_or(BAD_HEADER)?;
        let len = self.offset + Ipv6Header::LEN + usize::from(ip.payload_len.get());
        if ip.version() != 6 || len > data.len() {
            Err(BAD_HEADER)
        } else if ip.source == [0xff; 16] || self.bad_sources.contains(&ip.source()) {
            Err(BAD_SOURCE)
        } else {
            Ok(len)
        }
    }

    #[cold]
    fn reject(&self, cx: &mut Context, reason: Reason) -> Verdict {
        if self.drops.add() == 1 {
            cx.log("IP6 header check failed");
        }
        Verdict::Reject(reason)
    }
}

impl Element for CheckHeader {
    #[inline]
    fn process(&self, cx: &mut Context, packet: &mut Packet) -> Verdict {
        match self.check(packet.data()) {
            Ok(len) => {
                packet.truncate(len);
                packet.mark_network(self.offset, Ipv6Header::LEN);
                Verdict::PASS
            }
            Err(reason) => self.reject(cx, reason),
        }
    }
}

element! {
    /// Marks each packet's IPv6 header, and checks nothing.
    pub static MARK_IP6_HEADER = "MarkIP6Header" for MarkHeader {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        args: {
            /// Where the header starts.
            optional offset: usize = 0;
        },
        new: |_| Ok(MarkHeader { offset }),
    }
}

struct MarkHeader {
    offset: usize,
}

impl Element for MarkHeader {
    #[inline]
    fn process(&self, _: &mut Context, packet: &mut Packet) -> Verdict {
        packet.mark_network(self.offset, Ipv6Header::LEN);
        Verdict::PASS
    }
}

element! {
    /// Takes one from the hop limit in the marked IPv6 header.
    ///
    /// A packet whose limit is 1 or 0 goes unchanged to output 1, usually for an ICMP6Error, or is dropped. A packet
    /// without a marked header is dropped.
    pub static DEC_IP6_HLIM = "DecIP6HLIM" for HopLimit {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC.with_rejects(),
        new: |_| Ok(HopLimit { drops: Tally::default() }),
        handlers: {
            /// How many packets had expired.
            read drops: |limit, _| limit.drops.get();
        },
    }
}

struct HopLimit {
    drops: Tally,
}

impl Element for HopLimit {
    #[inline]
    fn process(&self, _: &mut Context, packet: &mut Packet) -> Verdict {
        let Some(ip) = Ipv6Header::view_mut(packet.network_mut()) else { return Verdict::Drop(NOT_IP) };
        if ip.hop_limit <= 1 {
            self.drops.add();
            return Verdict::Reject(TTL);
        }
        ip.hop_limit -= 1;
        Verdict::PASS
    }
}
