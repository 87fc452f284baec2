//! What a Xen guest and the fabric share.
//!
//! A guest grants dom0 one area, from `FIRST_GRANT` on: a [`Header`] page, and a ring for each direction. Then it opens
//! the event channel `DOORBELL`, which tells the fabric that it has booted. The rings carry the frames of all its
//! interfaces, and the [`message`]s. So a guest's cost does not grow with its ports, and what it says about its frames
//! cannot overtake them.

#![no_std]

extern crate alloc;

mod channel;
mod clock;
mod header;
pub mod message;
mod ring;
pub mod xenstore;

pub use channel::{Channel, Incoming, MAX_FRAME, Side, Wanted};
pub use clock::TscClock;
pub use header::{Header, Transcript};
pub use ring::Nonsense;

/// Changes with anything in this crate that either side can see.
pub const PROTOCOL: u32 = 3;

pub const PAGE: usize = 4096;
/// Xen's tools keep the grant references below this for themselves.
pub const FIRST_GRANT: u32 = 8;
/// Above the ports that any domain builder opens.
pub const DOORBELL: u32 = 4;

/// The size of each ring of a guest with this much memory.
pub fn ring_bytes(memory: usize) -> usize {
    1 << (memory / 64).clamp(64 << 10, 512 << 10).ilog2()
}

/// How many pages a guest with this much memory grants.
pub fn area_pages(memory: usize) -> usize {
    1 + 2 * ring_bytes(memory) / PAGE
}
