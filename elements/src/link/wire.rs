//! One direction of a link: a queue, a rate, a delay and loss.

use alloc::boxed::Box;
use alloc::collections::VecDeque;
use alloc::vec::Vec;

use click::{Batch, Credit, MICROSECOND, MILLISECOND, Nanos, Packet, Pool, Random};

use super::counts::{Loss, WireCounts};
use super::fifo::{Fate, Fifo};
use super::noise::Noise;
use super::queue::Item;
use super::server::Server;
use super::undecided::Undecided;
use super::{WireSettings, pacer, size};
use crate::headers::{EthernetHeader, FCS, View};

/// The most that frames come out of order. A worker that is behind on the real clock handles at most this much
/// time in one step, and within a step one node's frames can overtake another's.
pub const MAX_DISORDER: Nanos = 20 * MICROSECOND;
/// The most that one worker's time is ahead of another's. Frames that come late by this much are no burst to a wire.
pub const MAX_SKEW: Nanos = 500 * MICROSECOND;
/// A worker that is further behind than this gives up the order of events to keep the time.
pub const MAX_BEHIND: Nanos = 500 * MILLISECOND;

/// It works on the frames' due times, not on when it is called. So frames that come late and all at once, after the
/// machine has stalled, meet the queue that they would have met on time.
///
/// On most links the queue is first in, first out, and the rate and delay are steady. Each frame's fate is then known
/// to the [`Fifo`] when it arrives, and it needs no event of its own to leave. The other links have a [`Server`].
pub struct Wire {
    /// Offered, and not yet committed.
    arrivals: Surveyed,
    /// Committed to a wire with neither rate nor delay.
    ready: Surveyed,
    /// Waiting or in flight, with the times at which they come out.
    line: VecDeque<(Nanos, Packet)>,
    counts: WireCounts,
    settings: WireSettings,
    fifo: Fifo,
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

/// Frames, with their bytes and their earliest due time, which spare a second pass over them.
#[derive(Default)]
struct Surveyed {
    frames: Batch,
    bytes: u64,
    earliest: Nanos,
}

impl Surveyed {
    #[inline(always)]
    fn add(&mut self, frames: &mut Batch, bytes: u64, earliest: Nanos) {
        (self.bytes, self.earliest) = if self.frames.is_empty() {
            (bytes, earliest)
        } else {
            (self.bytes + bytes, self.earliest.min(earliest))
        };
        self.frames.append(frames);
    }
}

/// Their bytes, and their earliest due time.
#[inline]
fn survey(frames: &[Packet]) -> (u64, Nanos) {
    frames
        .iter()
        .fold((0, Nanos::MAX), |(bytes, earliest), frame| (bytes + size(frame), earliest.min(frame.due())))
}

impl Wire {
    pub fn new(settings: WireSettings, seed: u64, now: Nanos) -> Self {
        let mut wire = Self {
            arrivals: Surveyed::default(),
            ready: Surveyed::default(),
            line: VecDeque::new(),
            counts: WireCounts::default(),
            fifo: Fifo::default(),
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
        self.fifo.set_rate(self.settings.rate_bps);
        if self.server.is_none() && Server::is_wanted(&self.settings) {
            self.server = Some(Box::new(Server::new(&self.settings, self.seed, self.fifo.free_at, now)));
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
        self.ready.frames.len() + self.line.len() + self.undecided_frames() + self.served_frames()
    }

    /// How many frames have a place in the queue at `now`.
    pub fn queued(&self, now: Nanos) -> usize {
        self.fifo.queued(now) + self.served_frames()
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
            let frames = frames.into_iter().filter_map(|item| item.frame).chain(self.ready.frames.drain());
            let undecided = self.undecided.iter_mut().flat_map(|frames| frames.drain());
            for frame in frames.chain(self.line.drain(..).map(|(_, frame)| frame)).chain(undecided) {
                self.counts.lose(Loss::Down, frame, pool);
            }
            self.fifo.cut(now);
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
                (waiting, self.fifo.free_at) = (server.backlog.drain(), server.free_at());
            }
        }
        self.equip(now);
        for item in waiting {
            match (&mut self.server, item) {
                (Some(server), item) => server.backlog.keep(item),
                (None, Item { frame: Some(frame), .. }) => {
                    let sent = self.fifo.enqueue(&frame, now);
                    self.launch(sent, frame);
                }
                (None, _) => {}
            }
        }
        self.run_server(now, pool);
    }

