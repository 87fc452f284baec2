//! Why a request failed.

use serde::Serialize;

#[derive(Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Fault {
    /// The user asked for something wrong. Nothing has changed.
    Input(Vec<Problem>),
    /// The lab, or a node that was needed, has failed.
    Lab(String),
}

#[derive(Debug, Default, PartialEq, Serialize)]
pub struct Problem {
    pub file: String,
    pub line: u32,
    /// For a fault in traffic, the number of the entry, whose place the toolstack knows.
    pub entry: Option<usize>,
    pub message: String,
}

impl Fault {
    pub(crate) fn input(message: String) -> Self {
        Self::Input(vec![Problem { message, ..Problem::default() }])
    }
}
