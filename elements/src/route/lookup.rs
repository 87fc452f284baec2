//! The route tables. Click's three differ in their data structure; these differ only in their handlers.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::cell::{Cell, RefCell, RefMut};
use core::net::Ipv4Addr;

use click::args::Raw;
use click::{Batch, Class, Context, Element, NextHop, Ports, Verdict, element, text};

use super::routes::{Change, RouteArg, Routes};
use crate::support::tally::Tally;

element! {
    /// Routes packets by the longest prefix that matches their destination annotation.
    ///
    /// A packet leaves by the route's output, and the route's gateway, if any, becomes its destination annotation.
    /// A packet without a route is dropped.
    pub static RADIX_IP_LOOKUP = "RadixIPLookup" for RouteTable {
        inputs: Ports::PUSH,
        outputs: Ports::PUSH.at_least(0),
        args: {
            /// Each is `PREFIX [GATEWAY] OUTPUT`, or `$ROUTES` for the routes planned for this node. Of two routes
            /// for one prefix the first counts, except that a planned route replaces a written one.
            rest routes: Vec<RouteArg>;
        },
        new: |setup| {
            let routes = Routes::new(&routes, setup)?.into();
            Ok(RouteTable { last: Cell::new(None), routes, misses: Tally::default() })
        },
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
            write flush: |table, _, ()| *table.routes_mut() = Routes::default();
        },
    }
}

/// How many of RadixIPLookup's handlers only read, and how many come before `flush`.
const READING: usize = 2;
const BEFORE_FLUSH: usize = 6;

pub static LINEAR_IP_LOOKUP: Class = Class {
    name: "LinearIPLookup",
    manual: " Routes packets as RadixIPLookup does, and as fast.\n",
    handlers: RADIX_IP_LOOKUP.handlers.split_at(BEFORE_FLUSH).0,
    ..RADIX_IP_LOOKUP
};

pub static STATIC_IP_LOOKUP: Class = Class {
    name: "StaticIPLookup",
    manual: " Routes packets as RadixIPLookup does, and as fast, by a table that no handler can change.\n",
    handlers: RADIX_IP_LOOKUP.handlers.split_at(READING).0,
    ..RADIX_IP_LOOKUP
};

#[derive(Clone, Copy)]
struct Found {
    destination: Ipv4Addr,
    next_hop: Ipv4Addr,
    output: u32,
}

struct RouteTable {
    /// The next packet is often of the same flow.
    last: Cell<Option<Found>>,
    routes: RefCell<Routes>,
    misses: Tally,
}

impl RouteTable {
    #[inline]
    fn lookup(&self, destination: Ipv4Addr) -> Option<NextHop> {
        self.routes.borrow().lookup(destination)
    }

    #[inline(never)]
    fn find(&self, destination: Ipv4Addr) -> Option<Found> {
        let NextHop { port, gateway } = self.lookup(destination)?;
        let found = Some(Found { destination, next_hop: gateway.unwrap_or(destination), output: port });
        self.last.set(found);
        found
    }

    fn routes_mut(&self) -> RefMut<'_, Routes> {
        self.last.set(None);
        self.routes.borrow_mut()
    }

    fn describe(&self, destination: Ipv4Addr) -> String {
        match self.lookup(destination) {
            Some(NextHop { port, gateway: Some(gateway) }) => format!("{port} {gateway}"),
            Some(NextHop { port, gateway: None }) => port.to_string(),
            None => "-1".into(),
        }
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
    fn miss(&self, cx: &mut Context, destination: Ipv4Addr) -> Verdict {
        if self.misses.add() <= 5 {
            cx.log(&format!("IPRouteTable: no route for {destination}"));
        }
        Verdict::Drop(crate::ip::NO_ROUTE)
    }
}

impl Element for RouteTable {
    fn push(&self, cx: &mut Context, _: usize, batch: &mut Batch) {
        cx.dispatch(batch, |cx, packet| {
            let destination = packet.annotations().dst_ip();
            let remembered = self.last.get().filter(|last| last.destination == destination);
            let Some(found) = remembered.or_else(|| self.find(destination)) else {
                return self.miss(cx, destination);
            };
            packet.annotations_mut().set_dst_ip(found.next_hop);
            Verdict::To(found.output as usize)
        });
    }
}
