//! Why a request failed.

use std::fmt;

use click::lang::Diagnostic;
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

impl From<Diagnostic> for Problem {
    fn from(Diagnostic { at, message }: Diagnostic) -> Self {
        Self { file: at.file.to_string(), line: at.line, entry: None, message }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            0 => f.write_str(&self.message),
            line => write!(f, "{}:{line}: {}", self.file, self.message),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Input(problems) => {
                f.write_str(&problems.iter().map(Problem::to_string).collect::<Vec<_>>().join("\n"))
            }
            Self::Lab(message) => f.write_str(message),
        }
    }
}

impl Fault {
    pub(crate) fn unless_empty(problems: Vec<Problem>) -> Result<(), Self> {
        if problems.is_empty() { Ok(()) } else { Err(Self::Input(problems)) }
    }

    pub(crate) fn input(message: String) -> Self {
        Self::Input(vec![Problem { message, ..Problem::default() }])
    }
}
