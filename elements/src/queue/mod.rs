//! Storing packets, and deciding which leaves when.
//!
//! A stored packet keeps its due time. Whichever element makes it wait calls [`delay_until`], so that the next link
//! sees when the packet was meant to leave, however late the machine is running.

mod delay;
mod fifo;
pub(crate) mod pace;
mod sched;
mod shaper;
mod unqueue;

use click::{Class, Nanos, Packet};

pub(crate) use unqueue::{MAX_TURN, allowance, pull_turn};

pub(crate) static CLASSES: &[&Class] = &[
    &delay::DELAY_SHAPER,
    &delay::DELAY_UNQUEUE,
    &fifo::FRONT_DROP_QUEUE,
    &fifo::QUEUE,
    &sched::DRR_SCHED,
    &sched::PRIO_SCHED,
    &sched::ROUND_ROBIN_SCHED,
    &sched::STRIDE_SCHED,
    &shaper::BANDWIDTH_RATED_UNQUEUE,
    &shaper::BANDWIDTH_SHAPER,
    &shaper::RATED_UNQUEUE,
    &shaper::SHAPER,
    &unqueue::UNQUEUE,
];

#[inline]
pub(crate) fn delay_until(packet: &mut Packet, time: Nanos) {
    packet.set_due(packet.due().max(time));
}
