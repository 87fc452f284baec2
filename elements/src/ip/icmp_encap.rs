//! Putting ICMP and IP headers on packets.

use alloc::string::String;
use core::net::Ipv4Addr;

use click::{Context, Element, Packet, Ports, Reason, Verdict, element};

use super::args::{Destination, icmp_type_and_code};
use super::encap::{Fields, IpEncap};
use crate::headers::{IcmpHeader, Ipv4Header, View, checksum};

element! {
    /// Makes each packet the body of an ICMP message, marks its IP header, and sets the destination annotation.
    ///
    /// The time to live is 255. Echo, timestamp and information messages are numbered from 1.
    pub static ICMP_IP_ENCAP = "ICMPIPEncap" for IcmpEncap {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        traits: [Stateful],
        args: {
            /// The source address.
            required src: Ipv4Addr;
            /// The destination address.
            required dst: Ipv4Addr;
            /// The type: a number, or a name such as `echo` or `unreachable`.
            required r#type: String;
            /// The code: a number, or a name such as `port`.
            optional code: String = "0".into();
            /// The identifier, for messages that are numbered.
            keyword identifier: u16 = 0;
        },
        new: |_| Ok(IcmpEncap::new(src, dst, u8::MAX, icmp_type_and_code(&r#type, &code)?, identifier)),
        handlers: {
            /// The SRC argument.
            cell src: |encap| &encap.ip.source;
            /// The DST argument.
            cell dst: |encap| &encap.ip.destination;
        },
    }
}

element! {
    /// Makes each packet the body of an ICMP echo request, as `ICMPIPEncap(SRC, DST, echo)` does.
    pub static ICMP_PING_ENCAP = "ICMPPingEncap" for IcmpEncap {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        traits: [Stateful],
        args: {
            /// The source address.
            required src: Ipv4Addr;
            /// The destination address.
            required dst: Ipv4Addr;
            /// The identifier of the requests.
            keyword identifier: u16 = 0;
        },
        new: |_| Ok(IcmpEncap::new(src, dst, u8::MAX, (IcmpHeader::ECHO, 0), identifier)),
        handlers: {
            /// The SRC argument.
            cell src: |encap| &encap.ip.source;
            /// The DST argument.
            cell dst: |encap| &encap.ip.destination;
        },
    }
}

/// A message's sequence number is its IP identification.
pub struct IcmpEncap {
    pub ip: IpEncap,
    kind: u8,
    code: u8,
    pub identifier: u16,
}

impl IcmpEncap {
    pub fn new(
        source: Ipv4Addr,
        destination: Ipv4Addr,
        ttl: u8,
        (kind, code): (u8, u8),
        identifier: u16,
    ) -> Self {
        let ip = IpEncap::new(Fields::plain(Ipv4Header::ICMP, ttl), source, Destination(Some(destination)));
        ip.next_id.set(1);
        Self { ip, kind, code, identifier }
    }

    pub fn wrap(&self, cx: &mut Context, packet: &mut Packet) -> Result<(), Reason> {
        let (is_numbered, len) = match self.kind {
            IcmpHeader::TIMESTAMP | IcmpHeader::TIMESTAMP_REPLY => {
                (true, IcmpHeader::LEN + IcmpHeader::TIMES_LEN)
            }
            IcmpHeader::ECHO
            | IcmpHeader::ECHO_REPLY
            | IcmpHeader::INFORMATION_REQUEST
            | IcmpHeader::INFORMATION_REPLY => (true, IcmpHeader::LEN),
            _ => (false, IcmpHeader::LEN),
        };
        let ip = self.ip.wrap(cx, packet, len)?;
        let message = packet.transport_mut();
        message[..len].fill(0);
        message[..2].copy_from_slice(&[self.kind, self.code]);
        if let Some(icmp) = IcmpHeader::view_mut(message).filter(|_| is_numbered) {
            (icmp.identifier, icmp.sequence) = (self.identifier.into(), ip.id);
        }
        let sum = checksum::of(message);
        message[2..4].copy_from_slice(&sum.to_be_bytes());
        Ok(())
    }
}

impl Element for IcmpEncap {
    fn process(&self, cx: &mut Context, packet: &mut Packet) -> Verdict {
        self.wrap(cx, packet).map_or_else(Verdict::Drop, |()| Verdict::PASS)
    }
}
