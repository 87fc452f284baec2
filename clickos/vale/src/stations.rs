//! A bounded table of the ports on which stations were last heard.

use alloc::vec::Vec;

use click::{CompactSort, Mac, Nanos, SECOND};
use hashbrown::HashTable;

#[derive(Clone, Copy)]
pub struct Station {
    pub mac: Mac,
    pub port: u32,
    pub heard: Nanos,
}

impl Station {
    #[inline]
    pub fn is_fresh(&self, now: Nanos, timeout: Nanos) -> bool {
        now.saturating_sub(self.heard) < timeout
    }
}

/// Stations that have been silent too long stay until it is full.
pub struct Stations {
    table: HashTable<Station>,
    capacity: usize,
    next_sweep: Nanos,
}

#[inline]
fn hash(Mac([a, b, c, d, e, f]): Mac) -> u64 {
    click::scramble(u64::from_le_bytes([a, b, c, d, e, f, 0, 0]))
}

impl Stations {
    pub fn new(capacity: usize) -> Self {
        Self { table: HashTable::new(), capacity, next_sweep: 0 }
    }

    /// A new station is not learnt if there is no room.
    #[inline]
    pub fn learn(&mut self, heard: Station, timeout: Nanos) {
        if let Some(known) = self.table.find_mut(hash(heard.mac), |station| station.mac == heard.mac) {
            *known = heard;
            return;
        }
        if self.table.len() >= self.capacity && heard.heard >= self.next_sweep {
            self.table.retain(|station| station.is_fresh(heard.heard, timeout));
            self.next_sweep = heard.heard.saturating_add(SECOND);
        }
        if self.table.len() < self.capacity {
            self.table.insert_unique(hash(heard.mac), heard, |station| hash(station.mac));
        }
    }

    #[inline]
    pub fn find(&self, mac: Mac) -> Option<Station> {
        self.table.find(hash(mac), |station| station.mac == mac).copied()
    }

    pub fn forget(&mut self, mac: Mac) {
        if let Ok(entry) = self.table.find_entry(hash(mac), |station| station.mac == mac) {
            entry.remove();
        }
    }

    pub fn clear(&mut self) {
        self.table.clear();
    }

    /// Takes over those of another table that are on the first `ports`.
    pub fn inherit(&mut self, old: &mut Self, ports: usize) {
        self.table = core::mem::take(&mut old.table);
        self.table.retain(|station| (station.port as usize) < ports);
    }

    /// The addresses and ports of those that are wanted, in order.
    pub fn list(&self, is_wanted: impl Fn(&&Station) -> bool) -> Vec<(Mac, u32)> {
        let mut stations: Vec<_> =
            self.table.iter().filter(is_wanted).map(|station| (station.mac, station.port)).collect();
        stations.compact_sort();
        stations
    }
}
