//! IPClassifier and IPFilter, which differ only in how a pattern names its output.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use click::args::Raw;
use click::{Context, Element, Packet, Ports, Setup, Verdict, element, text, value};

use super::ip_parser::parse_pattern;
use super::program::Program;
use super::rule::{Action, Layer, Rule};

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
    /// does not match ICMP, and `not dst port 53` does.
    pub static IP_CLASSIFIER = "IPClassifier" for IpFilter {
        inputs: Ports::PUSH,
        outputs: Ports::PUSH.at_least(0),
        args: {
            /// One pattern for each output.
            rest patterns: Vec<Raw>;
        },
        new: |setup| {
            super::compile_per_output(setup, &patterns, |text| parse_pattern(text, &setup.scope())).map(IpFilter)
        },
        handlers: {
            /// The compiled tests, for people to read. The format may change.
            read program: |filter, _| format!("{}", filter.0);
        },
    }
}

element! {
    /// Treats each IP packet as the first rule that it matches says, and drops it if none does.
    ///
    /// `IPFilter(deny src net 10.0.0.0/8, allow tcp dst port ssh, 1 icmp)` has three rules and two outputs.
    pub static IP_FILTER = "IPFilter" for IpFilter {
        inputs: Ports::PUSH,
        outputs: Ports::PUSH.at_least(0),
        args: {
            /// Each is an action and an IPClassifier pattern. The action is the number of an output, `allow` for
            /// output 0, or `deny` or `drop`.
            rest rules: Vec<Raw>;
        },
        new: |setup| super::compile(&rules, |_, text| parse_rule(text, setup)).map(IpFilter),
        handlers: {
            /// The compiled tests, for people to read. The format may change.
            read program: |filter, _| format!("{}", filter.0);
        },
    }
}

struct IpFilter(Program);

impl Element for IpFilter {
    #[inline]
    fn process(&self, _: &mut Context, packet: &mut Packet) -> Verdict {
        self.0.run(|layer| match layer {
            Layer::Network => packet.network(),
            Layer::Transport => packet.transport(),
            Layer::Link => packet.mac(),
            Layer::Data => packet.data(),
        })
    }
}

fn parse_rule(rule: &str, setup: &Setup) -> Result<Rule, String> {
    let (word, pattern) = text::first_word(rule);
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
        _ => Ok(Rule { condition: parse_pattern(pattern, &setup.scope())?, action }),
    }
}
