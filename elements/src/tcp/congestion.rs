//! The congestion window, by Reno (RFC 5681) or CUBIC (RFC 9438).
//!
//! smoltcp has both, but its CUBIC needs the standard library, which a Xen guest lacks, and it hides the window.

use click::{MILLISECOND, Nanos, SECOND};

use crate::traffic::Congestion;

/// RFC 6928.
const INITIAL: f64 = 10.0;
const CUBIC_C: f64 = 0.4;
const CUBIC_BETA: f64 = 0.7;
/// CUBIC leaves slow start after this many round trips in a row have been slow (RFC 9406).
const SLOW_SAMPLES: u8 = 8;

/// The curve that CUBIC follows between two losses.
struct Epoch {
    began: Nanos,
    /// After this many seconds the curve is level, at `plateau`.
    k: f64,
    plateau: f64,
    /// What Reno would have.
    reno: f64,
}

/// Sizes are in segments.
pub struct Window {
    algorithm: Congestion,
    pub size: f64,
    pub threshold: f64,
    /// What the buffer holds.
    limit: f64,
    /// The size at the last loss, or less if that was below the one before.
    peak: f64,
    epoch: Option<Epoch>,
    least_round_trip: Nanos,
    slow_samples: u8,
}

impl Window {
    pub fn new(algorithm: Congestion, limit: f64) -> Self {
        let (peak, epoch, slow_samples) = Default::default();
        let size = INITIAL.min(limit);
        Self {
            algorithm,
            size,
            threshold: limit,
            limit,
            peak,
            epoch,
            least_round_trip: Nanos::MAX,
            slow_samples,
        }
    }

    pub fn note_round_trip(&mut self, round_trip: Nanos) {
        self.least_round_trip = self.least_round_trip.min(round_trip);
        let is_slow = round_trip - self.least_round_trip
            > (self.least_round_trip / 8).clamp(4 * MILLISECOND, 16 * MILLISECOND);
        self.slow_samples = if is_slow { self.slow_samples.saturating_add(1) } else { 0 };
        if matches!(self.algorithm, Congestion::Cubic) && self.slow_samples >= SLOW_SAMPLES {
            self.threshold = self.threshold.min(self.size);
        }
    }

    pub fn grow(&mut self, acked: f64, now: Nanos) {
        let more = match self.algorithm {
            // RFC 3465's limit.
            _ if self.size < self.threshold => acked.min(2.0),
            Congestion::Reno => acked / self.size,
            Congestion::Cubic => self.cubic_step(acked, now),
        };
        self.size = (self.size + more).min(self.limit);
    }

    fn cubic_step(&mut self, acked: f64, now: Nanos) -> f64 {
        let (size, plateau) = (self.size, self.peak.max(self.size));
        let epoch = self.epoch.get_or_insert_with(|| Epoch {
            began: now,
            k: libm::cbrt((plateau - size) / CUBIC_C),
            plateau,
            reno: size,
        });
        let fair_gain =
            if epoch.reno < epoch.plateau { 3.0 * (1.0 - CUBIC_BETA) / (1.0 + CUBIC_BETA) } else { 1.0 };
        epoch.reno += fair_gain * acked / size;
        let ahead = (now - epoch.began + self.least_round_trip.min(SECOND)) as f64 / SECOND as f64 - epoch.k;
        let target = (CUBIC_C * ahead * ahead * ahead + epoch.plateau).min(1.5 * size);
        ((target - size) * acked.min(size) / size).max(epoch.reno - size).max(0.0)
    }

    /// After a loss. What is in flight is no measure: acknowledgments that come at one instant have just emptied it.
    pub fn shrink(&mut self) {
        let size = self.size;
        self.peak = if size < self.peak { size * (1.0 + CUBIC_BETA) / 2.0 } else { size };
        let kept = if matches!(self.algorithm, Congestion::Reno) { 0.5 } else { CUBIC_BETA };
        self.threshold = (size * kept).max(2.0);
        (self.size, self.epoch) = (self.threshold, None);
    }

    /// After a timeout.
    pub fn restart(&mut self) {
        (self.size, self.peak, self.epoch) = (1.0, 0.0, None);
    }
}
