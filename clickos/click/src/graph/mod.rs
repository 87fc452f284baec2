//! A checked configuration. It does not change, so all routers with the same configuration share one.

mod analysis;
mod wiring;

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use crate::args::Arguments;
use crate::lang::{Diagnostic, FlatConfig, FlatElement, Landmark};
use crate::{Class, Registry};

/// The other end of a connection.
#[derive(Clone, Copy)]
pub(crate) struct Peer {
    pub element: u32,
    pub port: u32,
}

/// One element's place in the graph.
pub(crate) struct Vertex {
    /// For a pull output this is its puller.
    pub outputs: Vec<Peer>,
    /// Whether it must get its packets one at a time for batching to change no result.
    pub one_at_a_time: bool,
    /// Whether packets from different outputs can reach the same element.
    pub outputs_meet: bool,
    /// For a push input this is any one of its pushers.
    pub inputs: Vec<Peer>,
    pub input_pulls: Vec<bool>,
    pub output_pulls: Vec<bool>,
    /// The elements whose tasks pull from this one, directly or not.
    pub pullers: Vec<u32>,
    /// For a source that waits for room, the queues that it fills; for a queue, those sources.
    pub queues: Vec<u32>,
    pub pushers: Vec<u32>,
    pub class: &'static Class,
    /// A fault in the list is reported with those in the values, when a router is configured.
    pub arguments: Result<Arguments, String>,
}

pub struct Graph {
    pub(crate) vertices: Vec<Vertex>,
    pub(crate) config: FlatConfig,
    by_name: BTreeMap<String, usize>,
    /// The elements that are pushed to and pulled from.
    pub(crate) queues: Vec<usize>,
    /// Whether the whole router must work packet by packet.
    pub(crate) lockstep: bool,
}

impl Graph {
    /// Checks classes, ports and push and pull, and reports every fault.
    pub fn new(config: FlatConfig, registry: &Registry) -> Result<Self, Vec<Diagnostic>> {
        let mut vertices = Vec::new();
        for element in &config.elements {
            let Some(class) = registry.get(&element.class) else {
                return Err(alloc::vec![fault(element, &element.at, "unknown element class")]);
            };
            vertices.push(Vertex::new(class, Arguments::new(&element.config, class.args)));
        }
        wiring::connect(&config, &mut vertices)?;
        let lockstep = analysis::annotate(&mut vertices, &config.connections);
        let by_name = config.elements.iter().map(|element| element.name.clone()).zip(0..).collect();
        let is_queue =
            |vertex: &Vertex| vertex.input_pulls.contains(&false) && vertex.output_pulls.contains(&true);
        let queues = (0..vertices.len()).filter(|&index| is_queue(&vertices[index])).collect();
        Ok(Self { vertices, config, by_name, queues, lockstep })
    }

    pub fn config(&self) -> &FlatConfig {
        &self.config
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        self.by_name.get(name).copied()
    }

    /// The name and class of each element.
    pub fn elements(&self) -> impl Iterator<Item = (&str, &'static Class)> {
        self.config
            .elements
            .iter()
            .zip(&self.vertices)
            .map(|(element, vertex)| (element.name.as_str(), vertex.class))
    }
}

impl Vertex {
    fn new(class: &'static Class, arguments: Result<Arguments, String>) -> Self {
        Self {
            outputs: Vec::new(),
            one_at_a_time: false,
            outputs_meet: false,
            inputs: Vec::new(),
            input_pulls: Vec::new(),
            output_pulls: Vec::new(),
            pullers: Vec::new(),
            queues: Vec::new(),
            pushers: Vec::new(),
            class,
            arguments,
        }
    }
}

pub(crate) fn fault(element: &FlatElement, at: &Landmark, problem: &str) -> Diagnostic {
    Diagnostic { at: at.clone(), message: format!("{} :: {}: {problem}", element.name, element.class) }
}
