//! What ICMPPingSource knows of its requests and their replies.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use click::{MICROSECOND, Nanos};

use crate::support::show;

#[derive(Clone, Copy)]
struct Request {
    sent: Nanos,
    is_answered: bool,
}

/// Round trips are in whole microseconds.
#[derive(Default)]
pub struct PingStatistics {
    /// The latest request with each sequence number, starting at number 1.
    requests: Vec<Request>,
    replies: u64,
    duplicates: u64,
    pub shortest: u64,
    pub longest: u64,
    total: u128,
    total_of_squares: f64,
}

impl PingStatistics {
    /// Requests must come in the order of their numbers, which may wrap.
    pub fn note_request(&mut self, sequence: u16, sent: Nanos) {
        let request = Request { sent, is_answered: false };
        match self.requests.get_mut(usize::from(sequence.wrapping_sub(1))) {
            Some(earlier) => *earlier = request,
            None => self.requests.push(request),
        }
    }

    /// Gives the round trip, unless no request had this number.
    pub fn note_reply(&mut self, sequence: u16, now: Nanos) -> Option<u64> {
        let request = self.requests.get_mut(usize::from(sequence.wrapping_sub(1)))?;
        let trip = now.saturating_sub(request.sent) / MICROSECOND;
        self.duplicates += u64::from(core::mem::replace(&mut request.is_answered, true));
        self.shortest = if self.replies == 0 { trip } else { self.shortest.min(trip) };
        self.longest = self.longest.max(trip);
        self.replies += 1;
        self.total += u128::from(trip);
        self.total_of_squares += trip as f64 * trip as f64;
        Some(trip)
    }

    pub fn mean(&self) -> u64 {
        (self.total / u128::from(self.replies.max(1))) as u64
    }

    /// The last lines of ping(1), after `sent` requests.
    pub fn summary(&self, sent: u64) -> String {
        let Self { replies, duplicates, .. } = *self;
        let mut text = format!("{sent} packets transmitted, {} received", replies - duplicates);
        if duplicates > 0 {
            text += &format!(", +{duplicates} duplicates");
        }
        if sent > 0 {
            // Click's figure, in which duplicates make up for losses twice over.
            let lost = sent as i64 - (replies + duplicates) as i64;
            text += &format!(", {}% packet loss", lost * 100 / sent as i64);
        }
        text.push('\n');
        if replies > 0 {
            let mean = self.mean();
            let deviation = libm::sqrt(self.total_of_squares / replies as f64 - mean as f64 * mean as f64);
            let times = [self.shortest, mean, self.longest, deviation as u64].map(milliseconds);
            text += &format!("rtt min/avg/max/mdev = {}\n", times.join("/"));
        }
        text
    }
}

pub fn milliseconds(microseconds: u64) -> String {
    format!("{}.{:03}", microseconds / 1000, microseconds % 1000)
}

/// `0.0125s`.
pub fn seconds(microseconds: u64) -> String {
    let decimal = format!("{}.{:06}", microseconds / 1_000_000, microseconds % 1_000_000);
    format!("{}s", show::without_trailing_zeros(&decimal))
}
