//! The names that IP patterns have for numbers.

use crate::headers::Ipv4Header;

pub const DCCP: u8 = 33;
pub const SCTP: u8 = 132;

pub fn protocol(name: &str) -> Option<u8> {
    Some(match name.to_ascii_lowercase().as_str() {
        "icmp" => Ipv4Header::ICMP,
        "igmp" => 2,
        "ipip" => 4,
        "tcp" => Ipv4Header::TCP,
        "udp" => Ipv4Header::UDP,
        "dccp" => DCCP,
        "ipv6" => 41,
        "rsvp" => 46,
        "gre" => 47,
        "esp" => 50,
        "ah" => 51,
        "ospf" => 89,
        "pim" => 103,
        "vrrp" => 112,
        "sctp" => SCTP,
        _ => return None,
    })
}

pub fn tcp_flag(name: &str) -> Option<u8> {
    ["fin", "syn", "rst", "psh", "ack", "urg"].iter().position(|&flag| flag == name).map(|bit| 1 << bit)
}

pub fn icmp_type(name: &str) -> Option<u8> {
    Some(match name {
        "echo-reply" => 0,
        "unreachable" => 3,
        "sourcequench" => 4,
        "redirect" => 5,
        "echo" => 8,
        "routeradvert" => 9,
        "routersolicit" => 10,
        "timeexceeded" => 11,
        "parameterproblem" => 12,
        "timestamp" => 13,
        "timestamp-reply" => 14,
        "inforeq" => 15,
        "inforeq-reply" => 16,
        "maskreq" => 17,
        "maskreq-reply" => 18,
        _ => return None,
    })
}
