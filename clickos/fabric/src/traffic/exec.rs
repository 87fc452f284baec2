//! `exec`: a program, run to its end.

use serde_json::{Value, json};

use super::flows::Outcome;
use super::job::{Job, Launcher, Next};
use crate::lab::Network;
use crate::plan::Command;
use crate::programs::{Program, Purpose};

pub struct Exec {
    node: usize,
    command: Command,
    program: Option<Program>,
}

impl Exec {
    pub fn new(network: &Network, node: usize, command: Command) -> Result<Self, String> {
        network.check_programs(node).map(|()| Self { node, command, program: None })
    }
}

impl Job for Exec {
    fn advance(&mut self, launcher: &mut Launcher) -> Result<Next, String> {
        let Some(program) = &self.program else {
            self.program =
                Some(launcher.network.launch(self.node, &self.command, Purpose::Entry(launcher.entry))?);
            return Ok(Next::Outcome);
        };
        program
            .outcome()
            .exit
            .flatten()
            .map(|_| Next::Done)
            .ok_or_else(|| launcher.network.stop_notice(self.node))
    }

    fn record(&mut self, _: Outcome) {}

    fn figures(&self, _: &Network) -> Value {
        let outcome = self.program.as_ref().map(Program::outcome);
        let text =
            |stream: usize| outcome.as_ref().map(|outcome| String::from_utf8_lossy(&outcome.output[stream]));
        json!({"exit": outcome.as_ref().and_then(|outcome| outcome.exit.flatten()), "stdout": text(0), "stderr": text(1)})
    }
}
