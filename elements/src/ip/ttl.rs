use core::cell::Cell;

use click::{Context, Effect, Element, Packet, Ports, Verdict, element};

use crate::headers::{Ipv4Header, View};
use crate::support::tally::Tally;

element! {
    /// Decrements the time to live of IP packets, and updates their checksum.
    ///
    /// A packet whose time to live is 1 or 0 has expired. It goes unchanged to output 1, usually an ICMPError, or
    /// is dropped.
    pub static DEC_IP_TTL = "DecIPTTL" for DecIpTtl {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC.with_rejects(),
        args: {
            /// If false, packets pass unchanged.
            keyword active: bool = true;
            /// If false, multicast packets pass unchanged.
            keyword multicast: bool = true;
        },
        new: |_| Ok(DecIpTtl::new(active, multicast)),
        handlers: {
            /// The ACTIVE argument.
            cell active: |element| &element.active;
            /// How many packets have expired.
            read drops: |element, _| element.drops.get();
        },
    }
}

pub struct DecIpTtl {
    active: Cell<bool>,
    multicast: bool,
    drops: Tally,
}

impl DecIpTtl {
    pub fn new(active: bool, multicast: bool) -> Self {
        Self { active: Cell::new(active), multicast, drops: Tally::default() }
    }
}

impl Element for DecIpTtl {
    fn fuse(&self, effect: &mut Effect) -> Option<usize> {
        let is_first = !core::mem::replace(&mut effect.is_aged, true);
        (is_first && effect.is_checked && self.active.get() && self.multicast).then_some(0)
    }

    #[inline]
    fn process(&self, _: &mut Context, packet: &mut Packet) -> Verdict {
        let Some(ip) = Ipv4Header::view_mut(packet.network_mut()) else {
            return Verdict::Drop(super::NOT_IP);
        };
        if !self.active.get() || (!self.multicast && ip.destination().is_multicast()) {
            return Verdict::PASS;
        }
        if ip.ttl <= 1 {
            self.drops.add();
            return Verdict::Reject(super::TTL);
        }
        ip.decrement_ttl();
        Verdict::PASS
    }
}
