//! A body under construction, with the names that are declared in it.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use crate::lang::Landmark;
use crate::lang::formals::Formals;
use crate::lang::tree::{Body, Class, Ends, Link, Node, NodeKind, UsedPorts};

pub struct Scope {
    pub body: Body,
    pub classes: BTreeMap<String, Class>,
    /// Parameters and `define`d variables, which share one set of names.
    pub variables: BTreeSet<String>,
    /// The ends of the innermost group, or else of the compound. `None` in the file's own statements.
    pub ends: Option<Ends>,
    /// Whether statements were skipped after a syntax error, so that missing connections mean nothing.
    pub damaged: bool,
    elements: BTreeMap<String, usize>,
    /// The nodes whose names still lack their `@NUMBER`, each with the lowest number that it may get.
    anonymous: Vec<(usize, usize)>,
    /// Click numbers an anonymous element by its place among all the elements of its scope.
    places: usize,
}

impl Scope {
    pub fn new(at: Landmark, level: usize) -> Self {
        let (definitions, nodes, groups, links) = Default::default();
        let mut scope = Scope {
            body: Body {
                at: at.clone(),
                level,
                formals: Formals::default(),
                definitions,
                nodes,
                groups,
                links,
            },
            classes: BTreeMap::new(),
            variables: BTreeSet::new(),
            ends: None,
            damaged: false,
            elements: BTreeMap::new(),
            anonymous: Vec::new(),
            places: 0,
        };
        if level > 0 {
            scope.push_node("input", &at, NodeKind::Junction);
            scope.push_node("output", &at, NodeKind::Junction);
            scope.ends = Some(Ends::OF_COMPOUND);
        }
        scope
    }

    pub fn element(&self, name: &str) -> Option<usize> {
        match (name, self.ends) {
            ("input", Some(ends)) => Some(ends.input),
            ("output", Some(ends)) => Some(ends.output),
            _ => self.elements.get(name).copied(),
        }
    }

    pub fn element_names(&self) -> impl Iterator<Item = &str> {
        self.elements.keys().map(String::as_str)
    }

    pub fn add_named(&mut self, name: &str, at: &Landmark, kind: NodeKind) -> usize {
        self.places += 1;
        self.elements.insert(name.into(), self.body.nodes.len());
        self.push_node(name, at, kind)
    }

    /// Adds a node whose name will be `STEM@NUMBER`.
    pub fn add_anonymous(&mut self, stem: &str, at: &Landmark, kind: NodeKind) -> usize {
        self.places += 1;
        self.anonymous.push((self.body.nodes.len(), self.places));
        self.push_node(stem, at, kind)
    }

    pub fn add_group(&mut self, at: &Landmark) -> Ends {
        let input = self.add_anonymous("", at, NodeKind::Junction);
        // In Click's numbering a group takes three places: itself, its input and its output.
        self.places += 2;
        let ends = Ends { input, output: self.push_node("output", at, NodeKind::Junction) };
        self.body.groups.push(ends);
        ends
    }

    pub fn add_link(&mut self, link: Link) {
        let is_checked =
            |node: &Node| !matches!(node.kind, NodeKind::Element { class: Class::Primitive(_), .. });
        let nodes = &mut self.body.nodes;
        if is_checked(&nodes[link.from.node]) {
            nodes[link.from.node].outputs.insert(link.from.number);
        }
        if is_checked(&nodes[link.to.node]) {
            nodes[link.to.node].inputs.insert(link.to.number);
        }
        self.body.links.push(link);
    }

    /// What is wrong with the use of `input` and `output` in the compound or group `owner`, which has just ended.
    pub fn end_faults(&self, ends: Ends, owner: &str) -> Vec<String> {
        let (input, output) = (&self.body.nodes[ends.input], &self.body.nodes[ends.output]);
        let mut faults = Vec::new();
        if input.inputs.count() > 0 {
            faults.push(format!("in {owner}, 'input' can only start a connection"));
        }
        if output.outputs.count() > 0 {
            faults.push(format!("in {owner}, 'output' can only end a connection"));
        }
        for (side, used) in [("input", &input.outputs), ("output", &output.inputs)] {
            if let Some(gap) = used.first_unused(used.count()).filter(|_| !self.damaged) {
                faults.push(format!("{owner} uses {side} {} but not {side} {gap}", used.count() - 1));
            }
        }
        faults
    }

    /// Names the anonymous nodes. That waits for the scope's end because they give way to every declared name.
    pub fn finish(mut self) -> Body {
        let mut last_numbers = BTreeMap::new();
        for (index, lowest) in self.anonymous {
            let name = &mut self.body.nodes[index].name;
            let number = last_numbers.entry(name.clone()).or_insert(0);
            *number = lowest.max(*number + 1);
            while self.elements.contains_key(&format!("{name}@{number}")) {
                *number += 1;
            }
            *name = format!("{name}@{number}");
        }
        self.body
    }

    fn push_node(&mut self, name: &str, at: &Landmark, kind: NodeKind) -> usize {
        let (inputs, outputs) = (UsedPorts::default(), UsedPorts::default());
        self.body.nodes.push(Node { name: name.into(), at: at.clone(), kind, inputs, outputs });
        self.body.nodes.len() - 1
    }
}
