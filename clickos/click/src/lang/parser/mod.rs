//! A recursive-descent parser. This file holds its state, the statement loop and recovery from errors.
//!
//! Errors name the line that Click names. For a fault that shows only once a construct is complete, that is the
//! line of the token after it.

mod chain;
mod classes;
mod directives;
mod ports;
mod scope;

use alloc::collections::BTreeSet;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use self::scope::Scope;
use super::diagnostic::{Report, Stop};
use super::lexer::{Lexer, Token};
use super::limits::{Budget, MAX_DEPTH, Resource};
use super::tree::{Compound, Tree};
use super::{Diagnostic, Environment, Landmark};

pub fn parse(file: &str, text: &str, environment: &dyn Environment) -> Result<Tree, Vec<Diagnostic>> {
    let lexer = Lexer::new(file, text);
    let mut state = State {
        environment,
        scope: Scope::new(lexer.at.clone(), 0),
        outer_scopes: Vec::new(),
        compounds: Vec::new(),
        libraries: BTreeSet::new(),
        unknown_names: BTreeSet::new(),
        is_compact: false,
        depth: 0,
        budget: Budget::default(),
        report: Report::default(),
    };
    let mut parser = Parser { lexer, path: file, state: &mut state };
    let end = parser.statements(&[]).map(|()| parser.lexer.at);
    let State { scope, compounds, is_compact, report, .. } = state;
    report.conclude(end).map(|end| Tree { top: scope.finish(), compounds, is_compact, end })
}

/// What the parsers of a file and of its libraries share.
struct State<'e> {
    environment: &'e dyn Environment,
    scope: Scope,
    /// The scopes around `scope`, outermost first.
    outer_scopes: Vec<Scope>,
    compounds: Vec<Compound>,
    /// The paths of the libraries that were read.
    libraries: BTreeSet<String>,
    /// Names already reported as unknown, so that one slip gives one error.
    unknown_names: BTreeSet<String>,
    is_compact: bool,
    depth: usize,
    budget: Budget,
    report: Report,
}

/// The parser of one file.
struct Parser<'t, 'e> {
    lexer: Lexer<'t>,
    /// The file's real path, which line directives do not change.
    path: &'t str,
    state: &'t mut State<'e>,
}

/// Why a statement was abandoned. The error is already reported.
enum Failure {
    /// Parsing can resume at the next statement.
    Syntax,
    Fatal,
}

impl From<Stop> for Failure {
    fn from(_: Stop) -> Self {
        Failure::Fatal
    }
}

type Parsed<T> = Result<T, Failure>;

impl<'t> Parser<'t, '_> {
    /// Parses statements up to one of the symbols in `closers`, or the end of the file.
    fn statements(&mut self, closers: &[&'static str]) -> Result<(), Stop> {
        while !self.at_closer(closers) {
            let result = match self.lexer.token {
                Token::Symbol(";") => {
                    self.lexer.advance();
                    continue;
                }
                Token::Keyword("elementclass") => self.class_statement(),
                Token::Keyword("define") => self.define_statement(),
                Token::Keyword("require") => self.require_statement(),
                _ => self.chain(),
            };
            match result {
                Ok(()) => {}
                Err(Failure::Syntax) => self.skip_statement(closers),
                Err(Failure::Fatal) => return Err(Stop),
            }
        }
        Ok(())
    }

    fn at_closer(&self, closers: &[&'static str]) -> bool {
        self.lexer.token == Token::End || closers.iter().any(|closer| self.lexer.is(closer))
    }

    /// Skips to where a statement probably starts. Semicolons are optional, so a word on a later line counts.
    fn skip_statement(&mut self, closers: &[&'static str]) {
        self.state.scope.damaged = true;
        let start = self.lexer.at.clone();
        let mut open_braces = 0usize;
        loop {
            match self.lexer.token {
                Token::End => return,
                Token::Symbol("{") => open_braces += 1,
                Token::Symbol("}") if open_braces > 0 => open_braces -= 1,
                Token::Symbol("(") => drop(self.lexer.config_string()),
                _ if open_braces > 0 => {}
                Token::Name(_) | Token::Keyword(_) if self.lexer.at != start => return,
                _ if self.lexer.is(";") || self.at_closer(closers) => return,
                _ => {}
            }
            self.lexer.advance();
        }
    }

    /// Runs `parse` one level deeper.
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.state.depth == MAX_DEPTH {
            let message =
                format!("compounds, groups and libraries nest too deeply: the limit is {MAX_DEPTH} levels");
            return Err(self.state.report.fatal(&self.lexer.at, message).into());
        }
        self.state.depth += 1;
        let result = parse(self);
        self.state.depth -= 1;
        result
    }

    /// Reads the configuration string that the current `(` opens, stopping at its `)`.
    fn config_string(&mut self) -> Parsed<&'t str> {
        let opened = self.lexer.at.clone();
        self.lexer.config_string().ok_or_else(|| {
            self.syntax_error(format!(
                "the '(' at {opened} is never closed; check its parentheses and quotes"
            ))
        })
    }

    /// Checks that the current token is `closer`, which matches the bracket at `opened`.
    fn expect_closer(&mut self, closer: &'static str, opened: &Landmark) -> Parsed<()> {
        if self.lexer.is(closer) {
            return Ok(());
        }
        Err(self.expected(&format!("'{closer}' to close the bracket at {opened}")))
    }

    fn expected(&mut self, what: &str) -> Failure {
        self.syntax_error(format!("syntax error: expected {what}, found {}", self.lexer.found()))
    }

    fn syntax_error(&mut self, message: String) -> Failure {
        self.error(message).map_or(Failure::Fatal, |()| Failure::Syntax)
    }

    /// Reports an error at the current token.
    fn error(&mut self, message: impl Into<String>) -> Result<(), Stop> {
        self.state.report.error(&self.lexer.at, message)
    }

    fn spend(&mut self, resource: Resource, amount: usize) -> Result<(), Stop> {
        self.state.budget.spend(resource, amount, &self.lexer.at, &mut self.state.report)
    }
}
