//! What an input does with the packets of unknown flows. Click calls this an input spec.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use click::args::{ElementId, FromArg, Raw, Scope};
use click::{Context, text};

use super::mapper::Mapper;
use super::named::PatternRef;

/// A pattern, and the outputs for its flows: forward, and in reply.
pub struct Target {
    pub pattern: PatternRef,
    pub outputs: [u32; 2],
}

impl Target {
    pub fn parse(words: &[&str], scope: &Scope) -> Result<Self, String> {
        let (pattern, outputs) = words.split_at(words.len().saturating_sub(2));
        Ok(Self { pattern: PatternRef::parse(pattern, scope)?, outputs: output_pair(outputs, scope)? })
    }
}

fn output_pair(words: &[&str], scope: &Scope) -> Result<[u32; 2], String> {
    let [forward, reply] = words else { return Err("expected a forward and a reply port".into()) };
    let output = |word, name| u32::from_arg(word, scope).map_err(|_| format!("bad {name} port"));
    Ok([output(forward, "forward")?, output(reply, "reply")?])
}

pub enum Rule {
    Drop,
    Pass(u32),
    Keep([u32; 2]),
    Pattern(Target),
    Mapper(ElementId),
}

impl Rule {
    /// One rule for each input. The error has a line for each that is wrong, in Click's words.
    pub fn parse_all(specs: &[Raw], scope: &Scope, outputs: usize) -> Result<Vec<Self>, String> {
        let (mut rules, mut wrong, mut problems) = (Vec::new(), Vec::new(), String::new());
        for (input, Raw(spec)) in specs.iter().enumerate() {
            match Self::parse(spec, scope, outputs) {
                Ok(rule) => rules.push(rule),
                Err(problem) => {
                    wrong.push(spec.as_str());
                    problems += &format!("\n  input spec {input}: {problem}");
                }
            }
        }
        if wrong.is_empty() {
            Ok(rules)
        } else {
            Err(format!("cannot use '{}':{problems}", wrong.join("' and '")))
        }
    }

    pub fn parse(spec: &str, scope: &Scope, outputs: usize) -> Result<Self, String> {
        let (verb, rest) = text::first_word(spec);
        let rule = match (&*String::from_arg(verb, scope)?, &text::split_words(rest)[..]) {
            ("drop" | "discard", []) => Self::Drop,
            ("drop" | "discard", _) => return Err(format!("expected nothing after '{verb}'")),
            ("pass" | "passthrough" | "nochange", []) => Self::Pass(0),
            ("pass" | "passthrough" | "nochange", _) => Self::Pass(u32::from_arg(rest, scope)?),
            ("keep", words) => Self::Keep(output_pair(words, scope)?),
            ("pattern", words) => Self::Pattern(Target::parse(words, scope)?),
            _ => Self::Mapper(
                ElementId::from_arg(spec, scope)
                    .map_err(|_| "expected drop, pass, keep, pattern, a mapper's name or a known keyword")?,
            ),
        };
        let used = if let Self::Pass(output) = rule { Some([output; 2]) } else { rule.outputs() };
        if used.is_some_and(|used| !exist(used, outputs)) {
            return Err("output port out of range".into());
        }
        Ok(rule)
    }

    /// The outputs of all the flows that it makes.
    pub fn outputs(&self) -> Option<[u32; 2]> {
        match *self {
            Self::Keep(outputs) | Self::Pattern(Target { outputs, .. }) => Some(outputs),
            _ => None,
        }
    }

    /// The checks that need the other elements to be there.
    pub fn check(&self, cx: &mut Context) -> Result<(), String> {
        let Self::Mapper(id) = *self else { return Ok(()) };
        let name = cx.acting_as(id, |cx| cx.name());
        let mapper = cx.element::<Mapper>(id).ok_or_else(|| format!("'{name}' is not a mapper"))?;
        match mapper.targets().position(|target| !exist(target.outputs, cx.outputs())) {
            Some(number) => Err(format!("output port out of range in pattern {number} of '{name}'")),
            None => Ok(()),
        }
    }
}

pub fn exist(used: [u32; 2], outputs: usize) -> bool {
    used.iter().all(|&output| (output as usize) < outputs)
}
