//! A large route table, expanded so that a lookup is two or three array reads.
//!
//! The first 16 bits of an address index the top table. Its entry is an answer, or names a chunk that the next 8 bits
//! index, and likewise for the last 8 (Gupta, Lin and McKeown, 1998). A [`PrefixMap`] remains the record of the routes.

use alloc::collections::BTreeMap;
use alloc::vec::Vec;
use core::net::Ipv4Addr;

use click::{NextHop, Prefix};

use super::PrefixMap;

const TOP_BITS: u8 = 16;
const TOP: usize = 1 << TOP_BITS;
const CHUNK_BITS: u8 = 8;
const CHUNK: usize = 1 << CHUNK_BITS;
const MAX_CHUNKS: usize = 1 << 17;

/// An entry is one of these two, or the index of a next hop, or `DEEPER` plus the index at which a chunk starts.
const NO_ROUTE: u32 = 0;
const NOT_EXPANDED: u32 = 1;
const DEEPER: u32 = 1 << 31;

/// What the table says of an address.
#[derive(Clone, Copy)]
pub enum Answer {
    Route(NextHop),
    NoRoute,
    /// There was no room for the chunk that it needs.
    Unknown,
}

pub struct DirectTable {
    /// The top table, and then the chunks. It never grows beyond its first capacity.
    entries: Vec<u32>,
    free_chunks: Vec<u32>,
    answers: Vec<Answer>,
    entry_of: BTreeMap<NextHop, u32>,
    /// How many routes it was sized for.
    routes: usize,
}

impl DirectTable {
    /// Takes about 512 bytes at most for each of the `count` routes. None if the memory is not to be had.
    pub fn new<T: Copy>(map: &PrefixMap<T>, count: usize, next_hop: fn(T) -> NextHop) -> Option<Self> {
        let mut entries = Vec::new();
        entries.try_reserve_exact(TOP + (count / 2).min(MAX_CHUNKS) * CHUNK).ok()?;
        entries.resize(TOP, NO_ROUTE);
        let answers = [Answer::NoRoute, Answer::Unknown].into();
        let mut table =
            Self { entries, free_chunks: Vec::new(), answers, entry_of: BTreeMap::new(), routes: count };
        table.refresh(Prefix { address: Ipv4Addr::UNSPECIFIED, len: 0 }, map, next_hop);
        Some(table)
    }

    /// Whether it is still worth keeping for `count` routes. It never forgets a next hop, so those count too.
    pub fn suits(&self, count: usize) -> bool {
        (self.routes / 2..=self.routes * 2).contains(&count) && self.answers.len() <= 4 * self.routes
    }

    /// The prefix to `refresh` after a change to the route for `changed`.
    pub fn region(changed: Prefix) -> Prefix {
        Prefix { len: changed.len.min(TOP_BITS), ..changed }.network()
    }

    /// Expands the routes again for the addresses in `region`.
    pub fn refresh<T: Copy>(&mut self, region: Prefix, map: &PrefixMap<T>, next_hop: fn(T) -> NextHop) {
        let first = (region.address.to_bits() >> TOP_BITS) as usize;
        (first..first + (TOP >> region.len)).for_each(|index| self.clear(index));
        map.for_each_overlapping(region, &mut |prefix, value| {
            let fresh = self.answers.len() as u32;
            let entry = *self.entry_of.entry(next_hop(value)).or_insert(fresh);
            if entry == fresh {
                self.answers.push(Answer::Route(next_hop(value)));
            }
            self.paint(if prefix.len < region.len { region } else { prefix }, entry);
        });
    }

    fn clear(&mut self, index: usize) {
        if let Some(start) = core::mem::replace(&mut self.entries[index], NO_ROUTE).checked_sub(DEEPER) {
            (start as usize..start as usize + CHUNK).for_each(|index| self.clear(index));
            self.free_chunks.push(start);
        }
    }

    /// No longer prefix within `prefix` may have been painted yet.
    fn paint(&mut self, prefix: Prefix, entry: u32) {
        let address = prefix.address.to_bits();
        let (mut index, mut decided) = ((address >> TOP_BITS) as usize, TOP_BITS);
        while prefix.len > decided {
            let Some(start) = self.chunk_at(index) else { return };
            decided += CHUNK_BITS;
            index = start + (address >> (32 - decided)) as usize % CHUNK;
        }
        self.entries[index..][..1 << (decided - prefix.len)].fill(entry);
    }

    /// The start of the chunk below an entry, which is made if need be.
    fn chunk_at(&mut self, index: usize) -> Option<usize> {
        let above = self.entries[index];
        if above >= DEEPER {
            return Some((above - DEEPER) as usize);
        }
        let start = self.free_chunks.pop().map_or(self.entries.len(), |start| start as usize);
        if start + CHUNK > self.entries.capacity() {
            self.entries[index] = NOT_EXPANDED;
            return None;
        }
        self.entries.resize(self.entries.len().max(start + CHUNK), above);
        self.entries[start..][..CHUNK].fill(above);
        self.entries[index] = DEEPER + start as u32;
        Some(start)
    }

    /// Replaces each address with the entry that [`answer`](Self::answer) continues from.
    ///
    /// The loop is short and has no branch that depends on the table, so the processor waits for the memory of many
    /// addresses at once.
    #[inline]
    pub fn begin(&self, addresses: &mut [u32]) {
        for address in addresses {
            let top = (*address >> TOP_BITS) as usize;
            let entry = self.entries[top];
            let below = (entry & !DEEPER) as usize + (*address >> CHUNK_BITS) as usize % CHUNK;
            *address = self.entries[core::hint::select_unpredictable(entry >= DEEPER, below, top)];
        }
    }

    #[inline]
    pub fn answer(&self, address: Ipv4Addr, mut entry: u32) -> Answer {
        if entry >= DEEPER {
            entry = self.entries[(entry - DEEPER) as usize + address.to_bits() as usize % CHUNK];
        }
        self.answers[entry as usize]
    }
}
