use alloc::format;
use alloc::string::String;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::any::Any;
use core::cell::{Cell, RefCell};
use core::net::Ipv4Addr;

use click::args::{ElementId, Interval, Raw};
use click::{
    Batch, Context, Element, Interface, Mac, Nanos, NodeInfo, Packet, Ports, Prefix, Reason, SECOND, Setup,
    element,
};

use super::arp_cache::{ArpCache, Known, NEVER, Policy, limit};
use super::arp_table::{ArpTable, Station, UNRESOLVED};
use super::frame::encapsulate;
use crate::headers::{ArpFrame, ArpMessage, EthernetHeader, View};
use crate::info::address_or_prefix;
use crate::ip::broadcast_address;
use crate::support::runs::push_runs;
use crate::support::settings;

element! {
    /// Puts IP packets in Ethernet frames for the station that their destination annotation names, found by ARP.
    ///
    /// Input 0 takes the packets, and input 1 ARP replies with their Ethernet headers. Queries leave by output 1 if
    /// there is one: for an address at most ten a second, and after ten without an answer one in two seconds. Packets
    /// wait for the answer, and then leave in order.
    ///
    /// In a lab with static ARP, it knows the neighbours of its interface from the start. Broadcasts and multicasts
    /// need no query, and packets for 0.0.0.0 are dropped.
    pub static ARP_QUERIER = "ARPQuerier" for ArpQuerier {
        inputs: Ports::PUSH.between(2, 2),
        outputs: Ports::PUSH.between(1, 2),
        traits: [Stateful],
        args: {
            /// This interface's IP address, perhaps with a prefix length. It must be given.
            optional ip: Option<Raw> = None;
            /// Its Ethernet address. It may be left out if IP is a name that has one.
            optional eth: Option<Raw> = None;
            /// IP and ETH, which in this class may also follow the keywords.
            rest addresses: Vec<Raw>;
            /// The subnet's broadcast address, if not the one that follows from its prefix.
            keyword broadcast: Option<Ipv4Addr> = None;
            /// An ARPTable to use in place of one of its own, which the next five arguments describe.
            keyword table: Option<ElementId> = None;
            /// The most packets that may wait. 0 is no limit.
            keyword capacity: usize = 2048;
            /// At one packet more, those of the oldest entries are dropped: CAPACITY divided by this.
            keyword capacity_slim_factor: usize = 2;
            /// The most packets that may wait for one address. 0 is no limit.
            keyword entry_packet_capacity: usize = 0;
            /// The most addresses to hold. With 0, the older half is forgotten at 131,072.
            keyword entry_capacity: usize = 0;
            /// How long an answer is good for, by default 300 seconds. 0 is for ever.
            keyword timeout: Interval = Interval(300 * SECOND);
            /// The age at which an answer that is in use is asked for again, while packets go on: by default 60
            /// seconds. 0 is never.
            keyword poll_timeout: Interval = Interval(60 * SECOND);
            /// If true, that query is broadcast instead of being sent to the known station.
            keyword broadcast_poll: bool = false;
            /// While packets wait, repeat the query each second, and drop them after this long. It cannot be given
            /// with TABLE. Not in Click.
            keyword give_up: Option<Interval> = None;
        },
        new: |setup| {
            if table.is_some() && give_up.is_some() {
                return Err("GIVE_UP cannot be given with TABLE".into());
            }
            let mut policy =
                Policy::new(capacity, entry_packet_capacity, entry_capacity, capacity_slim_factor, timeout)?;
            policy.give_up = give_up.map_or(NEVER, |interval| interval.0);
            let polling = Polling { after: limit(poll_timeout.0, NEVER), is_broadcast: broadcast_poll };
            let addresses: Vec<_> = ip.into_iter().chain(eth).chain(addresses).collect();
            ArpQuerier::new(setup, &addresses, broadcast, polling, policy, table)
        },
        handlers: {
            /// The IP address that queries come from.
            cell ipaddr: |arp| &arp.ip;
            /// The subnet's broadcast address.
            read broadcast: |arp, _| arp.broadcast.get();
            /// Sets the subnet's broadcast address.
            write broadcast: |arp, cx, address| arp.change(cx, |_, _| arp.broadcast.set(address));
            /// A line for each station: IP address, 1 if it is usable, Ethernet address, and age in seconds.
            read table: |arp, cx| arp.table(cx).lines(cx).concat();
            /// How many lines `table` has.
            read count: |arp, cx| arp.table(cx).lines(cx).len();
            /// How many packets wait.
            read length: |arp, cx| arp.table(cx).cache.borrow().waiting();
            /// How many queries it has sent.
            read queries: |arp, _| arp.counts.queries.get();
            /// How many frames that were long enough for a reply have come to input 1.
            read responses: |arp, _| arp.counts.responses.get();
            /// How many packets it dropped without letting them wait.
            read drops: |arp, _| arp.counts.refused.get();
            /// How many packets it and its table have dropped in all, and how many queries it has sent.
            read stats: |arp, cx| arp.stats(cx);
            /// Takes `IP ETH` as an answer.
            write insert: |arp, cx, Station(ip, mac)| arp.learn(cx, ip, mac, cx.now());
            /// Forgets an IP address, and drops the packets that wait for it.
            write delete: |arp, cx, address| arp.change(cx, |cache, lost| cache.delete(address, lost));
            /// Forgets every address, drops the packets that wait, and zeroes `queries`, `responses` and `drops`.
            write clear: |arp, cx, ()| arp.clear(cx);
        },
    }
}

