//! The fabric's end of one Xen guest. Nothing that the guest writes is believed before it is checked.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::Acquire;

use click::{Batch, Graph, MILLISECOND, Nanos, NodeInfo, Packet, Platform, Pool, Router, Tag, reason};
use proto::message::{FromGuest, HOTCONFIG, Reply, Report, Request, decode, encode};
use proto::{Incoming, Nonsense, Wanted};

use crate::domain::Domain;
use crate::worker::door::{DOWN, Door};
use crate::worker::lag::Lag;

/// Frames wait in the fabric while a guest's ring is full. Beyond the first limit the flows that can slow down are
/// held, and beyond the second frames are dropped.
const CONGESTED: usize = 512;
const MAX_BACKLOG: usize = 1 << 16;
/// A guest that has sent this many bytes at once sends as fast as it can.
const FLOOD: usize = 8 << 10;
/// A guest that has not moved for this long is not waited for.
const SIGN_OF_LIFE: Nanos = 50 * MILLISECOND;
/// A guest paces the frames that it pulls, so few of them wait at a link. If more do, they are held to its queue.
const MAX_CREDITED: usize = 1024;
/// No guest has buffers for more.
const MAX_HELD: i64 = 1 << 32;

pub struct Guest {
    pub domain: Domain,
    /// What the fabric found when it checked the configuration.
    pub graph: Arc<Graph>,
    pub smallest_queue: usize,
    pub info: NodeInfo,
    /// The router that it takes after if the swap that is under way succeeds.
    pub successor: Option<Router>,
    /// Requests that are not yet in the ring, and how much of the first is.
    outbox: VecDeque<Vec<u8>>,
    sent: usize,
    backlog: VecDeque<(usize, Packet)>,
    pub replies: VecDeque<Reply>,
    awaited: usize,
    /// By tag, the packets that the fabric's pool counts as being in this guest.
    held: Vec<i64>,
    /// Whether it is being polled, and when it last had news.
    pub is_active: bool,
    pub last_news: Nanos,
    /// The bytes of frames that it had sent when it last sent any.
    burst: usize,
    /// Whether anything has passed since the last tick.
    was_busy: bool,
    /// Its read index, if it had something to read at the last tick, and for how many it has made no progress.
    stuck: (Option<u32>, u32),
}

/// What a guest's news go to.
pub struct Outlet<'a> {
    pub door: Door<'a>,
    pub pool: &'a mut Pool,
    pub lag: &'a mut Lag,
    pub wall: Nanos,
}

/// The cause that a guest is failed with.
pub fn blame(nonsense: Nonsense) -> String {
    format!("it wrote nonsense into its ring: {nonsense}")
}

impl Guest {
    pub fn new(domain: Domain, checked: &Router, configure: [Vec<u8>; 2]) -> Self {
        Self {
            domain,
            graph: checked.graph().clone(),
            smallest_queue: checked.smallest_queue(),
            successor: None,
            info: checked.node().clone(),
            outbox: configure.into(),
            sent: 0,
            backlog: VecDeque::new(),
            replies: VecDeque::new(),
            awaited: 1,
            held: Vec::new(),
            is_active: false,
            last_news: 0,
            burst: 0,
            was_busy: false,
            stuck: (None, 0),
        }
    }

    pub fn take_after(&mut self, checked: &Router) {
        (self.graph, self.info) = (checked.graph().clone(), checked.node().clone());
        self.smallest_queue = checked.smallest_queue();
    }

    pub fn request(&mut self, request: &Request) {
        self.awaited += usize::from(request.has_reply());
        self.outbox.push_back(encode(request));
        self.was_busy = true;
    }

    /// Takes all of `frames`. The guest sees them at the next `exchange`.
    pub fn accept(&mut self, port: usize, frames: &mut Batch, door: &mut Door, pool: &mut Pool) {
        let mut is_clear = !self.has_backlog() && self.outbox.is_empty();
        for frame in frames.drain() {
            // If its index is nonsense, the exchange finds that.
            is_clear = is_clear && self.domain.channel.send_frame(port, &frame, false) == Ok(true);
            if is_clear {
                self.hand_over(frame, pool);
            } else if self.backlog.len() < MAX_BACKLOG {
                self.backlog.push_back((port, frame));
            } else {
                door.drops.count(reason::OVERLOAD, 1);
                door.outside.shed += 1;
                pool.free(frame);
            }
        }
        self.was_busy = true;
    }

