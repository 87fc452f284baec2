//! Rules compiled into a decision program: each step makes one test, and jumps forward or gives the verdict.

use alloc::boxed::Box;
use alloc::string::String;
use alloc::vec::Vec;
use alloc::{format, vec};
use core::fmt;

use click::{Packet, Reason, Verdict};

use super::rule::{Action, Condition, Layer, Rule, Test};

const MAX_STEPS: usize = 1 << 18;

/// How many results of earlier tests are remembered along a path, and how many steps one jump may skip with
/// them. These keep compiling linear.
const MAX_FACTS: usize = 8;
const MAX_SKIPS: usize = 64;

pub const DENIED: Reason = Reason(&"filtered");
pub const UNMATCHED: Reason = Reason(&"unmatched");

/// The number of a step, or else a verdict. Verdicts lie beyond every program, so one bounds check tells both.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Jump(u32);

impl Jump {
    const DENY: Self = Self(MAX_STEPS as u32);
    const NO_MATCH: Self = Self(Self::DENY.0 + 1);
    const FIRST_OUTPUT: u32 = Self::DENY.0 + 2;

    fn to(action: Action) -> Self {
        match action {
            Action::Output(output) => Self(Self::FIRST_OUTPUT + output as u32),
            Action::Deny => Self::DENY,
        }
    }

    #[inline]
    fn index(self) -> usize {
        self.0 as usize
    }

    #[inline]
    fn verdict(self) -> Verdict {
        match self.0.checked_sub(Self::FIRST_OUTPUT) {
            Some(output) => Verdict::To(output as usize),
            None => self.refusal(),
        }
    }

    #[cold]
    #[inline(never)]
    fn refusal(self) -> Verdict {
        Verdict::Drop(if self == Self::DENY { DENIED } else { UNMATCHED })
    }
}

#[derive(Clone, Copy)]
struct Step {
    test: Test,
    yes: Jump,
    no: Jump,
}

impl Step {
    #[inline]
    fn next(&self, passed: bool) -> Jump {
        if passed { self.yes } else { self.no }
    }
}

pub struct Program {
    start: Jump,
    steps: Box<[Step]>,
}

impl Program {
    pub fn new(rules: &[Rule]) -> Result<Self, String> {
        let mut steps = Vec::new();
        let mut start = Jump::NO_MATCH;
        for rule in rules.iter().rev() {
            start = emit(&mut steps, &rule.condition, Jump::to(rule.action), start);
            if steps.len() > MAX_STEPS {
                return Err(format!("the patterns need more than {MAX_STEPS} tests"));
            }
        }
        let reached = skip_known_steps(&mut steps, start);
        let mut numbers = vec![Jump::NO_MATCH; steps.len()];
        for (&index, number) in reached.iter().zip(0..) {
            numbers[index] = Jump(number);
        }
        let renumber = |jump: Jump| numbers.get(jump.index()).copied().unwrap_or(jump);
        let kept = reached.iter().map(|&index| steps[index]);
        let steps = kept.map(|step| Step { yes: renumber(step.yes), no: renumber(step.no), ..step });
        Ok(Self { start: renumber(start), steps: steps.collect() })
    }

    pub fn steps(&self) -> usize {
        self.steps.len()
    }

    /// Whether any rule matches.
    pub fn matches(&self, packet: &Packet) -> bool {
        self.run(|layer| layer.of(packet)) != Verdict::Drop(UNMATCHED)
    }

    /// The output for every packet whose data has these bits at `offset`, if nothing else about it matters.
    pub fn output_given(&self, offset: u16, word: u32, mask: u32) -> Option<usize> {
        let test = Test { layer: Layer::Data, offset, mask, low: word, span: 0 };
        let jump = skip(&self.steps, self.start, &[Fact { test, passed: true }]);
        jump.0.checked_sub(Jump::FIRST_OUTPUT).map(|output| output as usize)
    }

    /// Judges the packet whose layers `bytes_of` gives.
    #[inline]
    pub fn run<'a>(&self, bytes_of: impl Fn(Layer) -> &'a [u8]) -> Verdict {
        let mut jump = self.start;
        while let Some(step) = self.steps.get(jump.index()) {
            let (bytes, offset) = (bytes_of(step.test.layer), usize::from(step.test.offset));
            jump = step.next(match bytes.get(offset..offset + 4) {
                Some(&[a, b, c, d]) => step.test.accepts(u32::from_be_bytes([a, b, c, d])),
                _ => passes_in_last_word(&step.test, bytes),
            });
        }
        jump.verdict()
    }
}

#[cold]
fn passes_in_last_word(test: &Test, bytes: &[u8]) -> bool {
    let byte = |index| bytes.get(usize::from(test.offset) + index).copied().unwrap_or(0);
    bytes.len() >= test.end() && test.accepts(u32::from_be_bytes(core::array::from_fn(byte)))
}

