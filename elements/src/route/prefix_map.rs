//! Longest-prefix match.
//!
//! This is a tree bitmap (Eatherton, Varghese and Dittia, 2004). A node decides six bits of the address, and keeps its
//! prefixes and children in dense arrays that bitmaps index, so memory grows with the prefixes alone. A /24 is four
//! nodes deep, and a /32 six.

use alloc::vec::Vec;
use core::net::Ipv4Addr;

use click::Prefix;

const STRIDE: u8 = 6;
const EVERYTHING: Prefix = Prefix { address: Ipv4Addr::UNSPECIFIED, len: 0 };

/// For each value of a node's six bits, the slots of the prefixes that match it.
static MATCHING: [u128; 64] = {
    let mut table = [0; 64];
    let mut bits = 0;
    while bits < 64 {
        let mut slot = 64 + bits;
        while slot > 1 {
            table[bits] |= 1 << slot;
            slot /= 2;
        }
        bits += 1;
    }
    table
};

/// A map from IPv4 prefixes that finds the longest one to contain an address. Host bits in a key are ignored.
///
/// It allocates nothing while it is empty or holds only `0.0.0.0/0`.
#[derive(Clone)]
pub struct PrefixMap<T: Copy> {
    default: Option<T>,
    root: Node<T>,
}

#[derive(Clone)]
struct Node<T> {
    /// The prefix that ends with the `n` bits `b` in this node has slot `2^n + b`, so longer ones come higher.
    slots: u128,
    branches: u64,
    values: Vec<T>,
    children: Vec<Node<T>>,
}

/// What is left of a prefix below some node: `len` bits, at the top of `bits`.
#[derive(Clone, Copy)]
struct Key {
    bits: u32,
    len: u8,
}

impl Key {
    fn of(prefix: Prefix) -> Self {
        Self { bits: prefix.address.to_bits(), len: prefix.len.min(32) }
    }

    /// Its slot, if it ends in this node.
    fn slot(self) -> Option<u32> {
        (self.len <= STRIDE).then(|| (64 + branch_of(self.bits)) >> (STRIDE - self.len))
    }

    fn below(self) -> Self {
        Self { bits: self.bits << STRIDE, len: self.len - STRIDE }
    }
}

#[inline]
fn branch_of(bits: u32) -> u32 {
    bits >> (32 - STRIDE)
}

/// Where the item for `bit` is in the array that `bitmap` indexes; or, as the error, where it would go.
#[inline]
fn locate(bitmap: u128, bit: u32) -> Result<usize, usize> {
    let index = (bitmap & ((1 << bit) - 1)).count_ones() as usize;
    if bitmap >> bit & 1 != 0 { Ok(index) } else { Err(index) }
}

/// Most nodes hold one item, for which a `Vec` would reserve four.
fn insert_tightly<I>(items: &mut Vec<I>, index: usize, item: I) {
    items.reserve_exact(1);
    items.insert(index, item);
}

fn set_bits(bitmap: u128) -> impl Iterator<Item = u32> {
    let remaining = |bitmap: u128| (bitmap != 0).then_some(bitmap);
    core::iter::successors(remaining(bitmap), move |rest| remaining(rest & (rest - 1)))
        .map(u128::trailing_zeros)
}

impl<T: Copy> Node<T> {
    const EMPTY: Self = Self { slots: 0, branches: 0, values: Vec::new(), children: Vec::new() };

    #[inline]
    fn value(&self, slot: u32) -> Option<T> {
        locate(self.slots, slot).ok().map(|index| self.values[index])
    }

    #[inline]
    fn child(&self, bits: u32) -> Option<&Self> {
        // Shifting the wanted bit to the top tests it and leaves only those before it to count.
        let up_to = self.branches << (63 - branch_of(bits));
        (up_to >> 63 != 0).then(|| &self.children[up_to.count_ones() as usize - 1])
    }

    fn get(&self, key: Key) -> Option<T> {
        match key.slot() {
            Some(slot) => self.value(slot),
            None => self.child(key.bits)?.get(key.below()),
        }
    }