    /// Takes back the frames of `line` that have not started by `now`.
    fn take_waiting(&mut self, now: Nanos) -> Vec<Item> {
        let frames = self.line.split_off(self.line.len().saturating_sub(self.fifo.cancel_waiting(now)));
        frames.into_iter().map(|(_, frame)| Item::new(frame, now)).collect()
    }

    /// Takes `batch`, none of which arrives before `earliest`. Nothing happens to it until `commit`.
    #[inline]
    pub fn offer(&mut self, batch: &mut Batch, earliest: Nanos, pool: &mut Pool) {
        let longest = self.settings.mtu.saturating_add(EthernetHeader::LEN);
        let (mut most, mut bytes, mut first_due) = (0, 0, Nanos::MAX);
        for frame in batch.iter() {
            (most, bytes, first_due) =
                (size(frame).max(most), bytes + size(frame), frame.due().min(first_due));
        }
        if first_due < earliest {
            batch.iter_mut().for_each(|frame| frame.set_due(frame.due().max(earliest)));
            first_due = earliest;
        }
        if most.saturating_sub(FCS as u64) > longest as u64 {
            self.drop_oversize(batch, longest, pool);
            (bytes, first_due) = survey(batch);
        }
        self.arrivals.add(batch, bytes, first_due);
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
            let bytes = core::mem::take(&mut self.arrivals.bytes);
            self.ready.add(&mut self.arrivals.frames, bytes, self.arrivals.earliest);
        } else {
            self.admit_arrivals(credited, pool);
        }
    }

    fn admit_arrivals(&mut self, credited: bool, pool: &mut Pool) {
        let mut arrivals = core::mem::take(&mut self.arrivals.frames);
        if !arrivals.is_sorted_by_key(Packet::due) {
            arrivals.sort_by_key(Packet::due);
        }
        if self.is_down {
            arrivals.drain().for_each(|frame| self.counts.lose(Loss::Down, frame, pool));
        }
        if let Some(noise) = &mut self.noise {
            noise.duplicate(&self.settings, &mut arrivals, pool);
        }
        if self.server.is_none() && self.undecided.is_none() && self.settings.rate_bps > 0 {
            self.launch_at_once(&mut arrivals);
        }
        if !arrivals.is_empty() {
            self.admit_each(&mut arrivals, credited, pool);
        }
        self.arrivals.frames = arrivals;
    }

    /// Puts in flight the first of `frames`, as many as need not wait.
    #[inline]
    fn launch_at_once(&mut self, frames: &mut Batch) {
        let (delay, last_out) = (self.settings.delay_ns, self.last_out());
        let count = self
            .fifo
            .send_at_once(frames, |frame, sent| frame.set_due(sent.saturating_add(delay).max(last_out)));
        let timed = |frame: Packet| (frame.due(), frame);
        // Draining has a price that a lone frame need not pay.
        if count == 1
            && frames.len() == 1
            && let Some(frame) = frames.pop()
        {
            self.line.push_back(timed(frame));
        } else {
            self.line.extend(frames.drain_first(count).map(timed));
        }
    }

    #[inline(never)]
    fn admit_each(&mut self, frames: &mut Batch, credited: bool, pool: &mut Pool) {
        for frame in frames.drain() {
            match &mut self.undecided {
                // The next frame that comes out brings a call of `take`, which decides.
                Some(undecided) if !credited && !self.line.is_empty() && self.server.is_none() => {
                    undecided.insert(frame);
                }
                _ => self.decide(frame, credited, pool),
            }
        }
    }

