//! Values as the words of a line.

use alloc::vec::Vec;
use core::net::Ipv4Addr;
use core::ops::Range;

use click::{Mac, text, value};
use md5::{Digest, Md5};

use super::field::{Field, Notation};
use super::{Value, append, big_endian, ip_options, tcp_options};
use crate::headers::Ipv4Header;
use crate::headers::names::{ICMP_TYPES, icmp_codes};
use crate::support::trace::Time;

const ECN_NAMES: [&str; 4] = ["no", "ect1", "ect2", "ce"];
const TCP_FLAGS: &[u8] = b"FSRPAUECN";
const PROTOCOL_LETTERS: [(u8, &str); 3] =
    [(Ipv4Header::TCP, "T"), (Ipv4Header::UDP, "U"), (Ipv4Header::ICMP, "I")];
/// The offset that Click gives a fragment of which it knows only that it is not the first.
const LATER_FRAGMENT: u16 = 100;

/// The first word at or after `from`. One that starts with a double quote may hold spaces.
pub fn next_word(line: &[u8], from: usize) -> Option<Range<usize>> {
    let start = (from..line.len()).find(|&at| !line[at].is_ascii_whitespace())?;
    let mut end = start + 1;
    while line[start] == b'"' && end < line.len() && line[end] != b'"' {
        end += if line[end] == b'\\' { 2 } else { 1 };
    }
    Some(start..(end..line.len()).find(|&at| line[at].is_ascii_whitespace()).unwrap_or(line.len()))
}

/// A leading zero makes it octal, and `0x` hexadecimal.
pub fn number<T: TryFrom<u64>>(word: &str) -> Option<T> {
    let decimal = word.parse().ok().filter(|_| word.len() == 1 || !word.starts_with('0'));
    decimal.or_else(|| u64::try_from(value::integer(word)?).ok())?.try_into().ok()
}

pub fn address(word: &str) -> Option<Ipv4Addr> {
    word.parse().ok().or_else(|| value::ipv4(word))
}

pub fn protocol(word: &str) -> Option<u8> {
    let lettered = PROTOCOL_LETTERS.iter().find(|(_, letter)| *letter == word);
    let named = || crate::headers::names::PROTOCOLS.parse(word);
    lettered.map(|&(protocol, _)| protocol).or_else(|| number(word)).or_else(named)
}

pub fn fragment_kind(fragment: u16) -> u8 {
    match fragment {
        _ if fragment & Ipv4Header::OFFSET_MASK != 0 => b'f',
        _ if fragment & Ipv4Header::MORE_FRAGMENTS != 0 => b'F',
        _ if fragment & Ipv4Header::DONT_FRAGMENT != 0 => b'!',
        _ => b'.',
    }
}

pub fn fragment_of_kind(kind: u8) -> Option<u16> {
    match kind {
        b'f' => Some(LATER_FRAGMENT),
        b'F' => Some(Ipv4Header::MORE_FRAGMENTS),
        b'!' => Some(Ipv4Header::DONT_FRAGMENT),
        b'.' => Some(0),
        _ => None,
    }
}

fn fragment_offset(word: &str) -> Option<u16> {
    let digits = word.trim_end_matches(['+', '!']);
    let flag = |sign, flag| if word[digits.len()..].contains(sign) { flag } else { 0 };
    Some(
        (number::<u16>(digits)? / 8)
            | flag('+', Ipv4Header::MORE_FRAGMENTS)
            | flag('!', Ipv4Header::DONT_FRAGMENT),
    )
}

fn tcp_flags(word: &str) -> Option<u64> {
    let flag = |letter| {
        let letter = match letter {
            b'X' => b'E',
            b'Y' | b'W' => b'C',
            letter => letter,
        };
        TCP_FLAGS.iter().position(|&known| known == letter)
    };
    let lettered = word.bytes().try_fold(0, |flags, letter| Some(flags | 1 << flag(letter)?));
    if word == "." { Some(0) } else { lettered.or_else(|| number(word)) }
}

/// Six bits at a time, the lowest first, from each three bytes.
fn show_short_digest(digest: &[u8], out: &mut Vec<u8>) {
    const LETTERS: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_@";
    for group in digest.chunks(3) {
        let bits = group.iter().rev().fold(0, |bits, &byte| bits << 8 | usize::from(byte));
        out.extend((0..=group.len()).map(|place| LETTERS[bits >> (6 * place) & 63]));
    }
}

