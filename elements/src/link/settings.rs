//! What one direction of a link does to frames.

use alloc::string::String;
use alloc::sync::Arc;
use alloc::vec::Vec;

use click::{IpPrefix, MILLISECOND, Nanos};
use serde::{Deserialize, Serialize};

use super::wire_bytes;

/// A frame that is full at the usual MTU.
pub(super) const FULL_SIZE: u64 = 1518;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct WireSettings {
    /// 0 for no limit.
    pub rate_bps: u64,
    pub delay_ns: Nanos,
    pub queue: QueueLimit,
    pub loss: f64,
    pub mtu: usize,
    pub jitter_ns: Nanos,
    pub distribution: Distribution,
    pub burst_loss: Option<BurstLoss>,
    pub ber: f64,
    pub duplicate: f64,
    /// The part of the frames that skips the delay.
    pub reorder: f64,
    pub corrupt: f64,
    pub phantom_bps: u64,
    pub qdisc: Qdisc,
    /// It takes the place of the rate.
    pub trace: Option<Trace>,
}

impl Default for WireSettings {
    fn default() -> Self {
        Self {
            rate_bps: 0,
            delay_ns: 0,
            queue: QueueLimit::Packets(1000),
            loss: 0.0,
            mtu: 1500,
            jitter_ns: 0,
            distribution: Distribution::Uniform,
            burst_loss: None,
            ber: 0.0,
            duplicate: 0.0,
            reorder: 0.0,
            corrupt: 0.0,
            phantom_bps: 0,
            qdisc: Qdisc::Fifo,
            trace: None,
        }
    }
}

impl WireSettings {
    /// The rate, or a trace's mean rate for full frames. 0 is no limit.
    pub fn mean_bps(&self) -> u64 {
        self.trace.as_ref().map_or(self.rate_bps, |trace| {
            let bits = 8 * wire_bytes(FULL_SIZE) * trace.times_ms.len() as u64;
            (bits * 1000 / trace.period_ms()).max(1)
        })
    }
}

/// What may wait for the rate. The frame being sent, and those in flight, do not count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum QueueLimit {
    Packets(u64),
    Bytes(u64),
}

/// Of jitter. Each has a mean of 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Distribution {
    Uniform,
    Normal,
    Pareto,
}

/// The Gilbert-Elliott model. Before each frame the good state turns bad with probability `p`, and the bad state
/// good with `r`. The other two are each state's loss.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct BurstLoss {
    pub p: f64,
    pub r: f64,
    pub bad: f64,
    pub good: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Qdisc {
    Fifo,
    /// The thresholds are in frames, and by default follow the queue's limit.
    Red {
        min: Option<u64>,
        max: Option<u64>,
        probability: f64,
        ecn: bool,
    },
    Codel(CodelSettings),
    FqCodel(CodelSettings),
    Wf2q {
        weights: Vec<Weight>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct CodelSettings {
    pub target_ns: Nanos,
    pub interval_ns: Nanos,
    pub ecn: bool,
}

/// A class of WF2Q+: the packets from or to a port, or any of some prefixes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Weight {
    /// As the user wrote it.
    pub of: String,
    pub weight: u32,
    pub port: Option<u16>,
    pub prefixes: Vec<IpPrefix>,
}

/// Mahimahi's format: at each of the times the link can carry one full frame, and after the last they repeat.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trace {
    pub file: String,
    /// In order, and the last is above 0.
    #[serde(skip_serializing)]
    pub times_ms: Arc<[u32]>,
}

impl Trace {
    fn period_ms(&self) -> u64 {
        self.times_ms.last().map_or(1, |&last| last.max(1).into())
    }

    /// When a chance to deliver comes, counted through all repeats.
    pub(super) fn time_of(&self, chance: u64) -> Nanos {
        let count = self.times_ms.len() as u64;
        let within = u64::from(self.times_ms[(chance % count) as usize]);
        (chance / count * self.period_ms() + within).saturating_mul(MILLISECOND)
    }

    /// The first chance that is not before `time`.
    pub(super) fn chance_from(&self, time: Nanos) -> u64 {
        let millisecond = time.div_ceil(MILLISECOND);
        // A time at the very end of a repeat belongs to that one.
        let repeats = millisecond.saturating_sub(1) / self.period_ms();
        let within = millisecond - repeats * self.period_ms();
        let before = self.times_ms.partition_point(|&time| u64::from(time) < within);
        repeats * self.times_ms.len() as u64 + before as u64
    }
}
