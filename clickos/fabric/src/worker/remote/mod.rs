//! The nodes that run outside this process: Xen guests, and what lies behind netmap's ports.
//!
//! A guest is polled while it has news. When it has had none for a moment it is asked to ring instead, so an idle
//! guest costs the fabric nothing, and a busy one no system call.
//!
//! While a guest is catching up, the rings of those that flood are left full. That blocks them, as a source in this
//! process is held up by the nodes that it sends to.

mod calls;
mod guest;
mod loan;
mod netmap;

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::os::fd::BorrowedFd;
use std::sync::Arc;

use click::{MICROSECOND, MILLISECOND, Nanos, SECOND, Tag};
use rustc_hash::FxHashMap;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::{NEVER, Worker};
use crate::domain::Domain;
use crate::xen::{Departures, Xen};
pub(super) use guest::Guest;
use guest::Outlet;
pub(super) use loan::LentGuests;
pub use netmap::NetmapNode;

/// How long a guest is polled after its last news.
const LINGER: Nanos = 50 * MICROSECOND;
/// A busy worker spends one part in this many looking at its devices, and looks at least this often.
const LOOK_SHARE: u64 = 20;
const MAX_LOOK_INTERVAL: Nanos = 2 * MILLISECOND;
/// How often to look whether guests must still pause.
const PAUSE: Nanos = 10 * MILLISECOND;
const TICK: Nanos = 500 * MILLISECOND;
/// A guest has hung if it makes no progress for this long. It may have had to wait for all the others to run.
const PATIENCE: Nanos = 10 * SECOND;
const PATIENCE_PER_GUEST: Nanos = 100 * MILLISECOND;

#[derive(Default)]
pub(super) struct Remotes {
    xen: Option<(Arc<Xen>, Departures)>,
    /// The most packets in a batch of a guest's router.
    batch: usize,
    /// By node.
    pub guests: FxHashMap<usize, Guest>,
    netmap: BTreeMap<usize, NetmapNode>,
    /// The node that each doorbell is for.
    doorbells: FxHashMap<u32, usize>,
    active: Vec<usize>,
    /// The guests that may be catching up, and those that pause for them.
    behind: BTreeSet<usize>,
    paused: BTreeSet<usize>,
    last_look: Nanos,
    next_look: Nanos,
    next_tick: Option<Nanos>,
    /// The longest that a call has recently taken.
    call_time: Nanos,
    /// Guests that are behind, each with a flow that adds to that.
    congestion: Vec<(usize, Tag)>,
    /// The guests are another worker's, which would hear them ring. So they are polled without rest.
    are_borrowed: bool,
}

impl Remotes {
    pub fn new(batch: usize) -> Self {
        Self { batch, ..Self::default() }
    }

    /// Has a guest polled, and returns it.
    fn rouse(&mut self, node: usize) -> Option<&mut Guest> {
        let guest = self.guests.get_mut(&node)?;
        if !std::mem::replace(&mut guest.is_active, true) {
            guest.domain.channel.stay_awake();
            self.active.push(node);
        }
        Some(guest)
    }

    fn end_needless_pauses(&mut self, wall: Nanos) {
        self.behind.retain(|node| self.guests.get(node).is_some_and(|guest| guest.is_catching_up(wall)));
        while self.behind.is_empty()
            && let Some(node) = self.paused.pop_first()
        {
            self.rouse(node);
        }
    }
}

impl Worker {
    /// Some once it listens to guests.
    pub fn xen(&self) -> Option<Arc<Xen>> {
        self.remotes.xen.as_ref().map(|(xen, _)| xen.clone())
    }

    /// Begins to listen to the guests, unless it does.
    pub fn listen_to_guests(&mut self, xen: Arc<Xen>) -> io::Result<()> {
        if self.remotes.xen.is_some() {
            return Ok(());
        }
        self.remotes.xen = Some((xen, Departures::watch()?));
        self.remotes.call_time = MILLISECOND;
        self.remotes.next_tick = Some(self.wall() + TICK);
        self.tools.outside.ways.iter_mut().for_each(|way| way.wire.await_stragglers());
        Ok(())
    }

    /// Puts a guest in the place of a node's router, and sends it `configure`: those requests, encoded.
    pub fn hand_to_guest(&mut self, node: usize, domain: Domain, configure: [Vec<u8>; 2]) {
        let router = self.nodes[node].leave();
        self.remotes.doorbells.insert(domain.doorbell, node);
        self.remotes.guests.insert(node, Guest::new(domain, &router, configure));
        self.remotes.rouse(node);
        self.poll_guest(node);
    }

    pub fn hand_to_netmap(&mut self, node: usize, ports: NetmapNode) {
        self.nodes[node].leave();
        self.remotes.netmap.insert(node, ports);
    }

    pub fn has_remotes(&self) -> bool {
        self.remotes.xen.is_some()
            || !self.remotes.netmap.is_empty()
            || self.tools.outside.portals.descriptor().is_some()
    }

