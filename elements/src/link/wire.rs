//! One direction of a link: a queue, a rate, a delay and loss.

use alloc::boxed::Box;
use alloc::collections::VecDeque;
use alloc::vec::Vec;

use click::{Batch, Credit, MICROSECOND, MILLISECOND, Nanos, Packet, Pool, Random};

use super::counts::{Loss, WireCounts};
use super::noise::Noise;
use super::queue::Item;
use super::server::Server;
use super::undecided::Undecided;
use super::{FineTime, QueueLimit, WireSettings, pacer, size, wire_bytes};
use crate::headers::{EthernetHeader, View};

/// The most that frames come out of order. A worker that is behind on the real clock handles at most this much
/// time in one step, and within a step one node's frames can overtake another's.
pub const MAX_DISORDER: Nanos = 20 * MICROSECOND;
/// A worker that is further behind than this gives up the order of events to keep the time.
pub const MAX_BEHIND: Nanos = 500 * MILLISECOND;

/// It works on the frames' due times, not on when it is called. So frames that come late and all at once, after the
/// machine has stalled, meet the queue that they would have met on time.
///
/// On most links the queue is first in, first out, and the rate and delay are steady. Each frame's fate is then known
/// when it arrives, and it needs no event of its own to leave. The other links have a [`Server`].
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
    server: Option<Box<Server>>,
    noise: Option<Box<Noise>>,
    is_down: bool,
    /// It is up, and has neither rate nor delay, nor a server or noise.
    is_plain: bool,
    seed: u64,
    random: Random,
}

impl Wire {
    pub fn new(settings: WireSettings, seed: u64, now: Nanos) -> Self {
        let mut wire = Self {
            arrivals: Batch::default(),
            ready: Batch::default(),
            line: VecDeque::new(),
            counts: WireCounts::default(),
            waiting: VecDeque::new(),
            waiting_bytes: 0,
            byte_time: FineTime::ZERO,
            free_at: FineTime::ZERO,
            last_arrival: 0,
            unused: FineTime::ZERO,
            backlog_end: FineTime::ZERO,
            undecided: None,
            server: None,
            noise: None,
            is_down: false,
            is_plain: false,
            seed,
            random: Random::new(seed),
            settings,
        };
        wire.equip(now);
        wire
    }

    /// Adds the parts that the settings need.
    fn equip(&mut self, now: Nanos) {
        self.byte_time = FineTime::per_byte(self.settings.rate_bps);
        if self.server.is_none() && Server::is_wanted(&self.settings) {
            self.server = Some(Box::new(Server::new(&self.settings, self.seed, self.free_at, now)));
        }
        if self.noise.is_none() && Noise::is_wanted(&self.settings) {
            self.noise = Some(Box::new(Noise::new(self.seed)));
        }
        let is_immediate = self.settings.rate_bps == 0 && self.settings.delay_ns == 0;
        self.is_plain = is_immediate && !self.is_down && self.server.is_none() && self.noise.is_none();
    }

    /// Has frames wait for their place in the queue until the wire needs them, so that one which is offered late
    /// can still go before them.
    pub fn await_stragglers(&mut self) {
        self.undecided = Some(Box::default());
    }

    pub fn settings(&self) -> &WireSettings {
        &self.settings
    }

    pub fn counts(&self) -> WireCounts {
        self.counts
    }

    /// How many frames are waiting or in flight.
    pub fn held(&self) -> usize {
        self.ready.len() + self.line.len() + self.undecided_frames() + self.served_frames()
    }

    /// How many frames have a place in the queue at `now`.
    pub fn queued(&self, now: Nanos) -> usize {
        self.waiting.len() - self.waiting.partition_point(|&(start, _)| start <= now) + self.served_frames()
    }

    fn undecided_frames(&self) -> usize {
        self.undecided.as_ref().map_or(0, |frames| frames.len())
    }

    fn served_frames(&self) -> usize {
        self.server.as_ref().map_or(0, |server| server.backlog.frames())
    }

    pub fn is_down(&self) -> bool {
        self.is_down
    }

    /// A wire that goes down drops all that it holds.
    pub fn set_down(&mut self, is_down: bool, now: Nanos, pool: &mut Pool) {
        self.run_server(now, pool);
        if is_down {
            let mut frames = self.take_waiting(now);
            frames.extend(self.server.iter_mut().flat_map(|server| server.backlog.drain()));
            let frames = frames.into_iter().filter_map(|item| item.frame).chain(self.ready.drain());
            let undecided = self.undecided.iter_mut().flat_map(|frames| frames.drain());
            for frame in frames.chain(self.line.drain(..).map(|(_, frame)| frame)).chain(undecided) {
                self.counts.lose(Loss::Down, frame, pool);
            }
            self.free_at = self.free_at.min(FineTime::from_nanos(now));
        }
        self.is_down = is_down;
        self.equip(now);
    }

    /// Frames in flight keep their times. Those that wait are kept too, and go by the new settings.
    pub fn configure(&mut self, settings: WireSettings, now: Nanos, pool: &mut Pool) {
        self.run_server(now, pool);
        let mut waiting = self.take_waiting(now);
        let old = core::mem::replace(&mut self.settings, settings);
        if let Some(mut server) = self.server.take() {
            server.configure(&old, &self.settings, now);
            if Server::is_wanted(&self.settings) {
                self.server = Some(server);
            } else {
                (waiting, self.free_at) = (server.backlog.drain(), server.free_at());
            }
        }
        self.equip(now);
        for item in waiting {
            match (&mut self.server, item) {
                (Some(server), item) => server.backlog.keep(item),
                (None, Item { frame: Some(frame), .. }) => self.enqueue(frame, now),
                (None, _) => {}
            }
        }
        self.run_server(now, pool);
    }

