//! Random Early Detection (Floyd and Jacobson, 1993).

use alloc::collections::VecDeque;
use alloc::vec::Vec;

use click::{Nanos, Random};

use super::{Discipline, Item, Ledger};
use crate::link::counts::Loss;
use crate::link::settings::FULL_SIZE;
use crate::link::{FineTime, QueueLimit, WireSettings, wire_bytes};

/// How much each arrival moves the average.
const GAIN: f64 = 0.002;

pub struct Curve {
    pub min: Option<u64>,
    pub max: Option<u64>,
    pub probability: f64,
}

pub struct Red {
    items: VecDeque<Item>,
    curve: Curve,
    /// The curve's, or else the defaults.
    thresholds: (f64, f64),
    ecn: bool,
    frame_time: FineTime,
    average: f64,
    /// When the queue last became empty.
    emptied: Nanos,
    /// The arrivals since the last signal.
    spared: u32,
    random: Random,
}

impl Red {
    pub fn new(curve: Curve, ecn: bool, settings: &WireSettings, seed: u64) -> Self {
        let (items, thresholds, frame_time) = Default::default();
        let random = Random::new(seed);
        let mut red =
            Self { items, curve, thresholds, ecn, frame_time, average: 0.0, emptied: 0, spared: 0, random };
        red.adapt(settings);
        red
    }

    fn update_average(&mut self, now: Nanos) {
        if self.items.is_empty() {
            // As if frames had found it empty all the while.
            let idle = FineTime::from_nanos(now.saturating_sub(self.emptied)).periods(self.frame_time);
            self.average *= libm::exp(idle as f64 * libm::log1p(-GAIN));
            self.emptied = now;
        }
        self.average += GAIN * (self.items.len() as f64 - self.average);
    }
}

impl Discipline for Red {
    fn screen(&mut self, item: Item, ledger: &mut Ledger) -> Option<Item> {
        self.update_average(item.arrived);
        let (min, max) = self.thresholds;
        let spared = core::mem::take(&mut self.spared);
        if self.average < min {
            return Some(item);
        }
        if self.average >= max {
            // Marks have not helped, so this drops (RFC 3168, 7).
            return ledger.signal(Loss::Early, item, false);
        }
        // The chance grows with each arrival that is spared, which spaces the signals evenly.
        let chance = self.curve.probability * (self.average - min) / (max - min);
        if self.random.fraction() * (1.0 - f64::from(spared) * chance) < chance {
            return ledger.signal(Loss::Early, item, self.ecn);
        }
        self.spared = spared.saturating_add(1);
        Some(item)
    }

    fn push(&mut self, item: Item) {
        self.items.push_back(item);
    }

    fn pop(&mut self, now: Nanos, _: &mut Ledger) -> Option<Item> {
        self.emptied = now;
        self.items.pop_front()
    }

    fn evict(&mut self) -> Option<Item> {
        self.items.pop_back()
    }

    fn drain(&mut self) -> Vec<Item> {
        Discipline::drain(&mut self.items)
    }

    /// The default thresholds are those of Linux's tc.
    fn adapt(&mut self, settings: &WireSettings) {
        let limit = match settings.queue {
            QueueLimit::Packets(frames) => frames as f64,
            QueueLimit::Bytes(bytes) => bytes as f64 / FULL_SIZE as f64,
        };
        let (min, max) = (self.curve.min.map(|min| min as f64), self.curve.max.map(|max| max as f64));
        let max = max.or(min.map(|min| 3.0 * min)).unwrap_or(limit / 4.0);
        self.thresholds = (min.unwrap_or(max / 3.0), max);
        self.frame_time = FineTime::per_byte(settings.mean_bps()) * wire_bytes(FULL_SIZE);
    }
}
