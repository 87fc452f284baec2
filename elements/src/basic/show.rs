//! Numbers as Click prints them.

use alloc::format;
use alloc::string::String;

/// With at most three decimals.
pub fn real(number: f64) -> String {
    format!("{number:.3}").trim_end_matches('0').trim_end_matches('.').into()
}
