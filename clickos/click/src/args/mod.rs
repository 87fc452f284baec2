//! From an element's configuration string to typed arguments.

mod ip6;
mod scope;
mod types;

use alloc::borrow::Cow;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use serde::{Deserialize, Serialize};

pub use ip6::Prefix6;
pub use scope::Scope;
pub(crate) use scope::{Names, enclosing_compounds};
pub use types::{Bandwidth, Bytes, Device, ElementId, FromArg, Interval, Raw};

use crate::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Required,
    Optional,
    Keyword,
    Rest,
}

/// One argument of a class.
pub struct ArgSpec {
    /// As written in the declaration.
    pub name: &'static str,
    pub form: Form,
    /// The source text of the default value; empty if there is none.
    pub default: &'static str,
    pub manual: &'static str,
}

impl ArgSpec {
    pub fn keyword(&self) -> String {
        keyword_of(self.name)
    }

    pub(crate) fn is_positional(&self) -> bool {
        matches!(self.form, Form::Required | Form::Optional)
    }
}

fn keyword_of(name: &str) -> String {
    name.trim_start_matches("r#").trim_start_matches('_').to_ascii_uppercase()
}

/// A configuration string, sorted by the argument that each part is for.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Arguments {
    named: Vec<(Cow<'static, str>, String)>,
    rest: Vec<String>,
}

impl Arguments {
    pub fn new(config: &str, specs: &[ArgSpec]) -> Result<Self, String> {
        let keywords: Vec<_> = specs
            .iter()
            .filter(|spec| spec.form != Form::Rest)
            .map(|spec| (spec.keyword(), spec.name))
            .collect();
        let mut positions = specs.iter().filter(|spec| spec.is_positional());
        let takes_rest = specs.iter().any(|spec| spec.form == Form::Rest);
        let mut arguments = Self::default();
        let mut after_keyword = false;
        for argument in text::split_args(config) {
            let (word, value) = text::first_word(&argument);
            let known = keywords.iter().find(|(keyword, _)| keyword == word && !value.is_empty());
            if let Some(&(_, name)) = known {
                arguments.named.push((name.into(), value.into()));
                after_keyword = true;
                continue;
            }
            let shaped_like_keyword = !value.is_empty() && is_keyword(word);
            if shaped_like_keyword
                && !takes_rest
                && let Some(meant) = text::nearest(word, keywords.iter().map(|(keyword, _)| keyword.as_str()))
            {
                return Err(format!("unknown keyword {word}; did you mean {meant}?"));
            }
            match positions.next().filter(|_| !after_keyword) {
                Some(spec) if argument.is_empty() && spec.form == Form::Optional => {}
                Some(spec) => arguments.named.push((spec.name.into(), argument)),
                None if takes_rest => arguments.rest.push(argument),
                None if shaped_like_keyword => return Err(format!("unknown keyword {word}")),
                None => return Err(format!("too many arguments, at '{argument}'")),
            }
        }
        Ok(arguments)
    }

    /// The value of an argument, if it was given. Of several, the last counts.
    pub fn get<T: FromArg>(&self, name: &str, scope: &Scope) -> Result<Option<T>, String> {
        let given = self.named.iter().rfind(|(candidate, _)| *candidate == name);
        let value = given.map(|(_, text)| T::from_arg(text, scope)).transpose();
        value.map_err(|problem| format!("{}: {problem}", keyword_of(name)))
    }

    pub fn required<T: FromArg>(&self, name: &str, scope: &Scope) -> Result<T, String> {
        self.get(name, scope)?.ok_or_else(|| format!("the {} argument is missing", keyword_of(name)))
    }

    pub fn rest<T: FromArg>(&self, scope: &Scope) -> Result<Vec<T>, String> {
        self.rest.iter().map(|text| T::from_arg(text, scope)).collect()
    }
}

fn is_keyword(word: &str) -> bool {
    word.starts_with(|first: char| first.is_ascii_uppercase())
        && word.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_')
}
