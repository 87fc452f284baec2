//! Parsers for the values that appear in configuration strings. Each takes a whole, trimmed, unquoted value and
//! returns `None` if it is malformed or out of range.

use alloc::format;
use alloc::string::String;
use core::net::Ipv4Addr;

/// `true`, `yes`, `t`, `y` or `1`; `false`, `no`, `f`, `n` or `0`.
pub fn boolean(text: &str) -> Option<bool> {
    match text {
        "true" | "yes" | "t" | "y" | "1" => Some(true),
        "false" | "no" | "f" | "n" | "0" => Some(false),
        _ => None,
    }
}

/// A decimal, hexadecimal (`0x1f`), octal (`017`) or binary (`0b11`) integer with an optional sign.
/// An underscore may stand between two digits.
pub fn integer(text: &str) -> Option<i128> {
    let (negative, text) = split_sign(text);
    let (radix, text) = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &text[2..]),
        [b'0', b'b' | b'B', ..] => (2, &text[2..]),
        [b'0', ..] => (8, text),
        _ => (10, text),
    };
    let (digits, "") = split_digits(text, radix) else { return None };
    let magnitude = u128::from_str_radix(&digits, radix).ok()?;
    if negative { 0i128.checked_sub_unsigned(magnitude) } else { magnitude.try_into().ok() }
}

/// A finite real number in decimal notation, such as `-1.5` or `2e-3`.
pub fn real(text: &str) -> Option<f64> {
    let (negative, text) = split_sign(text);
    let (number, "") = Decimal::split(text)? else { return None };
    let magnitude: f64 = format!("{}e{}", number.digits, number.exponent).parse().ok()?;
    magnitude.is_finite().then_some(if negative { -magnitude } else { magnitude })
}

/// A length of time, rounded to the nearest nanosecond. The unit is `s` or `sec` (the default), `m` or `min`, `h` or
/// `hr`, `d` or `day`, with an optional prefix `m`, `u` or `n`.
pub fn duration(text: &str) -> Option<u64> {
    const UNITS: &[(&str, u32)] = &[
        ("s", 1),
        ("sec", 1),
        ("m", 60),
        ("min", 60),
        ("h", 3600),
        ("hr", 3600),
        ("d", 86400),
        ("day", 86400),
    ];
    const PREFIXES: &[(&str, i64)] = &[("", 9), ("m", 6), ("u", 3), ("n", 0)];
    quantity(text, "s", UNITS, PREFIXES)
}

/// A bandwidth, rounded to the nearest **bit** per second. The unit is `Bps` or `B/s` for bytes (the default), or
/// `bps`, `b/s` or `baud` for bits, with an optional prefix `k`, `K`, `M` or `G`.
pub fn bandwidth(text: &str) -> Option<u64> {
    const UNITS: &[(&str, u32)] = &[("Bps", 8), ("B/s", 8), ("bps", 1), ("b/s", 1), ("baud", 1)];
    const PREFIXES: &[(&str, i64)] = &[("", 0), ("k", 3), ("K", 3), ("M", 6), ("G", 9)];
    quantity(text, "Bps", UNITS, PREFIXES)
}

/// An IPv4 address in dotted decimal. Leading zeros do not mean octal.
pub fn ipv4(text: &str) -> Option<Ipv4Addr> {
    leading_octets(text).and_then(|(address, count)| (count == 4).then_some(address))
}

/// An IPv4 prefix, as the address (host bits included) and the mask: `18.26.4.9/24`, `18.26.4.9/255.255.255.0`, or
/// a bare address, whose mask is all ones. Octets that the mask does not reach may be left out: `18.26.4/24`.
pub fn prefix(text: &str) -> Option<(Ipv4Addr, Ipv4Addr)> {
    let (address, mask) = text.split_once('/').unwrap_or((text, "32"));
    let (address, octets) = leading_octets(address)?;
    let mask = match mask.parse::<u32>() {
        Ok(length) => u32::MAX.checked_shl(32u32.checked_sub(length)?).unwrap_or(0),
        Err(_) => ipv4(mask)?.to_bits(),
    };
    (mask.trailing_zeros() >= 32 - 8 * octets).then_some((address, Ipv4Addr::from_bits(mask)))
}

