//! TUN and TAP devices, through which a router talks to the machine's own network stack.

use alloc::boxed::Box;
use alloc::string::String;
use alloc::vec::Vec;
use alloc::{format, vec};
use core::cell::{Cell, OnceCell};
use core::net::Ipv4Addr;

use click::args::{ElementId, Prefix6};
use click::reason::REFUSED;
use click::{
    Batch, Context, Element, MAX_PACKET, Mac, Packet, Ports, Prefix, Tunnel, TunnelSpec, Verdict, element,
};

macro_rules! tunnel_class {
    ($(#[doc = $manual:literal])+ $id:ident = $name:literal, $has_ethernet:expr) => {
        element! {
            $(#[doc = $manual])+
            ///
            /// The device lasts as long as the element. Making it needs root or CAP_NET_ADMIN, and a Xen guest cannot.
            pub static $id = $name for TunnelEnd {
                inputs: Ports::PUSH.between(0, 1),
                outputs: Ports::PUSH.with_rejects(),
                traits: [NeedsMachine],
                args: {
                    /// The machine's address on the device, with its subnet.
                    required addr: Prefix;
                    /// Adds a default route to the machine, through this address on the subnet.
                    optional gateway: Option<Ipv4Addr> = None;
                    /// The device's name. The kernel picks one by default.
                    keyword devname: String = String::new();
                    /// The same as DEVNAME.
                    keyword dev_name: Option<String> = None;
                    /// The machine's Ethernet address on a TAP device; 00:01:02:03:04:05 by default.
                    keyword ether: Mac = Mac([0, 1, 2, 3, 4, 5]);
                    /// The device's MTU, without the Ethernet header.
                    keyword mtu: u16 = 1500;
                    /// Has no effect: all that have arrived are pushed.
                    keyword _burst: u32 = 1;
                    /// Has no effect: packets grow as they need.
                    keyword _headroom: u32 = 0;
                    /// Has no effect: only the first failure is logged.
                    keyword _ignore_queue_overflows: bool = false;
                },
                new: |_| Ok(TunnelEnd::new(TunnelSpec {
                    name: dev_name.unwrap_or(devname),
                    has_ethernet: $has_ethernet,
                    mac: $has_ethernet.then_some(ether),
                    mtu: Some(mtu),
                    address: Some(addr),
                    ipv6_address: None,
                    gateway,
                })),
                handlers: {
                    /// The device's name.
                    read dev_name: |end, _| String::from(end.name());
                    /// The device has packets.
                    write _readable: |end, cx, ()| end.receive(cx);
                },
            }
        }
    };
}

tunnel_class! {
    /// Exchanges IP packets with the machine's network stack, through a new TUN device. What the machine sends that is
    /// neither IPv4 nor IPv6 goes to output 1, or is dropped.
    KERNEL_TUN = "KernelTun", false
}

tunnel_class! {
    /// Exchanges Ethernet frames with the machine's network stack, through a new TAP device. The machine will ask for
    /// addresses by ARP.
    KERNEL_TAP = "KernelTap", true
}

element! {
    /// Pushes the Ethernet frames that the machine's network stack sends on a new TAP device. ToHost is the way back.
    ///
    /// The device lasts as long as the element. Making it needs root or CAP_NET_ADMIN, and a Xen guest cannot.
    pub static FROM_HOST = "FromHost" for TunnelEnd {
        inputs: Ports::NONE,
        outputs: Ports::PUSH,
        traits: [NeedsMachine],
        args: {
            /// The device's name.
            required devname: String;
            /// The machine's address on the device, with its subnet.
            optional dst: Option<Prefix> = None;
            /// Likewise for IPv6.
            keyword dst6: Option<String> = None;
            /// Adds a default route to the machine, through this address on the subnet.
            keyword gateway: Option<Ipv4Addr> = None;
            /// The machine's Ethernet address on the device. The kernel picks one by default.
            keyword ether: Option<Mac> = None;
            /// The device's MTU, without the Ethernet header.
            keyword mtu: Option<u16> = None;
            /// Has no effect: packets grow as they need.
            keyword _headroom: u32 = 0;
        },
        new: |_| {
            let ipv6_address = dst6.as_deref().map(ipv6_prefix).transpose()?;
            let (name, mac, address) = (devname, ether, dst);
            Ok(TunnelEnd::new(TunnelSpec { name, has_ethernet: true, mac, mtu, address, ipv6_address, gateway }))
        },
        handlers: {
            /// The device's name.
            read dev_name: |end, _| String::from(end.name());
            /// The device has packets.
            write _readable: |end, cx, ()| end.receive(cx);
        },
    }
}

element! {
    /// Gives Ethernet frames to the machine's network stack, on the device of a FromHost.
    pub static TO_HOST = "ToHost" for ToHost {
        inputs: Ports::PUSH,
        outputs: Ports::NONE,
        traits: [NeedsMachine],
        args: {
            /// The DEVNAME of the FromHost.
            required devname: String;
        },
        new: |_| Ok(ToHost { devname, owner: Cell::new(None), drops: Cell::new(0) }),
        handlers: {
            /// How many frames the kernel has refused.
            read drops: |to, _| to.drops.get();
        },
    }
}

fn ipv6_prefix(text: &str) -> Result<Prefix6, String> {
    Prefix6::parse(text).ok_or_else(|| format!("DST6: expected an IPv6 prefix, not '{text}'"))
}

struct TunnelEnd {
    spec: TunnelSpec,
    device: OnceCell<Box<dyn Tunnel>>,
    buffer: Cell<Vec<u8>>,
    has_complained: Cell<bool>,
}

impl TunnelEnd {
    fn new(mut spec: TunnelSpec) -> Self {
        spec.gateway = spec.gateway.filter(|gateway| !gateway.is_unspecified());
        Self { spec, device: OnceCell::new(), buffer: Cell::default(), has_complained: false.into() }
    }

    fn name(&self) -> &str {
        self.device.get().map_or(&self.spec.name, |device| device.name())
    }

    fn receive(&self, cx: &mut Context) {
        let Some(device) = self.device.get() else { return };
        let (mut buffer, mut batch) = (self.buffer.take(), cx.pool().batch());
        for _ in 0..cx.batch_limit() {
            let Some(len) = device.receive(&mut buffer) else { break };
            batch.extend(cx.packet(&buffer[..len]));
        }
        self.buffer.set(buffer);
        cx.dispatch(&mut batch, |cx, packet| self.mark(cx, packet));
        cx.pool().recycle(batch);
    }

    fn mark(&self, cx: &Context, packet: &mut Packet) -> Verdict {
        packet.annotations_mut().timestamp = cx.timestamp();
        match packet.data().first() {
            _ if self.spec.has_ethernet => packet.mark_mac(0),
            Some(first @ 0x45..=0x4f) => packet.mark_network(0, usize::from(first & 0xf) * 4),
            Some(0x60..=0x6f) => packet.mark_network(0, 40),
            _ => return Verdict::Reject(crate::ip::BAD_HEADER),
        }
        Verdict::PASS
    }

    /// Says how many packets the kernel refused.
    fn send(&self, cx: &mut Context, batch: &mut Batch) -> u64 {
        let mut refusals = 0;
        for packet in batch.drain() {
            let Some(Err(problem)) = self.device.get().map(|device| device.send(packet.data())) else {
                cx.consume(packet);
                continue;
            };
            if !self.has_complained.replace(true) {
                cx.log(&format!("{}: {} refuses a packet: {problem}", cx.name(), self.name()));
            }
            cx.drop_packet(packet, REFUSED);
            refusals += 1;
        }
        refusals
    }
}

impl Element for TunnelEnd {
    fn initialize(&self, cx: &mut Context) -> Result<(), String> {
        let name = cx.name();
        let device = cx.system()?.open_tunnel(name, &self.spec)?;
        self.device.get_or_init(|| device);
        self.buffer.set(vec![0; MAX_PACKET]);
        Ok(())
    }

    fn push(&self, cx: &mut Context, _: usize, batch: &mut Batch) {
        self.send(cx, batch);
    }
}

struct ToHost {
    devname: String,
    owner: Cell<Option<ElementId>>,
    drops: Cell<u64>,
}

impl Element for ToHost {
    fn initialize(&self, cx: &mut Context) -> Result<(), String> {
        let owner = cx.elements_of::<TunnelEnd>().find(|(_, end)| end.spec.name == self.devname);
        self.owner.set(Some(owner.ok_or_else(|| format!("there is no FromHost({})", self.devname))?.0));
        Ok(())
    }

    fn push(&self, cx: &mut Context, _: usize, batch: &mut Batch) {
        if let Some(owner) = self.owner.get().and_then(|owner| cx.element::<TunnelEnd>(owner)) {
            let refusals = owner.send(cx, batch);
            self.drops.update(|drops| drops + refusals);
        }
    }
}
