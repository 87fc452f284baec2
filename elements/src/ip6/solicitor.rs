//! Finding IPv6 neighbours' Ethernet addresses.

use alloc::format;
use alloc::string::String;
use core::any::Any;
use core::cell::{Cell, RefCell};
use core::net::Ipv6Addr;

use click::{Batch, Context, Element, Mac, Nanos, Packet, Ports, SECOND, element};

use super::address;
use super::discovery::{ADVERTISEMENT, Frame, ethernet_header, multicast_mac};
use super::neighbours::Neighbours;
use crate::ethernet::frame::encapsulate;
use crate::support::runs::push_runs;
use crate::support::tally::Tally;

element! {
    /// Puts IPv6 packets in Ethernet frames for the station that their destination annotation names, found by
    /// neighbour discovery.
    ///
    /// Input 0 takes the packets, and input 1 neighbour advertisements with their Ethernet headers. Solicitations leave
    /// by output 1 if there is one. Each packet for an unknown address sends one, and only the latest waits for the
    /// answer. Multicasts need none, and packets for `::` are dropped. As in Click, an advertisement is believed
    /// whatever its checksum, hop limit and flags, but only for an address that was asked for.
    ///
    /// An answer that is in use is asked for again after about 60 s. Answers and waiting packets last about 120 s, and
    /// survive a hot swap. It knows at most 16,384 neighbours and waits for 1,024; at one more, the older half goes.
    pub static IP6_ND_SOLICITOR = "IP6NDSolicitor" for Solicitor {
        inputs: Ports::PUSH.between(2, 2),
        outputs: Ports::PUSH.between(1, 2),
        traits: [Stateful],
        args: {
            /// This interface's IPv6 address.
            required ip: Ipv6Addr;
            /// Its Ethernet address.
            required eth: Mac;
        },
        new: |_| Ok(Solicitor {
            ip,
            mac: eth,
            neighbours: RefCell::default(),
            solicitations: Tally::default(),
            lost: Cell::new(0),
        }),
        handlers: {
            /// A line for each station: IPv6 address, 1 if it has answered, and Ethernet address.
            read table: |solicitor, _| solicitor.neighbours.borrow().table();
            /// How many packets it has dropped, and how many solicitations it has sent.
            read stats: |solicitor, _| solicitor.stats();
        },
    }
}

/// Entries age at multiples of this, as in Click.
const SWEEP: Nanos = 15 * SECOND;

struct Solicitor {
    ip: Ipv6Addr,
    mac: Mac,
    neighbours: RefCell<Neighbours>,
    solicitations: Tally,
    lost: Cell<u64>,
}

fn await_sweep(cx: &mut Context) {
    cx.set_timer((cx.now() - cx.now() % SWEEP).saturating_add(SWEEP));
}

impl Solicitor {
    fn stats(&self) -> String {
        format!(
            "{} packets killed\n{} ND Solicitation Message sent\n",
            self.lost.get(),
            self.solicitations.get()
        )
    }

    /// Lets `change` at the table, and drops the packets that it gives up on.
    fn change(&self, cx: &mut Context, change: impl FnOnce(&mut Neighbours, &mut Batch)) {
        let mut lost = cx.pool().batch();
        change(&mut self.neighbours.borrow_mut(), &mut lost);
        self.lost.update(|count| count + lost.len() as u64);
        cx.drop_batch(&mut lost, super::NO_NEIGHBOUR);
        cx.pool().recycle(lost);
    }

    /// Frames a packet, if nothing more is to be done for it.
    #[inline]
    fn frame_if_known(&self, cx: &mut Context, packet: &mut Packet) -> bool {
        let next_hop = address::destination(packet);
        let known = self.resolve(next_hop).filter(|&(_, is_stale)| !is_stale);
        known.is_some_and(|(mac, _)| encapsulate(cx, packet, ethernet_header(self.mac, mac)).is_ok())
    }

    #[inline]
    fn resolve(&self, next_hop: Ipv6Addr) -> Option<(Mac, bool)> {
        if next_hop.is_multicast() {
            return Some((multicast_mac(next_hop), false));
        }
        self.neighbours.borrow().lookup(next_hop)
    }

    fn send(&self, cx: &mut Context, mut packet: Packet, mac: Mac) {
        match encapsulate(cx, &mut packet, ethernet_header(self.mac, mac)) {
            Ok(()) => cx.push_one(0, packet),
            Err(reason) => cx.drop_packet(packet, reason),
        }
    }

    /// Takes a packet that `frame_if_known` did not.
    #[cold]
    fn send_or_hold(&self, cx: &mut Context, packet: Packet) {
        let (next_hop, now) = (address::destination(&packet), cx.now());
        if next_hop.is_unspecified() {
            return self.change(cx, |_, lost| lost.push(packet));
        }
        let known = self.resolve(next_hop);
        if let Some((mac, false)) = known {
            return self.send(cx, packet, mac);
        }
        // The table changes before anything is sent, since the answer may come back within that call.
        let solicitation = Frame::solicitation((self.ip, self.mac), next_hop).packet(cx, &packet);
        if let Some((mac, _)) = known {
            self.neighbours.borrow_mut().note_asked(next_hop);
            self.solicit(cx, solicitation);
            self.send(cx, packet, mac);
        } else {
            if self.neighbours.borrow().is_empty() {
                await_sweep(cx);
            }
            self.change(cx, |neighbours, lost| neighbours.hold(next_hop, packet, now, lost));
            self.solicit(cx, solicitation);
        }
    }

    fn solicit(&self, cx: &mut Context, solicitation: Option<Packet>) {
        if let Some(solicitation) = solicitation {
            self.solicitations.add();
            cx.push_one(cx.outputs() - 1, solicitation);
        }
    }

    fn receive(&self, cx: &mut Context, packet: Packet) {
        let (bytes, now) = (packet.data(), cx.now());
        let answer =
            Frame::parse(bytes, ADVERTISEMENT).map(|frame| (frame.target(), frame.advertised_mac(bytes)));
        let due = packet.due();
        cx.consume(packet);
        let Some((target, mac)) = answer else { return };
        let mut waiting = None;
        self.change(cx, |neighbours, lost| waiting = neighbours.learn(target, mac, now, lost));
        if let Some(mut packet) = waiting {
            packet.set_due(packet.due().max(due));
            self.send(cx, packet, mac);
        }
    }
}

impl Element for Solicitor {
    fn push(&self, cx: &mut Context, input: usize, batch: &mut Batch) {
        if input == 0 {
            push_runs(
                cx,
                batch,
                |cx, packet| self.frame_if_known(cx, packet),
                |cx, packet| self.send_or_hold(cx, packet),
            );
        } else {
            batch.drain().for_each(|packet| self.receive(cx, packet));
        }
    }

    fn run_timer(&self, cx: &mut Context) {
        let now = cx.now();
        self.change(cx, |neighbours, lost| neighbours.sweep(now, lost));
        if !self.neighbours.borrow().is_empty() {
            await_sweep(cx);
        }
    }

    /// Under another address it is on another link, where the old neighbours are of no use.
    fn take_state(&self, cx: &mut Context, old: &dyn Any) {
        let Some(old) = old.downcast_ref::<Self>().filter(|old| (old.ip, old.mac) == (self.ip, self.mac))
        else {
            return;
        };
        self.neighbours.swap(&old.neighbours);
        if !self.neighbours.borrow().is_empty() {
            await_sweep(cx);
        }
    }
}
