//! A queue that is served frame by frame, for the links on which a frame's fate is not known when it arrives.

use alloc::vec::Vec;

use click::{Nanos, Packet, Random, derive_seed};

use super::flight::Flight;
use super::medium::Medium;
use super::queue::{Backlog, Item};
use super::settings::FULL_SIZE;
use super::{FineTime, Qdisc, WireSettings, wire_bytes};
use crate::support::chance::exponential;

/// After a long silence only this many phantom frames are played, by when the queue has forgotten its past.
const PHANTOM_MEMORY: u64 = 50_000;
/// Phantoms come at most this many times as fast as the link sends. More would only be dropped, one by one.
const MAX_PHANTOM_LOAD: u64 = 1000;
/// No phantom joins a queue of this length. They take no buffers, so nothing else would bound its memory.
const LONGEST_QUEUE: u64 = 1 << 20;

/// Full frames at random times, which go through the queue and come out nowhere.
struct Phantom {
    mean_gap: FineTime,
    next: FineTime,
}

/// It does nothing between calls, and then catches up. A frame that can start when another arrives goes first.
pub(super) struct Server {
    pub backlog: Backlog,
    pub flight: Flight,
    /// The frames that have been started, and when each is all sent.
    pub sent: Vec<(Nanos, Packet)>,
    medium: Medium,
    phantom: Option<Phantom>,
    phantom_gaps: Random,
}

impl Server {
    pub fn is_wanted(settings: &WireSettings) -> bool {
        settings.qdisc != Qdisc::Fifo
            || settings.trace.is_some()
            || settings.phantom_bps > 0
            || settings.jitter_ns > 0
            || settings.reorder > 0.0
    }

    /// For a wire that is busy until `free_at`.
    pub fn new(settings: &WireSettings, seed: u64, free_at: FineTime, now: Nanos) -> Self {
        let mut server = Self {
            backlog: Backlog::new(settings, seed),
            flight: Flight::new(seed),
            sent: Vec::new(),
            medium: Medium::new(settings, free_at, now),
            phantom: None,
            phantom_gaps: Random::new(derive_seed(seed, "phantom")),
        };
        server.medium.idle_until(now);
        server.start_phantom(settings, now);
        server
    }

    /// It must have run until `now`.
    pub fn configure(&mut self, old: &WireSettings, new: &WireSettings, now: Nanos) {
        self.backlog.configure(new);
        if new.trace.is_none() || new.trace != old.trace {
            let free_at = if old.trace.is_some() { FineTime::ZERO } else { self.free_at() };
            self.medium = Medium::new(new, free_at, now);
        }
        self.medium.idle_until(now);
        self.start_phantom(new, now);
    }

    fn start_phantom(&mut self, settings: &WireSettings, now: Nanos) {
        let bps = settings.phantom_bps.min(settings.mean_bps().saturating_mul(MAX_PHANTOM_LOAD));
        let mean_gap = FineTime::per_byte(bps) * wire_bytes(FULL_SIZE);
        if bps == 0 {
            self.phantom = None;
        } else if self.phantom.as_ref().is_none_or(|phantom| phantom.mean_gap != mean_gap) {
            let next = FineTime::from_nanos(now) + mean_gap.scaled(exponential(&mut self.phantom_gaps));
            self.phantom = Some(Phantom { mean_gap, next });
        }
    }

    pub fn free_at(&self) -> FineTime {
        self.medium.free_at()
    }

    /// When it must next run, for the sake of a frame that waits.
    pub fn next_start(&self) -> Option<Nanos> {
        (self.backlog.frames() > 0).then(|| self.free_at().nanos())
    }

    /// A frame that is `credited` is not held to the queue's limit.
    pub fn arrive(&mut self, frame: Packet, time: Nanos, credited: bool) {
        self.run(time);
        self.admit(Item::new(frame, time), credited);
    }

    fn admit(&mut self, item: Item, credited: bool) {
        let (time, before) = (item.arrived, self.backlog.load());
        if self.backlog.is_empty() {
            self.medium.idle_until(time);
        }
        self.backlog.offer(item);
        self.serve(time);
        if !credited {
            self.backlog.shed_beyond(before);
        }
    }

    pub fn run(&mut self, until: Nanos) {
        while let Some(time) = self.next_phantom(until) {
            self.serve(time);
            self.admit(Item::phantom(time), false);
        }
        self.serve(until);
    }

    fn next_phantom(&mut self, until: Nanos) -> Option<Nanos> {
        let phantom = self.phantom.as_mut()?;
        if self.backlog.load().items >= LONGEST_QUEUE {
            phantom.next = phantom.next.max(self.medium.free_at());
        }
        if phantom.next.nanos() > until {
            return None;
        }
        if self.backlog.frames() == 0 {
            phantom.next = phantom.next.max(FineTime::from_nanos(until) - phantom.mean_gap * PHANTOM_MEMORY);
        }
        let time = phantom.next.nanos();
        phantom.next += phantom.mean_gap.scaled(exponential(&mut self.phantom_gaps));
        Some(time)
    }

    fn serve(&mut self, until: Nanos) {
        while let start = self.free_at().nanos()
            && start <= until
            && let Some(item) = self.backlog.pop(start)
        {
            let end = self.medium.send(item.size);
            self.sent.extend(item.frame.map(|frame| (end, frame)));
        }
    }
}