const NO_ADDRESS: &str = "would query for 0.0.0.0; missing dest IP addr annotation?";

#[derive(Clone, Copy)]
struct Polling {
    after: Nanos,
    is_broadcast: bool,
}

#[derive(Default)]
struct Counts {
    queries: Cell<u64>,
    responses: Cell<u64>,
    refused: Cell<u64>,
}

impl Counts {
    fn copy_from(&self, other: &Self) {
        self.queries.set(other.queries.get());
        self.responses.set(other.responses.get());
        self.refused.set(other.refused.get());
    }
}

pub struct ArpQuerier {
    /// The last next hop and the header for it, which serve until `fresh_until` without a look at the table.
    next_hop: Cell<Ipv4Addr>,
    header: Cell<EthernetHeader>,
    fresh_until: Cell<Nanos>,
    ip: Cell<Ipv4Addr>,
    mac: Cell<Mac>,
    broadcast: Cell<Ipv4Addr>,
    polling: Cell<Polling>,
    own_table: ArpTable,
    shared_table: Option<ElementId>,
    /// What the host last said of the neighbours, which handlers may since have changed in the table.
    planned: RefCell<Arc<[(Ipv4Addr, Mac)]>>,
    counts: Counts,
}

/// The node's interface that has the address `ip`, and its subnet there. If several have it, `mac` decides.
fn own_interface(node: &NodeInfo, ip: Ipv4Addr, mac: Mac) -> Option<(&Interface, Prefix)> {
    let subnet = |interface: &Interface| interface.addresses.iter().copied().find(|own| own.address == ip);
    let candidates = node.interfaces.iter().filter_map(|interface| Some((interface, subnet(interface)?)));
    candidates.min_by_key(|(interface, _)| interface.mac != mac)
}

/// The IP and ETH arguments.
fn own_addresses(setup: &Setup, arguments: &[Raw]) -> Result<(Prefix, Mac), String> {
    let (Raw(ip), eth) = match arguments {
        [] => return Err("the IP argument is missing".into()),
        [name] => (name, None),
        [ip, Raw(eth)] => (ip, Some(eth)),
        [_, _, Raw(extra), ..] => return Err(format!("unknown keyword or too many arguments, at '{extra}'")),
    };
    let subnet = address_or_prefix(ip, &setup.scope());
    let mac = match eth {
        Some(eth) => setup.parse(eth).map_err(|problem| format!("ETH: {problem}")),
        None => setup.parse(ip).map_err(|_| "the ETH argument is missing".into()),
    };
    Ok((subnet.map_err(|problem| format!("IP: {problem}"))?, mac?))
}

impl ArpQuerier {
    fn new(
        setup: &Setup,
        addresses: &[Raw],
        broadcast: Option<Ipv4Addr>,
        polling: Polling,
        policy: Policy,
        shared_table: Option<ElementId>,
    ) -> Result<Self, String> {
        let (subnet, mac) = own_addresses(setup, addresses)?;
        let interface = own_interface(setup.node(), subnet.address, mac);
        let broadcast = broadcast.or(broadcast_address(subnet)).or_else(|| broadcast_address(interface?.1));
        let neighbours = interface.map_or_else(Arc::default, |(interface, _)| interface.neighbours.clone());
        Ok(Self {
            next_hop: Cell::new(Ipv4Addr::UNSPECIFIED),
            header: Cell::new(EthernetHeader::new(EthernetHeader::IPV4, mac, Mac::BROADCAST)),
            fresh_until: Cell::new(0),
            ip: Cell::new(subnet.address),
            mac: Cell::new(mac),
            broadcast: Cell::new(broadcast.unwrap_or(Ipv4Addr::BROADCAST)),
            polling: Cell::new(polling),
            planned: neighbours.clone().into(),
            own_table: ArpTable::new(policy, neighbours),
            shared_table,
            counts: Counts::default(),
        })
    }

