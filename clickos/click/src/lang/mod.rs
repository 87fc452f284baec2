//! The Click language: from configuration text to a flat graph of elements.

mod diagnostic;
mod flat;

use alloc::string::String;
use alloc::vec::Vec;

pub use diagnostic::{Diagnostic, Landmark};
pub use flat::{Connection, FlatConfig, FlatElement};

/// What the parser needs to know from its host.
pub trait Environment {
    /// Whether `name` is a primitive element class.
    fn is_class(&self, name: &str) -> bool;

    /// The primitive classes, from which a misspelt one gets its suggestion.
    fn class_names(&self) -> Vec<&str>;

    /// The path and text of library `name`, required from the file `from`; or why it cannot be read.
    /// Two libraries with the same path count as one.
    fn library(&self, name: &str, from: &str) -> Result<(String, String), String>;
}
