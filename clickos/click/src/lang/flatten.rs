//! Expands variables and compounds, to leave only primitive elements.

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use super::diagnostic::{Report, Stop, plural};
use super::limits::{Budget, MAX_DEPTH, Resource, commas};
use super::tree::{Body, Class, Compound, Ends, Node, NodeKind, Tree};
use super::variables::{Frame, expand};
use super::wiring::{Terminal, Wiring};
use super::{Diagnostic, FlatConfig, FlatElement, Landmark};
use crate::text::split_args;

pub fn flatten(tree: &Tree, params: &[(&str, &str)]) -> Result<FlatConfig, Vec<Diagnostic>> {
    let mut flattener = Flattener {
        tree,
        elements: Vec::new(),
        wiring: Wiring::default(),
        budget: Budget::default(),
        report: Report::default(),
    };
    let result = flattener.file(params);
    let Flattener { elements, wiring, mut report, .. } = flattener;
    let connections = result.and_then(|()| wiring.into_connections(&mut report));
    report.conclude(connections).map(|connections| FlatConfig {
        elements,
        connections,
        is_compact: tree.is_compact,
    })
}

struct Flattener<'t> {
    tree: &'t Tree,
    elements: Vec<FlatElement>,
    wiring: Wiring<'t>,
    budget: Budget,
    report: Report,
}

/// What the connections into a node, and out of it, attach to.
#[derive(Clone, Copy)]
struct Sides {
    input: Terminal,
    output: Terminal,
}

/// What a node's class comes to, given its arguments and ports.
enum Choice<'t> {
    Primitive(&'t str),
    Overload(&'t Body, BTreeMap<&'t str, String>),
    Unmatched,
}

/// A use of a compound that is still to be expanded.
struct Use<'t> {
    node: &'t Node,
    body: &'t Body,
    arguments: BTreeMap<&'t str, String>,
    sides: Sides,
}

impl<'t> Flattener<'t> {
    fn file(&mut self, params: &[(&str, &str)]) -> Result<(), Stop> {
        let values = params.iter().map(|&(name, value)| (name, value.into())).collect();
        self.body(&self.tree.top, Frame { values, parent: None, level: 0 }, "", None, 0)?;
        self.check_unique_names()
    }

