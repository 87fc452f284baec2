//! Tokens, comments and line directives.

use alloc::format;
use alloc::string::String;
use core::fmt;

use super::Landmark;
use crate::text::{comment_end, first_word, is_space, quoted_end, unquoted};

const KEYWORDS: [&str; 4] = ["elementclass", "require", "provide", "define"];
/// A symbol comes before any shorter one that it starts with.
const SYMBOLS: [&str; 15] = ["->", "=>", "::", "||", "...", ";", ",", "(", ")", "[", "]", "{", "}", "|", "-"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token<'t> {
    /// An identifier or a number.
    Name(&'t str),
    /// `$name`, without the dollar sign.
    Variable(&'t str),
    Keyword(&'static str),
    Symbol(&'static str),
    /// A line that starts with `#` but is no line directive.
    UnknownDirective,
    /// A character that the language has no use for.
    Stray(char),
    End,
}

impl fmt::Display for Token<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Token::Name(text) | Token::Keyword(text) | Token::Symbol(text) => write!(f, "'{text}'"),
            Token::Variable(name) => write!(f, "'${name}'"),
            Token::UnknownDirective => {
                f.write_str("'#', which only starts a line directive (comments use '//')")
            }
            Token::Stray(c) if c.is_ascii_graphic() => write!(f, "'{c}'"),
            Token::Stray(c) => write!(f, "the character U+{:04X}", u32::from(*c)),
            Token::End => f.write_str("the end of the file"),
        }
    }
}

/// A cursor over one file. It has read [`token`](Self::token) and nothing after it, because whether a `(` opens a
/// group or a configuration string is for the parser to say.
#[derive(Clone)]
pub struct Lexer<'t> {
    pub token: Token<'t>,
    /// Where `token` is.
    pub at: Landmark,
    text: &'t str,
    position: usize,
    /// Where a `/*` that runs to the end of the file starts.
    open_comment: Option<Landmark>,
}

impl<'t> Lexer<'t> {
    pub fn new(file: &str, text: &'t str) -> Self {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let at = Landmark { file: file.into(), line: 1 };
        let mut lexer = Lexer { token: Token::End, at, text, position: 0, open_comment: None };
        lexer.advance();
        lexer
    }

    pub fn is(&self, symbol: &'static str) -> bool {
        self.token == Token::Symbol(symbol)
    }

    /// Moves past `symbol` if that is the current token.
    pub fn accept(&mut self, symbol: &'static str) -> bool {
        let found = self.is(symbol);
        if found {
            self.advance();
        }
        found
    }

