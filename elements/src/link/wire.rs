//! One direction of a link: a queue, a rate, a delay and loss.

use alloc::boxed::Box;
use alloc::collections::VecDeque;

use click::{Batch, Credit, MICROSECOND, MILLISECOND, Nanos, Packet, Pool, Random, Reason, reason};
use serde::{Deserialize, Serialize};

use super::undecided::Undecided;
use super::{FineTime, pacer, wire_bytes};
use crate::headers::{EthernetHeader, View};

/// The most that frames come out of order. A worker that is behind on the real clock handles at most this much
/// time in one step, and within a step one node's frames can overtake another's.
pub const MAX_DISORDER: Nanos = 20 * MICROSECOND;
/// A worker that is further behind than this gives up the order of events to keep the time.
pub const MAX_BEHIND: Nanos = 500 * MILLISECOND;

/// What may wait for the rate. The frame being sent, and those in flight, do not count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum QueueLimit {
    Packets(u64),
    Bytes(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct WireSettings {
    /// 0 for no limit.
    pub rate_bps: u64,
    pub delay_ns: Nanos,
    pub queue: QueueLimit,
    pub loss: f64,
    pub mtu: usize,
}

impl Default for WireSettings {
    fn default() -> Self {
        Self { rate_bps: 0, delay_ns: 0, queue: QueueLimit::Packets(1000), loss: 0.0, mtu: 1500 }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct WireCounts {
    /// What has been delivered. Bytes count as `size` does, with the FCS.
    pub packets: u64,
    pub bytes: u64,
    lost: u64,
    overflowed: u64,
    oversize: u64,
}

impl WireCounts {
    pub fn drops(&self) -> [(Reason, u64); 3] {
        [(Reason(&"loss"), self.lost), (reason::QUEUE, self.overflowed), (reason::MTU, self.oversize)]
    }
}

/// It works on the frames' due times, not on when it is called. So frames that come late and all at once, after the
/// machine has stalled, meet the queue that they would have met on time.
///
/// The queue is first in, first out, so each frame's fate is known when it arrives, and it needs no event of its own
/// to leave.
pub struct Wire {
    /// Offered, and not yet committed.
    arrivals: Batch,
    /// Committed to a wire with neither rate nor delay.
    ready: Batch,
    /// Waiting or in flight, with the times at which they come out.
    line: VecDeque<(Nanos, Packet)>,
    counts: WireCounts,
    settings: WireSettings,
    /// Of the last frames of `line`: when each starts to be sent, and its size.
    waiting: VecDeque<(Nanos, u64)>,
    waiting_bytes: u64,
    byte_time: FineTime,
    free_at: FineTime,
    last_arrival: Nanos,
    /// Time for which the wire was recently idle, which a frame that comes out of order could have used.
    unused: FineTime,
    /// When the last frame that had to wait is sent. One that was overtaken goes after that, as its own flow may have.
    backlog_end: FineTime,
    /// Set if senders run on other cores, and so offer their frames in no order of time.
    undecided: Option<Box<Undecided>>,
    random: Random,
}

/// A frame's size as users count it: padded to Ethernet's minimum, with the FCS.
#[inline]
pub(super) fn size(frame: &Packet) -> u64 {
    frame.len().max(60) as u64 + 4
}

impl Wire {
    pub fn new(settings: WireSettings, random: Random) -> Self {
        Self {
            arrivals: Batch::default(),
            ready: Batch::default(),
            line: VecDeque::new(),
            counts: WireCounts::default(),
            settings,
            waiting: VecDeque::new(),
            waiting_bytes: 0,
            byte_time: FineTime::per_byte(settings.rate_bps),
            free_at: FineTime::ZERO,
            last_arrival: 0,
            unused: FineTime::ZERO,
            backlog_end: FineTime::ZERO,
            undecided: None,
            random,
        }
    }

    /// Has frames wait for their place in the queue until the wire needs them, so that one which is offered late
    /// can still go before them.
    pub fn await_stragglers(&mut self) {
        self.undecided = Some(Box::default());
    }

    pub fn settings(&self) -> WireSettings {
        self.settings
    }

    pub fn counts(&self) -> WireCounts {
        self.counts
    }

    /// How many frames are waiting or in flight.
    pub fn held(&self) -> usize {
        self.ready.len() + self.line.len() + self.undecided.as_ref().map_or(0, |frames| frames.len())
    }

    /// How many frames have a place in the queue.
    pub fn queued(&self) -> usize {
        self.waiting.len()
    }

    /// Frames in flight keep their times. Those that wait are kept too, and go at the new rate and delay.
    pub fn configure(&mut self, settings: WireSettings, now: Nanos) {
        self.settings = settings;
        self.byte_time = FineTime::per_byte(settings.rate_bps);
        self.forget_started(now);
        let Some(&(next_start, _)) = self.waiting.front() else { return };
        let requeued = self.line.split_off(self.line.len().saturating_sub(self.waiting.len()));
        self.waiting.clear();
        self.waiting_bytes = 0;
        self.free_at = FineTime::from_nanos(next_start);
        for (_, frame) in requeued {
            self.enqueue(frame, now);
        }
    }

    /// Takes `batch`, none of which arrives before `earliest`. Nothing happens to it until `commit`.
    #[inline]
    pub fn offer(&mut self, batch: &mut Batch, earliest: Nanos, pool: &mut Pool) {
        let longest = self.settings.mtu.saturating_add(EthernetHeader::LEN);
        let mut any_long = false;
        for frame in batch.iter_mut() {
            frame.set_due(frame.due().max(earliest));
            any_long |= frame.len() > longest;
        }
        if any_long {
            self.drop_oversize(batch, longest, pool);
        }
        self.arrivals.append(batch);
    }

    #[cold]
    fn drop_oversize(&mut self, batch: &mut Batch, longest: usize, pool: &mut Pool) {
        let is_tagged = |frame: &Packet| {
            EthernetHeader::view(frame.data()).is_some_and(|header| header.ethertype == EthernetHeader::VLAN)
        };
        for frame in batch.extract(|frame| frame.len() > longest + if is_tagged(frame) { 4 } else { 0 }) {
            self.counts.oversize += 1;
            pool.free(frame);
        }
    }

    /// Decides the fate of all that was offered, in the order of its due times. Frames that were `credited` are not
    /// held to the queue's limit.
    #[inline]
    pub fn commit(&mut self, credited: bool, pool: &mut Pool) {
        if self.settings.rate_bps == 0 && self.settings.delay_ns == 0 && self.line.is_empty() {
            self.ready.append(&mut self.arrivals);
        } else {
            self.admit_arrivals(credited, pool);
        }
    }

    fn admit_arrivals(&mut self, credited: bool, pool: &mut Pool) {
        let mut arrivals = core::mem::take(&mut self.arrivals);
        if !arrivals.is_sorted_by_key(Packet::due) {
            arrivals.sort_by_key(Packet::due);
        }
        for frame in arrivals.drain() {
            match &mut self.undecided {
                // The next frame that comes out brings a call of `take`, which decides.
                Some(undecided) if !credited && !self.line.is_empty() => undecided.insert(frame),
                _ => self.decide(frame, credited, pool),
            }
        }
        self.arrivals = arrivals;
    }

    #[inline]
    fn decide(&mut self, frame: Packet, credited: bool, pool: &mut Pool) {
        if self.settings.rate_bps == 0 {
            self.launch(frame.due(), frame);
        } else if let Some(refused) = self.admit(frame, credited) {
            self.counts.overflowed += 1;
            pool.free(refused);
        }
    }

    /// Afterwards either no frame is undecided, or the wire is busy beyond `now`.
    fn decide_what_is_needed(&mut self, now: Nanos, pool: &mut Pool) {
        while let Some(undecided) = &mut self.undecided
            && let Some(frame) =
                undecided.next(now, self.free_at.nanos() <= now || self.settings.rate_bps == 0)
        {
            self.decide(frame, false, pool);
        }
    }

    /// Gives the frame back if the queue is full.
    #[inline]
    fn admit(&mut self, frame: Packet, credited: bool) -> Option<Packet> {
        let length = self.byte_time * wire_bytes(size(&frame));
        if frame.due() < self.last_arrival && self.unused >= length {
            self.fit_in(frame, length);
            return None;
        }
        self.last_arrival = self.last_arrival.max(frame.due());
        self.forget_started(self.last_arrival);
        let is_full = match self.settings.queue {
            QueueLimit::Packets(limit) => self.waiting.len() as u64 >= limit,
            QueueLimit::Bytes(limit) => self.waiting_bytes + size(&frame) > limit,
        };
        if is_full && !credited && self.free_at.nanos() > self.last_arrival {
            return Some(frame);
        }
        self.enqueue(frame, self.last_arrival);
        None
    }

    /// Sends a frame that was overtaken in the time that the wire was idle. It comes out after those that overtook it,
    /// but with the due time that it should have had, so that the next wire does not take such frames for a burst.
    fn fit_in(&mut self, mut frame: Packet, length: FineTime) {
        self.unused = self.unused - length;
        let arrival = FineTime::from_nanos(frame.due());
        let sent = arrival.max(self.backlog_end) + length;
        if arrival < self.backlog_end {
            self.backlog_end = sent;
        }
        frame.set_due(sent.nanos().saturating_add(self.settings.delay_ns));
        self.line.push_back((frame.due().max(self.last_out()), frame));
    }

    #[inline]
    fn forget_started(&mut self, now: Nanos) {
        while let Some(&(_, size)) = self.waiting.front().filter(|&&(start, _)| start <= now) {
            self.waiting.pop_front();
            self.waiting_bytes -= size;
        }
    }

    #[inline]
    fn enqueue(&mut self, frame: Packet, arrival: Nanos) {
        let start = self.free_at.max(FineTime::from_nanos(arrival));
        self.unused = (self.unused + (start - self.free_at)).min(FineTime::from_nanos(MAX_DISORDER));
        self.free_at = start + self.byte_time * wire_bytes(size(&frame));
        if start.nanos() > arrival {
            self.waiting.push_back((start.nanos(), size(&frame)));
            self.waiting_bytes += size(&frame);
            self.backlog_end = self.free_at;
        }
        self.launch(self.free_at.nanos(), frame);
    }

    /// Puts a frame in flight at time `sent`. It never overtakes.
    #[inline]
    fn launch(&mut self, sent: Nanos, mut frame: Packet) {
        frame.set_due(sent.saturating_add(self.settings.delay_ns).max(self.last_out()));
        self.line.push_back((frame.due(), frame));
    }

    #[inline]
    fn last_out(&self) -> Nanos {
        self.line.back().map_or(0, |&(out, _)| out)
    }

    /// How many frames of any size can start by `now`, if they are there from `earliest` on.
    pub fn credit(&self, earliest: Nanos, now: Nanos) -> Credit {
        pacer::credit(self.free_at, self.byte_time, self.settings.mtu, earliest, now)
    }

    /// When the next frame comes out.
    #[inline]
    pub fn next_due(&self) -> Option<Nanos> {
        self.ready.first().map(Packet::due).or_else(|| self.line.front().map(|&(due, _)| due))
    }

    /// Moves the frames that have come out by `now` to the empty `batch`, apart from those that are lost. Returns the
    /// earliest of their due times.
    #[inline]
    pub fn take(&mut self, now: Nanos, batch: &mut Batch, pool: &mut Pool) -> Option<Nanos> {
        batch.append(&mut self.ready);
        if self.undecided.is_some() {
            self.decide_what_is_needed(now, pool);
        }
        while self.line.front().is_some_and(|&(out, _)| out <= now) {
            batch.extend(self.line.pop_front().map(|(_, frame)| frame));
        }
        if self.settings.loss > 0.0 {
            for frame in batch.extract(|_| self.random.chance(self.settings.loss)) {
                self.counts.lost += 1;
                pool.free(frame);
            }
        }
        self.counts.packets += batch.len() as u64;
        let (bytes, earliest) = batch.iter().fold((0, Nanos::MAX), |(bytes, earliest), frame| {
            (bytes + size(frame), earliest.min(frame.due()))
        });
        self.counts.bytes += bytes;
        (!batch.is_empty()).then_some(earliest)
    }
}
