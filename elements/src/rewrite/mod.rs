//! Address and port translation.
//!
//! One element, `Rewriter`, serves all six rewriter classes. They differ in their `Kind`, which says what of a packet
//! identifies its flow, and in their timeouts.

mod capacity;
mod classes;
mod eviction;
mod flow_id;
mod ftp;
mod icmp;
mod kind;
mod lifetime;
mod mapper;
mod named;
mod pattern;
mod report;
mod rewriter;
mod rule;
mod sequence;
mod table;

use click::{Class, Reason};

pub(crate) static CLASSES: &[&Class] = &[
    &classes::IP_REWRITER,
    &classes::TCP_REWRITER,
    &classes::UDP_REWRITER,
    &classes::IP_ADDR_REWRITER,
    &classes::IP_ADDR_PAIR_REWRITER,
    &classes::ICMP_PING_REWRITER,
    &icmp::ICMP_REWRITER,
    &named::IP_REWRITER_PATTERNS,
    &mapper::ROUND_ROBIN_IP_MAPPER,
    &mapper::SOURCE_IP_HASH_MAPPER,
    &ftp::FTP_PORT_MAPPER,
];

/// The packet belongs to no known flow, and may not start one here.
const NO_MAPPING: Reason = Reason(&"no_mapping");
/// The packet is of another protocol, too short, or a later fragment.
const UNTRANSLATABLE: Reason = Reason(&"untranslatable");
/// Every port or address of the pattern's range is taken.
const NO_FREE_PORT: Reason = Reason(&"no_free_port");
/// There is no room, or no memory, for another flow.
const TABLE_FULL: Reason = Reason(&"table_full");
