//! Content rules, and the automaton that looks for all of them at once.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

use aho_corasick::Anchored;
use aho_corasick::automaton::Automaton;
use aho_corasick::nfa::{contiguous, noncontiguous};
use click::args::{FromArg, Scope};
use click::text;

const LONGEST_STRING: usize = 1024;
const MOST_BYTES: usize = 256 << 10;

pub struct Rule {
    pub name: String,
    string: Vec<u8>,
    ignores_case: bool,
}

impl FromArg for Rule {
    fn from_arg(text: &str, _: &Scope) -> Result<Self, String> {
        let (name, string, ignores_case) = match text::split_words(text)[..] {
            [name, string] => (name, string, false),
            [name, string, "nocase"] => (name, string, true),
            _ => {
                return Err(format!(
                    "expected a rule, NAME STRING [nocase] (quote any spaces), not '{text}'"
                ));
            }
        };
        if !name.chars().all(|letter| letter.is_alphanumeric() || "_-.".contains(letter)) {
            return Err(format!("a rule's name has only letters, digits, '_', '-' and '.', unlike '{name}'"));
        }
        let string = text::unquote(string);
        if !(1..=LONGEST_STRING).contains(&string.len()) {
            return Err(format!("rule '{name}': its string must have 1 to {LONGEST_STRING} bytes"));
        }
        Ok(Self { name: name.into(), string, ignores_case })
    }
}

/// A rule's number is its place among the arguments.
pub struct Rules {
    pub all: Vec<Rule>,
    by_name: Vec<usize>,
    /// Ignores case if any rule does, and the other rules then check what it finds.
    automaton: contiguous::NFA,
    /// For each of the automaton's patterns, the rules that it stands for.
    groups: Vec<Vec<usize>>,
}

impl Rules {
    pub fn new(all: Vec<Rule>) -> Result<Self, String> {
        if all.iter().map(|rule| rule.string.len()).sum::<usize>() > MOST_BYTES {
            return Err(format!("the rules' strings have more than {MOST_BYTES} bytes in all"));
        }
        let by_name = sorted(all.len(), &|number| all[number].name.as_bytes());
        if let Some(pair) = by_name.windows(2).find(|pair| all[pair[0]].name == all[pair[1]].name) {
            return Err(format!("two rules are called '{}'", all[pair[0]].name));
        }
        let folds = all.iter().any(|rule| rule.ignores_case);
        let pattern =
            |rule: &Rule| if folds { rule.string.to_ascii_lowercase() } else { rule.string.clone() };
        let patterns: Vec<_> = all.iter().map(pattern).collect();
        // Each state lists every pattern that ends there, so equal patterns would multiply the automaton's size.
        let by_pattern = sorted(all.len(), &|number| &patterns[number]);
        let groups: Vec<_> =
            by_pattern.chunk_by(|&a, &b| patterns[a] == patterns[b]).map(Vec::from).collect();
        let automaton = noncontiguous::Builder::new()
            .ascii_case_insensitive(folds)
            .prefilter(false)
            .build(groups.iter().map(|group| &patterns[group[0]]))
            .and_then(|draft| contiguous::Builder::new().build_from_noncontiguous(&draft))
            .map_err(|problem| problem.to_string())?;
        Ok(Self { all, by_name, automaton, groups })
    }

    pub fn named(&self, name: &str) -> Option<usize> {
        let place = self.by_name.binary_search_by_key(&name, |&number| &self.all[number].name).ok()?;
        Some(self.by_name[place])
    }

    /// Calls `found` with a rule's number for each place where its string ends in `bytes`, from the front.
    #[inline]
    pub fn search(&self, bytes: &[u8], mut found: impl FnMut(usize)) {
        let automaton = &self.automaton;
        let Ok(mut state) = automaton.start_state(Anchored::No) else { return };
        for (last, &byte) in bytes.iter().enumerate() {
            state = automaton.next_state(Anchored::No, state, byte);
            if !automaton.is_match(state) {
                continue;
            }
            for index in 0..automaton.match_len(state) {
                for &number in &self.groups[automaton.match_pattern(state, index).as_usize()] {
                    let rule = &self.all[number];
                    if rule.ignores_case || bytes[..=last].ends_with(&rule.string) {
                        found(number);
                    }
                }
            }
        }
    }
}

/// The numbers below `count`, by their keys.
fn sorted<'a>(count: usize, key: &dyn Fn(usize) -> &'a [u8]) -> Vec<usize> {
    let mut numbers = Vec::from_iter(0..count);
    numbers.sort_unstable_by_key(|&number| (key(number), number));
    numbers
}
