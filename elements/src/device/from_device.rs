use core::cell::Cell;

use click::args::Device;
use click::{Batch, Context, Element, Mac, Packet, PacketType, Ports, element};

element! {
    /// Pushes the Ethernet frames that arrive on an interface, whomever they are addressed to.
    ///
    /// It sets the timestamp, marks the link-layer header and sets the packet type of broadcast and multicast
    /// frames. All other annotations are clear.
    pub static FROM_DEVICE = "FromDevice" for FromDevice {
        inputs: Ports::NONE,
        outputs: Ports::PUSH,
        args: {
            /// The interface: `eth0`, or just `0`.
            required devname: Device;
            /// Has no effect: every frame is received. Use HostEtherFilter.
            optional _promisc: bool = false;
            /// Has no effect: no kernel shares the interface.
            keyword _sniffer: bool = true;
            /// Has no effect: frames are pushed as they arrive.
            keyword _burst: u32 = 1;
            /// Whether to set the timestamp annotation.
            keyword timestamp: bool = true;
        },
        new: |setup| setup.receive_from(devname).map(|()| FromDevice { timestamp, count: Cell::new(0) }),
        handlers: {
            /// How many frames have arrived.
            read count: |device, _| device.count.get();
            /// Sets `count` to zero.
            write reset_counts: |device, _, ()| device.count.set(0);
        },
    }
}

struct FromDevice {
    timestamp: bool,
    count: Cell<u64>,
}

impl Element for FromDevice {
    fn push(&self, cx: &mut Context, _: usize, batch: &mut Batch) {
        let timestamp = if self.timestamp { cx.timestamp() } else { 0 };
        for packet in batch.iter_mut() {
            let is_group = packet.data().first().is_some_and(|first| first & 1 != 0);
            packet.enter_node(timestamp);
            if is_group {
                set_group_type(packet);
            }
        }
        self.count.update(|count| count + batch.len() as u64);
        cx.push(0, batch);
    }
}

#[cold]
fn set_group_type(packet: &mut Packet) {
    let is_broadcast = packet.data().starts_with(&Mac::BROADCAST.0);
    packet.set_packet_type(if is_broadcast { PacketType::Broadcast } else { PacketType::Multicast });
}
