//! Places in configuration text, and what went wrong there.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::fmt;

use serde::{Deserialize, Serialize};

/// A place in a configuration. It prints as `FILE:LINE`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Landmark {
    /// The file's name, as given to the parser or by a line directive.
    pub file: Arc<str>,
    /// The line, counted from 1.
    pub line: u32,
}

impl fmt::Display for Landmark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// An error in a configuration. It prints as `FILE:LINE: message`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diagnostic {
    /// Where the error is.
    pub at: Landmark,
    /// Its cause.
    pub message: String,
}

impl Diagnostic {
    /// A line for each.
    pub fn lines(problems: Vec<Self>) -> String {
        problems.iter().map(Self::to_string).collect::<Vec<_>>().join("\n")
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.at, self.message)
    }
}

impl core::error::Error for Diagnostic {}

/// Says that the work cannot go on. The reason is already in the [`Report`].
pub struct Stop;

/// The errors found so far.
#[derive(Default)]
pub struct Report {
    errors: Vec<Diagnostic>,
    /// How often an error was found again, as happens at each use of a faulty compound.
    repeats: usize,
}

impl Report {
    const MAX_ERRORS: usize = 100;
    const MAX_REPEATS: usize = 1000;

    /// Records an error after which the work can go on, unless there are too many.
    pub fn error(&mut self, at: &Landmark, message: impl Into<String>) -> Result<(), Stop> {
        let diagnostic = Diagnostic { at: at.clone(), message: message.into() };
        if self.errors.contains(&diagnostic) {
            self.repeats += 1;
            return if self.repeats < Self::MAX_REPEATS { Ok(()) } else { Err(Stop) };
        }
        if self.errors.len() == Self::MAX_ERRORS {
            return Err(self.fatal(at, format!("giving up: the limit is {} errors", Self::MAX_ERRORS)));
        }
        self.errors.push(diagnostic);
        Ok(())
    }

    /// Records an error that ends the work.
    pub fn fatal(&mut self, at: &Landmark, message: impl Into<String>) -> Stop {
        self.errors.push(Diagnostic { at: at.clone(), message: message.into() });
        Stop
    }

    /// The work's result if there was no error, or else the errors.
    pub fn conclude<T>(self, result: Result<T, Stop>) -> Result<T, Vec<Diagnostic>> {
        match result {
            Ok(value) if self.errors.is_empty() => Ok(value),
            _ => Err(self.errors),
        }
    }
}

/// `1 input`, `2 inputs`.
pub fn plural(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
