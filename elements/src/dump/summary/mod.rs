//! The format of IP summary dumps.
//!
//! A [`Field`] has a place in a packet and a notation in a file. A [`Subject`] takes values from their places, a
//! [`Draft`] puts them there, and `text` and `binary` turn them into what the file holds.

mod binary;
mod draft;
mod field;
mod ip_options;
mod options;
mod subject;
mod tcp_options;
mod text;

use alloc::vec::Vec;
use core::fmt;

pub use binary::METADATA;
pub use draft::{Defaults, Draft, Flow, Series};
pub use field::Field;
pub use subject::Subject;
pub use text::{next_word, protocol};

use crate::support::trace::Time;

#[derive(Clone, Copy)]
pub enum Value<'a> {
    /// A time is its two's complement.
    Number(u64),
    Bytes(&'a [u8]),
}

pub fn append(out: &mut Vec<u8>, text: fmt::Arguments) {
    struct Appender<'a>(&'a mut Vec<u8>);

    impl fmt::Write for Appender<'_> {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.0.extend_from_slice(text.as_bytes());
            Ok(())
        }
    }

    // Appending cannot fail.
    let _ = fmt::write(&mut Appender(out), text);
}

fn big_endian(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

/// The time of number `index` of `count` packets that are spread evenly from `first`, if that is known, to `last`.
fn spread(first: Time, last: Time, index: u32, count: u32) -> Time {
    if first == Time::ZERO || index + 1 >= count {
        return last;
    }
    let gaps = i64::from(count - 1);
    let gap = last.minus(first).0.saturating_add(gaps / 2) / gaps;
    first.plus(Time(gap.saturating_mul(index.into())))
}
