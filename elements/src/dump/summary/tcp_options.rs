//! The notation of TCP options.

use alloc::vec::Vec;

use super::field::TcpChoice;
use super::options::{self, Scanner};
use super::{append, big_endian};
use crate::headers::options::NO_OPERATION;

const MSS: u8 = 2;
const WINDOW_SCALE: u8 = 3;
const SACK_PERMITTED: u8 = 4;
const SACK: u8 = 5;
const TIMESTAMP: u8 = 8;

impl TcpChoice {
    fn includes(self, kind: u8) -> bool {
        match self {
            Self::All => true,
            Self::NoTimestamps => kind != TIMESTAMP,
            Self::Sack => matches!(kind, SACK_PERMITTED | SACK),
        }
    }
}

/// Copies the chosen options.
pub fn select(bytes: &[u8], choice: TcpChoice, out: &mut Vec<u8>) {
    if choice == TcpChoice::All {
        return out.extend(bytes);
    }
    options::each(bytes)
        .flatten()
        .filter(|option| choice.includes(option[0]))
        .for_each(|option| out.extend(option));
}

pub fn show(bytes: &[u8], choice: TcpChoice, out: &mut Vec<u8>) {
    options::show(bytes, out, |option, out| {
        let start = out.len();
        show_one(option, out)?;
        if !choice.includes(option[0]) {
            out.truncate(start);
        }
        Some(())
    });
}

fn show_one(option: &[u8], out: &mut Vec<u8>) -> Option<()> {
    let data = &option[2..];
    let halves = |pair: &[u8]| (big_endian(&pair[..4]), big_endian(&pair[4..]));
    match (option[0], data.len()) {
        (MSS, 2) => append(out, format_args!("mss{}", big_endian(data))),
        (WINDOW_SCALE, 1) => append(out, format_args!("wscale{}", data[0])),
        (SACK_PERMITTED, 0) => out.extend(b"sackok"),
        (SACK, len) if len % 8 == 0 => {
            for (index, (left, right)) in data.chunks(8).map(halves).enumerate() {
                append(out, format_args!("{}sack{left}-{right}", if index == 0 { "" } else { ";" }));
            }
        }
        (TIMESTAMP, 8) => {
            let (value, echo) = halves(data);
            append(out, format_args!("ts{value}:{echo}"));
        }
        (MSS | WINDOW_SCALE | SACK_PERMITTED | SACK | TIMESTAMP, _) => return None,
        _ => options::show_unknown(option, out),
    }
    Some(())
}

pub fn parse(word: &str, choice: TcpChoice, out: &mut Vec<u8>) -> Option<()> {
    options::parse(word, out, &parse_one)?;
    options::each(out).flatten().all(|option| choice.includes(option[0])).then_some(())
}

fn parse_one(scanner: &mut Scanner, out: &mut Vec<u8>) -> Option<()> {
    if scanner.eat("mss") {
        out.extend([MSS, 0]);
        out.extend(scanner.number::<u16>()?.to_be_bytes());
    } else if scanner.eat("wscale") {
        out.extend([WINDOW_SCALE, 0, scanner.number()?]);
    } else if scanner.eat("sackok") {
        out.extend([SACK_PERMITTED, 0]);
    } else if scanner.eat("sack") {
        out.extend([SACK, 0]);
        parse_pair(scanner, out)?;
        // After a comma a block joins this option, and after a semicolon it starts another.
        while !{ *scanner }.eat(",sackok") && scanner.eat(",sack") {
            parse_pair(scanner, out)?;
        }
    } else if scanner.eat("ts") {
        if out.is_empty() {
            out.extend([NO_OPERATION; 2]);
        }
        out.extend([TIMESTAMP, 0]);
        parse_pair(scanner, out)?;
    } else {
        options::parse_unknown(scanner, out)?;
    }
    Some(())
}

fn parse_pair(scanner: &mut Scanner, out: &mut Vec<u8>) -> Option<()> {
    out.extend(scanner.number::<u32>()?.to_be_bytes());
    (scanner.eat("-") || scanner.eat(":")).then_some(())?;
    out.extend(scanner.number::<u32>()?.to_be_bytes());
    Some(())
}
