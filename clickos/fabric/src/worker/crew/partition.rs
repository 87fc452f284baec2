//! Divides nodes among workers, so that the load balances and few packets cross.
//!
//! Nodes are put in a row, in two ways, and the row is cut into parts of equal load. Then single nodes move while that
//! lowers the sum of the squares of the parts' loads, in which crossings count too.

use std::cmp::Reverse;
use std::collections::VecDeque;

/// What a packet that crosses costs each of the two workers, in nanoseconds.
const CROSSING: f64 = 8.0;
/// A crossing to an earlier worker also makes the packet late, so it is to be avoided a little more.
const CROSSING_BACK: f64 = 10.0;
/// The present division stays, unless another is estimated to be this much faster.
const WORTH_A_CHANGE: f64 = 1.04;
const MAX_PASSES: usize = 8;

pub struct Vertex {
    /// In nanoseconds.
    pub time: f64,
    /// It must be in the first part.
    pub is_pinned: bool,
}

#[derive(Clone, Copy)]
pub struct Edge {
    pub from: usize,
    pub to: usize,
    pub packets: f64,
}

#[derive(Default)]
pub struct Load {
    pub vertices: Vec<Vertex>,
    pub edges: Vec<Edge>,
}

struct Division<'a> {
    load: &'a Load,
    /// By vertex, its edges in both directions, heaviest first.
    around: &'a [Vec<Edge>],
    parts: Vec<u8>,
    /// By part, with its crossings.
    times: Vec<f64>,
}

/// The part of each vertex.
pub fn divide(load: &Load, count: usize, present: Option<Vec<u8>>) -> Vec<u8> {
    let mut around = vec![Vec::new(); load.vertices.len()];
    for edge in load.edges.iter().filter(|edge| edge.from != edge.to) {
        [edge.from, edge.to].into_iter().for_each(|vertex| around[vertex].push(*edge));
    }
    around.iter_mut().for_each(|edges| edges.sort_by_key(|edge| Reverse(edge.packets as u64)));
    let division = |parts| Division::new(load, &around, parts, count);
    let (sources, others) = sources_and_others(&around);
    let rows = [by_region(&around, &sources, &others), by_stage(&around, &sources, &others)];
    let starts = present.iter().cloned().chain(rows.iter().map(|row| cut(load, row, count)));
    let best =
        starts.map(|parts| division(parts).refined()).min_by(|a, b| a.longest().total_cmp(&b.longest()));
    let best = best.expect("there are rows");
    match present.map(division) {
        Some(present) if present.longest() <= best.longest() * WORTH_A_CHANGE => present.parts,
        _ => best.parts,
    }
}

/// A source sends more than twice what it gets.
fn sources_and_others(around: &[Vec<Edge>]) -> (Vec<usize>, Vec<usize>) {
    let surplus = |vertex: usize| {
        around[vertex]
            .iter()
            .map(|edge| if edge.from == vertex { edge.packets } else { -2.0 * edge.packets })
            .sum::<f64>()
    };
    (0..around.len()).partition(|&vertex| surplus(vertex) > 0.0)
}

/// Depth first along the heaviest edges, which keeps together the nodes that talk to each other.
fn by_region(around: &[Vec<Edge>], sources: &[usize], others: &[usize]) -> Vec<usize> {
    let (mut is_listed, mut row) = (vec![false; around.len()], Vec::new());
    let mut pending: Vec<_> = sources.iter().chain(others).rev().copied().collect();
    while let Some(vertex) = pending.pop() {
        if !std::mem::replace(&mut is_listed[vertex], true) {
            row.push(vertex);
            pending.extend(around[vertex].iter().rev().map(|edge| edge.from + edge.to - vertex));
        }
    }
    row
}

/// By the distance from the sources, which makes a pipeline.
fn by_stage(around: &[Vec<Edge>], sources: &[usize], others: &[usize]) -> Vec<usize> {
    let (mut is_listed, mut row) = (vec![false; around.len()], Vec::new());
    let (mut pending, mut others) = (VecDeque::from(sources.to_vec()), others.iter().copied());
    while let Some(vertex) = pending.pop_front().or_else(|| others.next()) {
        if !std::mem::replace(&mut is_listed[vertex], true) {
            row.push(vertex);
            pending.extend(around[vertex].iter().filter(|edge| edge.from == vertex).map(|edge| edge.to));
        }
    }
    row
}

fn cut(load: &Load, row: &[usize], count: usize) -> Vec<u8> {
    let time_of = |is_pinned| -> f64 {
        load.vertices.iter().filter(|vertex| vertex.is_pinned == is_pinned).map(|vertex| vertex.time).sum()
    };
    let (mut before, mut parts) = (time_of(true), vec![0; row.len()]);
    let share = (before + time_of(false)) / count as f64;
    for &vertex in row.iter().filter(|&&vertex| !load.vertices[vertex].is_pinned) {
        let time = load.vertices[vertex].time;
        parts[vertex] = (((before + time / 2.0) / share) as usize).min(count - 1) as u8;
        before += time;
    }
    parts
}

