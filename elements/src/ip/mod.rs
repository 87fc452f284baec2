//! IPv4 and ICMP: what a host and an RFC 1812 router need.

mod ttl;

use click::{Class, Reason};

pub(crate) static CLASSES: &[&Class] = &[&ttl::DEC_IP_TTL];

/// The packet has no marked IP header, or is too short to hold one.
const NOT_IP: Reason = "not_ip";
const TTL: Reason = "ttl";
