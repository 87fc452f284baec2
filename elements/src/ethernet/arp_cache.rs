//! What is known of the neighbours' addresses, and the packets that wait for one.
//!
//! Ages count in whole milliseconds, as Click's do.

use alloc::collections::{BTreeMap, VecDeque};
use alloc::format;
use alloc::string::String;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::net::Ipv4Addr;

use click::args::Interval;
use click::{Batch, CompactSort, MILLISECOND, Mac, Nanos, Packet, SECOND};

use crate::support::show;

/// However many packets ask for it, queries for one address are at least this far apart.
const QUERY_GAP: Nanos = 100 * MILLISECOND;
/// After so many queries without an answer, the gap is `LONG_QUERY_GAP`, unless the policy is to give up.
const EAGER_QUERIES: u8 = 10;
const LONG_QUERY_GAP: Nanos = 2 * SECOND;
/// How often a query is repeated when no packet asks for it.
const RETRY: Nanos = SECOND;

/// With fewer entries than this, those that no longer matter stay until a sweep.
const CROWD: usize = 1024;
/// Without a limit of its own, a table of this size loses its older half.
const MOST_ENTRIES: usize = 1 << 17;

pub const NEVER: Nanos = Nanos::MAX;

/// A limit is at least 1, and the largest value stands for none.
#[derive(Clone, Copy)]
pub struct Policy {
    packets: usize,
    packets_per_entry: usize,
    entries: usize,
    /// How many packets stay when one too many comes.
    packets_kept: usize,
    lifetime: Nanos,
    pub give_up: Nanos,
}

/// An argument for which 0 means no limit.
pub fn limit<T: Default + PartialEq>(argument: T, unlimited: T) -> T {
    if argument == T::default() { unlimited } else { argument }
}

impl Policy {
    pub fn new(
        capacity: usize,
        entry_packet_capacity: usize,
        entry_capacity: usize,
        slim_factor: usize,
        timeout: Interval,
    ) -> Result<Self, String> {
        let shed = capacity.checked_div(slim_factor).ok_or("CAPACITY_SLIM_FACTOR cannot be zero")?;
        Ok(Self {
            packets: limit(capacity, usize::MAX),
            packets_per_entry: limit(entry_packet_capacity, usize::MAX),
            entries: limit(entry_capacity, usize::MAX),
            packets_kept: (capacity - shed).saturating_sub(1),
            lifetime: limit(timeout.0, NEVER),
            give_up: NEVER,
        })
    }

    /// The times of the latest sweep for expired entries, and of the next. They are Click's.
    fn sweeps_around(&self, now: Nanos) -> (Nanos, Nanos) {
        let first = self.lifetime / SECOND * SECOND;
        let Some(elapsed) = now.checked_sub(first) else { return (0, first) };
        let period = first.saturating_add(SECOND);
        let latest = now - elapsed % period;
        (latest, latest.saturating_add(period))
    }
}

fn whole_milliseconds(time: Nanos) -> Nanos {
    time - time % MILLISECOND
}

struct Entry {
    /// The last answer, which is of use only while `is_answered`.
    mac: Mac,
    is_answered: bool,
    /// Since the last answer.
    queries: u8,
    /// When it was answered, or first asked for. Each packet that waits keeps it from expiring.
    since: Nanos,
    /// Orders the entries from the oldest, where `since` ties.
    rank: i64,
    queried: Nanos,
    waiting_since: Nanos,
    waiting: VecDeque<Packet>,
}

impl Entry {
    fn seniority(&self) -> (Nanos, i64) {
        (self.since, self.rank)
    }

    fn expiry(&self, policy: &Policy) -> Nanos {
        (self.since + MILLISECOND).saturating_add(policy.lifetime)
    }

    fn is_usable(&self, now: Nanos, policy: &Policy) -> bool {
        self.is_answered && now < self.expiry(policy)
    }

    fn next_query(&self, policy: &Policy) -> Nanos {
        match self.queries {
            0 => 0,
            EAGER_QUERIES.. if policy.give_up == NEVER => whole_milliseconds(self.queried) + LONG_QUERY_GAP,
            _ => whole_milliseconds(self.queried) + QUERY_GAP,
        }
    }
}

/// A station's address, which may be used without asking again before `fresh_until`.
#[derive(Clone, Copy)]
pub struct Known {
    pub mac: Mac,
    pub fresh_until: Nanos,
}

/// Methods that give up on packets move them to `lost`.
pub struct ArpCache {
    pub policy: Policy,
    /// Sorted. These never age, and stand behind `entries`.
    pub neighbours: Arc<[(Ipv4Addr, Mac)]>,
    entries: BTreeMap<Ipv4Addr, Entry>,
    next_rank: i64,
    waiting: usize,
    swept: Nanos,
    crowded_at: usize,
    /// How many packets it has given up on.
    pub drops: u64,
}