    #[inline]
    pub fn congestion(&mut self) -> &mut Vec<(usize, Tag)> {
        &mut self.remotes.congestion
    }

    pub fn is_behind(&self, node: usize) -> bool {
        self.remotes.guests.get(&node).is_some_and(Guest::has_backlog)
    }

    /// A remote node's turn: it gets the frames that have arrived.
    pub(super) fn deliver(&mut self, number: usize) {
        for index in 0..self.nodes[number].inbox.len() {
            let Some((port, _)) = self.tools.take_arrivals(self.nodes[number].inbox[index] as usize) else {
                continue;
            };
            let is_stopped = self.nodes[number].is_stopped;
            let mut door = self.nodes[number].door(number, &mut self.tools.outside);
            let (frames, pool) = (&mut self.tools.batch, &mut self.tools.pool);
            if !is_stopped && let Some(guest) = self.remotes.rouse(number) {
                guest.accept(port, frames, &mut door, pool);
                if !guest.has_backlog() {
                    guest.last_news = self.tools.wall.0;
                }
                let congestion = guest.congesting().map(|tag| (number, tag));
                self.remotes.behind.extend(congestion.map(|_| number));
                if self.remotes.congestion.last() != congestion.as_ref() {
                    self.remotes.congestion.extend(congestion);
                }
            } else if let Some(node) = self.remotes.netmap.get_mut(&number) {
                if let Err(error) = node.accept(port, frames, &mut door, pool) {
                    self.fail_remote(number, format!("netmap has failed: {error}"));
                }
            } else {
                door.drops.discard(super::door::DOWN, frames, pool);
            }
        }
        self.remotes.next_tick.get_or_insert(self.tools.outside.now + TICK);
    }

    /// Passes frames and messages between the lab and its remote nodes. If there are none it sleeps for at most
    /// `sleep`, or until `bell` is readable.
    pub fn exchange(&mut self, sleep: Nanos, bell: Option<BorrowedFd>) {
        let wall = self.wall();
        let sleep = sleep.min(self.portals_patience(wall));
        self.remotes.end_needless_pauses(wall);
        if self.remotes.active.is_empty() && sleep > 0 {
            let sleep = if self.remotes.paused.is_empty() { sleep } else { sleep.min(PAUSE) };
            self.look(sleep.min(self.remotes.next_tick.unwrap_or(NEVER).saturating_sub(wall)), bell);
        } else if self.remotes.active.is_empty() || wall >= self.remotes.next_look {
            self.glance(wall, bell);
        }
        self.poll_guests();
        if self.remotes.next_tick.is_some_and(|tick| tick <= wall) {
            self.tick(wall);
        }
    }

    fn glance(&mut self, wall: Nanos, bell: Option<BorrowedFd>) {
        self.look(0, bell);
        let cost = self.remotes.last_look - wall;
        self.remotes.next_look = wall + (LOOK_SHARE * cost).min(MAX_LOOK_INTERVAL);
    }

    /// Whether `exchange` would find guests to poll, and so not sleep.
    pub fn polls_guests(&self) -> bool {
        !self.remotes.active.is_empty()
    }

    fn poll_guests(&mut self) {
        let mut active = std::mem::take(&mut self.remotes.active);
        active.retain(|&node| self.poll_guest(node));
        active.append(&mut self.remotes.active);
        self.remotes.active = active;
    }

    /// Returns whether to poll it again.
    fn poll_guest(&mut self, number: usize) -> bool {
        let wall = self.wall();
        let Some(guest) = self.remotes.guests.get_mut(&number) else { return false };
        if !self.remotes.behind.is_empty() && guest.may_pause() {
            guest.is_active = false;
            self.remotes.paused.insert(number);
            return false;
        }
        let outcome = self.timed(number, |Self { nodes, tools, remotes, .. }| {
            let door = nodes[number].door(number, &mut tools.outside);
            let mut outlet = Outlet { door, pool: &mut tools.pool, lag: &mut tools.lag, wall };
            remotes.guests.get_mut(&number).map_or(Ok(false), |guest| guest.exchange(&mut outlet))
        });
        let Some(guest) = self.remotes.guests.get_mut(&number) else { return false };
        match outcome {
            Ok(true) => {
                guest.last_news = wall;
                self.remotes.next_tick.get_or_insert(wall + TICK);
            }
            Ok(false) if self.remotes.are_borrowed => {}
            Ok(false) => guest.is_active = wall < guest.last_news + LINGER || !guest.may_rest(),
            Err(cause) => self.fail_remote(number, cause),
        }
        self.after_turn(number);
        self.remotes.guests.get(&number).is_some_and(|guest| guest.is_active)
    }

