//! The ways from a node's graph to what the lab has attached to it: a kernel's interfaces, or programs' sockets.

use click::{Batch, Context, Element, Ports, element, reason};

use crate::tcp::prepare_for_routing;

element! {
    /// Leads to the interfaces of a `linux` or an `external` node, whose configuration the lab writes. Not in Click.
    ///
    /// Input N sends on the node's Nth portal, and output N gives what arrives there. In any other node it drops all.
    pub static PORTALS = "Portals" for Portals {
        inputs: Ports::PUSH.at_least(1),
        outputs: Ports::PUSH.at_least(1),
        new: |_| Ok(Portals),
        handlers: {
            /// That portal has packets.
            write _readable: |_, cx, portal: u32| {
                let mut packets = cx.pool().batch();
                cx.receive_from_portal(portal as usize, &mut packets);
                cx.push(portal as usize, &mut packets);
                cx.pool().recycle(packets);
            };
        },
    }
}

struct Portals;

impl Element for Portals {
    fn push(&self, cx: &mut Context, port: usize, batch: &mut Batch) {
        cx.send_to_portal(port, batch);
        cx.drop_batch(batch, reason::DOWN);
    }
}

element! {
    /// Leads to the sockets of the programs that run on a host. Not in Click.
    ///
    /// Give it TCP, and UDP and ICMP with a checked checksum, as IPv4 or IPv6 packets with a marked header. What no
    /// socket wants of input N goes to output N + 1, or is dropped. Output 0 gives what the programs send, ready for a
    /// route lookup. The sockets are not part of the configuration, and so outlast a hot swap.
    pub static SOCKETS = "Sockets" for Sockets {
        inputs: Ports::PUSH.at_least(1),
        outputs: Ports::PUSH.at_least(1),
        new: |_| Ok(Sockets),
        handlers: {
            /// A line for each socket: `tcp` or `udp`, the local and the remote address, and for TCP the state. A
            /// connection also has the figures of a TCPEndpoint's sender and receiver.
            read connections: |_, cx| cx.describe_portal(0);
            /// The sockets have work to do.
            write _readable: |_, cx, _portal: u32| {
                let mut packets = cx.pool().batch();
                cx.receive_from_portal(0, &mut packets);
                packets.iter_mut().for_each(|packet| prepare_for_routing(packet, cx.timestamp()));
                cx.push(0, &mut packets);
                cx.pool().recycle(packets);
            };
        },
    }
}

struct Sockets;

impl Element for Sockets {
    fn push(&self, cx: &mut Context, port: usize, batch: &mut Batch) {
        cx.send_to_portal(0, batch);
        cx.push(port + 1, batch);
    }
}
