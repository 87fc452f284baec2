//! IPv6 on one Ethernet interface, with neighbour discovery as RFC 4861 has it.

use alloc::collections::{BTreeMap, VecDeque};
use alloc::format;
use alloc::string::String;
use core::any::Any;
use core::cell::{Cell, RefCell};
use core::net::Ipv6Addr;

use click::args::Device;
use click::{Batch, Context, Element, Interface, Mac, Nanos, Packet, Ports, SECOND, element};

use super::discovery::{ADVERTISEMENT, Frame, SOLICITATION, ethernet_header, multicast_mac};
use super::header::Ipv6Header;
use super::{NO_NEIGHBOUR, address};
use crate::ethernet::frame::encapsulate;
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
    /// It keeps at most 65,536 neighbours, and then forgets those that are no longer trusted to make room.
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

impl Neighbour {
    /// Whether it is neither trusted nor being asked for.
    fn is_stale(&self, now: Nanos) -> bool {
        self.asked == 0 && self.until <= now
    }
}

#[derive(Default)]
struct OnLink {
    device: Device,
    is_router: bool,
    neighbours: RefCell<BTreeMap<Ipv6Addr, Neighbour>>,
    waiting: Cell<usize>,
    /// When to ask again, and for whom, the earliest first. The timer is set for that one. Some have since answered.
    questions: RefCell<VecDeque<(Nanos, Ipv6Addr)>>,
    /// A full table is not searched for room again before this.
    next_sweep: Cell<Nanos>,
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
        let header = ethernet_header(self.interface(cx).mac, to);
        match encapsulate(cx, &mut packet, header) {
            Ok(()) => out.push(packet),
            Err(reason) => cx.drop_packet(packet, reason),
        }
    }

    /// Whether the table has `address`, or room for it. A full one forgets the neighbours that are no longer trusted.
    fn has_place_for(&self, address: Ipv6Addr, now: Nanos) -> bool {
        let mut neighbours = self.neighbours.borrow_mut();
        if neighbours.len() >= MAX_NEIGHBOURS && now >= self.next_sweep.get() {
            self.next_sweep.set(now + RETRANS_TIMER);
            neighbours.retain(|&known, neighbour| known == address || !neighbour.is_stale(now));
        }
        neighbours.len() < MAX_NEIGHBOURS || neighbours.contains_key(&address)
    }

    /// Notes that a solicitation leaves now.
    fn await_answer(&self, cx: &mut Context, address: Ipv6Addr, neighbour: &mut Neighbour) {
        (neighbour.asked, neighbour.until) = (neighbour.asked + 1, cx.now() + RETRANS_TIMER);
        let mut questions = self.questions.borrow_mut();
        if questions.is_empty() {
            cx.set_timer(neighbour.until);
        }
        questions.push_back((neighbour.until, address));
    }

    fn reset_timer(&self, cx: &mut Context) {
        if let Some(&(earliest, _)) = self.questions.borrow().front() {
            cx.set_timer(earliest);
        }
    }

    fn take_due_question(&self, now: Nanos) -> Option<Ipv6Addr> {
        let mut questions = self.questions.borrow_mut();
        questions.front().filter(|&&(due, _)| due <= now)?;
        questions.pop_front().map(|(_, address)| address)
    }

    /// Asks again for a neighbour that has not answered, or gives it up.
    fn follow_up(&self, cx: &mut Context, address: Ipv6Addr, out: &mut Batch) {
        let mut neighbours = self.neighbours.borrow_mut();
        let Some(neighbour) = neighbours.get_mut(&address).filter(|neighbour| neighbour.asked > 0) else {
            return;
        };
        if neighbour.asked == MAX_SOLICITATIONS {
            self.waiting.update(|waiting| waiting - neighbour.waiting.len());
            cx.drop_batch(&mut neighbour.waiting, NO_NEIGHBOUR);
            neighbours.remove(&address);
            return;
        }
        self.await_answer(cx, address, neighbour);
        if let Some(cause) = cx.packet(&[]) {
            out.extend(self.solicitation(cx, address, &cause));
            cx.consume(cause);
        }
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
        if to.is_unspecified() || !self.has_place_for(to, cx.now()) {
            return cx.drop_packet(packet, NO_NEIGHBOUR);
        }
        let mut neighbours = self.neighbours.borrow_mut();
        let neighbour = neighbours.entry(to).or_default();
        if neighbour.is_stale(cx.now()) {
            self.await_answer(cx, to, neighbour);
            out.extend(self.solicitation(cx, to, &packet));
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
        let is_welcome = if has_asked {
            self.has_place_for(address, cx.now())
        } else {
            self.neighbours.borrow().contains_key(&address)
        };
        if !is_welcome || address.is_unspecified() || mac.is_group() {
            return;
        }
        let known = Neighbour { mac: Some(mac), until: cx.now() + REACHABLE_TIME, ..Neighbour::default() };
        for mut packet in
            self.neighbours.borrow_mut().insert(address, known).unwrap_or_default().waiting.drain()
        {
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
        let mut out = Batch::default();
        while let Some(address) = self.take_due_question(cx.now()) {
            self.follow_up(cx, address, &mut out);
        }
        self.reset_timer(cx);
        cx.push(0, &mut out);
    }

    fn take_state(&self, cx: &mut Context, old: &dyn Any) {
        if let Some(old) = old.downcast_ref::<Self>().filter(|old| old.device == self.device) {
            self.neighbours.swap(&old.neighbours);
            self.waiting.swap(&old.waiting);
            self.questions.swap(&old.questions);
            self.reset_timer(cx);
        }
    }
}
