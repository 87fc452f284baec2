//! What an ARPQuerier knows of its neighbours, and the packets that wait for one.

use alloc::collections::{BTreeMap, VecDeque};
use alloc::format;
use alloc::string::String;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::net::Ipv4Addr;

use click::{Batch, MILLISECOND, Mac, Nanos, Packet, SECOND};

use crate::support::show;

/// However many packets ask for it, queries for one address are at least this far apart.
const QUERY_GAP: Nanos = 100 * MILLISECOND;
/// How often a query is repeated when no packet asks for it.
const RETRY: Nanos = SECOND;

pub const NEVER: Nanos = Nanos::MAX;

/// A limit is at least 1, and the largest value stands for none.
pub struct Policy {
    pub packets: usize,
    pub packets_per_entry: usize,
    pub entries: usize,
    pub lifetime: Nanos,
    pub poll_after: Nanos,
    pub give_up: Nanos,
}

#[derive(Default)]
struct Entry {
    mac: Option<Mac>,
    /// When it was last answered or, while packets wait, when they began to.
    since: Nanos,
    /// Orders the entries from the oldest, where `since` may tie.
    rank: u64,
    queried: Option<Nanos>,
    waiting: VecDeque<Packet>,
}

impl Entry {
    fn matters(&self, now: Nanos, lifetime: Nanos) -> bool {
        let until = if self.mac.is_some() {
            self.since.saturating_add(lifetime)
        } else {
            self.after_query(QUERY_GAP)
        };
        now < until || !self.waiting.is_empty()
    }

    fn after_query(&self, gap: Nanos) -> Nanos {
        self.queried.map_or(0, |queried| queried.saturating_add(gap))
    }
}

/// A station's address, which may be used without asking again before `fresh_until`.
#[derive(Clone, Copy)]
pub struct Known {
    pub mac: Mac,
    pub fresh_until: Nanos,
}

/// Methods that give up on packets move them to `lost`.
pub struct ArpTable {
    policy: Policy,
    /// Sorted. These never age, and stand behind `entries`.
    neighbours: Arc<[(Ipv4Addr, Mac)]>,
    entries: BTreeMap<Ipv4Addr, Entry>,
    next_rank: u64,
    waiting: usize,
}

impl ArpTable {
    pub fn new(policy: Policy, neighbours: Arc<[(Ipv4Addr, Mac)]>) -> Self {
        Self { policy, neighbours, entries: BTreeMap::new(), next_rank: 0, waiting: 0 }
    }

    pub fn take_over(&mut self, old: &mut Self) {
        self.entries = core::mem::take(&mut old.entries);
        (self.next_rank, self.waiting) = (old.next_rank, core::mem::take(&mut old.waiting));
    }

    /// How many packets wait.
    pub fn waiting(&self) -> usize {
        self.waiting
    }

    fn neighbour(&self, address: Ipv4Addr) -> Option<Mac> {
        let index = self.neighbours.binary_search_by_key(&address, |&(address, _)| address).ok()?;
        Some(self.neighbours[index].1)
    }

    fn learned(&self, entry: &Entry, now: Nanos) -> Option<Known> {
        let expiry = entry.since.saturating_add(self.policy.lifetime);
        let poll = entry.since.saturating_add(self.policy.poll_after).max(entry.after_query(QUERY_GAP));
        entry.mac.filter(|_| now < expiry).map(|mac| Known { mac, fresh_until: poll.min(expiry) })
    }

    pub fn lookup(&self, address: Ipv4Addr, now: Nanos) -> Option<Known> {
        match self.entries.get(&address) {
            Some(entry) if !entry.waiting.is_empty() => None,
            entry => entry
                .and_then(|entry| self.learned(entry, now))
                .or_else(|| self.neighbour(address).map(|mac| Known { mac, fresh_until: NEVER })),
        }
    }

    /// Whether a query for `address` may be sent now. If so, it is taken to be.
    pub fn claim_query(&mut self, address: Ipv4Addr, now: Nanos) -> bool {
        let entry = self.entries.get_mut(&address).filter(|entry| now >= entry.after_query(QUERY_GAP));
        entry.map(|entry| entry.queried = Some(now)).is_some()
    }

    /// Starts the entry for `address` afresh, and returns the one that it replaces.
    fn renew(&mut self, address: Ipv4Addr, mac: Option<Mac>, now: Nanos, lost: &mut Batch) -> Option<Entry> {
        let old = self.entries.remove(&address);
        // Sweeping as the table doubles bounds it without a timer.
        if old.is_none() && self.entries.len().is_power_of_two() {
            let lifetime = self.policy.lifetime;
            self.entries.retain(|_, entry| entry.matters(now, lifetime));
        }
        while self.entries.len() >= self.policy.entries {
            let Some((&oldest, _)) = self.entries.iter().min_by_key(|(_, entry)| entry.rank) else { break };
            self.remove(oldest, lost);
        }
        self.next_rank += 1;
        self.entries.insert(address, Entry { mac, since: now, rank: self.next_rank, ..Entry::default() });
        old
    }

