//! Time in fractions of a nanosecond. A small frame lasts 67.2 ns at 10 Gb/s, so whole ones would drift.

use core::ops::{Add, AddAssign, Div, Mul, Sub};

use click::{Nanos, SECOND};

/// Nanoseconds, with 64 bits on each side of the point. Lengths are rounded up, so that a sum that is a whole
/// number in exact arithmetic does not fall just short of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct FineTime(u128);

impl FineTime {
    pub const ZERO: Self = Self(0);

    #[inline]
    pub const fn from_nanos(nanos: Nanos) -> Self {
        Self((nanos as u128) << 64)
    }

    /// How long a byte takes at `bps`. At 0, which stands for no limit, it takes no time.
    pub fn per_byte(bps: u64) -> Self {
        Self::fraction(8 * SECOND, bps)
    }

    /// `nanos / divisor`, or no time if the divisor is 0.
    pub fn fraction(nanos: Nanos, divisor: u64) -> Self {
        if divisor == 0 { Self::ZERO } else { Self(Self::from_nanos(nanos).0.div_ceil(divisor.into())) }
    }

    /// To the 53 bits of a float.
    pub fn scaled(self, factor: f64) -> Self {
        Self((self.0 as f64 * factor) as u128)
    }

    /// Rounded down.
    #[inline]
    pub fn nanos(self) -> Nanos {
        (self.0 >> 64) as Nanos
    }

    /// How many times `period` fits; without limit if that is no time.
    pub fn periods(self, period: Self) -> u64 {
        self.0.checked_div(period.0).map_or(u64::MAX, |count| count.try_into().unwrap_or(u64::MAX))
    }
}

impl Add for FineTime {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl AddAssign for FineTime {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

/// Stops at zero.
impl Sub for FineTime {
    type Output = Self;

    #[inline]
    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl Mul<u64> for FineTime {
    type Output = Self;

    #[inline]
    fn mul(self, factor: u64) -> Self {
        Self(self.0.saturating_mul(factor.into()))
    }
}

impl Div<u64> for FineTime {
    type Output = Self;

    fn div(self, divisor: u64) -> Self {
        Self(self.0.div_ceil(divisor.into()))
    }
}