impl Field {
    /// The names of ICMP codes depend on `icmp_type`. `bytes` holds a value that is no number.
    pub fn parse<'a>(&self, word: &str, icmp_type: u8, bytes: &'a mut Vec<u8>) -> Option<Value<'a>> {
        bytes.clear();
        let parsed = match self.notation {
            Notation::Decimal => number(word)?,
            Notation::Hexadecimal => u64::from_str_radix(word.trim_start_matches("0x"), 16).ok()?,
            Notation::MicroTime | Notation::NanoTime => Time::parse(word)?.0 as u64,
            Notation::Direction | Notation::Link => match word {
                ">" | "L" => 0,
                "<" | "R" | "X" => 1,
                _ => number(word)?,
            },
            Notation::Ethernet => big_endian(&value::ethernet(word)?),
            Notation::Address => address(word)?.to_bits().into(),
            Notation::Protocol => protocol(word)?.into(),
            Notation::Ecn => ECN_NAMES
                .iter()
                .position(|&name| name == word)
                .map(|ecn| ecn as u64)
                .or_else(|| number(word))?,
            Notation::FragmentKind => fragment_of_kind(word.parse::<char>().ok()?.try_into().ok()?)?.into(),
            Notation::FragmentOffset => fragment_offset(word)?.into(),
            Notation::TcpFlags => tcp_flags(word)?,
            Notation::IcmpType { .. } => ICMP_TYPES.parse(word)?.into(),
            Notation::IcmpCode { .. } => icmp_codes(icmp_type).parse(word)?.into(),
            Notation::IpOptions => return ip_options::parse(word, bytes).map(|()| Value::Bytes(bytes)),
            Notation::TcpOptions(choice) => {
                return tcp_options::parse(word, choice, bytes).map(|()| Value::Bytes(bytes));
            }
            Notation::Quoted => {
                *bytes = text::unquote(word);
                return Some(Value::Bytes(bytes));
            }
            Notation::Md5 | Notation::Md5Hex => return Some(Value::Bytes(bytes)),
        };
        Some(Value::Number(parsed))
    }

    pub fn show(&self, value: Value, icmp_type: u8, out: &mut Vec<u8>) {
        match (value, self.notation) {
            (Value::Number(number), _) => self.show_number(number, icmp_type, out),
            (Value::Bytes(bytes), Notation::IpOptions) => ip_options::show(bytes, out),
            (Value::Bytes(bytes), Notation::TcpOptions(choice)) => tcp_options::show(bytes, choice, out),
            (Value::Bytes(bytes), Notation::Md5) => show_short_digest(&Md5::digest(bytes), out),
            (Value::Bytes(bytes), Notation::Md5Hex) => append(out, format_args!("{:x}", Md5::digest(bytes))),
            (Value::Bytes(bytes), _) => out.extend(text::quote(bytes).bytes()),
        }
    }

    fn show_number(&self, number: u64, icmp_type: u8, out: &mut Vec<u8>) {
        let (byte, word) = (number as u8, number as u16);
        let name = match self.notation {
            Notation::Hexadecimal => return append(out, format_args!("{number:04X}")),
            Notation::MicroTime | Notation::NanoTime => {
                return append(out, format_args!("{}", Time(number as i64)));
            }
            Notation::Ethernet => {
                let [_, _, mac @ ..] = number.to_be_bytes();
                return append(out, format_args!("{}", Mac(mac)));
            }
            Notation::Address => return append(out, format_args!("{}", Ipv4Addr::from_bits(number as u32))),
            Notation::FragmentKind => return out.push(fragment_kind(word)),
            Notation::FragmentOffset => {
                append(out, format_args!("{}", (word & Ipv4Header::OFFSET_MASK) * 8));
                out.extend((word & Ipv4Header::MORE_FRAGMENTS != 0).then_some(b'+'));
                return out.extend((word & Ipv4Header::DONT_FRAGMENT != 0).then_some(b'!'));
            }
            Notation::TcpFlags if number == 0 => Some("."),
            Notation::TcpFlags => {
                let set = TCP_FLAGS.iter().enumerate().filter(|(bit, _)| number >> bit & 1 != 0);
                return out.extend(set.map(|(_, letter)| letter));
            }
            Notation::Direction => [">", "<"].get(usize::from(byte)).copied(),
            Notation::Protocol => {
                PROTOCOL_LETTERS.iter().find(|(known, _)| *known == byte).map(|&(_, name)| name)
            }
            Notation::Ecn => ECN_NAMES.get(usize::from(byte)).copied(),
            Notation::IcmpType { named: true } => ICMP_TYPES.name(byte),
            Notation::IcmpCode { named: true } => icmp_codes(icmp_type).name(byte),
            _ => None,
        };
        match name {
            Some(name) => out.extend(name.bytes()),
            None => append(out, format_args!("{number}")),
        }
    }
}
