//! Finding the elements at the far ends of an element's paths, such as the queues that it manages.

use alloc::collections::BTreeSet;
use alloc::vec;
use alloc::vec::Vec;

use super::Context;
use crate::CompactSort;
use crate::args::ElementId;
use crate::graph::{Peer, Vertex};

impl<'a> Context<'a> {
    /// Where the packets that this element pushes from output 0 come to rest: in the nearest queues, or in elements
    /// without outputs.
    pub fn ends_downstream(&self) -> Vec<ElementId> {
        self.ends(|vertex| &vertex.outputs)
    }

    /// Where the packets that this element pulls from input 0 start: in the nearest queues, or in sources.
    pub fn ends_upstream(&self) -> Vec<ElementId> {
        self.ends(|vertex| &vertex.inputs)
    }

    pub fn name_of(&self, id: ElementId) -> &'a str {
        &self.graph.config.elements[id.0].name
    }

    fn ends(&self, onwards: fn(&Vertex) -> &[Peer]) -> Vec<ElementId> {
        let mut frontier = vec![onwards(self.vertex()).get(..1).unwrap_or_default()];
        let mut seen = BTreeSet::new();
        let mut ends = Vec::new();
        while let Some(peers) = frontier.pop() {
            for index in peers.iter().map(|peer| peer.element as usize).filter(|&index| seen.insert(index)) {
                let next = onwards(&self.graph.vertices[index]);
                if next.is_empty() || self.elements[index].stored().is_some() {
                    ends.push(ElementId(index));
                } else {
                    frontier.push(next);
                }
            }
        }
        ends.compact_sort();
        ends
    }
}
