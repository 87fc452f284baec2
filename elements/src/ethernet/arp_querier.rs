use alloc::format;
use alloc::string::String;
use core::any::Any;
use core::cell::{Cell, RefCell};
use core::net::Ipv4Addr;

use click::args::{FromArg, Interval, Raw, Scope};
use click::{
    Batch, Context, Element, Interface, Mac, Nanos, Packet, Ports, Prefix, Reason, SECOND, Setup, element,
    text,
};

use super::arp_table::{ArpTable, Known, NEVER, Policy};
use super::frame::encapsulate;
use crate::headers::{ArpFrame, ArpMessage, EthernetHeader, View};
use crate::ip::broadcast_address;
use crate::support::runs::push_runs;
use crate::support::tally::Tally;

element! {
    /// Puts IP packets in Ethernet frames for the station that their destination annotation names, found by ARP.
    ///
    /// Input 0 takes the packets, and input 1 ARP replies with their Ethernet headers. Queries leave by output 1 if
    /// there is one, at most ten a second for an address. Packets wait for the answer, and then leave in order.
    ///
    /// In a lab with static ARP, it knows the neighbours of its interface from the start. Broadcasts and multicasts
    /// need no query, and packets for 0.0.0.0 are dropped.
    pub static ARP_QUERIER = "ARPQuerier" for ArpQuerier {
        inputs: Ports::PUSH.between(2, 2),
        outputs: Ports::PUSH.between(1, 2),
        traits: [Stateful],
        args: {
            /// This interface's IP address, perhaps with a prefix length.
            required ip: Raw;
            /// Its Ethernet address. It may be left out if IP is a name that has one.
            optional eth: Option<Mac> = None;
            /// The subnet's broadcast address, if not the one that follows from its prefix.
            keyword broadcast: Option<Ipv4Addr> = None;
            /// The most packets that may wait; at one more, the older half is dropped. 0 is no limit.
            keyword capacity: usize = 2048;
            /// The most packets that may wait for one address. 0 is no limit.
            keyword entry_packet_capacity: usize = 0;
            /// The most addresses to learn. 0 is no limit.
            keyword entry_capacity: usize = 0;
            /// How long an answer is good for. 0 is for ever.
            keyword timeout: Interval = Interval(300 * SECOND);
            /// The age at which an answer that is in use is asked for again, while packets go on. 0 is never.
            keyword poll_timeout: Interval = Interval(60 * SECOND);
            /// If true, that query is broadcast instead of being sent to the known station.
            keyword broadcast_poll: bool = false;
            /// While packets wait, repeat the query each second, and drop them after this long. Not in Click.
            keyword give_up: Option<Interval> = None;
        },
        new: |setup| {
            let policy = Policy {
                packets: limit(capacity, usize::MAX),
                packets_per_entry: limit(entry_packet_capacity, usize::MAX),
                entries: limit(entry_capacity, usize::MAX),
                lifetime: limit(timeout.0, NEVER),
                poll_after: limit(poll_timeout.0, NEVER),
                give_up: give_up.map_or(NEVER, |interval| interval.0),
            };
            ArpQuerier::new(setup, &ip.0, eth, broadcast, broadcast_poll, policy)
        },
        handlers: {
            /// The IP address that queries come from.
            cell ipaddr: |arp| &arp.ip;
            /// The subnet's broadcast address.
            read broadcast: |arp, _| arp.broadcast.get();
            /// Sets the subnet's broadcast address.
            write broadcast: |arp, cx, address| arp.change(cx, |_, _| arp.broadcast.set(address));
            /// A line for each station: IP address, 1 if it is usable, Ethernet address, and age in seconds.
            read table: |arp, cx| arp.table.borrow().lines(cx.now()).concat();
            /// How many lines `table` has.
            read count: |arp, cx| arp.table.borrow().lines(cx.now()).len();
            /// How many packets wait.
            read length: |arp, _| arp.table.borrow().waiting();
            /// How many queries it has sent.
            read queries: |arp, _| arp.queries.get();
            /// How many frames have come to input 1.
            read responses: |arp, _| arp.responses.get();
            /// How many packets it dropped without letting them wait.
            read drops: |arp, _| arp.refused.get();
            /// How many packets it has dropped in all, and how many queries it has sent.
            read stats: |arp, _| arp.stats();
            /// Takes `IP ETH` as an answer.
            write insert: |arp, cx, Station(ip, mac)| arp.learn(cx, ip, mac, cx.now());
            /// Forgets an IP address, and drops the packets that wait for it.
            write delete: |arp, cx, address| arp.change(cx, |table, lost| table.delete(address, lost));
            /// Forgets every address, and drops the packets that wait.
            write clear: |arp, cx, ()| arp.change(cx, ArpTable::clear);
        },
    }
}

const UNRESOLVED: Reason = Reason(&"arp");
const NO_ADDRESS: &str = "would query for 0.0.0.0; missing dest IP addr annotation?";

fn limit<T: Default + PartialEq>(argument: T, unlimited: T) -> T {
    if argument == T::default() { unlimited } else { argument }
}

struct Station(Ipv4Addr, Mac);