    /// Takes back the frames of `line` that have not started by `now`.
    fn take_waiting(&mut self, now: Nanos) -> Vec<Item> {
        self.forget_started(now);
        let Some(&(next_start, _)) = self.waiting.front() else { return Vec::new() };
        let frames = self.line.split_off(self.line.len().saturating_sub(self.waiting.len()));
        self.waiting.clear();
        (self.waiting_bytes, self.free_at) = (0, FineTime::from_nanos(next_start));
        frames.into_iter().map(|(_, frame)| Item::new(frame, now)).collect()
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
            self.counts.lose(Loss::Mtu, frame, pool);
        }
    }

    /// Decides the fate of all that was offered, in the order of its due times. Frames that were `credited` are not
    /// held to the queue's limit.
    #[inline]
    pub fn commit(&mut self, credited: bool, pool: &mut Pool) {
        if self.is_plain && self.line.is_empty() {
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
        if self.is_down {
            arrivals.drain().for_each(|frame| self.counts.lose(Loss::Down, frame, pool));
        }
        if let Some(noise) = &mut self.noise {
            noise.duplicate(&self.settings, &mut arrivals, pool);
        }
        for frame in arrivals.drain() {
            match &mut self.undecided {
                // The next frame that comes out brings a call of `take`, which decides.
                Some(undecided) if !credited && !self.line.is_empty() && self.server.is_none() => {
                    undecided.insert(frame);
                }
                _ => self.decide(frame, credited, pool),
            }
        }
        self.arrivals = arrivals;
    }

    #[inline]
    fn decide(&mut self, frame: Packet, credited: bool, pool: &mut Pool) {
        if let Some(server) = &mut self.server {
            let due = frame.due();
            server.arrive(frame, due, credited);
            self.run_server(due, pool);
        } else if self.settings.rate_bps == 0 {
            self.launch(frame.due(), frame);
        } else if let Some(refused) = self.admit(frame, credited) {
            self.counts.lose(Loss::Queue, refused, pool);
        }
    }

    /// Puts in flight what the server starts by `until`, and accounts for what it drops.
    #[inline(never)]
    fn run_server(&mut self, until: Nanos, pool: &mut Pool) {
        let Some(server) = &mut self.server else { return };
        server.run(until);
        for (sent, mut frame) in server.sent.drain(..) {
            let mut out = sent.saturating_add(server.flight.next_delay(&self.settings));
            if self.settings.reorder == 0.0 {
                out = out.max(self.line.back().map_or(0, |&(last, _)| last));
            }
            frame.set_due(out);
            self.line.insert(self.line.partition_point(|&(other, _)| other <= out), (out, frame));
        }
        let ledger = &mut server.backlog.ledger;
        self.counts.marked += core::mem::take(&mut ledger.marked);
        ledger.dropped.drain(..).for_each(|(loss, frame)| self.counts.lose(loss, frame, pool));
    }

    /// Afterwards either no frame is undecided, or the wire is busy beyond `now`.
    fn decide_what_is_needed(&mut self, now: Nanos, pool: &mut Pool) {
        while let Some(undecided) = &mut self.undecided
            && let Some(frame) = undecided.next(
                now,
                self.free_at.nanos() <= now || self.settings.rate_bps == 0 || self.server.is_some(),
            )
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
        match &self.server {
            // One at a time, since how long each takes is not known ahead.
            Some(server) if self.settings.mean_bps() > 0 => match server.free_at().nanos() {
                free if free > now => Credit::At(free),
                _ => Credit::Packets(1),
            },
            _ => pacer::credit(self.free_at, self.byte_time, self.settings.mtu, earliest, now),
        }
    }

    /// When the next frame comes out, or leaves the server's queue.
    #[inline]
    pub fn next_due(&self) -> Option<Nanos> {
        let out = self.ready.first().map(Packet::due).or_else(|| self.line.front().map(|&(due, _)| due));
        match &self.server {
            Some(server) => out.into_iter().chain(server.next_start()).min(),
            None => out,
        }
    }

    /// Moves the frames that have come out by `now` to the empty `batch`, apart from those that are lost. Returns the
    /// earliest of their due times.
    #[inline]
    pub fn take(&mut self, now: Nanos, batch: &mut Batch, pool: &mut Pool) -> Option<Nanos> {
        batch.append(&mut self.ready);
        if self.undecided.is_some() {
            self.decide_what_is_needed(now, pool);
        }
        if self.server.is_some() {
            self.run_server(now, pool);
        }
        while self.line.front().is_some_and(|&(out, _)| out <= now) {
            batch.extend(self.line.pop_front().map(|(_, frame)| frame));
        }
        if self.settings.loss > 0.0 {
            for frame in batch.extract(|_| self.random.chance(self.settings.loss)) {
                self.counts.lose(Loss::Random, frame, pool);
            }
        }
        if let Some(noise) = &mut self.noise {
            noise.strike(&self.settings, batch, &mut self.counts, pool);
        }
        self.counts.packets += batch.len() as u64;
        let (bytes, earliest) = batch.iter().fold((0, Nanos::MAX), |(bytes, earliest), frame| {
            (bytes + size(frame), earliest.min(frame.due()))
        });
        self.counts.bytes += bytes;
        (!batch.is_empty()).then_some(earliest)
    }
}