    fn insert(&mut self, key: Key, value: T) -> Option<T> {
        let Some(slot) = key.slot() else {
            let branch = branch_of(key.bits);
            let index = locate(self.branches.into(), branch).unwrap_or_else(|index| {
                insert_tightly(&mut self.children, index, Self::EMPTY);
                index
            });
            self.branches |= 1 << branch;
            return self.children[index].insert(key.below(), value);
        };
        match locate(self.slots, slot) {
            Ok(index) => Some(core::mem::replace(&mut self.values[index], value)),
            Err(index) => {
                self.slots |= 1 << slot;
                insert_tightly(&mut self.values, index, value);
                None
            }
        }
    }

    fn remove(&mut self, key: Key) -> Option<T> {
        if let Some(slot) = key.slot() {
            let index = locate(self.slots, slot).ok()?;
            self.slots &= !(1 << slot);
            return Some(self.values.remove(index));
        }
        let branch = branch_of(key.bits);
        let index = locate(self.branches.into(), branch).ok()?;
        let child = &mut self.children[index];
        let removed = child.remove(key.below());
        if child.slots == 0 && child.branches == 0 {
            self.children.remove(index);
            self.branches &= !(1 << branch);
        }
        removed
    }

    /// Visits what overlaps `region` in and below this node, which the `depth` bits of `path` lead to.
    fn visit(&self, path: u64, depth: u8, region: Prefix, visit: &mut dyn FnMut(Prefix, T)) {
        let overlapping = |bits: u64, len: u8| {
            let prefix = Prefix { address: Ipv4Addr::from_bits((bits << (32 - len)) as u32), len };
            (region.contains(prefix.address) || prefix.contains(region.address)).then_some(prefix)
        };
        for (slot, &value) in set_bits(self.slots).zip(&self.values) {
            let own_bits = slot.ilog2();
            let bits = path << own_bits | u64::from(slot - (1 << own_bits));
            if let Some(prefix) = overlapping(bits, depth + own_bits as u8) {
                visit(prefix, value);
            }
        }
        for (branch, child) in set_bits(self.branches.into()).zip(&self.children) {
            let path = path << STRIDE | u64::from(branch);
            if overlapping(path, depth + STRIDE).is_some() {
                child.visit(path, depth + STRIDE, region, visit);
            }
        }
    }
}

impl<T: Copy> Default for PrefixMap<T> {
    fn default() -> Self {
        Self { default: None, root: Node::EMPTY }
    }
}

impl<T: Copy> PrefixMap<T> {
    /// Returns the value that `prefix` had before.
    pub fn insert(&mut self, prefix: Prefix, value: T) -> Option<T> {
        if prefix.len == 0 { self.default.replace(value) } else { self.root.insert(Key::of(prefix), value) }
    }

    pub fn remove(&mut self, prefix: Prefix) -> Option<T> {
        if prefix.len == 0 { self.default.take() } else { self.root.remove(Key::of(prefix)) }
    }

    /// The value of exactly this prefix.
    pub fn get(&self, prefix: Prefix) -> Option<T> {
        if prefix.len == 0 { self.default } else { self.root.get(Key::of(prefix)) }
    }

    /// The value of the longest prefix that contains `address`.
    #[inline]
    pub fn lookup(&self, address: Ipv4Addr) -> Option<T> {
        let mut bits = address.to_bits();
        let mut next = Some(&self.root);
        let mut best = None;
        while let Some(node) = next {
            let matches = node.slots & MATCHING[branch_of(bits) as usize];
            if matches != 0 {
                best = Some((node, matches));
            }
            next = node.child(bits);
            bits <<= STRIDE;
        }
        best.map_or(self.default, |(node, matches)| node.value(matches.ilog2()))
    }

    /// Visits the prefixes that contain `region` or lie within it, each before those that lie within itself.
    pub(crate) fn for_each_overlapping(&self, region: Prefix, visit: &mut dyn FnMut(Prefix, T)) {
        if let Some(value) = self.default {
            visit(EVERYTHING, value);
        }
        self.root.visit(0, 0, region, visit);
    }

    /// A snapshot of the entries, in no particular order.
    pub fn iter(&self) -> impl Iterator<Item = (Prefix, T)> + use<T> {
        let mut entries = Vec::new();
        self.for_each_overlapping(EVERYTHING, &mut |prefix, value| entries.push((prefix, value)));
        entries.into_iter()
    }
}
