//! Longest-prefix match for IPv6, as four steps of IPv4's.

use alloc::collections::BTreeMap;
use core::net::{Ipv4Addr, Ipv6Addr};

use click::Prefix;
use click::args::Prefix6;

use crate::route::PrefixMap;

const WORDS: usize = 4;

/// A map from IPv6 prefixes to numbers. Host bits in a key are ignored.
#[derive(Default)]
pub struct Prefix6Map {
    /// For each 32-bit word of an address, the prefixes that end in it, by the words before it.
    levels: [BTreeMap<u128, Table>; WORDS],
}

#[derive(Default)]
struct Table {
    prefixes: PrefixMap<usize>,
    len: usize,
}

/// The words of `address` before the one at `level`, and that word.
#[inline]
fn split(address: Ipv6Addr, level: usize) -> (u128, Ipv4Addr) {
    let words = address.to_bits() >> (32 * (WORDS - 1 - level));
    (words >> 32, Ipv4Addr::from_bits(words as u32))
}

/// The level where `prefix` ends, the words before that, and the rest.
fn place(prefix: Prefix6) -> (usize, u128, Prefix) {
    let level = prefix.len.saturating_sub(1) / 32;
    let (before, address) = split(prefix.address, level.into());
    (level.into(), before, Prefix { address, len: prefix.len - 32 * level })
}

impl Prefix6Map {
    pub fn insert(&mut self, prefix: Prefix6, value: usize) {
        let (level, before, rest) = place(prefix);
        let table = self.levels[level].entry(before).or_default();
        table.len += usize::from(table.prefixes.insert(rest, value).is_none());
    }

    /// The value of exactly this prefix.
    pub fn get(&self, prefix: Prefix6) -> Option<usize> {
        let (level, before, rest) = place(prefix);
        self.levels[level].get(&before)?.prefixes.get(rest)
    }

    pub fn remove(&mut self, prefix: Prefix6) -> Option<usize> {
        let (level, before, rest) = place(prefix);
        let table = self.levels[level].get_mut(&before)?;
        let removed = table.prefixes.remove(rest)?;
        table.len -= 1;
        if table.len == 0 {
            self.levels[level].remove(&before);
        }
        Some(removed)
    }

    /// The value of the longest prefix that contains `address`.
    pub fn lookup(&self, address: Ipv6Addr) -> Option<usize> {
        (0..WORDS).rev().find_map(|level| {
            let (before, word) = split(address, level);
            self.levels[level].get(&before)?.prefixes.lookup(word)
        })
    }
}
