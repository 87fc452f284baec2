//! Guests that go to another worker with their nodes.

use click::{Nanos, Tag};

use super::{Guest, Remotes, TICK};
use crate::worker::Worker;

pub struct LentGuests {
    guests: Vec<(usize, Guest)>,
    congestion: Vec<(usize, Tag)>,
}

impl Remotes {
    /// Gives up the guests of `nodes`.
    pub fn lend(&mut self, nodes: impl Iterator<Item = usize>) -> LentGuests {
        let guests = nodes.filter_map(|node| self.guests.remove_entry(&node)).collect();
        self.active.retain(|node| self.guests.contains_key(node));
        LentGuests { guests, congestion: Vec::new() }
    }

    pub fn borrow(&mut self, lent: LentGuests) {
        self.are_borrowed = true;
        self.take_in(lent, 0);
    }

    pub fn give_back(&mut self) -> LentGuests {
        let Self { guests, congestion, .. } = std::mem::take(self);
        LentGuests { guests: guests.into_iter().collect(), congestion }
    }

    pub fn take_in(&mut self, lent: LentGuests, wall: Nanos) {
        for (node, mut guest) in lent.guests {
            guest.is_active = false;
            self.guests.insert(node, guest);
            self.rouse(node);
            self.next_tick.get_or_insert(wall + TICK);
        }
        self.behind.extend(lent.congestion.iter().map(|&(node, _)| node));
        self.congestion.extend(lent.congestion);
    }

    /// Whether a guest is behind. Then the fabric is not what limits the lab, and flows and guests must be held.
    pub fn are_congested(&self) -> bool {
        !self.behind.is_empty()
    }

    pub fn has_netmap(&self) -> bool {
        !self.netmap.is_empty()
    }
}

impl Worker {
    /// As `exchange`, during a stint. It never sleeps, and leaves the watch for guests that hang until afterwards.
    #[inline]
    pub(in crate::worker) fn exchange_in_stint(&mut self, wall: Nanos) {
        if self.remotes.xen.is_some() && wall >= self.remotes.next_look {
            self.glance(wall, None);
        }
        if self.polls_guests() {
            self.poll_guests();
        }
    }
}
