//! Putting IPv6 and UDP headers on packets.

use alloc::string::{String, ToString};
use core::any::Any;
use core::cell::Cell;
use core::net::Ipv6Addr;

use click::args::{FromArg, Raw};
use click::{Context, Element, Packet, Ports, Reason, Verdict, element, reason};
use zerocopy::IntoBytes;

use super::address;
use super::header::Ipv6Header;
use super::print::Shown;
use crate::headers::{Ipv4Header, UdpHeader, View};
use crate::ip::args::{Destination, Protocol, UdpPort};
use crate::support::settings;

element! {
    /// Puts an IPv6 header before each packet, marks it, and sets the destination annotation.
    pub static IP6_ENCAP = "IP6Encap" for Encap {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        args: {
            /// The next header, by number or name.
            required proto: Protocol;
            /// The source address.
            required src: Ipv6Addr;
            /// The destination address, or `DST_ANNO` for each packet's destination annotation.
            required dst: Destination<Ipv6Addr>;
            /// The hop limit.
            keyword hlim: u8 = 250;
            /// The traffic class.
            keyword class: u8 = 0;
        },
        new: |_| {
            let fields = Fields { next_header: proto.0, hop_limit: hlim, class, ..Fields::new(src, dst) };
            Ok(Encap(Cell::new(fields)))
        },
        handlers: {
            /// The SRC argument.
            read src: |encap, _| Shown(encap.0.get().source);
            /// Changes SRC.
            write src: |encap, cx, Raw(value)| encap.change(cx, "SRC", &value);
            /// The DST argument.
            read dst: |encap, _| encap.0.get().destination.0.map_or("DST_ANNO".into(), |to| Shown(to).to_string());
            /// Changes DST.
            write dst: |encap, cx, Raw(value)| encap.change(cx, "DST", &value);
        },
    }
}

element! {
    /// Puts UDP and IPv6 headers before each packet, marks them, and sets the destination annotation.
    ///
    /// The hop limit is 255, and the UDP checksum is always computed.
    pub static UDP_IP6_ENCAP = "UDPIP6Encap" for Encap {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        args: {
            /// The source address.
            required src: Ipv6Addr;
            /// The source port.
            required sport: UdpPort;
            /// The destination address, or `DST_ANNO` for each packet's destination annotation.
            required dst: Destination<Ipv6Addr>;
            /// The destination port.
            required dport: UdpPort;
        },
        new: |_| {
            let fields = Fields { adds_udp: true, ports: [sport.0, dport.0], ..Fields::new(src, dst) };
            Ok(Encap(Cell::new(fields)))
        },
        handlers: {
            /// The SRC argument.
            read src: |encap, _| Shown(encap.0.get().source);
            /// Changes SRC.
            write src: |encap, cx, Raw(value)| encap.change(cx, "SRC", &value);
            /// The SPORT argument.
            read sport: |encap, _| encap.0.get().ports[0];
            /// Changes SPORT.
            write sport: |encap, cx, Raw(value)| encap.change(cx, "SPORT", &value);
            /// The DST argument, or `::` for `DST_ANNO`.
            read dst: |encap, _| Shown(encap.0.get().destination.0.unwrap_or(Ipv6Addr::UNSPECIFIED));
            /// Changes DST.
            write dst: |encap, cx, Raw(value)| encap.change(cx, "DST", &value);
            /// The DPORT argument.
            read dport: |encap, _| encap.0.get().ports[1];
            /// Changes DPORT.
            write dport: |encap, cx, Raw(value)| encap.change(cx, "DPORT", &value);
        },
    }
}

#[derive(Clone, Copy)]
struct Fields {
    source: Ipv6Addr,
    destination: Destination<Ipv6Addr>,
    next_header: u8,
    hop_limit: u8,
    class: u8,
    adds_udp: bool,
    /// The source's and the destination's.
    ports: [u16; 2],
}

impl Fields {
    fn new(source: Ipv6Addr, destination: Destination<Ipv6Addr>) -> Self {
        let (next_header, hop_limit) = (Ipv4Header::UDP, u8::MAX);
        Self { source, destination, next_header, hop_limit, class: 0, adds_udp: false, ports: [0; 2] }
    }

    #[inline]
    fn wrap(&self, cx: &mut Context, packet: &mut Packet) -> Result<(), Reason> {
        let udp_len = if self.adds_udp { UdpHeader::LEN } else { 0 };
        let len = u16::try_from(udp_len + packet.len()).map_err(|_| reason::MTU)?;
        cx.extend(packet, Ipv6Header::LEN + udp_len, 0)?;
        let destination = self.destination.0.unwrap_or(address::destination(packet));
        let mut ip = Ipv6Header::new(self.next_header, self.source, destination, self.hop_limit, len);
        ip.set_class(self.class);
        let (header, payload) = packet.data_mut().split_at_mut(Ipv6Header::LEN);
        header.copy_from_slice(ip.as_bytes());
        if self.adds_udp {
            let [source_port, destination_port] = self.ports.map(Into::into);
            let udp = UdpHeader { source_port, destination_port, len: len.into(), checksum: 0.into() };
            payload[..UdpHeader::LEN].copy_from_slice(udp.as_bytes());
            Ipv6Header::set_checksum(packet.data_mut());
        }
        packet.mark_network(0, Ipv6Header::LEN);
        address::set_destination(packet, destination);
        Ok(())
    }
}

struct Encap(Cell<Fields>);

impl Encap {
    fn change(&self, cx: &mut Context, keyword: &str, value: &str) -> Result<(), String> {
        let mut fields = self.0.get();
        match keyword {
            "SRC" => fields.source = Ipv6Addr::from_arg(value, &cx.scope())?,
            "DST" => fields.destination = Destination::from_arg(value, &cx.scope())?,
            _ => fields.ports[usize::from(keyword == "DPORT")] = UdpPort::from_arg(value, &cx.scope())?.0,
        }
        self.0.set(fields);
        cx.note_argument(keyword, value);
        Ok(())
    }
}

impl Element for Encap {
    #[inline]
    fn process(&self, cx: &mut Context, packet: &mut Packet) -> Verdict {
        self.0.get().wrap(cx, packet).map_or_else(Verdict::Drop, |()| Verdict::PASS)
    }

    fn reconfigure(&self, _: &mut Context, fresh: &dyn Any) -> Result<(), String> {
        self.0.swap(&settings::fresh::<Self>(fresh)?.0);
        Ok(())
    }
}
