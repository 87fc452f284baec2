//! A router's runnable tasks and pending timers. Each element has one of each.

use alloc::boxed::Box;
use alloc::collections::BTreeSet;
use alloc::vec::Vec;

use super::stride::{StrideQueue, USUAL_TICKETS};
use crate::Nanos;

/// In a lab, ties go by element number, never by the order of waking, which batching could change. Click's driver
/// has Click's order.
#[derive(Default)]
pub(super) struct Agenda {
    /// The first of `timers`, kept where an idle check finds it without a search.
    next_timer: Option<Nanos>,
    /// How many tasks are runnable.
    tasks: usize,
    runnable: Vec<u32>,
    running: Vec<u32>,
    /// Takes the place of `runnable` and `running` in the driver, and once a task has been given tickets.
    stride: Option<Box<StrideQueue>>,
    /// Deadline, rank and element.
    timers: BTreeSet<(Nanos, u64, u32)>,
    /// By element; grows with use.
    entries: Vec<Entry>,
    driver: Option<Box<DriverLoop>>,
}

#[derive(Clone, Copy, Default)]
struct Entry {
    runnable: bool,
    /// With the rank.
    deadline: Option<(Nanos, u64)>,
}

pub(super) enum Turn {
    Task(u32),
    Timer(u32),
}

/// Click's driver looks at the timers when the tasks rest, or after this many turns.
const MOST_TURNS: u32 = 4128;
/// It looks more often while it finds timers that are due.
const FEWEST_TURNS: u32 = 129;

/// Where Click's driver would be in its loop.
#[derive(Default)]
struct DriverLoop {
    turns: u32,
    /// By how much `MOST_TURNS` is reduced.
    haste: u32,
    /// Click's clock moves at every reading, so of two timers for one time the one that was set first is earlier.
    /// This counts the settings.
    rank: u64,
    /// The timer that is running. If it sets itself again it keeps its rank, as its period is exact.
    firing: Option<(u32, u64)>,
    /// Timers before this time and rank run with no task between them.
    overdue: Option<(Nanos, u64)>,
}

impl Agenda {
    pub fn new(for_driver: bool) -> Self {
        let mut agenda = Self { driver: for_driver.then(Box::default), ..Self::default() };
        if for_driver {
            agenda.stride().in_order_of_waking = true;
        }
        agenda
    }

    fn entry(&mut self, element: u32) -> &mut Entry {
        let index = element as usize;
        if index >= self.entries.len() {
            self.entries.resize(index + 1, Entry::default());
        }
        &mut self.entries[index]
    }

    pub fn schedule(&mut self, element: u32) {
        if core::mem::replace(&mut self.entry(element).runnable, true) {
            return;
        }
        self.tasks += 1;
        if self.stride.is_none() { self.runnable.push(element) } else { self.schedule_by_stride(element) }
    }

    #[inline(never)]
    fn schedule_by_stride(&mut self, element: u32) {
        if !self.stride().add(element) {
            self.mark_taken(element);
        }
    }

    fn mark_taken(&mut self, element: u32) {
        self.entry(element).runnable = false;
        self.tasks -= 1;
    }

    pub fn is_scheduled(&self, element: u32) -> bool {
        self.entries.get(element as usize).is_some_and(|entry| entry.runnable)
    }

    fn stride(&mut self) -> &mut StrideQueue {
        self.stride.get_or_insert_with(|| {
            let mut stride = Box::<StrideQueue>::default();
            for element in self.running.drain(..).chain(self.runnable.drain(..)) {
                stride.add(element);
            }
            stride
        })
    }

    pub fn tickets(&self, element: u32) -> u16 {
        self.stride.as_ref().map_or(USUAL_TICKETS, |stride| stride.tickets_of(element))
    }

    pub fn set_tickets(&mut self, element: u32, tickets: u16) {
        self.stride().tickets.insert(element, tickets);
    }

    /// As `set_tickets`, unless the task has been given some.
    pub fn offer_tickets(&mut self, element: u32, tickets: u16) {
        self.stride().tickets.entry(element).or_insert(tickets);
    }

    #[inline]
    pub fn has_tasks(&self) -> bool {
        self.tasks > 0
    }

    /// Starts a round of the tasks that are runnable now. Those scheduled during it wait for the next.
    pub fn start_round(&mut self) {
        if let Some(stride) = &mut self.stride {
            stride.start_round();
        } else if self.running.is_empty() {
            core::mem::swap(&mut self.running, &mut self.runnable);
            self.running.sort_unstable_by(|a, b| b.cmp(a));
        }
    }

    pub fn next_task(&mut self) -> Option<u32> {
        let element = self.running.pop().or_else(|| self.stride.as_mut()?.next())?;
        self.mark_taken(element);
        Some(element)
    }

    /// What Click's driver would run next. Call `end_turn` after it.
    pub fn next_turn(&mut self, now: Nanos) -> Option<Turn> {
        let due = self.timers.first().copied().filter(|&(deadline, ..)| deadline <= now);
        let rests = !self.has_tasks();
        let driver = self.driver.get_or_insert_default();
        driver.overdue =
            driver.overdue.filter(|&(time, last)| due.is_some_and(|due| due.0 < time && due.1 <= last));
        if driver.overdue.is_some() || rests || driver.turns >= MOST_TURNS - driver.haste {
            let interval = MOST_TURNS - driver.haste;
            let interval = if due.is_some() && !rests { interval * 4 / 5 } else { interval + FEWEST_TURNS };
            (driver.turns, driver.haste) = (0, MOST_TURNS - interval.clamp(FEWEST_TURNS, MOST_TURNS));
            if let Some((_, rank, element)) = due {
                // Those set for the very start are overdue too: Click takes time to get there.
                driver.overdue.get_or_insert((now.max(1), driver.rank));
                self.set_timer(element, None);
                self.driver.as_mut()?.firing = Some((element, rank));
                return Some(Turn::Timer(element));
            }
        }
        driver.turns += 1;
        self.start_round();
        self.next_task().map(Turn::Task)
    }

    pub fn end_turn(&mut self, turn: Turn) {
        match turn {
            Turn::Timer(_) => self.driver.iter_mut().for_each(|driver| driver.firing = None),
            Turn::Task(element) if self.is_scheduled(element) => {
                self.stride.iter_mut().for_each(|stride| stride.requeue(element));
            }
            Turn::Task(_) => {}
        }
    }

    pub fn set_timer(&mut self, element: u32, deadline: Option<Nanos>) {
        let rank = self.driver.as_mut().map_or(0, |driver| {
            driver.rank += 1;
            driver.firing.take_if(|(firing, _)| *firing == element).map_or(driver.rank, |(_, rank)| rank)
        });
        let setting = deadline.map(|deadline| (deadline, rank));
        if let Some((earlier, rank)) = core::mem::replace(&mut self.entry(element).deadline, setting) {
            self.timers.remove(&(earlier, rank, element));
        }
        self.timers.extend(deadline.map(|deadline| (deadline, rank, element)));
        self.next_timer = self.timers.first().map(|&(deadline, ..)| deadline);
    }

    #[inline]
    pub fn next_timer(&self) -> Option<Nanos> {
        self.next_timer
    }

    /// Clears the earliest timer if it is due, and returns its element.
    pub fn expire(&mut self, now: Nanos) -> Option<u32> {
        let &(.., element) = self.timers.first().filter(|&&(deadline, ..)| deadline <= now)?;
        self.set_timer(element, None);
        Some(element)
    }
}
