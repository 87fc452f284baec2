//! The route tables. Click's differ in their data structure; these differ only in their handlers.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::cell::{Cell, RefCell, RefMut};
use core::net::Ipv4Addr;

use click::args::Raw;
use click::{Batch, Class, Context, Element, NextHop, Ports, Setup, Verdict, element, text};

use super::direct::Answer;
use super::flow_hash;
use super::order::Lines;
use super::routes::{RouteArg, Routes};
use super::text::{Change, looked_up};
use crate::ip::NO_ROUTE;
use crate::support::piles::Piles;
use crate::support::tally::Tally;

element! {
    /// Routes packets by the longest prefix that matches their destination annotation.
    ///
    /// A packet leaves by the route's output, and the route's gateway, if any, becomes its destination annotation.
    /// A packet without a route is dropped. A table of 4,096 routes or more is expanded for speed, which takes
    /// up to 128 MB: about 60 MB for a million prefixes.
    ///
    /// Where the planned routes have several next hops, each flow takes one of them. That needs a marked IP header,
    /// and ends once the table has any other route but a default one.
    pub static RADIX_IP_LOOKUP = "RadixIPLookup" for RouteTable {
        inputs: Ports::PUSH,
        outputs: Ports::PUSH.at_least(0),
        args: {
            /// Each is `PREFIX [GATEWAY] OUTPUT`, or `$ROUTES` for the routes planned for this node. Of two routes
            /// for one prefix the first counts, except that a planned route replaces a written one.
            rest routes: Vec<RouteArg>;
        },
        new: |setup| RouteTable::new(&routes, Lines::LIKE_RADIX, setup),
        handlers: {
            /// The routes, one to a line: prefix, gateway and output.
            read table: |table, _| table.routes.borrow().table();
            /// The output and any gateway for an address, or -1.
            query lookup: |table, _, address| Ok(table.describe(address));
            /// Adds a route, unless its prefix has one.
            write add: |table, cx, Raw(route)| table.change(cx, [("add", &*route)]);
            /// Adds or replaces a route.
            write set: |table, cx, Raw(route)| table.change(cx, [("set", &*route)]);
            /// Removes the route for a prefix.
            write remove: |table, cx, Raw(route)| table.change(cx, [("remove", &*route)]);
            /// Takes lines that begin with `add`, `set` or `remove`, and makes all of the changes or none.
            write ctrl: |table, cx, Raw(lines)| table.change(cx, lines.lines().map(text::first_word));
            /// Removes every route.
            write flush: |table, _, ()| table.routes_mut().clear();
        },
    }
}

pub static DIRECT_IP_LOOKUP: Class =
    Class { name: "DirectIPLookup", manual: " Is RadixIPLookup by another name.\n", ..RADIX_IP_LOOKUP };

pub static RANGE_IP_LOOKUP: Class = Class { name: "RangeIPLookup", ..DIRECT_IP_LOOKUP };

/// How many of RadixIPLookup's handlers only read, and how many come before `flush`.
const READING: usize = 2;
const BEFORE_FLUSH: usize = 6;

pub static LINEAR_IP_LOOKUP: Class = Class {
    name: "LinearIPLookup",
    manual: " Routes packets as RadixIPLookup does, and as fast.\n",
    handlers: RADIX_IP_LOOKUP.handlers.split_at(BEFORE_FLUSH).0,
    construct: |arguments, setup| {
        let routes = arguments.rest(&setup.scope())?;
        Ok(Box::new(RouteTable::new(&routes, Lines::LIKE_LINEAR, setup)?))
    },
    ..RADIX_IP_LOOKUP
};

pub static SORTED_IP_LOOKUP: Class = Class { name: "SortedIPLookup", ..LINEAR_IP_LOOKUP };

pub static STATIC_IP_LOOKUP: Class = Class {
    name: "StaticIPLookup",
    manual: " Routes packets as RadixIPLookup does, and as fast, by a table that no handler can change.\n",
    handlers: RADIX_IP_LOOKUP.handlers.split_at(READING).0,
    ..RADIX_IP_LOOKUP
};

#[derive(Clone, Copy)]
pub struct Found {
    destination: Ipv4Addr,
    pub next_hop: Ipv4Addr,
    pub output: u32,
    /// Other flows to the destination may go another way.
    pub is_by_flow: bool,
}

pub struct RouteTable {
    /// The next packet is often of the same flow.
    last: Cell<Option<Found>>,
    routes: RefCell<Routes>,
    misses: Tally,
    /// For a large table: what each packet of the batch found first.
    entries: Cell<Vec<u32>>,
    piles: Piles,
}

