//! Elements that move addresses between packets and annotations.

use alloc::format;
use alloc::string::String;
use core::any::Any;
use core::cell::Cell;
use core::mem::{offset_of, swap};
use core::net::Ipv4Addr;

use click::{Annotations, Context, Effect, Element, Packet, Ports, Verdict, element};

use super::NOT_IP;
use crate::headers::{Ipv4Header, TcpHeader, UdpHeader, View};
use crate::support::annotation::Annotation;
use crate::support::settings;

element! {
    /// Copies an IP address from the packet to its destination annotation.
    ///
    /// A packet that is too short to hold the address is dropped.
    pub static GET_IP_ADDRESS = "GetIPAddress" for GetIpAddress {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        args: {
            /// Where the address is, in bytes: 16 for the destination of an IP packet.
            optional offset: Option<usize> = None;
            /// Another annotation to set.
            optional anno: Annotation<4> = Annotation::DST_IP;
            /// In place of OFFSET: `src` or `dst`, of the marked IP header.
            keyword ip: Option<String> = None;
        },
        new: |_| GetIpAddress::new(offset, ip.as_deref(), anno),
    }
}

struct GetIpAddress {
    in_header: bool,
    offset: usize,
    annotation: Annotation<4>,
}

impl GetIpAddress {
    fn new(offset: Option<usize>, field: Option<&str>, annotation: Annotation<4>) -> Result<Self, String> {
        let offset = match (offset, field) {
            (Some(offset), None) => offset,
            (None, Some("src")) => offset_of!(Ipv4Header, source),
            (None, Some("dst")) => offset_of!(Ipv4Header, destination),
            (None, Some(other)) => return Err(format!("IP: expected src or dst, not '{other}'")),
            _ => return Err("give either OFFSET or IP".into()),
        };
        Ok(Self { in_header: field.is_some(), offset, annotation })
    }
}

impl Element for GetIpAddress {
    fn fuse(&self, effect: &mut Effect) -> Option<usize> {
        let header = if self.in_header { 0 } else { effect.ip_offset() };
        let is_destination = self.offset == header + offset_of!(Ipv4Header, destination);
        // CheckIPHeader has done just this.
        (is_destination && self.annotation == Annotation::DST_IP && effect.is_checked && !effect.is_routed)
            .then_some(0)
    }

    #[inline]
    fn process(&self, _: &mut Context, packet: &mut Packet) -> Verdict {
        let bytes = if self.in_header { packet.network() } else { packet.data() };
        let Some(&address) = bytes.get(self.offset..).and_then(<[u8]>::first_chunk) else {
            return Verdict::Drop(NOT_IP);
        };
        self.annotation.set(packet, address);
        Verdict::PASS
    }
}

element! {
    /// Sets the destination annotation to a fixed address.
    pub static SET_IP_ADDRESS = "SetIPAddress" for SetIpAddress {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        args: {
            /// The address.
            required addr: Ipv4Addr;
            /// Another annotation to set.
            optional anno: Annotation<4> = Annotation::DST_IP;
        },
        new: |_| Ok(SetIpAddress { address: Cell::new(addr), annotation: Cell::new(anno) }),
        handlers: {
            /// The ADDR argument.
            cell addr: |element| &element.address;
        },
    }
}

struct SetIpAddress {
    address: Cell<Ipv4Addr>,
    annotation: Cell<Annotation<4>>,
}

impl Element for SetIpAddress {
    #[inline]
    fn process(&self, _: &mut Context, packet: &mut Packet) -> Verdict {
        self.annotation.get().set(packet, self.address.get().octets());
        Verdict::PASS
    }

    fn reconfigure(&self, _: &mut Context, fresh: &dyn Any) -> Result<(), String> {
        let fresh = settings::fresh::<Self>(fresh)?;
        self.address.swap(&fresh.address);
        self.annotation.swap(&fresh.annotation);
        Ok(())
    }
}

element! {
    /// Sets the source address of the packets that ask for it, as those from ICMPError do.
    ///
    /// Put it on the way out of an interface, so that errors come from that interface's address (RFC 1812, 4.3.2.4).
    pub static FIX_IP_SRC = "FixIPSrc" for FixIpSrc {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        args: {
            /// The new source address.
            required ipaddr: Ipv4Addr;
        },
        new: |_| Ok(FixIpSrc(ipaddr)),
    }
}

pub struct FixIpSrc(pub Ipv4Addr);

impl FixIpSrc {
    #[cold]
    fn fix(&self, packet: &mut Packet) {
        if let Some(ip) = Ipv4Header::view_mut(packet.network_mut()) {
            ip.source = self.0.octets();
            Ipv4Header::set_checksum(packet.network_mut());
            packet.annotations_mut().bytes[Annotations::FIX_IP_SRC] = 0;
        }
    }
}

impl Element for FixIpSrc {
    fn fuse(&self, _: &mut Effect) -> Option<usize> {
        Some(0)
    }

    #[inline]
    fn process(&self, _: &mut Context, packet: &mut Packet) -> Verdict {
        if packet.annotations().bytes[Annotations::FIX_IP_SRC] != 0 {
            self.fix(packet);
        }
        Verdict::PASS
    }
}

element! {
    /// Swaps the addresses of IP packets, their TCP or UDP ports, and TCP's sequence and acknowledgment numbers.
    ///
    /// Checksums stay right.
    pub static IP_MIRROR = "IPMirror" for IpMirror {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        args: {
            /// If true, the destination annotation becomes the new destination.
            optional dst_anno: bool = true;
        },
        new: |_| Ok(IpMirror { sets_annotation: dst_anno }),
    }
}

struct IpMirror {
    sets_annotation: bool,
}

impl Element for IpMirror {
    #[inline]
    fn process(&self, _: &mut Context, packet: &mut Packet) -> Verdict {
        let Some(ip) = Ipv4Header::view_mut(packet.network_mut()) else { return Verdict::Drop(NOT_IP) };
        swap(&mut ip.source, &mut ip.destination);
        let ip = *ip;
        if self.sets_annotation {
            packet.annotations_mut().set_dst_ip(ip.destination());
        }
        if ip.fragment_offset() != 0 || !matches!(ip.protocol, Ipv4Header::TCP | Ipv4Header::UDP) {
            return Verdict::PASS;
        }
        // Both protocols begin with the ports.
        if let Some(ports) = UdpHeader::view_mut(packet.transport_mut()) {
            swap(&mut ports.source_port, &mut ports.destination_port);
        }
        let numbers = offset_of!(TcpHeader, sequence)..offset_of!(TcpHeader, data_offset);
        if let (Ipv4Header::TCP, Some(numbers)) = (ip.protocol, packet.transport_mut().get_mut(numbers)) {
            let (sequence, acknowledgment) = numbers.split_at_mut(4);
            sequence.swap_with_slice(acknowledgment);
        }
        Verdict::PASS
    }
}
