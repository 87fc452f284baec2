//! Patterns with names, which several rules can share.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::any::Any;

use click::args::{ElementId, FromArg, Raw, Scope};
use click::{Context, Element, Ports, Setup, element, text};

use super::pattern::Pattern;

/// The kind of name. Its value is the pattern's number, and the full name of the element that has it.
const PATTERN: &str = "pattern";

element! {
    /// Gives names to patterns, for the rewriters and mappers in its compound and in those within it.
    ///
    /// A rewriter uses one as `pattern NAME FORWARD REPLY`. All users of a range that ends in `#` count through it
    /// together.
    pub static IP_REWRITER_PATTERNS = "IPRewriterPatterns" for NamedPatterns {
        inputs: Ports::NONE,
        outputs: Ports::NONE,
        traits: [DefinesNames, UsesNames],
        args: {
            /// Each is a name and then a pattern, such as `NAME SADDR SPORT DADDR DPORT`. See IPRewriter.
            rest definitions: Vec<Raw>;
        },
        new: |setup| NamedPatterns::new(setup, &definitions),
    }
}

struct NamedPatterns(Vec<Pattern>);

impl NamedPatterns {
    fn new(setup: &mut Setup, definitions: &[Raw]) -> Result<Self, String> {
        let mut patterns = Self(Vec::new());
        for Raw(definition) in definitions {
            if let [name, words @ ..] = &text::split_words(definition)[..] {
                patterns
                    .define(setup, name, words)
                    .map_err(|problem| format!("pattern '{name}': {problem}"))?;
            }
        }
        Ok(patterns)
    }

    fn define(&mut self, setup: &mut Setup, name: &str, words: &[&str]) -> Result<(), String> {
        let compound = |element: &str| element.rfind('/');
        let earlier = setup.scope().lookup(name, PATTERN);
        if earlier.is_some_and(|value| compound(text::first_word(&value).1) == compound(setup.name())) {
            return Err("it is already defined".into());
        }
        let value = if let [other] = words {
            definition(other, &setup.scope())?
        } else {
            self.0.push(Pattern::parse(words, &setup.scope())?);
            format!("{} {}", self.0.len() - 1, setup.name())
        };
        setup.define(name, PATTERN, value);
        Ok(())
    }
}

impl Element for NamedPatterns {
    fn take_state(&self, _: &mut Context, old: &dyn Any) {
        let old = old.downcast_ref::<Self>().map_or(&[][..], |old| &old.0);
        self.0.iter().zip(old).for_each(|(pattern, old)| pattern.follow(old));
    }
}

fn definition(name: &str, scope: &Scope) -> Result<String, String> {
    scope.lookup(name, PATTERN).ok_or_else(|| format!("no such pattern '{name}'"))
}

/// A pattern that is written out, or the name of one.
pub enum PatternRef {
    Own(Pattern),
    Named(ElementId, usize),
}

impl PatternRef {
    pub fn parse(words: &[&str], scope: &Scope) -> Result<Self, String> {
        let [name] = words else { return Pattern::parse(words, scope).map(Self::Own) };
        let value = definition(name, scope)?;
        let (number, element) = text::first_word(&value);
        Ok(Self::Named(ElementId::from_arg(element, &scope.outermost())?, usize::from_arg(number, scope)?))
    }

    pub fn get<'a, 'router: 'a>(&'a self, cx: &Context<'router>) -> &'a Pattern {
        match *self {
            Self::Own(ref pattern) => pattern,
            Self::Named(element, number) => {
                &cx.element::<NamedPatterns>(element).expect("only this class defines patterns").0[number]
            }
        }
    }

    /// See [`Pattern::follow`].
    pub fn follow(&self, old: &Self) {
        if let (Self::Own(pattern), Self::Own(old)) = (self, old) {
            pattern.follow(old);
        }
    }
}
