//! A parsed configuration: names and classes are resolved, but variables and overloads are not.

use alloc::collections::BTreeSet;
use alloc::format;
use alloc::string::String;
use alloc::sync::Arc;
use alloc::vec::Vec;

use super::Landmark;
use super::formals::Formals;

/// A whole configuration, libraries included.
#[derive(Debug)]
pub struct Tree {
    pub top: Body,
    pub compounds: Vec<Compound>,
    /// Whether it has `require(compact_config)`.
    pub is_compact: bool,
    /// The end of the main file.
    pub end: Landmark,
}

#[derive(Clone, Debug)]
pub enum Class {
    Primitive(Arc<str>),
    /// An index into [`Tree::compounds`].
    Compound(usize),
}

/// What stands between a pair of braces.
#[derive(Debug)]
pub struct Compound {
    /// The compound as a message names it.
    pub title: String,
    pub overloads: Vec<Body>,
    /// The class that `|| ...` extends.
    pub extends: Option<Class>,
    /// The closing brace.
    pub end: Landmark,
}

/// The statements of one scope: the file, or one overload of a compound.
#[derive(Debug)]
pub struct Body {
    pub at: Landmark,
    /// How many pairs of braces are around it.
    pub level: usize,
    pub formals: Formals,
    pub definitions: Vec<Definition>,
    /// In a compound, [`Ends::OF_COMPOUND`] come first.
    pub nodes: Vec<Node>,
    pub groups: Vec<Ends>,
    pub links: Vec<Link>,
}

impl Body {
    /// How many inputs and outputs a group, or the compound itself, has.
    pub fn port_counts(&self, ends: Ends) -> (usize, usize) {
        (self.nodes[ends.input].outputs.count(), self.nodes[ends.output].inputs.count())
    }
}

/// The junctions that `input` and `output` stand for in a compound or group, as indices into [`Body::nodes`].
#[derive(Clone, Copy, Debug)]
pub struct Ends {
    pub input: usize,
    pub output: usize,
}

impl Ends {
    pub const OF_COMPOUND: Ends = Ends { input: 0, output: 1 };
}

/// One variable of a `define` statement.
#[derive(Debug)]
pub struct Definition {
    pub name: String,
    pub value: String,
    pub at: Landmark,
}

#[derive(Debug)]
pub struct Node {
    pub name: String,
    pub at: Landmark,
    pub kind: NodeKind,
    /// The ports that have a connection. Not kept for primitive elements, whose ports the router checks.
    pub inputs: UsedPorts,
    pub outputs: UsedPorts,
}

#[derive(Debug)]
pub enum NodeKind {
    Element {
        class: Class,
        config: Arc<str>,
    },
    /// The `input` or `output` of a compound or group. What enters one of its ports leaves by the same number.
    Junction,
}

/// A connection between two of a body's nodes.
#[derive(Debug)]
pub struct Link {
    pub from: Port,
    pub to: Port,
    pub at: Landmark,
}

#[derive(Clone, Copy, Debug)]
pub struct Port {
    pub node: usize,
    pub number: u32,
}

/// The numbers of the connected inputs, or outputs, of a node.
#[derive(Debug, Default)]
pub struct UsedPorts(BTreeSet<u32>);

impl UsedPorts {
    pub fn insert(&mut self, number: u32) {
        self.0.insert(number);
    }

    /// One more than the highest number.
    pub fn count(&self) -> usize {
        self.0.last().map_or(0, |&last| last as usize + 1)
    }

    /// The lowest number below `count` that is not connected.
    pub fn first_unused(&self, count: usize) -> Option<u32> {
        (0..count as u32).find(|number| !self.0.contains(number))
    }

    /// What is wrong, unless exactly the ports below `count` are connected. `side` is `input` or `output`.
    pub fn mismatch(&self, count: usize, owner: &str, side: &str) -> Option<String> {
        match self.0.range(count as u32..).next() {
            Some(extra) => Some(format!("{owner} has no {side} {extra}")),
            None => {
                self.first_unused(count).map(|unused| format!("{side} {unused} of {owner} is not connected"))
            }
        }
    }
}
