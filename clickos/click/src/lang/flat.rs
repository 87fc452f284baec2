//! A configuration with every compound element expanded.

use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;

use serde::{Deserialize, Serialize};

use super::Landmark;
use crate::CompactSort;

/// Primitive elements and the connections between them. It prints as Click text, a connection to a line, or with
/// `{:#}` in chains as Click prints it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FlatConfig {
    /// The elements, in Click's order.
    pub elements: Vec<FlatElement>,
    /// The connections, without repeats.
    pub connections: Vec<Connection>,
    /// Whether it has `require(compact_config)`, which makes the `config` handler give the flat text.
    pub is_compact: bool,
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
        if self.is_compact {
            f.write_str("require(compact_config);\n\n")?;
        }
        for FlatElement { name, class, config, .. } in &self.elements {
            if config.is_empty() {
                writeln!(f, "{name} :: {class};")?;
            } else {
                writeln!(f, "{name} :: {class}({config});")?;
            }
        }
        if !f.alternate() {
            return self.connections.iter().try_for_each(|connection| self.write_chain(f, &[connection]));
        }
        if !self.elements.is_empty() {
            writeln!(f)?;
        }
        self.chains().iter().try_for_each(|chain| self.write_chain(f, chain))
    }
}

impl FlatConfig {
    /// In the order in which Click lists them.
    pub(crate) fn sorted_connections(&self) -> Vec<&Connection> {
        let mut sorted: Vec<_> = self.connections.iter().collect();
        sorted.compact_sort_by_key(|link| (link.to, link.input, link.from, link.output));
        sorted
    }

    /// The connections, joined where one enters an element's input 0 and the next leaves its output 0.
    fn chains(&self) -> Vec<Vec<&Connection>> {
        let sorted = self.sorted_connections();
        let mut leaving = alloc::vec![None; self.elements.len()];
        for (place, link) in sorted.iter().enumerate().filter(|(_, link)| link.output == 0) {
            leaving[link.from].get_or_insert(place);
        }
        let next = |place: usize| {
            leaving[sorted[place].to].filter(|&next| sorted[place].input == 0 && next != place)
        };
        let mut is_start = alloc::vec![true; sorted.len()];
        (0..sorted.len()).filter_map(next).for_each(|place| is_start[place] = false);
        let mut unused: Vec<_> = sorted.iter().copied().map(Some).collect();
        // What is left after the true starts lies on cycles.
        let starts = (0..sorted.len()).filter(|&place| is_start[place]).chain(0..sorted.len());
        let chain = |start| {
            core::iter::successors(Some(start), |&place| next(place))
                .map_while(|place| unused[place].take())
                .collect()
        };
        starts.map(chain).filter(|chain: &Vec<_>| !chain.is_empty()).collect()
    }

    fn write_chain(&self, f: &mut fmt::Formatter<'_>, chain: &[&Connection]) -> fmt::Result {
        f.write_str(&self.elements[chain[0].from].name)?;
        if chain[0].output != 0 {
            write!(f, " [{}]", chain[0].output)?;
        }
        for (place, connection) in chain.iter().enumerate() {
            f.write_str(if place == 0 { " -> " } else { "\n    -> " })?;
            if connection.input != 0 {
                write!(f, "[{}] ", connection.input)?;
            }
            f.write_str(&self.elements[connection.to].name)?;
        }
        f.write_str(";\n")
    }
}
