//! How late work runs on the real clock.

use click::{MILLISECOND, Nanos};
use elements::traffic::{Histogram, Sent};

/// A lab is overloaded when more than one packet in a hundred runs later than this.
const TOLERATED: Nanos = MILLISECOND;
/// The estimate of what a source has missed rests on a guest's word, and must not make the totals overflow.
const MAX_MISSED: u64 = 1 << 40;

/// Running totals, so that any two readings give the verdict on the time between them.
#[derive(Clone, Copy, Default)]
pub struct Strain {
    samples: u64,
    late: u64,
    /// Packets dropped because the machine was behind, or out of buffers.
    pub dropped: u64,
}

impl Strain {
    pub fn is_overloaded_since(self, earlier: Self) -> bool {
        self.dropped > earlier.dropped || (self.late - earlier.late) * 100 > self.samples - earlier.samples
    }
}

#[derive(Default)]
pub struct Lag {
    pub strain: Strain,
    pub histogram: Histogram,
}

impl Lag {
    #[inline]
    pub fn record(&mut self, lag: Nanos, packets: u64) {
        self.strain.samples += packets;
        self.strain.late += if lag > TOLERATED { packets } else { 0 };
        self.histogram.record(lag, packets);
    }

    /// Counts what a source has left undone since `began`. Packets that it never sent cannot run late.
    pub fn note_source(&mut self, sent: &Sent, began: Strain) {
        self.strain.dropped += sent.shed;
        if sent.stalled > 0 {
            let running = sent.last.saturating_sub(sent.first).saturating_sub(sent.stalled).max(MILLISECOND);
            let missed = (self.strain.samples - began.samples) as f64 * sent.stalled as f64 / running as f64;
            self.record(sent.longest_stall, (missed.ceil() as u64).min(MAX_MISSED));
        }
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.strain.samples += other.strain.samples;
        self.strain.late += other.strain.late;
        self.histogram.merge(&other.histogram);
    }

    /// Empties the histogram.
    pub fn reset(&mut self) {
        self.histogram = Histogram::default();
    }

    pub fn is_late_since_reset(&self) -> bool {
        self.histogram.percentile(99).is_some_and(|lag| lag > TOLERATED as f64)
    }
}
