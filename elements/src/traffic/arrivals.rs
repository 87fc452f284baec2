//! What a sink knows of one flow.

use alloc::collections::{BTreeMap, VecDeque};
use alloc::vec::Vec;
use core::net::IpAddr;

use click::Nanos;
use serde::{Deserialize, Serialize};

use super::{Histogram, Progress};

/// A packet from before this many gaps ago counts as a duplicate.
const MAX_GAPS: usize = 1 << 14;
const MAX_ADDRESSES: usize = 1 << 16;

/// The ICMP errors of one kind from one address.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct IcmpErrors {
    pub from: IpAddr,
    /// The time to live ran out. Any other error is a refusal.
    pub is_expired: bool,
    pub count: u64,
    /// Of the first.
    pub round_trip: Nanos,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Arrivals {
    /// Duplicates are not counted here, nor in any figure but their own.
    pub received: u64,
    /// As a link's rate counts them; for TCP, those of the stream.
    pub bytes: u64,
    /// Those that came after a later one.
    pub reordered: u64,
    pub duplicated: u64,
    /// The time of the first arrival, and how many came at that very time.
    pub first: Nanos,
    pub at_first: u64,
    pub last: Nanos,
    pub longest_silence: Nanos,
    /// When the earliest and the latest of them were sent.
    pub first_sent: Nanos,
    pub last_sent: Nanos,
    pub latency: Histogram,
    pub sources: BTreeMap<IpAddr, u64>,
    pub errors: Vec<IcmpErrors>,
    /// One past the highest sequence number so far.
    next: u64,
    /// The ranges below `next` that have not arrived, in order.
    gaps: VecDeque<(u64, u64)>,
}

impl Arrivals {
    pub fn progress(&self) -> Progress {
        Progress { sent: 0, received: self.received, bytes: self.bytes, latencies: self.latency.total() }
    }

    /// Whether the packet with this sequence number has arrived.
    pub fn has(&self, sequence: u64) -> bool {
        sequence < self.next && self.gap_of(sequence).is_none()
    }

    fn gap_of(&self, sequence: u64) -> Option<usize> {
        let index = self.gaps.partition_point(|&(_, end)| end <= sequence);
        self.gaps.get(index).is_some_and(|&(start, _)| start <= sequence).then_some(index)
    }

    /// Notes a packet's sequence number, of which it carries only the low half. Returns whether it is new.
    #[inline]
    pub(super) fn is_new(&mut self, low_sequence: u32) -> bool {
        if low_sequence == self.next as u32 {
            self.next += 1;
        } else if !self.arrive_out_of_turn(low_sequence) {
            self.duplicated += 1;
            return false;
        }
        true
    }

    /// Counts new packets that have arrived together, by the times at which they were sent.
    #[inline]
    pub(super) fn arrive(&mut self, sent: &[Nanos], now: Nanos) {
        let Some(&one) = sent.first() else { return };
        if self.received == 0 {
            (self.first, self.last, self.first_sent) = (now, now, one);
        }
        (self.first_sent, self.last_sent) =
            sent.iter().fold((self.first_sent, self.last_sent), |(first, last), &time| {
                (first.min(time), last.max(time))
            });
        self.received += sent.len() as u64;
        self.at_first += if now == self.first { sent.len() as u64 } else { 0 };
        self.longest_silence = self.longest_silence.max(now.saturating_sub(self.last));
        self.last = now;
        self.latency.record_all(sent.iter().map(|&time| now.saturating_sub(time)));
    }

    #[cold]
    fn arrive_out_of_turn(&mut self, low_sequence: u32) -> bool {
        let ahead = low_sequence.wrapping_sub(self.next as u32) as i32;
        let sequence = self.next.checked_add_signed(ahead.into()).unwrap_or(low_sequence.into());
        if sequence > self.next {
            self.gaps.push_back((self.next, sequence));
            self.next = sequence + 1;
        } else {
            let Some(index) = self.gap_of(sequence) else { return false };
            let (start, end) = self.gaps.remove(index).unwrap_or_default();
            for part in
                [(sequence + 1, end), (start, sequence)].into_iter().filter(|(start, end)| start < end)
            {
                self.gaps.insert(index, part);
            }
            self.reordered += 1;
        }
        if self.gaps.len() > MAX_GAPS {
            self.gaps.pop_front();
        }
        true
    }

    pub(super) fn count_source(&mut self, source: IpAddr, packets: u64) {
        if packets > 0 && (self.sources.len() < MAX_ADDRESSES || self.sources.contains_key(&source)) {
            *self.sources.entry(source).or_default() += packets;
        }
    }

    pub(super) fn count_error(&mut self, error: IcmpErrors) {
        let key = |error: &IcmpErrors| (error.from, error.is_expired);
        match self.errors.binary_search_by_key(&key(&error), key) {
            Ok(found) => self.errors[found].count += error.count,
            Err(place) if self.errors.len() < MAX_ADDRESSES => self.errors.insert(place, error),
            Err(_) => {}
        }
    }
}
