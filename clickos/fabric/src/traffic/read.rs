//! `read`: the value of a handler.

use proto::message::Call;
use serde_json::{Value, json};

use super::flows::Outcome;
use super::job::{Job, Launcher, Next};
use crate::lab::Network;

pub struct Read {
    node: usize,
    handler: String,
    value: Option<String>,
}

impl Read {
    pub fn new(network: &mut Network, node: usize, handler: String) -> Result<Self, String> {
        network.check_handler(node, Call::CheckRead(&handler))?;
        Ok(Self { node, handler, value: None })
    }
}

impl Job for Read {
    fn advance(&mut self, launcher: &mut Launcher) -> Result<Next, String> {
        let network = &mut *launcher.network;
        let value = network.worker.call(self.node, Call::Read(&self.handler));
        self.value = Some(value.ok_or_else(|| network.stop_notice(self.node))??);
        Ok(Next::Done)
    }

    fn record(&mut self, _: Outcome) {}

    fn figures(&self, _: &Network) -> Value {
        json!({"value": self.value})
    }
}
