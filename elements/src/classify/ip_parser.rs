//! The grammar of IP patterns. What a primitive means is in [`super::ip_primitive`].

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use click::args::Scope;
use click::value;

use super::ip_primitive::{Comparison, Field, Protocol, Qualifiers, Relation, Side, Subject};
use super::rule::{Condition, Layer};

/// Parsing, compiling and dropping a condition all recurse, and a guest's stack is small.
const MAX_NESTING: usize = 64;

/// Longer symbols come before their own prefixes.
const SYMBOLS: [&str; 17] =
    ["&&", "||", "==", "!=", "<=", ">=", "&", "|", "=", "!", "<", ">", "(", ")", "[", "]", "?"];

pub fn parse_pattern(pattern: &str, scope: &Scope) -> Result<Condition, String> {
    if matches!(pattern, "" | "-" | "any" | "all") {
        return Ok(Condition::TRUE);
    }
    let tokens = tokenize(pattern);
    let mut parser = Parser { tokens: &tokens, scope, previous: Qualifiers::default(), nesting: 0 };
    let condition = parser.choice()?;
    match parser.tokens {
        [] => Ok(condition),
        [extra, ..] => Err(format!("unexpected '{extra}'")),
    }
}

/// A colon is part of a word, as in `eth0:ip`, so that of `? :` needs spaces.
fn tokenize(pattern: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    for mut rest in pattern.split_whitespace() {
        while !rest.is_empty() {
            let symbol = SYMBOLS.iter().find(|&symbol| rest.starts_with(symbol)).map(|symbol| symbol.len());
            let end = symbol.or_else(|| rest.find(is_symbol)).unwrap_or(rest.len());
            tokens.push(&rest[..end]);
            rest = &rest[end..];
        }
    }
    tokens
}

fn is_symbol(character: char) -> bool {
    "&|=!<>()[]?".contains(character)
}

struct Parser<'a> {
    tokens: &'a [&'a str],
    scope: &'a Scope<'a>,
    /// What a bare value continues.
    previous: Qualifiers,
    nesting: usize,
}

