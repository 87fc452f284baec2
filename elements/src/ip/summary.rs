//! One line about an IP packet, in the manner of tcpdump.

use alloc::format;
use alloc::string::{String, ToString};
use core::mem::offset_of;

use click::Packet;
use zerocopy::network_endian::U16;
use zerocopy::{FromZeros, IntoBytes};

use crate::headers::{IcmpHeader, Ipv4Header, TcpHeader, UdpHeader, View, names};

/// With `network_order` false, an echo's numbers are read least significant byte first.
pub fn summary(packet: &Packet, ip: &Ipv4Header, network_order: bool) -> String {
    let transport = packet.transport();
    let payload_len = i64::from(ip.total_len.get()) - ip.header_len() as i64;
    let plain = |text: &str| format!("{} > {}: {text}", ip.source(), ip.destination());
    let with_ports = |from: U16, to: U16, text: String| {
        format!("{}.{from} > {}.{to}: {text}", ip.source(), ip.destination())
    };
    let truncated = |text: &str| match *transport {
        [a, b, c, d, ..] => with_ports([a, b].into(), [c, d].into(), text.into()),
        _ => plain(text),
    };
    let mut line = match ip.protocol {
        _ if ip.fragment_offset() != 0 => plain(&protocol(ip.protocol, NAMED, "ip-proto-")),
        Ipv4Header::TCP => match tcp_up_to_window(transport) {
            Some(tcp) => with_ports(tcp.source_port, tcp.destination_port, segment(&tcp, ip, packet.len())),
            None => truncated("truncated-tcp"),
        },
        Ipv4Header::UDP => match UdpHeader::view(transport) {
            Some(udp) => with_ports(udp.source_port, udp.destination_port, format!("udp {}", udp.len)),
            None => truncated("truncated-udp"),
        },
        Ipv4Header::ICMP => plain(&icmp(transport, network_order)),
        other => plain(&protocol(other, NAMED, "ip-proto-")),
    };
    if ip.is_fragment() {
        let more = if ip.has_more_fragments() { "+" } else { "" };
        line += &format!(" (frag {}:{payload_len}@{}{more})", ip.id, ip.fragment_offset());
    }
    line
}

/// The protocols that Click prints by name: those of packets, and those that an ICMP error quotes.
const NAMED: &[&str] = &["icmp", "tcp", "udp"];
const NAMED_IN_QUOTES: &[&str] = &["icmp", "igmp", "ipip", "tcp", "udp", "dccp", "gre", "sctp"];

fn protocol(number: u8, named: &[&str], before_number: &str) -> String {
    let name = names::PROTOCOLS.name(number).filter(|name| named.contains(name));
    name.map_or_else(|| format!("{before_number}{number}"), String::from)
}

/// A line needs no more of the header than this, so a capture may end there.
fn tcp_up_to_window(transport: &[u8]) -> Option<TcpHeader> {
    let known = transport.get(..offset_of!(TcpHeader, checksum))?;
    let mut tcp = TcpHeader::new_zeroed();
    tcp.as_mut_bytes()[..known.len()].copy_from_slice(known);
    Some(tcp)
}

fn segment(tcp: &TcpHeader, ip: &Ipv4Header, packet_len: usize) -> String {
    let has = |flag| tcp.flags & flag != 0;
    let letters =
        [(TcpHeader::SYN, 'S'), (TcpHeader::FIN, 'F'), (TcpHeader::RST, 'R'), (TcpHeader::PSH, 'P')];
    let flags: String =
        letters.into_iter().filter_map(|(flag, letter)| has(flag).then_some(letter)).collect();
    let flags = if flags.is_empty() { "." } else { &flags };
    let len = i32::from(ip.total_len.get()) - (ip.header_len() + tcp.header_len()) as i32
        + i32::from(has(TcpHeader::SYN))
        + i32::from(has(TcpHeader::FIN));
    let end = tcp.sequence.get().wrapping_add_signed(len);
    let ack = if has(TcpHeader::ACK) { format!(" ack {}", tcp.acknowledgment) } else { String::new() };
    format!("{flags} {}:{end}({len},{packet_len},{}){ack} win {}", tcp.sequence, ip.total_len, tcp.window)
}

fn icmp(message: &[u8], network_order: bool) -> String {
    let [kind, code, ..] = *message else { return "truncated-icmp".into() };
    let kind_name = names::ICMP_TYPES.name(kind).map_or_else(|| format!("type {kind}"), ToString::to_string);
    let name = match names::icmp_codes(kind).name(code) {
        Some(code) => format!("{kind_name} {code}"),
        None if code == 0 => kind_name.clone(),
        None => format!("{kind_name} code {code}"),
    };
    match kind {
        IcmpHeader::ECHO | IcmpHeader::ECHO_REPLY => {
            let Some(echo) = IcmpHeader::view(message) else {
                return format!("icmp {kind_name} truncated-icmp");
            };
            let [identifier, sequence] = [echo.identifier, echo.sequence]
                .map(|word| if network_order { word.get() } else { word.get().swap_bytes() });
            format!("icmp {kind_name} ({identifier}, {sequence})")
        }
        IcmpHeader::UNREACHABLE => {
            unreachable(message, &name).unwrap_or_else(|| format!("icmp {name} truncated-icmp"))
        }
        _ => format!("icmp {name}"),
    }
}

fn unreachable(message: &[u8], name: &str) -> Option<String> {
    let icmp = IcmpHeader::view(message)?;
    let quote = &message[IcmpHeader::LEN..];
    let quoted = Ipv4Header::view(quote)?;
    let detail = match icmp.code {
        IcmpHeader::NO_PROTOCOL => format!(" {}", protocol(quoted.protocol, NAMED_IN_QUOTES, "")),
        IcmpHeader::NO_PORT => {
            let protocol = protocol(quoted.protocol, NAMED_IN_QUOTES, "protocol ");
            match quote.get(quoted.header_len()..) {
                Some(&[_, _, high, low, ..]) => format!(" {protocol}/{}", u16::from_be_bytes([high, low])),
                _ => format!(" {protocol}truncated-icmp"),
            }
        }
        IcmpHeader::NEEDS_FRAGMENTING if icmp.sequence != 0 => format!(" (mtu {})", icmp.sequence),
        _ => String::new(),
    };
    Some(format!("icmp {} {name}{detail}", quoted.destination()))
}