impl FromArg for Station {
    fn from_arg(text: &str, scope: &Scope) -> Result<Self, String> {
        let (ip, mac) = text::first_word(text);
        Ok(Self(Ipv4Addr::from_arg(ip, scope)?, Mac::from_arg(mac, scope)?))
    }
}

struct ArpQuerier {
    /// The last next hop and the header for it, which serve until `fresh_until` without a look at the table.
    next_hop: Cell<Ipv4Addr>,
    header: Cell<EthernetHeader>,
    fresh_until: Cell<Nanos>,
    ip: Cell<Ipv4Addr>,
    mac: Mac,
    broadcast: Cell<Ipv4Addr>,
    broadcast_poll: bool,
    table: RefCell<ArpTable>,
    queries: Tally,
    responses: Tally,
    refused: Tally,
    abandoned: Cell<u64>,
}

fn header(source: Mac, destination: Mac) -> EthernetHeader {
    EthernetHeader { destination: destination.0, source: source.0, ethertype: EthernetHeader::IPV4.into() }
}

/// The node's interface that has the address `ip`, and its subnet there. If several have it, `mac` decides.
fn own_interface<'a>(setup: &'a Setup, ip: Ipv4Addr, mac: Mac) -> Option<(&'a Interface, Prefix)> {
    let subnet = |interface: &Interface| interface.addresses.iter().copied().find(|own| own.address == ip);
    let candidates =
        setup.node().interfaces.iter().filter_map(|interface| Some((interface, subnet(interface)?)));
    candidates.min_by_key(|(interface, _)| interface.mac != mac)
}

impl ArpQuerier {
    fn new(
        setup: &Setup,
        name: &str,
        mac: Option<Mac>,
        broadcast: Option<Ipv4Addr>,
        broadcast_poll: bool,
        policy: Policy,
    ) -> Result<Self, String> {
        let written: Prefix = setup.parse(name).map_err(|problem| format!("IP: {problem}"))?;
        let ip = setup.parse(name).unwrap_or(written.address);
        let mac = mac.or_else(|| setup.parse(name).ok()).ok_or("the ETH argument is missing")?;
        let interface = own_interface(setup, ip, mac);
        let broadcast = broadcast.or(broadcast_address(written)).or_else(|| broadcast_address(interface?.1));
        let neighbours = interface.map(|(interface, _)| interface.neighbours.clone()).unwrap_or_default();
        Ok(Self {
            next_hop: Cell::new(Ipv4Addr::UNSPECIFIED),
            header: Cell::new(header(mac, Mac::BROADCAST)),
            fresh_until: Cell::new(0),
            ip: Cell::new(ip),
            mac,
            broadcast: Cell::new(broadcast.unwrap_or(Ipv4Addr::BROADCAST)),
            broadcast_poll,
            table: RefCell::new(ArpTable::new(policy, neighbours)),
            queries: Tally::default(),
            responses: Tally::default(),
            refused: Tally::default(),
            abandoned: Cell::new(0),
        })
    }

    fn stats(&self) -> String {
        let killed = self.refused.get() + self.abandoned.get();
        format!("{killed} packets killed\n{} ARP queries sent\n", self.queries.get())
    }

    fn lookup(&self, address: Ipv4Addr, now: Nanos) -> Option<Known> {
        let for_ever = |mac| Some(Known { mac, fresh_until: NEVER });
        match address.octets() {
            [0, 0, 0, 0] => None,
            _ if address.is_broadcast() || address == self.broadcast.get() => for_ever(Mac::BROADCAST),
            // RFC 1112, 6.4.
            [224..=239, b, c, d] => for_ever(Mac([0x01, 0x00, 0x5e, b & 0x7f, c, d])),
            _ => self.table.borrow().lookup(address, now),
        }
    }

    /// Makes `address` the last next hop, if it is known and needs no query.
    #[inline(never)]
    fn recall(&self, address: Ipv4Addr, now: Nanos) -> bool {
        let Some(known) = self.lookup(address, now).filter(|known| now < known.fresh_until) else {
            return false;
        };
        self.next_hop.set(address);
        self.header.set(header(self.mac, known.mac));
        self.fresh_until.set(known.fresh_until);
        true
    }

    #[inline]
    fn try_frame(&self, cx: &mut Context, packet: &mut Packet) -> bool {
        let (address, now) = (packet.annotations().dst_ip(), cx.now());
        let is_ready =
            (address == self.next_hop.get() && now < self.fresh_until.get()) || self.recall(address, now);
        is_ready && encapsulate(cx, packet, self.header.get()).is_ok()
    }

