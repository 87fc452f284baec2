//! Storing packets, and deciding which leaves when.
//!
//! A stored packet keeps its due time. Whichever element makes it wait calls [`delay_until`], so that the next link
//! sees when the packet was meant to leave, however late the machine is running.

mod fifo;
mod unqueue;

use click::{Class, Nanos, Packet};

pub(crate) use unqueue::pull_turn;

pub(crate) static CLASSES: &[&Class] = &[&fifo::FRONT_DROP_QUEUE, &fifo::QUEUE, &unqueue::UNQUEUE];

#[inline]
pub(crate) fn delay_until(packet: &mut Packet, time: Nanos) {
    packet.set_due(packet.due().max(time));
}
