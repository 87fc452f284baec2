//! The `sprintf` handler. As in Click, it formats integers and strings.

use alloc::format;
use alloc::string::String;

use click::{text, value};

const MAX_WIDTH: usize = 4096;

pub fn sprintf(operands: &str, limit: usize) -> Result<String, String> {
    let mut words = text::split_words(operands).into_iter();
    let template = text::unquoted(words.next().unwrap_or_default());
    let (mut out, mut rest) = (String::new(), template.as_str());
    while let Some((plain, after)) = rest.split_once('%') {
        out.push_str(plain);
        let conversion;
        (conversion, rest) = Conversion::parse(after)?;
        match conversion.letter {
            '%' => out.push('%'),
            _ => out += &conversion.apply(words.next().ok_or("the format needs more values")?)?,
        }
        if out.len() > limit {
            return Err(format!("the text grew beyond {} KiB", limit >> 10));
        }
    }
    words.next().map_or(Ok(out + rest), |word| Err(format!("the format has no place for '{word}'")))
}

/// `%[FLAGS][WIDTH][.PRECISION][SIZE]LETTER`.
struct Conversion<'a> {
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
    is_short: bool,
    letter: char,
}

fn split_while(text: &str, belongs: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|c| !belongs(c)).unwrap_or(text.len()))
}

fn split_count(text: &str) -> Result<(usize, &str), String> {
    match split_while(text, |c| c.is_ascii_digit()) {
        ("", rest) => Ok((0, rest)),
        (digits, rest) => match digits.parse() {
            Ok(count @ ..=MAX_WIDTH) => Ok((count, rest)),
            _ => Err(format!("a width is at most {MAX_WIDTH}")),
        },
    }
}

impl<'a> Conversion<'a> {
    fn parse(text: &'a str) -> Result<(Self, &'a str), String> {
        let (flags, text) = split_while(text, |c| "#0- +".contains(c));
        let (width, text) = split_count(text)?;
        let (precision, text) = match text.strip_prefix('.') {
            Some(text) => split_count(text).map(|(precision, text)| (Some(precision), text))?,
            None => (None, text),
        };
        let (size, text) = split_while(text, |c| "hl".contains(c));
        let letter = text.chars().next().filter(|&letter| "diuoxXs%".contains(letter));
        let letter = letter.ok_or("a conversion is one of %d, %i, %u, %o, %x, %X, %s and %%")?;
        Ok((Self { flags, width, precision, is_short: size == "h", letter }, &text[1..]))
    }

    fn apply(&self, word: &str) -> Result<String, String> {
        let (prefix, body) = if self.letter == 's' { ("", self.string(word)) } else { self.integer(word)? };
        let gap = self.width.saturating_sub(prefix.len() + body.len());
        Ok(if self.flags.contains('0') {
            format!("{prefix}{}{body}", "0".repeat(gap))
        } else if self.flags.contains('-') {
            format!("{prefix}{body}{}", " ".repeat(gap))
        } else {
            format!("{}{prefix}{body}", " ".repeat(gap))
        })
    }

    /// With the flag `#`, control characters show as `^J`.
    fn string(&self, word: &str) -> String {
        let mut shown = String::new();
        for character in text::unquoted(word).chars().take(self.precision.unwrap_or(usize::MAX)) {
            if character < ' ' && self.flags.contains('#') {
                shown.extend(['^', char::from(character as u8 + b'@')]);
            } else {
                shown.push(character);
            }
        }
        shown
    }

    /// The sign or base, and the digits.
    fn integer(&self, word: &str) -> Result<(&'static str, String), String> {
        let is_signed = matches!(self.letter, 'd' | 'i');
        let range = if is_signed { i64::MIN.into()..=i64::MAX.into() } else { 0..=i128::from(u64::MAX) };
        let number = value::integer(word).filter(|number| range.contains(number));
        let number = match number.ok_or_else(|| format!("%{} cannot show '{word}'", self.letter))? {
            number if self.is_short && is_signed => (number as i16).into(),
            number if self.is_short => (number as u16).into(),
            number => number,
        };
        let magnitude = number.unsigned_abs() as u64;
        let (base, digits) = match self.letter {
            'o' => ("", format!("{magnitude:o}")),
            'x' => ("0x", format!("{magnitude:x}")),
            'X' => ("0X", format!("{magnitude:X}")),
            _ => ("", format!("{magnitude}")),
        };
        let prefix = match number {
            _ if number < 0 => "-",
            _ if self.flags.contains('+') => "+",
            _ if self.flags.contains(' ') => " ",
            1.. if self.flags.contains('#') => base,
            _ => "",
        };
        Ok((prefix, format!("{digits:0>width$}", width = self.precision.unwrap_or(0))))
    }
}
