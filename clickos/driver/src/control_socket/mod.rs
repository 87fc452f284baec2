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

const CLASS: &str = "ControlSocket";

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
        graph.with_class(CLASS).next().is_some()
    }

    /// Listens where the elements of `graph` ask, and closes nothing. So it can come before a hot swap. An address that
    /// is open with other arguments is left to `update`.
    pub fn add(&mut self, graph: &Graph, handlers: Handlers) -> Result<(), Diagnostic> {
        self.listen(graph, &wanted_by(graph, handlers)?, handlers)
    }

    /// Listens where the elements of `graph` ask, and nowhere else.
    pub fn update(&mut self, graph: &Graph, handlers: Handlers) -> Result<(), Diagnostic> {
        let wanted = wanted_by(graph, handlers)?;
        self.open.retain(|(spec, _)| wanted.contains(spec));
        self.listen(graph, &wanted, handlers)
    }

    fn listen(&mut self, graph: &Graph, wanted: &[SocketSpec], handlers: Handlers) -> Result<(), Diagnostic> {
        for (element, spec) in graph.with_class(CLASS).zip(wanted) {
            self.port_for(spec, wanted)
                .and_then(|port| handlers(Call::Write(format!("{element}._bound"), port.to_string())))
                .map_err(|problem| graph.fault(element, &problem))?;
        }
        Ok(())
    }

    /// Opens a socket, unless it is open or one that is no longer `wanted` has its address.
    fn port_for(&mut self, spec: &SocketSpec, wanted: &[SocketSpec]) -> Result<u16, String> {
        let serves = |(open, listener): &&(SocketSpec, Listener)| {
            open == spec || (!wanted.contains(open) && listener.occupies(&spec.address))
        };
        if let Some((_, listener)) = self.open.iter().find(serves) {
            return Ok(listener.port);
        }
        let listener = Listener::open(spec, self.caller.clone())?;
        let port = listener.port;
        self.open.push((spec.clone(), listener));
        Ok(port)
    }
}

/// In the order of the elements.
fn wanted_by(graph: &Graph, handlers: Handlers) -> Result<Vec<SocketSpec>, Diagnostic> {
    let spec_of = |element| {
        handlers(Call::Read(format!("{element}._socket")))
            .and_then(|spec| serde_json::from_str(&spec).map_err(|problem| problem.to_string()))
            .map_err(|problem| graph.fault(element, &problem))
    };
    graph.with_class(CLASS).map(spec_of).collect()
}
