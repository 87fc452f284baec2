//! The flow queue CoDel scheduler (RFC 8290).

use alloc::collections::VecDeque;
use alloc::vec::Vec;

use click::Nanos;

use super::codel::Codel;
use super::{Discipline, Item, Ledger};
use crate::link::settings::FULL_SIZE;
use crate::link::{CodelSettings, wire_bytes};

const QUANTUM: i64 = wire_bytes(FULL_SIZE) as i64;

struct Flow {
    queue: Codel,
    credit: i64,
    is_listed: bool,
}

pub struct FqCodel {
    settings: CodelSettings,
    salt: u64,
    flows: Vec<Flow>,
    /// The buckets that have been used, in order, each with its place in `flows`.
    places: Vec<(u64, usize)>,
    new: VecDeque<usize>,
    old: VecDeque<usize>,
}

impl FqCodel {
    pub fn new(settings: CodelSettings, salt: u64) -> Self {
        let (flows, places, new, old) = Default::default();
        Self { settings, salt, flows, places, new, old }
    }

    fn place_of(&mut self, bucket: u64) -> usize {
        let index =
            self.places.binary_search_by_key(&bucket, |&(bucket, _)| bucket).unwrap_or_else(|index| {
                self.places.insert(index, (bucket, self.flows.len()));
                self.flows.push(Flow { queue: Codel::new(self.settings), credit: 0, is_listed: false });
                index
            });
        self.places[index].1
    }
}

impl Discipline for FqCodel {
    fn push(&mut self, item: Item) {
        let place = self.place_of(item.bucket(self.salt));
        let flow = &mut self.flows[place];
        flow.queue.push(item);
        if !core::mem::replace(&mut flow.is_listed, true) {
            flow.credit = QUANTUM;
            self.new.push_back(place);
        }
    }

    fn pop(&mut self, now: Nanos, ledger: &mut Ledger) -> Option<Item> {
        loop {
            let is_new = !self.new.is_empty();
            let list = if is_new { &mut self.new } else { &mut self.old };
            let place = *list.front()?;
            let flow = &mut self.flows[place];
            if flow.credit <= 0 {
                flow.credit += QUANTUM;
            } else if let Some(item) = flow.queue.pop(now, ledger) {
                flow.credit -= wire_bytes(item.size) as i64;
                return Some(item);
            } else {
                // A new flow that has run dry waits one round, or it could keep the old ones waiting for ever.
                flow.is_listed = is_new;
            }
            list.pop_front();
            self.old.extend(flow.is_listed.then_some(place));
        }
    }

    /// The head of the longest queue, whose sender then hears of it soonest.
    fn evict(&mut self) -> Option<Item> {
        let &longest =
            self.new.iter().chain(&self.old).max_by_key(|&&place| self.flows[place].queue.bytes)?;
        self.flows[longest].queue.take_head()
    }

    fn drain(&mut self) -> Vec<Item> {
        self.flows.iter_mut().flat_map(|flow| flow.queue.drain()).collect()
    }
}
