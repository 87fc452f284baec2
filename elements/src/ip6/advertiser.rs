//! Answering neighbour solicitations.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use click::args::{FromArg, Prefix6, Scope};
use click::{Context, Element, Mac, Packet, Ports, Verdict, element, text};

use super::discovery::{Frame, SOLICITATION};
use super::prefix_map::Prefix6Map;
use crate::ip::BAD_HEADER;

element! {
    /// Answers IPv6 neighbour solicitations, for the node's own addresses or as a proxy.
    ///
    /// It takes Ethernet frames, and sends an advertisement for each solicitation whose target it knows. A frame that
    /// is no solicitation, or has a wrong checksum or a hop limit other than 255, is dropped. As in Click, the answer
    /// always says that it is from a router, and never that it overrides what the asker knows.
    pub static IP6_ND_ADVERTISER = "IP6NDAdvertiser" for Advertiser {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        args: {
            /// Each is one or more IPv6 addresses or prefixes, and the Ethernet address for them; or a name that has
            /// both. The longest prefix counts, and of equal ones the last.
            rest entries: Vec<Entry>;
        },
        new: |_| {
            let mut index = Prefix6Map::default();
            for (number, entry) in entries.iter().enumerate() {
                entry.prefixes.iter().for_each(|&prefix| index.insert(prefix, number));
            }
            Ok(Advertiser { index, macs: entries.iter().map(|entry| entry.mac).collect() })
        },
    }
}

struct Entry {
    prefixes: Vec<Prefix6>,
    mac: Mac,
}

impl FromArg for Entry {
    fn from_arg(text: &str, scope: &Scope) -> Result<Self, String> {
        let words = text::split_words(text);
        let (prefixes, mac) = match &words[..] {
            [] => return Err("expected IPv6 addresses and an Ethernet address, not nothing".into()),
            [name] => (&words[..], name),
            [prefixes @ .., mac] => (prefixes, mac),
        };
        let parse = || {
            let prefixes =
                prefixes.iter().map(|word| Prefix6::from_arg(word, scope)).collect::<Result<_, _>>()?;
            Ok(Self { prefixes, mac: Mac::from_arg(mac, scope)? })
        };
        parse().map_err(|problem: String| format!("entry '{text}': {problem}"))
    }
}

struct Advertiser {
    index: Prefix6Map,
    macs: Vec<Mac>,
}

impl Element for Advertiser {
    fn process(&self, cx: &mut Context, packet: &mut Packet) -> Verdict {
        let bytes = packet.data();
        let Some(question) = Frame::parse(bytes, SOLICITATION).filter(|frame| frame.is_valid(bytes)) else {
            return Verdict::Drop(BAD_HEADER);
        };
        let entry = self.index.lookup(question.target());
        let answer = entry.and_then(|entry| question.advertisement(self.macs[entry]).packet(cx, packet));
        let Some(answer) = answer else { return Verdict::Consume };
        cx.consume(core::mem::replace(packet, answer));
        Verdict::PASS
    }
}
