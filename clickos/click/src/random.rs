//! Seeded random streams. The generator and the derivation are fixed, so that a seed keeps its meaning.

use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::{RngCore, SeedableRng};

/// The seed of the stream called `name` under `seed`: FNV-1a over both.
pub fn derive_seed(seed: u64, name: &str) -> u64 {
    let bytes = seed.to_le_bytes().into_iter().chain(name.bytes());
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

/// Spreads every bit of `value` over the result.
#[inline]
pub fn scramble(value: u64) -> u64 {
    let product = u128::from(value) * 0x9e37_79b9_7f4a_7c15;
    product as u64 ^ (product >> 64) as u64
}

/// The lot of the contender with `seed`, for a tie at time `now`. A fixed order would let one of two equal flows take
/// every place in a queue. No state is kept, so other contenders change nothing.
#[inline]
pub fn lot(seed: u64, now: crate::Nanos) -> u64 {
    scramble(seed ^ scramble(now))
}

/// A xoshiro256++ stream.
#[derive(Clone, Debug)]
pub struct Random(Xoshiro256PlusPlus);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(seed))
    }

    #[inline]
    pub fn next_u64(&mut self) -> u64 {
        self.0.next_u64()
    }

    /// A number above 0, and at most 1.
    #[inline]
    pub fn fraction(&mut self) -> f64 {
        ((self.next_u64() >> 11) + 1) as f64 / (1u64 << 53) as f64
    }

    /// True with the given probability.
    #[inline]
    pub fn chance(&mut self, probability: f64) -> bool {
        ((self.next_u64() >> 11) as f64) < probability * (1u64 << 53) as f64
    }
}

/// The sequence of the GNU C library's `random`, from which Click draws: each word is the sum of the 31st and the
/// 3rd before it.
#[derive(Clone, Debug)]
pub struct LibcRandom {
    words: [u32; 31],
    oldest: usize,
}

impl LibcRandom {
    pub fn new(seed: u32) -> Self {
        let next = |&word: &i64| Some((word * 16807).rem_euclid(i32::MAX.into()));
        let mut start = core::iter::successors(Some(i64::from(seed.max(1) as i32)), next);
        let mut random =
            Self { words: core::array::from_fn(|_| start.next().unwrap_or(0) as u32), oldest: 3 };
        for _ in 0..310 {
            random.draw();
        }
        random
    }

    /// A number below 2^31.
    pub fn draw(&mut self) -> u32 {
        let word = self.words[self.oldest].wrapping_add(self.words[(self.oldest + 28) % 31]);
        self.words[self.oldest] = word;
        self.oldest = (self.oldest + 1) % 31;
        word >> 1
    }
}
