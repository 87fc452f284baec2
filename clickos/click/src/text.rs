//! Configuration strings: arguments, words and quoting.
//!
//! A configuration string is a comma-separated list of arguments, and an argument is a space-separated list of
//! words. Commas, spaces and comment openers lose their meaning inside `'...'`, `"..."` and `\<...>`.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

/// Splits `config` at its commas. Each argument is trimmed, and a comment in it, with the white space around
/// that, becomes one space. A last argument that is empty is left out.
pub fn split_args(config: &str) -> Vec<String> {
    let bytes = config.as_bytes();
    let mut arguments = Vec::new();
    let mut at = 0;
    loop {
        at = skip_blanks(bytes, at);
        if at == bytes.len() {
            return arguments;
        }
        let mut argument = String::new();
        loop {
            let word = skip_blanks(bytes, at);
            if bytes.get(word).is_none_or(|&byte| byte == b',') {
                at = word;
                break;
            }
            let blanks = &config[at..word];
            argument.push_str(if blanks.bytes().all(is_space) { blanks } else { " " });
            at = quoted_end(bytes, word).unwrap_or_else(|| char_end(config, word));
            argument.push_str(&config[word..at]);
        }
        arguments.push(argument);
        at = bytes.len().min(at + 1);
    }
}

/// Splits `text` at spaces and comments. Words keep their quotes.
pub fn split_words(text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    let (mut word, mut rest) = first_word(text);
    while !word.is_empty() {
        words.push(word);
        (word, rest) = first_word(rest);
    }
    words
}

/// The first word of `text`, with its quotes, and the trimmed rest. Both are empty if there is no word.
pub fn first_word(text: &str) -> (&str, &str) {
    let bytes = text.as_bytes();
    let start = skip_blanks(bytes, 0);
    let mut end = start;
    while end < bytes.len() && !is_space(bytes[end]) && comment_end(bytes, end).is_none() {
        end = quoted_end(bytes, end).unwrap_or(end + 1);
    }
    let rest = &text[skip_blanks(bytes, end)..];
    (&text[start..end], rest.trim_end_matches(|c| u8::try_from(c).is_ok_and(is_space)))
}

/// The bytes that `text` stands for: quotes are removed, and backslash escapes are replaced inside double quotes.
/// A bare `\<...>` counts as quoted.
pub fn unquote(text: &str) -> Vec<u8> {
    let bytes = text.as_bytes();
    let mut out = Vec::with_capacity(bytes.len());
    let mut open_quote = None;
    let mut at = 0;
    while let Some(&byte) = bytes.get(at) {
        at += 1;
        match (open_quote, byte) {
            (None, b'"' | b'\'') => open_quote = Some(byte),
            (Some(quote), _) if quote == byte => open_quote = None,
            (None, b'\\') if bytes.get(at) == Some(&b'<') => at = unescape(bytes, at, &mut out),
            (Some(b'"'), b'\\') if at < bytes.len() => at = unescape(bytes, at, &mut out),
            _ => out.push(byte),
        }
    }
    out
}

/// As [`unquote`], for what should be text.
pub fn unquoted(text: &str) -> String {
    String::from_utf8_lossy(&unquote(text)).into_owned()
}

/// `bytes` as one double-quoted word of printable ASCII, which [`unquote`] reads back.
pub fn quote(bytes: &[u8]) -> String {
    let mut out = String::from('"');
    for &byte in bytes {
        match byte {
            b'\\' | b'"' | b'$' => out.extend(['\\', char::from(byte)]),
            b'\t' => out.push_str("\\t"),
            b'\r' => out.push_str("\\r"),
            b'\n' => out.push_str("\\n"),
            b' '..=b'~' => out.push(char::from(byte)),
            _ => out.push_str(&format!("\\{byte:03o}")),
        }
    }
    out.push('"');
    out
}

/// Text as editors save it: UTF-8, or UTF-16 with a byte-order mark.
pub fn decode(bytes: &[u8]) -> String {
    let wide = |unit: fn([u8; 2]) -> u16| {
        let units: Vec<_> = bytes[2..].chunks_exact(2).map(|pair| unit([pair[0], pair[1]])).collect();
        String::from_utf16_lossy(&units)
    };
    match bytes {
        [0xff, 0xfe, ..] => wide(u16::from_le_bytes),
        [0xfe, 0xff, ..] => wide(u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => String::from_utf8_lossy(rest).into_owned(),
    }
}

/// The candidate that `word` most likely misspells, ignoring letter case, or `None` if none is close.
/// The first of equally close candidates wins.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    /// Edit distance is quadratic, and nobody mistypes a name longer than this.
    const LONGEST_WORD: usize = 128;
    if word.len() > LONGEST_WORD {
        return None;
    }
    let tolerance = (word.len() / 3).clamp(1, 3);
    candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(word.len()) <= tolerance)
        .map(|candidate| (edit_distance(word.as_bytes(), candidate.as_bytes()), candidate))
        .filter(|&(distance, _)| distance <= tolerance && distance < word.len())
        .min_by_key(|&(distance, _)| distance)
        .map(|(_, candidate)| candidate)
}

