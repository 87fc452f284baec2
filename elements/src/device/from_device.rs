use core::cell::Cell;

use click::args::Device;
use click::{Batch, Context, Element, Mac, PacketType, Ports, element};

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
            packet.clear_annotations();
            packet.annotations_mut().timestamp = timestamp;
            packet.mark_mac(0);
            if let Some(destination) =
                packet.data().first_chunk().copied().map(Mac).filter(|mac| mac.is_group())
            {
                let everyone = destination == Mac::BROADCAST;
                packet.set_packet_type(if everyone { PacketType::Broadcast } else { PacketType::Multicast });
            }
        }
        self.count.update(|count| count + batch.len() as u64);
        cx.push(0, batch);
    }
}
