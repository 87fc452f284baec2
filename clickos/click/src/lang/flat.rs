//! A configuration with every compound element expanded.

use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;

use serde::{Deserialize, Serialize};

use super::Landmark;

/// Primitive elements and the connections between them. It prints as Click text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FlatConfig {
    /// The elements, in Click's order.
    pub elements: Vec<FlatElement>,
    /// The connections, without repeats.
    pub connections: Vec<Connection>,
}

/// An element of a primitive class.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FlatElement {
    /// The full name, such as `box/Strip@1`.
    pub name: String,
    /// The primitive class, with synonyms resolved.
    pub class: String,
    /// The configuration string, with variables expanded and line breaks kept.
    pub config: String,
    /// Where the class stands in the element's declaration.
    pub at: Landmark,
}

/// A connection from one element's output port to another's input port.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Connection {
    /// The upstream element, as an index into [`FlatConfig::elements`].
    pub from: usize,
    /// Its output port.
    pub output: usize,
    /// The downstream element, as an index into [`FlatConfig::elements`].
    pub to: usize,
    /// Its input port.
    pub input: usize,
    /// Where the connection was first made.
    pub at: Landmark,
}

impl fmt::Display for FlatConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for FlatElement { name, class, config, .. } in &self.elements {
            if config.is_empty() {
                writeln!(f, "{name} :: {class};")?;
            } else {
                writeln!(f, "{name} :: {class}({config});")?;
            }
        }
        for connection in &self.connections {
            f.write_str(&self.elements[connection.from].name)?;
            if connection.output != 0 {
                write!(f, " [{}]", connection.output)?;
            }
            f.write_str(" -> ")?;
            if connection.input != 0 {
                write!(f, "[{}] ", connection.input)?;
            }
            writeln!(f, "{};", self.elements[connection.to].name)?;
        }
        Ok(())
    }
}
