//! Numbers as Click prints them.

use alloc::format;
use alloc::string::String;
use core::fmt;

use click::{MICROSECOND, MILLISECOND, Nanos, SECOND};

/// Prints with six decimals, or nine if they are needed.
pub struct Seconds(pub Nanos);

impl fmt::Display for Seconds {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.0 / SECOND, self.0 % SECOND) {
            (seconds, nanos) if nanos % MICROSECOND == 0 => {
                write!(formatter, "{seconds}.{:06}", nanos / MICROSECOND)
            }
            (seconds, nanos) => write!(formatter, "{seconds}.{nanos:09}"),
        }
    }
}

pub fn timestamp(time: Nanos) -> String {
    format!("{}", Seconds(time))
}

/// `1.500000s`, `100ms` or `1500us`.
pub fn interval(time: Nanos) -> String {
    match time {
        SECOND.. => format!("{}s", timestamp(time)),
        _ if time.is_multiple_of(MILLISECOND) => format!("{}ms", time / MILLISECOND),
        _ if time.is_multiple_of(MICROSECOND) => format!("{}us", time / MICROSECOND),
        _ => format!("{time}ns"),
    }
}

/// `8kbps` or `2.5Gbps`.
pub fn bandwidth(bits_per_second: u64) -> String {
    let (places, name) = match bits_per_second {
        1_000_000_000.. => (9, "Gbps"),
        1_000_000.. => (6, "Mbps"),
        _ => (3, "kbps"),
    };
    let unit = 10u64.pow(places as u32);
    let decimal = format!("{}.{:0places$}", bits_per_second / unit, bits_per_second % unit);
    format!("{}{name}", without_trailing_zeros(&decimal))
}

/// With at most three decimals.
pub fn real(number: f64) -> String {
    without_trailing_zeros(&format!("{number:.3}")).into()
}

/// With at most twelve significant digits.
pub fn significant(number: f64) -> String {
    format!("{}", format!("{number:.11e}").parse().unwrap_or(number))
}

/// A number with `bits` binary places, in the fewest decimals that tell it from its neighbours.
pub fn fixed_point(number: u64, bits: u32) -> String {
    let one = 1u64 << bits;
    let mut text = format!("{}.", number >> bits);
    // What is left of the middle of the number's range, and the width of that range, as digits are taken off.
    let (mut rest, mut width) = (10 * (number % one) + 5, 10);
    while rest > width {
        if width > one {
            rest = rest + one / 2 - width / 2;
        }
        text.push(char::from(b'0' + (rest / one) as u8));
        (rest, width) = (10 * (rest % one), 10 * width);
    }
    without_trailing_zeros(&text).into()
}

pub fn without_trailing_zeros(digits: &str) -> &str {
    if digits.contains('.') { digits.trim_end_matches('0').trim_end_matches('.') } else { digits }
}
