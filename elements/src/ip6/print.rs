//! IPv6 addresses and headers as Click prints them.

use alloc::format;
use alloc::string::String;
use core::fmt::{self, Write};
use core::net::{Ipv4Addr, Ipv6Addr};

use click::{Context, Element, Packet, Ports, Verdict, element};

use super::header::Ipv6Header;
use crate::headers::View;

/// Prints as RFC 5952 asks, except that an address under `::/96` ends in dotted decimal: `::0.0.0.1`.
pub struct Shown(pub Ipv6Addr);

impl fmt::Display for Shown {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match u32::try_from(self.0.to_bits()) {
            Ok(bits @ 1..) => write!(formatter, "::{}", Ipv4Addr::from_bits(bits)),
            _ => self.0.fmt(formatter),
        }
    }
}

element! {
    /// Logs each packet's IPv6 addresses, payload length, next header and hop limit.
    ///
    /// A packet without a marked header passes in silence.
    pub static IP6_PRINT = "IP6Print" for Print {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        args: {
            /// What each line starts with. Nothing by default.
            optional label: String = String::new();
            /// If true, the packet's bytes follow in hex.
            keyword contents: bool = false;
            /// The most bytes to show.
            keyword nbytes: usize = 1500;
        },
        new: |setup| {
            setup.require_lockstep();
            let heading = if label.is_empty() { label } else { label + ": " };
            Ok(Print { heading, bytes: if contents { nbytes } else { 0 } })
        },
    }
}

const BYTES_PER_LINE: usize = 24;

struct Print {
    heading: String,
    bytes: usize,
}

impl Element for Print {
    fn process(&self, cx: &mut Context, packet: &mut Packet) -> Verdict {
        let Some(ip) = Ipv6Header::view(packet.network()) else { return Verdict::PASS };
        let (source, destination) = (Shown(ip.source()), Shown(ip.destination()));
        let mut text = format!(
            "{}{source} -> {destination} plen {}, next {}, hlim {}",
            self.heading, ip.payload_len, ip.next_header, ip.hop_limit
        );
        for (index, byte) in packet.data().iter().take(self.bytes).enumerate() {
            let gap = match (index % BYTES_PER_LINE, index % 4) {
                (0, _) => "\n  ",
                (_, 0) => " ",
                _ => "",
            };
            let _ = write!(text, "{gap}{byte:02x}");
        }
        cx.log(&text);
        Verdict::PASS
    }
}
