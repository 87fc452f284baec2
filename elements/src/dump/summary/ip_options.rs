//! The notation of IP options.

use alloc::vec::Vec;
use core::net::Ipv4Addr;

use super::options::{self, MAX_LEN, Scanner};
use super::{append, big_endian};
use crate::headers::options::{LOOSE_SOURCE_ROUTE, RECORD_ROUTE, STRICT_SOURCE_ROUTE, TIMESTAMP};

const ROUTES: [(u8, &str); 3] =
    [(RECORD_ROUTE, "rr{"), (LOOSE_SOURCE_ROUTE, "lsrr{"), (STRICT_SOURCE_ROUTE, "ssrr{")];

// The flags of a timestamp option.
const TIMES_ONLY: u8 = 0;
const WITH_ADDRESSES: u8 = 1;
const PRESPECIFIED: u8 = 3;
const NONSTANDARD: u32 = 1 << 31;

pub fn show(bytes: &[u8], out: &mut Vec<u8>) {
    options::show(bytes, out, |option, out| match ROUTES.iter().find(|(kind, _)| *kind == option[0]) {
        Some((_, name)) => show_route(name, option, out),
        None if option[0] == TIMESTAMP => show_timestamps(option, out),
        None => {
            options::show_unknown(option, out);
            Some(())
        }
    });
}

fn show_address(bytes: &[u8], out: &mut Vec<u8>) {
    append(out, format_args!("{}", Ipv4Addr::from_bits(big_endian(&bytes[..4]) as u32)));
}

fn show_separator(index: usize, is_pointed_at: bool, out: &mut Vec<u8>) {
    out.extend(if is_pointed_at { Some(b'^') } else { (index > 0).then_some(b',') });
}

fn show_count(sign: &str, count: usize, out: &mut Vec<u8>) {
    if count > 0 {
        append(out, format_args!("{sign}{count}"));
    }
}

fn show_route(name: &str, option: &[u8], out: &mut Vec<u8>) -> Option<()> {
    let used = usize::from(option.get(2)?.checked_sub(4)?);
    let hops = option[3..].chunks_exact(4);
    let shown = if option[0] == RECORD_ROUTE { hops.len().min(used / 4) } else { hops.len() };
    out.extend(name.bytes());
    for (index, hop) in hops.clone().take(shown).enumerate() {
        show_separator(index, 4 * index == used, out);
        show_address(hop, out);
    }
    out.extend((option[0] != RECORD_ROUTE && used == 4 * hops.len()).then_some(b'^'));
    out.push(b'}');
    show_count("+", hops.len() - shown, out);
    Some(())
}

fn show_timestamps(option: &[u8], out: &mut Vec<u8>) -> Option<()> {
    let (&[_, _, pointer, overflow_and_flag], entries) = option.split_first_chunk()?;
    let (used, flag) = (usize::from(pointer.checked_sub(5)?), overflow_and_flag & 0xf);
    match flag {
        TIMES_ONLY => out.extend(b"ts{"),
        WITH_ADDRESSES => out.extend(b"ts.ip{"),
        PRESPECIFIED => out.extend(b"ts.preip{"),
        _ => append(out, format_args!("ts.{flag}{{")),
    }
    let size = if flag == TIMES_ONLY { 4 } else { 8 };
    let entries = entries.chunks_exact(size);
    let filled = entries.len().min(used.div_ceil(size));
    let shown = if flag > WITH_ADDRESSES { entries.len() } else { filled };
    for (index, entry) in entries.clone().take(shown).enumerate() {
        show_separator(index, size * index == used, out);
        if size == 8 {
            show_address(entry, out);
        }
        if index < filled {
            let time = big_endian(&entry[size - 4..]) as u32;
            out.extend((size == 8).then_some(b'='));
            out.extend((time & NONSTANDARD != 0).then_some(b'!'));
            append(out, format_args!("{}", time & !NONSTANDARD));
        }
    }
    out.extend((used == size * entries.len()).then_some(b'^'));
    out.push(b'}');
    show_count("+", entries.len() - shown, out);
    show_count("++", usize::from(overflow_and_flag >> 4), out);
    Some(())
}

pub fn parse(word: &str, out: &mut Vec<u8>) -> Option<()> {
    options::parse(word, out, &|scanner, out| {
        let start = out.len();
        if let Some(&(kind, _)) = ROUTES.iter().find(|(_, name)| scanner.eat(name)) {
            out.extend([kind, 0, 0]);
            parse_list(scanner, out, start, 4, &|scanner, out| {
                out.extend(scanner.address()?.octets());
                Some(())
            })
        } else if scanner.eat("ts") {
            parse_timestamps(scanner, out)
        } else {
            options::parse_unknown(scanner, out)
        }
    })
}

/// Reads `A,B^C}+N` into the option at `start`, and sets its pointer.
fn parse_list(
    scanner: &mut Scanner,
    out: &mut Vec<u8>,
    start: usize,
    entry_len: usize,
    parse_entry: &dyn Fn(&mut Scanner, &mut Vec<u8>) -> Option<()>,
) -> Option<()> {
    let mut pointer = None;
    loop {
        if scanner.eat("^") {
            pointer = Some(out.len());
        }
        if scanner.eat("}") {
            break;
        }
        parse_entry(scanner, out)?;
        scanner.eat(",");
    }
    out[start + 2] = u8::try_from(pointer.unwrap_or(out.len()) - start + 1).ok()?;
    if !{ *scanner }.eat("++") && scanner.eat("+") {
        let free = scanner.number::<usize>().filter(|&free| free <= MAX_LEN)?;
        out.resize(out.len() + free * entry_len, 0);
    }
    Some(())
}

fn parse_timestamps(scanner: &mut Scanner, out: &mut Vec<u8>) -> Option<()> {
    let given = if scanner.eat(".ip") {
        Some(WITH_ADDRESSES)
    } else if scanner.eat(".preip") {
        Some(PRESPECIFIED)
    } else if scanner.eat(".") {
        Some(scanner.number().filter(|&flag| flag < 16)?)
    } else {
        None
    };
    scanner.eat("{").then_some(())?;
    let mut ahead = *scanner;
    ahead.eat("^");
    let has_addresses = ahead.address().is_some() || matches!(given, Some(WITH_ADDRESSES | PRESPECIFIED));
    let start = out.len();
    let implied = match scanner.list_has_pointer() {
        _ if !has_addresses => TIMES_ONLY,
        true => PRESPECIFIED,
        false => WITH_ADDRESSES,
    };
    out.extend([TIMESTAMP, 0, 0, given.unwrap_or(implied)]);
    parse_list(scanner, out, start, if has_addresses { 8 } else { 4 }, &|scanner, out| {
        if has_addresses {
            out.extend(scanner.address()?.octets());
        }
        let time = if (has_addresses && !scanner.eat("=")) || scanner.eat("?") {
            0
        } else {
            (if scanner.eat("!") { NONSTANDARD } else { 0 }) | scanner.number::<u32>()?
        };
        out.extend(time.to_be_bytes());
        Some(())
    })?;
    if scanner.eat("++") {
        out[start + 3] |= scanner.number::<u8>().filter(|&overflow| overflow < 16)? << 4;
    }
    Some(())
}
