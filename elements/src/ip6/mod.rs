//! IPv6 and neighbour discovery.

mod address;
mod advertiser;
mod check;
mod discovery;
mod encap;
pub(crate) mod header;
mod icmp_error;
mod lookup;
mod neighbours;
mod prefix_map;
mod print;
mod solicitor;

use click::Class;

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
    &icmp_error::ICMP6_ERROR,
    &lookup::LOOKUP_IP6_ROUTE,
    &print::IP6_PRINT,
    &solicitor::IP6_ND_SOLICITOR,
];
