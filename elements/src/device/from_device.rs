use core::cell::{Cell, RefCell};

use click::args::{Device, Raw};
use click::{Batch, Context, Element, Mac, Packet, PacketType, Ports, Verdict, element, reason};

use super::fused::Fused;
use crate::headers::{EthernetHeader, View};
use crate::ip6::header::Ipv6Header;
use crate::machine::{DeviceUse, json};

element! {
    /// Pushes the Ethernet frames that arrive on an interface, whomever they are addressed to.
    ///
    /// It sets the timestamp, marks the link-layer header and sets the packet type of broadcast and multicast
    /// frames. All other annotations are clear. Under `clicknet click` the interface is one of the machine's, which
    /// needs root or CAP_NET_RAW.
    pub static FROM_DEVICE = "FromDevice" for FromDevice {
        inputs: Ports::NONE,
        outputs: Ports::PUSH,
        args: {
            /// The interface: `eth0`, or just `0`.
            required devname: Device;
            /// Makes an interface of the machine promiscuous. A node's always is; use HostEtherFilter.
            optional promisc: bool = false;
            /// Has no effect: frames come whole.
            optional _snaplen: u32 = 2046;
            /// Has no effect: the machine's own stack gets its interfaces' frames too.
            keyword _sniffer: bool = true;
            /// Has no effect: frames are pushed as they arrive.
            keyword _burst: u32 = 1;
            /// Whether to set the timestamp annotation.
            keyword timestamp: bool = true;
            /// Whether to drop all but IPv4 and IPv6, and mark the IP header.
            keyword force_ip: bool = false;
            /// Drops frames of any other Ethernet type, unless it is 0.
            keyword protocol: u16 = 0;
            /// Whether to push what is sent on an interface of the machine, too.
            keyword outbound: bool = false;
            /// Must be empty. Use Classifier or IPFilter.
            keyword bpf_filter: Raw = Raw::default();
            /// Has no effect: there is one way to receive.
            keyword _method: Option<Raw> = None;
            /// Has no effect: frames are Ethernet.
            keyword _encap: Option<Raw> = None;
            /// Has no effect: packets grow as they need.
            keyword _headroom: u32 = 0;
        },
        new: |setup| {
            if !click::text::unquote(&bpf_filter.0).is_empty() {
                return Err("BPF_FILTER: there is no BPF here; put a Classifier or an IPFilter after it".into());
            }
            setup.receive_from(devname)?;
            let (device, count) = (devname.0 as u32, Cell::new(0));
            Ok(FromDevice { device, timestamp, force_ip, protocol, promisc, outbound, count, fused: RefCell::default() })
        },
        handlers: {
            /// How many frames have arrived.
            read count: |device, _| device.count.get();
            /// Sets `count` to zero.
            write reset_counts: |device, _, ()| device.count.set(0);
            /// `??`: the kernel's drops are not known.
            read kernel_drops: |_, _| "??";
            /// `ETHER`.
            read encap: |_, _| "ETHER";
            /// Whether the interface's link is up. Not in Click.
            read carrier: |device, cx| !cx.node().interfaces[device.device as usize].is_down;
            /// How the driver is to open the interface.
            read _device: |device, _| json(&device.usage());
        },
    }
}

struct FromDevice {
    device: u32,
    timestamp: bool,
    force_ip: bool,
    protocol: u16,
    promisc: bool,
    outbound: bool,
    count: Cell<u64>,
    /// It stays borrowed while frames are pushed, since nothing leads back to a FromDevice.
    fused: RefCell<Fused>,
}

impl FromDevice {
    fn usage(&self) -> DeviceUse {
        let device = self.device as usize;
        DeviceUse { device, receives: true, is_promiscuous: self.promisc, sees_outbound: self.outbound }
    }

    #[cold]
    fn push_wanted(&self, cx: &mut Context, batch: &mut Batch) {
        cx.dispatch(batch, |_, packet| {
            let kind = EthernetHeader::view(packet.data()).map(|header| header.ethertype.get());
            let wanted = kind.filter(|&kind| [0, kind].contains(&self.protocol));
            match (wanted, packet.data().get(EthernetHeader::LEN)) {
                (Some(_), _) if !self.force_ip => {}
                (Some(EthernetHeader::IPV4), Some(first @ 0x45..=0x4f)) => {
                    packet.mark_network(EthernetHeader::LEN, usize::from(first & 0xf) * 4);
                }
                (Some(EthernetHeader::IPV6), Some(0x60..=0x6f)) => {
                    packet.mark_network(EthernetHeader::LEN, Ipv6Header::LEN);
                }
                _ => return Verdict::Drop(reason::DISCARDED),
            }
            Verdict::PASS
        });
    }
}

impl Element for FromDevice {
    fn push(&self, cx: &mut Context, _: usize, batch: &mut Batch) {
        let timestamp = if self.timestamp { cx.timestamp() } else { 0 };
        self.count.update(|count| count + batch.len() as u64);
        let is_choosy = self.force_ip || self.protocol != 0;
        if !is_choosy {
            self.fused.borrow_mut().push(cx, batch, timestamp);
        }
        if batch.is_empty() {
            return;
        }
        for packet in batch.iter_mut() {
            let is_group = packet.data().first().is_some_and(|first| first & 1 != 0);
            packet.enter_node(timestamp);
            if is_group {
                set_group_type(packet);
            }
        }
        if is_choosy { self.push_wanted(cx, batch) } else { cx.push(0, batch) }
    }
}

#[cold]
fn set_group_type(packet: &mut Packet) {
    let is_broadcast = packet.data().starts_with(&Mac::BROADCAST.0);
    packet.set_packet_type(if is_broadcast { PacketType::Broadcast } else { PacketType::Multicast });
}
