//! Counter's moving averages of packets and bytes.

use alloc::string::String;

use click::{MILLISECOND, Nanos, SECOND};

use crate::support::{average, show};

pub const TICK: Nanos = MILLISECOND;
const TICKS_PER_SECOND: u64 = SECOND / TICK;
/// A tick has a weight of 1/2^`STABILITY`.
const STABILITY: u32 = 4;
const TICK_WEIGHT: f64 = 1.0 / (1 << STABILITY) as f64;
/// The binary places that Click keeps of packets and of bytes.
const SCALES: [u32; 2] = [10, 4];

/// Of packets and of bytes, over the ticks that have ended.
#[derive(Clone, Copy)]
pub enum Rates {
    /// Per second. A lab's figures are meant to be trusted.
    Exact([f64; 2]),
    /// Per tick, in fixed point. The driver's output is meant to be Click's.
    Rounded([u64; 2]),
}

impl Rates {
    pub fn cleared(self) -> Self {
        match self {
            Self::Exact(_) => Self::Exact([0.0; 2]),
            Self::Rounded(_) => Self::Rounded([0; 2]),
        }
    }

    /// After one tick with `counts`, and then `empty_ticks` with nothing.
    pub fn after(self, counts: [u64; 2], empty_ticks: u64) -> Self {
        match self {
            Self::Exact(averages) => {
                let decay = power(1.0 - TICK_WEIGHT, empty_ticks);
                Self::Exact([0, 1].map(|unit| {
                    let rate = counts[unit] as f64 * TICKS_PER_SECOND as f64;
                    (averages[unit] + (rate - averages[unit]) * TICK_WEIGHT) * decay
                }))
            }
            Self::Rounded(averages) => Self::Rounded([0, 1].map(|unit| {
                let average = average::approach(averages[unit], counts[unit] << SCALES[unit], STABILITY, 1);
                average::approach(average, 0, STABILITY, empty_ticks)
            })),
        }
    }

    /// `factor` times the rate per second.
    pub fn show(self, unit: usize, factor: u64) -> String {
        match self {
            Self::Exact(averages) => show::real(averages[unit] * factor as f64),
            Self::Rounded(averages) => {
                show::fixed_point(averages[unit] * factor * TICKS_PER_SECOND, SCALES[unit])
            }
        }
    }
}

impl Default for Rates {
    fn default() -> Self {
        Self::Exact([0.0; 2])
    }
}

/// `f64::powi` is not in `core`.
fn power(mut base: f64, mut exponent: u64) -> f64 {
    let mut product = 1.0;
    while exponent > 0 {
        if exponent & 1 == 1 {
            product *= base;
        }
        base *= base;
        exponent >>= 1;
    }
    product
}
