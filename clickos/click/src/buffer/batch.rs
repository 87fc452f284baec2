//! Packets that travel together.

use alloc::vec::Vec;
use core::ops::{Deref, DerefMut};

use super::Packet;

/// Packets in order. It is an array of handles, so a pass over it has no chain of loads to wait for.
#[derive(Debug, Default)]
pub struct Batch(Vec<Packet>);

impl Batch {
    #[inline]
    pub fn push(&mut self, packet: Packet) {
        self.0.push(packet);
    }

    #[inline]
    pub fn pop(&mut self) -> Option<Packet> {
        self.0.pop()
    }

    /// Moves all of `other` to the end of this batch; without a copy if this one is empty.
    #[inline]
    pub fn append(&mut self, other: &mut Batch) {
        if self.0.is_empty() {
            core::mem::swap(self, other);
        } else {
            self.0.append(&mut other.0);
        }
    }

    /// Takes the packets out, in order.
    #[inline]
    pub fn drain(&mut self) -> impl ExactSizeIterator<Item = Packet> + '_ {
        self.0.drain(..)
    }

    /// Takes out the first `count` packets, in order.
    #[inline]
    pub fn drain_first(&mut self, count: usize) -> impl ExactSizeIterator<Item = Packet> + '_ {
        self.0.drain(..count)
    }

    /// Takes out the packets that `taken` picks. The rest keep their order.
    #[inline]
    pub fn extract(&mut self, taken: impl FnMut(&mut Packet) -> bool) -> impl Iterator<Item = Packet> {
        self.0.extract_if(.., taken)
    }
}

impl Deref for Batch {
    type Target = [Packet];

    #[inline]
    fn deref(&self) -> &[Packet] {
        &self.0
    }
}

impl DerefMut for Batch {
    #[inline]
    fn deref_mut(&mut self) -> &mut [Packet] {
        &mut self.0
    }
}

impl Extend<Packet> for Batch {
    #[inline]
    fn extend<I: IntoIterator<Item = Packet>>(&mut self, packets: I) {
        self.0.extend(packets);
    }
}
