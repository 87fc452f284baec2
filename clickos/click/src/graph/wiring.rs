//! Checks the connections, and decides which ports push and which pull.

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::vec;
use alloc::vec::Vec;

use super::{Peer, Vertex, fault};
use crate::lang::{Connection, Diagnostic, FlatConfig, FlatElement, Landmark};
use crate::{Class, CompactSort, Mode, Ports, Trait};

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Input,
    Output,
}

impl Side {
    fn name(self) -> &'static str {
        if self == Side::Input { "input" } else { "output" }
    }

    fn ports(self, class: &Class) -> Ports {
        if self == Side::Input { class.inputs } else { class.outputs }
    }

    /// The element and port at this side's end of a connection.
    fn end(self, connection: &Connection) -> (usize, usize) {
        if self == Side::Input {
            (connection.to, connection.input)
        } else {
            (connection.from, connection.output)
        }
    }
}

/// Fills in the ports of `vertices`.
pub(super) fn connect(
    config: &FlatConfig,
    classes: &[&Class],
    vertices: &mut [Vertex],
) -> Result<(), Vec<Diagnostic>> {
    let mut problems = Vec::new();
    let [input_counts, output_counts] =
        [Side::Input, Side::Output].map(|side| count_ports(config, classes, side, &mut problems));
    let pulls = resolve_modes(config, classes, &mut problems);
    if !problems.is_empty() {
        return Err(problems);
    }
    const VACANT: Peer = Peer { element: u32::MAX, port: 0 };
    for (index, vertex) in vertices.iter_mut().enumerate() {
        vertex.inputs = vec![VACANT; input_counts[index]];
        vertex.input_pulls = vec![false; input_counts[index]];
        vertex.outputs = vec![VACANT; output_counts[index]];
        vertex.output_pulls = vec![false; output_counts[index]];
    }
    for (connection, pull) in config.connections.iter().zip(pulls) {
        let &Connection { from, output, to, input, ref at } = connection;
        if vertices[from].outputs[output].element != VACANT.element {
            let (mode, hint) = if pull { ("pull", "") } else { ("push", "; a Tee makes copies") };
            let problem = format!("{mode} output {output} is connected more than once{hint}");
            problems.push(port_fault(&config.elements[from], at, &problem));
        }
        if pull && vertices[to].inputs[input].element != VACANT.element {
            let problem =
                format!("pull input {input} is connected more than once; a scheduler merges queues");
            problems.push(port_fault(&config.elements[to], at, &problem));
        }
        vertices[from].outputs[output] = Peer { element: to as u32, port: input as u32 };
        vertices[from].output_pulls[output] = pull;
        vertices[to].inputs[input] = Peer { element: from as u32, port: output as u32 };
        vertices[to].input_pulls[input] = pull;
    }
    if problems.is_empty() { Ok(()) } else { Err(problems) }
}

/// Click names the line of the element, and the connection's helps to find the fault.
fn port_fault(element: &FlatElement, connection: &Landmark, problem: &str) -> Diagnostic {
    if *connection == element.at {
        return fault(element, connection, problem);
    }
    fault(element, &element.at, &format!("{problem} (see {connection})"))
}

/// How many ports each element has on one side. They must be ports of its class, and leave no gap.
fn count_ports(
    config: &FlatConfig,
    classes: &[&Class],
    side: Side,
    problems: &mut Vec<Diagnostic>,
) -> Vec<usize> {
    let mut used = vec![Vec::new(); classes.len()];
    for connection in &config.connections {
        let (element, port) = side.end(connection);
        if port < side.ports(classes[element]).max {
            used[element].push(port);
        } else {
            let problem = format!("it has no {} {port}", side.name());
            problems.push(port_fault(&config.elements[element], &connection.at, &problem));
        }
    }
    let elements = config.elements.iter().zip(classes);
    let count = |(mut ports, (element, class)): (Vec<usize>, (&FlatElement, &&Class))| {
        ports.compact_sort();
        ports.dedup();
        let unbroken = ports.iter().zip(0..).take_while(|&(&port, expected)| port == expected).count();
        if unbroken < ports.len().max(side.ports(class).min) {
            problems.push(fault(
                element,
                &element.at,
                &format!("{} {unbroken} is not connected", side.name()),
            ));
        }
        ports.len()
    };
    used.into_iter().zip(elements).map(count).collect()
}

/// Whether each connection pulls. Agnostic ports follow their neighbours, and push if nothing decides.
fn resolve_modes(config: &FlatConfig, classes: &[&Class], problems: &mut Vec<Diagnostic>) -> Vec<bool> {
    let mode = |side: Side, connection: &Connection| {
        let (element, port) = side.end(connection);
        side.ports(classes[element]).mode(port)
    };
    let group = |side: Side, connection: &Connection| {
        let (element, port) = side.end(connection);
        (element, if classes[element].has(Trait::PairedPorts) { port } else { 0 })
    };
    // The connections at each group of agnostic ports, which must all agree.
    let mut tied = BTreeMap::<_, Vec<_>>::new();
    let mut pulls = vec![None; config.connections.len()];
    let mut decided = Vec::new();
    for (index, connection) in config.connections.iter().enumerate() {
        let (from, to) = (mode(Side::Output, connection), mode(Side::Input, connection));
        for (mode, side) in [(from, Side::Output), (to, Side::Input)] {
            if mode == Mode::Agnostic && !classes[side.end(connection).0].has(Trait::SeparatePorts) {
                tied.entry(group(side, connection)).or_default().push(index);
            }
        }
        match (from, to) {
            (Mode::Agnostic, Mode::Agnostic) => continue,
            (Mode::Push, Mode::Pull) | (Mode::Pull, Mode::Push) => {
                problems.push(mismatch(config, connection, from == Mode::Pull));
            }
            _ => {}
        }
        pulls[index] = Some(from == Mode::Pull || to == Mode::Pull);
        decided.push(index);
    }
    // Earlier connections go first, so that a conflict is reported where the text comes upon it.
    decided.reverse();
    while let Some(index) = decided.pop() {
        let connection = &config.connections[index];
        for (side, element) in [(Side::Output, connection.from), (Side::Input, connection.to)] {
            if mode(side, connection) != Mode::Agnostic {
                continue;
            }
            for other in tied.remove(&group(side, connection)).unwrap_or_default() {
                if pulls[other].is_none() {
                    pulls[other] = pulls[index];
                    decided.push(other);
                } else if pulls[other] != pulls[index] {
                    let conflict = &config.connections[other];
                    let source_pulls = if conflict.from == element { pulls[index] } else { pulls[other] };
                    problems.push(mismatch(config, conflict, source_pulls == Some(true)));
                }
            }
        }
    }
    pulls.into_iter().map(|pull| pull == Some(true)).collect()
}

fn mismatch(config: &FlatConfig, connection: &Connection, source_pulls: bool) -> Diagnostic {
    let (from, to, between) =
        if source_pulls { ("pull", "push", "an Unqueue") } else { ("push", "pull", "a Queue") };
    let Connection { output, input, .. } = connection;
    let target = &config.elements[connection.to].name;
    let problem = format!(
        "{from} output {output} is connected to {to} input {input} of {target}; put {between} between them"
    );
    fault(&config.elements[connection.from], &connection.at, &problem)
}
