//! IPv4 and ICMP: what a host and an RFC 1812 router need.

mod address;
pub(crate) mod args;
pub(crate) mod broadcast;
mod check;
mod check_transport;
mod combo;
pub(crate) mod encap;
pub(crate) mod faults;
mod fragment;
mod gateway_options;
mod icmp_encap;
pub(crate) mod icmp_error;
mod partial;
mod ping_responder;
mod ping_source;
mod ping_statistics;
mod print;
pub(crate) mod printer;
mod reassemble;
mod set_checksum;
mod store_address;
mod strip;
mod summary;
mod tos;
mod ttl;

use core::net::Ipv4Addr;

use click::{Class, Packet, Prefix, Reason};

use crate::headers::{Ipv4Header, View};

pub(crate) static CLASSES: &[&Class] = &[
    &address::FIX_IP_SRC,
    &address::GET_IP_ADDRESS,
    &address::IP_MIRROR,
    &address::SET_IP_ADDRESS,
    &broadcast::DROP_BROADCASTS,
    &check::CHECK_IP_HEADER,
    &check::CHECK_IP_HEADER_2,
    &check::MARK_IP_HEADER,
    &check_transport::CHECK_ICMP_HEADER,
    &check_transport::CHECK_TCP_HEADER,
    &check_transport::CHECK_UDP_HEADER,
    &combo::IP_INPUT_COMBO,
    &combo::IP_OUTPUT_COMBO,
    &encap::IP_ENCAP,
    &encap::UDP_IP_ENCAP,
    &fragment::IP_FRAGMENTER,
    &gateway_options::IP_GW_OPTIONS,
    &icmp_encap::ICMP_IP_ENCAP,
    &icmp_encap::ICMP_PING_ENCAP,
    &icmp_error::ICMP_ERROR,
    &ping_responder::ICMP_PING_RESPONDER,
    &ping_source::ICMP_PING_SOURCE,
    &print::IP_PRINT,
    &reassemble::IP_REASSEMBLER,
    &set_checksum::SET_IP_CHECKSUM,
    &set_checksum::SET_TCP_CHECKSUM,
    &set_checksum::SET_UDP_CHECKSUM,
    &store_address::STORE_IP_ADDRESS,
    &strip::STRIP_IP_HEADER,
    &strip::STRIP_TO_NETWORK_HEADER,
    &strip::UNSTRIP_IP_HEADER,
    &tos::MARK_IP_CE,
    &tos::SET_IP_DSCP,
    &tos::SET_IP_ECN,
    &ttl::DEC_IP_TTL,
];

/// The packet has no marked IP header, or is too short to hold one.
pub(crate) const NOT_IP: Reason = Reason(&"not_ip");
pub(crate) const TTL: Reason = Reason(&"ttl");
pub const NO_ROUTE: Reason = Reason(&"no_route");
const BAD_OPTION: Reason = Reason(&"bad_option");
pub const BAD_CHECKSUM: Reason = Reason(&"bad_checksum");
const REASSEMBLY: Reason = Reason(&"reassembly");
/// The packet ends before the place that an element was to write.
pub(crate) const TOO_SHORT: Reason = Reason(&"too_short");
pub const BAD_HEADER: Reason = Reason(&"bad_header");
pub(crate) const BAD_SOURCE: Reason = Reason(&"bad_source");
pub(crate) const NOT_ECHO: Reason = Reason(&"not_echo");
pub(crate) const NO_PORT: Reason = Reason(&"no_port");
/// The packet caused an ICMP error that has no reason of its own.
pub(crate) const OTHER_ERROR: Reason = Reason(&"icmp_error");

/// The marked IP header and its payload without padding, if their lengths and place in the datagram are possible.
fn datagram(packet: &Packet) -> Option<(Ipv4Header, &[u8])> {
    let ip = *Ipv4Header::view(packet.network())?;
    let (_, payload) = Ipv4Header::split(packet.network().get(..ip.total_len.get().into())?)?;
    (Ipv4Header::LEN + ip.fragment_offset() + payload.len() <= u16::MAX.into()).then_some((ip, payload))
}

/// Cuts off what lies more than `len` bytes after the start of the network header.
fn truncate_network(packet: &mut Packet, len: usize) {
    let excess = packet.network().len().saturating_sub(len);
    packet.truncate(packet.len().saturating_sub(excess));
}

/// A /31 (RFC 3021) or a /32 has none.
pub(crate) fn broadcast_address(subnet: Prefix) -> Option<Ipv4Addr> {
    (subnet.len < 31).then(|| subnet.last_address())
}