    pub fn has_backlog(&self) -> bool {
        !self.backlog.is_empty()
    }

    /// The flow that has last added to a backlog which is too long.
    pub fn congesting(&self) -> Option<Tag> {
        self.backlog.back().filter(|_| self.backlog.len() > CONGESTED).map(|(_, frame)| frame.tag())
    }

    /// Whether it is behind, and would catch up if the guests that flood paused.
    pub fn is_catching_up(&self, wall: Nanos) -> bool {
        (CONGESTED..MAX_BACKLOG / 2).contains(&self.backlog.len()) && wall < self.last_news + SIGN_OF_LIFE
    }

    /// Whether it floods, and nothing waits for it.
    pub fn may_pause(&self) -> bool {
        self.burst >= FLOOD && !self.has_backlog() && self.outbox.is_empty() && self.awaited == 0
    }

    /// Empties one ring and fills the other. Returns whether anything passed, or else why the guest is of no more use.
    pub fn exchange(&mut self, outlet: &mut Outlet) -> Result<bool, String> {
        // Before the rings are read, so that all which it sent before it stopped is passed on.
        let has_stopped = self.domain.channel.header().has_stopped.load(Acquire) != 0;
        let mut pass = || -> Result<bool, Nonsense> {
            self.domain.channel.refresh()?;
            Ok(self.take_in(outlet)? | self.give_out(outlet.pool)?)
        };
        let has_news = pass().map_err(blame)?;
        if has_stopped {
            return Err(self.console().lines().last().unwrap_or("it gave no cause").into());
        }
        if self.domain.channel.publish() {
            self.domain.attachment.ring();
        }
        Ok(has_news)
    }

    /// Asks the guest to ring when it has news. If this is false, it has some already.
    pub fn may_rest(&self) -> bool {
        let has_more = self.has_backlog() || !self.outbox.is_empty();
        self.domain.channel.may_sleep(if has_more { Wanted::Either } else { Wanted::Records })
    }

    pub fn console(&self) -> String {
        self.domain.channel.header().console.text()
    }

    fn give_out(&mut self, pool: &mut Pool) -> Result<bool, Nonsense> {
        let mut has_sent = false;
        while let Some(message) = self.outbox.front() {
            let sent = self.domain.channel.send_message(&message[self.sent..])?;
            has_sent |= sent > 0;
            self.sent += sent;
            if self.sent < message.len() {
                return Ok(has_sent);
            }
            self.outbox.pop_front();
            self.sent = 0;
        }
        while let Some((port, frame)) = self.backlog.front()
            && self.domain.channel.send_frame(*port, frame, false)?
            && let Some((_, frame)) = self.backlog.pop_front()
        {
            self.hand_over(frame, pool);
            has_sent = true;
        }
        Ok(has_sent)
    }

    /// For a frame that is in the ring.
    #[inline(always)]
    fn hand_over(&mut self, frame: Packet, pool: &mut Pool) {
        if frame.tag() != Tag::NONE {
            *self.held_of(frame.tag()) += 1;
            pool.count_elsewhere(frame.tag(), 1);
        }
        pool.free(frame);
    }

    #[inline]
    fn held_of(&mut self, tag: Tag) -> &mut i64 {
        let index = usize::from(tag.0);
        if index >= self.held.len() {
            self.held.resize(index + 1, 0);
        }
        &mut self.held[index]
    }

    fn take_in(&mut self, outlet: &mut Outlet) -> Result<bool, Nonsense> {
        let mut has_taken = false;
        let before = std::mem::take(&mut self.burst);
        while let Some(next) = self.domain.channel.peek()? {
            if next.is_frame() {
                self.take_frames(next, outlet)?;
            } else if let Some(message) = self.domain.channel.take_piece(next)? {
                self.hear(decode(&message)?, outlet)?;
            }
            has_taken = true;
        }
        self.was_busy |= has_taken;
        self.burst = if has_taken { self.burst } else { before };
        Ok(has_taken)
    }

