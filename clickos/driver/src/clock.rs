//! The driver's time: the machine's, at any speed, or simulated.

use std::time::{Duration, Instant};

use click::Nanos;

/// Simulated time stands still for this many steps. After that each takes a little, as all do in Click, so that an
/// endless source does not keep a timer waiting for ever.
const FREE_STEPS: u64 = 100_000;
const STEP: Nanos = 2;

pub enum Clock {
    /// It read `then` at `since`.
    Real {
        since: Instant,
        then: Nanos,
        speed: f64,
    },
    Simulated {
        now: Nanos,
        steps: u64,
    },
}

impl Clock {
    pub fn new(is_simulated: bool) -> Self {
        if is_simulated {
            Self::Simulated { now: 0, steps: 0 }
        } else {
            Self::Real { since: Instant::now(), then: 0, speed: 1.0 }
        }
    }

    pub fn now(&self) -> Nanos {
        match *self {
            Self::Real { since, then, speed } => {
                then.saturating_add((since.elapsed().as_nanos() as u64 as f64 * speed) as Nanos)
            }
            Self::Simulated { now, .. } => now,
        }
    }

    pub fn count_step(&mut self) {
        if let Self::Simulated { now, steps } = self {
            *steps += 1;
            *now = now.saturating_add(if *steps > FREE_STEPS { STEP } else { 0 });
        }
    }

    /// How long to wait, by the machine's clock, for `time` to come.
    pub fn wait_for(&self, time: Nanos) -> Duration {
        match self {
            Self::Real { speed, .. } => {
                Duration::from_nanos((time.saturating_sub(self.now()) as f64 / speed) as u64)
            }
            Self::Simulated { .. } => Duration::ZERO,
        }
    }

    /// Nothing is to be done before `time`.
    pub fn idle_until(&mut self, time: Nanos) {
        if let Self::Simulated { now, steps } = self {
            (*now, *steps) = (time.max(*now), 0);
        }
    }

    /// What the handler `timewarp` reads.
    pub fn warp(&self) -> String {
        match self {
            Self::Real { speed, .. } => speed.to_string(),
            Self::Simulated { .. } => "simulation".into(),
        }
    }

    pub fn set_warp(&mut self, warp: &str) -> Result<(), String> {
        let then = self.now();
        *self = match click::value::real(warp) {
            Some(speed) if speed > 0.0 => Self::Real { since: Instant::now(), then, speed },
            _ if matches!(warp, "nowait" | "simulation") => Self::Simulated { now: then, steps: 0 },
            _ => return Err(format!("expected a speed above 0, or 'nowait', not '{warp}'")),
        };
        Ok(())
    }
}
