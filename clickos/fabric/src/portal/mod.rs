//! What lies behind a node's Portals or Sockets element: a kernel's interfaces, or the sockets of programs.
//!
//! A portal takes packets at once. When it has some of its own, the worker writes the element's `_readable`, and the
//! element fetches a bounded number. So a flood waits in the kernel, and takes turns with the rest of the lab.

mod away;
mod coalesce;
mod intake;
mod interface;
mod offload;
mod probes;
mod tap;
mod vxlan;

use std::collections::BTreeSet;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use click::{Batch, Nanos, Pool, Reason, reason};
use rustc_hash::FxHashMap;
use rustix::buffer::spare_capacity;
use rustix::event::{Timespec, epoll};
use rustix::io::Errno;
use rustix::net::sockopt::{
    set_socket_recv_buffer_size, set_socket_recv_buffer_size_force, set_socket_send_buffer_size,
};

use crate::briefing::Briefing;
use crate::worker::{Drops, NEVER};
use away::Away;
use intake::Intake;
pub use interface::Interface;
pub use probes::Probes;
pub use tap::Tap;
pub use vxlan::Vxlan;

/// The most that a socket asks the kernel to hold for it.
const SOCKET_BUFFER: usize = 4 << 20;
const EVENTS_PER_LOOK: usize = 256;

/// A node, and the number of one of its portals.
pub type PortalId = (usize, usize);

pub struct Tools<'a> {
    pub pool: &'a mut Pool,
    pub drops: &'a mut Drops,
    /// By the machine's clock.
    pub now: Nanos,
    pub intake: &'a mut Intake,
}

pub trait Portal: Send {
    /// While one of these is readable, `receive` has something to do.
    fn descriptors(&self) -> Vec<BorrowedFd<'_>>;

    /// Takes those of `packets` that it wants.
    fn send(&mut self, packets: &mut Batch, tools: &mut Tools);

    /// After an error it is closed.
    fn receive(&mut self, packets: &mut Batch, tools: &mut Tools) -> io::Result<()>;

    /// When `receive` has something to do in any case.
    fn wake(&self) -> Nanos {
        NEVER
    }

    /// Where the IP packet starts in one of its packets, if test traffic may pass through it.
    fn ip_offset(&self, frame: &[u8]) -> Option<usize> {
        elements::headers::EthernetHeader::ip_offset(frame)
    }

    /// The node's routes, or the state of its links, may have changed.
    fn follow(&mut self, _briefing: &Briefing, _node: usize) {}

    fn describe(&self) -> String {
        String::new()
    }
}

struct Open {
    portal: Box<dyn Portal>,
    /// Its entry in `alarms`.
    alarm: Nanos,
}

#[derive(Default)]
pub struct Portals {
    epoll: Option<OwnedFd>,
    open: FxHashMap<PortalId, Open>,
    alarms: BTreeSet<(Nanos, PortalId)>,
    away: Away,
    intake: Intake,
}

/// Why a packet is lost for which the kernel has given this error.
fn reason_for(error: Errno) -> Reason {
    match error {
        Errno::IO | Errno::NETDOWN | Errno::NXIO | Errno::BADFD => reason::DOWN,
        Errno::AGAIN | Errno::NOBUFS => reason::QUEUE,
        Errno::MSGSIZE => reason::MTU,
        Errno::NETUNREACH | Errno::HOSTUNREACH => elements::ip::NO_ROUTE,
        _ => reason::REFUSED,
    }
}

/// Without privilege a socket gets only as much as the machine's limit allows.
fn enlarge_buffers(socket: &OwnedFd) {
    let _ = set_socket_recv_buffer_size_force(socket, SOCKET_BUFFER)
        .or_else(|_| set_socket_recv_buffer_size(socket, SOCKET_BUFFER));
    let _ = set_socket_send_buffer_size(socket, SOCKET_BUFFER);
}

fn token((node, number): PortalId) -> epoll::EventData {
    epoll::EventData::new_u64((node as u64) << 32 | number as u64)
}

