//! The annotations that describe packets from a trace, and times that may be negative.

use alloc::format;
use alloc::string::String;
use core::fmt;

use click::args::{FromArg, Scope};
use click::{Context, Packet, SECOND, value};

use super::show::Seconds;

/// A 32-bit annotation, in the machine's byte order.
#[derive(Clone, Copy)]
pub struct Word(usize);

pub const AGGREGATE: Word = Word(20);
/// How many packets it stands for, apart from itself.
pub const EXTRA_PACKETS: Word = Word(24);
/// How many of its bytes were not captured.
pub const EXTRA_LENGTH: Word = Word(28);
const FIRST_TIMESTAMP: usize = 32;

impl Word {
    #[inline]
    pub fn of(self, packet: &Packet) -> u32 {
        u32::from_ne_bytes(core::array::from_fn(|index| packet.annotations().bytes[self.0 + index]))
    }

    #[inline]
    pub fn set(self, packet: &mut Packet, value: u32) {
        packet.annotations_mut().bytes[self.0..][..4].copy_from_slice(&value.to_ne_bytes());
    }
}

/// Nanoseconds since 1970, or between two times. An annotation holds a negative one as its two's complement.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time(pub i64);

impl Time {
    pub const ZERO: Self = Self(0);

    pub fn now(cx: &Context) -> Self {
        Self(cx.timestamp() as i64)
    }

    #[inline]
    pub fn of(packet: &Packet) -> Self {
        Self(packet.annotations().timestamp as i64)
    }

    #[inline]
    pub fn stamp(self, packet: &mut Packet) {
        packet.annotations_mut().timestamp = self.0 as u64;
    }

    /// The time of the first of the packets that this one stands for.
    pub fn first_of(packet: &Packet) -> Self {
        let bytes = &packet.annotations().bytes;
        Self(i64::from_ne_bytes(core::array::from_fn(|index| bytes[FIRST_TIMESTAMP + index])))
    }

    pub fn stamp_first(self, packet: &mut Packet) {
        packet.annotations_mut().bytes[FIRST_TIMESTAMP..][..8].copy_from_slice(&self.0.to_ne_bytes());
    }

    pub fn from_parts(seconds: u32, nanos: u64) -> Self {
        Self((u64::from(seconds) * SECOND).wrapping_add(nanos) as i64)
    }

    #[inline]
    pub fn seconds(self) -> i64 {
        self.0.div_euclid(SECOND as i64)
    }

    /// Whole seconds, rounded down, and the nanoseconds since then.
    pub fn parts(self) -> (u32, u32) {
        (self.seconds() as u32, self.0.rem_euclid(SECOND as i64) as u32)
    }

    #[inline]
    pub fn plus(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }

    #[inline]
    pub fn minus(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }

    pub fn parse(text: &str) -> Option<Self> {
        let (sign, magnitude) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
        let nanos = plain_seconds(magnitude).or_else(|| value::duration(magnitude))?;
        Some(Self(sign * i64::try_from(nanos).ok()?))
    }
}

/// The form that dumps have, read without allocating.
fn plain_seconds(text: &str) -> Option<u64> {
    let (whole, fraction) = text.split_once('.').filter(|(_, fraction)| !fraction.starts_with('+'))?;
    let scale = 10u64.pow(9usize.checked_sub(fraction.len())? as u32);
    Some(u64::from(whole.parse::<u32>().ok()?) * SECOND + fraction.parse::<u64>().ok()? * scale)
}

impl FromArg for Time {
    fn from_arg(text: &str, _: &Scope) -> Result<Self, String> {
        Self::parse(text).ok_or_else(|| format!("expected a time such as 1.5 or 10ms, not '{text}'"))
    }
}

impl fmt::Display for Time {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 < 0 {
            formatter.write_str("-")?;
        }
        Seconds(self.0.unsigned_abs()).fmt(formatter)
    }
}
