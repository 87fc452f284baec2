//! The sockets that a router's ControlSocket elements ask for.
//!
//! The element only holds its arguments, and the host listens for it. So a Xen guest can have one too, and clients
//! stay connected over a hot swap. Each client has a thread, and the router never waits for one.

mod listener;
mod session;

use std::path::PathBuf;

use click::Graph;
use click::lang::Diagnostic;
use elements::machine::SocketSpec;
use listener::Listener;

use crate::caller::Handlers;
use crate::{Call, Caller};

/// Dropping it closes the sockets and their connections.
pub struct ControlSockets {
    caller: Caller,
    /// What the names of Unix sockets are relative to.
    folder: PathBuf,
    open: Vec<(SocketSpec, Listener)>,
}

impl ControlSockets {
    pub fn new(caller: Caller, folder: PathBuf) -> Self {
        Self { caller, folder, open: Vec::new() }
    }

    /// Listens where the elements of `graph`, which is running, ask; and nowhere else.
    pub fn update(&mut self, graph: &Graph, handlers: Handlers) -> Result<(), Diagnostic> {
        let mut wanted = Vec::new();
        for element in graph.with_handler("_socket") {
            let spec = handlers(Call::Read(format!("{element}._socket"))).and_then(|text| {
                serde_json::from_str::<SocketSpec>(&text).map_err(|problem| problem.to_string())
            });
            wanted.push((element, spec.map_err(|problem| graph.fault(element, &problem))?));
        }
        let mut spare = std::mem::take(&mut self.open);
        spare.retain(|(open, _)| wanted.iter().any(|(_, spec)| spec == open));
        for (element, spec) in wanted {
            let listener = match spare.iter().position(|(open, _)| *open == spec) {
                Some(kept) => spare.swap_remove(kept).1,
                None => Listener::open(&spec, &self.folder, self.caller.clone())
                    .map_err(|problem| graph.fault(element, &problem))?,
            };
            let told = handlers(Call::Write(format!("{element}._bound"), listener.port.to_string()));
            self.open.push((spec, listener));
            told.map_err(|problem| graph.fault(element, &problem))?;
        }
        Ok(())
    }
}
