//! Storing packets, and deciding which leaves when.
//!
//! A stored packet keeps its due time. Whichever element makes it wait calls [`delay_until`], so that the next link
//! sees when the packet was meant to leave, however late the machine is running.

mod codel;
mod delay;
mod fifo;
mod link;
mod managed;
pub(crate) mod pace;
mod rated;
mod red;
mod sched;
mod shaper;
mod stride;
mod timed;
mod turn;
mod unqueue;

use click::{Class, MILLISECOND, Nanos, Packet};

pub(crate) use codel::STANDING_QUEUE;
pub(crate) use red::EARLY_DROP;
pub(crate) use turn::{MAX_TURN, allowance, pull_turn};

pub(crate) static CLASSES: &[&Class] = &[
    &codel::CODEL,
    &delay::DELAY_SHAPER,
    &delay::DELAY_UNQUEUE,
    &fifo::FRONT_DROP_QUEUE,
    &fifo::FULL_NOTE_QUEUE,
    &fifo::MIXED_QUEUE,
    &fifo::NOTIFIER_QUEUE,
    &fifo::QUEUE,
    &fifo::SIMPLE_QUEUE,
    &fifo::THREAD_SAFE_QUEUE,
    &link::LINK_UNQUEUE,
    &rated::BANDWIDTH_RATED_SPLITTER,
    &rated::BANDWIDTH_RATED_UNQUEUE,
    &rated::RATED_SPLITTER,
    &rated::RATED_UNQUEUE,
    &red::RED,
    &sched::DRR_SCHED,
    &sched::PRIO_SCHED,
    &sched::ROUND_ROBIN_SCHED,
    &sched::SIMPLE_PRIO_SCHED,
    &sched::SIMPLE_ROUND_ROBIN_SCHED,
    &shaper::BANDWIDTH_SHAPER,
    &shaper::SHAPER,
    &stride::STRIDE_SCHED,
    &stride::STRIDE_SWITCH,
    &timed::TIMED_UNQUEUE,
    &unqueue::UNQUEUE,
];

/// For how long time that waiting packets could not use is kept for them. This is what makes up for a late timer
/// or a stalled machine.
const CATCH_UP: Nanos = 100 * MILLISECOND;

#[inline]
pub(crate) fn delay_until(packet: &mut Packet, time: Nanos) {
    packet.set_due(packet.due().max(time));
}
