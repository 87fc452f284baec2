//! A router's runnable tasks and pending timers. Each element has one of each.

use alloc::collections::BTreeSet;
use alloc::vec::Vec;

use crate::Nanos;

/// Ties go by element number, never by the order of waking, which batching could change.
#[derive(Default)]
pub(super) struct Agenda {
    /// The first of `timers`, kept where an idle check finds it without a search.
    next_timer: Option<Nanos>,
    runnable: Vec<u32>,
    running: Vec<u32>,
    timers: BTreeSet<(Nanos, u32)>,
    /// By element; grows with use.
    entries: Vec<Entry>,
    turns: u32,
}

const TURNS_BETWEEN_TIMERS: u32 = 4128;

pub(super) enum Turn {
    Task(u32),
    Timer(u32),
}

#[derive(Clone, Copy, Default)]
struct Entry {
    runnable: bool,
    deadline: Option<Nanos>,
}

impl Agenda {
    fn entry(&mut self, element: u32) -> &mut Entry {
        let index = element as usize;
        if index >= self.entries.len() {
            self.entries.resize(index + 1, Entry::default());
        }
        &mut self.entries[index]
    }

    pub fn schedule(&mut self, element: u32) {
        if !core::mem::replace(&mut self.entry(element).runnable, true) {
            self.runnable.push(element);
        }
    }

    #[inline]
    pub fn has_tasks(&self) -> bool {
        !(self.runnable.is_empty() && self.running.is_empty())
    }

    /// Starts a round of the tasks that are runnable now. Those scheduled during it wait for the next.
    pub fn start_round(&mut self) {
        if self.running.is_empty() {
            core::mem::swap(&mut self.running, &mut self.runnable);
            self.running.sort_unstable_by(|a, b| b.cmp(a));
        }
    }

    /// As in Click, timers wait until the tasks rest or have had many turns.
    pub fn next_for_driver(&mut self, now: Nanos) -> Option<Turn> {
        if !self.has_tasks() || self.turns >= TURNS_BETWEEN_TIMERS {
            self.turns = 0;
            if let Some(timer) = self.expire(now) {
                return Some(Turn::Timer(timer));
            }
        }
        self.turns += 1;
        self.start_round();
        self.next_task().map(Turn::Task)
    }

    pub fn next_task(&mut self) -> Option<u32> {
        let element = self.running.pop()?;
        self.entry(element).runnable = false;
        Some(element)
    }

    pub fn set_timer(&mut self, element: u32, deadline: Option<Nanos>) {
        if let Some(earlier) = core::mem::replace(&mut self.entry(element).deadline, deadline) {
            self.timers.remove(&(earlier, element));
        }
        self.timers.extend(deadline.map(|deadline| (deadline, element)));
        self.next_timer = self.timers.first().map(|&(deadline, _)| deadline);
    }

    #[inline]
    pub fn next_timer(&self) -> Option<Nanos> {
        self.next_timer
    }

    /// Clears the earliest timer if it is due, and returns its element.
    pub fn expire(&mut self, now: Nanos) -> Option<u32> {
        let &(_, element) = self.timers.first().filter(|&&(deadline, _)| deadline <= now)?;
        self.set_timer(element, None);
        Some(element)
    }
}
