//! When nodes and ways are to wake.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use click::Nanos;

use super::NEVER;

/// Times, each with a node's number or a way's after all of those. The two are one integer, so that the heap compares
/// them without a branch.
#[derive(Default)]
pub struct Events(BinaryHeap<Reverse<u128>>);

impl Events {
    #[inline]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// What never wakes is left out.
    #[inline]
    pub fn add(&mut self, at: Nanos, id: usize) {
        if at != NEVER {
            self.0.push(Reverse(u128::from(at) << 64 | id as u128));
        }
    }

    #[inline]
    pub fn next(&self) -> Nanos {
        self.0.peek().map_or(NEVER, |&Reverse(event)| (event >> 64) as Nanos)
    }

    #[inline]
    pub fn take_due(&mut self, horizon: Nanos) -> Option<(Nanos, usize)> {
        let Reverse(event) = (self.next() <= horizon).then(|| self.0.pop())??;
        Some(((event >> 64) as Nanos, event as usize))
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}