    /// Sends a packet that `try_frame` could not, or has it wait.
    fn resolve(&self, cx: &mut Context, mut packet: Packet) {
        let (address, now) = (packet.annotations().dst_ip(), cx.now());
        let query = if let Some(Known { mac, fresh_until }) = self.lookup(address, now) {
            let polls = now >= fresh_until && self.table.borrow_mut().claim_query(address, now);
            let to = if self.broadcast_poll { Mac::BROADCAST } else { mac };
            let query = polls.then(|| self.query(cx, &packet, address, to)).flatten();
            match encapsulate(cx, &mut packet, header(self.mac, mac)) {
                Ok(()) => cx.push_one(0, packet),
                Err(reason) => self.refuse(cx, packet, reason),
            }
            query
        } else if address.is_unspecified() {
            if self.refused.get() == 0 {
                cx.log(&format!("{} :: ARPQuerier: {NO_ADDRESS}", cx.name()));
            }
            return self.refuse(cx, packet, UNRESOLVED);
        } else {
            let was_idle = self.table.borrow().waiting() == 0;
            self.change(cx, |table, lost| table.hold(address, packet, now, lost));
            let query = self.query_for_waiting(cx, address);
            // A timer that is already set is due no later than this packet needs.
            if was_idle {
                self.reset_timer(cx);
            }
            query
        };
        if let Some(query) = query {
            self.send_query(cx, query);
        }
    }

    fn refuse(&self, cx: &mut Context, packet: Packet, reason: Reason) {
        self.refused.add();
        cx.drop_packet(packet, reason);
    }

    fn query(&self, cx: &mut Context, cause: &Packet, address: Ipv4Addr, to: Mac) -> Option<Packet> {
        let mut query = cx.packet_from(cause, ArpFrame::LEN)?;
        let frame =
            ArpFrame::new(ArpMessage::REQUEST, to, (self.mac, self.ip.get()), (Mac::default(), address));
        super::write_arp(&mut query, &frame, cause.annotations());
        query.annotations_mut().timestamp = cause.annotations().timestamp;
        Some(query)
    }

    /// None if the last one was too recent, or nothing waits.
    fn query_for_waiting(&self, cx: &mut Context, address: Ipv4Addr) -> Option<Packet> {
        let mut table = self.table.borrow_mut();
        table.newest(address)?;
        table
            .claim_query(address, cx.now())
            .then(|| self.query(cx, table.newest(address)?, address, Mac::BROADCAST))?
    }

    fn send_query(&self, cx: &mut Context, query: Packet) {
        self.queries.add();
        cx.push_one(cx.outputs() - 1, query);
    }

    /// Changes the table, and drops the packets that it gives up on.
    fn change<R>(&self, cx: &mut Context, change: impl FnOnce(&mut ArpTable, &mut Batch) -> R) -> R {
        let mut lost = Batch::default();
        let result = change(&mut self.table.borrow_mut(), &mut lost);
        self.fresh_until.set(0);
        self.abandoned.update(|count| count + lost.len() as u64);
        cx.drop_batch(&mut lost, UNRESOLVED);
        if self.table.borrow().waiting() == 0 {
            cx.cancel_timer();
        }
        result
    }

    fn reset_timer(&self, cx: &mut Context) {
        if let Some(deadline) = self.table.borrow().next_deadline() {
            cx.set_timer(deadline.max(cx.now()));
        }
    }

    /// Takes in an answer that was due at `due`, and sends the packets that waited for it.
    fn learn(&self, cx: &mut Context, address: Ipv4Addr, mac: Mac, due: Nanos) {
        let now = cx.now();
        let mut frames = cx.pool().batch();
        for mut packet in self.change(cx, |table, lost| table.learn(address, mac, now, lost)) {
            packet.set_due(packet.due().max(due));
            match encapsulate(cx, &mut packet, header(self.mac, mac)) {
                Ok(()) => frames.push(packet),
                Err(reason) => self.refuse(cx, packet, reason),
            }
        }
        cx.push(0, &mut frames);
        cx.pool().recycle(frames);
    }

    #[cold]
    fn take_replies(&self, cx: &mut Context, batch: &mut Batch) {
        for frame in batch.drain() {
            self.responses.add();
            let reply = ArpFrame::parse(frame.data(), ArpMessage::REPLY);
            // RFC 1812, 3.3.2: a reply that names a broadcast or multicast address is not to be believed.
            if let Some(reply) = reply.filter(|reply| !Mac(reply.sender_mac).is_group()) {
                self.learn(cx, reply.sender_ip.into(), Mac(reply.sender_mac), frame.due());
            }
            cx.consume(frame);
        }
    }
}

impl Element for ArpQuerier {
    fn push(&self, cx: &mut Context, input: usize, batch: &mut Batch) {
        if input == 0 {
            push_runs(
                cx,
                batch,
                |cx, packet| self.try_frame(cx, packet),
                |cx, packet| self.resolve(cx, packet),
            );
        } else {
            self.take_replies(cx, batch);
        }
    }

    fn run_timer(&self, cx: &mut Context) {
        let now = cx.now();
        for address in self.change(cx, |table, lost| table.expire(now, lost)) {
            if let Some(mut query) = self.query_for_waiting(cx, address) {
                query.set_due(now);
                self.send_query(cx, query);
            }
        }
        self.reset_timer(cx);
    }

    fn take_state(&self, cx: &mut Context, old: &dyn Any) {
        if let Some(old) = old.downcast_ref::<Self>() {
            self.table.borrow_mut().take_over(&mut old.table.borrow_mut());
            self.reset_timer(cx);
        }
    }
}
