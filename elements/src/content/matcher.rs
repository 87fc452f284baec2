//! The element of an intrusion detector.

use alloc::collections::VecDeque;
use alloc::format;
use alloc::string::String;
use alloc::vec;
use alloc::vec::Vec;
use core::any::Any;
use core::cell::RefCell;
use core::net::IpAddr;

use click::{Context, Element, Nanos, Packet, Ports, Reason, Verdict, element};

use super::rules::{Rule, Rules};
use crate::headers::{IcmpHeader, Ipv4Header, TcpHeader, UdpHeader, View};
use crate::ip6::header::Ipv6Header;
use crate::support::show;

element! {
    /// Searches each packet's payload for many strings at once, as an intrusion detector does. Not in Click.
    ///
    /// A packet that holds some rule's string goes to output 1, or is dropped. The others go to output 0. To watch
    /// without blocking, connect both outputs to the same place.
    ///
    /// If an IPv4 or IPv6 header is marked, the payload is what follows the TCP, UDP or ICMP header, or for other
    /// protocols and later fragments the IP header. If none is marked, the whole packet is searched.
    ///
    /// It looks at single packets, and does not reassemble streams: a string that is split between two TCP segments
    /// is not found. Nor is one that is split between fragments, unless an IPReassembler comes first.
    ///
    /// A hot swap keeps the counts and alerts of the rules whose names stay.
    pub static CONTENT_MATCH = "ContentMatch" for ContentMatch {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC.with_rejects(),
        args: {
            /// Each is `NAME STRING [nocase]`, such as `shell "/bin/sh"` or `sled \<90909090>`. With `nocase`, ASCII
            /// letters match in either case. A string has at most 1,024 bytes, and all together 256 KiB.
            rest rules: Vec<Rule>;
        },
        new: |_| Ok(ContentMatch { findings: Findings::new(rules.len()).into(), rules: Rules::new(rules)? }),
        handlers: {
            /// How many packets matched any rule or, given a rule's name, that rule.
            query count: |matcher, _, name: String| matcher.count(&name);
            /// A line for each rule: its name, and how many packets matched it.
            read counts: |matcher, _| matcher.counts();
            /// The last 100 alerts, oldest first, one for each rule that a packet matched: `TIME NAME SOURCE
            /// DESTINATION`. The addresses are `-` if no IP header was marked.
            read alerts: |matcher, _| matcher.alerts();
            /// Sets the counts to zero, and forgets the alerts.
            write reset: |matcher, _, ()| *matcher.findings.borrow_mut() = Findings::new(matcher.rules.all.len());
        },
    }
}

const CONTENT: Reason = Reason(&"content");
const MOST_ALERTS: usize = 100;

/// The source and the destination.
type Addresses = Option<(IpAddr, IpAddr)>;

#[derive(Clone, Copy)]
struct Alert {
    time: Nanos,
    rule: usize,
    addresses: Addresses,
}

#[derive(Clone, Copy, Default)]
struct Count {
    packets: u64,
    /// Which of the matching packets it counted last, from 1.
    latest: u64,
}

struct Findings {
    packets: u64,
    by_rule: Vec<Count>,
    alerts: VecDeque<Alert>,
}

impl Findings {
    fn new(rules: usize) -> Self {
        Self { packets: 0, by_rule: vec![Count::default(); rules], alerts: VecDeque::new() }
    }

    /// Notes that the packet after those counted matches a rule, unless that is known.
    fn note(&mut self, alert: Alert) {
        let count = &mut self.by_rule[alert.rule];
        if count.latest <= self.packets {
            *count = Count { packets: count.packets + 1, latest: self.packets + 1 };
            if self.alerts.len() == MOST_ALERTS {
                self.alerts.pop_front();
            }
            self.alerts.push_back(alert);
        }
    }
}

struct ContentMatch {
    rules: Rules,
    findings: RefCell<Findings>,
}

impl ContentMatch {
    fn count(&self, name: &str) -> Result<u64, String> {
        let findings = self.findings.borrow();
        if name.is_empty() {
            return Ok(findings.packets);
        }
        let rule = self.rules.named(name).ok_or_else(|| format!("no rule '{name}'; `counts` lists them"))?;
        Ok(findings.by_rule[rule].packets)
    }

    fn counts(&self) -> String {
        let line = |(rule, count): (&Rule, &Count)| format!("{} {}\n", rule.name, count.packets);
        self.rules.all.iter().zip(&self.findings.borrow().by_rule).map(line).collect()
    }

    fn alerts(&self) -> String {
        let line = |alert: &Alert| {
            let addresses = alert.addresses.map_or("- -".into(), |(from, to)| format!("{from} {to}"));
            format!("{} {} {addresses}\n", show::timestamp(alert.time), self.rules.all[alert.rule].name)
        };
        self.findings.borrow().alerts.iter().map(line).collect()
    }
}

/// A packet's addresses and payload. A header that is cut short or impossible counts as payload, so that it hides
/// nothing.
fn dissect(packet: &Packet) -> (Addresses, &[u8]) {
    let (network, transport) = (packet.network(), packet.transport());
    let (addresses, protocol) = match (Ipv6Header::view(network), Ipv4Header::view(network)) {
        (Some(ip), _) if ip.version() == 6 => {
            ((ip.source().into(), ip.destination().into()), Some(ip.next_header))
        }
        (_, Some(ip)) if ip.version_and_length >> 4 == 4 && Ipv4Header::split(network).is_some() => (
            (ip.source().into(), ip.destination().into()),
            (ip.fragment_offset() == 0).then_some(ip.protocol),
        ),
        _ => return (None, packet.data()),
    };
    let header_len = match protocol {
        Some(Ipv4Header::TCP) => TcpHeader::view(transport).map_or(0, TcpHeader::header_len),
        Some(Ipv4Header::UDP) => UdpHeader::LEN,
        Some(Ipv4Header::ICMP | Ipv6Header::ICMP) => IcmpHeader::LEN,
        _ => 0,
    };
    (Some(addresses), transport.get(header_len..).unwrap_or(transport))
}

impl Element for ContentMatch {
    #[inline]
    fn process(&self, cx: &mut Context, packet: &mut Packet) -> Verdict {
        let (addresses, payload) = dissect(packet);
        let mut findings = self.findings.borrow_mut();
        let mut matches = false;
        self.rules.search(payload, |rule| {
            matches = true;
            findings.note(Alert { time: cx.timestamp(), rule, addresses });
        });
        findings.packets += u64::from(matches);
        if matches { Verdict::Reject(CONTENT) } else { Verdict::PASS }
    }

    fn take_state(&self, _: &mut Context, old: &dyn Any) {
        let Some(old) = old.downcast_ref::<Self>() else { return };
        let (mut findings, earlier) = (self.findings.borrow_mut(), old.findings.borrow());
        let renumbered = |rule: usize| self.rules.named(&old.rules.all[rule].name);
        findings.packets = earlier.packets;
        for (rule, &count) in earlier.by_rule.iter().enumerate() {
            if let Some(rule) = renumbered(rule) {
                findings.by_rule[rule] = count;
            }
        }
        let kept = |alert: &Alert| Some(Alert { rule: renumbered(alert.rule)?, ..*alert });
        findings.alerts = earlier.alerts.iter().filter_map(kept).collect();
    }
}
