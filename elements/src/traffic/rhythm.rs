//! Flows that are not steady: mixed sizes, random gaps and pauses.

use click::{Nanos, Random};
use serde::{Deserialize, Serialize};

use crate::link::FineTime;
use crate::support::chance::exponential;

/// Seven small frames, four middling ones and a full one.
const IMIX: [u16; 12] = [64, 594, 64, 64, 594, 64, 1518, 64, 594, 64, 64, 594];

/// Of the Ethernet frames, with their FCS.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Size {
    Fixed(u16),
    /// With no frame smaller than this.
    Imix(u16),
}

impl Size {
    /// That of the packet with this sequence number.
    #[inline]
    pub fn of(self, sequence: u64) -> u16 {
        match self {
            Self::Fixed(size) => size,
            Self::Imix(least) => IMIX[(sequence % IMIX.len() as u64) as usize].max(least),
        }
    }

    /// One round of the sizes that the packets take in turn.
    pub fn round(self) -> impl Iterator<Item = u16> + Clone {
        let len = if matches!(self, Self::Imix(_)) { IMIX.len() } else { 1 };
        (0..len as u64).map(move |sequence| self.of(sequence))
    }

    pub fn largest(self) -> u16 {
        if let Self::Fixed(size) = self { size } else { self.round().max().unwrap_or(0) }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rhythm {
    /// The gaps between packets, and the lengths of the periods, are exponential about their means.
    pub is_random: bool,
    /// How long it sends, and how long it then pauses. It never pauses if either is 0.
    pub on: Nanos,
    pub off: Nanos,
}

/// Keeps a flow to its rhythm.
pub(super) struct Beat {
    rhythm: Rhythm,
    random: Random,
    pause_at: Option<FineTime>,
}

impl Beat {
    pub fn new(rhythm: Rhythm, seed: u64, start: Nanos) -> Self {
        let mut beat = Self { rhythm, random: Random::new(seed), pause_at: None };
        if rhythm.on > 0 && rhythm.off > 0 {
            beat.pause_at = Some(FineTime::from_nanos(start) + beat.vary(FineTime::from_nanos(rhythm.on)));
        }
        beat
    }

    fn vary(&mut self, mean: FineTime) -> FineTime {
        if self.rhythm.is_random { mean.scaled(exponential(&mut self.random)) } else { mean }
    }

    /// When the packet after that of `last` goes. A pause does not count towards the gap.
    pub fn next(&mut self, last: FineTime, mean_gap: FineTime) -> FineTime {
        let mut next = last + self.vary(mean_gap);
        while let Some(pause_at) =
            self.pause_at.filter(|&pause_at| pause_at <= next && next.nanos() < Nanos::MAX)
        {
            let pause = self.vary(FineTime::from_nanos(self.rhythm.off));
            next += pause;
            self.pause_at = Some(pause_at + pause + self.vary(FineTime::from_nanos(self.rhythm.on)));
        }
        next
    }
}
