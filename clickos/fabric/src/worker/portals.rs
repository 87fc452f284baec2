//! When portals get their turns.

use click::{MICROSECOND, Nanos, Platform};
use proto::message::Call;

use super::door::DOWN;
use super::{NEVER, Worker};
use crate::portal::{PortalId, Portals};

/// The worker stays awake this long after a portal's turn. An answer often follows, and waking costs both sides more.
const LINGER: Nanos = 200 * MICROSECOND;

impl Worker {
    pub fn portals(&mut self) -> &mut Portals {
        &mut self.tools.outside.portals
    }

    /// When a portal is next to be served. None is until what they last brought has been dealt with.
    #[inline]
    pub fn next_portal_turn(&self) -> Nanos {
        if self.next_event() <= self.last_served { NEVER } else { self.tools.outside.portals.next_alarm() }
    }

    /// How long the worker may sleep for all that portals need.
    pub(super) fn portals_patience(&self, wall: Nanos) -> Nanos {
        let lingers = wall < self.last_served + LINGER;
        if lingers { 0 } else { self.tools.outside.portals.next_alarm().saturating_sub(wall) }
    }

    pub fn take_due_portals(&mut self) -> Vec<PortalId> {
        let wall = self.wall();
        self.tools.outside.portals.take_due(wall, &mut self.tools.pool)
    }

    /// `handler` is the `_readable` of the node's element for portals, if it has one.
    pub fn serve_portal(&mut self, (node, number): PortalId, handler: Option<&str>) {
        self.timed(node, |worker| {
            if handler
                .and_then(|handler| worker.call(node, Call::Write(handler, &number.to_string())))
                .is_none()
            {
                let mut door = worker.nodes[node].door(node, &mut worker.tools.outside);
                door.receive_from_portal(number, &mut worker.tools.batch, &mut worker.tools.pool);
                door.drops.discard(DOWN, &mut worker.tools.batch, &mut worker.tools.pool);
            }
        });
        self.last_served = self.wall();
    }
}
