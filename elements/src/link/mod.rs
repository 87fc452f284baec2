//! The link model. The fabric runs a [`Wire`] for each direction of a link, and a node can use one as an element.

mod arguments;
mod counts;
mod element;
mod fifo;
mod fine_time;
mod flight;
mod medium;
mod noise;
mod pacer;
mod queue;
mod queue_element;
mod server;
mod settings;
mod undecided;
mod wire;

use click::{Class, Packet};

use crate::headers::FCS;

pub use counts::WireCounts;
pub(crate) use fine_time::FineTime;
pub use pacer::{LinkPace, Pacer};
pub use settings::{BurstLoss, CodelSettings, Distribution, Qdisc, QueueLimit, Trace, Weight, WireSettings};
pub use wire::{MAX_BEHIND, MAX_DISORDER, MAX_SKEW, Wire};

pub(crate) static CLASSES: &[&Class] = &[&element::LINK, &queue_element::LINK_QUEUE];

/// What a frame of `size` bytes, with its FCS, takes of a link's rate: the preamble and the gap count too.
#[inline]
pub const fn wire_bytes(size: u64) -> u64 {
    size + 20
}

/// A frame's size as users count it: padded to Ethernet's minimum, with the FCS.
#[inline]
fn size(frame: &Packet) -> u64 {
    (frame.len().max(60) + FCS) as u64
}