impl ArpCache {
    pub fn new(policy: Policy, neighbours: Arc<[(Ipv4Addr, Mac)]>) -> Self {
        let entries = BTreeMap::new();
        Self { policy, neighbours, entries, next_rank: 0, waiting: 0, swept: 0, crowded_at: CROWD, drops: 0 }
    }

    pub fn take_over(&mut self, old: &mut Self) {
        self.entries = core::mem::take(&mut old.entries);
        self.waiting = core::mem::take(&mut old.waiting);
        (self.next_rank, self.swept, self.drops) = (old.next_rank, old.swept, old.drops);
    }

    /// How many packets wait.
    pub fn waiting(&self) -> usize {
        self.waiting
    }

    fn neighbour(&self, address: Ipv4Addr) -> Option<Mac> {
        let index = self.neighbours.binary_search_by_key(&address, |&(address, _)| address).ok()?;
        Some(self.neighbours[index].1)
    }

    /// An answer stops being fresh at the age of `poll_after`.
    pub fn lookup(&self, address: Ipv4Addr, now: Nanos, poll_after: Nanos) -> Option<Known> {
        match self.entries.get(&address) {
            Some(entry) if entry.is_usable(now, &self.policy) => {
                let poll = entry.since.saturating_add(poll_after).max(entry.next_query(&self.policy));
                Some(Known { mac: entry.mac, fresh_until: poll.min(entry.expiry(&self.policy)) })
            }
            Some(entry) if !entry.waiting.is_empty() => None,
            _ => self.neighbour(address).map(|mac| Known { mac, fresh_until: NEVER }),
        }
    }

    /// Whether a query for `address` may be sent now. If so, it is taken to be.
    pub fn claim_query(&mut self, address: Ipv4Addr, now: Nanos) -> bool {
        let entry = self.entries.get_mut(&address).filter(|entry| now >= entry.next_query(&self.policy));
        entry.map(|entry| (entry.queried, entry.queries) = (now, entry.queries.saturating_add(1))).is_some()
    }

    fn retain(&mut self, lost: &mut Batch, keeps: &dyn Fn(&Entry, &Policy) -> bool) {
        self.entries.retain(|_, entry| {
            keeps(entry, &self.policy) || {
                self.waiting -= entry.waiting.len();
                lost.extend(entry.waiting.drain(..));
                false
            }
        });
    }

    fn remove_expired(&mut self, at: Nanos, lost: &mut Batch) {
        self.retain(lost, &|entry, policy| at < entry.expiry(policy));
    }

    /// Makes up for the sweeps that were due. Coming before each change, this spares an idle table a timer.
    pub fn catch_up(&mut self, now: Nanos, lost: &mut Batch) {
        let (latest, _) = self.policy.sweeps_around(now);
        if core::mem::replace(&mut self.swept, latest) < latest {
            self.remove_expired(latest, lost);
        }
    }

    fn keep_youngest(&mut self, count: usize, lost: &mut Batch) {
        let mut ages: Vec<_> = self.entries.values().map(Entry::seniority).collect();
        let Some(last_to_go) = ages.len().checked_sub(count + 1) else { return };
        let boundary = *ages.select_nth_unstable(last_to_go).1;
        self.retain(lost, &|entry, _| entry.seniority() > boundary);
    }

    fn make_room(&mut self, now: Nanos, lost: &mut Batch) {
        if self.entries.len() >= self.policy.entries {
            self.remove_expired(now, lost);
            self.keep_youngest(self.policy.entries - 1, lost);
        } else if self.entries.len() >= self.crowded_at {
            self.retain(lost, &|entry, policy| {
                entry.is_usable(now, policy) || !entry.waiting.is_empty() || now < entry.next_query(policy)
            });
            if self.policy.entries == usize::MAX && self.entries.len() > MOST_ENTRIES / 2 {
                self.keep_youngest(MOST_ENTRIES / 2, lost);
            }
            self.crowded_at = CROWD.max(2 * self.entries.len());
        }
    }

    fn entry(&mut self, address: Ipv4Addr, now: Nanos, lost: &mut Batch) -> &mut Entry {
        if !self.entries.contains_key(&address) {
            self.make_room(now, lost);
        }
        self.next_rank += 1;
        self.entries.entry(address).or_insert(Entry {
            mac: Mac::BROADCAST,
            is_answered: false,
            queries: 0,
            since: whole_milliseconds(now),
            rank: self.next_rank,
            queried: 0,
            waiting_since: 0,
            waiting: VecDeque::new(),
        })
    }

    /// Packets that wait for `address` stay until `release`.
    pub fn learn(&mut self, address: Ipv4Addr, mac: Mac, now: Nanos, lost: &mut Batch) {
        let rank = self.next_rank + 1;
        let entry = self.entry(address, now, lost);
        (entry.mac, entry.is_answered, entry.queries) = (mac, mac != Mac::BROADCAST, 0);
        (entry.since, entry.rank) = (whole_milliseconds(now), rank);
    }

