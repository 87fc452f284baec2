//! What an IP6NDSolicitor knows of its neighbours, and the packets that wait for one.

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::net::Ipv6Addr;

use click::{Batch, CompactSort, Mac, Nanos, Packet, SECOND};

use super::print::Shown;

const ASK_AGAIN_AFTER: Nanos = 60 * SECOND;
const LIFETIME: Nanos = 120 * SECOND;

/// Apart, so that packets for absent addresses cannot push out the neighbours that answer.
const MOST_KNOWN: usize = 16_384;
const MOST_WANTED: usize = 1024;

type SortKey = (u64, u64);

enum State {
    /// With the latest packet for it.
    Wanted(Packet),
    Known {
        mac: Mac,
        is_stale: bool,
    },
}

struct Entry {
    state: State,
    /// When it was last answered or asked for.
    since: Nanos,
    /// Orders the entries by when they were made.
    rank: u64,
}

impl Entry {
    fn is_wanted(&self) -> bool {
        matches!(self.state, State::Wanted(_))
    }
}

/// Methods that give up on packets move them to `lost`.
#[derive(Default)]
pub struct Neighbours {
    entries: BTreeMap<Ipv6Addr, Entry>,
    wanted: usize,
    next_rank: u64,
}

impl Neighbours {
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// A neighbour's Ethernet address, and whether it is time to ask for it again.
    #[inline]
    pub fn lookup(&self, address: Ipv6Addr) -> Option<(Mac, bool)> {
        match self.entries.get(&address)?.state {
            State::Known { mac, is_stale } => Some((mac, is_stale)),
            State::Wanted(_) => None,
        }
    }

    /// Notes that a known neighbour has been asked again.
    pub fn note_asked(&mut self, address: Ipv6Addr) {
        if let Some(Entry { state: State::Known { is_stale, .. }, .. }) = self.entries.get_mut(&address) {
            *is_stale = false;
        }
    }

    /// Keeps `packet` until `address` is known, in the place of any earlier one.
    pub fn hold(&mut self, address: Ipv6Addr, packet: Packet, now: Nanos, lost: &mut Batch) {
        let rank = self.entries.get(&address).map_or(self.next_rank, |old| old.rank);
        self.next_rank += 1;
        lost.extend(self.remove(address));
        if self.wanted == MOST_WANTED {
            self.shed(true, lost);
        }
        self.entries.insert(address, Entry { state: State::Wanted(packet), since: now, rank });
        self.wanted += 1;
    }

    /// Takes an answer, if it was ever asked for, and returns the packet that waited for it.
    pub fn learn(&mut self, address: Ipv6Addr, mac: Mac, now: Nanos, lost: &mut Batch) -> Option<Packet> {
        let rank = self.entries.get(&address)?.rank;
        let waiting = self.remove(address);
        if self.entries.len() - self.wanted == MOST_KNOWN {
            self.shed(false, lost);
        }
        self.entries
            .insert(address, Entry { state: State::Known { mac, is_stale: false }, since: now, rank });
        waiting
    }

    fn remove(&mut self, address: Ipv6Addr) -> Option<Packet> {
        let State::Wanted(packet) = self.entries.remove(&address)?.state else { return None };
        self.wanted -= 1;
        Some(packet)
    }

    /// The addresses of the entries that have a key, in the order of those.
    fn sorted(&self, key: &dyn Fn(Ipv6Addr, &Entry) -> Option<SortKey>) -> Vec<Ipv6Addr> {
        let mut keyed: Vec<_> = self
            .entries
            .iter()
            .filter_map(|(&address, entry)| Some((key(address, entry)?, address)))
            .collect();
        keyed.compact_sort();
        keyed.into_iter().map(|(_, address)| address).collect()
    }

    /// Forgets the older half of the wanted addresses, or of the known ones.
    fn shed(&mut self, wanted: bool, lost: &mut Batch) {
        let by_age =
            self.sorted(&|_, entry| (entry.is_wanted() == wanted).then_some((entry.since, entry.rank)));
        lost.extend(by_age[..by_age.len() / 2].iter().filter_map(|&address| self.remove(address)));
    }

    /// Forgets the entries that have expired, and marks those to ask for again.
    pub fn sweep(&mut self, now: Nanos, lost: &mut Batch) {
        let mut expired = Vec::new();
        for (&address, entry) in &mut self.entries {
            let age = now.saturating_sub(entry.since);
            if age > LIFETIME {
                expired.push(address);
            } else if let State::Known { is_stale, .. } = &mut entry.state {
                *is_stale = age > ASK_AGAIN_AFTER;
            }
        }
        lost.extend(expired.into_iter().filter_map(|address| self.remove(address)));
    }

    /// In Click's order: by the sum of the address's first and last bytes, and then from the newest.
    pub fn table(&self) -> String {
        let addresses = self.sorted(&|address, entry| {
            let [first, .., last] = address.octets();
            Some((first.wrapping_add(last).into(), u64::MAX - entry.rank))
        });
        let line = |address| {
            let mac = self.lookup(address).map(|(mac, _)| mac);
            format!("{} {} {}\n", Shown(address), u8::from(mac.is_some()), mac.unwrap_or_default())
        };
        addresses.into_iter().map(line).collect()
    }
}
