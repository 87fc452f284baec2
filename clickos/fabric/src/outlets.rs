//! What nodes have open on the machine, apart from files: control sockets, and TUN and TAP devices.

use std::collections::BTreeMap;

use click::lang::Diagnostic;
use click::{Graph, Tunnel, TunnelSpec};
use driver::{Call, Caller, ControlSockets, Handlers, Tunnels};
use proto::message;

use crate::compile::Faults;
use crate::fault::Fault;
use crate::lab::Network;

/// By node. Without `callers`, as in a check, nothing is opened.
#[derive(Default)]
pub struct Outlets {
    callers: Option<Box<dyn Fn(usize) -> Caller + Send>>,
    sockets: BTreeMap<usize, ControlSockets>,
    tunnels: BTreeMap<usize, Tunnels>,
}

impl Outlets {
    pub fn new(callers: impl Fn(usize) -> Caller + Send + 'static) -> Self {
        Self { callers: Some(Box::new(callers)), ..Self::default() }
    }

    pub fn open_tunnel(
        &mut self,
        node: usize,
        element: &str,
        spec: &TunnelSpec,
    ) -> Result<Box<dyn Tunnel>, String> {
        let Some(callers) = &self.callers else { return Ok(Box::new(Unopened)) };
        self.tunnels.entry(node).or_insert_with(|| Tunnels::new(callers(node))).open(element, spec)
    }

    /// Listens where `graph` asks, which is yet to run on `node`. The node's other sockets stay open.
    pub fn add_sockets(&mut self, node: usize, graph: &Graph, handlers: Handlers) -> Result<(), Diagnostic> {
        let Some(mut sockets) = self.take_sockets(node, graph) else { return Ok(()) };
        let outcome = sockets.add(graph, handlers);
        self.sockets.insert(node, sockets);
        outcome
    }

    pub fn close(&mut self, node: usize) {
        self.sockets.remove(&node);
        self.tunnels.remove(&node);
    }

    fn take_sockets(&mut self, node: usize, graph: &Graph) -> Option<ControlSockets> {
        let callers = self.callers.as_ref()?;
        self.sockets
            .remove(&node)
            .or_else(|| ControlSockets::are_wanted(graph).then(|| ControlSockets::new(callers(node))))
    }
}

impl Network {
    /// Listens where the configuration that `node` runs asks, and nowhere else.
    pub fn update_sockets(&mut self, node: usize) -> Result<(), Fault> {
        let Some(graph) = self.worker.graph(node).cloned() else { return Ok(()) };
        let Some(mut sockets) = self.worker.outlets().take_sockets(node, &graph) else { return Ok(()) };
        let outcome = sockets.update(&graph, &mut |call| {
            let call = match &call {
                Call::Read(handler) => message::Call::Read(handler),
                Call::Write(handler, value) => message::Call::Write(handler, value),
            };
            self.call_handler(node, call).map_err(|fault| fault.to_string())
        });
        self.worker.outlets().sockets.insert(node, sockets);
        outcome.map_err(|problem| Faults::of(&self.plan.nodes[node].name, vec![problem]))
    }
}

struct Unopened;

impl Tunnel for Unopened {
    fn name(&self) -> &str {
        ""
    }

    fn receive(&self, _: &mut [u8]) -> Option<usize> {
        None
    }

    fn send(&self, _: &[u8]) -> Result<(), String> {
        Ok(())
    }
}