    /// Takes out the packets that wait for `address`, if it has been answered.
    pub fn release(&mut self, address: Ipv4Addr) -> VecDeque<Packet> {
        let entry = self.entries.get_mut(&address).filter(|entry| entry.is_answered);
        let released = entry.map(|entry| core::mem::take(&mut entry.waiting)).unwrap_or_default();
        self.waiting -= released.len();
        released
    }

    /// Keeps `packet` until `address` is known. False if too many wait for that address.
    pub fn hold(&mut self, address: Ipv4Addr, packet: Packet, now: Nanos, lost: &mut Batch) -> bool {
        let (policy, rank) = (self.policy, self.next_rank + 1);
        let entry = self.entry(address, now, lost);
        entry.is_answered = false;
        if now >= entry.expiry(&policy) {
            (entry.since, entry.rank) = (whole_milliseconds(now - policy.lifetime), -rank);
        }
        if entry.waiting.len() >= policy.packets_per_entry {
            lost.push(packet);
            return false;
        }
        if self.waiting >= policy.packets {
            self.shed(now, lost);
        }
        let entry = self.entry(address, now, lost);
        if entry.waiting.is_empty() {
            entry.waiting_since = now;
        }
        entry.waiting.push_back(packet);
        self.waiting += 1;
        true
    }

    /// Gives up on the packets of the oldest entries.
    fn shed(&mut self, now: Nanos, lost: &mut Batch) {
        self.remove_expired(now, lost);
        let mut entries: Vec<_> =
            self.entries.values_mut().filter(|entry| !entry.waiting.is_empty()).collect();
        entries.compact_sort_by_key(|entry| entry.seniority());
        for entry in entries {
            let count = entry.waiting.len().min(self.waiting.saturating_sub(self.policy.packets_kept));
            lost.extend(entry.waiting.drain(..count));
            self.waiting -= count;
        }
    }

    /// The packet that has waited for `address` for the shortest time.
    pub fn newest(&self, address: Ipv4Addr) -> Option<&Packet> {
        self.entries.get(&address)?.waiting.back()
    }

    fn remove(&mut self, address: Ipv4Addr, lost: &mut Batch) {
        if let Some(entry) = self.entries.remove(&address) {
            self.waiting -= entry.waiting.len();
            lost.extend(entry.waiting);
        }
    }

    pub fn delete(&mut self, address: Ipv4Addr, lost: &mut Batch) {
        self.remove(address, lost);
        if self.neighbour(address).is_some() {
            self.neighbours =
                self.neighbours.iter().copied().filter(|&(other, _)| other != address).collect();
        }
    }

    pub fn clear(&mut self, lost: &mut Batch) {
        self.retain(lost, &|_, _| false);
        self.neighbours = Arc::default();
    }

    /// The addresses that packets wait for, with the times at which to ask again and to give up.
    fn deadlines(&self) -> impl Iterator<Item = (Ipv4Addr, Nanos, Nanos)> {
        let give_up = self.policy.give_up;
        let all = self.entries.iter().take_while(move |_| give_up != NEVER);
        all.filter(|(_, entry)| !entry.waiting.is_empty()).map(move |(&address, entry)| {
            let retry = if entry.queries == 0 { 0 } else { entry.queried + RETRY };
            (address, retry, entry.waiting_since.saturating_add(give_up))
        })
    }

    /// When there is next something to do for the packets that wait.
    pub fn next_deadline(&self, now: Nanos) -> Option<Nanos> {
        let sweep = (self.policy.lifetime != NEVER).then(|| self.policy.sweeps_around(now).1);
        let deadlines = self.deadlines().map(|(_, retry, give_up)| retry.min(give_up));
        (self.waiting > 0).then(|| deadlines.chain(sweep).min())?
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
                && !entry.is_usable(now, &self.policy)
                && self.neighbour(address).is_some()
        };
        let mut entries: Vec<_> =
            self.entries.iter().filter(|&(&address, entry)| !is_hidden(address, entry)).collect();
        entries.compact_sort_by_key(|(_, entry)| entry.seniority());
        let line = |address, usable: bool, mac, age| {
            format!("{address} {} {mac} {}\n", u8::from(usable), show::timestamp(age))
        };
        let planned = self
            .neighbours
            .iter()
            .filter(|(address, _)| self.entries.get(address).is_none_or(|entry| is_hidden(*address, entry)));
        let learned = entries.into_iter().map(|(&address, entry)| {
            let age = whole_milliseconds(now).saturating_sub(entry.since);
            line(address, entry.is_usable(now, &self.policy), entry.mac, age)
        });
        planned.map(|&(address, mac)| line(address, true, mac, 0)).chain(learned).collect()
    }
}
