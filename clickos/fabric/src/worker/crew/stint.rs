//! Keeps the workers of a stint in step, and passes frames between them.
//!
//! They stand in a row. Each goes only as far in the lab's time as the one before it has got, and the first only `skew`
//! further than the last. So a frame for a later worker is there before that reaches its time. One for an earlier worker
//! leaves early by its link's delay, and is put off by whatever that falls short of the skew. Either way frames meet in
//! queues in the order of their times, whichever thread the machine has let run.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};

use click::{Batch, Nanos, Packet};
use crossbeam_queue::ArrayQueue;
use crossbeam_utils::{Backoff, CachePadded};
use elements::link::{Wire, WireSettings};

use crate::worker::Worker;
use crate::worker::way::{Destination, Way};

const RING_PARCELS: usize = 512;

/// Frames that have come out of a way.
pub struct Parcel {
    pub way: u32,
    pub to: Destination,
    pub frames: Batch,
}

/// What the others see of a worker.
struct Post {
    /// It has done all that was due by this time, and sent on the frames.
    done: CachePadded<AtomicU64>,
    has_quit: CachePadded<AtomicBool>,
    ring: ArrayQueue<Parcel>,
}

pub struct Stint {
    /// By node, the place of its worker.
    places: Arc<Vec<u8>>,
    posts: Box<[Post]>,
    pub skew: Nanos,
    /// A worker has met something that cannot wait.
    is_called_off: CachePadded<AtomicBool>,
}

pub struct Member<'a> {
    stint: &'a Stint,
    place: usize,
    /// The ways that it has made stand-ins for.
    pub stand_ins: Vec<u32>,
    /// Waiting spins at first, and then lets other threads have the core.
    idling: Backoff,
}

impl Stint {
    pub fn new(places: Arc<Vec<u8>>, workers: usize, skew: Nanos) -> Self {
        let post = |_| Post {
            done: CachePadded::default(),
            has_quit: CachePadded::default(),
            ring: ArrayQueue::new(RING_PARCELS),
        };
        Self { places, posts: (0..workers).map(post).collect(), skew, is_called_off: CachePadded::default() }
    }

    pub fn begin_at(&self, now: Nanos) {
        self.posts.iter().for_each(|post| post.done.store(now, Relaxed));
    }

    pub fn place_of(&self, node: u32) -> usize {
        self.places[node as usize].into()
    }
}

impl<'a> Member<'a> {
    pub fn new(stint: &'a Stint, place: usize) -> Self {
        Self { stint, place, stand_ins: Vec::new(), idling: Backoff::new() }
    }

    fn post(&self) -> &'a Post {
        &self.stint.posts[self.place]
    }

    /// The post of the worker before it, or for the first, of the last.
    fn ahead(&self) -> &'a Post {
        &self.stint.posts[self.place.checked_sub(1).unwrap_or(self.stint.posts.len() - 1)]
    }
}

impl Worker {
    /// The first worker's part. It goes no further than `limit`. After each round `goes_on` gets that round's times, and
    /// whether the others have held it back.
    pub(super) fn lead(
        &mut self,
        member: &mut Member,
        limit: Nanos,
        mut goes_on: impl FnMut(Range<Nanos>, bool) -> bool,
    ) {
        let mut wall = self.wall();
        loop {
            let allowed = member.ahead().done.load(Acquire) + member.stint.skew;
            self.take_round(member, wall, wall.min(allowed).min(limit));
            let start = std::mem::replace(&mut wall, self.wall());
            if !goes_on(start..wall, allowed < start)
                || self.now() >= limit
                || member.stint.is_called_off.load(Relaxed)
            {
                return self.quit(member);
            }
        }
    }

    /// Any other worker's part.
    pub(super) fn follow(&mut self, member: &mut Member) {
        loop {
            let is_last_round = member.ahead().has_quit.load(Acquire);
            let allowed = member.ahead().done.load(Acquire);
            self.take_round(member, self.wall(), allowed);
            if is_last_round && (self.now() >= allowed || self.is_paused) {
                return self.quit(member);
            }
        }
    }

    fn take_round(&mut self, member: &mut Member, wall: Nanos, limit: Nanos) {
        let before = self.work();
        self.unload_ring(member);
        self.exchange_in_stint(wall);
        self.set_wall(wall);
        self.step(limit);
        self.ship(member);
        if !self.is_paused && member.post().done.load(Relaxed) != self.now() {
            member.post().done.store(self.now(), Release);
        }
        if self.remotes.are_congested() {
            member.stint.is_called_off.store(true, Relaxed);
        }
        if self.work() == before {
            member.idling.snooze();
        } else {
            member.idling.reset();
            self.tools.pool.share();
        }
    }

    /// The others may still be sending, and must find room.
    fn quit(&mut self, member: &mut Member) {
        member.post().has_quit.store(true, Release);
        loop {
            let is_over = member.stint.posts.iter().all(|post| post.has_quit.load(Acquire));
            self.unload_ring(member);
            if is_over {
                return;
            }
            member.idling.snooze();
        }
    }

    fn unload_ring(&mut self, member: &mut Member) {
        while let Some(parcel) = member.post().ring.pop() {
            parcel.frames.iter().for_each(Packet::prefetch);
            self.land(parcel, &mut member.stand_ins);
        }
    }

    pub(super) fn land(&mut self, Parcel { way: id, to, mut frames }: Parcel, stand_ins: &mut Vec<u32>) {
        let way = self.tools.outside.ways.seat(id as usize).get_or_insert_with(|| {
            stand_ins.push(id);
            Box::new(Way::new(Wire::new(WireSettings::default(), 0, 0), to))
        });
        way.landed.append(&mut frames);
        self.schedule_way(id as usize);
    }

    fn ship(&mut self, member: &mut Member) {
        for id in std::mem::take(&mut self.departing) {
            if let Some((_, due)) = self.tools.take_arrivals(id as usize) {
                let Way { to, put_off, .. } = self.tools.outside.ways[id as usize];
                let (place, mut frames) = (member.stint.place_of(to.node), Batch::default());
                frames.extend(self.tools.batch.drain());
                if put_off > 0 {
                    self.tools
                        .lag
                        .record(self.tools.wall.0.saturating_sub(due).max(put_off), frames.len() as u64);
                }
                self.send(member, place, Parcel { way: id, to, frames });
            }
            self.tools.outside.ways[id as usize].wake.is_queued = false;
            self.schedule_way(id as usize);
        }
    }

    fn send(&mut self, member: &mut Member, place: usize, mut parcel: Parcel) {
        while let Err(refused) = member.stint.posts[place].ring.push(parcel) {
            parcel = refused;
            // The receiver may be waiting for room here.
            self.unload_ring(member);
            member.idling.snooze();
        }
    }
}
