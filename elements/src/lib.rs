//! The element library, one module for each family.

#![no_std]

extern crate alloc;

mod analysis;
mod basic;
mod classify;
mod content;
mod control;
mod device;
mod dump;
mod ethernet;
pub mod headers;
mod info;
pub mod ip;
pub mod ip6;
mod ipsec;
pub mod link;
pub mod machine;
mod queue;
mod rewrite;
mod rip;
pub mod route;
mod source;
mod support;
mod switch;
pub mod tcp;
pub mod traffic;
mod vlan;

use click::{Class, Registry};

/// The library's classes, under the headings of the manual.
pub static FAMILIES: &[(&str, &[&Class])] = &[
    ("Devices", device::CLASSES),
    ("Sources and sinks", source::CLASSES),
    ("Basics", basic::CLASSES),
    ("Classifiers", classify::CLASSES),
    ("Content matching", content::CLASSES),
    ("Queues, schedulers and shapers", queue::CLASSES),
    ("Links", link::CLASSES),
    ("Ethernet and ARP", ethernet::CLASSES),
    ("VLANs", vlan::CLASSES),
    ("Switches", switch::CLASSES),
    ("IPv4, ICMP, TCP and UDP", ip::CLASSES),
    ("Route tables", route::CLASSES),
    ("Routing protocols", rip::CLASSES),
    ("NAT and rewriters", rewrite::CLASSES),
    ("IPv6", ip6::CLASSES),
    ("IPsec", ipsec::CLASSES),
    ("Dump files", dump::CLASSES),
    ("Analysis", analysis::CLASSES),
    ("Names", info::CLASSES),
    ("Scripts and control", control::CLASSES),
    ("The machine's devices and sockets", machine::CLASSES),
    ("Test traffic", traffic::CLASSES),
];

/// Every class of the library.
pub fn registry() -> Registry {
    let mut registry = Registry::default();
    FAMILIES.iter().for_each(|(_, classes)| registry.add(classes));
    registry
}
