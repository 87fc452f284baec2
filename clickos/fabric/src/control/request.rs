//! What the toolstack can ask of a running lab. Nodes and links go by their numbers in the plan.

use click::Nanos;
use serde::Deserialize;

use crate::apply::Amendment;
use crate::capture::{CaptureId, Tap};
use crate::change::Change;
use crate::plan::Config;
use crate::traffic::{EntryId, Spec};

#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum Request {
    /// The first request on a connection. Its reply has the protocol's version.
    Status,
    /// The plan and its revision, unless that is the one `known`.
    Plan {
        known: Option<u32>,
    },
    /// Replaces the plan of that `revision`.
    Apply {
        plan: String,
        revision: u32,
        amendment: Amendment,
    },
    /// How many pages guests with these memories will grant.
    Pages {
        memories: Vec<usize>,
    },
    /// A node's aggregated routes.
    Routes {
        node: usize,
    },
    Stats,
    Logs {
        node: Option<usize>,
    },
    Read {
        node: usize,
        handler: String,
    },
    Write {
        node: usize,
        handler: String,
        value: String,
    },
    /// Hot-swaps a node's configuration.
    Load {
        node: usize,
        config: Config,
    },
    /// The configuration that has replaced the plan's, if any has.
    Config {
        node: usize,
    },
    /// Whether each of the links is down, and the settings of both its ways.
    Links {
        links: Vec<usize>,
    },
    /// For each node: `running`, `stopped` or `failed`.
    States,
    /// For each node: the seconds that the worker has spent on it, the id of its keeper, and that of its domain.
    Usage,
    /// The path of the socket at which a node's keeper starts programs.
    Launcher {
        node: usize,
    },
    Change {
        change: Change,
    },
    /// The capture stops if the connection closes.
    Capture {
        tap: Tap,
    },
    /// Waits until the planned captures, or else the one to `stop`, have written what they have, and tells of them.
    Captures {
        stop: Option<CaptureId>,
    },
    /// Starts the lag figures of `Stats` anew.
    ResetLag,
    /// The traffic stops if the connection closes.
    Play {
        traffic: Vec<Spec>,
        /// How often to sample the counters, which `Wait` then hands over.
        sample_ns: Option<Nanos>,
    },
    /// Gives the entries' results when all are over, and their progress if that takes long. Only while a `Wait` or an
    /// `Advance` is under way does the virtual clock move.
    Wait {
        entries: Vec<EntryId>,
    },
    /// Answers when all that is due by `until_ns`, or by now, is done; and sooner if that takes long.
    Advance {
        until_ns: Nanos,
    },
    /// Has no reply: the connection closes when the lab is gone.
    Stop,
}
