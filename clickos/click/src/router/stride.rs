//! Click's order of tasks: each runs as often as it has tickets, and of equals the one that has waited longest.

use alloc::collections::{BTreeMap, VecDeque};

pub const USUAL_TICKETS: u16 = 1024;
pub const MAX_TICKETS: u16 = 32 * USUAL_TICKETS;

/// A task's turns are this far apart, divided by its tickets.
const STRIDE: u64 = 1 << 24;

#[derive(Default)]
pub(super) struct StrideQueue {
    /// Whether ties go by the order of waking, as in Click, and not by element number.
    pub in_order_of_waking: bool,
    /// By element, where they were given. A task with none never runs.
    pub tickets: BTreeMap<u32, u16>,
    /// The runnable tasks, in the order of their passes.
    queue: VecDeque<(u64, u32)>,
    /// The pass of the last task to run. Passes wrap.
    pass: u64,
    /// How many more turns make a round.
    left_in_round: usize,
}

impl StrideQueue {
    pub fn tickets_of(&self, element: u32) -> u16 {
        self.tickets.get(&element).copied().unwrap_or(USUAL_TICKETS)
    }

    /// Says whether the task has any tickets, and so was added.
    pub fn add(&mut self, element: u32) -> bool {
        let Some(stride) = STRIDE.checked_div(self.tickets_of(element).into()) else { return false };
        let goes_before = |&(pass, other): &(u64, u32)| {
            (pass.wrapping_sub(self.pass), !self.in_order_of_waking && other > element) <= (stride, false)
        };
        let place = self.queue.iter().rposition(goes_before).map_or(0, |place| place + 1);
        self.queue.insert(place, (self.pass.wrapping_add(stride), element));
        true
    }

    /// Puts a task that asked for another turn behind those that it has woken since.
    pub fn requeue(&mut self, element: u32) {
        if let Some(place) = self.queue.iter().rposition(|&(_, other)| other == element) {
            self.queue.remove(place);
            self.add(element);
        }
    }

    pub fn start_round(&mut self) {
        self.left_in_round = self.queue.len();
    }

    pub fn next(&mut self) -> Option<u32> {
        self.left_in_round = self.left_in_round.checked_sub(1)?;
        let element;
        (self.pass, element) = self.queue.pop_front()?;
        Some(element)
    }
}
