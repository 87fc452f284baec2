//! How much of the worker's time a node takes. Reading the clock twice would slow every turn, so most are not timed.

use std::time::{Duration, Instant};

use crate::clock::Clock;

/// A node's first turns are all timed.
const EXACT_TURNS: u32 = 1024;
/// After that one stands for so many. It is prime, so that it falls on each kind of turn in a cycle.
const STRIDE: u32 = 61;

#[derive(Default)]
pub struct Usage {
    timed_turns: u32,
    turns_to_skip: u32,
    pub time: Duration,
}

impl Usage {
    /// The start of a turn that is to be timed. On the virtual clock nodes take no time.
    #[inline]
    pub fn begin(&mut self, clock: &Clock) -> Option<Instant> {
        if self.turns_to_skip > 0 {
            self.turns_to_skip -= 1;
            return None;
        }
        clock.is_real().then(Instant::now)
    }

    #[inline]
    pub fn end(&mut self, began: Option<Instant>) {
        if let Some(began) = began {
            let weight = if self.timed_turns < EXACT_TURNS { 1 } else { STRIDE };
            self.time += began.elapsed() * weight;
            (self.timed_turns, self.turns_to_skip) = (self.timed_turns.saturating_add(1), weight - 1);
        }
    }
}
