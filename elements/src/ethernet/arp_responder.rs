use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::cell::RefCell;
use core::net::Ipv4Addr;

use click::args::{FromArg, Scope};
use click::{Context, Element, Mac, Packet, Ports, Prefix, Verdict, element, text};

use crate::headers::{ArpFrame, ArpMessage, View};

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
            /// both, and `eth0:ips` for all of an interface's IP addresses. The longest matching prefix counts.
            rest entries: Vec<Claim>;
        },
        new: |_| Ok(ArpResponder::new(&entries)),
        handlers: {
            /// The prefixes and their Ethernet addresses, one to a line.
            read table: |responder, _| responder.table();
            /// The Ethernet address for an IP address, if it has one.
            query lookup: |responder, _, ip| Ok(responder.lookup(ip).map_or(String::new(), |mac| mac.to_string()));
            /// Adds or replaces entries, written as an argument is.
            write add: |responder, _, claim| responder.add(&claim);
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
            let prefix =
                Ipv4Addr::from_arg(word, scope).map(Prefix::host).or_else(|_| Prefix::from_arg(word, scope));
            match (prefix, Mac::from_arg(word, scope).ok()) {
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

/// The entries, in the order in which they are tried: each before any prefix that contains it.
struct ArpResponder(RefCell<Vec<(Prefix, Mac)>>);

impl ArpResponder {
    fn new(claims: &[Claim]) -> Self {
        let responder = Self(RefCell::default());
        for claim in claims {
            claim.prefixes.iter().for_each(|&prefix| responder.insert(prefix, claim.mac, false));
        }
        responder
    }

    fn add(&self, claim: &Claim) {
        claim.prefixes.iter().for_each(|&prefix| self.insert(prefix, claim.mac, true));
    }

    fn insert(&self, prefix: Prefix, mac: Mac, replace: bool) {
        let mut entries = self.0.borrow_mut();
        let entry = (prefix.network(), mac);
        match entries.iter().position(|(known, _)| known.len <= prefix.len && known.contains(prefix.address))
        {
            Some(index) if entries[index].0 != entry.0 => entries.insert(index, entry),
            Some(index) if replace => entries[index] = entry,
            Some(_) => {}
            None => entries.push(entry),
        }
    }

    fn remove(&self, prefix: Prefix) -> Result<(), String> {
        let mut entries = self.0.borrow_mut();
        let index = entries.iter().position(|&(known, _)| known == prefix.network());
        entries.remove(index.ok_or_else(|| format!("{prefix} not found"))?);
        Ok(())
    }

    fn lookup(&self, address: Ipv4Addr) -> Option<Mac> {
        self.0.borrow().iter().find(|(prefix, _)| prefix.contains(address)).map(|&(_, mac)| mac)
    }

    fn table(&self) -> String {
        self.0.borrow().iter().map(|(prefix, mac)| format!("{prefix} {mac}\n")).collect()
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
    fn process(&self, cx: &mut Context, packet: &mut Packet) -> Verdict {
        let Some(reply) = self.reply_to(packet.data()) else {
            return if cx.outputs() > 1 { Verdict::To(1) } else { Verdict::Consume };
        };
        let request = *packet.annotations();
        packet.truncate(ArpFrame::LEN);
        super::write_arp(packet, &reply, &request);
        Verdict::PASS
    }
}