    /// Adds the contents of `body`, their names starting with `prefix`. `outside` is the compound's own node.
    /// As in Click, a body's primitive elements come before the contents of its compounds.
    fn body<'f>(
        &mut self,
        body: &'t Body,
        mut frame: Frame<'f>,
        prefix: &str,
        outside: Option<Sides>,
        depth: usize,
    ) -> Result<(), Stop>
    where
        't: 'f,
    {
        for definition in &body.definitions {
            self.spend(Resource::Steps, 1, &definition.at)?;
            // Only the caller's parameters can be there already, and they win.
            if !frame.values.contains_key(definition.name.as_str()) {
                let value = self.expand(&definition.value, &frame, &definition.at)?;
                frame.values.insert(&definition.name, value);
            }
        }

        let ends = outside.iter().flat_map(|sides| [sides.input, sides.output]);
        let mut sides: Vec<Sides> = ends.map(Sides::both).collect();
        let mut uses = Vec::new();
        for node in &body.nodes[sides.len()..] {
            sides.push(self.node(node, &frame, prefix, &mut uses)?);
        }
        for &ends in &body.groups {
            self.check_ports(
                "the group",
                &body.nodes[ends.input],
                &body.nodes[ends.output],
                body.port_counts(ends),
            )?;
        }
        for link in &body.links {
            self.spend(Resource::Connections, 1, &link.at)?;
            let from = (sides[link.from.node].output, link.from.number);
            self.wiring.connect(from, (sides[link.to.node].input, link.to.number), &link.at);
        }

        for Use { node, body, arguments, sides } in uses {
            if depth == MAX_DEPTH {
                let message = format!("compound elements nest too deeply: the limit is {MAX_DEPTH} levels");
                return Err(self.report.fatal(&node.at, message));
            }
            let parent = frame.chain().find(|frame| frame.level < body.level);
            let inner = Frame { values: arguments, parent, level: body.level };
            self.body(body, inner, &format!("{prefix}{}/", node.name), Some(sides), depth + 1)?;
        }
        Ok(())
    }

    fn node(
        &mut self,
        node: &'t Node,
        frame: &Frame<'_>,
        prefix: &str,
        uses: &mut Vec<Use<'t>>,
    ) -> Result<Sides, Stop> {
        self.spend(Resource::Elements, 1, &node.at)?;
        let NodeKind::Element { class, config } = &node.kind else {
            return Ok(Sides::both(self.wiring.add_junction()));
        };
        self.spend(Resource::Text, prefix.len() + node.name.len(), &node.at)?;
        let config = self.expand(config, frame, &node.at)?;
        self.spend(Resource::Arguments, commas(&config), &node.at)?;
        let choice = self.choose(node, class, &config)?;
        if let Choice::Primitive(class) = choice {
            self.spend(Resource::Text, class.len(), &node.at)?;
            let name = format!("{prefix}{}", node.name);
            self.elements.push(FlatElement { name, class: class.into(), config, at: node.at.clone() });
            return Ok(Sides::both(Terminal::Element(self.elements.len() - 1)));
        }
        let sides = Sides { input: self.wiring.add_junction(), output: self.wiring.add_junction() };
        if let Choice::Overload(body, arguments) = choice {
            self.check_ports(&format!("'{}'", node.name), node, node, body.port_counts(Ends::OF_COMPOUND))?;
            uses.push(Use { node, body, arguments, sides });
        }
        Ok(sides)
    }

    /// The first overload that fits the node's arguments and ports, or else the class that the compound extends.
    fn choose(&mut self, node: &Node, class: &'t Class, config: &str) -> Result<Choice<'t>, Stop> {
        let mut arguments = Vec::new();
        if let Class::Compound(_) = class {
            self.spend(Resource::Steps, config.matches(',').count(), &node.at)?;
            arguments = split_args(config);
        }
        let ports = (node.inputs.count(), node.outputs.count());
        let mut tried: Vec<&Compound> = Vec::new();
        let mut next = Some(class);
        while let Some(class) = next {
            let compound = match class {
                Class::Primitive(name) => return Ok(Choice::Primitive(name)),
                Class::Compound(index) => &self.tree.compounds[*index],
            };
            // A lone definition is chosen whatever its ports, so that the error can name the wrong one.
            let is_lone = tried.is_empty() && compound.overloads.len() == 1 && compound.extends.is_none();
            for body in &compound.overloads {
                self.spend(Resource::Steps, 1, &node.at)?;
                if is_lone || body.port_counts(Ends::OF_COMPOUND) == ports {
                    self.spend(Resource::Text, config.len(), &node.at)?;
                    self.spend(Resource::Steps, arguments.len(), &node.at)?;
                    if let Some(values) = body.formals.bind(&arguments) {
                        return Ok(Choice::Overload(body, values));
                    }
                }
            }
            tried.push(compound);
            next = compound.extends.as_ref();
        }
        self.report_unmatched(node, arguments.len(), &tried)?;
        Ok(Choice::Unmatched)
    }

    fn report_unmatched(
        &mut self,
        node: &Node,
        argument_count: usize,
        tried: &[&Compound],
    ) -> Result<(), Stop> {
        // Click reports a failed match at the end of the file.
        self.report.error(&self.tree.end, "a compound element cannot be expanded")?;
        let ports =
            |(inputs, outputs)| format!("{} and {}", plural(inputs, "input"), plural(outputs, "output"));
        let (name, arguments) = (&node.name, plural(argument_count, "argument"));
        let used = ports((node.inputs.count(), node.outputs.count()));
        self.report.error(&node.at, format!("no definition fits '{name}', with {arguments}, {used}"))?;
        for Compound { title, overloads, .. } in tried {
            for body in overloads {
                let message = format!(
                    "{title} takes ({}), {}",
                    body.formals,
                    ports(body.port_counts(Ends::OF_COMPOUND))
                );
                self.report.error(&body.at, message)?;
            }
        }
        Ok(())
    }

    /// Checks that all the ports of a compound or group, and no others, are connected from outside.
    fn check_ports(
        &mut self,
        owner: &str,
        entry: &Node,
        exit: &Node,
        (inputs, outputs): (usize, usize),
    ) -> Result<(), Stop> {
        let faults =
            [entry.inputs.mismatch(inputs, owner, "input"), exit.outputs.mismatch(outputs, owner, "output")];
        faults.into_iter().flatten().try_for_each(|fault| self.report.error(&entry.at, fault))
    }

    /// A name with a slash in it can clash with that of an element inside a compound.
    fn check_unique_names(&mut self) -> Result<(), Stop> {
        let mut declared = BTreeMap::new();
        for FlatElement { name, at, .. } in self.elements.iter().filter(|element| element.name.contains('/'))
        {
            if let Some(earlier) = declared.insert(name, at) {
                self.report.error(at, format!("element '{name}' is already declared at {earlier}"))?;
            }
        }
        Ok(())
    }

    fn expand(&mut self, text: &str, frame: &Frame<'_>, at: &Landmark) -> Result<String, Stop> {
        expand(text, frame, at, &mut self.budget, &mut self.report)
    }

    fn spend(&mut self, resource: Resource, amount: usize, at: &Landmark) -> Result<(), Stop> {
        self.budget.spend(resource, amount, at, &mut self.report)
    }
}

impl Sides {
    fn both(terminal: Terminal) -> Self {
        Sides { input: terminal, output: terminal }
    }
}