    /// Waits for any device, and follows up on those that are ready.
    fn look(&mut self, time: Nanos, bell: Option<BorrowedFd>) {
        let Remotes { xen, netmap, .. } = &self.remotes;
        let mut devices: Vec<_> = netmap.values().flat_map(NetmapNode::devices).collect();
        let ports = devices.len();
        if let Some((xen, departures)) = xen {
            devices
                .extend([&xen.events, &departures.device].map(|device| PollFd::new(device, PollFlags::IN)));
        }
        let portals = self.tools.outside.portals.descriptor().map(|portals| {
            devices.push(PollFd::from_borrowed_fd(portals, PollFlags::IN));
            devices.len() - 1
        });
        devices.extend(bell.map(|bell| PollFd::from_borrowed_fd(bell, PollFlags::IN)));
        let timeout = Timespec { tv_sec: (time / SECOND) as _, tv_nsec: (time % SECOND) as _ };
        // If a signal cuts it short, nothing is ready.
        let _ = poll(&mut devices, Some(&timeout));
        let ready: Vec<_> = devices.iter().map(|device| device.revents()).collect();
        self.remotes.last_look = self.wall();
        if ready[..ports].iter().any(|events| !events.is_empty()) {
            self.hear_netmap(&ready[..ports]);
        }
        if portals.is_some_and(|place| !ready[place].is_empty()) {
            self.portals().hear();
        }
        if let Some(bell) = bell.filter(|_| ready.last().is_some_and(|events| !events.is_empty())) {
            let _ = rustix::io::read(bell, &mut [0; 8]);
        }
        if self.remotes.xen.is_some() {
            // A guest that has gone may be with another worker, so that news waits until none is.
            let has_changed = !ready[ports + 1].is_empty() && !self.tools.pool.is_shared();
            self.hear_xen(!ready[ports].is_empty(), has_changed);
        }
    }

    fn hear_netmap(&mut self, mut ready: &[PollFlags]) {
        for number in self.remotes.netmap.keys().copied().collect::<Vec<_>>() {
            let Some(node) = self.remotes.netmap.get_mut(&number) else { continue };
            let mut door = self.nodes[number].door(number, &mut self.tools.outside);
            node.receive(Tag::NONE, self.remotes.last_look, &mut door, &mut self.tools.pool);
            let own = ready.split_off(..node.devices().count()).unwrap_or_default();
            if own.iter().any(|events| events.contains(PollFlags::ERR)) {
                self.fail_remote(number, "its netmap port has gone".into());
            }
            self.after_turn(number);
        }
    }

    fn hear_xen(&mut self, has_rung: bool, has_changed: bool) {
        let Some((xen, departures)) = &mut self.remotes.xen else { return };
        let rung = if has_rung { xen.rung() } else { Vec::new() };
        // Without xenstore, a destroyed guest is found like one that hangs.
        let gone = if has_changed { departures.take().unwrap_or_default() } else { Vec::new() };
        for port in rung {
            if let Some(&node) = self.remotes.doorbells.get(&port) {
                self.remotes.rouse(node);
            }
        }
        for id in gone {
            if let Some((&node, _)) = self.remotes.guests.iter().find(|(_, guest)| guest.domain.id == id) {
                self.fail_remote(node, "its domain was destroyed".into());
            }
        }
    }

    fn tick(&mut self, wall: Nanos) {
        let mut needs_another = false;
        for node in self.remotes.netmap.values_mut() {
            needs_another |= node.tick(&mut self.tools.pool);
        }
        let patience = PATIENCE + PATIENCE_PER_GUEST * self.remotes.guests.len() as u64;
        let guests = self.remotes.guests.iter_mut();
        for (node, ticks) in
            guests.filter_map(|(&node, guest)| Some((node, guest.tick()?))).collect::<Vec<_>>()
        {
            needs_another = true;
            self.remotes.rouse(node);
            if u64::from(ticks) * TICK > patience {
                self.fail_remote(node, format!("it has not answered for {}s", patience / SECOND));
            }
        }
        self.remotes.next_tick = needs_another.then_some(wall + TICK);
    }

    /// Halts a node's guest, if it has one, and returns the end of its console.
    fn release_guest(&mut self, number: usize) -> Option<String> {
        let mut guest = self.remotes.guests.remove(&number)?;
        self.remotes.doorbells.remove(&guest.domain.doorbell);
        guest.domain.attachment.halt();
        guest.drop_all(&mut self.nodes[number].door(number, &mut self.tools.outside), &mut self.tools.pool);
        Some(guest.console())
    }

    /// For a node that has been stopped, and is no longer part of the lab.
    pub fn release_node(&mut self, number: usize) {
        self.release_guest(number);
        (self.nodes[number].failure, self.nodes[number].console) = (None, None);
    }

    #[cold]
    pub fn fail_remote(&mut self, number: usize, cause: String) {
        if let console @ Some(_) = self.release_guest(number) {
            self.nodes[number].console = console;
        } else if let Some(mut ports) = self.remotes.netmap.remove(&number) {
            while ports.tick(&mut self.tools.pool) {}
        } else {
            return;
        }
        self.nodes[number].fail(number, &mut self.tools, cause);
        self.newly_failed.push(number);
    }
}