    #[inline(always)]
    fn decide(&mut self, mut frame: Packet, credited: bool, pool: &mut Pool) {
        if let Some(server) = &mut self.server {
            let due = frame.due();
            server.arrive(frame, due, credited);
            return self.run_server(due, pool);
        }
        if self.settings.rate_bps == 0 {
            return self.launch(frame.due(), frame);
        }
        match self.fifo.admit(&frame, (!credited).then_some(self.settings.queue)) {
            Fate::Sent(sent) => self.launch(sent, frame),
            // It comes out after those that overtook it, but with the due time that it should have had, so that the next
            // wire does not take such frames for a burst.
            Fate::FitsIn(sent) => {
                frame.set_due(sent.saturating_add(self.settings.delay_ns));
                self.line.push_back((frame.due().max(self.last_out()), frame));
            }
            Fate::Refused => self.counts.lose(Loss::Queue, frame, pool),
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
                self.fifo.free_at.nanos() <= now || self.settings.rate_bps == 0 || self.server.is_some(),
            )
        {
            self.decide(frame, false, pool);
        }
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
            _ => pacer::credit(self.fifo.free_at, self.fifo.byte_time(), self.settings.mtu, earliest, now),
        }
    }

    /// When the next frame comes out, or leaves the server's queue.
    #[inline]
    pub fn next_due(&self) -> Option<Nanos> {
        let out =
            self.ready.frames.first().map(Packet::due).or_else(|| self.line.front().map(|&(due, _)| due));
        match &self.server {
            Some(server) => out.into_iter().chain(server.next_start()).min(),
            None => out,
        }
    }

    /// How long before they come out frames can be taken, since nothing that is offered later can go before them.
    pub fn foresight(&self) -> Nanos {
        if self.server.is_none() && self.undecided.is_none() { self.settings.delay_ns } else { 0 }
    }

    /// Moves the frames that have come out by `now` to the empty `batch`, apart from those that are lost. Returns the
    /// earliest of their due times.
    #[inline]
    pub fn take(&mut self, now: Nanos, batch: &mut Batch, pool: &mut Pool) -> Option<Nanos> {
        let (bytes, earliest) =
            if self.is_plain && self.held() == self.ready.frames.len() && self.settings.loss == 0.0 {
                batch.append(&mut self.ready.frames);
                (self.ready.bytes, self.ready.earliest)
            } else {
                self.take_survivors(now, batch, pool);
                survey(batch)
            };
        if batch.is_empty() {
            return None;
        }
        self.counts.packets += batch.len() as u64;
        self.counts.bytes += bytes;
        Some(earliest)
    }

    #[inline]
    fn take_survivors(&mut self, now: Nanos, batch: &mut Batch, pool: &mut Pool) {
        if !self.ready.frames.is_empty() {
            batch.append(&mut self.ready.frames);
        }
        if self.undecided.is_some() {
            self.decide_what_is_needed(now, pool);
        }
        if self.server.is_some() {
            self.run_server(now, pool);
        }
        let is_out = |&(out, _): &(Nanos, Packet)| out <= now;
        if self.line.get(1).is_some_and(is_out) {
            // A range's length is trusted, which makes this a far tighter loop than draining.
            let places = 0..self.line.partition_point(is_out);
            batch.extend(places.map(|_| self.line.pop_front().expect("it was counted").1));
        } else if self.line.front().is_some_and(is_out)
            && let Some((_, frame)) = self.line.pop_front()
        {
            batch.push(frame);
        }
        if self.settings.loss > 0.0 || self.noise.is_some() {
            self.strike(batch, pool);
        }
    }

    #[inline(never)]
    fn strike(&mut self, batch: &mut Batch, pool: &mut Pool) {
        if self.settings.loss > 0.0 {
            for frame in batch.extract(|_| self.random.chance(self.settings.loss)) {
                self.counts.lose(Loss::Random, frame, pool);
            }
        }
        if let Some(noise) = &mut self.noise {
            noise.strike(&self.settings, batch, &mut self.counts, pool);
        }
    }
}
