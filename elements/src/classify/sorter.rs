//! What the three classes share: compiled rules at work on batches.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::cell::RefCell;

use arrayvec::ArrayVec;
use click::args::Raw;
use click::{Batch, Context, MAX_BATCH, Packet, Reason, Verdict};

use super::index::Index;
use super::program::{DENIED, Program, UNMATCHED};
use super::rule::{Action, Condition, Layer, Rule};
use crate::support::piles::Piles;

/// A program of up to this many steps is as fast as an index, and far smaller.
const FEW_STEPS: usize = 16;

const DROPS: [Reason; 2] = [DENIED, UNMATCHED];

pub struct Sorter {
    compiled: RefCell<Compiled>,
    piles: Piles,
}

struct Compiled {
    program: Program,
    indexed: Option<Box<Indexed>>,
}

struct Indexed {
    index: Index,
    /// For each rule, and then for no rule.
    piles: Vec<u32>,
}

impl Sorter {
    /// Compiles one rule for each of `texts`. `parse` also gets the text's number.
    pub fn new(texts: &[Raw], parse: &dyn Fn(usize, &str) -> Result<Rule, String>) -> Result<Self, String> {
        let mut rules = Vec::with_capacity(texts.len());
        for (number, Raw(text)) in texts.iter().enumerate() {
            rules.push(parse(number, text).map_err(|problem| format!("pattern {number}: {problem}"))?);
        }
        let program = Program::new(&rules)?;
        let indexed = if program.steps() > FEW_STEPS { Indexed::new(&rules).map(Box::new) } else { None };
        Ok(Self { compiled: Compiled { program, indexed }.into(), piles: Piles::default() })
    }

    /// Compiles patterns that each lead to the output of their own number.
    pub fn per_output(
        patterns: &[Raw],
        outputs: usize,
        parse: &dyn Fn(&str) -> Result<Condition, String>,
    ) -> Result<Self, String> {
        if patterns.len() != outputs {
            return Err(format!(
                "needs one pattern for each output: {} given, {outputs} connected",
                patterns.len()
            ));
        }
        Self::new(patterns, &|number, text| {
            Ok(Rule { condition: parse(text)?, action: Action::Output(number) })
        })
    }

    pub fn take_rules(&self, fresh: &Self) {
        self.compiled.swap(&fresh.compiled);
    }

    pub fn listing(&self) -> String {
        self.compiled.borrow().program.to_string()
    }

    /// See [`Program::output_given`].
    pub fn output_given(&self, offset: u16, word: u32, mask: u32) -> Option<usize> {
        self.compiled.borrow().program.output_given(offset, word, mask)
    }

    #[inline(always)]
    pub fn sort(&self, cx: &mut Context, batch: &mut Batch, bytes_of: impl Fn(&Packet, Layer) -> &[u8]) {
        if self.compiled.borrow().indexed.is_some() {
            return self.sort_by_index(cx, batch);
        }
        // Mostly all go one way. Finding that needs no port call between them, and so only one borrow.
        let common = {
            let program = &self.compiled.borrow().program;
            let mut verdicts = batch.iter().map(|packet| program.run(|layer| bytes_of(packet, layer)));
            verdicts.next().filter(|&first| verdicts.all(|verdict| verdict == first))
        };
        if let Some(Verdict::To(output)) = common {
            return cx.push(output, batch);
        }
        cx.dispatch(batch, |_, packet| self.compiled.borrow().program.run(|layer| bytes_of(packet, layer)));
    }

    #[inline(never)]
    fn sort_by_index(&self, cx: &mut Context, batch: &mut Batch) {
        let mut piles = ArrayVec::<_, MAX_BATCH>::new();
        if let Some(indexed) = &self.compiled.borrow().indexed {
            for packet in batch.iter() {
                piles.push(indexed.piles[indexed.index.first_match(packet)]);
            }
        }
        let mut piles = piles.into_iter();
        self.piles.deal(cx, batch, &DROPS, |_, _| piles.next().unwrap_or_default() as usize);
    }
}

impl Indexed {
    fn new(rules: &[Rule]) -> Option<Self> {
        let (denied, unmatched) = (0, 1);
        let piles = rules.iter().map(|rule| match rule.action {
            Action::Output(output) => (DROPS.len() + output) as u32,
            Action::Deny => denied,
        });
        Some(Self { index: Index::new(rules)?, piles: piles.chain([unmatched]).collect() })
    }
}
