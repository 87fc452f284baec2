//! Percentiles of times, in bounded memory.

use alloc::vec::Vec;

use click::Nanos;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

/// Each doubling has 64 buckets, so a bucket is at most 1.6% wide.
const PRECISION: u32 = 6;

/// A percentile is the mean of its bucket, so it is exact where the times agree.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Histogram {
    /// The number of the first of `buckets`.
    #[serde(deserialize_with = "bucket_number")]
    first: usize,
    /// The count and the sum of each.
    buckets: Vec<(u64, f64)>,
    range: Option<(Nanos, Nanos)>,
}

/// A guest's report is not trusted, and merging makes room for every bucket up to this one.
fn bucket_number<'de, D: Deserializer<'de>>(input: D) -> Result<usize, D::Error> {
    let number = usize::deserialize(input)?;
    if number < 64 << PRECISION { Ok(number) } else { Err(D::Error::custom("there is no such bucket")) }
}

/// How many of a time's low bits its bucket leaves out.
#[inline]
fn shift_of(time: Nanos) -> u32 {
    (time | 1 << PRECISION).ilog2() - PRECISION
}

#[inline]
fn bucket_of(time: Nanos) -> usize {
    ((shift_of(time) as usize) << PRECISION) + (time >> shift_of(time)) as usize
}

impl Histogram {
    #[inline]
    pub fn record(&mut self, time: Nanos, count: u64) {
        self.add(bucket_of(time), count, time as f64 * count as f64);
        self.cover(time, time);
    }

    /// Times that follow each other are mostly of one bucket, which then is changed once for all of them.
    #[inline]
    pub fn record_all(&mut self, mut times: impl Iterator<Item = Nanos>) {
        let mut next = times.next();
        while let Some(first) = next {
            let shift = shift_of(first);
            let (mut count, mut sum, mut least, mut most) = (1, first, first, first);
            next = times.find(|&time| {
                let is_other = (time ^ first) >> shift != 0;
                if !is_other {
                    (count, sum) = (count + 1, sum.saturating_add(time));
                    (least, most) = (least.min(time), most.max(time));
                }
                is_other
            });
            self.add(bucket_of(first), count, sum as f64);
            self.cover(least, most);
        }
    }

    pub fn merge(&mut self, other: &Self) {
        for (&(count, sum), number) in other.buckets.iter().zip(other.first..) {
            self.add(number, count, sum);
        }
        if let Some((min, max)) = other.range {
            self.cover(min, max);
        }
    }

    #[inline]
    fn add(&mut self, number: usize, count: u64, sum: f64) {
        if number.wrapping_sub(self.first) >= self.buckets.len() {
            self.reach(number);
        }
        let bucket = &mut self.buckets[number - self.first];
        *bucket = (bucket.0 + count, bucket.1 + sum);
    }

    #[cold]
    fn reach(&mut self, number: usize) {
        if self.buckets.is_empty() {
            self.first = number;
        }
        self.buckets.splice(..0, (number..self.first).map(|_| (0, 0.0)));
        self.first = self.first.min(number);
        self.buckets.resize(self.buckets.len().max(number - self.first + 1), (0, 0.0));
    }

    #[inline]
    fn cover(&mut self, low: Nanos, high: Nanos) {
        let (min, max) = self.range.get_or_insert((low, high));
        (*min, *max) = (low.min(*min), high.max(*max));
    }

    /// A guest's report may hold any counts.
    fn count(&self) -> u64 {
        self.buckets.iter().fold(0, |total, &(count, _)| total.saturating_add(count))
    }

    /// How many times it holds, and their sum.
    pub fn total(&self) -> (u64, f64) {
        (self.count(), self.buckets.iter().map(|&(_, sum)| sum).sum())
    }

    /// The least and the greatest time.
    pub fn range(&self) -> Option<(Nanos, Nanos)> {
        self.range
    }

    pub fn mean(&self) -> Option<f64> {
        self.range.map(|_| self.total().1 / self.count() as f64)
    }

    /// The time that `percent` of the samples do not exceed.
    pub fn percentile(&self, percent: u64) -> Option<f64> {
        let rank = (self.count() * percent).div_ceil(100).max(1);
        let mut seen = 0;
        let &(count, sum) = self.buckets.iter().find(|&&(count, _)| {
            seen += count;
            seen >= rank
        })?;
        Some(sum / count as f64)
    }
}