/// The number of insertions, deletions, replacements and swaps of neighbours that turn `a` into `b`.
fn edit_distance(a: &[u8], b: &[u8]) -> usize {
    let same = |i: usize, j: usize| a[i].eq_ignore_ascii_case(&b[j]);
    let mut two_back = Vec::new();
    let mut previous: Vec<usize> = (0..=b.len()).collect();
    for i in 0..a.len() {
        let mut row = alloc::vec![i + 1];
        for j in 0..b.len() {
            let mut best = (previous[j] + usize::from(!same(i, j))).min(previous[j + 1] + 1).min(row[j] + 1);
            if i > 0 && j > 0 && same(i, j - 1) && same(i - 1, j) {
                best = best.min(two_back[j - 1] + 1);
            }
            row.push(best);
        }
        two_back = core::mem::replace(&mut previous, row);
    }
    previous[b.len()]
}

/// Appends what the escape at `at`, just after its backslash, stands for, and returns where it ends.
fn unescape(bytes: &[u8], at: usize, out: &mut Vec<u8>) -> usize {
    let mut push_number = |start: usize, radix: u8, most: usize| {
        let digits =
            bytes[start..].iter().take(most).map_while(|&byte| char::from(byte).to_digit(radix.into()));
        let (count, value) = digits.fold((0, 0u8), |(count, value), digit| {
            (count + 1, value.wrapping_mul(radix).wrapping_add(digit as u8))
        });
        out.push(value);
        start + count
    };
    let byte = match bytes[at] {
        b'0'..=b'7' => return push_number(at, 8, 3),
        b'x' => return push_number(at + 1, 16, usize::MAX),
        b'<' => return decode_hex(bytes, at + 1, out),
        b'\r' if bytes.get(at + 1) == Some(&b'\n') => return at + 2,
        b'\r' | b'\n' => return at + 1,
        b'a' => 0x07,
        b'b' => 0x08,
        b't' => b'\t',
        b'n' => b'\n',
        b'v' => 0x0b,
        b'f' => 0x0c,
        b'r' => b'\r',
        other => other,
    };
    out.push(byte);
    at + 1
}

/// Appends the pairs of hex digits from `at` to the next `>`, and returns the position after it.
fn decode_hex(bytes: &[u8], mut at: usize, out: &mut Vec<u8>) -> usize {
    let mut high = None;
    while at < bytes.len() && bytes[at] != b'>' {
        if let Some(digit) = char::from(bytes[at]).to_digit(16) {
            match high.take() {
                Some(high) => out.push((high * 16 + digit) as u8),
                None => high = Some(digit),
            }
        }
        at = comment_end(bytes, at).unwrap_or(at + 1);
    }
    bytes.len().min(at + 1)
}

/// White space as C defines it, which unlike Rust includes the vertical tab.
pub(crate) fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

/// If a comment starts at `at`, where it ends. A `//` comment includes its line break.
pub fn comment_end(bytes: &[u8], at: usize) -> Option<usize> {
    let length = match &bytes[at..] {
        [b'/', b'/', body @ ..] => body
            .iter()
            .position(|byte| matches!(byte, b'\n' | b'\r'))
            .map(|end| end + if body[end..].starts_with(b"\r\n") { 2 } else { 1 }),
        [b'/', b'*', body @ ..] => body.windows(2).position(|pair| pair == b"*/").map(|end| end + 2),
        _ => return None,
    };
    Some(length.map_or(bytes.len(), |length| at + 2 + length))
}

/// The first `$` from `at` on that is outside single quotes and comments. `in_quotes` follows the double quotes.
pub fn next_dollar(bytes: &[u8], mut at: usize, in_quotes: &mut bool) -> Option<usize> {
    loop {
        at = match *bytes.get(at)? {
            b'$' => return Some(at),
            b'"' => {
                *in_quotes = !*in_quotes;
                at + 1
            }
            b'\\' if *in_quotes => at + 2,
            b'\'' if !*in_quotes => quoted_end(bytes, at).unwrap_or(at + 1),
            b'/' if !*in_quotes => comment_end(bytes, at).unwrap_or(at + 1),
            _ => at + 1,
        };
    }
}

/// If `'...'`, `"..."` or `\<...>` starts at `at`, where it ends.
pub fn quoted_end(bytes: &[u8], at: usize) -> Option<usize> {
    let (closer, mut at) = match bytes[at..] {
        [quote @ (b'\'' | b'"'), ..] => (quote, at + 1),
        [b'\\', b'<', ..] => (b'>', at + 2),
        _ => return None,
    };
    while at < bytes.len() && bytes[at] != closer {
        at = match (closer, &bytes[at..]) {
            (b'"', [b'\\', b'<', ..]) => quoted_end(bytes, at)?,
            (b'"', [b'\\', ..]) => at + 2,
            (b'>', _) => comment_end(bytes, at).unwrap_or(at + 1),
            _ => at + 1,
        };
    }
    Some(bytes.len().min(at + 1))
}

/// The first position from `at` on that is neither white space nor in a comment.
fn skip_blanks(bytes: &[u8], mut at: usize) -> usize {
    while at < bytes.len() {
        match comment_end(bytes, at) {
            Some(end) => at = end,
            None if is_space(bytes[at]) => at += 1,
            None => break,
        }
    }
    at
}

fn char_end(text: &str, at: usize) -> usize {
    at + text[at..].chars().next().map_or(0, char::len_utf8)
}
