//! Putting IP and UDP headers on packets.

use alloc::format;
use alloc::string::String;
use core::any::Any;
use core::cell::Cell;
use core::net::Ipv4Addr;

use click::args::{FromArg, Scope};
use click::{Context, Element, Packet, Ports, Reason, Verdict, element, reason};
use zerocopy::IntoBytes;

use super::args::{Destination, Protocol, UdpPort, rewrite};
use crate::headers::{Ipv4Header, UdpHeader, View, checksum};
use crate::support::settings;

element! {
    /// Puts an IP header before each packet, marks it, and sets the destination annotation.
    pub static IP_ENCAP = "IPEncap" for IpEncap {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        traits: [Stateful],
        args: {
            /// The protocol, by number or name.
            required proto: Protocol;
            /// The source address.
            required src: Ipv4Addr;
            /// The destination address, or `DST_ANNO` for each packet's destination annotation.
            required dst: Destination;
            /// The time to live.
            keyword ttl: u8 = DEFAULT_TTL;
            /// The whole type-of-service byte, in place of DSCP, ECT and CE.
            keyword tos: Option<u8> = None;
            /// The differentiated services code point, up to 63.
            keyword dscp: Option<u8> = None;
            /// `true` or 1 for ECN's code point ECT(1), or 2 for ECT(0).
            keyword ect: Option<Ect> = None;
            /// If true, ECN's code point is Congestion Experienced.
            keyword ce: Option<bool> = None;
            /// The Don't Fragment flag.
            keyword df: bool = false;
        },
        new: |_| {
            let tos = type_of_service(tos, dscp, ect, ce)?;
            Ok(IpEncap::new(Fields { protocol: proto.0, ttl, tos, dont_fragment: df }, src, dst))
        },
        handlers: {
            /// The SRC argument.
            read src: |encap, _| encap.source.get();
            /// Sets the SRC argument.
            write src: |encap, cx, text| rewrite(cx, "SRC", &encap.source, text);
            /// The DST argument.
            read dst: |encap, _| encap.destination.get();
            /// Sets the DST argument.
            write dst: |encap, cx, text| rewrite(cx, "DST", &encap.destination, text);
        },
    }
}

element! {
    /// Puts UDP and IP headers before each packet, marks them, and sets the destination annotation.
    pub static UDP_IP_ENCAP = "UDPIPEncap" for UdpIpEncap {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        traits: [Stateful],
        args: {
            /// The source address.
            required src: Ipv4Addr;
            /// The source port.
            required sport: UdpPort;
            /// The destination address, or `DST_ANNO` for each packet's destination annotation.
            required dst: Destination;
            /// The destination port.
            required dport: UdpPort;
            /// If true, the UDP checksum is computed; if not, it is zero.
            optional checksum: bool = false;
        },
        new: |_| Ok(UdpIpEncap {
            ip: IpEncap::new(Fields::plain(Ipv4Header::UDP, DEFAULT_TTL), src, dst),
            source_port: Cell::new(sport),
            destination_port: Cell::new(dport),
            checksum: Cell::new(checksum),
        }),
        handlers: {
            /// The SRC argument.
            read src: |encap, _| encap.ip.source.get();
            /// Sets the SRC argument.
            write src: |encap, cx, text| rewrite(cx, "SRC", &encap.ip.source, text);
            /// The SPORT argument.
            read sport: |encap, _| encap.source_port.get();
            /// Sets the SPORT argument.
            write sport: |encap, cx, text| rewrite(cx, "SPORT", &encap.source_port, text);
            /// The DST argument.
            read dst: |encap, _| encap.ip.destination.get();
            /// Sets the DST argument.
            write dst: |encap, cx, text| rewrite(cx, "DST", &encap.ip.destination, text);
            /// The DPORT argument.
            read dport: |encap, _| encap.destination_port.get();
            /// Sets the DPORT argument.
            write dport: |encap, cx, text| rewrite(cx, "DPORT", &encap.destination_port, text);
        },
    }
}

const DEFAULT_TTL: u8 = 250;

/// The two ECN bits.
struct Ect(u8);

impl FromArg for Ect {
    fn from_arg(text: &str, _: &Scope) -> Result<Self, String> {
        let bits = if text == "2" { Some(2) } else { click::value::boolean(text).map(u8::from) };
        bits.map(Self).ok_or_else(|| format!("expected true, false or 2, not '{text}'"))
    }
}

