//! IPv6 on one Ethernet interface, with neighbour discovery as RFC 4861 has it.

use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::String;
use core::any::Any;
use core::cell::{Cell, RefCell};
use core::net::Ipv6Addr;

use click::args::Device;
use click::{Batch, Context, Element, Interface, Mac, Nanos, Packet, Ports, SECOND, element};
use zerocopy::IntoBytes;

use super::discovery::{ADVERTISEMENT, Frame, SOLICITATION, ethernet_header, multicast_mac};
use super::header::Ipv6Header;
use super::{NO_NEIGHBOUR, address};
use crate::headers::{EthernetHeader, View};
use crate::ip::BAD_HEADER;

const REACHABLE_TIME: Nanos = 30 * SECOND;
const RETRANS_TIMER: Nanos = SECOND;
const MAX_SOLICITATIONS: u8 = 3;
const MAX_NEIGHBOURS: usize = 1 << 16;
const MAX_WAITING: usize = 2048;

element! {
    /// Puts IPv6 on an interface: it finds neighbours, and answers for the interface's addresses. Not in Click.
    ///
    /// Input 0 takes packets with a destination annotation, and input 1 the IPv6 frames that arrive. Output 0 gives
    /// frames to send, and output 1 the frames to route. Those for a link-local address or a group go to output 2,
    /// or are ignored.
    ///
    /// In a lab with static ARP it knows its neighbours from the start. It asks for any other three times, a second
    /// apart, while up to 2,048 packets wait. An answer is trusted for 30 seconds, and used while it asks again.
    pub static IP6_NEIGHBORS = "IP6Neighbors" for OnLink {
        inputs: Ports::PUSH.between(2, 2),
        outputs: Ports::PUSH.between(2, 3),
        args: {
            /// The interface.
            required devname: Device;
            /// Whether its advertisements say that the node is a router.
            keyword router: bool = false;
        },
        new: |_| Ok(OnLink { device: devname, is_router: router, ..OnLink::default() }),
        handlers: {
            /// A line for each neighbour that it has learnt: its IPv6 and Ethernet addresses.
            read table: |link, _| link.table();
        },
    }
}

#[derive(Default)]
struct Neighbour {
    mac: Option<Mac>,
    /// Until when it is trusted or, while it is being asked for, when to ask again.
    until: Nanos,
    asked: u8,
    waiting: Batch,
}

#[derive(Default)]
struct OnLink {
    device: Device,
    is_router: bool,
    neighbours: RefCell<BTreeMap<Ipv6Addr, Neighbour>>,
    waiting: Cell<usize>,
    is_timer_set: Cell<bool>,
}

