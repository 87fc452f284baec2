//! TCP on smoltcp, with congestion control and loss recovery of our own. Test traffic and programs' sockets share it.

mod congestion;
mod device;
mod segment;
mod sender;
mod stack;

use click::{Nanos, Packet};
pub use congestion::Window;
pub use segment::{Offer, Segment};
pub use sender::Sender;
pub use smoltcp::socket::tcp::{Socket, State};
pub use stack::{Stack, segment_len};

use crate::headers::{Ipv4Header, View};
use crate::ip6::address::set_destination;
use crate::ip6::header::Ipv6Header;

/// Marks the header of an IP packet that has no options, and sets the annotations that a route lookup needs.
pub fn prepare_for_routing(packet: &mut Packet, timestamp: Nanos) {
    packet.annotations_mut().timestamp = timestamp;
    if let Some(destination) =
        Ipv6Header::view(packet.data()).filter(|ip| ip.version() == 6).map(Ipv6Header::destination)
    {
        packet.mark_network(0, Ipv6Header::LEN);
        set_destination(packet, destination);
    } else if let Some(destination) = Ipv4Header::view(packet.data()).map(Ipv4Header::destination) {
        packet.mark_network(0, Ipv4Header::LEN);
        packet.annotations_mut().set_dst_ip(destination);
    }
}
