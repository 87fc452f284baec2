//! Elements that set the aggregate annotation from one packet alone.

use alloc::format;
use alloc::string::String;

use click::args::{FromArg, Scope};
use click::{Context, Element, Packet, Ports, Verdict, element, text, value};

use super::NO_AGGREGATE;
use crate::headers::{Ipv4Header, View};
use crate::support::trace::{AGGREGATE, EXTRA_LENGTH};

element! {
    /// Sets the aggregate annotation to the packet's length, with its extra length annotation.
    pub static AGGREGATE_LENGTH = "AggregateLength" for AggregateLength {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC.with_rejects(),
        args: {
            /// Whether to count from the IP header. Packets without that mark go to output 1, or are dropped.
            keyword ip: bool = false;
        },
        new: |_| Ok(AggregateLength { ip }),
    }
}

struct AggregateLength {
    ip: bool,
}

impl Element for AggregateLength {
    #[inline]
    fn process(&self, _: &mut Context, packet: &mut Packet) -> Verdict {
        if self.ip && packet.network_offset().is_none() {
            return Verdict::Reject(NO_AGGREGATE);
        }
        let len = if self.ip { packet.network().len() } else { packet.len() };
        AGGREGATE.set(packet, (len as u32).wrapping_add(EXTRA_LENGTH.of(packet)));
        Verdict::PASS
    }
}

element! {
    /// Sets the aggregate annotation to a field of the IP, TCP, UDP or ICMP header. The IP header must be marked.
    /// Packets that lack the field go to output 1, or are dropped.
    pub static AGGREGATE_IP = "AggregateIP" for AggregateIp {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC.with_rejects(),
        args: {
            /// `HEADER [NAME] [RANGE] [/BITS | & MASK]`, such as `ip src/8`, `tcp syn` or `udp[2:2] & 0xff0`. A range is
            /// `[FIRST:LENGTH]`, `[FIRST-LAST]` or `[FIRST]` in bytes, or the same with braces in bits, and lies within
            /// one 32-bit word. The names are, for `ip`: `vers hl tos dscp ecn len id off rf df mf fragoff ttl proto sum
            /// src dst`; for `tcp`: `sport dport seq ack hl flags urg ackf psh rst syn fin win sum urp`; for `udp`:
            /// `sport dport len sum`; and for `icmp`: `type code sum`.
            required field: HeaderField;
            /// Whether to shift the annotation left and add the field, and not replace it.
            keyword incremental: bool = false;
            /// Whether a part of an address stays in its place, so that `ip src/8` of 1.2.3.4 is 1.0.0.0.
            keyword unshift_ip_addr: bool = false;
        },
        new: |_| {
            let in_address = field.header == "ip" && (96..160).contains(&field.offset);
            Ok(AggregateIp { field, incremental, stays_in_place: unshift_ip_addr && in_address })
        },
        handlers: {
            /// The field's header.
            read header: |element, _| element.field.header;
            /// Where the field starts in it, in bits.
            read bit_offset: |element, _| element.field.offset;
            /// The field's length in bits.
            read bit_length: |element, _| element.field.len;
        },
    }
}

/// Each header's name, its IP protocol, and its fields as `NAME{FIRST:LENGTH}`.
const HEADERS: [(&str, Option<u8>, &str); 4] = [
    (
        "ip",
        None,
        "vers{0:4} hl{4:4} tos{8:8} dscp{8:6} ecn{14:2} len{16:16} id{32:16} off{48:16} rf{48} df{49} mf{50} \
         fragoff{51:13} ttl{64:8} proto{72:8} sum{80:16} src{96:32} dst{128:32}",
    ),
    (
        "tcp",
        Some(Ipv4Header::TCP),
        "sport{0:16} dport{16:16} seq{32:32} ack{64:32} hl{96:4} flags{104:8} urg{106} ackf{107} psh{108} rst{109} \
         syn{110} fin{111} win{112:16} sum{128:16} urp{144:16}",
    ),
    ("udp", Some(Ipv4Header::UDP), "sport{0:16} dport{16:16} len{32:16} sum{48:16}"),
    ("icmp", Some(Ipv4Header::ICMP), "type{0:8} code{8:8} sum{16:16}"),
];

struct HeaderField {
    header: &'static str,
    protocol: Option<u8>,
    /// In bits.
    offset: u32,
    len: u32,
}

