//! Hands nodes that have been checked here to where they are to run.

mod guests;
mod netmap;

pub use guests::{PlannedGuest, prepare_tables};

use crate::fault::Fault;
use crate::plan::Plan;

fn failure(plan: &Plan, node: usize, cause: impl std::fmt::Display) -> Fault {
    Fault::Lab(format!("node {} cannot start: {cause}", plan.nodes[node].name))
}