impl<'a> Division<'a> {
    fn new(load: &'a Load, around: &'a [Vec<Edge>], mut parts: Vec<u8>, count: usize) -> Self {
        let mut times = vec![0.0; count];
        for (vertex, part) in load.vertices.iter().zip(&mut parts) {
            *part = if vertex.is_pinned { 0 } else { *part };
            times[usize::from(*part)] += vertex.time;
        }
        let mut division = Self { load, around, parts, times };
        load.edges.iter().for_each(|edge| division.charge(edge, 1.0));
        division
    }

    fn charge(&mut self, edge: &Edge, sign: f64) {
        let (from, to) = (usize::from(self.parts[edge.from]), usize::from(self.parts[edge.to]));
        if from != to {
            let time = sign * edge.packets * if to < from { CROSSING_BACK } else { CROSSING };
            self.times[from] += time;
            self.times[to] += time;
        }
    }

    fn put(&mut self, vertex: usize, part: u8) {
        let (edges, time) = (&self.around[vertex], self.load.vertices[vertex].time);
        edges.iter().for_each(|edge| self.charge(edge, -1.0));
        self.times[usize::from(std::mem::replace(&mut self.parts[vertex], part))] -= time;
        self.times[usize::from(part)] += time;
        edges.iter().for_each(|edge| self.charge(edge, 1.0));
    }

    fn longest(&self) -> f64 {
        self.times.iter().copied().fold(0.0, f64::max)
    }

    fn cost(&self) -> f64 {
        self.times.iter().map(|time| time * time).sum()
    }

    fn refined(mut self) -> Self {
        for _ in 0..MAX_PASSES {
            let before = self.cost();
            for vertex in (0..self.parts.len()).filter(|&vertex| !self.load.vertices[vertex].is_pinned) {
                for part in 0..self.times.len() as u8 {
                    let (cost, present) = (self.cost(), self.parts[vertex]);
                    if part != present {
                        self.put(vertex, part);
                        if self.cost() >= cost {
                            self.put(vertex, present);
                        }
                    }
                }
            }
            if self.cost() > 0.999 * before {
                break;
            }
        }
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Chains of so many nodes each, with 1,000 packets that take 20 ns at a node.
    fn chains(lengths: &[usize]) -> Load {
        let mut load = Load::default();
        for &length in lengths {
            let first = load.vertices.len();
            load.vertices.extend((0..length).map(|_| Vertex { time: 20_000.0, is_pinned: false }));
            load.edges.extend((first + 1..first + length).map(|to| Edge {
                from: to - 1,
                to,
                packets: 1000.0,
            }));
        }
        load
    }

    #[test]
    fn a_chain_is_cut_in_order_into_equal_parts() {
        assert_eq!(divide(&chains(&[8]), 2, None), [0, 0, 0, 0, 1, 1, 1, 1]);
        let parts = divide(&chains(&[64]), 4, None);
        assert!(parts.is_sorted());
        assert!(parts.chunk_by(u8::eq).all(|part| (15..=17).contains(&part.len())));
    }

    #[test]
    fn flows_that_never_meet_cross_nowhere() {
        let load = chains(&[5, 5, 5, 5]);
        let parts = divide(&load, 2, None);
        assert!(load.edges.iter().all(|edge| parts[edge.from] == parts[edge.to]));
        assert_eq!(parts.iter().filter(|&&part| part == 0).count(), 10);
    }

    #[test]
    fn a_heavy_node_gets_a_worker_of_its_own_and_a_pinned_one_stays() {
        let mut load = chains(&[6]);
        load.vertices[5].time *= 5.0;
        assert_eq!(divide(&load, 2, None), [0, 0, 0, 0, 0, 1]);
        load.vertices[5].is_pinned = true;
        assert_eq!(divide(&load, 2, Some(vec![0, 0, 0, 0, 0, 1])), [1, 1, 1, 1, 1, 0]);
    }

    #[test]
    fn a_division_stays_unless_another_is_clearly_better() {
        let load = chains(&[64]);
        let cut_at = |place: usize| Vec::from_iter((0..64).map(|vertex| u8::from(vertex >= place)));
        assert_eq!(divide(&load, 2, Some(cut_at(33))), cut_at(33));
        assert_eq!(divide(&load, 2, Some(cut_at(40))), cut_at(32));
    }

    #[test]
    fn no_load_is_no_trouble() {
        assert!(divide(&Load::default(), 2, None).is_empty());
    }
}