impl Portals {
    pub fn add(&mut self, id: PortalId, portal: Box<dyn Portal>) -> io::Result<()> {
        let epoll = self.epoll.take().map_or_else(|| epoll::create(epoll::CreateFlags::CLOEXEC), Ok)?;
        let epoll = &*self.epoll.insert(epoll);
        portal
            .descriptors()
            .into_iter()
            .try_for_each(|source| epoll::add(epoll, source, token(id), epoll::EventFlags::IN))?;
        self.open.insert(id, Open { portal, alarm: NEVER });
        Ok(())
    }

    fn close(&mut self, id: PortalId) {
        let (Some(Open { portal, alarm }), Some(epoll)) = (self.open.remove(&id), &self.epoll) else {
            return;
        };
        self.alarms.remove(&(alarm, id));
        // Closing is not enough while another process has the descriptor too.
        for source in portal.descriptors() {
            let _ = epoll::delete(epoll, source);
        }
    }

    /// A node's portals are numbered below `count`.
    pub fn close_all(&mut self, node: usize, count: usize) {
        (0..count).for_each(|number| self.close((node, number)));
    }

    pub fn get(&mut self, id: PortalId) -> Option<&mut dyn Portal> {
        Some(&mut *self.open.get_mut(&id)?.portal)
    }

    /// It is readable while any portal is. None if there has never been one.
    pub fn descriptor(&self) -> Option<BorrowedFd<'_>> {
        self.epoll.as_ref().map(AsFd::as_fd)
    }

    /// Has the portals that are readable served.
    pub fn hear(&mut self) {
        let mut events = Vec::with_capacity(EVENTS_PER_LOOK);
        let Some(epoll) = &self.epoll else { return };
        // If a signal cuts it short, they are still readable next time.
        let _ = epoll::wait(epoll, spare_capacity(&mut events), Some(&Timespec::default()));
        for token in events.iter().map(|event| event.data.u64()) {
            self.wake_by(((token >> 32) as usize, token as u32 as usize), 0);
        }
    }

    fn wake_by(&mut self, id: PortalId, time: Nanos) {
        if let Some(open) = self.open.get_mut(&id).filter(|open| time < open.alarm) {
            self.alarms.remove(&(std::mem::replace(&mut open.alarm, time), id));
            self.alarms.insert((time, id));
        }
    }

    #[inline]
    pub fn next_alarm(&self) -> Nanos {
        self.alarms.first().map_or(NEVER, |&(time, _)| time).min(self.away.next_expiry())
    }

    /// The portals that are to be served by `now`.
    pub fn take_due(&mut self, now: Nanos, pool: &mut Pool) -> Vec<PortalId> {
        self.away.expire(now, pool);
        let due: Vec<_> = self.alarms.extract_if(..(now + 1, (0, 0)), |_| true).map(|(_, id)| id).collect();
        for id in &due {
            self.open.entry(*id).and_modify(|open| open.alarm = NEVER);
        }
        due
    }

    pub fn send(
        &mut self,
        id: PortalId,
        packets: &mut Batch,
        pool: &mut Pool,
        drops: &mut Drops,
        now: impl FnOnce() -> Nanos,
    ) {
        let Some(Open { portal, .. }) = self.open.get_mut(&id) else { return };
        let now = now();
        self.away.note_departures(id.0, packets, &**portal, now, pool);
        portal.send(packets, &mut Tools { pool, drops, now, intake: &mut self.intake });
        let wake = portal.wake();
        self.wake_by(id, wake);
    }

    pub fn receive(
        &mut self,
        id: PortalId,
        packets: &mut Batch,
        pool: &mut Pool,
        drops: &mut Drops,
        now: Nanos,
    ) -> io::Result<()> {
        let Some(Open { portal, .. }) = self.open.get_mut(&id) else { return Ok(()) };
        let outcome = portal.receive(packets, &mut Tools { pool, drops, now, intake: &mut self.intake });
        packets.iter_mut().for_each(|packet| packet.set_due(now));
        self.away.note_returns(id.0, packets, &**portal, pool);
        let wake = portal.wake();
        self.wake_by(id, wake);
        outcome.inspect_err(|_| self.close(id))
    }
}