fn type_of_service(
    tos: Option<u8>,
    dscp: Option<u8>,
    ect: Option<Ect>,
    ce: Option<bool>,
) -> Result<u8, String> {
    let has_parts = dscp.is_some() || ect.is_some() || ce.is_some();
    match (tos, dscp.unwrap_or(0), ect.map_or(0, |ect| ect.0), ce.unwrap_or(false)) {
        (Some(_), ..) if has_parts => Err("TOS cannot be given with DSCP, ECT or CE".into()),
        (Some(tos), ..) => Ok(tos),
        (_, dscp @ 64.., ..) => Err(format!("DSCP: {dscp} is not between 0 and 63")),
        (_, _, 1.., true) => Err("ECT and CE cannot both be set".into()),
        (_, dscp, ect, ce) => Ok(dscp << 2 | if ce { 3 } else { ect }),
    }
}

/// What a header says besides its addresses, identification and length.
#[derive(Clone, Copy)]
pub struct Fields {
    protocol: u8,
    ttl: u8,
    tos: u8,
    dont_fragment: bool,
}

impl Fields {
    pub fn plain(protocol: u8, ttl: u8) -> Self {
        Self { protocol, ttl, tos: 0, dont_fragment: false }
    }
}

pub struct IpEncap {
    fields: Cell<Fields>,
    pub source: Cell<Ipv4Addr>,
    pub destination: Cell<Destination>,
    pub next_id: Cell<u16>,
}

impl IpEncap {
    pub fn new(fields: Fields, source: Ipv4Addr, destination: Destination) -> Self {
        Self {
            fields: fields.into(),
            source: source.into(),
            destination: destination.into(),
            next_id: 0.into(),
        }
    }

    pub fn take_settings(&self, fresh: &Self) {
        self.fields.swap(&fresh.fields);
        self.source.swap(&fresh.source);
        self.destination.swap(&fresh.destination);
    }

    /// Adds the IP header, and `gap` bytes after it for the caller to fill.
    #[inline]
    pub fn wrap(&self, cx: &mut Context, packet: &mut Packet, gap: usize) -> Result<Ipv4Header, Reason> {
        let total_len = u16::try_from(Ipv4Header::LEN + gap + packet.len()).map_err(|_| reason::MTU)?;
        cx.extend(packet, Ipv4Header::LEN + gap, 0)?;
        let destination = self.destination.get().0.unwrap_or(packet.annotations().dst_ip());
        let Fields { protocol, ttl, tos, dont_fragment } = self.fields.get();
        let mut ip = Ipv4Header::new(protocol, self.source.get(), destination, ttl, total_len);
        ip.tos = tos;
        ip.id.set(self.next_id.replace(self.next_id.get().wrapping_add(1)));
        ip.fragment.set(if dont_fragment { Ipv4Header::DONT_FRAGMENT } else { 0 });
        ip.checksum.set(checksum::of(ip.as_bytes()));
        packet.data_mut()[..Ipv4Header::LEN].copy_from_slice(ip.as_bytes());
        packet.mark_network(0, Ipv4Header::LEN);
        packet.annotations_mut().set_dst_ip(destination);
        Ok(ip)
    }
}

impl Element for IpEncap {
    #[inline]
    fn process(&self, cx: &mut Context, packet: &mut Packet) -> Verdict {
        self.wrap(cx, packet, 0).map_or_else(Verdict::Drop, |_| Verdict::PASS)
    }

    fn reconfigure(&self, _: &mut Context, fresh: &dyn Any) -> Result<(), String> {
        self.take_settings(settings::fresh(fresh)?);
        Ok(())
    }
}

struct UdpIpEncap {
    ip: IpEncap,
    source_port: Cell<UdpPort>,
    destination_port: Cell<UdpPort>,
    checksum: Cell<bool>,
}

impl Element for UdpIpEncap {
    #[inline]
    fn process(&self, cx: &mut Context, packet: &mut Packet) -> Verdict {
        let ip = match self.ip.wrap(cx, packet, UdpHeader::LEN) {
            Ok(ip) => ip,
            Err(reason) => return Verdict::Drop(reason),
        };
        let len = packet.transport().len() as u16;
        let (header, payload) = packet.transport_mut().split_at_mut(UdpHeader::LEN);
        let mut udp = UdpHeader {
            source_port: self.source_port.get().0.into(),
            destination_port: self.destination_port.get().0.into(),
            len: len.into(),
            checksum: 0.into(),
        };
        if self.checksum.get() {
            let sum = ip.pseudo_header_sum(len) + checksum::sum(udp.as_bytes()) + checksum::sum(payload);
            udp.checksum.set(checksum::finish(sum));
        }
        header.copy_from_slice(udp.as_bytes());
        Verdict::PASS
    }

    fn reconfigure(&self, _: &mut Context, fresh: &dyn Any) -> Result<(), String> {
        let fresh = settings::fresh::<Self>(fresh)?;
        self.ip.take_settings(&fresh.ip);
        self.source_port.swap(&fresh.source_port);
        self.destination_port.swap(&fresh.destination_port);
        self.checksum.swap(&fresh.checksum);
        Ok(())
    }
}
