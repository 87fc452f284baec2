//! Element classes: looking them up, `elementclass`, and compounds in braces.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::{iter, mem};

use super::scope::Scope;
use super::{Failure, Parsed, Parser};
use crate::lang::Landmark;
use crate::lang::diagnostic::Stop;
use crate::lang::lexer::Token;
use crate::lang::tree::{Body, Class, Compound, Ends};
use crate::text::nearest;

/// What an unknown name could have been meant as.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    Class,
    ElementOrClass,
}

impl Parser<'_, '_> {
    pub(super) fn class_statement(&mut self) -> Parsed<()> {
        self.lexer.advance();
        let Token::Name(name) = self.lexer.token else {
            return Err(self.expected("a class name after 'elementclass'"));
        };
        self.lexer.advance();
        let class = self.class(Some(name)).inspect_err(|_| {
            self.state.unknown_names.insert(name.into());
        })?;
        self.state.scope.classes.insert(name.into(), class);
        Ok(())
    }

    /// A class name or a compound. `defining` is the name that an `elementclass` statement gives to it.
    pub(super) fn class(&mut self, defining: Option<&str>) -> Parsed<Class> {
        match self.lexer.token {
            Token::Name(name) => {
                let class = self.resolve_class(name, &self.lexer.at.clone(), Wanted::Class)?;
                self.lexer.advance();
                Ok(class)
            }
            Token::Symbol("{") => self.nested(|parser| parser.compound(defining)),
            _ => Err(self.expected("an element class or '{'")),
        }
    }

    pub(super) fn find_class(&self, name: &str) -> Option<Class> {
        let defined = self.scopes().find_map(|scope| scope.classes.get(name)).cloned();
        defined.or_else(|| self.state.environment.is_class(name).then(|| Class::Primitive(name.into())))
    }

    /// The class `name`. An unknown one is reported, and then passes for a primitive so that parsing can go on.
    pub(super) fn resolve_class(&mut self, name: &str, at: &Landmark, wanted: Wanted) -> Result<Class, Stop> {
        if let Some(class) = self.find_class(name) {
            return Ok(class);
        }
        if self.state.unknown_names.insert(name.into()) {
            let message = self.describe_unknown(name, wanted);
            self.state.report.error(at, message)?;
        }
        Ok(Class::Primitive(name.into()))
    }

    fn describe_unknown(&self, name: &str, wanted: Wanted) -> String {
        let mut candidates = self.state.environment.class_names();
        candidates.extend(self.scopes().flat_map(|scope| scope.classes.keys().map(String::as_str)));
        let problem = if wanted == Wanted::Class {
            format!("unknown element class '{name}'")
        } else if self.state.outer_scopes.iter().any(|scope| scope.element(name).is_some()) {
            return format!("undeclared element '{name}': a compound cannot see the elements outside it");
        } else {
            candidates.extend(self.state.scope.element_names());
            format!("undeclared element or unknown element class '{name}'")
        };
        match nearest(name, candidates) {
            Some(suggestion) => format!("{problem}; did you mean '{suggestion}'?"),
            None => problem,
        }
    }

    /// The visible scopes, innermost first.
    fn scopes(&self) -> impl Iterator<Item = &Scope> {
        iter::once(&self.state.scope).chain(self.state.outer_scopes.iter().rev())
    }

    fn compound(&mut self, name: Option<&str>) -> Parsed<Class> {
        let opened = self.lexer.at.clone();
        let title: String = name.map_or("the compound element".into(), |name| format!("'{name}'"));
        let (mut overloads, mut extends) = (Vec::new(), None);
        self.lexer.advance();
        loop {
            if self.lexer.is("...") {
                extends = self.extended_class(name, overloads.is_empty())?;
                break;
            }
            overloads.push(self.overload(&title)?);
            if !self.lexer.accept("||") {
                break;
            }
        }
        self.expect_closer("}", &opened)?;
        self.state.compounds.push(Compound { title, overloads, extends, end: self.lexer.at.clone() });
        self.lexer.advance();
        Ok(Class::Compound(self.state.compounds.len() - 1))
    }

    /// Moves past `...`, which stands for the earlier class called `name`.
    fn extended_class(&mut self, name: Option<&str>, is_first: bool) -> Result<Option<Class>, Stop> {
        let class = name.and_then(|name| self.find_class(name));
        match name {
            _ if is_first => self.error("'...' must come last, after a definition and '||'")?,
            Some(_) if class.is_some() => {}
            Some(name) => {
                self.error(format!("'...' has nothing to extend: there is no earlier class '{name}'"))?
            }
            None => self.error("'...' can only be used in an 'elementclass' statement")?,
        }
        self.lexer.advance();
        Ok(class)
    }

    fn overload(&mut self, title: &str) -> Result<Body, Stop> {
        let inner = Scope::new(self.lexer.at.clone(), self.state.scope.body.level + 1);
        self.state.outer_scopes.push(mem::replace(&mut self.state.scope, inner));
        match self.formals() {
            Ok(()) => {}
            Err(Failure::Syntax) => {
                self.skip_statement(&["|", "||", "}"]);
                self.lexer.accept("|");
            }
            Err(Failure::Fatal) => return Err(Stop),
        }
        self.statements(&["||", "}"])?;

        let outer = self.state.outer_scopes.pop().expect("the scope was pushed above");
        let inner = mem::replace(&mut self.state.scope, outer);
        for fault in inner.end_faults(Ends::OF_COMPOUND, title) {
            self.state.report.error(&inner.body.at, fault)?;
        }
        Ok(inner.finish())
    }

    /// Parses `$a, KEYWORD $b |`, if the overload starts with parameters.
    fn formals(&mut self) -> Parsed<()> {
        let mut is_first = true;
        while !self.lexer.accept("|") {
            let keyword = match (self.lexer.token, self.lexer.peek()) {
                (Token::Name(keyword), Token::Variable(_)) => {
                    self.lexer.advance();
                    Some(keyword)
                }
                _ => None,
            };
            let Token::Variable(variable) = self.lexer.token else {
                return if is_first { Ok(()) } else { Err(self.expected("a parameter or '|'")) };
            };
            is_first = false;
            if self.declare_variable(variable)?
                && let Err(fault) = self.state.scope.body.formals.push(keyword, variable)
            {
                self.error(fault)?;
            }
            self.lexer.advance();
            if !self.lexer.accept(",") && !self.lexer.is("|") {
                return Err(self.expected("',' or '|' after a parameter"));
            }
        }
        Ok(())
    }
}
