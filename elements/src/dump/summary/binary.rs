//! Values as the fields of binary records.

use alloc::vec::Vec;
use core::ops::Range;

use click::MICROSECOND;
use md5::{Digest, Md5};

use super::field::{Field, Notation};
use super::text::{fragment_kind, fragment_of_kind};
use super::{Value, big_endian, tcp_options};
use crate::support::trace::Time;

/// Set in the length of a record that holds a `!` line.
pub const METADATA: u32 = 1 << 31;

impl Field {
    pub fn has_binary_form(&self) -> bool {
        self.notation != Notation::Quoted
    }

    /// The unit of a time's fraction, and by how many bits the two words are rotated. Whatever its manual says, Click
    /// puts nanoseconds before the seconds.
    fn time_unit(&self) -> Option<(u64, u32)> {
        match self.notation {
            Notation::MicroTime => Some((MICROSECOND, 0)),
            Notation::NanoTime => Some((1, 32)),
            _ => None,
        }
    }

    /// A missing value is zeros.
    pub fn encode(&self, value: Option<Value>, out: &mut Vec<u8>) {
        let (start, width) = (out.len(), usize::from(self.width));
        match value {
            None => out.resize(start + width.max(1), 0),
            Some(Value::Number(number)) => {
                let (seconds, nanos) = Time(number as i64).parts();
                let number = match self.time_unit() {
                    Some((unit, turn)) => {
                        (u64::from(seconds) << 32 | (u64::from(nanos) / unit)).rotate_left(turn)
                    }
                    None if self.notation == Notation::FragmentKind => fragment_kind(number as u16).into(),
                    None => number,
                };
                out.extend(&number.to_be_bytes()[8 - width..]);
            }
            Some(Value::Bytes(bytes)) if width > 0 => out.extend(Md5::digest(bytes)),
            Some(Value::Bytes(options)) => {
                out.push(0);
                match self.notation {
                    Notation::TcpOptions(choice) => tcp_options::select(options, choice, out),
                    _ => out.extend(options),
                }
                out[start] = (out.len() - start - 1) as u8;
            }
        }
    }

    /// Where this field's value lies, if the field starts at `at`.
    pub fn binary_span(&self, record: &[u8], at: usize) -> Option<Range<usize>> {
        let span = match self.width {
            0 => at + 1..at + 1 + usize::from(*record.get(at)?),
            width => at..at + usize::from(width),
        };
        (span.end <= record.len()).then_some(span)
    }

    pub fn decode<'a>(&self, bytes: &'a [u8]) -> Value<'a> {
        if !(1..=8).contains(&self.width) {
            return Value::Bytes(bytes);
        }
        let number = big_endian(bytes);
        Value::Number(match self.time_unit() {
            Some((unit, turn)) => {
                let words = number.rotate_left(turn);
                Time::from_parts((words >> 32) as u32, u64::from(words as u32) * unit).0 as u64
            }
            None if self.notation == Notation::FragmentKind => {
                fragment_of_kind(number as u8).unwrap_or(0).into()
            }
            None => number,
        })
    }
}
