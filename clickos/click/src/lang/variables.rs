//! Variables, and their expansion in configuration strings.

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::iter;

use super::Landmark;
use super::diagnostic::{Report, Stop};
use super::lexer::{closing_parenthesis, variable_length};
use super::limits::{Budget, MAX_DEPTH, Resource};
use crate::text::{next_dollar, quote, split_words};
use crate::value::integer;

/// The variables of the file, or of one use of a compound.
pub struct Frame<'a> {
    pub values: BTreeMap<&'a str, String>,
    /// The frame of the scope in which the compound was written, not of the one where it is used.
    pub parent: Option<&'a Frame<'a>>,
    /// How many frames are around this one.
    pub level: usize,
}

impl<'a> Frame<'a> {
    /// This frame and those around it, innermost first.
    pub fn chain(&'a self) -> impl Iterator<Item = &'a Frame<'a>> {
        iter::successors(Some(self), |frame| frame.parent)
    }
}

/// `text` with the variables of `frame` replaced. Unknown ones stay, since a Script has variables of its own.
pub fn expand(
    text: &str,
    frame: &Frame<'_>,
    at: &Landmark,
    budget: &mut Budget,
    report: &mut Report,
) -> Result<String, Stop> {
    Expander { frame, at, budget, report, in_progress: Vec::new() }.expand(text, None)
}

struct Expander<'a> {
    frame: &'a Frame<'a>,
    at: &'a Landmark,
    budget: &'a mut Budget,
    report: &'a mut Report,
    /// One entry for each text being expanded, with its variable if it is one's value.
    in_progress: Vec<Option<&'a str>>,
}

/// `$name`, `${name}`, `${name[index]}` or `${name-default}`.
struct Reference<'t> {
    name: &'t str,
    /// Which word of the value is meant, from 0.
    index: Option<&'t str>,
    default: Option<&'t str>,
    length: usize,
}

impl<'a> Expander<'a> {
    fn expand(&mut self, text: &str, variable: Option<&'a str>) -> Result<String, Stop> {
        self.spend(Resource::Text, text.len())?;
        if !text.contains('$') {
            return Ok(text.into());
        }
        if self.in_progress.len() == MAX_DEPTH {
            let message = format!("variables and '$(...)' nest too deeply: the limit is {MAX_DEPTH} levels");
            return Err(self.report.fatal(self.at, message));
        }
        self.in_progress.push(variable);
        let expanded = self.replace_references(text);
        self.in_progress.pop();
        expanded
    }

    fn replace_references(&mut self, text: &str) -> Result<String, Stop> {
        let bytes = text.as_bytes();
        let mut out = String::new();
        let (mut from, mut copied, mut in_quotes) = (0, 0, false);
        while let Some(at) = next_dollar(bytes, from, &mut in_quotes) {
            from = match bytes[at..] {
                [b'$', b'$', ..] => at + 2,
                [b'$', b'(', ..] => {
                    // A Script's command has its own quoting, even when it stands in quotes.
                    let Some(end) = closing_parenthesis(bytes, at + 2) else { break };
                    out.push_str(&text[copied..at + 2]);
                    out.push_str(&self.expand(&text[at + 2..end], None)?);
                    copied = end;
                    end
                }
                _ => {
                    let Some(reference) = Reference::parse(&text[at..]) else { break };
                    if let Some(value) = self.value(&reference, in_quotes)? {
                        out.push_str(&text[copied..at]);
                        out.push_str(&value);
                        copied = at + reference.length;
                    }
                    at + reference.length
                }
            };
        }
        out.push_str(&text[copied..]);
        Ok(out)
    }

    /// What replaces `reference`. As in Click, a value is expanded again where it is used.
    fn value(&mut self, reference: &Reference<'_>, in_quotes: bool) -> Result<Option<String>, Stop> {
        self.spend(Resource::Steps, 1)?;
        let found = self.frame.chain().find_map(|frame| frame.values.get_key_value(reference.name));
        let value = match (found, reference.default) {
            (Some((&name, _)), _) if self.in_progress.contains(&Some(name)) => return Ok(None),
            (Some((&name, value)), _) => {
                let value = self.expand(value, Some(name))?;
                let index = integer(self.expand(reference.index.unwrap_or_default(), None)?.trim());
                match index.and_then(|index| usize::try_from(index).ok()) {
                    Some(index) => split_words(&value).get(index).copied().unwrap_or_default().into(),
                    None => value,
                }
            }
            (None, Some(default)) => self.expand(default, None)?,
            (None, None) => return Ok(None),
        };
        if !in_quotes {
            return Ok(Some(value));
        }
        let quoted = quote(value.as_bytes());
        self.spend(Resource::Text, quoted.len() - value.len())?;
        Ok(Some(quoted[1..quoted.len() - 1].into()))
    }

    fn spend(&mut self, resource: Resource, amount: usize) -> Result<(), Stop> {
        self.budget.spend(resource, amount, self.at, self.report)
    }
}

impl<'t> Reference<'t> {
    /// Reads the reference at the dollar sign that `text` starts with. `None` if its brace is never closed.
    fn parse(text: &'t str) -> Option<Self> {
        let Some(braced) = text.strip_prefix("${") else {
            let length = 1 + variable_length(&text.as_bytes()[1..]);
            return Some(Reference { name: &text[1..length], index: None, default: None, length });
        };
        let (inside, _) = braced.split_once('}')?;
        let (name, rest) = inside.split_at(variable_length(inside.as_bytes()));
        let indexed = rest.strip_prefix('[').and_then(|rest| rest.split_once(']'));
        let (index, rest) = indexed.map_or((None, rest), |(index, rest)| (Some(index), rest));
        Some(Reference { name, index, default: rest.strip_prefix('-'), length: inside.len() + 3 })
    }
}
