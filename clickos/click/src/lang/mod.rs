//! The Click language: from configuration text to a flat graph of elements.
//!
//! [`Program::parse`] reads the text once: `lexer` and `parser` build a `tree` in which every name is resolved.
//! [`Program::flatten`] then expands `variables` and compounds for one set of parameters, and `wiring` joins the
//! connections that pass through them. `limits` bounds both steps.

mod diagnostic;
mod flat;
mod flatten;
mod formals;
mod lexer;
mod limits;
mod parser;
mod tree;
mod variables;
mod wiring;

use alloc::string::String;
use alloc::vec::Vec;

pub(crate) use diagnostic::plural;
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

/// A parsed configuration, which can be flattened any number of times.
#[derive(Debug)]
pub struct Program(tree::Tree);

impl Program {
    /// Parses `text`, which errors will call `file`, and the libraries that it requires.
    pub fn parse(file: &str, text: &str, environment: &dyn Environment) -> Result<Program, Vec<Diagnostic>> {
        parser::parse(file, text, environment).map(Program)
    }

    /// Expands variables and compound elements.
    ///
    /// `params` are (name without `$`, value). They override global `define`s, as on Click's command line.
    pub fn flatten(&self, params: &[(&str, &str)]) -> Result<FlatConfig, Vec<Diagnostic>> {
        flatten::flatten(&self.0, params)
    }
}
