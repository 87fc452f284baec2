//! Every node's next hops to one destination, by Dijkstra's algorithm run backwards.
//!
//! A flow across a large lab needs a row for each of its hundreds of routers, but only two columns.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use click::NextHop;
use smallvec::SmallVec;

use super::Routes;
use super::row::{Distance, UNREACHABLE, gateway, rank};

pub(super) type NextHops = SmallVec<[NextHop; 8]>;

pub(super) struct Column {
    destination: usize,
    /// A bit for each edge of the graph: whether it starts a shortest path to the destination.
    is_shortest: Box<[u64]>,
}

impl Column {
    pub fn new(routes: &Routes, destination: usize) -> Self {
        let (plan, graph) = (&routes.plan, &routes.graph);
        let mut distances = vec![UNREACHABLE; graph.vertices()];
        distances[destination] = Distance::default();
        let mut is_shortest = vec![0; graph.edge_count().div_ceil(64)];
        // Each with the distance of its start by way of it.
        let mut candidates = Vec::new();
        let mut frontier = BinaryHeap::from([Reverse((distances[destination], destination))]);
        while let Some(Reverse((distance, vertex))) = frontier.pop() {
            if distance > distances[vertex] || (vertex != destination && routes.is_dead_end(vertex)) {
                continue;
            }
            for &(start, edge) in graph.edges_into(vertex) {
                let (start, further) =
                    (start as usize, distance.plus(plan, graph.edge(edge as usize).way as usize));
                if further < distances[start] {
                    distances[start] = further;
                    frontier.push(Reverse((further, start)));
                }
                candidates.extend((further == distances[start]).then_some((edge as usize, start, further)));
            }
        }
        for (edge, ..) in candidates.into_iter().filter(|&(_, start, distance)| distance == distances[start])
        {
            is_shortest[edge / 64] |= 1 << (edge % 64);
        }
        Self { destination, is_shortest: is_shortest.into() }
    }

    /// All that are equally good, in the order that a row has them in. The destination itself has none.
    pub fn next_hops(&self, routes: &Routes, node: usize) -> NextHops {
        let (mut hops, mut pending) = (NextHops::new(), SmallVec::<[_; 8]>::from_slice(&[(node, None)]));
        // A path is followed through switches, as far as its first gateway.
        while let Some((vertex, port)) = pending.pop() {
            for edge in routes
                .graph
                .edge_numbers(vertex)
                .filter(|edge| self.is_shortest[edge / 64] >> (edge % 64) & 1 != 0)
            {
                let (way, next) =
                    (routes.graph.edge(edge).way as usize, routes.graph.edge(edge).vertex as usize);
                let port = port.unwrap_or_else(|| routes.plan.way_source(way).port as u32);
                match gateway(&routes.plan, routes.plan.way_target(way)) {
                    None if next != self.destination => pending.push((next, Some(port))),
                    gateway => hops.push(NextHop { port, gateway }),
                }
            }
        }
        hops.sort_unstable_by_key(rank);
        hops.dedup();
        hops
    }
}
