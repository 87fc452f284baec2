//! A checked configuration. It does not change, so all routers with the same configuration share one.

mod analysis;
mod wiring;

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::ops::Deref;

use serde::{Deserialize, Serialize};

use crate::args::Arguments;
use crate::lang::{Diagnostic, FlatConfig, FlatElement, Landmark};
use crate::{Class, CompactSort, Registry};

/// The other end of a connection.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Peer {
    pub element: u32,
    pub port: u32,
}

/// One element's place in the graph.
#[derive(Clone, Serialize, Deserialize)]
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
    /// A fault in the list is reported with those in the values, when a router is configured.
    pub arguments: Result<Arguments, String>,
}

pub struct Graph {
    layout: Layout,
    /// By element.
    pub(crate) classes: Vec<&'static Class>,
}

/// The part of a graph that can be sent to another program with the same classes.
#[derive(Clone, Serialize, Deserialize)]
pub struct Layout {
    pub(crate) vertices: Vec<Vertex>,
    pub(crate) config: FlatConfig,
    /// The elements in the order of their names.
    by_name: Vec<u32>,
    /// The elements that are pushed to and pulled from.
    pub(crate) queues: Vec<usize>,
    /// Whether the whole router must work packet by packet.
    pub(crate) lockstep: bool,
}

impl Deref for Graph {
    type Target = Layout;

    fn deref(&self) -> &Layout {
        &self.layout
    }
}

impl Graph {
    /// Checks classes, ports and push and pull, and reports every fault.
    pub fn new(config: FlatConfig, registry: &Registry) -> Result<Self, Vec<Diagnostic>> {
        let classes = classes_of(&config, registry)?;
        let elements = config.elements.iter().zip(&classes);
        let mut vertices: Vec<_> = elements
            .map(|(element, class)| Vertex::new(Arguments::new(&element.config, class.args)))
            .collect();
        wiring::connect(&config, &classes, &mut vertices)?;
        let lockstep = analysis::annotate(&mut vertices, &classes, &config.connections).map_err(|index| {
            let (element, limit) = (&config.elements[index], analysis::MAX_FOLLOWED);
            let problem = format!("the configuration is too large: the limit is {limit} steps to find the queues of its sources and tasks");
            alloc::vec![fault(element, &element.at, &problem)]
        })?;
        let mut by_name: Vec<_> = (0..vertices.len() as u32).collect();
        by_name.compact_sort_by_key(|&index| &config.elements[index as usize].name);
        let is_queue =
            |vertex: &Vertex| vertex.input_pulls.contains(&false) && vertex.output_pulls.contains(&true);
        let queues = (0..vertices.len()).filter(|&index| is_queue(&vertices[index])).collect();
        Ok(Self { layout: Layout { vertices, config, by_name, queues, lockstep }, classes })
    }

    /// A graph that has been checked elsewhere.
    pub fn from_layout(layout: Layout, registry: &Registry) -> Result<Self, Vec<Diagnostic>> {
        Ok(Self { classes: classes_of(&layout.config, registry)?, layout })
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        let place =
            self.by_name.binary_search_by_key(&name, |&index| &self.config.elements[index as usize].name);
        place.ok().map(|place| self.by_name[place] as usize)
    }

    /// The names of the elements whose class declares `handler`.
    pub fn with_handler<'a>(&'a self, handler: &'a str) -> impl Iterator<Item = &'a str> {
        let elements =
            self.elements().filter(move |(_, class)| class.handlers.iter().any(|its| its.name == handler));
        elements.map(|(name, _)| name)
    }

    pub fn with_class<'a>(&'a self, wanted: &'a str) -> impl Iterator<Item = &'a str> {
        self.elements().filter(move |(_, class)| class.name == wanted).map(|(name, _)| name)
    }

    /// A fault that the host has found in one of this graph's elements.
    pub fn fault(&self, element: &str, problem: &str) -> Diagnostic {
        let element = &self.config.elements[self.find(element).expect("the name comes from the graph")];
        fault(element, &element.at, problem)
    }

    /// The name and class of each element.
    pub fn elements(&self) -> impl Iterator<Item = (&str, &'static Class)> {
        self.config.elements.iter().map(|element| element.name.as_str()).zip(self.classes.iter().copied())
    }
}

fn classes_of(config: &FlatConfig, registry: &Registry) -> Result<Vec<&'static Class>, Vec<Diagnostic>> {
    let class = |element: &FlatElement| {
        registry
            .get(&element.class)
            .ok_or_else(|| alloc::vec![fault(element, &element.at, "unknown element class")])
    };
    config.elements.iter().map(class).collect()
}

impl Vertex {
    fn new(arguments: Result<Arguments, String>) -> Self {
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
            arguments,
        }
    }
}

pub(crate) fn fault(element: &FlatElement, at: &Landmark, problem: &str) -> Diagnostic {
    Diagnostic { at: at.clone(), message: format!("{} :: {}: {problem}", element.name, element.class) }
}