    /// Sends on `first`, and the frames of its kind that follow it.
    fn take_frames(
        &mut self,
        first: Incoming,
        Outlet { door, pool, wall, .. }: &mut Outlet,
    ) -> Result<(), Nonsense> {
        let port = first.port();
        let way = door.ways_out.get(port).ok_or(Nonsense("a frame is for a port that it does not have"))?;
        let is_credited = first.is_credited()
            && way.is_some_and(|way| {
                door.outside.ways[way as usize].wire.queued(door.outside.now) < MAX_CREDITED
            });
        let mut frames = pool.batch();
        let mut next = Some(first);
        while let Some(incoming) = next {
            match self.domain.channel.take_frame(incoming, pool) {
                Some(mut frame) => {
                    frame.set_due(frame.due().min(*wall));
                    self.burst += frame.len();
                    frames.push(frame);
                }
                None => door.drops.count(reason::OVERLOAD, 1),
            }
            // If it is nonsense, the caller finds that.
            next = self.domain.channel.peek().unwrap_or(None).filter(|next| {
                next.is_frame() && next.port() == port && next.is_credited() == first.is_credited()
            });
        }
        door.transmit(port, &mut frames, is_credited, pool);
        pool.recycle(frames);
        Ok(())
    }

    fn hear(&mut self, message: FromGuest, outlet: &mut Outlet) -> Result<(), Nonsense> {
        match message {
            FromGuest::Log(line) => outlet.door.log(line),
            FromGuest::Hotconfig(text) => drop(outlet.door.write_global(HOTCONFIG, text)),
            FromGuest::Report(report) => self.hear_report(report, outlet)?,
            FromGuest::Reply(reply) => {
                self.awaited = self.awaited.checked_sub(1).ok_or(Nonsense("it replies to nothing"))?;
                // At once, since the next report speaks of the new elements.
                if let Reply::Swapped(outcome) = &reply
                    && let Some(successor) = self.successor.take().filter(|_| outcome.is_ok())
                {
                    self.take_after(&successor);
                }
                self.replies.push_back(reply);
                self.stuck.1 = 0;
            }
        }
        Ok(())
    }

    fn hear_report(&mut self, report: Report, outlet: &mut Outlet) -> Result<(), Nonsense> {
        for (element, flow) in report.announcements {
            self.graph.find(&element).ok_or(Nonsense("it speaks of an element that it does not have"))?;
            outlet.door.announce(&element, flow);
        }
        for (tag, change) in report.tags {
            let held = self.held_of(Tag(tag));
            let count = held.checked_add(change).filter(|count| (0..MAX_HELD).contains(count));
            *held = count.ok_or(Nonsense("its count of packets is impossible"))?;
            outlet.pool.count_elsewhere(Tag(tag), change);
        }
        if report.packets > 0 {
            outlet.lag.record(report.lag.min(outlet.wall), report.packets.into());
        }
        outlet.door.outside.shed += report.refusals.min(u32::MAX.into());
        Ok(())
    }

    /// Returns for how many ticks it has made no progress, if it needs another.
    pub fn tick(&mut self) -> Option<u32> {
        let was_busy = std::mem::take(&mut self.was_busy);
        // If it is nonsense, the next exchange finds that.
        let _ = self.domain.channel.refresh();
        let unread = self.domain.channel.unread_from();
        let is_stuck = self.awaited > 0 || (unread.is_some() && unread == self.stuck.0);
        self.stuck = (unread, if is_stuck { self.stuck.1 + 1 } else { 0 });
        if was_busy && unread.is_none() {
            // A guest that hangs with nothing to read would not be noticed.
            self.outbox.push_back(encode(&Request::Nothing));
        }
        (was_busy || is_stuck || unread.is_some()).then_some(self.stuck.1)
    }

    /// The frames that it was to get count as dropped.
    pub fn drop_backlog(&mut self, door: &mut Door, pool: &mut Pool) {
        door.drops.count(DOWN, self.backlog.len());
        self.backlog.drain(..).for_each(|(_, frame)| pool.free(frame));
    }

    /// So do the packets that it held, once it has been halted or wiped.
    pub fn drop_all(&mut self, door: &mut Door, pool: &mut Pool) {
        self.drop_backlog(door, pool);
        door.drops.count(DOWN, self.held.iter().sum::<i64>() as usize);
        self.held.drain(..).zip(0..=u16::MAX).for_each(|(held, tag)| pool.count_elsewhere(Tag(tag), -held));
    }
}
