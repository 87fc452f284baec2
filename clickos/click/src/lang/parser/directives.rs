//! The `define` and `require` statements.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use super::{Parsed, Parser};
use crate::lang::diagnostic::Stop;
use crate::lang::lexer::{Lexer, variable_length};
use crate::lang::limits::{Resource, commas};
use crate::lang::tree::Definition;
use crate::text::{first_word, split_args, split_words, unquoted};

impl Parser<'_, '_> {
    pub(super) fn define_statement(&mut self) -> Parsed<()> {
        for argument in self.keyword_arguments()? {
            let (variable, value) = first_word(&argument);
            match variable.strip_prefix('$') {
                Some(name) if !name.is_empty() && variable_length(name.as_bytes()) == name.len() => {
                    self.declare_variable(name)?;
                    let definition =
                        Definition { name: name.into(), value: value.into(), at: self.lexer.at.clone() };
                    self.state.scope.body.definitions.push(definition);
                }
                _ => self.error(format!("'{variable}' is not a variable: write define($NAME VALUE)"))?,
            }
        }
        self.lexer.advance();
        Ok(())
    }

    pub(super) fn require_statement(&mut self) -> Parsed<()> {
        for argument in self.keyword_arguments()? {
            let words: Vec<String> = split_words(&argument).into_iter().map(unquoted).collect();
            match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
                ["library", name] => self.library(name)?,
                ["compact_config"] => self.state.is_compact = true,
                ["package", name] | [name] if name != "library" => self.error(format!(
                    "cannot load package '{name}': compiled Click packages are not supported, only require(library FILE)"
                ))?,
                _ => self.error(format!("bad requirement '{argument}': write require(library FILE)"))?,
            }
        }
        self.lexer.advance();
        Ok(())
    }

    /// Adds a parameter or defined variable to the scope, and says whether it is new there.
    pub(super) fn declare_variable(&mut self, name: &str) -> Result<bool, Stop> {
        let is_new = self.state.scope.variables.insert(name.into());
        if !is_new {
            self.error(format!("'${name}' is defined twice in one scope"))?;
        }
        Ok(is_new)
    }

    /// The arguments, other than empty ones, in the parentheses after the current keyword. Stops at the `)`.
    fn keyword_arguments(&mut self) -> Parsed<Vec<String>> {
        let keyword = self.lexer.token;
        self.lexer.advance();
        if !self.lexer.is("(") {
            return Err(self.expected(&format!("'(' after {keyword}")));
        }
        let config = self.config_string()?;
        self.spend(Resource::Arguments, commas(config))?;
        let mut arguments = split_args(config);
        arguments.retain(|argument| !argument.is_empty());
        Ok(arguments)
    }

    fn library(&mut self, name: &str) -> Parsed<()> {
        if !self.state.outer_scopes.is_empty() {
            return Ok(self.error("require(library ...) cannot be used inside a compound element")?);
        }
        let (path, text) = match self.state.environment.library(name, self.path) {
            Ok(library) => library,
            Err(reason) => return Ok(self.error(format!("cannot read library '{name}': {reason}"))?),
        };
        self.spend(Resource::Text, text.len())?;
        if !self.state.libraries.insert(path.clone()) {
            return Ok(());
        }
        self.nested(|parser| {
            let mut library = Parser { lexer: Lexer::new(&path, &text), path: &path, state: parser.state };
            Ok(library.statements(&[])?)
        })
    }
}
