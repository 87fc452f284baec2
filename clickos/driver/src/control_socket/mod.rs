//! The sockets that a router's ControlSocket elements ask for.
//!
//! The element only holds its arguments, and the host listens for it. So a Xen guest can have one too, and clients
//! stay connected over a hot swap. Each client has a thread, and the router never waits for one.

mod listener;
mod peer;
mod session;

use click::Graph;
use click::lang::Diagnostic;
use elements::machine::SocketSpec;
use listener::Listener;
pub use session::Session;

use crate::caller::Handlers;
use crate::{Call, Caller};

/// Dropping it closes the sockets and their connections.
pub struct ControlSockets {
    caller: Caller,
    open: Vec<(SocketSpec, Listener)>,
}

impl ControlSockets {
    pub fn new(caller: Caller) -> Self {
        Self { caller, open: Vec::new() }
    }

    pub fn are_wanted(graph: &Graph) -> bool {
        graph.with_class("ControlSocket").next().is_some()
    }

    /// Listens where the elements of `graph` ask, and closes nothing. So it can come before a hot swap.
    pub fn add(&mut self, graph: &Graph, handlers: Handlers) -> Result<Vec<SocketSpec>, Diagnostic> {
        let add = |element| self.add_one(element, handlers).map_err(|problem| graph.fault(element, &problem));
        graph.with_class("ControlSocket").map(add).collect()
    }

    /// Listens where the elements of `graph` ask, and nowhere else.
    pub fn update(&mut self, graph: &Graph, handlers: Handlers) -> Result<(), Diagnostic> {
        let wanted = self.add(graph, handlers)?;
        self.open.retain(|(spec, _)| wanted.contains(spec));
        Ok(())
    }

    fn add_one(&mut self, element: &str, handlers: Handlers) -> Result<SocketSpec, String> {
        let spec = handlers(Call::Read(format!("{element}._socket")))?;
        let spec: SocketSpec = serde_json::from_str(&spec).map_err(|problem| problem.to_string())?;
        let place = self.open.iter().position(|(open, _)| *open == spec).unwrap_or(self.open.len());
        if place == self.open.len() {
            self.open.push((spec.clone(), Listener::open(&spec, self.caller.clone())?));
        }
        handlers(Call::Write(format!("{element}._bound"), self.open[place].1.port.to_string()))?;
        Ok(spec)
    }
}
