//! Classifier, and its language of bytes at offsets.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::any::Any;

use click::args::Raw;
use click::{Batch, Context, Effect, Element, Ports, element};

use super::rule::{Condition, Layer};
use super::sorter::Sorter;
use crate::support::settings;

element! {
    /// Sends each packet to the output of the first pattern that its bytes match, and drops it if none does.
    ///
    /// A pattern is `-`, which matches everything, or clauses that must all hold. A clause is `OFFSET/VALUE` or
    /// `OFFSET/VALUE%MASK`: a decimal offset, then pairs of hex digits, in which `?` matches any digit. `!` before
    /// a clause negates it, so that it also holds for a packet too short to have those bytes.
    ///
    /// `Classifier(12/0806 20/0001, 12/0800, -)` separates ARP queries, IP and the rest. Patterns are indexed,
    /// not tried in turn. Writing `config` replaces them.
    pub static CLASSIFIER = "Classifier" for Classifier {
        inputs: Ports::PUSH,
        outputs: Ports::PUSH.at_least(0),
        args: {
            /// One pattern for each output.
            rest patterns: Vec<Raw>;
        },
        new: |setup| Sorter::per_output(&patterns, setup.outputs(), &parse_pattern).map(Classifier),
        handlers: {
            /// The patterns as a program of tests, for people to read. It has the form of Click's, but other steps.
            read program: |classifier, _| classifier.0.listing();
        },
    }
}

struct Classifier(Sorter);

impl Element for Classifier {
    fn fuse(&self, effect: &mut Effect) -> Option<usize> {
        // The Ethernet type, and the first byte of the IP header.
        self.0.output_given(12, 0x0800_4500, 0xffff_ff00).filter(|_| !effect.is_stripped)
    }

    fn push(&self, cx: &mut Context, _: usize, batch: &mut Batch) {
        self.0.sort(cx, batch, |packet, _| packet.data());
    }

    fn reconfigure(&self, _: &mut Context, fresh: &dyn Any) -> Result<(), String> {
        self.0.take_rules(&settings::fresh::<Self>(fresh)?.0);
        Ok(())
    }
}

fn parse_pattern(pattern: &str) -> Result<Condition, String> {
    if pattern == "-" {
        return Ok(Condition::TRUE);
    }
    let mut clauses = Vec::new();
    let mut rest = pattern;
    while !rest.is_empty() {
        let negated = rest.starts_with('!');
        rest = rest[usize::from(negated)..].trim_start();
        let end = rest.find(|next: char| next.is_whitespace() || next == '!').unwrap_or(rest.len());
        let (clause, after) = rest.split_at(end);
        let condition = parse_clause(clause).map_err(|problem| format!("{problem}, in '{clause}'"))?;
        clauses.push(condition.negated_if(negated));
        rest = after.trim_start();
    }
    Ok(Condition::All(clauses))
}

fn parse_clause(clause: &str) -> Result<Condition, &'static str> {
    let (offset, digits) = clause.split_once('/').ok_or("expected OFFSET/VALUE")?;
    let offset = offset.parse::<u16>().map_err(|_| "the offset is not a number from 0 to 65535")?;
    let (value, mask) = digits.split_once('%').map_or((digits, None), |(value, mask)| (value, Some(mask)));
    let mut bytes = parse_hex(value)?;
    if let Some(mask) = mask {
        if mask.len() != value.len() {
            return Err("the mask and the value differ in length");
        }
        bytes.iter_mut().zip(parse_hex(mask)?).for_each(|((_, known), (mask, _))| *known &= mask);
    }
    if usize::from(offset) + bytes.len() > 1 << 16 {
        return Err("the value ends beyond byte 65535");
    }
    Ok(Condition::bytes(Layer::Data, offset.into(), bytes.into_iter()))
}

/// Each byte's value, and the mask of its digits that are not `?`.
fn parse_hex(digits: &str) -> Result<Vec<(u8, u8)>, &'static str> {
    let nibble = |digit: u8| match char::from(digit).to_digit(16) {
        Some(value) => Ok((value as u8, 0xf)),
        None if digit == b'?' => Ok((0, 0)),
        None => Err("expected hex digits or '?'"),
    };
    if digits.is_empty() || digits.len() % 2 == 1 {
        return Err("hex digits must come in pairs");
    }
    let byte = |pair: &[u8]| {
        let (high, low) = (nibble(pair[0])?, nibble(pair[1])?);
        Ok((high.0 << 4 | low.0, high.1 << 4 | low.1))
    };
    digits.as_bytes().chunks_exact(2).map(byte).collect()
}
