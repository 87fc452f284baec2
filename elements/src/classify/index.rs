//! Finds the first of many rules that a packet matches, without trying them in turn.
//!
//! The rules become [cubes](super::cube). A leaf tries 64 cubes at once: each byte of the packet selects a word with
//! a bit for each cube that allows its value, and the bits that all those words share are the matches (Lakshman and
//! Stiliadis, 1998). With more cubes than that, forks on single bytes lead to the few leaves that can match.

use alloc::boxed::Box;
use alloc::vec::Vec;

use click::Packet;

use super::cube::{Cover, MISSING, Place, VALUES};
use super::program::Program;
use super::rule::{Layer, Rule};
use super::tree::{self, Entry};

/// These bound the time and memory that the cubes of one rule take, and of all. See [`Cover::new`].
const FUEL_FOR_A_TEST: usize = 512;
const FUEL_FOR_A_RULE: usize = 1 << 21;
const FUEL: usize = 1 << 25;
const FUEL_TO_KEEP_A_TERM: usize = 16;

pub const LEAF_CUBES: usize = u64::BITS as usize;

pub struct Index {
    root: Forest,
    /// By number, the rules whose cubes hold too much, as programs.
    inexact: Vec<(u32, Program)>,
    /// The first rule that every packet matches, or else the number of rules.
    last_resort: u32,
}

impl Index {
    /// None if it would take too much memory.
    pub fn new(rules: &[Rule]) -> Option<Self> {
        let (mut entries, mut inexact, mut fuel) = (Vec::new(), Vec::new(), FUEL);
        let mut last_resort = rules.len() as u32;
        for (rule, number) in rules.iter().zip(0..) {
            let share =
                fuel.min(FUEL_FOR_A_RULE).min(FUEL_FOR_A_TEST.saturating_mul(rule.condition.tests() + 1));
            let mut left = share;
            let Cover { cubes, is_exact } = Cover::new(&rule.condition, &mut left);
            let terms: usize = cubes.iter().map(|cube| cube.terms().len()).sum();
            fuel = fuel.saturating_sub(share - left + FUEL_TO_KEEP_A_TERM * terms);
            if !is_exact {
                inexact.push((number, Program::new(core::slice::from_ref(rule)).ok()?));
            } else if cubes.iter().any(|cube| cube.terms().is_empty()) {
                last_resort = number;
                break;
            }
            entries.extend(cubes.into_iter().map(|cube| Entry { cube, rule: number, is_exact }));
        }
        Some(Self { root: tree::plant(&entries)?, inexact, last_resort })
    }

    /// The number of the first rule that matches, or else the number of rules.
    #[inline]
    pub fn first_match(&self, packet: &Packet) -> usize {
        (match &*self.root {
            [(_, Node::Leaf(only))] => self.search_leaf(only, packet, self.last_resort),
            forest => self.search(forest, packet, self.last_resort),
        }) as usize
    }

    fn search(&self, forest: &[(u32, Node)], packet: &Packet, mut best: u32) -> u32 {
        for (first_rule, node) in forest {
            if *first_rule >= best {
                break;
            }
            best = match node {
                Node::Leaf(leaf) => self.search_leaf(leaf, packet, best),
                Node::Fork(fork) => self.search(fork.branch(packet), packet, best),
            };
        }
        best
    }

    #[inline(always)]
    fn search_leaf(&self, leaf: &Leaf, packet: &Packet, best: u32) -> u32 {
        let mut matches = leaf.matches(packet);
        if matches & leaf.inexact != 0 {
            matches = self.confirm(leaf, packet, matches);
        }
        best.min(leaf.rules[matches.trailing_zeros() as usize])
    }

    /// Clears the first of `matches` until it is a true one.
    #[cold]
    fn confirm(&self, leaf: &Leaf, packet: &Packet, mut matches: u64) -> u64 {
        let mut refuted = None;
        while matches != 0 {
            let rule = leaf.rules[matches.trailing_zeros() as usize];
            let Ok(found) = self.inexact.binary_search_by_key(&rule, |&(rule, _)| rule) else { break };
            if refuted != Some(rule) && self.inexact[found].1.matches(packet) {
                break;
            }
            refuted = Some(rule);
            matches &= matches - 1;
        }
        matches
    }
}

