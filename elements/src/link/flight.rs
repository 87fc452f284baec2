//! How long each frame is in flight, where that varies.

use core::f64::consts::TAU;

use click::{Nanos, Random, derive_seed};

use super::{Distribution, WireSettings};
use crate::support::chance::exponential;

pub(super) struct Flight {
    jitter: Random,
    overtaking: Random,
}

impl Flight {
    pub fn new(seed: u64) -> Self {
        let stream = |name| Random::new(derive_seed(seed, name));
        Self { jitter: stream("jitter"), overtaking: stream("reorder") }
    }

    /// A draw below zero counts as no delay.
    pub fn next_delay(&mut self, settings: &WireSettings) -> Nanos {
        let offset = match settings.jitter_ns {
            0 => 0,
            jitter => libm::round(jitter as f64 * self.draw(settings.distribution)) as i64,
        };
        if settings.reorder > 0.0 && self.overtaking.chance(settings.reorder) {
            return 0;
        }
        settings.delay_ns.saturating_add_signed(offset)
    }

    /// A uniform draw is within plus or minus 1, and the others have a standard deviation of 1.
    fn draw(&mut self, distribution: Distribution) -> f64 {
        let fraction = self.jitter.fraction();
        match distribution {
            Distribution::Uniform => 2.0 * fraction - 1.0,
            // Box and Muller's method.
            Distribution::Normal => {
                libm::sqrt(2.0 * exponential(&mut self.jitter)) * libm::cos(TAU * fraction)
            }
            // With netem's shape of 3, and a least value of 1, the mean is 3/2 and the variance 3/4.
            Distribution::Pareto => (1.0 / libm::cbrt(fraction) - 1.5) / libm::sqrt(0.75),
        }
    }
}
