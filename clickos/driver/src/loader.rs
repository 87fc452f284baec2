//! From a configuration's text to a router that has not started.

use std::sync::Arc;
use std::time::SystemTime;

use click::lang::{Diagnostic, FlatElement, Landmark, Program};
use click::{Graph, Limits, Nanos, NodeInfo, Registry, Router};

use crate::options::Options;
use crate::{Libraries, machine};

pub struct Loader<'a> {
    pub registry: &'a Registry,
    pub options: &'a Options,
    node: NodeInfo,
}

impl<'a> Loader<'a> {
    pub fn new(registry: &'a Registry, options: &'a Options) -> Self {
        let today = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as Nanos;
        let epoch = options.simtime.unwrap_or(today);
        let interfaces = machine::interfaces();
        // With this seed, runs on the simulated clock repeat, and others do not.
        let node = NodeInfo { seed: epoch, epoch, standalone: true, interfaces, ..NodeInfo::default() };
        Self { registry, options, node }
    }

    pub fn load(&self, file: &str, text: &str) -> Result<Router, String> {
        let params: Vec<_> = self.options.params.iter().map(|(name, value)| (&**name, &**value)).collect();
        let libraries = Libraries(self.registry);
        let mut flat = Program::parse(file, text, &libraries)
            .and_then(|program| program.flatten(&params))
            .map_err(Diagnostic::lines)?;
        flat.elements.extend(self.options.sockets.iter().enumerate().map(added_socket));
        Graph::new(flat, self.registry)
            .and_then(|graph| Router::new(Arc::new(graph), self.node.clone(), Limits::default()))
            .map_err(|problems| Diagnostic::lines(problems) + "\nRouter could not be initialized!")
    }
}

fn added_socket((number, arguments): (usize, &String)) -> FlatElement {
    let suffix = if number == 0 { String::new() } else { format!("@{number}") };
    FlatElement {
        name: format!("click_driver@@ControlSocket{suffix}"),
        class: "ControlSocket".into(),
        config: arguments.clone(),
        at: Landmark { file: "command line".into(), line: 1 },
    }
}
