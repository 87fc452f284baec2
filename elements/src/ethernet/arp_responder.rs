use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::any::Any;
use core::cell::RefCell;
use core::net::Ipv4Addr;

use click::args::{FromArg, Scope};
use click::{Context, Element, Mac, Packet, Ports, Prefix, Verdict, element, text};

use crate::headers::{ArpFrame, ArpMessage, View};
use crate::info::address_or_prefix;
use crate::support::settings;

element! {
    /// Answers ARP requests, for the node's own addresses or as a proxy for others.
    ///
    /// It takes and gives whole Ethernet frames. A frame that it does not answer goes to output 1 if there is one, and
    /// is never counted as a drop.
    pub static ARP_RESPONDER = "ARPResponder" for ArpResponder {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC.with_rejects(),
        args: {
            /// Each is some IP addresses or prefixes, and the Ethernet address to answer with. A name may stand for
            /// both, and `eth0:ips` for all of an interface's IP addresses. The longest matching prefix counts,
            /// and of equal ones the last.
            rest entries: Vec<Claim>;
        },
        new: |_| Ok(ArpResponder::new(&entries)),
        handlers: {
            /// The prefixes and their Ethernet addresses, one to a line.
            read table: |responder, _| responder.table();
            /// The Ethernet address for an IP address, if it has one.
            query lookup: |responder, _, ip| Ok(responder.lookup(ip).map_or(String::new(), |mac| mac.to_string()));
            /// Adds or replaces entries, written as an argument is.
            write add: |responder, _, claim| _ = responder.add(&claim);
            /// Removes the entry for a prefix.
            write remove: |responder, _, prefix| responder.remove(prefix);
        },
    }
}

struct Claim {
    prefixes: Vec<Prefix>,
    mac: Mac,
}

impl FromArg for Claim {
    fn from_arg(text: &str, scope: &Scope) -> Result<Self, String> {
        let mut prefixes = Vec::new();
        let (mut written, mut implied) = (None, None);
        for word in text::split_words(text) {
            if let Some(addresses) = word.ends_with(":ips").then(|| scope.lookup(word, "ips")).flatten() {
                prefixes.extend(Vec::<Prefix>::from_arg(&addresses, scope)?);
                continue;
            }
            match (address_or_prefix(word, scope), Mac::from_arg(word, scope).ok()) {
                (Ok(prefix), mac) => {
                    prefixes.push(prefix);
                    implied = implied.or(mac);
                }
                (Err(_), Some(mac)) if written.is_none() => written = Some(mac),
                (Err(_), Some(_)) => return Err(format!("'{text}' has more than one Ethernet address")),
                (Err(_), None) => {
                    return Err(format!("expected an IP prefix or an Ethernet address, not '{word}'"));
                }
            }
        }
        if prefixes.is_empty() {
            return Err(format!("'{text}' has no IP address"));
        }
        Ok(Self {
            prefixes,
            mac: written.or(implied).ok_or_else(|| format!("'{text}' has no Ethernet address"))?,
        })
    }
}

struct ArpResponder {
    /// In the order in which they are tried: each before any prefix that contains it.
    entries: RefCell<Vec<(Prefix, Mac)>>,
    /// The first prefix that its arguments gave twice.
    repeated: Option<Prefix>,
}

impl ArpResponder {
    fn new(claims: &[Claim]) -> Self {
        let mut responder = Self { entries: RefCell::default(), repeated: None };
        for claim in claims {
            responder.repeated = responder.repeated.or(responder.add(claim));
        }
        responder
    }

    /// Gives the first prefix whose entry it replaced.
    fn add(&self, claim: &Claim) -> Option<Prefix> {
        let (mut entries, mut replaced) = (self.entries.borrow_mut(), None);
        for prefix in claim.prefixes.iter().map(|prefix| prefix.network()) {
            let is_as_wide =
                |&(known, _): &(Prefix, Mac)| known.len <= prefix.len && known.contains(prefix.address);
            match entries.iter().position(is_as_wide) {
                Some(index) if entries[index].0 == prefix => {
                    entries[index].1 = claim.mac;
                    replaced.get_or_insert(prefix);
                }
                Some(index) => entries.insert(index, (prefix, claim.mac)),
                None => entries.push((prefix, claim.mac)),
            }
        }
        replaced
    }

    fn warn_of_repeats(&self, cx: &mut Context) {
        if let Some(prefix) = self.repeated {
            cx.log(&format!("While configuring '{} :: ARPResponder':", cx.name()));
            cx.log(&format!("  warning: multiple entries for {prefix}"));
        }
    }

    fn remove(&self, prefix: Prefix) -> Result<(), String> {
        let mut entries = self.entries.borrow_mut();
        let index = entries.iter().position(|&(known, _)| known == prefix.network());
        entries.remove(index.ok_or_else(|| format!("{prefix} not found"))?);
        Ok(())
    }

    fn lookup(&self, address: Ipv4Addr) -> Option<Mac> {
        self.entries.borrow().iter().find(|(prefix, _)| prefix.contains(address)).map(|&(_, mac)| mac)
    }

    fn table(&self) -> String {
        self.entries.borrow().iter().map(|(prefix, mac)| format!("{prefix} {mac}\n")).collect()
    }

    fn reply_to(&self, frame: &[u8]) -> Option<ArpFrame> {
        let request = ArpFrame::parse(frame, ArpMessage::REQUEST)?;
        let (asker, wanted) = (Mac(request.sender_mac), request.target_ip.into());
        Some(ArpFrame::new(
            ArpMessage::REPLY,
            asker,
            (self.lookup(wanted)?, wanted),
            (asker, request.sender_ip.into()),
        ))
    }
}

impl Element for ArpResponder {
    fn initialize(&self, cx: &mut Context) -> Result<(), String> {
        self.warn_of_repeats(cx);
        Ok(())
    }

    fn process(&self, cx: &mut Context, packet: &mut Packet) -> Verdict {
        let Some(reply) = self.reply_to(packet.data()) else {
            return if cx.outputs() > 1 { Verdict::To(1) } else { Verdict::Consume };
        };
        let request = *packet.annotations();
        packet.truncate(ArpFrame::LEN);
        super::write_arp(packet, &reply, &request);
        Verdict::PASS
    }

    fn reconfigure(&self, cx: &mut Context, fresh: &dyn Any) -> Result<(), String> {
        let fresh = settings::fresh::<Self>(fresh)?;
        self.entries.swap(&fresh.entries);
        fresh.warn_of_repeats(cx);
        Ok(())
    }
}
