//! A first-in, first-out queue before a steady rate. Each frame's fate is known when it arrives, so only times are kept.

use alloc::collections::VecDeque;

use click::{Nanos, Packet};

use super::{FineTime, MAX_DISORDER, MAX_SKEW, QueueLimit, size, wire_bytes};

pub(super) enum Fate {
    /// It is all sent at this time.
    Sent(Nanos),
    /// The same for a frame that was overtaken, and uses time in which the wire was idle.
    FitsIn(Nanos),
    Refused,
}

#[derive(Default)]
pub(super) struct Fifo {
    pub free_at: FineTime,
    byte_time: FineTime,
    /// The last frame's size, and how long that takes to send.
    last_length: (u64, FineTime),
    last_arrival: Nanos,
    /// When each frame that waits starts to be sent, and its size.
    waiting: VecDeque<(Nanos, u64)>,
    waiting_bytes: u64,
    /// Time for which the wire was recently idle, which a frame that comes out of order could have used.
    unused: FineTime,
    /// When the last frame that had to wait is sent. No later one goes before that, as its own flow may have waited.
    backlog_end: FineTime,
}

impl Fifo {
    pub fn set_rate(&mut self, bps: u64) {
        (self.byte_time, self.last_length) = (FineTime::per_byte(bps), Default::default());
    }

    pub fn byte_time(&self) -> FineTime {
        self.byte_time
    }

    /// How many frames have a place in the queue at `now`.
    pub fn queued(&self, now: Nanos) -> usize {
        self.waiting.len() - self.waiting.partition_point(|&(start, _)| start <= now)
    }

    /// Forgets the frames that have not started by `now`, and returns how many they are.
    pub fn cancel_waiting(&mut self, now: Nanos) -> usize {
        self.forget_started(now);
        let Some(&(next_start, _)) = self.waiting.front() else { return 0 };
        (self.waiting_bytes, self.free_at) = (0, FineTime::from_nanos(next_start));
        self.backlog_end = self.backlog_end.min(self.free_at);
        self.waiting.drain(..).len()
    }

    /// Breaks off the frame that is being sent.
    pub fn cut(&mut self, now: Nanos) {
        self.free_at = self.free_at.min(FineTime::from_nanos(now));
        self.backlog_end = self.backlog_end.min(self.free_at);
    }

    #[inline(always)]
    fn length(&mut self, size: u64) -> FineTime {
        if size != self.last_length.0 {
            self.last_length = (size, self.byte_time * wire_bytes(size));
        }
        self.last_length.1
    }

    /// Takes the first of `frames`, as many as find the wire free, and returns how many. `launch` learns when each is
    /// sent. It does what `admit` would, with less to keep up for each frame.
    #[inline(always)]
    pub fn send_at_once(
        &mut self,
        frames: &mut [Packet],
        mut launch: impl FnMut(&mut Packet, Nanos),
    ) -> usize {
        let Some(first) =
            frames.first().filter(|first| first.due() >= self.last_arrival.max(self.backlog_end.nanos()))
        else {
            return 0;
        };
        let (frame_size, mut free_at, mut arrival) = (size(first), self.free_at, first.due());
        let (length, mut count) = (self.length(frame_size), 0);
        for frame in frames {
            if frame.due() < free_at.nanos() || size(frame) != frame_size {
                break;
            }
            arrival = frame.due();
            free_at =
                if arrival > free_at.nanos() { FineTime::from_nanos(arrival) } else { free_at } + length;
            launch(frame, free_at.nanos());
            count += 1;
        }
        if count > 0 {
            self.bank(free_at - self.free_at - if count == 1 { length } else { length * count as u64 });
            (self.free_at, self.last_arrival) = (free_at, arrival);
            self.forget_started(arrival);
        }
        count
    }

    /// Without a `limit`, no frame is refused.
    #[inline(always)]
    pub fn admit(&mut self, frame: &Packet, limit: Option<QueueLimit>) -> Fate {
        let length = self.length(size(frame));
        if frame.due() <= self.last_arrival && length <= self.unused.min(FineTime::from_nanos(MAX_DISORDER)) {
            if frame.is_held_up() {
                return Fate::Sent(self.tag_along(length));
            }
            if frame.due() < self.last_arrival {
                return Fate::FitsIn(self.fit_in(frame.due(), length));
            }
        }
        self.last_arrival = self.last_arrival.max(frame.due());
        self.forget_started(self.last_arrival);
        let is_full = match limit {
            Some(QueueLimit::Packets(limit)) => self.waiting.len() as u64 >= limit,
            Some(QueueLimit::Bytes(limit)) => self.waiting_bytes + size(frame) > limit,
            None => false,
        };
        if is_full && self.free_at.nanos() > self.last_arrival {
            return Fate::Refused;
        }
        Fate::Sent(self.enqueue(frame, self.last_arrival))
    }

    /// A frame that was held up leaves with the last one before it, in time that the wire was idle for meanwhile.
    #[cold]
    fn tag_along(&mut self, length: FineTime) -> Nanos {
        (self.unused, self.backlog_end) = (self.unused - length, self.backlog_end.max(self.free_at));
        self.backlog_end.nanos()
    }

    fn fit_in(&mut self, arrival: Nanos, length: FineTime) -> Nanos {
        self.unused = self.unused - length;
        let arrival = FineTime::from_nanos(arrival);
        let sent = arrival.max(self.backlog_end) + length;
        if arrival < self.backlog_end {
            self.backlog_end = sent;
        }
        sent.nanos()
    }

    #[inline(always)]
    fn forget_started(&mut self, now: Nanos) {
        while let Some(&(_, size)) = self.waiting.front().filter(|&&(start, _)| start <= now) {
            self.waiting.pop_front();
            self.waiting_bytes -= size;
        }
    }

    #[inline(always)]
    fn bank(&mut self, idle: FineTime) {
        self.unused = (self.unused + idle).min(FineTime::from_nanos(MAX_SKEW));
    }

    /// Returns when the frame is all sent.
    #[inline(always)]
    pub fn enqueue(&mut self, frame: &Packet, arrival: Nanos) -> Nanos {
        if arrival > self.free_at.nanos() {
            self.bank(FineTime::from_nanos(arrival) - self.free_at);
            self.free_at = FineTime::from_nanos(arrival);
        }
        let (start, length) = (self.free_at.nanos(), self.length(size(frame)));
        self.free_at += length;
        if start > arrival {
            self.waiting.push_back((start, size(frame)));
            self.waiting_bytes += size(frame);
        }
        if start > frame.due() {
            self.backlog_end = self.backlog_end.max(self.free_at);
        }
        self.free_at.max(self.backlog_end).nanos()
    }
}
