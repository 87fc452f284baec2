//! How much of the worker's time a node takes. Reading the clock twice would slow every turn, so most are not timed.

use std::time::{Duration, Instant};

/// A node's first turns are all timed.
const EXACT_TURNS: u32 = 16;
/// After that one stands for so many. It is prime, so that it falls on each kind of turn in a cycle.
const STRIDE: u32 = 61;
/// Or for fewer, if they come to this much work.
const WORK_PER_TIMING: u64 = 2048;

#[derive(Default)]
pub struct Usage {
    timed_turns: u32,
    /// Since the last turn that was timed.
    turns: u32,
    work: u64,
    /// Since the last survey.
    recent_work: u64,
    /// In nanoseconds, lately.
    cost_of_work: f32,
    pub time: Duration,
}

impl Usage {
    /// The start of a turn that is to be timed.
    #[inline]
    pub(super) fn begin(&mut self) -> Option<Instant> {
        self.turns += 1;
        (self.timed_turns < EXACT_TURNS || self.turns >= STRIDE || self.work >= WORK_PER_TIMING)
            .then(Instant::now)
    }

    /// Returns whether this was its first work since the last survey.
    #[inline]
    pub(super) fn end(&mut self, began: Option<Instant>, work: u64) -> bool {
        let work = work.max(1);
        self.work += work;
        self.recent_work += work;
        if let Some(began) = began {
            self.record(began.elapsed(), work);
        }
        self.recent_work == work
    }

    fn record(&mut self, took: Duration, work: u64) {
        self.time += took * self.turns;
        let cost = took.as_nanos() as f32 / work as f32;
        // A stall of the machine says nothing about the node that it happens to hit.
        self.cost_of_work = match self.cost_of_work {
            0.0 => cost,
            known => known + (cost.min(2.0 * known) - known) / 4.0,
        };
        (self.timed_turns, self.turns, self.work) = (self.timed_turns.saturating_add(1), 0, 0);
    }

    /// The nanoseconds that it has taken since the last survey.
    pub(super) fn survey(&mut self) -> f64 {
        std::mem::take(&mut self.recent_work) as f64 * f64::from(self.cost_of_work)
    }
}
