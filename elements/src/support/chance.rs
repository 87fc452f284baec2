//! Random decisions.

use alloc::format;
use alloc::string::String;
use core::cell::RefCell;
use core::fmt;

use click::args::{FromArg, Scope};
use click::{Context, Random, Setup, value};

use super::show;

/// A probability in fixed point, with as many bits as Click gives it.
#[derive(Clone, Copy)]
pub struct Probability<const BITS: u32>(pub u32);

impl<const BITS: u32> Probability<BITS> {
    pub const CERTAIN: u32 = 1 << BITS;

    pub fn opposite(self) -> Self {
        Self(Self::CERTAIN - self.0)
    }

    pub fn real(self) -> f64 {
        f64::from(self.0) / f64::from(Self::CERTAIN)
    }
}

impl<const BITS: u32> FromArg for Probability<BITS> {
    fn from_arg(text: &str, _: &Scope) -> Result<Self, String> {
        let real = value::real(text).filter(|real| (0.0..=1.0).contains(real));
        let real = real.ok_or_else(|| format!("expected a number from 0 to 1, not '{text}'"))?;
        Ok(Self((real * f64::from(Self::CERTAIN) + 0.5) as u32))
    }
}

impl<const BITS: u32> fmt::Display for Probability<BITS> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&show::fixed_point(self.0.into(), BITS))
    }
}

/// An element's own stream in a lab. Outside one it is the router's, so that RandomSeed gives Click's choices.
pub struct Dice(Option<RefCell<Random>>);

impl Dice {
    pub const SIDES: u32 = 1 << 31;

    pub fn new(setup: &Setup) -> Self {
        Self((!setup.node().standalone).then(|| setup.random().into()))
    }

    /// A number below `SIDES`.
    #[inline]
    pub fn roll(&self, cx: &mut Context) -> u32 {
        match &self.0 {
            Some(own) => (own.borrow_mut().next_u64() >> 33) as u32,
            None => cx.shared_random().draw(),
        }
    }
}

/// A draw from the exponential distribution with a mean of 1.
pub fn exponential(random: &mut Random) -> f64 {
    -libm::log(random.fraction())
}
