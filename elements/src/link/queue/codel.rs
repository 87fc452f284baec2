//! Controlled Delay (RFC 8289).

use alloc::collections::VecDeque;
use alloc::vec::Vec;

use click::Nanos;

use super::{Discipline, Item, Ledger};
use crate::link::CodelSettings;
use crate::link::counts::Loss;
use crate::link::settings::FULL_SIZE;

pub struct Codel {
    settings: CodelSettings,
    items: VecDeque<Item>,
    pub bytes: u64,
    /// When the delay will have been above the target for an interval, unless it falls.
    standing_at: Option<Nanos>,
    is_dropping: bool,
    next_signal: Nanos,
    /// The signals of this spell of dropping, and the number that it began with.
    count: u32,
    first_count: u32,
}

impl Codel {
    pub fn new(settings: CodelSettings) -> Self {
        let (items, standing_at) = Default::default();
        Self {
            settings,
            items,
            bytes: 0,
            standing_at,
            is_dropping: false,
            next_signal: 0,
            count: 0,
            first_count: 0,
        }
    }

    pub fn take_head(&mut self) -> Option<Item> {
        self.items.pop_front().inspect(|item| self.bytes -= item.size)
    }

    /// The head, and whether the queue is standing.
    fn judge_head(&mut self, now: Nanos) -> (Option<Item>, bool) {
        let head = self.take_head();
        let is_slow =
            head.as_ref().is_some_and(|head| now.saturating_sub(head.arrived) >= self.settings.target_ns);
        if is_slow && self.bytes > FULL_SIZE {
            (head, now >= *self.standing_at.get_or_insert(now.saturating_add(self.settings.interval_ns)))
        } else {
            self.standing_at = None;
            (head, false)
        }
    }

    fn spacing(&self) -> Nanos {
        (self.settings.interval_ns as f64 / libm::sqrt(self.count.into())) as Nanos
    }

    /// A spell that comes soon after another resumes at the rate that was needed then.
    fn start_dropping(&mut self, now: Nanos) {
        let is_soon = now.saturating_sub(self.next_signal) / 16 < self.settings.interval_ns;
        self.count = if is_soon { (self.count - self.first_count).max(1) } else { 1 };
        (self.first_count, self.is_dropping, self.next_signal) = (self.count, true, now);
    }
}

impl Discipline for Codel {
    fn push(&mut self, item: Item) {
        self.bytes += item.size;
        self.items.push_back(item);
    }

    fn pop(&mut self, now: Nanos, ledger: &mut Ledger) -> Option<Item> {
        loop {
            let (head, is_standing) = self.judge_head(now);
            self.is_dropping &= is_standing;
            if !is_standing || (self.is_dropping && now < self.next_signal) {
                return head;
            }
            if self.is_dropping {
                self.count = self.count.saturating_add(1);
            } else {
                self.start_dropping(now);
            }
            self.next_signal = self.next_signal.saturating_add(self.spacing());
            if let marked @ Some(_) = ledger.signal(Loss::Standing, head?, self.settings.ecn) {
                return marked;
            }
        }
    }

    fn evict(&mut self) -> Option<Item> {
        self.items.pop_back().inspect(|item| self.bytes -= item.size)
    }

    fn drain(&mut self) -> Vec<Item> {
        self.bytes = 0;
        Discipline::drain(&mut self.items)
    }
}
