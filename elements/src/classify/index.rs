//! Finds the first of many rules that a packet matches, without trying them in turn.
//!
//! The rules become [cubes](super::cube). A leaf tries 64 cubes at once: each byte of the packet selects a word with
//! a bit for each cube that allows its value, and the bits that all those words share are the matches (Lakshman and
//! Stiliadis, 1998). With more cubes than that, forks on single bytes lead to the few leaves that can match.

use alloc::boxed::Box;
use alloc::vec::Vec;

use click::Packet;

use super::cube::{Cover, MISSING, Place, VALUES};
use super::leaf::{HeaderLeaf, Leaf};
use super::program::Program;
use super::rule::Rule;
use super::tree::{self, Entry};

/// These bound the time and memory that the cubes of one rule take, and of all. See [`Cover::new`].
const FUEL_FOR_A_TEST: usize = 512;
const FUEL_FOR_A_RULE: usize = 1 << 21;
const FUEL: usize = 1 << 25;
const FUEL_TO_KEEP_A_TERM: usize = 16;

pub struct Index {
    root: Forest,
    /// A faster form of a root that is one leaf.
    header_leaf: Option<Box<HeaderLeaf>>,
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
        let root = tree::plant(&entries)?;
        let header_leaf = if let [(_, Node::Leaf(only))] = &*root { HeaderLeaf::of(only) } else { None };
        Some(Self { root, header_leaf, inexact, last_resort })
    }

    /// The number of the first rule that matches, or else the number of rules.
    #[inline(always)]
    pub fn first_match(&self, packet: &Packet) -> usize {
        let quickly = self.header_leaf.as_ref().and_then(|leaf| leaf.matches(packet));
        (match (&*self.root, quickly) {
            ([(_, Node::Leaf(only))], Some(matches)) => self.best_of(only, packet, matches, self.last_resort),
            (forest, _) => self.search(forest, packet, self.last_resort),
        }) as usize
    }

    fn search(&self, forest: &[(u32, Node)], packet: &Packet, mut best: u32) -> u32 {
        for (first_rule, node) in forest {
            if *first_rule >= best {
                break;
            }
            best = match node {
                Node::Leaf(leaf) => self.best_of(leaf, packet, leaf.matches(packet), best),
                Node::Fork(fork) => self.search(fork.branch(packet), packet, best),
            };
        }
        best
    }

    #[inline(always)]
    fn best_of(&self, leaf: &Leaf, packet: &Packet, mut matches: u64, best: u32) -> u32 {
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
