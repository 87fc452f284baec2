//! Click's names for the numbers in IP and ICMP headers.

use super::IcmpHeader;

#[derive(Clone, Copy)]
pub struct Names(&'static [(u8, &'static str)]);

impl Names {
    /// Reads a name or a number.
    pub fn parse(self, text: &str) -> Option<u8> {
        let named = self.0.iter().find(|(_, name)| *name == text).map(|&(number, _)| number);
        named.or_else(|| click::value::integer(text)?.try_into().ok())
    }

    pub fn name(self, number: u8) -> Option<&'static str> {
        self.0.iter().find(|(known, _)| *known == number).map(|&(_, name)| name)
    }
}

pub const PROTOCOLS: Names = Names(&[
    (1, "icmp"),
    (2, "igmp"),
    (4, "ipip"),
    (4, "ipencap"),
    (6, "tcp"),
    (8, "egp"),
    (17, "udp"),
    (33, "dccp"),
    (41, "ipv6"),
    (46, "rsvp"),
    (47, "gre"),
    (50, "esp"),
    (51, "ah"),
    (58, "ipv6-icmp"),
    (88, "eigrp"),
    (89, "ospf"),
    (103, "pim"),
    (112, "vrrp"),
    (115, "l2tp"),
    (132, "sctp"),
    (136, "udplite"),
]);

pub const ICMP_TYPES: Names = Names(&[
    (0, "echo-reply"),
    (3, "unreachable"),
    (4, "sourcequench"),
    (5, "redirect"),
    (8, "echo"),
    (9, "routeradvert"),
    (10, "routersolicit"),
    (11, "timeexceeded"),
    (12, "parameterproblem"),
    (13, "timestamp"),
    (14, "timestamp-reply"),
    (15, "inforeq"),
    (16, "inforeq-reply"),
    (17, "maskreq"),
    (18, "maskreq-reply"),
]);

/// The codes of one type of ICMP message.
pub fn icmp_codes(kind: u8) -> Names {
    Names(match kind {
        IcmpHeader::UNREACHABLE => &[
            (0, "net"),
            (1, "host"),
            (2, "protocol"),
            (3, "port"),
            (4, "needfrag"),
            (5, "srcroutefail"),
            (6, "netunknown"),
            (7, "hostunknown"),
            (8, "isolated"),
            (9, "netprohibited"),
            (10, "hostprohibited"),
            (11, "tosnet"),
            (12, "toshost"),
            (13, "filterprohibited"),
            (14, "hostprecedence"),
            (15, "precedencecutoff"),
        ],
        IcmpHeader::REDIRECT => &[(0, "net"), (1, "host"), (2, "tosnet"), (3, "toshost")],
        IcmpHeader::TIME_EXCEEDED => &[(0, "transit"), (1, "reassembly")],
        IcmpHeader::PARAMETER_PROBLEM => &[(0, "erroratptr"), (1, "missingopt"), (2, "length")],
        _ => &[],
    })
}
