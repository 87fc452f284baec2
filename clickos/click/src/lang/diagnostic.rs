//! Places in configuration text, and what went wrong there.

use alloc::string::String;
use alloc::sync::Arc;
use core::fmt;

/// A place in a configuration. It prints as `FILE:LINE`.
#[derive(Clone, Debug, PartialEq, Eq)]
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
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    /// Where the error is.
    pub at: Landmark,
    /// Its cause.
    pub message: String,
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.at, self.message)
    }
}

impl core::error::Error for Diagnostic {}
