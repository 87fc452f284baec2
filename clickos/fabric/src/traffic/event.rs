//! An entry of `events`: a change to the lab, at its time.

use serde_json::{Value, json};

use super::flows::Outcome;
use super::job::{Job, Launcher, Next};
use crate::change::Change;
use crate::lab::Network;

impl Job for Change {
    fn advance(&mut self, _: &mut Launcher) -> Result<Next, String> {
        Ok(Next::Change(self.clone()))
    }

    fn record(&mut self, _: Outcome) {}

    fn figures(&self, _: &Network) -> Value {
        json!({})
    }
}
