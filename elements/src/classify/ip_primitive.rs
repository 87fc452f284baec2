//! What one primitive of an IP pattern, such as `src tcp port > 1023`, asks of a packet.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::net::Ipv4Addr;

use click::args::{FromArg, Scope};
use click::{Mac, Prefix, value};

use super::ip_names;
use super::rule::{Condition, Layer};
use crate::headers::Ipv4Header;
use crate::info::named_port;

const ICMP: Protocol = Protocol::Only(Ipv4Header::ICMP);
const TCP: Protocol = Protocol::Only(Ipv4Header::TCP);
const UDP: Protocol = Protocol::Only(Ipv4Header::UDP);
const DCCP: Protocol = Protocol::Only(Ipv4Header::DCCP);
const SCTP: Protocol = Protocol::Only(Ipv4Header::SCTP);

/// Some bits of a header, all in one aligned word.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Field {
    layer: Layer,
    first_bit: u32,
    bits: u8,
}

impl Field {
    const PROTOCOL: Self = Self::bytes(Layer::Network, 9, 1);
    const ECN: Self = Self::of_ip(14, 2);
    const FRAGMENT_OFFSET: Self = Self::of_ip(51, 13);
    const MORE_FRAGMENTS_AND_OFFSET: Self = Self::of_ip(50, 14);

    pub const fn bytes(layer: Layer, offset: u16, len: u8) -> Self {
        Self { layer, first_bit: offset as u32 * 8, bits: len * 8 }
    }

    const fn of_ip(first_bit: u32, bits: u8) -> Self {
        Self { layer: Layer::Network, first_bit, bits }
    }

    fn max(self) -> u32 {
        u32::MAX >> (32 - self.bits)
    }

    fn is(self, relation: Relation, value: u32) -> Condition {
        self.compare(self.max(), relation, value)
    }

