//! Declarations and connections. Both are chains: lists of terms with arrows between the lists.

use alloc::format;
use alloc::sync::Arc;
use alloc::vec::Vec;

use super::classes::Wanted;
use super::ports::{Arrow, Endpoint, PortList};
use super::{Parsed, Parser};
use crate::lang::Landmark;
use crate::lang::diagnostic::Stop;
use crate::lang::lexer::Token;
use crate::lang::limits::Resource;
use crate::lang::tree::{Class, Ends, NodeKind};

/// `[inputs] subject [outputs]`.
struct Term<'t> {
    inputs: Option<PortList>,
    subject: Subject<'t>,
    outputs: Option<PortList>,
    at: Landmark,
}

enum Subject<'t> {
    /// An element, or the class of an anonymous one, with its configuration string and where that starts.
    Name(&'t str, Option<(&'t str, Landmark)>),
    /// `name :: class(config)`.
    Declaration(&'t str, Instance),
    /// `{ ... }(config)`.
    Compound(Instance),
    Group(Ends),
    /// The `input` or `output` that is left out at the start or the end of a chain.
    Implied(usize),
}

#[derive(Clone)]
struct Instance {
    class: Class,
    config: Arc<str>,
    at: Landmark,
}

impl<'t> Parser<'t, '_> {
    pub(super) fn chain(&mut self) -> Parsed<()> {
        let mut upstream: Option<(Vec<Endpoint>, Arrow)> = None;
        loop {
            let mut terms = self.terms(upstream.is_none())?;
            if upstream.is_none() && !self.at_arrow() {
                share_declaration(&mut terms);
            }
            self.check_outer_ports(&terms, upstream.is_none())?;
            let (mut inputs, mut outputs) = (Vec::new(), Vec::new());
            for term in terms {
                let (input, output) = self.endpoints(term)?;
                inputs.push(input);
                outputs.push(output);
            }

            if let Some((from, arrow)) = &upstream {
                self.connect(from, arrow, &inputs)?;
            }
            if !self.at_arrow() {
                return Ok(());
            }
            upstream =
                Some((outputs, Arrow { is_many_to_many: self.lexer.is("=>"), at: self.lexer.at.clone() }));
            self.lexer.advance();
        }
    }

    fn at_arrow(&self) -> bool {
        self.lexer.is("->") || self.lexer.is("=>")
    }

    fn terms(&mut self, starts_chain: bool) -> Parsed<Vec<Term<'t>>> {
        let mut terms = Vec::new();
        loop {
            let inputs = self.port_list()?;
            let at = self.lexer.at.clone();
            terms.push(match self.subject()? {
                Some(subject) => Term { inputs, subject, outputs: self.port_list()?, at },
                None if inputs.is_none() && !terms.is_empty() => {
                    return Err(self.expected("an element after ','"));
                }
                None => self.implied_term(inputs, starts_chain)?,
            });
            if !self.lexer.accept(",") || self.lexer.is(";") || self.lexer.token == Token::End {
                return Ok(terms);
            }
        }
    }

    fn subject(&mut self) -> Parsed<Option<Subject<'t>>> {
        Ok(Some(match self.lexer.token {
            Token::Name(name) => {
                self.lexer.advance();
                if self.lexer.accept("::") {
                    let instance = self.instance().inspect_err(|_| {
                        self.state.unknown_names.insert(name.into());
                    });
                    Subject::Declaration(name, instance?)
                } else {
                    let config_at = self.lexer.at.clone();
                    Subject::Name(name, self.optional_config()?.map(|config| (config, config_at)))
                }
            }
            Token::Symbol("{") => {
                let mut instance = self.instance()?;
                if let Class::Compound(index) = instance.class {
                    // Click places an anonymous compound at its closing brace.
                    instance.at = self.state.compounds[index].end.clone();
                }
                Subject::Compound(instance)
            }
            Token::Symbol("(") => Subject::Group(self.nested(Self::group)?),
            _ => return Ok(None),
        }))
    }

    fn instance(&mut self) -> Parsed<Instance> {
        let at = self.lexer.at.clone();
        let class = self.class(None)?;
        Ok(Instance { class, config: self.optional_config()?.unwrap_or_default().into(), at })
    }

    fn optional_config(&mut self) -> Parsed<Option<&'t str>> {
        if !self.lexer.is("(") {
            return Ok(None);
        }
        let config = self.config_string()?;
        self.lexer.advance();
        Ok(Some(config))
    }

    /// The term for a place where no element is written, which compounds and groups allow at a chain's ends.
    fn implied_term(&mut self, ports: Option<PortList>, starts_chain: bool) -> Parsed<Term<'t>> {
        let at = self.lexer.at.clone();
        let list_goes_on = ports.is_some() && self.lexer.is(",");
        match self.state.scope.ends {
            Some(Ends { input, .. }) if starts_chain && (self.at_arrow() || list_goes_on) => {
                Ok(Term { inputs: None, subject: Subject::Implied(input), outputs: ports, at })
            }
            Some(Ends { output, .. })
                if !starts_chain && !self.at_arrow() && self.lexer.is(",") == list_goes_on =>
            {
                Ok(Term { inputs: ports, subject: Subject::Implied(output), outputs: None, at })
            }
            _ if ports.is_some() => Err(self.expected("an element after the port")),
            _ if starts_chain => Err(self.expected("a declaration or a connection")),
            _ => Err(self.expected("an element after the arrow")),
        }
    }

    fn group(&mut self) -> Parsed<Ends> {
        let opened = self.lexer.at.clone();
        self.spend(Resource::Elements, 1)?;
        let ends = self.state.scope.add_group(&opened);
        let outer_ends = self.state.scope.ends.replace(ends);
        self.lexer.advance();
        self.statements(&[")", "}", "||"])?;
        self.state.scope.ends = outer_ends;

        self.expect_closer(")", &opened)?;
        for fault in self.state.scope.end_faults(ends, "the group") {
            self.error(fault)?;
        }
        self.lexer.advance();
        Ok(ends)
    }

    /// Declares what `term` declares, and returns its input side and its output side.
    fn endpoints(&mut self, term: Term<'t>) -> Result<(Endpoint, Endpoint), Stop> {
        let Term { inputs, subject, outputs, at } = term;
        let node = match subject {
            Subject::Implied(node) => node,
            Subject::Name(name, config) => self.element_or_anonymous(name, config, at)?,
            Subject::Declaration(name, instance) => self.declare(name, &at, instance)?,
            Subject::Compound(instance) => self.declare_anonymous("", instance)?,
            Subject::Group(ends @ Ends { input, output }) => {
                let (input_count, output_count) = self.state.scope.body.port_counts(ends);
                self.spend(Resource::Steps, input_count + output_count)?;
                let all =
                    |count: usize| PortList { numbers: (0..count.max(1) as u32).collect(), is_open: false };
                return Ok((
                    Endpoint { node: input, ports: inputs.or_else(|| Some(all(input_count))) },
                    Endpoint { node: output, ports: outputs.or_else(|| Some(all(output_count))) },
                ));
            }
        };
        Ok((Endpoint { node, ports: inputs }, Endpoint { node, ports: outputs }))
    }

    fn element_or_anonymous(
        &mut self,
        name: &str,
        config: Option<(&str, Landmark)>,
        at: Landmark,
    ) -> Result<usize, Stop> {
        if let Some(node) = self.state.scope.element(name) {
            if let Some((_, config_at)) = config {
                let message = format!("'{name}' is an element, not a class: it takes no configuration here");
                self.state.report.error(&config_at, message)?;
            }
            return Ok(node);
        }
        let wanted = if config.is_some() { Wanted::Class } else { Wanted::ElementOrClass };
        let class = self.resolve_class(name, &at, wanted)?;
        self.declare_anonymous(
            name,
            Instance { class, config: config.map_or("", |(text, _)| text).into(), at },
        )
    }

    fn declare_anonymous(
        &mut self,
        stem: &str,
        Instance { class, config, at }: Instance,
    ) -> Result<usize, Stop> {
        self.spend(Resource::Elements, 1)?;
        Ok(self.state.scope.add_anonymous(stem, &at, NodeKind::Element { class, config }))
    }

    fn declare(&mut self, name: &str, name_at: &Landmark, instance: Instance) -> Result<usize, Stop> {
        if let Some(node) = self.state.scope.element(name) {
            let earlier = &self.state.scope.body.nodes[node];
            let report = &mut self.state.report;
            if let NodeKind::Junction = earlier.kind {
                report.error(
                    name_at,
                    format!("'{name}' cannot be declared inside a compound element or group"),
                )?;
            } else {
                report.error(name_at, format!("redeclaration of element '{name}'"))?;
                report.error(&earlier.at, format!("element '{name}' previously declared here"))?;
            }
            return Ok(node);
        }
        if self.find_class(name).is_some() {
            self.state
                .report
                .error(name_at, format!("'{name}' is an element class, so it cannot name an element"))?;
        } else if name.split('/').any(|part| part.bytes().all(|byte| byte.is_ascii_digit())) {
            self.error(format!("'{name}' cannot name an element: no part of a name may be all digits"))?;
        }
        self.spend(Resource::Elements, 1)?;
        let Instance { class, config, at } = instance;
        Ok(self.state.scope.add_named(name, &at, NodeKind::Element { class, config }))
    }

    /// Reports ports before a chain's first list or after its last. A group's ports count without being written.
    fn check_outer_ports(&mut self, terms: &[Term<'t>], starts_chain: bool) -> Result<(), Stop> {
        let (mut has_inputs, mut has_outputs) = (false, false);
        for term in terms {
            let (inputs, outputs) = match term.subject {
                Subject::Group(ends) => self.state.scope.body.port_counts(ends),
                _ => (0, 0),
            };
            has_inputs |= term.inputs.is_some() || inputs > 0;
            has_outputs |= term.outputs.is_some() || outputs > 0;
        }
        if has_inputs && starts_chain {
            self.error("the connection starts with an input port that nothing leads to")?;
        }
        if has_outputs && !self.at_arrow() {
            self.error(format!("expected an arrow after the output port, found {}", self.lexer.found()))?;
        }
        Ok(())
    }
}

/// Makes `a, b :: Class`, when it is a whole statement, declare `a` too.
fn share_declaration(terms: &mut [Term<'_>]) {
    if terms.iter().any(|term| term.inputs.is_some() || term.outputs.is_some()) {
        return;
    }
    let [others @ .., Term { subject: Subject::Declaration(_, instance), .. }] = terms else { return };
    if others.iter().all(|term| matches!(term.subject, Subject::Name(_, None))) {
        for term in others {
            if let Subject::Name(name, _) = term.subject {
                term.subject = Subject::Declaration(name, instance.clone());
            }
        }
    }
}
