//! Replacing `$VARIABLE` and `$(HANDLER ...)` in a Script's text.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

use click::{Context, text};

use super::Script;
use super::program::Text;

/// How many bytes of text count as one unit of work.
pub const BYTES_PER_UNIT: usize = 16;

/// The most bytes in one text, and in all of a script's variables. A guest, which has no system, has little memory.
pub fn text_limit(cx: &mut Context) -> usize {
    if cx.system().is_ok() { 16 << 20 } else { 128 << 10 }
}

/// `HANDLER [PARAMETER]`, with the white space after the parameter kept.
pub fn split_call(call: &str) -> (&str, &str) {
    let call = call.trim_ascii_start();
    let (handler, parameter) = call.split_once(|c: char| c.is_ascii_whitespace()).unwrap_or((call, ""));
    (handler, parameter.trim_ascii_start())
}

impl Script {
    pub(super) fn evaluate(&self, cx: &mut Context, text: &Text) -> Result<String, String> {
        let value = self.substitute(cx, &text.source)?;
        Ok(if text.unquote { text::unquoted(&value) } else { value })
    }

    /// What is not known stays as it is written. An error means that a limit was reached.
    pub(super) fn substitute(&self, cx: &mut Context, source: &str) -> Result<String, String> {
        self.replace_references(cx, source, false)
    }

    /// The text with its own quotes removed, and those in the substituted values kept.
    pub(super) fn printable(&self, cx: &mut Context, source: &str) -> Result<Vec<u8>, String> {
        Ok(text::unquote(&self.replace_references(cx, source, true)?))
    }

    fn replace_references(
        &self,
        cx: &mut Context,
        source: &str,
        quote_values: bool,
    ) -> Result<String, String> {
        cx.spend(1 + source.len() / BYTES_PER_UNIT)?;
        let bytes = source.as_bytes();
        let mut out = String::new();
        let (mut from, mut copied, mut in_quotes) = (0, 0, false);
        while let Some(at) = text::next_dollar(bytes, from, &mut in_quotes) {
            let Some(end) = reference_end(bytes, at) else { break };
            if let Some(value) = self.value(cx, &source[at + 1..end])? {
                cx.spend(1 + value.len() / BYTES_PER_UNIT)?;
                out.push_str(&source[copied..at]);
                if in_quotes {
                    push_escaped(&mut out, &value);
                } else if quote_values {
                    out.push('"');
                    push_escaped(&mut out, &value);
                    out.push('"');
                } else {
                    out.push_str(&value);
                }
                if out.len() > text_limit(cx) {
                    return Err(format!("a text grew beyond {} KiB", text_limit(cx) >> 10));
                }
                copied = end;
            }
            from = end;
        }
        // As in Click, substitutions that come to nothing at the very start of a text are not made.
        if out.is_empty() {
            return Ok(source.into());
        }
        Ok(out + &source[copied..])
    }

    /// What `reference`, less its dollar sign, stands for.
    fn value(&self, cx: &mut Context, reference: &str) -> Result<Option<String>, String> {
        // `$1` and `$#` go through all the arguments.
        cx.spend(self.variables.borrow().args().len() / BYTES_PER_UNIT)?;
        let mut inside = || cx.metered(|cx| self.substitute(cx, &reference[1..reference.len() - 1]));
        Ok(match reference.as_bytes() {
            [b'(', ..] => {
                let call = inside()?;
                let (handler, parameter) = split_call(&call);
                self.read(cx, handler, parameter)
                    .or_else(|| cx.handler_access(handler).read.then(String::new))
            }
            [b'{', ..] => {
                let name = inside()?;
                let (name, default) =
                    name.split_once('-').map_or((&*name, None), |(name, rest)| (name, Some(rest)));
                self.variables.borrow().get(name).or(default.map(String::from))
            }
            [b'$'] => cx.system().ok().and_then(|system| system.process_id()).map(|id| id.to_string()),
            _ => self.variables.borrow().get(reference),
        })
    }
}

fn push_escaped(out: &mut String, value: &str) {
    for character in value.chars() {
        if matches!(character, '\\' | '"' | '$') {
            out.push('\\');
        }
        out.push(character);
    }
}

/// Where the reference that starts with the dollar sign at `start` ends, unless its bracket is never closed.
fn reference_end(bytes: &[u8], start: usize) -> Option<usize> {
    let (open, close) = match bytes[start + 1..] {
        [b'(', ..] => (b'(', b')'),
        [b'{', ..] => (b'{', b'}'),
        [b'$' | b'?' | b'#', ..] => return Some(start + 2),
        ref name => {
            return Some(
                start
                    + 1
                    + name.iter().take_while(|&&byte| byte.is_ascii_alphanumeric() || byte == b'_').count(),
            );
        }
    };
    let (mut at, mut depth) = (start + 1, 0);
    loop {
        let byte = *bytes.get(at)?;
        depth += i32::from(byte == open) - i32::from(byte == close);
        at = text::quoted_end(bytes, at).unwrap_or(at + 1);
        if depth == 0 {
            return Some(at);
        }
    }
}
