//! The lab as routes see it. A switch is one vertex for each of its VLANs, so that no path leads from one to another.

use std::ops::Range;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use crate::plan::{Plan, WayId};

#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub way: u32,
    pub vertex: u32,
}

/// The first vertices are the nodes.
pub(super) struct Graph {
    /// By vertex, where its edges start; and then where the last one's end.
    starts: Vec<usize>,
    edges: Vec<Edge>,
    /// By vertex: for each edge that ends there, the vertex that it starts at and its number.
    backwards: OnceLock<Vec<Vec<(u32, u32)>>>,
}

impl Graph {
    pub fn new(plan: &Plan, ways_out: &[Vec<Option<WayId>>], is_usable: impl Fn(usize) -> bool) -> Self {
        let first_segment =
            |ways: &Vec<Option<WayId>>| Some(plan.links[ways.iter().flatten().next()? / 2].segment);
        // Each with its node, and the segment that a bridge's vertex is for.
        let mut vertices: Vec<_> = ways_out.iter().map(first_segment).enumerate().collect();
        let mut further = FxHashMap::default();
        let (mut starts, mut edges) = (vec![0], Vec::new());
        while let Some(&(node, own)) = vertices.get(starts.len() - 1) {
            for &way in ways_out[node].iter().flatten() {
                let (link, target) = (&plan.links[way / 2], plan.way_target(way).node);
                let segment = own.filter(|_| plan.nodes[node].kind.is_bridge()).unwrap_or(link.segment);
                let leads_to_bridge = plan.nodes[target].kind.is_bridge();
                let is_carried =
                    segment == link.segment || (leads_to_bridge && link.tagged.contains(&segment));
                if link.blocked || !is_carried || !is_usable(way / 2) {
                    continue;
                }
                let mut vertex = target;
                if leads_to_bridge && vertices[target].1 != Some(segment) {
                    vertex = *further.entry((target, segment)).or_insert_with(|| {
                        vertices.push((target, Some(segment)));
                        vertices.len() - 1
                    });
                }
                edges.push(Edge { way: way as u32, vertex: vertex as u32 });
            }
            starts.push(edges.len());
        }
        Self { starts, edges, backwards: OnceLock::new() }
    }

    pub fn vertices(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn edge_count(&self) -> usize {
        self.edges.len()
    }

    pub fn edge(&self, number: usize) -> Edge {
        self.edges[number]
    }

    /// Of the edges that start at `vertex`.
    pub fn edge_numbers(&self, vertex: usize) -> Range<usize> {
        self.starts[vertex]..self.starts[vertex + 1]
    }

    pub fn edges(&self, vertex: usize) -> &[Edge] {
        &self.edges[self.edge_numbers(vertex)]
    }

    pub fn edges_into(&self, vertex: usize) -> &[(u32, u32)] {
        let backwards = self.backwards.get_or_init(|| {
            let mut backwards = vec![Vec::new(); self.vertices()];
            for start in 0..self.vertices() {
                for edge in self.edge_numbers(start) {
                    backwards[self.edges[edge].vertex as usize].push((start as u32, edge as u32));
                }
            }
            backwards
        });
        &backwards[vertex]
    }
}
