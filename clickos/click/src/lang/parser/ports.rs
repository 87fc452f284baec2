//! Port lists, and the pairing of outputs with inputs across an arrow.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use super::{Parsed, Parser};
use crate::lang::Landmark;
use crate::lang::diagnostic::{Stop, plural};
use crate::lang::lexer::Token;
use crate::lang::limits::{MAX_PORT, Resource};
use crate::lang::tree::{Link, Port};
use crate::value;

/// The port numbers between a pair of brackets. There is at least one.
pub struct PortList {
    pub numbers: Vec<u32>,
    /// Whether the list goes on counting for as long as the arrow's other side needs: `[2,]` or `[]`.
    pub is_open: bool,
}

/// One of the elements on one side of an arrow.
pub struct Endpoint {
    pub node: usize,
    pub ports: Option<PortList>,
}

pub struct Arrow {
    /// `=>` rather than `->`.
    pub is_many_to_many: bool,
    pub at: Landmark,
}

impl Parser<'_, '_> {
    pub(super) fn port_list(&mut self) -> Parsed<Option<PortList>> {
        if !self.lexer.accept("[") {
            return Ok(None);
        }
        let mut list = PortList { numbers: Vec::new(), is_open: true };
        while !self.lexer.accept("]") {
            if !list.is_open {
                return Err(self.expected("',' or ']' after a port number"));
            }
            let first = self.port_number()?;
            let last = if self.lexer.accept("-") { self.port_number()? } else { first };
            if last < first {
                return Err(self.syntax_error(format!("the port range {first}-{last} runs backwards")));
            }
            self.spend(Resource::Steps, (last - first) as usize + 1)?;
            list.numbers.extend(first..=last);
            list.is_open = self.lexer.accept(",");
        }
        if list.numbers.is_empty() {
            list.numbers.push(0);
        }
        Ok(Some(list))
    }

    fn port_number(&mut self) -> Parsed<u32> {
        let number = match self.lexer.token {
            Token::Name(text) => value::integer(text),
            _ => None,
        };
        let number = number.ok_or_else(|| self.expected("a port number"))?;
        let Some(number) = u32::try_from(number).ok().filter(|&number| number <= MAX_PORT) else {
            return Err(self.syntax_error(port_too_high()));
        };
        self.lexer.advance();
        Ok(number)
    }

    pub(super) fn connect(&mut self, from: &[Endpoint], arrow: &Arrow, to: &[Endpoint]) -> Result<(), Stop> {
        let (outputs, inputs) = match pair(from, arrow, to) {
            Ok(sides) => sides,
            Err(fault) => {
                self.state.scope.damaged = true;
                return self.error(fault);
            }
        };
        let count = outputs.len().max(inputs.len());
        self.spend(Resource::Connections, count)?;
        for (&from, &to) in outputs.iter().cycle().zip(inputs.iter().cycle()).take(count) {
            self.state.scope.add_link(Link { from, to, at: arrow.at.clone() });
        }
        Ok(())
    }
}

/// The outputs and inputs that an arrow joins: equally many, or one on either side.
fn pair(from: &[Endpoint], arrow: &Arrow, to: &[Endpoint]) -> Result<(Vec<Port>, Vec<Port>), String> {
    let is_open = |endpoint: &&Endpoint| endpoint.ports.as_ref().is_some_and(|ports| ports.is_open);
    if from.iter().chain(to).filter(is_open).count() > 1 {
        return Err("only one port list in a connection can be left open, as in '[0,]' or '[]'".into());
    }
    let outputs = ports(from, arrow, written_count(to))?;
    let inputs = ports(to, arrow, written_count(from))?;
    if outputs.len() == 1 || inputs.len() == 1 {
        Ok((outputs, inputs))
    } else if !arrow.is_many_to_many {
        Err("'->' cannot connect several outputs to several inputs: use '=>'".into())
    } else if outputs.len() != inputs.len() {
        Err(format!(
            "cannot connect {} to {}",
            plural(outputs.len(), "output"),
            plural(inputs.len(), "input")
        ))
    } else {
        Ok((outputs, inputs))
    }
}

fn written_count(side: &[Endpoint]) -> usize {
    side.iter().map(|endpoint| endpoint.ports.as_ref().map_or(1, |ports| ports.numbers.len())).sum()
}

/// The ports of one side, with an open list continued until the side has `wanted` of them.
fn ports(side: &[Endpoint], arrow: &Arrow, wanted: usize) -> Result<Vec<Port>, String> {
    let lacking = wanted.saturating_sub(written_count(side));
    let mut ports = Vec::new();
    for &Endpoint { node, ports: ref list } in side {
        let (numbers, is_open) = match list {
            Some(list) => (&list.numbers[..], list.is_open),
            None => (&[0][..], arrow.is_many_to_many && side.len() == 1),
        };
        ports.extend(numbers.iter().map(|&number| Port { node, number }));
        if let Some(&last) = numbers.last().filter(|_| is_open) {
            let end = u32::try_from(last as usize + lacking).ok().filter(|&end| end <= MAX_PORT);
            ports.extend((last + 1..=end.ok_or_else(port_too_high)?).map(|number| Port { node, number }));
        }
    }
    Ok(ports)
}

fn port_too_high() -> String {
    format!("the port number is too high: the limit is {MAX_PORT}")
}
