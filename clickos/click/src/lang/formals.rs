//! A compound's parameters, and how arguments are bound to them.

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt;

use crate::text::first_word;

const REST: &str = "__REST__";

/// The parameters of one overload, each by the name of its variable.
#[derive(Debug, Default)]
pub struct Formals {
    positional: Vec<String>,
    by_keyword: BTreeMap<String, String>,
    rest: Option<String>,
}

impl Formals {
    /// Appends a parameter, or says why it cannot come next.
    pub fn push(&mut self, keyword: Option<&str>, variable: &str) -> Result<(), String> {
        if self.rest.is_some() || (keyword.is_none() && !self.by_keyword.is_empty()) {
            return Err(format!(
                "parameter '${variable}' is out of order: positional parameters come first, then keywords, then {REST}"
            ));
        }
        match keyword {
            None => self.positional.push(variable.into()),
            Some(REST) => self.rest = Some(variable.into()),
            Some(keyword) => {
                if self.by_keyword.insert(keyword.into(), variable.into()).is_some() {
                    return Err(format!("the keyword {keyword} names two parameters"));
                }
            }
        }
        Ok(())
    }

    /// Each variable's value, if `arguments` fit. Of a repeated keyword, the last counts.
    pub fn bind(&self, arguments: &[String]) -> Option<BTreeMap<&str, String>> {
        let (positional, others) = arguments.split_at_checked(self.positional.len())?;
        let mut values: BTreeMap<_, _> =
            self.positional.iter().map(String::as_str).zip(positional.iter().cloned()).collect();
        let mut rest = Vec::new();
        for argument in others {
            let (keyword, value) = first_word(argument);
            match self.by_keyword.get(keyword) {
                Some(variable) => drop(values.insert(variable, value.to_string())),
                None => rest.push(argument.as_str()),
            }
        }
        if values.len() < self.positional.len() + self.by_keyword.len() {
            return None;
        }
        match &self.rest {
            Some(variable) => drop(values.insert(variable, rest.join(", "))),
            None if rest.is_empty() => {}
            None => return None,
        }
        Some(values)
    }
}

impl fmt::Display for Formals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let positional = self.positional.iter().map(|variable| format!("${variable}"));
        let keywords = self.by_keyword.iter().map(|(keyword, variable)| format!("{keyword} ${variable}"));
        let rest = self.rest.iter().map(|variable| format!("{REST} ${variable}"));
        f.write_str(&positional.chain(keywords).chain(rest).collect::<Vec<_>>().join(", "))
    }
}