impl RouteTable {
    fn new(arguments: &[RouteArg], lines: Lines, setup: &Setup) -> Result<Self, String> {
        Ok(Self {
            last: Cell::new(None),
            routes: Routes::new(arguments, lines, setup)?.into(),
            misses: Tally::default(),
            entries: Cell::default(),
            piles: Piles::default(),
        })
    }

    /// The route to `destination` for the IP packet that `packet` gives.
    #[inline(always)]
    pub(crate) fn find<'a>(
        &self,
        cx: &Context,
        destination: Ipv4Addr,
        packet: impl FnOnce() -> &'a [u8],
    ) -> Option<Found> {
        let remembered = self.last.get().filter(|last| last.destination == destination);
        remembered.or_else(|| self.search(cx, destination, packet()))
    }

    #[inline(never)]
    fn search(&self, cx: &Context, destination: Ipv4Addr, packet: &[u8]) -> Option<Found> {
        let mut is_by_flow = false;
        let NextHop { port, gateway } = self.routes.borrow().lookup(destination, &mut || {
            is_by_flow = true;
            flow_hash(cx, packet)
        })?;
        let found =
            Some(Found { destination, next_hop: gateway.unwrap_or(destination), output: port, is_by_flow });
        self.last.set(found.filter(|_| !is_by_flow));
        found
    }

    /// Whether it has so many routes that it looks up whole batches, to wait for memory only once.
    pub(crate) fn is_large(&self) -> bool {
        self.routes.borrow().direct().is_some()
    }

    pub(crate) fn routes_mut(&self) -> RefMut<'_, Routes> {
        self.last.set(None);
        self.routes.borrow_mut()
    }

    fn describe(&self, destination: Ipv4Addr) -> String {
        looked_up(self.routes.borrow().lookup(destination, &mut || 0))
    }

    fn change<'a>(
        &self,
        cx: &Context,
        lines: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Result<(), String> {
        let commands = lines.into_iter().filter(|(verb, _)| !verb.is_empty());
        let changes: Result<Vec<_>, _> =
            commands.map(|(verb, text)| Change::parse(verb, text, &cx.scope())).collect();
        self.routes_mut().apply(&changes?, cx.outputs())
    }

    #[cold]
    fn miss(&self, cx: &mut Context, destination: Ipv4Addr) {
        if self.misses.add() <= 5 {
            cx.log(&format!("IPRouteTable: no route for {destination}"));
        }
    }

    #[inline(never)]
    fn push_directly(&self, cx: &mut Context, batch: &mut Batch) {
        let mut entries = self.entries.take();
        entries.clear();
        entries.extend(batch.iter().map(|packet| packet.annotations().dst_ip().to_bits()));
        self.routes.borrow().direct().inspect(|direct| direct.begin(&mut entries));
        let mut begun = entries.iter();
        self.piles.deal(cx, batch, &[NO_ROUTE], |cx, packet| {
            let (routes, destination) = (self.routes.borrow(), packet.annotations().dst_ip());
            let answer =
                routes.direct().zip(begun.next()).map(|(direct, &entry)| direct.answer(destination, entry));
            let next_hop = match answer {
                Some(Answer::Route(next_hop)) => Some(next_hop),
                Some(Answer::NoRoute) => None,
                Some(Answer::Unknown) | None => routes.lookup(destination, &mut || 0),
            };
            let Some(NextHop { port, gateway }) = next_hop else {
                self.miss(cx, destination);
                return 0;
            };
            packet.annotations_mut().set_dst_ip(gateway.unwrap_or(destination));
            1 + port as usize
        });
        self.entries.set(entries);
    }
}

impl Element for RouteTable {
    fn push(&self, cx: &mut Context, _: usize, batch: &mut Batch) {
        if self.is_large() {
            return self.push_directly(cx, batch);
        }
        cx.dispatch(batch, |cx, packet| {
            let destination = packet.annotations().dst_ip();
            let Some(found) = self.find(cx, destination, || packet.network()) else {
                self.miss(cx, destination);
                return Verdict::Drop(NO_ROUTE);
            };
            packet.annotations_mut().set_dst_ip(found.next_hop);
            Verdict::To(found.output as usize)
        });
    }

    fn node_changed(&self, cx: &mut Context) {
        cx.node().routes.iter().for_each(|planned| self.routes_mut().replan(planned));
    }
}