fn split_name(text: &str) -> (&str, &str) {
    let (name, rest) =
        text.split_at(text.find(|letter: char| !letter.is_ascii_alphabetic()).unwrap_or(text.len()));
    (name, rest.trim_start())
}

fn number<T: TryFrom<i128>>(text: &str) -> Option<T> {
    value::integer(text.trim())?.try_into().ok()
}

impl HeaderField {
    fn parse(text: &str) -> Option<Self> {
        let (header, rest) = split_name(text.trim());
        let &(header, protocol, fields) = HEADERS.iter().find(|(known, ..)| *known == header)?;
        let mut field = Self { header, protocol, offset: 0, len: u16::MAX.into() };
        let (name, mut rest) = split_name(rest);
        if !name.is_empty() {
            field.narrow_to_range(fields.split(' ').map(split_name).find(|(known, _)| *known == name)?.1)?;
        }
        if rest.starts_with(['[', '{']) {
            rest = field.narrow_to_range(rest)?;
        }
        if let Some(bits) = rest.strip_prefix('/') {
            field.narrow(0, number(bits)?)?;
        } else if !rest.is_empty() {
            let mask = number::<u32>(rest.strip_prefix('&')?).filter(|&mask| mask != 0)?;
            let top = u32::BITS - mask.leading_zeros();
            (top - mask.trailing_zeros() == mask.count_ones()).then_some(())?;
            field.narrow(field.len.checked_sub(top)?, mask.count_ones())?;
        }
        Some(field)
    }

    fn narrow(&mut self, offset: u32, len: u32) -> Option<()> {
        (len > 0 && offset.checked_add(len)? <= self.len)
            .then(|| (self.offset, self.len) = (self.offset + offset, len))
    }

    /// Returns what follows the range.
    fn narrow_to_range<'a>(&mut self, text: &'a str) -> Option<&'a str> {
        let (unit, closer) = if text.starts_with('[') { (8, ']') } else { (1, '}') };
        let (range, rest) = text[1..].split_once(closer)?;
        let (first, len): (u16, u16) = match (range.split_once([':', ',']), range.split_once('-')) {
            (Some((first, len)), _) => (number(first)?, number(len)?),
            (_, Some((first, last))) => {
                (number(first)?, number::<u16>(last)?.checked_sub(number(first)?)?.checked_add(1)?)
            }
            _ => (number(range)?, 1),
        };
        self.narrow(u32::from(first) * unit, u32::from(len) * unit).map(|()| rest.trim_start())
    }

    /// How many bits of its 32-bit word follow it.
    fn shift(&self) -> u32 {
        32 - self.offset % 32 - self.len
    }

    #[inline]
    fn of(&self, packet: &Packet) -> Option<u32> {
        let ip = Ipv4Header::view(packet.network())?;
        let header = match self.protocol {
            None => packet.network(),
            Some(protocol) if protocol == ip.protocol && ip.fragment_offset() == 0 => packet.transport(),
            Some(_) => return None,
        };
        let end = self.offset + self.len;
        let bytes = header.get(self.offset as usize / 8..end.div_ceil(8) as usize)?;
        let bits = bytes.iter().fold(0, |bits, &byte| bits << 8 | u32::from(byte));
        Some(bits >> (end.wrapping_neg() % 8) & u32::MAX >> (32 - self.len))
    }
}

impl FromArg for HeaderField {
    fn from_arg(text: &str, _: &Scope) -> Result<Self, String> {
        match Self::parse(&text::unquoted(text)) {
            Some(field) if field.offset % 32 + field.len <= 32 => Ok(field),
            Some(_) => Err(format!("'{text}' does not lie within one 32-bit word")),
            None => Err(format!("expected a field such as 'ip src/8' or 'tcp[13]', not '{text}'")),
        }
    }
}

struct AggregateIp {
    field: HeaderField,
    incremental: bool,
    stays_in_place: bool,
}

impl Element for AggregateIp {
    #[inline]
    fn process(&self, _: &mut Context, packet: &mut Packet) -> Verdict {
        let Some(bits) = self.field.of(packet) else { return Verdict::Reject(NO_AGGREGATE) };
        let shift = if self.stays_in_place { self.field.shift() } else { 0 };
        let earlier =
            if self.incremental { AGGREGATE.of(packet).unbounded_shl(self.field.len + shift) } else { 0 };
        AGGREGATE.set(packet, earlier | bits << shift);
        Verdict::PASS
    }
}
