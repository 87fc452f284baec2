//! Following the usual frame through the graph, for an element that does the work of those after it.

use super::Context;
use crate::args::ElementId;
use crate::{Batch, Effect};

/// Ends the walk round a cycle.
const MAX_FUSED: usize = 32;

/// A push input of an element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Inlet {
    pub element: ElementId,
    pub input: usize,
}

impl Context<'_> {
    /// Where a push output of `element` leads.
    pub fn after(&self, element: ElementId, output: usize) -> Option<Inlet> {
        let peer = self.graph.vertices[element.0].outputs.get(output)?;
        Some(Inlet { element: ElementId(peer.element as usize), input: peer.port as usize })
    }

    /// Adds the effect of the elements from `inlet` on, and returns the inlet of the first that cannot be fused.
    pub fn fuse_from(&self, mut inlet: Inlet, effect: &mut Effect) -> Inlet {
        for _ in 0..MAX_FUSED {
            let mut further = *effect;
            let output = self.any_element(inlet.element).fuse(&mut further).filter(|_| inlet.input == 0);
            let Some(next) = output.and_then(|output| self.after(inlet.element, output)) else { break };
            (inlet, *effect) = (next, further);
        }
        inlet
    }

    /// Whether a packet may come round to `element` again before the next one reaches it, and matter there.
    pub fn takes_one_at_a_time(&self, element: ElementId) -> bool {
        self.graph.vertices[element.0].one_at_a_time
    }

    /// Changes whenever what was fused may no longer hold.
    #[inline]
    pub fn revision(&self) -> u64 {
        self.state.revision.get()
    }

    /// Says that an element which can be fused is changing. Writing a handler does this by itself.
    pub fn revise(&self) {
        self.state.revision.update(|revision| revision + 1);
    }

    /// As `push`, past the elements whose work has been done.
    #[inline(always)]
    pub fn push_into(&mut self, inlet: Inlet, batch: &mut Batch) {
        self.push_to(inlet.element.0, inlet.input, batch);
    }
}