/// Nodes that must all be searched, in the order of the first rule in each.
pub type Forest = Box<[(u32, Node)]>;

pub enum Node {
    Leaf(Leaf),
    Fork(Fork),
}

pub struct Fork {
    pub place: Place,
    pub branch_of: Box<[u16; VALUES]>,
    pub branches: Box<[Forest]>,
}

impl Fork {
    #[inline]
    fn branch(&self, packet: &Packet) -> &Forest {
        let byte = self.place.layer.of(packet).get(usize::from(self.place.offset));
        &self.branches[usize::from(self.branch_of[byte.map_or(MISSING, |&byte| byte.into())])]
    }
}

pub struct Leaf {
    /// By layer.
    columns: [Box<[Column]>; 4],
    /// The bits of the cubes that are not exact.
    inexact: u64,
    /// The rule of each cube; then a number beyond all rules.
    rules: Box<[u32; LEAF_CUBES + 1]>,
}

/// Which cubes allow each value of one byte. Most values share their word, so each word is kept once.
struct Column {
    offset: u16,
    if_missing: u64,
    words: Box<[u64]>,
    word_of: [u8; MISSING],
}

impl Leaf {
    /// `entries` are in the order of their rules, and no more than `LEAF_CUBES`.
    pub fn new(entries: &[&Entry]) -> Self {
        let mut leaf =
            Self { columns: Default::default(), inexact: 0, rules: Box::new([u32::MAX; LEAF_CUBES + 1]) };
        let mut places = Vec::new();
        for (bit, entry) in entries.iter().enumerate() {
            leaf.rules[bit] = entry.rule;
            leaf.inexact |= u64::from(!entry.is_exact) << bit;
            for &(place, _) in entry.cube.terms() {
                if let Err(index) = places.binary_search(&place) {
                    places.insert(index, place);
                }
            }
        }
        for places in places.chunk_by(|a, b| a.layer == b.layer) {
            leaf.columns[places[0].layer as usize] =
                places.iter().map(|&place| Column::new(place, entries)).collect();
        }
        leaf
    }

    pub fn bytes(&self) -> usize {
        let columns = self.columns.iter().flatten();
        size_of_val(&*self.rules)
            + columns.map(|column| size_of::<Column>() + size_of_val(&*column.words)).sum::<usize>()
    }

    #[inline(always)]
    fn matches(&self, packet: &Packet) -> u64 {
        // Written out, since the compiler would choose each layer's bytes through a table of jumps.
        self.matches_in(Layer::Data, packet)
            & self.matches_in(Layer::Link, packet)
            & self.matches_in(Layer::Network, packet)
            & self.matches_in(Layer::Transport, packet)
    }

    #[inline(always)]
    fn matches_in(&self, layer: Layer, packet: &Packet) -> u64 {
        let columns = &self.columns[layer as usize];
        if columns.is_empty() {
            return u64::MAX;
        }
        let bytes = layer.of(packet);
        columns.iter().fold(u64::MAX, |matches, column| match bytes.get(usize::from(column.offset)) {
            Some(&byte) => matches & column.words[usize::from(column.word_of[usize::from(byte)])],
            None => matches & column.if_missing,
        })
    }
}

impl Column {
    fn new(place: Place, entries: &[&Entry]) -> Self {
        let (mut allowing, mut indifferent) = ([0u64; VALUES], 0);
        for (bit, entry) in entries.iter().enumerate() {
            match entry.cube.values_at(place) {
                Some(values) => values.for_each(|value| allowing[value] |= 1 << bit),
                None => indifferent |= 1 << bit,
            }
        }
        let mut words = Vec::new();
        let word_of = core::array::from_fn(|value| {
            let word = allowing[value] | indifferent;
            words.iter().position(|&known| known == word).unwrap_or_else(|| {
                words.push(word);
                words.len() - 1
            }) as u8
        });
        Self {
            offset: place.offset,
            if_missing: allowing[MISSING] | indifferent,
            words: words.into(),
            word_of,
        }
    }
}
