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
}

/// The statements of one scope: the file, or one overload of a compound.
#[derive(Debug)]
pub struct Body {
    pub at: Landmark,
    /// How many pairs of braces are around it.
    pub level: usize,
    pub formals: Formals,
    pub definitions: Vec<Definition>,
    /// In a compound, the nodes [`INPUT`] and [`OUTPUT`] come first.
    pub nodes: Vec<Node>,
    pub links: Vec<Link>,
}

/// The pseudoelement `input` of a compound, as an index into [`Body::nodes`].
pub const INPUT: usize = 0;
/// The pseudoelement `output`.
pub const OUTPUT: usize = 1;

impl Body {
    /// How many inputs and outputs a compound's overload has.
    pub fn port_counts(&self) -> (usize, usize) {
        (self.nodes[INPUT].outputs.count(), self.nodes[OUTPUT].inputs.count())
    }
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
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
