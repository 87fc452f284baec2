//! What befalls frames on a wire, apart from plain loss: bursts of loss, bit errors, damage and copies.

use click::{Batch, Packet, Pool, Random, derive_seed};

use super::counts::{Loss, WireCounts};
use super::{WireSettings, size};

/// Each effect has a random stream of its own, so that changing one leaves the others' choices as they were.
pub(super) struct Noise {
    bursts: Random,
    is_bad: bool,
    bit_errors: Random,
    damage: Random,
    copies: Random,
}

impl Noise {
    pub fn is_wanted(settings: &WireSettings) -> bool {
        settings.burst_loss.is_some() || settings.ber + settings.corrupt + settings.duplicate > 0.0
    }

    pub fn new(seed: u64) -> Self {
        let stream = |name| Random::new(derive_seed(seed, name));
        Self {
            bursts: stream("burst_loss"),
            is_bad: false,
            bit_errors: stream("ber"),
            damage: stream("corrupt"),
            copies: stream("duplicate"),
        }
    }

    /// As in netem, a copy comes before the queue, and takes its own share of the rate.
    pub fn duplicate(&mut self, settings: &WireSettings, frames: &mut Batch, pool: &mut Pool) {
        if settings.duplicate == 0.0 {
            return;
        }
        let mut originals = pool.batch();
        originals.append(frames);
        for frame in originals.drain() {
            let copy = self.copies.chance(settings.duplicate).then(|| pool.duplicate(&frame)).flatten();
            frames.push(frame);
            frames.extend(copy);
        }
        pool.recycle(originals);
    }

    /// Removes and damages some of the frames that come out of the wire.
    pub fn strike(
        &mut self,
        settings: &WireSettings,
        frames: &mut Batch,
        counts: &mut WireCounts,
        pool: &mut Pool,
    ) {
        if let Some(model) = settings.burst_loss {
            let is_lost = |_: &mut Packet| {
                self.is_bad ^= self.bursts.chance(if self.is_bad { model.r } else { model.p });
                self.bursts.chance(if self.is_bad { model.bad } else { model.good })
            };
            frames.extract(is_lost).for_each(|frame| counts.lose(Loss::Burst, frame, pool));
        }
        if settings.ber > 0.0 {
            let log_of_sound_bit = libm::log1p(-settings.ber);
            let is_lost = |frame: &mut Packet| {
                !self.bit_errors.chance(libm::exp((8 * size(frame)) as f64 * log_of_sound_bit))
            };
            frames.extract(is_lost).for_each(|frame| counts.lose(Loss::BitError, frame, pool));
        }
        if settings.corrupt > 0.0 {
            for frame in frames.iter_mut() {
                if self.damage.chance(settings.corrupt)
                    && let Some(bit) = self.damage.next_u64().checked_rem(8 * frame.len() as u64)
                {
                    frame.data_mut()[bit as usize / 8] ^= 1 << (bit % 8);
                }
            }
        }
    }
}