/// An Ethernet address: six groups of one or two hex digits, all separated by `:` or all by `-`.
pub fn ethernet(text: &str) -> Option<[u8; 6]> {
    let mut groups = text.split(if text.contains(':') { ':' } else { '-' });
    let mut address = [0; 6];
    for byte in &mut address {
        let group = groups.next().filter(|group| group.len() <= 2 && !group.starts_with('+'))?;
        *byte = u8::from_str_radix(group, 16).ok()?;
    }
    groups.next().is_none().then_some(address)
}

/// One to four dotted octets, padded with zeros, and how many were written.
fn leading_octets(text: &str) -> Option<(Ipv4Addr, u32)> {
    let mut octets = [0; 4];
    let mut count = 0;
    for part in text.split('.') {
        if part.starts_with('+') {
            return None;
        }
        *octets.get_mut(count)? = part.parse().ok()?;
        count += 1;
    }
    Some((octets.into(), count as u32))
}

/// A number that is not negative, times its unit's factor, times ten to the power that the unit's prefix gives.
fn quantity(text: &str, default_unit: &str, units: &[(&str, u32)], prefixes: &[(&str, i64)]) -> Option<u64> {
    let (number, unit) = Decimal::split(text.strip_prefix('+').unwrap_or(text))?;
    let unit = if unit.is_empty() { default_unit } else { unit.trim_ascii_start() };
    let (factor, power) = prefixes.iter().find_map(|&(prefix, power)| {
        let unit = unit.strip_prefix(prefix)?;
        units.iter().find(|&&(name, _)| name == unit).map(|&(_, factor)| (factor, power))
    })?;
    number.scaled(factor, power)
}

fn split_sign(text: &str) -> (bool, &str) {
    match text.strip_prefix('-') {
        Some(rest) => (true, rest),
        None => (false, text.strip_prefix('+').unwrap_or(text)),
    }
}

/// The digits that `text` starts with, without the underscores between them, and the rest.
fn split_digits(text: &str, radix: u32) -> (String, &str) {
    let is_digit = |c: char| c.is_digit(radix);
    let mut digits = String::new();
    let mut rest = text;
    loop {
        let after = rest.trim_start_matches(is_digit);
        digits.push_str(&rest[..rest.len() - after.len()]);
        match after.strip_prefix('_') {
            Some(more) if !digits.is_empty() && more.starts_with(is_digit) => rest = more,
            _ => return (digits, after),
        }
    }
}

/// The exact number `digits` × 10^`exponent`.
struct Decimal {
    digits: String,
    exponent: i64,
}

impl Decimal {
    /// The unsigned number that `text` starts with, and the rest.
    fn split(text: &str) -> Option<(Decimal, &str)> {
        let (mut digits, mut rest) = split_digits(text, 10);
        let mut exponent = 0;
        if let Some(after_point) = rest.strip_prefix('.') {
            let fraction;
            (fraction, rest) = split_digits(after_point, 10);
            exponent -= fraction.len() as i64;
            digits.push_str(&fraction);
        }
        if let Some(after_e) = rest.strip_prefix(['e', 'E']) {
            let (negative, after_sign) = split_sign(after_e);
            let power;
            (power, rest) = split_digits(after_sign, 10);
            let power = i64::from(power.parse::<u32>().ok()?);
            exponent += if negative { -power } else { power };
        }
        (!digits.is_empty()).then_some((Decimal { digits, exponent }, rest))
    }

    /// The number times `factor` × 10^`power`, rounded to the nearest integer with halves going up.
    fn scaled(&self, factor: u32, power: i64) -> Option<u64> {
        /// As many digits as fit in a `u128` with room for the factor, and eight more than a `u64` holds.
        const PRECISION: usize = 28;
        let digits = self.digits.trim_start_matches('0');
        if digits.is_empty() {
            return Some(0);
        }
        let (kept, dropped) = digits.split_at(digits.len().min(PRECISION));
        let product = kept.parse::<u128>().ok()? * u128::from(factor);
        let exponent = self.exponent + power + dropped.len() as i64;
        let scale =
            u32::try_from(exponent.unsigned_abs()).ok().and_then(|exponent| 10u128.checked_pow(exponent));
        let value = if exponent >= 0 {
            product.checked_mul(scale?)?
        } else {
            scale.map_or(0, |scale| (product + scale / 2) / scale)
        };
        value.try_into().ok()
    }
}
