//! The text of a rewriter's handlers.

use alloc::format;
use alloc::string::{String, ToString};
use core::fmt::Write;
use core::net::Ipv4Addr;

use click::args::FromArg;
use click::{Context, text};

use super::flow_id::FlowId;
use super::kind::Kind;
use super::lifetime;
use super::rewriter::Rewriter;
use super::rule::Rule;
use super::table::{Key, has_memory_for, mappings};
use crate::info::named_port;

/// No line of a table is longer.
const LINE_LEN: usize = 160;

impl Rewriter {
    pub fn failures(&self) -> u64 {
        self.inputs.borrow().iter().map(|input| input.failures.get()).sum()
    }

    pub fn describe_rules(&self, cx: &Context) -> String {
        (0..self.inputs.borrow().len()).map(|input| self.describe_rule(cx, input)).collect()
    }

    pub fn describe_rule(&self, cx: &Context, input: usize) -> String {
        let rule = match &self.inputs.borrow()[input].rule {
            Rule::Drop => "<drop>".into(),
            Rule::Pass(_) => "<nochange>".into(),
            Rule::Keep(_) => "<keep>".into(),
            Rule::Pattern(target) => target.pattern.get(cx).to_string(),
            Rule::Mapper(_) => "<mapper>".into(),
        };
        match self.table.borrow().flows_from(input) {
            0 => format!("{rule}\n"),
            flows => format!("{rule} [{flows}]\n"),
        }
    }

    /// The mappings of the flows that are followed as TCP, or of the others.
    pub fn describe_table(&self, cx: &Context, is_tcp: bool) -> String {
        let (table, now) = (self.table.borrow(), lifetime::now(cx));
        // The text doubles as it grows, and is copied on its way to the reader.
        if !has_memory_for(table.len() * 2 * LINE_LEN * 2) {
            return format!("{} flows, too many to list in this node's memory\n", table.len());
        }
        let mut text = String::new();
        for (slot, flow) in table.iter().filter(|(_, flow)| flow.is_tcp() == is_tcp) {
            let origin = table.origin(flow);
            let [forward, reply] = origin.outputs;
            // As in Click, this wraps in a flow that has expired and is not yet reaped.
            let seconds = (flow.deadlines(&self.lifetimes, now).expiry + 500).wrapping_sub(now) as u32 / 1000;
            for mapping in mappings(slot, flow) {
                let (old, new) = (flow.key(mapping.direction()).id, flow.rewritten(mapping.direction()));
                let _ = write!(text, "{} => {}", self.describe_flow(old), self.describe_flow(new));
                let shift = table.shifts.latest(mapping);
                if shift != 0 {
                    let _ = write!(text, " seq {shift:+}");
                }
                let (first, second) = if mapping.is_reply() { ("", "*") } else { ("*", "") };
                let _ = writeln!(text, " [{first}{forward} {second}{reply}] i{} exp{seconds}", origin.input);
            }
        }
        text
    }

    fn describe_flow(&self, id: FlowId) -> String {
        let (source, source_port, destination) = (id.source(), id.source_port(), id.destination());
        match self.kind {
            Kind::Address => source.to_string(),
            Kind::AddressPair => format!("({source}, {destination})"),
            Kind::Ping => format!("({source}, {destination}, {source_port})"),
            _ => format!("({source}, {source_port}, {destination}, {})", id.destination_port()),
        }
    }

    pub fn look_up_tcp(&self, cx: &Context, flow: &str) -> Result<String, String> {
        let [source, source_port, destination, destination_port] = text::split_words(flow)[..] else {
            return Err(format!("expected SADDR SPORT DADDR DPORT, not '{flow}'"));
        };
        let scope = &cx.scope();
        let address = |word| Ipv4Addr::from_arg(word, scope);
        let port =
            |word| u16::from_arg(word, scope).or_else(|error| named_port(word, "tcp", scope).ok_or(error));
        let id =
            FlowId::new(address(source)?, port(source_port)?, address(destination)?, port(destination_port)?);
        let table = self.table.borrow();
        let Some(mapping) = table.find(Key { id, is_tcp: true }) else { return Ok(String::new()) };
        let new = table.flow(mapping.slot()).rewritten(mapping.direction());
        Ok(format!("{} {} {} {}", new.source(), new.source_port(), new.destination(), new.destination_port()))
    }
}
