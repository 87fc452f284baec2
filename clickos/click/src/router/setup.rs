//! What an element can ask while it is being configured.

use alloc::format;
use alloc::string::String;

use super::State;
use crate::args::{Device, ElementId, FromArg, Scope, enclosing_compounds};
use crate::{Graph, NodeInfo, Random, derive_seed};

pub struct Setup<'a> {
    pub(super) graph: &'a Graph,
    pub(super) index: usize,
    pub(super) state: &'a mut State,
    /// By device, the element that sends on it.
    pub(super) writers: &'a mut [Option<u32>],
    /// The element is made only to carry what was written to `config`, and may yet be refused.
    pub(super) is_for_settings: bool,
}

impl<'a> Setup<'a> {
    pub fn name(&self) -> &'a str {
        &self.graph.config.elements[self.index].name
    }

    pub fn inputs(&self) -> usize {
        self.graph.vertices[self.index].inputs.len()
    }

    pub fn outputs(&self) -> usize {
        self.graph.vertices[self.index].outputs.len()
    }

    /// The router's elements of one class, with their names.
    pub fn elements_of(&self, class: &str) -> impl Iterator<Item = (ElementId, &'a str)> {
        let found = self.graph.elements().enumerate().filter(move |(_, (_, other))| other.name == class);
        found.map(|(index, (name, _))| (ElementId(index), name))
    }

    /// Whether input `port` turned out to pull.
    pub fn input_pulls(&self, port: usize) -> bool {
        self.graph.vertices[self.index].input_pulls.get(port) == Some(&true)
    }

    /// Whether output `port` turned out to pull.
    pub fn output_pulls(&self, port: usize) -> bool {
        self.graph.vertices[self.index].output_pulls.get(port) == Some(&true)
    }

    pub fn node(&self) -> &NodeInfo {
        &self.state.node
    }

    pub fn scope(&self) -> Scope<'_> {
        Scope { names: &self.state.names, node: &self.state.node, element: self.name(), graph: self.graph }
    }

    pub fn parse<T: FromArg>(&self, text: &str) -> Result<T, String> {
        T::from_arg(text, &self.scope())
    }

    /// Defines `name:kind` for this element's compound, for [`Scope::lookup`] to find.
    pub fn define(&mut self, name: &str, kind: &str, value: String) {
        let compound = enclosing_compounds(self.name()).next().unwrap_or_default();
        self.state.names.insert(format!("{compound}{name}:{kind}"), value);
    }

    /// This element's own random stream.
    pub fn random(&self) -> Random {
        Random::new(self.seed())
    }

    /// The seed of that stream.
    pub fn seed(&self) -> u64 {
        derive_seed(self.state.seed, self.name())
    }

    /// Replaces the node's seed for the elements that are configured later, and for [`Context::shared_random`].
    ///
    /// [`Context::shared_random`]: crate::Context::shared_random
    pub fn reseed(&mut self, seed: u32) {
        (self.state.seed, self.state.shared_random) = (seed.into(), None);
    }

    /// Gives another element's task its share of turns, unless it has one.
    pub fn offer_tickets(&mut self, element: ElementId, tickets: u16) {
        if !self.is_for_settings {
            self.state.agenda.offer_tickets(element.0 as u32, tickets);
        }
    }

    /// Makes the whole router work packet by packet. An element that prints, or calls handlers, as packets pass
    /// needs this: it could otherwise see that the elements before it have run ahead through the batch.
    pub fn require_lockstep(&mut self) {
        self.state.limits.batch = 1;
    }

    /// Makes requests to stop the driver schedule this element's task, which also runs once before any
    /// other.
    pub fn manage_driver(&mut self) -> Result<(), String> {
        let Some(earlier) = self.state.driver.manager.replace(self.index as u32) else { return Ok(()) };
        Err(format!("{} already manages the driver", self.graph.config.elements[earlier as usize].name))
    }

    /// Has the frames that arrive on `device` pushed to this element, as if to input 0.
    pub fn receive_from(&mut self, device: Device) -> Result<(), String> {
        let earlier = self.state.readers[device.0].replace(self.index as u32);
        self.sole_user(earlier, device, "receives from")
    }

    /// Claims `device` for sending.
    pub fn send_on(&mut self, device: Device) -> Result<(), String> {
        let earlier = self.writers[device.0].replace(self.index as u32);
        self.sole_user(earlier, device, "sends on")
    }

    fn sole_user(&self, earlier: Option<u32>, device: Device, verb: &str) -> Result<(), String> {
        let Some(earlier) = earlier else { return Ok(()) };
        let earlier = &self.graph.config.elements[earlier as usize].name;
        Err(format!("{earlier} already {verb} {}", self.state.node.interfaces[device.0].name))
    }
}
