//! Sorting packets by their contents.
//!
//! Each pattern language is parsed into [`rule::Rule`]s, and [`program`] alone knows how to run those.

mod bytes;
mod ip;
mod ip_names;
mod ip_parser;
mod ip_primitive;
mod program;
mod rule;

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use click::args::Raw;
use click::{Class, Setup};

use program::Program;
use rule::{Action, Condition, Rule};

pub(crate) static CLASSES: &[&Class] = &[&bytes::CLASSIFIER, &ip::IP_CLASSIFIER, &ip::IP_FILTER];

/// Compiles one rule for each argument. `parse` also gets the argument's number.
fn compile(
    arguments: &[Raw],
    parse: impl Fn(usize, &str) -> Result<Rule, String>,
) -> Result<Program, String> {
    let rule = |(number, Raw(text)): (usize, &Raw)| {
        parse(number, text).map_err(|problem| format!("pattern {number}: {problem}"))
    };
    Program::new(&arguments.iter().enumerate().map(rule).collect::<Result<Vec<_>, _>>()?)
}

/// Compiles patterns that each lead to the output of their own number.
fn compile_per_output(
    setup: &Setup,
    patterns: &[Raw],
    parse: impl Fn(&str) -> Result<Condition, String>,
) -> Result<Program, String> {
    if patterns.len() != setup.outputs() {
        let (patterns, outputs) = (patterns.len(), setup.outputs());
        return Err(format!("needs one pattern for each output: {patterns} given, {outputs} connected"));
    }
    compile(patterns, |number, text| Ok(Rule { condition: parse(text)?, action: Action::Output(number) }))
}
