use click::{Context, Effect, Element, Packet, PacketType, Ports, Reason, Verdict, element};

use crate::support::tally::Tally;

element! {
    /// Drops packets that arrived as link-layer broadcasts or multicasts, which a router must not forward.
    ///
    /// HostEtherFilter notes how a packet arrived. If there is an output 1, they go there instead.
    pub static DROP_BROADCASTS = "DropBroadcasts" for DropBroadcasts {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC.with_rejects(),
        new: |_| Ok(DropBroadcasts { drops: Tally::default() }),
        handlers: {
            /// How many packets it has kept from output 0.
            read drops: |element, _| element.drops.get();
        },
    }
}

pub const BROADCAST: Reason = Reason(&"broadcast");

struct DropBroadcasts {
    drops: Tally,
}

#[inline]
pub fn arrived_as_broadcast(packet: &Packet) -> bool {
    matches!(packet.packet_type(), PacketType::Broadcast | PacketType::Multicast)
}

impl DropBroadcasts {
    #[cold]
    fn reject(&self, cx: &mut Context) -> Verdict {
        if self.drops.add() == 1 {
            cx.log("DropBroadcasts: dropped a packet");
        }
        Verdict::Reject(BROADCAST)
    }
}

impl Element for DropBroadcasts {
    fn fuse(&self, _: &mut Effect) -> Option<usize> {
        Some(0)
    }

    #[inline]
    fn process(&self, cx: &mut Context, packet: &mut Packet) -> Verdict {
        if !arrived_as_broadcast(packet) {
            return Verdict::PASS;
        }
        self.reject(cx)
    }
}