    /// The token after the current one.
    pub fn peek(&self) -> Token<'t> {
        let mut ahead = self.clone();
        ahead.advance();
        ahead.token
    }

    /// The current token, as an error message shows it.
    pub fn found(&self) -> String {
        match &self.open_comment {
            Some(start) => format!("{} (the comment opened at {start} is never closed)", self.token),
            None => format!("{}", self.token),
        }
    }

    pub fn advance(&mut self) {
        let bytes = self.text.as_bytes();
        loop {
            let start = self.position;
            let spaces = bytes[start..].iter().take_while(|&&byte| is_space(byte)).count();
            if spaces > 0 {
                self.move_to(start + spaces);
            } else if let Some(end) = comment_end(bytes, start) {
                if bytes[start + 1] == b'*' && !bytes[start + 2..end].ends_with(b"*/") {
                    self.open_comment = Some(self.at.clone());
                }
                self.move_to(end);
            } else if bytes.get(start) == Some(&b'#') && matches!(bytes[..start], [] | [.., b'\n' | b'\r']) {
                if !self.line_directive() {
                    self.token = Token::UnknownDirective;
                    return;
                }
            } else {
                let (token, length) = scan(&self.text[start..]);
                self.token = token;
                self.position += length;
                return;
            }
        }
    }

    /// With `(` as the current token, reads the configuration string that it opens, and makes the closing `)` the
    /// current token. Without one, that is the end of the file and the result is `None`.
    pub fn config_string(&mut self) -> Option<&'t str> {
        let start = self.position;
        let end = closing_parenthesis(self.text.as_bytes(), start);
        self.move_to(end.unwrap_or(self.text.len()));
        self.advance();
        end.map(|end| &self.text[start..end])
    }

    fn move_to(&mut self, position: usize) {
        self.at.line =
            self.at.line.saturating_add(count_lines(&self.text.as_bytes()[self.position..position]));
        self.position = position;
    }

    /// Moves past a line that starts with `#`, and obeys it if it is `#line NUMBER "FILE"` or a short form of that.
    fn line_directive(&mut self) -> bool {
        let rest = &self.text[self.position..];
        let line = &rest[..rest.find(['\n', '\r']).unwrap_or(rest.len())];
        self.position += line.len();

        let words = match first_word(&line[1..]) {
            ("line", words) => words,
            _ => line[1..].trim_ascii_start(),
        };
        let (number, file) = words.split_at(words.bytes().take_while(u8::is_ascii_digit).count());
        if number.is_empty() {
            return false;
        }
        let (file, _) = first_word(file);
        if file.starts_with('"') && file != "\"\"" {
            self.at.file = unquoted(file).into();
        }
        let after = &rest[line.len()..];
        self.position += if after.starts_with("\r\n") { 2 } else { after.len().min(1) };
        self.at.line = number.parse().unwrap_or(u32::MAX);
        true
    }
}

/// The number of line breaks (LF, CR LF or a lone CR) in `bytes`.
fn count_lines(bytes: &[u8]) -> u32 {
    let ends_line =
        |&at: &usize| bytes[at] == b'\n' || (bytes[at] == b'\r' && bytes.get(at + 1) != Some(&b'\n'));
    u32::try_from((0..bytes.len()).filter(ends_line).count()).unwrap_or(u32::MAX)
}

/// The position of the first `)` from `at` on that no `(` matches, outside quotes and comments.
pub fn closing_parenthesis(bytes: &[u8], mut at: usize) -> Option<usize> {
    let mut depth = 0usize;
    loop {
        match bytes.get(at)? {
            b'(' => depth += 1,
            b')' if depth == 0 => return Some(at),
            b')' => depth -= 1,
            _ => {}
        }
        at = comment_end(bytes, at).or_else(|| quoted_end(bytes, at)).unwrap_or(at + 1);
    }
}

/// The length of the variable name that `bytes` starts with.
pub fn variable_length(bytes: &[u8]) -> usize {
    bytes.iter().take_while(|&&byte| byte.is_ascii_alphanumeric() || byte == b'_').count()
}

/// The token that `text` starts with, and its length.
fn scan(text: &str) -> (Token<'_>, usize) {
    let Some(first) = text.chars().next() else { return (Token::End, 0) };
    let name = &text[..name_length(text.as_bytes())];
    if !name.is_empty() {
        let keyword = KEYWORDS.into_iter().find(|&keyword| keyword == name);
        return (keyword.map_or(Token::Name(name), Token::Keyword), name.len());
    }
    if let Some(rest) = text.strip_prefix('$')
        && let length @ 1.. = variable_length(rest.as_bytes())
    {
        return (Token::Variable(&rest[..length]), length + 1);
    }
    match SYMBOLS.into_iter().find(|symbol| text.starts_with(symbol)) {
        Some(symbol) => (Token::Symbol(symbol), symbol.len()),
        None => (Token::Stray(first), first.len_utf8()),
    }
}

/// A slash belongs to a name only between two of its other characters.
fn name_length(bytes: &[u8]) -> usize {
    let is_letter =
        |at: usize| bytes.get(at).is_some_and(|&b| b.is_ascii_alphanumeric() || b == b'_' || b == b'@');
    let mut length = 0;
    while is_letter(length) || (length > 0 && bytes.get(length) == Some(&b'/') && is_letter(length + 1)) {
        length += 1;
    }
    length
}
