//! The link types of capture files, by tcpdump.org's list.

use alloc::format;
use alloc::string::String;
use core::fmt;

use click::Packet;
use click::args::{FromArg, Scope};

use crate::headers::{EthernetHeader, Ipv4Header, View};
use crate::ip6::header::Ipv6Header;

/// Where the IP header starts in a frame, if the frame carries one.
type Finder = fn(&[u8]) -> Option<usize>;

/// Of several names for a number, the first is shown. Of several numbers for a name, the first is written.
static TYPES: &[(u16, &str, Option<Finder>)] = &[
    (1, "ETHER", Some(EthernetHeader::ip_offset)),
    (101, "IP", Some(|_| Some(0))),
    (12, "IP", Some(|_| Some(0))),
    (228, "IP", Some(|_| Some(0))),
    (229, "IP", Some(|_| Some(0))),
    (0, "NULL", Some(|_| Some(4))),
    (108, "LOOP", Some(|_| Some(4))),
    (9, "PPP", Some(in_ppp)),
    (
        50,
        "PPP_HDLC",
        Some(|frame| if frame.first() == Some(&0xff) { in_ppp(frame) } else { after_type(frame, 2) }),
    ),
    (104, "HDLC", Some(|frame| after_type(frame, 2))),
    (10, "FDDI", Some(|frame| after_snap(frame, 13))),
    (100, "ATM", Some(|frame| after_snap(frame, 0))),
    (100, "RFC1483", None),
    (100, "ATM_RFC1483", None),
    (123, "SUNATM", Some(|frame| after_snap(frame, 4))),
    (113, "SLL", Some(|frame| after_type(frame, 14))),
    (276, "SLL2", Some(|frame| after_type(frame, 0).map(|_| 20))),
    (105, "802_11", Some(|frame| in_wifi(frame, 0))),
    (119, "PRISM", Some(|frame| in_wifi(frame, 144))),
    (127, "802_11_RADIO", Some(|frame| in_wifi(frame, word(frame, 2)?.swap_bytes().into()))),
    (120, "AIRONET", None),
];

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct LinkType(pub u16);

impl LinkType {
    pub const ETHERNET: Self = Self(1);

    fn finder(self) -> Option<Finder> {
        TYPES.iter().find(|(number, ..)| *number == self.0)?.2
    }

    pub fn can_carry_ip(self) -> bool {
        self.finder().is_some()
    }

    /// Marks the IPv4 or IPv6 header. None if the frame has no whole one.
    pub fn mark_ip(self, packet: &mut Packet) -> Option<()> {
        let start = self.finder()?(packet.data())?;
        let ip = packet.data().get(start..)?;
        match ip.first()? >> 4 {
            4 => {
                let (len, destination) =
                    (Ipv4Header::split(ip)?.0.len(), Ipv4Header::view(ip)?.destination());
                packet.mark_network(start, len);
                packet.annotations_mut().set_dst_ip(destination);
            }
            6 if ip.len() >= Ipv6Header::LEN => packet.mark_network(start, Ipv6Header::LEN),
            _ => return None,
        }
        Some(())
    }
}

fn word(frame: &[u8], at: usize) -> Option<u16> {
    frame.get(at..)?.first_chunk().copied().map(u16::from_be_bytes)
}

fn after_type(frame: &[u8], at: usize) -> Option<usize> {
    matches!(word(frame, at)?, EthernetHeader::IPV4 | EthernetHeader::IPV6).then_some(at + 2)
}

/// RFC 1042.
fn after_snap(frame: &[u8], at: usize) -> Option<usize> {
    after_type(frame, at + 6).filter(|_| frame[at..].starts_with(&[0xaa, 0xaa, 3, 0, 0]))
}

/// RFC 1661. The address and control bytes, and the protocol's leading zero, may be left out.
fn in_ppp(frame: &[u8]) -> Option<usize> {
    let rest = frame.strip_prefix(&[0xff, 3]).unwrap_or(frame);
    let rest = rest.strip_prefix(&[0]).unwrap_or(rest);
    matches!(rest.first()?, 0x21 | 0x57).then_some(frame.len() - rest.len() + 1)
}

/// An 802.11 data frame at `at`, whose header grows by a fourth address and by a field for quality of service.
fn in_wifi(frame: &[u8], at: usize) -> Option<usize> {
    let [kind, flags] = word(frame, at)?.to_be_bytes();
    let len = 24 + if flags & 3 == 3 { 6 } else { 0 } + if kind & 0x80 != 0 { 2 } else { 0 };
    after_snap(frame, at + len).filter(|_| kind & 0x0c == 0x08)
}

impl FromArg for LinkType {
    fn from_arg(text: &str, scope: &Scope) -> Result<Self, String> {
        let name = String::from_arg(text, scope)?.replace('.', "_");
        let named = TYPES.iter().find(|(_, known, _)| *known == name).map(|&(number, ..)| number);
        let number = named.or_else(|| name.strip_prefix('#')?.parse().ok());
        number
            .map(Self)
            .ok_or_else(|| format!("expected a link type such as ETHER, IP or #147, not '{text}'"))
    }
}

impl fmt::Display for LinkType {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match TYPES.iter().find(|(number, ..)| *number == self.0) {
            Some((_, name, _)) => formatter.write_str(name),
            None => write!(formatter, "#{}", self.0),
        }
    }
}
