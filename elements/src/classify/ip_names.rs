//! The names that IP patterns have for numbers.

use crate::headers::names::{self, Names};

/// Only a name says what a primitive is about, so numbers are not read here.
fn lookup(names: Names, name: &str) -> Option<u8> {
    names.parse(name).filter(|_| name.starts_with(char::is_alphabetic))
}

pub fn protocol(name: &str) -> Option<u8> {
    lookup(names::PROTOCOLS, &name.to_ascii_lowercase())
}

pub fn icmp_type(name: &str) -> Option<u8> {
    lookup(names::ICMP_TYPES, name)
}

pub fn tcp_flag(name: &str) -> Option<u8> {
    ["fin", "syn", "rst", "psh", "ack", "urg"].iter().position(|&flag| flag == name).map(|bit| 1 << bit)
}