/// Adds steps that lead to `yes` or `no`, and returns their entrance. Steps are added last first, so every jump
/// goes to a lower index.
fn emit(steps: &mut Vec<Step>, condition: &Condition, yes: Jump, no: Jump) -> Jump {
    match condition {
        Condition::Test(_) if yes == no => yes,
        &Condition::Test(test) => {
            steps.push(Step { test, yes, no });
            Jump(steps.len() as u32 - 1)
        }
        Condition::Not(inner) => emit(steps, inner, no, yes),
        Condition::All(parts) => parts.iter().rfold(yes, |next, part| emit(steps, part, next, no)),
        Condition::Any(parts) => parts.iter().rfold(no, |next, part| emit(steps, part, yes, next)),
        Condition::Choice(parts) => {
            let [question, then, otherwise] = &**parts;
            let otherwise = emit(steps, otherwise, yes, no);
            let then = emit(steps, then, yes, no);
            emit(steps, question, then, otherwise)
        }
    }
}

/// The result of a test that every path to some step has made.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Fact {
    test: Test,
    passed: bool,
}

impl Fact {
    /// The result of `other`, if it follows from this one.
    fn decides(&self, other: &Test) -> Option<bool> {
        let known = &self.test;
        if known == other {
            return Some(self.passed);
        }
        if !self.passed || known.span != 0 || (known.layer, known.offset) != (other.layer, other.offset) {
            return None;
        }
        if other.mask & !known.mask == 0 {
            return Some(other.accepts(known.low));
        }
        let conflicts = other.span == 0 && (known.low ^ other.low) & known.mask & other.mask != 0;
        conflicts.then_some(false)
    }
}

/// Makes each jump pass over the steps whose result is known by then, such as the `tcp` that starts many rules.
/// Returns the steps that can still be reached, in running order.
fn skip_known_steps(steps: &mut [Step], start: Jump) -> Vec<usize> {
    let mut facts_at: Vec<Option<Vec<Fact>>> = vec![None; steps.len()];
    if let Some(facts) = facts_at.get_mut(start.index()) {
        *facts = Some(Vec::new());
    }
    let mut reached = Vec::new();
    for index in (0..steps.len()).rev() {
        let Some(earlier) = facts_at[index].take() else { continue };
        reached.push(index);
        let step = steps[index];
        [steps[index].yes, steps[index].no] = [true, false].map(|passed| {
            let facts = with_fact(&earlier, Fact { test: step.test, passed });
            let jump = skip(steps, step.next(passed), &facts);
            match facts_at.get_mut(jump.index()) {
                Some(Some(common)) => common.retain(|fact| facts.contains(fact)),
                Some(unvisited) => *unvisited = Some(facts),
                None => {}
            }
            jump
        });
    }
    reached
}

fn with_fact(earlier: &[Fact], fact: Fact) -> Vec<Fact> {
    let mut facts = [earlier, &[fact]].concat();
    if facts.len() > MAX_FACTS {
        // A failed test says less than one that passed.
        facts.remove(earlier.iter().position(|fact| !fact.passed).unwrap_or(0));
    }
    facts
}

fn skip(steps: &[Step], mut jump: Jump, facts: &[Fact]) -> Jump {
    for _ in 0..MAX_SKIPS {
        let Some(step) = steps.get(jump.index()) else { break };
        let Some(passed) = facts.iter().find_map(|fact| fact.decides(&step.test)) else { break };
        jump = step.next(passed);
    }
    jump
}

impl fmt::Display for Jump {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.verdict() {
            _ if self.index() < MAX_STEPS => write!(formatter, "step {}", self.0),
            Verdict::To(output) => write!(formatter, "[{output}]"),
            _ => write!(formatter, "[X]"),
        }
    }
}

/// As in Click, the layers share one range of offsets.
fn listed_offset(layer: Layer) -> usize {
    match layer {
        Layer::Data => 0,
        Layer::Link => 2,
        Layer::Network => 256,
        Layer::Transport => 512,
    }
}

impl fmt::Display for Program {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.steps.is_empty() {
            writeln!(formatter, "all->{}", self.start)?;
        }
        for (number, Step { test, yes, no }) in self.steps.iter().enumerate() {
            let offset = listed_offset(test.layer) + usize::from(test.offset);
            let (offset, shift) = (offset / 4 * 4, offset % 4 * 8);
            write!(formatter, "{number:2} {offset:3}/{:08x}", test.low >> shift)?;
            if test.span != 0 {
                write!(formatter, "-{:08x}", test.low.wrapping_add(test.span))?;
            }
            writeln!(formatter, "%{:08x}  yes->{yes}  no->{no}", test.mask >> shift)?;
        }
        let ends = self.steps.iter().map(|step| listed_offset(step.test.layer) + step.test.end());
        writeln!(formatter, "safe length {}\nalignment offset 0", ends.max().unwrap_or(0))
    }
}
