//! What the toolstack can ask of a running lab. Nodes and links go by their numbers in the plan.

use click::Nanos;
use elements::link::WireSettings;
use serde::Deserialize;

use crate::plan::Config;
use crate::traffic::{EntryId, Spec};

#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum Request {
    /// The first request on a connection. Its reply has the protocol's version.
    Status,
    Plan,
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
    /// The settings of both ways, after setting them if `ways` is given.
    Link {
        link: usize,
        ways: Option<[WireSettings; 2]>,
    },
    /// Starts the lag figures of `Stats` anew.
    ResetLag,
    /// The traffic stops if the connection closes.
    Play {
        traffic: Vec<Spec>,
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
