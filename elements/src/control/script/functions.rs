//! The read handlers with which a Script computes.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

use click::{Context, text, value};

use super::Script;
use super::number::{calculate, compare};
use super::run::OUTPUT_COST;
use super::sprintf::sprintf;
use super::substitute::text_limit;
use crate::support::show;

pub const NAMES: &[&str] = &[
    "abs", "add", "and", "cat", "catq", "div", "eq", "first", "ge", "gt", "htonl", "htons", "idiv", "if",
    "in", "kill", "le", "length", "lt", "max", "min", "mod", "mul", "nand", "ne", "neg", "nor", "not", "now",
    "ntohl", "ntohs", "or", "random", "readable", "rem", "sprintf", "sub", "unquote", "writable",
];

/// Linux's signals, by number from 1.
const SIGNALS: &str = "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT STOP TSTP \
                       TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS";

pub fn signal(word: &str) -> Result<i32, String> {
    let name = word.strip_prefix("SIG").unwrap_or(word);
    let named = SIGNALS.split(' ').zip(1..).find(|&(known, _)| known == name).map(|(_, number)| number);
    let numbered = || word.parse().ok().filter(|number| (0..32).contains(number));
    named.or_else(numbered).ok_or_else(|| format!("expected a signal such as INT, not '{word}'"))
}

fn boolean(word: &str) -> Result<bool, String> {
    value::boolean(word).ok_or_else(|| format!("expected true or false, not '{word}'"))
}

fn integer<T: TryFrom<i128>>(word: &str) -> Result<T, String> {
    let number = value::integer(word).ok_or_else(|| format!("expected an integer, not '{word}'"))?;
    number.try_into().map_err(|_| format!("{word} is out of range"))
}

/// Whether any of `words` is `wanted`. The rest are not looked at.
fn any_is(wanted: bool, words: &[&str]) -> Result<bool, String> {
    words.iter().try_fold(false, |found, word| Ok(found || boolean(word)? == wanted))
}

/// The answer of a handler that gives true or false, or `None` if `name` is another.
fn test(cx: &Context, name: &str, words: &[&str]) -> Result<Option<bool>, String> {
    Ok(Some(match (name, words) {
        ("eq", [a, b]) => compare(a, b).is_eq(),
        ("ne", [a, b]) => compare(a, b).is_ne(),
        ("lt", [a, b]) => compare(a, b).is_lt(),
        ("le", [a, b]) => compare(a, b).is_le(),
        ("gt", [a, b]) => compare(a, b).is_gt(),
        ("ge", [a, b]) => compare(a, b).is_ge(),
        ("eq" | "ne" | "lt" | "le" | "gt" | "ge", _) => return Err("expected two values".into()),
        ("not", _) => !boolean(&words.join(" "))?,
        ("and", _) => !any_is(false, words)?,
        // What Click 2.1 answers, whatever its manual says.
        ("nand", _) => any_is(false, words).map(|_| false)?,
        ("or", _) => any_is(true, words)?,
        ("nor", _) => !any_is(true, words)?,
        ("in", []) => false,
        ("in", [wanted, others @ ..]) => {
            let wanted = text::unquote(wanted);
            others.iter().any(|other| text::unquote(other) == wanted)
        }
        ("readable", _) => words.iter().all(|handler| cx.handler_access(handler).read),
        ("writable", _) => words.iter().all(|handler| cx.handler_access(handler).write),
        _ => return Ok(None),
    }))
}

impl Script {
    /// `name` is one of `NAMES`.
    pub(super) fn function(&self, cx: &mut Context, name: &str, operands: &str) -> Result<String, String> {
        let words = text::split_words(operands);
        if let Some(answer) = test(cx, name, &words)? {
            return Ok(answer.to_string());
        }
        let word = |place: usize| words.get(place).copied().unwrap_or_default();
        Ok(match name {
            "cat" | "catq" | "kill" if cx.called_from_outside() => {
                return Err("only a script may call it".into());
            }
            "cat" => String::from_utf8_lossy(&read_file(cx, operands)?).into(),
            "catq" => text::quote(&read_file(cx, operands)?),
            "kill" => {
                let signal = signal(word(0))?;
                for process in words.iter().skip(1) {
                    cx.system()?.send_signal(integer(process)?, signal)?;
                }
                String::new()
            }
            "first" => word(0).into(),
            "if" => word(if boolean(word(0))? { 1 } else { 2 }).into(),
            "length" => operands.len().to_string(),
            "unquote" => text::unquoted(operands),
            "sprintf" => sprintf(operands, text_limit(cx))?,
            "now" => show::timestamp(cx.timestamp()),
            "htons" | "ntohs" => (integer::<i64>(operands.trim())? as u16).to_be().to_string(),
            "htonl" | "ntohl" => (integer::<i64>(operands.trim())? as u32).to_be().to_string(),
            "random" => draw(cx, &words)?.to_string(),
            _ => calculate(name, operands)?.to_string(),
        })
    }
}

fn read_file(cx: &mut Context, name: &str) -> Result<Vec<u8>, String> {
    cx.spend(OUTPUT_COST)?;
    let mut file = cx.system()?.open(&text::unquoted(name.trim()))?;
    // A file that is too large has been read up to the limit, which is all the work that a script may do.
    file.read_all().inspect_err(|_| drop(cx.spend(usize::MAX)))
}

fn draw(cx: &mut Context, bounds: &[&str]) -> Result<u64, String> {
    const RANGE: u64 = 1 << 31;
    let (least, end) = match bounds {
        [] => (0, RANGE),
        [count] => (0, integer::<u32>(count)?.into()),
        [least, most] => (integer::<u32>(least)?.into(), u64::from(integer::<u32>(most)?) + 1),
        _ => return Err("expected at most two integers".into()),
    };
    if least >= end {
        return Err("the range is empty".into());
    }
    Ok(least + u64::from(cx.shared_random().draw()) * (end - least) / RANGE)
}
