//! What the shape of a graph says about where batching is safe, and about who wakes whom.

use alloc::collections::{BTreeMap, BTreeSet, VecDeque};
use alloc::vec;
use alloc::vec::Vec;

use super::Vertex;
use crate::lang::Connection;
use crate::{Class, Trait};

/// How many elements past its outputs' own the search for a meeting visits before it assumes one.
const MEETING_SEARCH: usize = 2048;

/// How many connections may be followed from all sources to their queues, and from all tasks to what they pull.
pub(super) const MAX_FOLLOWED: usize = 20_000_000;

/// Fills in what `vertices` need to know of each other. Returns whether the router must work in lockstep, or the
/// element at which `MAX_FOLLOWED` was passed.
pub(super) fn annotate(
    vertices: &mut [Vertex],
    classes: &[&Class],
    connections: &[Connection],
) -> Result<bool, usize> {
    let cyclic = on_cycles(vertices.len(), connections);
    let (mut lockstep, mut followed) = (false, 0);
    for index in 0..vertices.len() {
        let outputs_meet = outputs_meet(vertices, index);
        let vertex = &mut vertices[index];
        let (pulls_in, pulls_out) = (vertex.input_pulls.contains(&true), vertex.output_pulls.contains(&true));
        vertex.outputs_meet = outputs_meet;
        // A task that pulls may get back what it has just pushed.
        vertex.one_at_a_time =
            cyclic[index] && (classes[index].has(Trait::Stateful) || (pulls_in && !pulls_out));
        // What such an element pushes aside would overtake the earlier packets of the batch being pulled.
        lockstep |= pulls_in && pulls_out && outputs_meet;
        if pulls_in && !pulls_out {
            for source in pulled_by(vertices, index, &mut followed) {
                vertices[source].pullers.push(index as u32);
            }
        }
        if classes[index].has(Trait::WaitsForRoom) {
            for queue in queues_after(vertices, index, &mut followed) {
                vertices[queue].pushers.push(index as u32);
                vertices[index].queues.push(queue as u32);
            }
        }
        if followed > MAX_FOLLOWED {
            return Err(index);
        }
    }
    Ok(lockstep)
}

/// Marks the elements that lie on a cycle or between two, by peeling off all others from both ends.
fn on_cycles(count: usize, connections: &[Connection]) -> Vec<bool> {
    let mut cyclic = vec![true; count];
    for forwards in [true, false] {
        let mut next = vec![Vec::new(); count];
        let mut feeders = vec![0usize; count];
        for connection in connections {
            let (from, to) =
                if forwards { (connection.from, connection.to) } else { (connection.to, connection.from) };
            next[from].push(to);
            feeders[to] += 1;
        }
        let mut loose: Vec<usize> = (0..count).filter(|&index| feeders[index] == 0).collect();
        while let Some(index) = loose.pop() {
            cyclic[index] = false;
            for &to in &next[index] {
                feeders[to] -= 1;
                if feeders[to] == 0 {
                    loose.push(to);
                }
            }
        }
    }
    cyclic
}

fn outputs_meet(vertices: &[Vertex], start: usize) -> bool {
    let outputs = &vertices[start].outputs;
    if outputs.len() < 2 {
        return false;
    }
    let mut reached_from = BTreeMap::new();
    let mut frontier: VecDeque<_> = outputs.iter().map(|peer| peer.element as usize).zip(0..).collect();
    while let Some((index, output)) = frontier.pop_front() {
        if index == start || reached_from.len() > outputs.len() + MEETING_SEARCH {
            return true;
        }
        match reached_from.insert(index, output) {
            Some(earlier) if earlier != output => return true,
            Some(_) => {}
            None => {
                frontier.extend(vertices[index].outputs.iter().map(|peer| (peer.element as usize, output)))
            }
        }
    }
    false
}

/// The elements that a pull by `puller` can reach.
fn pulled_by(vertices: &[Vertex], puller: usize, followed: &mut usize) -> BTreeSet<usize> {
    reachable(puller, followed, |index| {
        let vertex = &vertices[index];
        vertex
            .inputs
            .iter()
            .zip(&vertex.input_pulls)
            .filter(|(_, pull)| **pull)
            .map(|(peer, _)| peer.element as usize)
    })
}

/// The elements that store what `source` pushes.
fn queues_after(vertices: &[Vertex], source: usize, followed: &mut usize) -> Vec<usize> {
    let stores = |index: usize| vertices[index].output_pulls.contains(&true);
    let pushed_to = reachable(source, followed, |index| {
        let outputs = if stores(index) { &[][..] } else { &vertices[index].outputs };
        outputs.iter().map(|peer| peer.element as usize)
    });
    pushed_to.into_iter().filter(|&index| stores(index)).collect()
}

fn reachable<I: Iterator<Item = usize>>(
    start: usize,
    followed: &mut usize,
    next: impl Fn(usize) -> I,
) -> BTreeSet<usize> {
    let mut reached = BTreeSet::new();
    let mut frontier = vec![start];
    while let Some(index) = frontier.pop() {
        frontier
            .extend(next(index).inspect(|_| *followed += 1).filter(|&neighbour| reached.insert(neighbour)));
    }
    reached
}
