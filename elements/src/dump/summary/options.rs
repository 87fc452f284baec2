//! What the notations of IP and TCP options share.

use alloc::vec::Vec;
use core::net::Ipv4Addr;

use super::{append, text};
use crate::headers::options::{END, NO_OPERATION, next};

pub const MAX_LEN: usize = 40;

/// Each option with its type and length, padding aside. None stands for a malformed one, and is the last.
pub fn each(bytes: &[u8]) -> impl Iterator<Item = Option<&[u8]>> {
    let after = move |from| next(bytes, from).transpose();
    core::iter::successors(after(0), move |option| after(option.as_ref().ok()?.end))
        .map(|option| Some(&bytes[option.ok()?]))
}

/// Shows all options by means of `show_one`, which may write nothing, and gives None for a malformed one.
pub fn show(bytes: &[u8], out: &mut Vec<u8>, show_one: impl Fn(&[u8], &mut Vec<u8>) -> Option<()>) {
    let start = out.len();
    for option in each(bytes) {
        let before = out.len();
        if option.and_then(|option| show_one(option, out)).is_none() {
            out.truncate(start);
            return out.push(b'?');
        }
        if before > start && out.len() > before {
            out.insert(before, b';');
        }
    }
    if out.len() == start {
        out.push(b'.');
    }
}

pub fn show_unknown(option: &[u8], out: &mut Vec<u8>) {
    append(out, format_args!("{}", option[0]));
    for (index, byte) in option[2..].iter().enumerate() {
        append(out, format_args!("{}{byte}", if index == 0 { '=' } else { ':' }));
    }
}

/// Reads all options by means of `parse_one`, which need not know padding.
pub fn parse(
    word: &str,
    out: &mut Vec<u8>,
    parse_one: &dyn Fn(&mut Scanner, &mut Vec<u8>) -> Option<()>,
) -> Option<()> {
    let mut scanner = Scanner(if word == "." { "" } else { word });
    while !scanner.0.is_empty() {
        if scanner.eat("nop") {
            out.push(NO_OPERATION);
        } else if scanner.eat("eol") {
            out.push(END);
        } else {
            let start = out.len();
            parse_one(&mut scanner, out)?;
            // Padding may have come first.
            let start = (start..out.len()).find(|&at| out[at] != NO_OPERATION)?;
            *out.get_mut(start + 1)? = u8::try_from(out.len() - start).ok()?;
        }
        if out.len() > MAX_LEN || !(scanner.eat(";") || scanner.eat(",") || scanner.0.is_empty()) {
            return None;
        }
    }
    Some(())
}

/// Like every `parse_one`, it leaves the option's length to be filled in.
pub fn parse_unknown(scanner: &mut Scanner, out: &mut Vec<u8>) -> Option<()> {
    out.extend([scanner.number::<u8>().filter(|&kind| kind > NO_OPERATION)?, 0]);
    let mut separator = "=";
    while scanner.eat(separator) {
        out.push(scanner.number()?);
        separator = ":";
    }
    Some(())
}

/// The unread part of a word.
#[derive(Clone, Copy)]
pub struct Scanner<'a>(&'a str);

impl<'a> Scanner<'a> {
    pub fn eat(&mut self, prefix: &str) -> bool {
        self.0.strip_prefix(prefix).map(|rest| self.0 = rest).is_some()
    }

    pub fn list_has_pointer(self) -> bool {
        self.0.chars().take_while(|&letter| letter != '}').any(|letter| letter == '^')
    }

    fn run(&mut self, belongs: fn(char) -> bool) -> &'a str {
        let (run, rest) = self.0.split_at(self.0.find(|letter| !belongs(letter)).unwrap_or(self.0.len()));
        self.0 = rest;
        run
    }

    pub fn number<T: TryFrom<u64>>(&mut self) -> Option<T> {
        text::number(self.run(|letter| letter.is_ascii_hexdigit() || letter == 'x'))
    }

    pub fn address(&mut self) -> Option<Ipv4Addr> {
        text::address(self.run(|letter| letter.is_ascii_digit() || letter == '.'))
    }
}
