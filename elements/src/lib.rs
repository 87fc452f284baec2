//! The element library, one module for each family.

#![no_std]

extern crate alloc;

mod basic;
mod classify;
mod device;
mod ethernet;
pub mod headers;
mod info;
pub mod ip;
pub mod link;
mod queue;
mod source;
mod support;
mod switch;
pub mod traffic;

use click::Registry;

/// Every class of the library.
pub fn registry() -> Registry {
    let mut registry = Registry::default();
    for family in [
        basic::CLASSES,
        classify::CLASSES,
        device::CLASSES,
        ethernet::CLASSES,
        info::CLASSES,
        ip::CLASSES,
        link::CLASSES,
        queue::CLASSES,
        source::CLASSES,
        switch::CLASSES,
        traffic::CLASSES,
    ] {
        registry.add(family);
    }
    registry
}
