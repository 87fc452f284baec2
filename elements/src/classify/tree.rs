//! Chooses the forks of an [index](super::index).
//!
//! A fork on a byte sorts the cubes that allow few of its values into branches. The wide ones, which allow many,
//! are either copied into every branch, or set aside for a tree of their own that is searched as well. Copies make
//! the search shorter and the index larger, so there is a fixed amount of room for them.

use alloc::boxed::Box;
use alloc::collections::BTreeMap;
use alloc::vec;
use alloc::vec::Vec;

use super::cube::{Cube, Place, VALUES, Values};
use super::index::{Forest, Fork, Node};
use super::leaf::{LEAF_CUBES, Leaf};

/// How many leaves a cube may be in, on average.
const COPIES: usize = 4;
/// The most values that a cube may allow and not be wide. Both are tried, since the first needs no room.
const WIDTHS: [usize; 2] = [1, 32];
/// How many of the most promising forks are tried for whether they fit in the room.
const ATTEMPTS: usize = 12;

const MAX_DEPTH: usize = 12;
const MAX_BYTES: usize = 64 << 20;
/// How many terms may be looked at in all. Whatever is left then goes in leaves that are searched in turn.
const FUEL: usize = 1 << 25;

pub struct Entry {
    pub cube: Cube,
    pub rule: u32,
    pub is_exact: bool,
}

/// `entries` are in the order of their rules. None if the leaves would take too much memory.
pub fn plant(entries: &[Entry]) -> Option<Forest> {
    let mut planter = Planter { entries, fuel: FUEL, bytes_left: MAX_BYTES };
    planter.forest((0..entries.len()).collect(), COPIES * entries.len(), 0)
}

/// Indices of entries, in order.
type Members = Vec<usize>;

#[derive(Clone, Copy)]
struct Plan {
    cost: u64,
    place: Place,
    width: usize,
    copies_wide: bool,
}

struct Split {
    place: Place,
    branch_of: [u16; VALUES],
    branches: Vec<Members>,
    set_aside: Members,
}

impl Split {
    fn size(&self) -> usize {
        self.branches.iter().map(Vec::len).sum::<usize>() + self.set_aside.len()
    }
}

struct Planter<'a> {
    entries: &'a [Entry],
    fuel: usize,
    bytes_left: usize,
}

