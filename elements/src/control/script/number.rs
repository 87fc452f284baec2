//! A Script's arithmetic: 64-bit integers that wrap, until an operand is not one.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::cmp::Ordering;
use core::fmt;

use click::{text, value};

#[derive(Clone, Copy)]
pub enum Number {
    Integer(i64),
    Real(f64),
}

use Number::{Integer, Real};

use crate::support::show::without_trailing_zeros;

impl Number {
    fn parse(word: &str) -> Option<Self> {
        let integer = value::integer(word).and_then(|integer| integer.try_into().ok()).map(Integer);
        let unbounded = matches!(word, "inf" | "-inf").then(|| word.parse().ok()).flatten();
        integer.or_else(|| value::real(word).or(unbounded).map(Real))
    }

    fn real(self) -> f64 {
        match self {
            Integer(integer) => integer as f64,
            Real(real) => real,
        }
    }

    fn combine(self, other: Self, integers: fn(i64, i64) -> i64, reals: fn(f64, f64) -> f64) -> Self {
        match (self, other) {
            (Integer(a), Integer(b)) => Integer(integers(a, b)),
            _ => Real(reals(self.real(), other.real())),
        }
    }
}

/// A real number prints as with C's `%.12g`.
impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const DIGITS: i32 = 12;
        let real = match *self {
            Integer(integer) => return write!(f, "{integer}"),
            Real(real) if real.is_nan() => {
                return f.write_str(if real.is_sign_negative() { "-nan" } else { "nan" });
            }
            Real(real) => real,
        };
        let scientific = format!("{real:.*e}", DIGITS as usize - 1);
        let Some((mantissa, exponent)) = scientific.split_once('e') else { return write!(f, "{real}") };
        let exponent: i32 = exponent.parse().map_err(|_| fmt::Error)?;
        if (-4..DIGITS).contains(&exponent) {
            f.write_str(without_trailing_zeros(&format!("{real:.*}", (DIGITS - 1 - exponent) as usize)))
        } else {
            write!(f, "{}e{exponent:+03}", without_trailing_zeros(mantissa))
        }
    }
}

/// The result of the arithmetic handler `name`.
pub fn calculate(name: &str, operands: &str) -> Result<Number, String> {
    let parse = |word| Number::parse(word).ok_or_else(|| format!("expected a number, not '{word}'"));
    let numbers = text::split_words(operands).into_iter().map(parse).collect::<Result<Vec<_>, _>>()?;
    let fold = |integers, reals| numbers.iter().copied().reduce(|a, b| a.combine(b, integers, reals));
    let quotient = || numbers.iter().map(|number| number.real()).reduce(|a, b| a / b).unwrap_or(1.0);
    Ok(match (name, &numbers[..]) {
        ("add", _) => fold(i64::wrapping_add, |a, b| a + b).unwrap_or(Integer(0)),
        ("sub", _) => fold(i64::wrapping_sub, |a, b| a - b).unwrap_or(Integer(0)),
        ("mul", _) => fold(i64::wrapping_mul, |a, b| a * b).unwrap_or(Integer(1)),
        ("min", _) => fold(i64::min, f64::min).unwrap_or(Integer(1)),
        ("max", _) => fold(i64::max, f64::max).unwrap_or(Integer(1)),
        ("div", _) => Real(quotient()),
        // What does not fit comes out as it does in Click on x86.
        ("idiv", _) => Integer(if quotient() < i64::MAX as f64 { quotient() as i64 } else { i64::MIN }),
        ("mod" | "rem", [Integer(_), Integer(0)]) => return Err("division by zero".into()),
        ("mod", &[Integer(a), Integer(b)]) => Integer(a.wrapping_rem(b)),
        ("mod", _) => return Err("expected two integers".into()),
        ("rem", &[a, b]) => a.combine(b, i64::wrapping_rem, libm::fmod),
        ("rem", _) => return Err("expected two numbers".into()),
        ("neg", &[Integer(integer)]) => Integer(integer.wrapping_neg()),
        ("neg", &[Real(real)]) => Real(-real),
        ("abs", &[Integer(integer)]) => Integer(integer.wrapping_abs()),
        ("abs", &[Real(real)]) => Real(real.abs()),
        _ => return Err("expected one number".into()),
    })
}

/// Compares two words as numbers if both are, and otherwise as unquoted bytes.
pub fn compare(a: &str, b: &str) -> Ordering {
    match (Number::parse(a), Number::parse(b)) {
        (Some(Integer(a)), Some(Integer(b))) => a.cmp(&b),
        (Some(a), Some(b)) => a.real().partial_cmp(&b.real()).unwrap_or(Ordering::Equal),
        _ => text::unquote(a).cmp(&text::unquote(b)),
    }
}