    /// `mask` and `value` must fit the field.
    fn compare(self, mask: u32, relation: Relation, value: u32) -> Condition {
        let shift = 32 - self.first_bit % 32 - u32::from(self.bits);
        let (mask, value) = (mask << shift, value << shift);
        let masked = value & mask;
        let range = match relation {
            // As in Click, what holds for any value holds without one too.
            Relation::Less if value > mask => return Condition::TRUE,
            Relation::AtMost if value >= mask => return Condition::TRUE,
            Relation::AtLeast if value == 0 => return Condition::TRUE,
            Relation::Equal => masked..=masked,
            Relation::Unequal => masked.wrapping_add(1)..=masked.wrapping_sub(1),
            Relation::Less if value == 0 => return Condition::FALSE,
            Relation::Less => 0..=value - 1,
            Relation::AtMost => 0..=value,
            Relation::Greater if value == u32::MAX => return Condition::FALSE,
            Relation::Greater => value + 1..=u32::MAX,
            Relation::AtLeast => value..=u32::MAX,
        };
        Condition::within(self.layer, (self.first_bit / 32 * 4) as u16, mask, range)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Relation {
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

impl Relation {
    pub fn named(symbol: &str) -> Option<Self> {
        Some(match symbol {
            "=" | "==" => Self::Equal,
            "!=" => Self::Unequal,
            "<" => Self::Less,
            "<=" => Self::AtMost,
            ">" => Self::Greater,
            ">=" => Self::AtLeast,
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Source,
    Destination,
    Both,
    Either,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Protocol {
    Only(u8),
    TcpOrUdp,
}

impl Protocol {
    pub fn named(word: &str) -> Option<Self> {
        if word == "tcpudp" { Some(Self::TcpOrUdp) } else { ip_names::protocol(word).map(Self::Only) }
    }

    fn condition(self) -> Condition {
        match self {
            Self::Only(number) => Field::PROTOCOL.is(Relation::Equal, number.into()),
            Self::TcpOrUdp => Condition::Any([TCP.condition(), UDP.condition()].into()),
        }
    }
}

/// What a primitive is about.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Subject {
    Host,
    Net,
    Ether,
    Port,
    Protocol,
    IcmpType,
    TcpFlags,
    TcpWindow,
    Number(Field),
    /// A comparison that is complete in itself, such as `frag`.
    Property(Field, Relation, u32),
}

impl Subject {
    pub fn named(word: &str) -> Option<Self> {
        Some(match word {
            "host" => Self::Host,
            "net" => Self::Net,
            "ether" => Self::Ether,
            "port" => Self::Port,
            "proto" => Self::Protocol,
            "type" => Self::IcmpType,
            "opt" => Self::TcpFlags,
            "win" => Self::TcpWindow,
            "vers" => Self::Number(Field::of_ip(0, 4)),
            "hl" => Self::Number(Field::of_ip(4, 4)),
            "tos" => Self::Number(Field::of_ip(8, 8)),
            "dscp" => Self::Number(Field::of_ip(8, 6)),
            "len" => Self::Number(Field::of_ip(16, 16)),
            "id" => Self::Number(Field::of_ip(32, 16)),
            "ttl" => Self::Number(Field::of_ip(64, 8)),
            "ect" => Self::Property(Field::ECN, Relation::Unequal, 0),
            "ce" => Self::Property(Field::ECN, Relation::Equal, 3),
            "frag" => Self::Property(Field::MORE_FRAGMENTS_AND_OFFSET, Relation::Unequal, 0),
            "unfrag" => Self::Property(Field::MORE_FRAGMENTS_AND_OFFSET, Relation::Equal, 0),
            _ => return None,
        })
    }

    /// The field on the source's side and on the destination's; the same one twice if there are no sides.
    fn fields(self) -> [Field; 2] {
        match self {
            Self::Host | Self::Net => [12, 16].map(|offset| Field::bytes(Layer::Network, offset, 4)),
            // Only the first two of the six bytes.
            Self::Ether => [6, 0].map(|offset| Field::bytes(Layer::Link, offset, 2)),
            Self::Port => [0, 2].map(|offset| Field::bytes(Layer::Transport, offset, 2)),
            Self::Protocol => [Field::PROTOCOL; 2],
            Self::IcmpType => [Field::bytes(Layer::Transport, 0, 1); 2],
            Self::TcpFlags => [Field::bytes(Layer::Transport, 13, 1); 2],
            Self::TcpWindow => [Field::bytes(Layer::Transport, 14, 2); 2],
            Self::Number(field) | Self::Property(field, ..) => [field; 2],
        }
    }
}

/// `[& MASK] [RELATION] VALUE`, or `VALUE mask MASK`.
pub struct Comparison<'a> {
    pub mask: Option<&'a str>,
    pub relation: Relation,
    pub value: &'a str,
}

/// The words before a comparison.
#[derive(Clone, Copy, Default)]
pub struct Qualifiers {
    pub side: Option<Side>,
    pub protocol: Option<Protocol>,
    pub subject: Option<Subject>,
}

impl Qualifiers {
    /// What they mean without a comparison, if anything.
    pub fn alone(&self) -> Option<Condition> {
        let protocol = self.protocol.map(Protocol::condition);
        match self.subject {
            Some(Subject::Property(field, relation, value)) => {
                Some(Condition::All(protocol.into_iter().chain([field.is(relation, value)]).collect()))
            }
            None | Some(Subject::Protocol) => protocol,
            _ => None,
        }
    }

    /// The qualifiers of a bare value that follows a primitive with these. As in Click, a value of the same kind
    /// keeps all, any other keeps the side, and a port's name keeps the protocol too.
    pub fn continued_by(self, word: &str, scope: &Scope) -> Self {
        let takes_numbers =
            !matches!(self.subject, Some(Subject::Property(..) | Subject::Host | Subject::Net));
        let is_number = value::integer(word).is_some() || self.named_number(word, scope).is_some();
        if is_number && self.subject.is_none() && self.protocol.is_some() {
            Self { subject: Some(Subject::Protocol), ..Self::default() }
        } else if takes_numbers && is_number {
            self
        } else if (Self { subject: Some(Subject::Port), ..self }).named_number(word, scope).is_some() {
            let protocol = self.protocol.filter(|&protocol| protocol == TCP || protocol == UDP);
            Self { side: self.side, protocol, subject: None }
        } else {
            Self { side: self.side, ..Self::default() }
        }
    }

    /// The subject that was given, or else the one that the value implies.
    pub fn subject_of(&self, comparison: &Comparison, scope: &Scope) -> Result<Subject, String> {
        let word = comparison.value;
        let fits = |&subject: &Subject| {
            let guess = Self { subject: Some(subject), ..*self };
            guess.named_number(word, scope).is_some() && guess.required_protocol().is_ok()
        };
        match self.subject {
            Some(Subject::Host)
                if Ipv4Addr::from_arg(word, scope).is_err() && Mac::from_arg(word, scope).is_ok() =>
            {
                return Ok(Subject::Ether);
            }
            Some(subject) => return Ok(subject),
            None if ip_names::protocol(word).is_some() => return Ok(Subject::Protocol),
            None => {}
        }
        let mut named = [Subject::TcpFlags, Subject::Port, Subject::IcmpType].into_iter().filter(fits);
        match (named.next(), named.next()) {
            (Some(subject), None) => Ok(subject),
            (Some(_), Some(_)) => Err(format!("'{word}' is ambiguous: put 'port' or 'icmp type' before it")),
            _ if scope.lookup(word, "ipnet").is_some() && scope.lookup(word, "ip").is_none() => {
                Ok(Subject::Net)
            }
            _ if Ipv4Addr::from_arg(word, scope).is_ok() => Ok(Subject::Host),
            _ if network(word, scope).is_ok() => Ok(Subject::Net),
            _ if Mac::from_arg(word, scope).is_ok() => Ok(Subject::Ether),
            _ if value::integer(word).is_some() => {
                Err(format!("'{word}' needs a field before it, such as 'port'"))
            }
            _ => Err(format!("unknown word '{word}'")),
        }
    }

    fn named_number(&self, word: &str, scope: &Scope) -> Option<u32> {
        let port = |kind| named_port(word, kind, scope).map(u32::from);
        match (self.subject?, self.protocol) {
            (Subject::Port, Some(TCP)) => port("tcp"),
            (Subject::Port, Some(UDP)) => port("udp"),
            (Subject::Port, _) => port("tcp").or_else(|| port("udp")),
            (Subject::Protocol, _) => ip_names::protocol(word).map(u32::from),
            (Subject::IcmpType, _) => ip_names::icmp_type(word).map(u32::from),
            (Subject::TcpFlags, _) => ip_names::tcp_flag(word).map(u32::from),
            _ => None,
        }
    }

    /// The protocol that was given, or else the one that the subject implies.
    fn required_protocol(&self) -> Result<Option<Protocol>, &'static str> {
        match (self.subject, self.protocol) {
            (Some(Subject::Port), None) => Ok(Some(Protocol::TcpOrUdp)),
            (Some(Subject::Port), Some(TCP | UDP | Protocol::TcpOrUdp | DCCP | SCTP)) => Ok(self.protocol),
            (Some(Subject::Port), _) => Err("that protocol has no ports"),
            (Some(Subject::IcmpType), None | Some(ICMP)) => Ok(Some(ICMP)),
            (Some(Subject::IcmpType), _) => Err("only ICMP has 'type'"),
            (Some(Subject::TcpFlags | Subject::TcpWindow), None | Some(TCP)) => Ok(Some(TCP)),
            (Some(Subject::TcpFlags | Subject::TcpWindow), _) => Err("only TCP has 'opt' and 'win'"),
            _ => Ok(self.protocol),
        }
    }

    /// The meaning of the whole primitive.
    pub fn compare(
        &self,
        subject: Subject,
        comparison: &Comparison,
        scope: &Scope,
    ) -> Result<Condition, String> {
        if let (Subject::Protocol, Relation::Equal, "tcpudp") =
            (subject, comparison.relation, comparison.value)
        {
            return Ok(Protocol::TcpOrUdp.condition());
        }
        let mut parts: Vec<_> = self.required_protocol()?.map(Protocol::condition).into_iter().collect();
        let fields = subject.fields();
        if fields[0].layer == Layer::Transport {
            parts.push(Field::FRAGMENT_OFFSET.is(Relation::Equal, 0));
        }
        let [source, destination] = match subject {
            Subject::Ether => ethernet_tests(comparison, scope)?,
            _ => {
                let (mask, value) = match subject {
                    Subject::Host | Subject::Net => address_operands(subject, comparison, scope)?,
                    _ => self.number_operands(fields[0], comparison, scope)?,
                };
                fields.map(|field| field.compare(mask, comparison.relation, value))
            }
        };
        // Click reads these as the negation of `==`, `>=` and `>`: `port != 80` means that neither port is 80.
        let is_negative =
            matches!(comparison.relation, Relation::Unequal | Relation::Less | Relation::AtMost);
        parts.push(match (self.side.unwrap_or(Side::Either), is_negative) {
            _ if fields[0] == fields[1] => source,
            (Side::Source, _) => source,
            (Side::Destination, _) => destination,
            (Side::Both, false) | (Side::Either, true) => Condition::All([source, destination].into()),
            (Side::Both, true) | (Side::Either, false) => Condition::Any([source, destination].into()),
        });
        Ok(Condition::All(parts))
    }

    /// The mask and the value.
    fn number_operands(
        &self,
        field: Field,
        comparison: &Comparison,
        scope: &Scope,
    ) -> Result<(u32, u32), String> {
        let number = |word| {
            let number = value::integer(word).and_then(|number| u32::try_from(number).ok());
            let number =
                number.or_else(|| self.named_number(word, scope)).filter(|&number| number <= field.max());
            number.ok_or_else(|| {
                format!("expected a known name or a number from 0 to {}, not '{word}'", field.max())
            })
        };
        let value = number(comparison.value)?;
        match (self.subject, comparison.mask, comparison.relation) {
            (Some(Subject::TcpFlags), None, Relation::Equal) => Ok((value, value)),
            (Some(Subject::TcpFlags), ..) => {
                Err("'tcp opt' takes no mask or relation; use 'not' or tcp[13]".into())
            }
            (_, mask, _) => Ok((mask.map_or(Ok(field.max()), number)?, value)),
        }
    }
}

fn require_equality(comparison: &Comparison) -> Result<(), String> {
    match comparison.relation {
        Relation::Equal | Relation::Unequal => Ok(()),
        _ => Err("addresses can be compared only with == and !=".into()),
    }
}

/// The mask and the address of a network. Unlike that of a route, the mask may have gaps.
fn network(word: &str, scope: &Scope) -> Result<(u32, u32), String> {
    match value::prefix(word) {
        Some((address, mask)) => Ok((mask.to_bits(), address.to_bits())),
        None => Prefix::from_arg(word, scope).map(|prefix| (prefix.mask(), prefix.address.to_bits())),
    }
}

fn address_operands(subject: Subject, comparison: &Comparison, scope: &Scope) -> Result<(u32, u32), String> {
    require_equality(comparison)?;
    let address = |word| Ipv4Addr::from_arg(word, scope).map(Ipv4Addr::to_bits);
    match comparison.mask {
        Some(mask) => {
            Ok((address(mask).or_else(|_| u32::from_arg(mask, scope))?, address(comparison.value)?))
        }
        None if subject == Subject::Net => network(comparison.value, scope),
        None => Ok((u32::MAX, address(comparison.value)?)),
    }
}

/// The tests of the source and of the destination.
fn ethernet_tests(comparison: &Comparison, scope: &Scope) -> Result<[Condition; 2], String> {
    require_equality(comparison)?;
    let Mac(address) = Mac::from_arg(comparison.value, scope)?;
    let Mac(mask) = comparison.mask.map_or(Ok(Mac::BROADCAST), |mask| Mac::from_arg(mask, scope))?;
    Ok(Subject::Ether.fields().map(|field| {
        let equal =
            Condition::bytes(field.layer, field.first_bit as usize / 8, address.into_iter().zip(mask));
        equal.negated_if(comparison.relation == Relation::Unequal)
    }))
}
