//! IPv6 and neighbour discovery.

pub(crate) mod address;
mod advertiser;
mod check;
mod discovery;
mod encap;
pub mod header;
mod host;
mod icmp_error;
mod lookup;
mod neighbours;
mod on_link;
mod prefix_map;
mod print;
mod solicitor;

use click::{Class, Reason};
pub(crate) use lookup::RouteTable;
pub use prefix_map::Prefix6Map;

pub(crate) static CLASSES: &[&Class] = &[
    &address::GET_IP6_ADDRESS,
    &address::IP6_MIRROR,
    &address::SET_IP6_ADDRESS,
    &advertiser::IP6_ND_ADVERTISER,
    &check::CHECK_IP6_HEADER,
    &check::DEC_IP6_HLIM,
    &check::MARK_IP6_HEADER,
    &encap::IP6_ENCAP,
    &encap::UDP_IP6_ENCAP,
    &host::CHECK_IP6_CHECKSUM,
    &host::FIX_IP6_SRC,
    &host::ICMP6_PING_RESPONDER,
    &icmp_error::ICMP6_ERROR,
    &lookup::LOOKUP_IP6_ROUTE,
    &on_link::IP6_NEIGHBORS,
    &print::IP6_PRINT,
    &solicitor::IP6_ND_SOLICITOR,
];

const NO_NEIGHBOUR: Reason = Reason(&"no_neighbour");
