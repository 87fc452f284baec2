//! Finding the flow that must make way in a full table.

use alloc::collections::BinaryHeap;
use core::cmp::Reverse;

use super::lifetime::Millis;
use super::table::{Slot, has_memory_for};

#[derive(Clone, Copy)]
pub struct Deadlines {
    pub guarantee: Millis,
    pub expiry: Millis,
}

/// A time and a slot, the earliest greatest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[repr(C, packed(4))]
struct Entry(Reverse<Millis>, Reverse<Slot>);

impl Entry {
    fn new(time: Millis, slot: Slot) -> Self {
        Self(Reverse(time), Reverse(slot))
    }

    fn time(self) -> Millis {
        self.0.0
    }

    fn slot(self) -> Slot {
        self.1.0
    }
}

/// The flows by their deadlines. Packets put deadlines off without telling it, so an entry's time is only the
/// earliest possible, and is corrected when it comes to the top. A flow whose deadline comes nearer is entered again.
pub struct Order {
    /// By the end of the guarantee.
    guaranteed: BinaryHeap<Entry>,
    /// By expiry.
    unprotected: BinaryHeap<Entry>,
    /// Either heap has memory for this many entries.
    room: usize,
}

impl Order {
    /// None if there is no memory for it.
    pub fn new(count: usize, slots: impl Iterator<Item = Slot>) -> Option<Self> {
        let room = count + count / 2 + 16;
        has_memory_for(2 * room * size_of::<Entry>()).then(|| {
            let [mut guaranteed, unprotected] = [(); 2].map(|()| BinaryHeap::with_capacity(room));
            slots.for_each(|slot| guaranteed.push(Entry::new(0, slot)));
            Self { guaranteed, unprotected, room }
        })
    }

    /// False if stale entries have filled it, and it must be made anew.
    pub fn enter(&mut self, slot: Slot) -> bool {
        let has_room = self.guaranteed.len() + self.unprotected.len() < self.room;
        if has_room {
            self.guaranteed.push(Entry::new(0, slot));
        }
        has_room
    }

    /// Of the flows whose guarantee is over, the first to expire, and when. A free slot has no deadlines.
    pub fn weakest(
        &mut self,
        now: Millis,
        deadlines: &dyn Fn(Slot) -> Option<Deadlines>,
    ) -> Option<(Millis, Slot)> {
        while let Some(&entry) = self.guaranteed.peek().filter(|entry| entry.time() <= now) {
            self.guaranteed.pop();
            self.file(entry.slot(), deadlines(entry.slot()), now);
        }
        loop {
            let entry = *self.unprotected.peek()?;
            let (slot, actual) = (entry.slot(), deadlines(entry.slot()));
            if actual.is_some_and(|actual| actual.guarantee <= now && actual.expiry == entry.time()) {
                return Some((entry.time(), slot));
            }
            self.unprotected.pop();
            self.file(slot, actual, now);
        }
    }

    fn file(&mut self, slot: Slot, deadlines: Option<Deadlines>, now: Millis) {
        match deadlines {
            Some(Deadlines { guarantee, .. }) if guarantee > now => {
                self.guaranteed.push(Entry::new(guarantee, slot))
            }
            Some(Deadlines { expiry, .. }) => self.unprotected.push(Entry::new(expiry, slot)),
            None => {}
        }
    }
}