impl<'a> Parser<'a> {
    /// The next token; empty at the end.
    fn peek(&self) -> &'a str {
        self.tokens.first().copied().unwrap_or_default()
    }

    fn advance(&mut self) {
        self.tokens = self.tokens.get(1..).unwrap_or_default();
    }

    fn accept(&mut self, spellings: &[&str]) -> bool {
        let found = spellings.contains(&self.peek());
        if found {
            self.advance();
        }
        found
    }

    fn expected(&self, what: &str) -> String {
        match self.peek() {
            "" => format!("expected {what} at the end"),
            found => format!("expected {what}, not '{found}'"),
        }
    }

    fn expect(&mut self, token: &str) -> Result<(), String> {
        if self.accept(&[token]) { Ok(()) } else { Err(self.expected(&format!("'{token}'"))) }
    }

    fn at_word(&self) -> bool {
        !matches!(self.peek(), "" | "and" | "or" | ":" | "true" | "false")
            && !self.peek().starts_with(is_symbol)
    }

    fn word(&mut self, what: &str) -> Result<&'a str, String> {
        let word = self.at_word().then(|| self.peek()).ok_or_else(|| self.expected(what))?;
        self.advance();
        Ok(word)
    }

    fn nested(&mut self, parse: fn(&mut Self) -> Result<Condition, String>) -> Result<Condition, String> {
        if self.nesting == MAX_NESTING {
            return Err(format!("nested more than {MAX_NESTING} deep"));
        }
        self.nesting += 1;
        let condition = parse(self);
        self.nesting -= 1;
        condition
    }

    fn choice(&mut self) -> Result<Condition, String> {
        let question = self.any()?;
        if !self.accept(&["?"]) {
            return Ok(question);
        }
        let then = self.nested(Self::choice)?;
        self.expect(":")?;
        Ok(Condition::Choice(Box::new([question, then, self.nested(Self::choice)?])))
    }

    fn any(&mut self) -> Result<Condition, String> {
        let mut parts = Vec::from([self.all()?]);
        while self.accept(&["or", "||"]) {
            parts.push(self.all()?);
        }
        Ok(Condition::Any(parts))
    }

    fn all(&mut self) -> Result<Condition, String> {
        let mut parts = Vec::from([self.factor()?]);
        while self.accept(&["and", "&&"]) || !matches!(self.peek(), "" | "or" | "||" | "?" | ":" | ")") {
            parts.push(self.factor()?);
        }
        Ok(Condition::All(parts))
    }

    fn factor(&mut self) -> Result<Condition, String> {
        if self.accept(&["not", "!"]) {
            Ok(!self.nested(Self::factor)?)
        } else if self.accept(&["("]) {
            let inner = self.nested(Self::choice)?;
            self.expect(")").map(|()| inner)
        } else if self.accept(&["true"]) {
            Ok(Condition::TRUE)
        } else if self.accept(&["false"]) {
            Ok(Condition::FALSE)
        } else {
            self.primitive()
        }
    }

    fn primitive(&mut self) -> Result<Condition, String> {
        let (mut qualifiers, mut negated) = (Qualifiers::default(), false);
        let start = self.tokens.len();
        loop {
            // Among the qualifiers, `not` negates the whole: `tcp not syn` is `not tcp syn`.
            if self.accept(&["not", "!"]) {
                negated = !negated;
            } else if !self.qualifier(&mut qualifiers)? {
                break;
            }
        }
        let is_bare = self.tokens.len() == start;
        let has_comparison = self.at_word() || self.peek() == "&" || Relation::named(self.peek()).is_some();
        let condition = match qualifiers.alone() {
            Some(condition)
                if !has_comparison || matches!(qualifiers.subject, Some(Subject::Property(..))) =>
            {
                condition
            }
            _ => {
                let comparison = self.comparison(if is_bare { "an expression" } else { "a value" })?;
                if is_bare {
                    qualifiers = self.previous.continued_by(comparison.value, self.scope);
                }
                let subject = qualifiers.subject_of(&comparison, self.scope)?;
                qualifiers.subject = Some(subject);
                qualifiers.compare(subject, &comparison, self.scope)?
            }
        };
        self.previous = qualifiers;
        Ok(condition.negated_if(negated))
    }

    /// Takes one qualifier, if that is what comes next.
    fn qualifier(&mut self, qualifiers: &mut Qualifiers) -> Result<bool, String> {
        let word = self.peek();
        if let Some(side) = self.side() {
            set_once(&mut qualifiers.side, side, word)?;
        } else if let Some(subject) = Subject::named(word) {
            self.advance();
            match (qualifiers.subject, subject) {
                (Some(Subject::Ether), Subject::Host) => {}
                _ => set_once(&mut qualifiers.subject, subject, word)?,
            }
        } else if let Some(protocol) =
            Protocol::named(word).filter(|_| qualifiers.subject != Some(Subject::Protocol))
        {
            self.advance();
            if qualifiers.protocol != Some(protocol) {
                set_once(&mut qualifiers.protocol, protocol, word)?;
            }
            self.subscript(Layer::Transport, qualifiers)?;
        } else if self.accept(&["ip", "transp"]) {
            self.subscript(if word == "ip" { Layer::Network } else { Layer::Transport }, qualifiers)?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn side(&mut self) -> Option<Side> {
        let (side, rest) = match self.tokens {
            ["src", "and" | "&&", "dst" | "dest", rest @ ..] => (Side::Both, rest),
            ["src", "or" | "||", "dst" | "dest", rest @ ..] => (Side::Either, rest),
            ["src", rest @ ..] => (Side::Source, rest),
            ["dst" | "dest", rest @ ..] => (Side::Destination, rest),
            _ => return None,
        };
        self.tokens = rest;
        Some(side)
    }

    /// Takes `[POS:LEN]` or `[POS]`, if that comes next.
    fn subscript(&mut self, layer: Layer, qualifiers: &mut Qualifiers) -> Result<(), String> {
        if !self.accept(&["["]) {
            return Ok(());
        }
        let close = self.tokens.iter().position(|&token| token == "]").ok_or("'[' is not closed")?;
        let inside = self.tokens[..close].join(" ");
        self.tokens = &self.tokens[close + 1..];
        let (position, len) = inside.split_once(':').unwrap_or((&inside, "1"));
        let number = |text: &str| u16::try_from(value::integer(text.trim())?).ok();
        let (position, len) =
            number(position).zip(number(len)).ok_or_else(|| format!("expected [POS:LEN], not [{inside}]"))?;
        if !(1..=4 - position % 4).contains(&len) {
            return Err(format!("[{inside}] must be 1 to 4 bytes of one aligned 4-byte word"));
        }
        set_once(&mut qualifiers.subject, Subject::Number(Field::bytes(layer, position, len as u8)), "[")
    }

    fn comparison(&mut self, what: &str) -> Result<Comparison<'a>, String> {
        let mut mask = if self.accept(&["&"]) { Some(self.word("a mask")?) } else { None };
        let relation = Relation::named(self.peek()).inspect(|_| self.advance());
        let value = self.word(if mask.is_some() || relation.is_some() { "a value" } else { what })?;
        if mask.is_none() && self.accept(&["mask"]) {
            mask = Some(self.word("a mask")?);
        }
        Ok(Comparison { mask, relation: relation.unwrap_or(Relation::Equal), value })
    }
}

fn set_once<T>(slot: &mut Option<T>, value: T, word: &str) -> Result<(), String> {
    match slot.replace(value) {
        Some(_) => Err(format!("'{word}' clashes with a word before it; is a value or 'and' missing?")),
        None => Ok(()),
    }
}