    /// Returns the packets that waited for `address`.
    pub fn learn(&mut self, address: Ipv4Addr, mac: Mac, now: Nanos, lost: &mut Batch) -> VecDeque<Packet> {
        let released = self.renew(address, Some(mac), now, lost).unwrap_or_default().waiting;
        self.waiting -= released.len();
        released
    }

    /// Keeps `packet` until `address` is known.
    pub fn hold(&mut self, address: Ipv4Addr, packet: Packet, now: Nanos, lost: &mut Batch) {
        if self.entries.get(&address).is_none_or(|entry| entry.mac.is_some()) {
            self.renew(address, None, now, lost);
        }
        if self.waiting >= self.policy.packets {
            self.shed(lost);
        }
        let entry = self.entries.entry(address).or_default();
        if entry.waiting.len() >= self.policy.packets_per_entry {
            return lost.push(packet);
        }
        if entry.waiting.is_empty() {
            entry.since = now;
        }
        entry.waiting.push_back(packet);
        self.waiting += 1;
    }

    /// Gives up on the older half of the packets, as Click does.
    fn shed(&mut self, lost: &mut Batch) {
        let keep = (self.policy.packets - 1) / 2;
        let mut entries: Vec<_> =
            self.entries.values_mut().filter(|entry| !entry.waiting.is_empty()).collect();
        entries.sort_unstable_by_key(|entry| entry.rank);
        for entry in entries {
            let count = entry.waiting.len().min(self.waiting - keep);
            lost.extend(entry.waiting.drain(..count));
            self.waiting -= count;
        }
    }

    /// The packet that has waited for `address` for the shortest time.
    pub fn newest(&self, address: Ipv4Addr) -> Option<&Packet> {
        self.entries.get(&address)?.waiting.back()
    }

    fn remove(&mut self, address: Ipv4Addr, lost: &mut Batch) {
        let waiting = self.entries.remove(&address).unwrap_or_default().waiting;
        self.waiting -= waiting.len();
        lost.extend(waiting);
    }

    pub fn delete(&mut self, address: Ipv4Addr, lost: &mut Batch) {
        self.remove(address, lost);
        if self.neighbour(address).is_some() {
            self.neighbours =
                self.neighbours.iter().copied().filter(|&(other, _)| other != address).collect();
        }
    }

    pub fn clear(&mut self, lost: &mut Batch) {
        lost.extend(core::mem::take(&mut self.entries).into_values().flat_map(|entry| entry.waiting));
        self.neighbours = Arc::default();
        self.waiting = 0;
    }

    /// The addresses that packets wait for, with the times at which to ask again and to give up.
    fn deadlines(&self) -> impl Iterator<Item = (Ipv4Addr, Nanos, Nanos)> {
        let give_up = self.policy.give_up;
        let unanswered =
            self.entries.iter().filter(move |(_, entry)| give_up != NEVER && !entry.waiting.is_empty());
        unanswered.map(move |(&address, entry)| {
            (address, entry.after_query(RETRY), entry.since.saturating_add(give_up))
        })
    }

    /// When `expire` next has work.
    pub fn next_deadline(&self) -> Option<Nanos> {
        (self.waiting > 0).then(|| self.deadlines().map(|(_, retry, give_up)| retry.min(give_up)).min())?
    }

    /// Gives up where it is time to, and returns the addresses to ask for again.
    pub fn expire(&mut self, now: Nanos, lost: &mut Batch) -> Vec<Ipv4Addr> {
        let mut again = Vec::new();
        for (address, retry, give_up) in self.deadlines().collect::<Vec<_>>() {
            if now >= give_up {
                self.remove(address, lost);
            } else if now >= retry {
                again.push(address);
            }
        }
        again
    }

    /// A line for each station, oldest first: IP address, 1 if it is usable, Ethernet address, and age.
    pub fn lines(&self, now: Nanos) -> Vec<String> {
        let is_hidden = |address, entry: &Entry| {
            entry.waiting.is_empty()
                && self.learned(entry, now).is_none()
                && self.neighbour(address).is_some()
        };
        let mut entries: Vec<_> =
            self.entries.iter().filter(|&(&address, entry)| !is_hidden(address, entry)).collect();
        entries.sort_unstable_by_key(|(_, entry)| entry.rank);
        let line = |address, usable: bool, mac, age| {
            format!("{address} {} {mac} {}\n", u8::from(usable), show::timestamp(age))
        };
        let planned = self
            .neighbours
            .iter()
            .filter(|(address, _)| self.entries.get(address).is_none_or(|entry| is_hidden(*address, entry)));
        let learned = entries.into_iter().map(|(&address, entry)| {
            let usable = self.learned(entry, now).is_some();
            line(address, usable, entry.mac.unwrap_or(Mac::BROADCAST), now.saturating_sub(entry.since))
        });
        planned.map(|&(address, mac)| line(address, true, mac, 0)).chain(learned).collect()
    }
}