    #[inline]
    fn table<'own, 'router: 'own>(&'own self, cx: &Context<'router>) -> &'own ArpTable {
        self.shared_table.and_then(|table| cx.element(table)).unwrap_or(&self.own_table)
    }

    fn stats(&self, cx: &Context) -> String {
        let killed = self.counts.refused.get() + self.table(cx).cache.borrow().drops;
        format!("{killed} packets killed\n{} ARP queries sent\n", self.counts.queries.get())
    }

    fn clear(&self, cx: &mut Context) {
        self.change(cx, ArpCache::clear);
        self.counts.copy_from(&Counts::default());
    }

    fn lookup(&self, cx: &Context, address: Ipv4Addr) -> Option<Known> {
        let for_ever = |mac| Some(Known { mac, fresh_until: NEVER });
        match address.octets() {
            [0, 0, 0, 0] => None,
            _ if address.is_broadcast() || address == self.broadcast.get() => for_ever(Mac::BROADCAST),
            // RFC 1112, 6.4.
            [224..=239, b, c, d] => for_ever(Mac([0x01, 0x00, 0x5e, b & 0x7f, c, d])),
            _ => self.table(cx).cache.borrow().lookup(address, cx.now(), self.polling.get().after),
        }
    }

    /// Makes `address` the last next hop, if it is known and needs no query.
    #[inline(never)]
    fn recall(&self, cx: &Context, address: Ipv4Addr) -> bool {
        let Some(known) = self.lookup(cx, address).filter(|known| cx.now() < known.fresh_until) else {
            return false;
        };
        self.next_hop.set(address);
        self.header.set(EthernetHeader::new(EthernetHeader::IPV4, self.mac.get(), known.mac));
        // Others may change a shared table at any time.
        self.fresh_until.set(if self.shared_table.is_some() { 0 } else { known.fresh_until });
        true
    }

    /// The header of a frame for `address`, if that is known and needs no query; and until when it may be used again.
    #[inline]
    pub fn header_for(&self, cx: &Context, address: Ipv4Addr) -> Option<(EthernetHeader, Nanos)> {
        let is_last = address == self.next_hop.get() && cx.now() < self.fresh_until.get();
        (is_last || self.recall(cx, address)).then(|| (self.header.get(), self.fresh_until.get()))
    }

    #[inline]
    fn try_frame(&self, cx: &mut Context, packet: &mut Packet) -> bool {
        let header = self.header_for(cx, packet.annotations().dst_ip());
        header.is_some_and(|(header, _)| encapsulate(cx, packet, header).is_ok())
    }

    /// Sends a packet that `try_frame` could not, or has it wait.
    fn resolve(&self, cx: &mut Context, mut packet: Packet) {
        let (address, now, cache) = (packet.annotations().dst_ip(), cx.now(), &self.table(cx).cache);
        if let Some(Known { mac, fresh_until }) = self.lookup(cx, address) {
            if now >= fresh_until && cache.borrow_mut().claim_query(address, now) {
                let to = if self.polling.get().is_broadcast { Mac::BROADCAST } else { mac };
                let poll = self.query(cx, &packet, address, to);
                self.send_query(cx, poll);
            }
            match encapsulate(cx, &mut packet, EthernetHeader::new(EthernetHeader::IPV4, self.mac.get(), mac))
            {
                Ok(()) => cx.push_one(0, packet),
                Err(reason) => self.refuse(cx, packet, reason),
            }
        } else if address.is_unspecified() {
            if self.counts.refused.get() == 0 {
                cx.log(&format!("{} :: ARPQuerier: {NO_ADDRESS}", cx.name()));
            }
            self.refuse(cx, packet, UNRESOLVED);
        } else {
            let was_idle = cache.borrow().waiting() == 0;
            if !self.change(cx, |cache, lost| cache.hold(address, packet, now, lost)) {
                return;
            }
            let query = self.query_for_waiting(cx, address);
            // A timer that is already set is due no later than this packet needs.
            if was_idle {
                self.reset_timer(cx);
            }
            self.send_query(cx, query);
        }
    }

    fn refuse(&self, cx: &mut Context, packet: Packet, reason: Reason) {
        self.counts.refused.update(|count| count + 1);
        cx.drop_packet(packet, reason);
    }

