//! IPClassifier and IPFilter, which differ only in how a pattern names its output.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::any::Any;

use click::args::{Raw, Scope};
use click::{Access, Batch, Context, Element, Ports, Setup, element, text, value};

use super::ip_parser::parse_pattern;
use super::rule::{Action, Rule};
use super::sorter::Sorter;
use crate::support::{numbered, settings};

element! {
    /// Sends each IP packet to the output of the first pattern that it matches, and drops it if none does. The IP
    /// header must be marked, as by CheckIPHeader.
    ///
    /// A pattern is `-`, `any` or `all`, or primitives joined by `not`, `and`, `or` (also `!`, `&&`, `||`) and
    /// `A ? B : C`, which bind in that order, and by parentheses. `and` may be left out.
    ///
    /// | Primitive | Value |
    /// |---|---|
    /// | `[SIDE] host`, `[SIDE] net` | an address; `ADDRESS/LENGTH` or `ADDRESS mask MASK` |
    /// | `[SIDE] [tcp\|udp] port` | a number, or a name such as `www` |
    /// | `[SIDE] ether host` | an Ethernet address |
    /// | `ip proto` | a number, or a name such as `udp` |
    /// | `ip vers`, `hl`, `tos`, `dscp`, `len`, `id`, `ttl`; `tcp win` | a number |
    /// | `tcp opt` | `syn`, `fin`, `ack`, `rst`, `psh` or `urg` |
    /// | `icmp type` | a number, or a name such as `echo-reply` |
    /// | `ip[POS:LEN]`, `transp[POS:LEN]`, `tcp[POS]` and the like | a number |
    /// | `ip frag`, `unfrag`, `ect`, `ce`; `true`, `false` | none |
    ///
    /// SIDE is `src`, `dst`, `src and dst`, or the default, `src or dst`. Before a value may stand `& MASK`, then
    /// `==`, `!=`, `<`, `>`, `<=` or `>=`. Words that the value implies may be left out (`tcp`, `syn`,
    /// `10.0.0.0/8`), and a bare value continues the primitive before it (`src port 80 or 81`).
    ///
    /// A test of the transport header holds only for a first fragment of the right protocol. So `dst port != 53`
    /// does not match ICMP, and `not dst port 53` does. A test of bytes that the packet lacks fails.
    ///
    /// Patterns are indexed, not tried in turn. Writing `config` replaces them all, and the handlers
    /// `pattern0`, `pattern1` and so on read and replace one.
    pub static IP_CLASSIFIER = "IPClassifier" for IpFilter {
        inputs: Ports::PUSH,
        outputs: Ports::PUSH.at_least(0),
        args: {
            /// One pattern for each output.
            rest patterns: Vec<Raw>;
        },
        new: |setup| {
            let sorter = classifier(&patterns, setup.outputs(), &setup.scope())?;
            Ok(IpFilter { sorter, pattern_handlers: patterns.len() })
        },
        handlers: {
            /// The patterns as a program of tests, for people to read. It has the form of Click's, but other steps.
            read program: |filter, _| filter.sorter.listing();
        },
    }
}

element! {
    /// Treats each IP packet as the first rule that it matches says, and drops it if none does.
    ///
    /// `IPFilter(deny src net 10.0.0.0/8, allow tcp dst port ssh, 1 icmp)` has three rules and two outputs.
    /// Rules are indexed, not tried in turn. Writing `config` replaces them.
    pub static IP_FILTER = "IPFilter" for IpFilter {
        inputs: Ports::PUSH,
        outputs: Ports::PUSH.at_least(0),
        args: {
            /// Each is an action and an IPClassifier pattern. The action is the number of an output, `allow` for
            /// output 0, or `deny` or `drop`.
            rest rules: Vec<Raw>;
        },
        new: |setup| Ok(IpFilter { sorter: Sorter::new(&rules, &|_, text| parse_rule(text, setup))?, pattern_handlers: 0 }),
        handlers: {
            /// The patterns as a program of tests, for people to read. It has the form of Click's, but other steps.
            read program: |filter, _| filter.sorter.listing();
        },
    }
}

struct IpFilter {
    sorter: Sorter,
    pattern_handlers: usize,
}

impl IpFilter {
    fn patterns(&self, cx: &Context) -> Vec<String> {
        let mut patterns = text::split_args(&cx.config());
        patterns.resize(self.pattern_handlers, String::new());
        patterns
    }
}

impl Element for IpFilter {
    fn push(&self, cx: &mut Context, _: usize, batch: &mut Batch) {
        self.sorter.sort(cx, batch, |packet, layer| layer.of(packet));
    }

    fn extra_handlers(&self) -> Vec<(String, Access)> {
        numbered::handlers("pattern", self.pattern_handlers)
    }

    fn read_extra(&self, cx: &mut Context, name: &str, _: &str) -> Result<String, String> {
        Ok(self.patterns(cx).swap_remove(numbered::port(name)))
    }

    fn write_extra(&self, cx: &mut Context, name: &str, value: &str) -> Result<(), String> {
        let (mut patterns, number) = (self.patterns(cx), numbered::port(name));
        patterns.splice(number..=number, text::split_args(&format!("{value}\n,")));
        let config = patterns.join(", ");
        let patterns: Vec<_> = patterns.into_iter().map(Raw).collect();
        self.sorter.take_rules(&classifier(&patterns, cx.outputs(), &cx.scope())?);
        cx.note_config(config);
        Ok(())
    }

    fn reconfigure(&self, _: &mut Context, fresh: &dyn Any) -> Result<(), String> {
        self.sorter.take_rules(&settings::fresh::<Self>(fresh)?.sorter);
        Ok(())
    }
}

/// Quotes mean nothing in a rule.
fn unquoted(rule: &str) -> String {
    text::unquoted(rule).trim().into()
}

fn classifier(patterns: &[Raw], outputs: usize, scope: &Scope) -> Result<Sorter, String> {
    Sorter::per_output(patterns, outputs, &|text| parse_pattern(&unquoted(text), scope))
}

fn parse_rule(rule: &str, setup: &Setup) -> Result<Rule, String> {
    let rule = unquoted(rule);
    let (word, pattern) = rule
        .split_at(rule.find(|next: char| next.is_whitespace() || "(!".contains(next)).unwrap_or(rule.len()));
    let action = match (word, value::integer(word).and_then(|number| number.try_into().ok())) {
        ("allow", _) => Action::Output(0),
        ("deny" | "drop", _) => Action::Deny,
        (_, Some(output)) => Action::Output(output),
        _ => return Err(format!("expected allow, deny, drop or the number of an output, not '{word}'")),
    };
    match action {
        Action::Output(output) if output >= setup.outputs() => {
            Err(format!("output {output} is not connected"))
        }
        _ => Ok(Rule { condition: parse_pattern(pattern.trim(), &setup.scope())?, action }),
    }
}
