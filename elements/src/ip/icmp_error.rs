use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::any::Any;
use core::cell::{Cell, RefCell};
use core::net::Ipv4Addr;

use click::{Annotations, Context, Element, Packet, Ports, Reason, Verdict, element, reason};
use zerocopy::IntoBytes;

use super::args::icmp_type_and_code;
use super::broadcast::arrived_as_broadcast;
use crate::headers::options::{self, SourceRoute};
use crate::headers::{IcmpHeader, Ipv4Header, View, checksum};
use crate::support::settings;

element! {
    /// Replaces each IP packet with an ICMP error for its sender, which quotes as much of it as fits.
    ///
    /// The packet counts as a drop, with a reason that follows from the error; one that causes a redirect does not,
    /// being a copy. As RFC 1812 (4.3.2.7) demands, nothing answers another ICMP error, a fragment other than the
    /// first, a broadcast or multicast, or a source that is not a single host.
    ///
    /// A redirect names the packet's destination annotation as the gateway, and a parameter problem points at the byte
    /// that IPGWOptions found. Send the output to the route table.
    pub static ICMP_ERROR = "ICMPError" for IcmpError {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        traits: [Stateful],
        args: {
            /// The source address of the errors.
            required src: Ipv4Addr;
            /// `unreachable`, `sourcequench`, `redirect`, `timeexceeded` or `parameterproblem`, or its number.
            required r#type: String;
            /// A number, or a name such as `net`, `host`, `protocol`, `port`, `needfrag`, `transit` or `reassembly`.
            optional code: String = "0".into();
            /// Packets from or to these addresses get no answer. List the subnets' broadcast addresses.
            optional badaddrs: Vec<Ipv4Addr> = Vec::new();
            /// The longest error to make, in bytes.
            optional mtu: u16 = 576;
            /// The next hop's MTU, for `needfrag` to report.
            optional pmtu: u16 = 0;
            /// If true, errors ask FixIPSrc for the address of the interface that they leave by.
            keyword use_fix_anno: bool = true;
            /// The name that Click's program, unlike its manual, has for USE_FIX_ANNO.
            keyword set_fix_anno: bool = true;
        },
        new: |_| Ok(IcmpError {
            source: Cell::new(src),
            problem: Problem::parse(&r#type, &code)?.into(),
            bad_addresses: RefCell::new(badaddrs.into()),
            mtu: Cell::new(mtu),
            path_mtu: Cell::new(pmtu),
            fixes_source: Cell::new(use_fix_anno && set_fix_anno),
            last_id: Cell::new(0),
        }),
        handlers: {
            /// The SRC argument.
            cell src: |element| &element.source;
            /// The MTU argument.
            cell mtu: |element| &element.mtu;
            /// The PMTU argument.
            cell pmtu: |element| &element.path_mtu;
        },
    }
}

const TTL: u8 = 200;

#[derive(Clone, Copy)]
struct Problem {
    kind: u8,
    code: u8,
}

impl Problem {
    fn parse(kind_text: &str, code_text: &str) -> Result<Self, String> {
        let (kind, code) = icmp_type_and_code(kind_text, code_text)?;
        if !IcmpHeader::is_error(kind) {
            return Err(format!("TYPE: '{kind_text}' is not a type of ICMP error"));
        }
        Ok(Self { kind, code })
    }

    /// Why the packet that has this problem is lost, if it is.
    fn reason(self) -> Option<Reason> {
        Some(match (self.kind, self.code) {
            (IcmpHeader::REDIRECT, _) => return None,
            (IcmpHeader::UNREACHABLE, IcmpHeader::NO_NET | IcmpHeader::NO_HOST) => super::NO_ROUTE,
            (IcmpHeader::UNREACHABLE, IcmpHeader::NO_PROTOCOL) => Reason(&"no_protocol"),
            (IcmpHeader::UNREACHABLE, IcmpHeader::NO_PORT) => super::NO_PORT,
            (IcmpHeader::UNREACHABLE, IcmpHeader::NEEDS_FRAGMENTING) => reason::MTU,
            (IcmpHeader::TIME_EXCEEDED, IcmpHeader::IN_REASSEMBLY) => super::REASSEMBLY,
            (IcmpHeader::TIME_EXCEEDED, _) => super::TTL,
            (IcmpHeader::PARAMETER_PROBLEM, _) => super::BAD_OPTION,
            _ => super::OTHER_ERROR,
        })
    }
}

struct IcmpError {
    source: Cell<Ipv4Addr>,
    problem: Cell<Problem>,
    bad_addresses: RefCell<Box<[Ipv4Addr]>>,
    mtu: Cell<u16>,
    path_mtu: Cell<u16>,
    fixes_source: Cell<bool>,
    last_id: Cell<u16>,
}

impl IcmpError {
    fn may_answer(&self, ip: &Ipv4Header, payload: &[u8]) -> bool {
        let (source, destination) = (ip.source(), ip.destination());
        // Not "this network", loopback, multicast or class E.
        let from_one_host = !matches!(ip.source[0], 0 | 127 | 224..);
        let may_be_error = ip.protocol == Ipv4Header::ICMP
            && payload.first_chunk::<4>().is_none_or(|start| IcmpHeader::is_error(start[0]));
        from_one_host
            && !may_be_error
            && ip.fragment_offset() == 0
            && !destination.is_multicast()
            && !destination.is_broadcast()
            && !self.bad_addresses.borrow().iter().any(|&bad| bad == source || bad == destination)
    }

    /// The ICMP header, without its checksum.
    fn icmp_header(&self, annotations: &Annotations) -> [u8; IcmpHeader::LEN] {
        let Problem { kind, code } = self.problem.get();
        let [a, b, c, d] = match (kind, code) {
            (IcmpHeader::REDIRECT, _) => annotations.dst_ip().octets(),
            (IcmpHeader::PARAMETER_PROBLEM, 0) => [annotations.bytes[Annotations::ICMP_PARAMPROB], 0, 0, 0],
            (IcmpHeader::UNREACHABLE, IcmpHeader::NEEDS_FRAGMENTING) => {
                u32::from(self.path_mtu.get()).to_be_bytes()
            }
            _ => [0; 4],
        };
        [kind, code, 0, 0, a, b, c, d]
    }

    fn answer(&self, cx: &mut Context, original: &Packet) -> Option<Packet> {
        let offender = original.network();
        let (header, payload) = Ipv4Header::split(offender)?;
        let cause = Ipv4Header::view(header)?;
        let route = return_route(header);
        // RFC 1812, 5.2.7.2: the sender of a source route chose the path itself.
        let is_needless = self.problem.get().kind == IcmpHeader::REDIRECT && !route.is_empty();
        if is_needless || arrived_as_broadcast(original) || !self.may_answer(cause, payload) {
            return None;
        }
        let header_len = Ipv4Header::LEN + route.len();
        let room = usize::from(self.mtu.get()).saturating_sub(header_len + IcmpHeader::LEN);
        let quote = &offender[..offender.len().min(room)];
        let len = header_len + IcmpHeader::LEN + quote.len();

        let mut ip = Ipv4Header::new(Ipv4Header::ICMP, self.source.get(), cause.source(), TTL, len as u16);
        ip.version_and_length += (route.len() / 4) as u8;
        ip.id.set(self.last_id.get().wrapping_add(1));
        let mut icmp = self.icmp_header(original.annotations());
        let sum = checksum::finish(checksum::sum(&icmp) + checksum::sum(quote));
        icmp[2..4].copy_from_slice(&sum.to_be_bytes());

        let mut error = compose(cx, original, &[ip.as_bytes(), &route, &icmp, quote])?;
        self.last_id.set(ip.id.get());
        Ipv4Header::set_checksum(error.data_mut());
        error.mark_network(0, header_len);
        let annotations = error.annotations_mut();
        annotations.set_dst_ip(cause.source());
        annotations.bytes[Annotations::FIX_IP_SRC] = self.fixes_source.get().into();
        annotations.timestamp = cx.timestamp();
        Some(error)
    }
}

/// The padded option that leads back through the hops that a source route has passed (RFC 1812, 4.3.2.6). Empty if
/// `header` has no source route.
fn return_route(header: &[u8]) -> Vec<u8> {
    let Some(SourceRoute { kind, passed, .. }) = options::source_route(header) else { return Vec::new() };
    let mut route = alloc::vec![kind, 3 + 4 * passed.len() as u8, 4];
    route.extend(passed.iter().rev().flatten());
    route.push(options::END);
    route
}

/// A packet of these parts, which answers `cause`.
pub fn compose(cx: &mut Context, cause: &Packet, parts: &[&[u8]]) -> Option<Packet> {
    let mut error = cx.packet_from(cause, parts.iter().map(|part| part.len()).sum())?;
    let mut at = 0;
    for part in parts {
        error.data_mut()[at..][..part.len()].copy_from_slice(part);
        at += part.len();
    }
    Some(error)
}

/// Passes on `error`, if there is one, in the place of `packet`. That counts as a drop only if it is `lost_for` a reason.
pub fn replace_with_error(
    cx: &mut Context,
    packet: &mut Packet,
    error: Option<Packet>,
    lost_for: Option<Reason>,
) -> Verdict {
    let Some(error) = error else { return lost_for.map_or(Verdict::Consume, Verdict::Drop) };
    let original = core::mem::replace(packet, error);
    match lost_for {
        Some(reason) => cx.drop_packet(original, reason),
        None => cx.consume(original),
    }
    Verdict::PASS
}

impl Element for IcmpError {
    fn process(&self, cx: &mut Context, packet: &mut Packet) -> Verdict {
        let error = self.answer(cx, packet);
        replace_with_error(cx, packet, error, self.problem.get().reason())
    }

    fn reconfigure(&self, _: &mut Context, fresh: &dyn Any) -> Result<(), String> {
        let fresh = settings::fresh::<Self>(fresh)?;
        self.source.swap(&fresh.source);
        self.problem.swap(&fresh.problem);
        self.bad_addresses.swap(&fresh.bad_addresses);
        self.mtu.swap(&fresh.mtu);
        self.path_mtu.swap(&fresh.path_mtu);
        self.fixes_source.swap(&fresh.fixes_source);
        Ok(())
    }
}