    fn query(&self, cx: &mut Context, cause: &Packet, address: Ipv4Addr, to: Mac) -> Option<Packet> {
        let mut query = cx.packet_from(cause, ArpFrame::LEN)?;
        let asker = (self.mac.get(), self.ip.get());
        let frame = ArpFrame::new(ArpMessage::REQUEST, to, asker, (Mac::default(), address));
        super::write_arp(&mut query, &frame, cause.annotations());
        query.annotations_mut().timestamp = cause.annotations().timestamp;
        Some(query)
    }

    /// None if the last one was too recent, or nothing waits.
    fn query_for_waiting(&self, cx: &mut Context, address: Ipv4Addr) -> Option<Packet> {
        let mut cache = self.table(cx).cache.borrow_mut();
        cache.newest(address)?;
        cache
            .claim_query(address, cx.now())
            .then(|| self.query(cx, cache.newest(address)?, address, Mac::BROADCAST))?
    }

    fn send_query(&self, cx: &mut Context, query: Option<Packet>) {
        if let Some(query) = query {
            self.counts.queries.update(|count| count + 1);
            cx.push_one(cx.outputs() - 1, query);
        }
    }

    fn change<R>(&self, cx: &mut Context, change: impl FnOnce(&mut ArpCache, &mut Batch) -> R) -> R {
        let table = self.table(cx);
        let result = table.change(cx, change);
        cx.revise();
        self.fresh_until.set(0);
        if table.cache.borrow().waiting() == 0 {
            cx.cancel_timer();
        }
        result
    }

    fn reset_timer(&self, cx: &mut Context) {
        if let Some(deadline) = self.table(cx).cache.borrow().next_deadline(cx.now()) {
            cx.set_timer(deadline.max(cx.now()));
        }
    }

    /// Takes in an answer that was due at `due`, and sends the packets that waited for it.
    fn learn(&self, cx: &mut Context, address: Ipv4Addr, mac: Mac, due: Nanos) {
        self.table(cx).learn(cx, address, mac);
        let mut frames = cx.pool().batch();
        for mut packet in self.change(cx, |cache, _| cache.release(address)) {
            packet.set_due(packet.due().max(due));
            match encapsulate(cx, &mut packet, EthernetHeader::new(EthernetHeader::IPV4, self.mac.get(), mac))
            {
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
            self.counts.responses.update(|count| count + u64::from(frame.len() >= ArpFrame::LEN));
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
    fn initialize(&self, cx: &mut Context) -> Result<(), String> {
        match self.shared_table {
            Some(table) if cx.element::<ArpTable>(table).is_none() => {
                Err("TABLE: expected an ARPTable".into())
            }
            _ => Ok(()),
        }
    }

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
        for address in self.change(cx, |cache, lost| cache.expire(now, lost)) {
            let mut query = self.query_for_waiting(cx, address);
            query.iter_mut().for_each(|query| query.set_due(now));
            self.send_query(cx, query);
        }
        self.reset_timer(cx);
    }

    fn reconfigure(&self, cx: &mut Context, fresh: &dyn Any) -> Result<(), String> {
        let fresh = settings::fresh::<Self>(fresh)?;
        if fresh.shared_table != self.shared_table {
            return Err("TABLE cannot be changed while it runs".into());
        }
        self.ip.swap(&fresh.ip);
        self.mac.swap(&fresh.mac);
        self.broadcast.swap(&fresh.broadcast);
        self.polling.swap(&fresh.polling);
        self.own_table.reconfigure(cx, &fresh.own_table)?;
        self.fresh_until.set(0);
        self.reset_timer(cx);
        Ok(())
    }

    fn node_changed(&self, cx: &mut Context) {
        if let Some((interface, _)) = own_interface(cx.node(), self.ip.get(), self.mac.get())
            && self.planned.replace(interface.neighbours.clone()) != interface.neighbours
        {
            self.own_table.cache.borrow_mut().neighbours = interface.neighbours.clone();
            self.fresh_until.set(0);
        }
    }

    fn take_state(&self, cx: &mut Context, old: &dyn Any) {
        let Some(old) = old.downcast_ref::<Self>() else { return };
        self.counts.copy_from(&old.counts);
        if self.shared_table.is_some() {
            // Its table may not have taken over yet, so the timer looks at it afterwards.
            cx.set_timer(cx.now());
        } else {
            self.own_table.take_state(cx, &old.own_table);
            self.reset_timer(cx);
        }
    }
}
