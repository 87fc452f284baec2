//! The route table that holds the tunnels.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::any::Any;
use core::cell::{Ref, RefCell};
use core::fmt;
use core::net::Ipv4Addr;

use click::args::Raw;
use click::{Batch, Context, Element, Packet, Ports, Reason, Verdict, element, text};

use super::association::Association;
use super::marks::TableMark;
use super::routes::{Change, Routes, TunnelRoute};
use super::{BAD_ESP, NO_TUNNEL};
use crate::headers::{Ipv4Header, View};
use crate::ip::{NO_ROUTE, NOT_IP};
use crate::route::text::looked_up;
use crate::support::tally::Tally;

element! {
    /// Routes packets as RadixIPLookup does, and holds the keys of ESP tunnels for the other IPsec elements.
    ///
    /// Three outputs have fixed uses, and the rest are for ordinary routes:
    ///
    /// - Route the gateway's own address to output 0. ESP packets leave there, for `StripIPHeader -> IPsecAES(0) ->
    ///   IPsecAuthHMACSHA1(1) -> IPsecESPUnencap`. One whose SPI no route has is dropped. Reassemble fragments first.
    /// - Route what is to enter a tunnel to output 1, with the far end as the gateway, for `IPsecESPEncap ->
    ///   IPsecAuthHMACSHA1(0) -> IPsecAES(1) -> IPsecEncap(50)`.
    /// - A packet that is routed to output 0 but is not ESP leaves by output 2.
    ///
    /// A tunnel serves both directions, and routes with one SPI share it. Packets carry it in annotation bytes 32 to
    /// 39. A tunnel whose SPI and keys stay the same keeps its sequence number and replay window over a hot swap.
    ///
    /// These elements keep Click's old ciphers and format. They talk to Click and not to standard IPsec, and are too
    /// weak to protect real traffic: keys are never renewed, both directions use the same ones, nothing checks that
    /// a packet came by the right tunnel, and `table` and `config` show the keys. Each class's manual has more.
    pub static RADIX_IPSEC_LOOKUP = "RadixIPsecLookup" for TunnelTable {
        inputs: Ports::PUSH,
        outputs: Ports::PUSH.at_least(0),
        args: {
            /// Each is `PREFIX [GATEWAY] OUTPUT`, and for a tunnel then `SPI ENCRYPTION_KEY AUTHENTICATION_KEY SEQUENCE
            /// WINDOW`. A key is a string of 16 bytes, or 32 hex digits. SEQUENCE is the first sequence number, from
            /// 1, and the same at both ends. A packet may come fewer than WINDOW places late, at most 255. Of two
            /// routes for one prefix the first counts.
            rest routes: Vec<TunnelRoute>;
        },
        new: |setup| Ok(TunnelTable {
            routes: Routes::new(&routes, setup.outputs())?.into(),
            mark: TableMark::own(setup)?,
            failures: Tally::default(),
        }),
        handlers: {
            /// The routes: prefix, gateway, output, and any SPI and keys.
            read table: |table, _| table.routes.borrow().table();
            /// The output and any gateway for an address, or -1.
            query lookup: |table, _, address| Ok(table.describe(address));
            /// Adds a route, unless its prefix has one.
            write add: |table, cx, Raw(route)| table.change(cx, &[("add", &route)]);
            /// Adds or replaces a route.
            write set: |table, cx, Raw(route)| table.change(cx, &[("set", &route)]);
            /// Removes the route for a prefix. A tunnel ends with its last route.
            write remove: |table, cx, Raw(route)| table.change(cx, &[("remove", &route)]);
            /// Takes lines that begin with `add`, `set` or `remove`, and makes all of the changes or none.
            write ctrl: |table, cx, Raw(lines)| table.change(cx, &Vec::from_iter(lines.lines().map(text::first_word)));
        },
    }
}

const FROM_TUNNEL: usize = 0;
const INTO_TUNNEL: usize = 1;
const LOCAL: usize = 2;

pub struct TunnelTable {
    routes: RefCell<Routes>,
    mark: TableMark,
    failures: Tally,
}

impl TunnelTable {
    #[inline]
    pub fn association(&self, spi: u32) -> Option<Ref<'_, Association>> {
        Ref::filter_map(self.routes.borrow(), |routes| routes.association(spi)).ok()
    }

    fn describe(&self, destination: Ipv4Addr) -> String {
        looked_up(self.routes.borrow().lookup(destination).map(|entry| entry.next_hop))
    }

    fn change(&self, cx: &Context, lines: &[(&str, &str)]) -> Result<(), String> {
        let commands = lines.iter().filter(|(verb, _)| !verb.is_empty());
        let changes: Result<Vec<_>, _> =
            commands.map(|(verb, text)| Change::parse(verb, text, &cx.scope())).collect();
        self.routes.borrow_mut().apply(&changes?, cx.outputs())
    }

    #[cold]
    fn fail(&self, cx: &mut Context, reason: Reason, message: fmt::Arguments) -> Verdict {
        if self.failures.add() <= 5 {
            cx.log(&format!("{}: {message}", cx.name()));
        }
        Verdict::Drop(reason)
    }

    fn route(&self, cx: &mut Context, packet: &mut Packet) -> Verdict {
        let destination = packet.annotations().dst_ip();
        let Some(entry) = self.routes.borrow().lookup(destination) else {
            return self.fail(cx, NO_ROUTE, format_args!("no route for {destination}"));
        };
        packet.annotations_mut().set_dst_ip(entry.next_hop.gateway.unwrap_or(destination));
        match entry.next_hop.port as usize {
            FROM_TUNNEL => self.receive(cx, packet),
            INTO_TUNNEL => {
                self.mark.put(packet, entry.spi);
                Verdict::To(INTO_TUNNEL)
            }
            output => Verdict::To(output),
        }
    }

    fn receive(&self, cx: &mut Context, packet: &mut Packet) -> Verdict {
        let Some(ip) = Ipv4Header::view(packet.network()) else { return Verdict::Drop(NOT_IP) };
        if ip.protocol != Ipv4Header::ESP {
            return Verdict::To(LOCAL);
        }
        let spi = packet.transport().first_chunk().filter(|_| ip.fragment_offset() == 0);
        let Some(spi) = spi.copied().map(u32::from_be_bytes) else { return Verdict::Drop(BAD_ESP) };
        if self.association(spi).is_none() {
            return self.fail(cx, NO_TUNNEL, format_args!("no tunnel has SPI {spi}"));
        }
        self.mark.put(packet, spi);
        Verdict::To(FROM_TUNNEL)
    }
}

impl Element for TunnelTable {
    fn push(&self, cx: &mut Context, _: usize, batch: &mut Batch) {
        cx.dispatch(batch, |cx, packet| self.route(cx, packet));
    }

    fn take_state(&self, _: &mut Context, old: &dyn Any) {
        if let Some(old) = old.downcast_ref::<Self>() {
            self.routes.borrow().resume(&old.routes.borrow());
        }
    }
}
