//! Checks of the TCP, UDP and ICMP headers.

use alloc::format;

use core::mem::offset_of;

use click::{Context, Element, Packet, Ports, Verdict, element};

use super::faults::{Catalogue, Faults};
use super::set_checksum::segment_checksum;
use super::{BAD_CHECKSUM, BAD_HEADER};
use crate::headers::{IcmpHeader, Ipv4Header, TcpHeader, UdpHeader, View, checksum, options};

/// In the order of every catalogue here.
enum Fault {
    Protocol,
    Length,
    Checksum,
}

macro_rules! transport_check {
    ($(#[doc = $manual:literal])+ $id:ident = $name:literal, $protocol:ident, $heading:expr) => {
        element! {
            $(#[doc = $manual])+
            ///
            /// The IP header must be marked. A bad packet goes to output 1, or is dropped; the first is logged.
            pub static $id = $name for CheckTransport<{ Ipv4Header::$protocol }> {
                inputs: Ports::AGNOSTIC,
                outputs: Ports::AGNOSTIC.with_rejects(),
                args: {
                    /// If true, every bad packet is logged.
                    keyword verbose: bool = false;
                    /// Has no effect: `drop_details` is always there.
                    keyword _details: bool = false;
                },
                new: |setup| {
                    static CATALOGUE: Catalogue = Catalogue {
                        heading: $heading,
                        faults: &[
                            (concat!("not ", stringify!($protocol)), BAD_HEADER),
                            ("bad packet length", BAD_HEADER),
                            (concat!("bad ", stringify!($protocol), " checksum"), BAD_CHECKSUM),
                        ],
                    };
                    Ok(CheckTransport(Faults::new(setup, &CATALOGUE, verbose)))
                },
                handlers: {
                    /// How many packets were bad.
                    read drops: |check, _| check.0.total();
                    /// How many had each fault.
                    read drop_details: |check, _| check.0.details();
                },
            }
        }
    };
}

transport_check! {
    /// Checks the header length and checksum of TCP segments.
    CHECK_TCP_HEADER = "CheckTCPHeader", TCP, |name| format!("{name} :: CheckTCPHeader: TCP")
}

transport_check! {
    /// Checks the length of UDP datagrams, and their checksum unless it is zero.
    CHECK_UDP_HEADER = "CheckUDPHeader", UDP, |_| "UDP".into()
}

transport_check! {
    /// Checks the checksum of ICMP messages, and that their length suits their type.
    CHECK_ICMP_HEADER = "CheckICMPHeader", ICMP, |name| format!("{name} :: CheckICMPHeader: ICMP")
}

struct CheckTransport<const PROTOCOL: u8>(Faults);

impl<const PROTOCOL: u8> Element for CheckTransport<PROTOCOL> {
    #[inline(always)]
    fn process(&self, cx: &mut Context, packet: &mut Packet) -> Verdict {
        if PROTOCOL == Ipv4Header::UDP && is_usual_udp(packet) {
            Verdict::PASS
        } else {
            self.examine(cx, packet)
        }
    }
}

impl<const PROTOCOL: u8> CheckTransport<PROTOCOL> {
    #[inline(never)]
    fn examine(&self, cx: &mut Context, packet: &Packet) -> Verdict {
        let outcome = match Ipv4Header::view(packet.network()).filter(|ip| ip.protocol == PROTOCOL) {
            None => Err(Fault::Protocol),
            Some(ip) if PROTOCOL == Ipv4Header::TCP => check_tcp(packet, ip),
            Some(ip) if PROTOCOL == Ipv4Header::UDP => check_udp(packet, ip),
            Some(_) => check_icmp(packet.transport()),
        };
        match outcome {
            Ok(()) => Verdict::PASS,
            Err(fault) => self.0.reject(cx, fault as usize),
        }
    }
}

#[inline]
fn require(condition: bool, otherwise: Fault) -> Result<(), Fault> {
    if condition { Ok(()) } else { Err(otherwise) }
}

#[inline]
fn check_sum_with_pseudo_header(packet: &Packet, ip: &Ipv4Header, segment: &[u8]) -> Result<(), Fault> {
    let is_right = segment_checksum(packet, ip, segment) == 0 || is_right_after_route(packet, ip, segment);
    require(is_right, Fault::Checksum)
}

/// Once a source route is finished, its end is in the IP header (RFC 791). Click would refuse such a packet.
#[cold]
fn is_right_after_route(packet: &Packet, ip: &Ipv4Header, segment: &[u8]) -> bool {
    let route = Ipv4Header::split(packet.network()).and_then(|(header, _)| options::source_route(header));
    route.is_some_and(|route| route.is_finished)
        && checksum::finish(ip.pseudo_header_sum(segment.len() as u16) + checksum::sum(segment)) == 0
}

fn check_tcp(packet: &Packet, ip: &Ipv4Header) -> Result<(), Fault> {
    let len = usize::from(ip.total_len.get()).saturating_sub(ip.header_len());
    let segment = packet.transport().get(..len).ok_or(Fault::Length)?;
    let tcp = TcpHeader::view(segment).ok_or(Fault::Length)?;
    require((TcpHeader::LEN..=len).contains(&tcp.header_len()), Fault::Length)?;
    check_sum_with_pseudo_header(packet, ip, segment)
}

/// Whether it is sound, and has no IP options. The addresses then lead straight into the datagram, and one sum covers both.
#[inline(always)]
fn is_usual_udp(packet: &Packet) -> bool {
    let bytes = packet.network();
    let (Some(ip), Some(udp)) =
        (Ipv4Header::view(bytes), bytes.get(Ipv4Header::LEN..).and_then(UdpHeader::view))
    else {
        return false;
    };
    let len = usize::from(udp.len.get());
    let is_right =
        |covered| checksum::finish(checksum::sum(covered) + len as u64 + u64::from(Ipv4Header::UDP)) == 0;
    (ip.version_and_length, ip.protocol) == (0x45, Ipv4Header::UDP)
        && packet.has_transport_after(Ipv4Header::LEN)
        && len >= UdpHeader::LEN
        && bytes
            .get(offset_of!(Ipv4Header, source)..Ipv4Header::LEN + len)
            .is_some_and(|covered| udp.checksum == 0 || is_right(covered))
}

fn check_udp(packet: &Packet, ip: &Ipv4Header) -> Result<(), Fault> {
    let transport = packet.transport();
    let udp = UdpHeader::view(transport).ok_or(Fault::Length)?;
    let len = usize::from(udp.len.get());
    require((UdpHeader::LEN..=transport.len()).contains(&len), Fault::Length)?;
    if udp.checksum == 0 { Ok(()) } else { check_sum_with_pseudo_header(packet, ip, &transport[..len]) }
}

fn check_icmp(message: &[u8]) -> Result<(), Fault> {
    let kind = IcmpHeader::view(message).ok_or(Fault::Length)?.kind;
    let body = message.len() - IcmpHeader::LEN;
    let fits = match kind {
        IcmpHeader::TIMESTAMP | IcmpHeader::TIMESTAMP_REPLY => body == IcmpHeader::TIMES_LEN,
        IcmpHeader::INFORMATION_REQUEST | IcmpHeader::INFORMATION_REPLY => body == 0,
        // An error quotes an IP header and eight bytes more.
        _ => !IcmpHeader::is_error(kind) || body >= Ipv4Header::LEN + 8,
    };
    require(fits, Fault::Length)?;
    require(checksum::is_right(message), Fault::Checksum)
}
