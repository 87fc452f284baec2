//! Handlers that an element has for each port, such as `tickets0`.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use click::Access;

pub fn handlers(stem: &str, count: usize) -> Vec<(String, Access)> {
    (0..count).map(|port| (format!("{stem}{port}"), Access::BOTH)).collect()
}

/// The port of a name that `handlers` gave.
pub fn port(name: &str) -> usize {
    name.trim_start_matches(char::is_alphabetic).parse().unwrap_or_default()
}