impl OnLink {
    fn interface<'a>(&self, cx: &'a Context) -> &'a Interface {
        &cx.node().interfaces[self.device.0]
    }

    fn table(&self) -> String {
        let line = |(address, neighbour): (_, &Neighbour)| Some(format!("{address} {}\n", neighbour.mac?));
        self.neighbours.borrow().iter().filter_map(line).collect()
    }

    fn frame(&self, cx: &mut Context, mut packet: Packet, to: Mac, out: &mut Batch) {
        if let Err(reason) = cx.extend(&mut packet, EthernetHeader::LEN, 0) {
            return cx.drop_packet(packet, reason);
        }
        let header = ethernet_header(self.interface(cx).mac, to);
        packet.data_mut()[..EthernetHeader::LEN].copy_from_slice(header.as_bytes());
        packet.mark_mac(0);
        out.push(packet);
    }

    fn send(&self, cx: &mut Context, packet: Packet, out: &mut Batch) {
        let (to, planned) = (address::destination(&packet), &self.interface(cx).neighbours6);
        match planned.binary_search_by_key(&to, |&(address, _)| address) {
            Ok(index) => self.frame(cx, packet, planned[index].1, out),
            Err(_) if to.is_multicast() => self.frame(cx, packet, multicast_mac(to), out),
            Err(_) => self.resolve(cx, packet, to, out),
        }
    }

    fn resolve(&self, cx: &mut Context, packet: Packet, to: Ipv6Addr, out: &mut Batch) {
        let mut neighbours = self.neighbours.borrow_mut();
        if to.is_unspecified() || (neighbours.len() >= MAX_NEIGHBOURS && !neighbours.contains_key(&to)) {
            return cx.drop_packet(packet, NO_NEIGHBOUR);
        }
        let neighbour = neighbours.entry(to).or_default();
        if neighbour.asked == 0 && neighbour.until <= cx.now() {
            (neighbour.asked, neighbour.until) = (1, cx.now() + RETRANS_TIMER);
            out.extend(self.solicitation(cx, to, &packet));
            if !self.is_timer_set.replace(true) {
                cx.set_timer(neighbour.until);
            }
        }
        match neighbour.mac {
            Some(mac) => self.frame(cx, packet, mac, out),
            None if self.waiting.get() >= MAX_WAITING => cx.drop_packet(packet, NO_NEIGHBOUR),
            None => {
                self.waiting.update(|waiting| waiting + 1);
                neighbour.waiting.push(packet);
            }
        }
    }

    fn solicitation(&self, cx: &mut Context, target: Ipv6Addr, cause: &Packet) -> Option<Packet> {
        let Interface { mac, addresses6, .. } = self.interface(cx);
        let own = addresses6.iter().find(|own| own.contains(target));
        Frame::solicitation((own.map_or(mac.link_local(), |own| own.address), *mac), target).packet(cx, cause)
    }

    /// A stranger is kept only if it `has_asked` for this interface, and so is about to be answered.
    fn learn(
        &self,
        cx: &mut Context,
        (address, mac): (Ipv6Addr, Mac),
        has_asked: bool,
        cause: &Packet,
        out: &mut Batch,
    ) {
        let mut neighbours = self.neighbours.borrow_mut();
        let is_welcome =
            neighbours.contains_key(&address) || (has_asked && neighbours.len() < MAX_NEIGHBOURS);
        if !is_welcome || address.is_unspecified() || mac.is_group() {
            return;
        }
        let known = Neighbour { mac: Some(mac), until: cx.now() + REACHABLE_TIME, ..Neighbour::default() };
        for mut packet in neighbours.insert(address, known).unwrap_or_default().waiting.drain() {
            self.waiting.update(|waiting| waiting - 1);
            packet.set_due(cause.due());
            self.frame(cx, packet, mac, out);
        }
    }

    /// Returns whether `frame` is neighbour discovery's own.
    fn discover(&self, cx: &mut Context, frame: &Packet, out: &mut Batch) -> bool {
        let bytes = frame.data();
        if let Some(question) = Frame::parse(bytes, SOLICITATION) {
            let (own, target) = (self.interface(cx), question.target());
            let is_own =
                target == own.mac.link_local() || own.addresses6.iter().any(|own| own.address == target);
            if is_own && question.is_valid(bytes) {
                out.extend(question.advertisement(own.mac).owned(self.is_router).packet(cx, frame));
                self.learn(cx, question.sender(), true, frame, out);
            }
        } else if let Some(answer) = Frame::parse(bytes, ADVERTISEMENT) {
            if answer.is_valid(bytes) {
                self.learn(cx, (answer.target(), answer.advertised_mac(bytes)), false, frame, out);
            }
        } else {
            return false;
        }
        true
    }

    fn receive(&self, cx: &mut Context, frame: Packet, out: &mut Batch) {
        let Some(&ip) = frame.data().get(EthernetHeader::LEN..).and_then(Ipv6Header::view) else {
            return cx.drop_packet(frame, BAD_HEADER);
        };
        let is_local = ip.destination().is_multicast() || ip.destination().is_unicast_link_local();
        if self.discover(cx, &frame, out) || (is_local && cx.outputs() < 3) {
            cx.consume(frame);
            cx.push(0, out);
        } else {
            cx.push_one(1 + usize::from(is_local), frame);
        }
    }
}

impl Element for OnLink {
    fn push(&self, cx: &mut Context, input: usize, batch: &mut Batch) {
        let is_for_routing = |frame: &Packet| {
            let ip = frame.data().get(EthernetHeader::LEN..).and_then(Ipv6Header::view);
            let is_global = ip.is_some_and(|ip| ip.destination[0] < 0xfe);
            is_global
                && [SOLICITATION, ADVERTISEMENT]
                    .iter()
                    .all(|&kind| Frame::parse(frame.data(), kind).is_none())
        };
        if input == 1 && batch.iter().all(is_for_routing) {
            return cx.push(1, batch);
        }
        let mut out = cx.pool().batch();
        for packet in batch.drain() {
            if input == 0 { self.send(cx, packet, &mut out) } else { self.receive(cx, packet, &mut out) }
        }
        cx.push(0, &mut out);
        cx.pool().recycle(out);
    }

    fn run_timer(&self, cx: &mut Context) {
        let (now, mut out, mut next) = (cx.now(), Batch::default(), None::<Nanos>);
        self.neighbours.borrow_mut().retain(|&address, neighbour| {
            if neighbour.asked == MAX_SOLICITATIONS && neighbour.until <= now {
                self.waiting.update(|waiting| waiting - neighbour.waiting.len());
                cx.drop_batch(&mut neighbour.waiting, NO_NEIGHBOUR);
                return false;
            }
            if neighbour.asked > 0 && neighbour.until <= now {
                (neighbour.asked, neighbour.until) = (neighbour.asked + 1, now + RETRANS_TIMER);
                if let Some(cause) = cx.packet(&[]) {
                    out.extend(self.solicitation(cx, address, &cause));
                    cx.consume(cause);
                }
            }
            next = next.into_iter().chain((neighbour.asked > 0).then_some(neighbour.until)).min();
            true
        });
        self.is_timer_set.set(next.inspect(|&next| cx.set_timer(next)).is_some());
        cx.push(0, &mut out);
    }

    fn take_state(&self, cx: &mut Context, old: &dyn Any) {
        if let Some(old) = old.downcast_ref::<Self>().filter(|old| old.device == self.device) {
            self.neighbours.swap(&old.neighbours);
            self.waiting.swap(&old.waiting);
            cx.set_timer(cx.now());
        }
    }
}