impl Planter<'_> {
    /// Its leaves hold at most `room` cubes, which is no less than there are `members`.
    fn forest(&mut self, mut members: Members, mut room: usize, depth: usize) -> Option<Forest> {
        let mut nodes = Vec::new();
        while members.len() > LEAF_CUBES && depth < MAX_DEPTH && self.fuel > 0 {
            let plans = self.plans(&members);
            let Some(split) = plans.into_iter().find_map(|plan| self.split(&members, plan, room)) else {
                break;
            };
            let size = split.size() as u64;
            let share = |members: &Members| (room as u64 * members.len() as u64 / size) as usize;
            let mut branches = Vec::new();
            for branch in split.branches {
                let room = share(&branch);
                branches.push(self.forest(branch, room, depth + 1)?);
            }
            let first_rule = branches.iter().filter_map(|branch| Some(branch.first()?.0)).min()?;
            let fork =
                Fork { place: split.place, branch_of: Box::new(split.branch_of), branches: branches.into() };
            add(&mut nodes, first_rule, Node::Fork(fork));
            room = share(&split.set_aside);
            members = split.set_aside;
        }
        for members in members.chunks(LEAF_CUBES) {
            let entries: Vec<_> = members.iter().map(|&member| &self.entries[member]).collect();
            let leaf = Leaf::new(&entries);
            self.bytes_left = self.bytes_left.checked_sub(leaf.bytes())?;
            add(&mut nodes, entries[0].rule, Node::Leaf(leaf));
        }
        Some(nodes.into())
    }

    /// The forks that would shorten a search of `members`, the best first.
    fn plans(&mut self, members: &[usize]) -> Vec<Plan> {
        let mut by_place = BTreeMap::<Place, Vec<&Values>>::new();
        for (place, values) in members.iter().flat_map(|&member| self.entries[member].cube.terms()) {
            by_place.entry(*place).or_default().push(values);
            self.fuel = self.fuel.saturating_sub(1);
        }
        let mut plans = Vec::<Plan>::new();
        // Each fork must spare a search this many cubes, or a chain of them could be as long as the rules.
        let least_gain = members.len() / 16;
        for (place, terms) in by_place.into_iter().filter(|(_, terms)| terms.len() > least_gain) {
            for width in WIDTHS {
                let (narrow, branch) = narrow_and_usual_branch(&terms, width);
                let wide = members.len() - narrow;
                if narrow - branch <= least_gain {
                    continue;
                }
                let mut consider = |cost, copies_wide| {
                    let rank = plans.partition_point(|better| better.cost <= cost);
                    plans.insert(rank, Plan { cost, place, width, copies_wide });
                    plans.truncate(ATTEMPTS);
                };
                consider(search_cost(branch) + search_cost(wide), false);
                if (1..members.len() / 8).contains(&wide) || (1..=LEAF_CUBES * 3 / 4).contains(&wide) {
                    consider(search_cost(branch + wide), true);
                }
            }
        }
        plans
    }

    /// None if it needs more than `room`.
    fn split(&mut self, members: &[usize], plan: Plan, room: usize) -> Option<Split> {
        self.fuel = self.fuel.saturating_sub(members.len());
        let (mut by_value, mut wide) = (vec![Members::new(); VALUES], Members::new());
        for &member in members {
            match self.entries[member]
                .cube
                .values_at(plan.place)
                .filter(|values| values.count() <= plan.width)
            {
                Some(values) => values.for_each(|value| by_value[value].push(member)),
                None => wide.push(member),
            }
        }
        let (copied, set_aside) =
            if plan.copies_wide { (wide, Members::new()) } else { (Members::new(), wide) };
        let capacity = LEAF_CUBES.saturating_sub(copied.len());
        // Neighbouring values share a branch while they fit in a leaf. The first is for values that no cube names.
        let mut branches = vec![Members::new()];
        let mut branch_of = [0; VALUES];
        for (value, allowing) in by_value.into_iter().enumerate().filter(|(_, allowing)| !allowing.is_empty())
        {
            let last = branches.len() - 1;
            let joined = union(&branches[last], &allowing);
            if last > 0 && (joined.len() <= capacity || allowing == branches[last]) {
                branches[last] = joined;
            } else {
                branches.push(allowing);
            }
            branch_of[value] = branches.len() as u16 - 1;
        }
        let mut split = Split { place: plan.place, branch_of, branches, set_aside };
        if split.size() + split.branches.len() * copied.len() > room {
            return None;
        }
        split.branches.iter_mut().for_each(|branch| *branch = union(branch, &copied));
        Some(split)
    }
}

fn add(nodes: &mut Vec<(u32, Node)>, first_rule: u32, node: Node) {
    nodes.insert(nodes.partition_point(|&(earlier, _)| earlier <= first_rule), (first_rule, node));
}

/// How many of `terms` allow at most `width` values, and how many of those a packet that is like them would meet.
fn narrow_and_usual_branch(terms: &[&Values], width: usize) -> (usize, usize) {
    let (mut narrow, mut allowing) = (0, [0u64; VALUES]);
    for values in terms.iter().filter(|values| values.count() <= width) {
        narrow += 1;
        values.for_each(|value| allowing[value] += 1);
    }
    let squares: u64 = allowing.iter().map(|count| count * count).sum();
    (narrow, squares.checked_div(allowing.iter().sum()).unwrap_or(0) as usize)
}

/// A guess at the cost of searching so many cubes, once they have forks of their own.
fn search_cost(cubes: usize) -> u64 {
    if cubes == 0 { 0 } else { ((cubes.max(LEAF_CUBES) as u64) << 8).isqrt() }
}

fn union(mut a: &[usize], mut b: &[usize]) -> Members {
    let mut both = Members::with_capacity(a.len() + b.len());
    while let (Some(&first_a), Some(&first_b)) = (a.first(), b.first()) {
        both.push(first_a.min(first_b));
        (a, b) = (&a[usize::from(first_a <= first_b)..], &b[usize::from(first_b <= first_a)..]);
    }
    both.extend(a.iter().chain(b));
    both
}
