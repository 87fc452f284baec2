//! The IPv6 route table.

use alloc::collections::BinaryHeap;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::cell::RefCell;
use core::cmp::Reverse;
use core::net::Ipv6Addr;

use click::args::{FromArg, Prefix6, Raw, Scope};
use click::{Batch, Context, Element, Ports, Verdict, element, text};

use super::address;
use super::prefix_map::Prefix6Map;
use super::print::Shown;
use crate::ip::NO_ROUTE;

element! {
    /// Routes packets by the longest prefix that matches their IPv6 destination annotation.
    ///
    /// A packet leaves by the route's output, and the route's gateway, if any, becomes its destination annotation.
    /// A packet without a route is dropped.
    pub static LOOKUP_IP6_ROUTE = "LookupIP6Route" for RouteTable {
        inputs: Ports::PUSH,
        outputs: Ports::PUSH.at_least(0),
        args: {
            /// Each is `PREFIX [GATEWAY] OUTPUT`, and a gateway of `::` is none. Of two routes for one prefix the last
            /// counts.
            rest routes: Vec<Route>;
        },
        new: |setup| {
            let mut table = Routes::default();
            for route in routes {
                table.set(route.checked(setup.outputs())?);
            }
            Ok(RouteTable(table.into()))
        },
        handlers: {
            /// A heading, and then the routes, one to a line: prefix, gateway and output.
            read table: |table, _| table.0.borrow().table();
            /// Adds or replaces a route.
            write add: |table, cx, Raw(route)| table.change(cx, &[("add", &route)]);
            /// Removes the route for a prefix, if there is one.
            write remove: |table, cx, Raw(prefix)| table.change(cx, &[("remove", &prefix)]);
            /// Takes lines that begin with `add` or `remove`, and makes all of the changes or none.
            write ctrl: |table, cx, Raw(lines)| table.change(cx, &Vec::from_iter(lines.lines().map(text::first_word)));
        },
    }
}

#[derive(Clone, Copy)]
struct Route {
    prefix: Prefix6,
    /// Unspecified if the destination is on the link.
    gateway: Ipv6Addr,
    output: u32,
}

impl FromArg for Route {
    fn from_arg(text: &str, scope: &Scope) -> Result<Self, String> {
        let (prefix, gateway, output) = match text::split_words(text)[..] {
            [prefix, output] => (prefix, "::", output),
            [prefix, gateway, output] => (prefix, gateway, output),
            _ => return Err(format!("expected a route, PREFIX [GATEWAY] OUTPUT, not '{text}'")),
        };
        let parse = || {
            let prefix = Prefix6::from_arg(prefix, scope)?.network();
            Ok(Self {
                prefix,
                gateway: Ipv6Addr::from_arg(gateway, scope)?,
                output: u32::from_arg(output, scope)?,
            })
        };
        parse().map_err(|problem: String| format!("route '{text}': {problem}"))
    }
}

impl Route {
    fn checked(self, outputs: usize) -> Result<Self, String> {
        let Self { prefix: Prefix6 { address, len }, output, .. } = self;
        if (output as usize) < outputs {
            Ok(self)
        } else {
            Err(format!("route for '{address}/{len}': there is no output {output}"))
        }
    }
}

#[derive(Default)]
struct Routes {
    /// In the order of `table`. As in Click, a new route fills the first gap.
    slots: Vec<Option<Route>>,
    gaps: BinaryHeap<Reverse<usize>>,
    index: Prefix6Map,
}

impl Routes {
    fn set(&mut self, route: Route) {
        let slot = self.index.get(route.prefix).or_else(|| Some(self.gaps.pop()?.0)).unwrap_or_else(|| {
            self.slots.push(None);
            self.slots.len() - 1
        });
        self.slots[slot] = Some(route);
        self.index.insert(route.prefix, slot);
    }

    fn remove(&mut self, prefix: Prefix6) {
        if let Some(slot) = self.index.remove(prefix) {
            self.slots[slot] = None;
            self.gaps.push(Reverse(slot));
        }
    }

    #[inline]
    fn lookup(&self, destination: Ipv6Addr) -> Option<Route> {
        self.slots[self.index.lookup(destination)?]
    }

    fn table(&self) -> String {
        let mut text = String::from("# Active routes\n");
        for &Route { prefix, gateway, output } in self.slots.iter().flatten() {
            text += &format!("{}/{}\t{}\t{output}\n", Shown(prefix.address), prefix.len, Shown(gateway));
        }
        text
    }
}

enum Change {
    Add(Route),
    Remove(Prefix6),
}

struct RouteTable(RefCell<Routes>);

impl RouteTable {
    fn change(&self, cx: &Context, lines: &[(&str, &str)]) -> Result<(), String> {
        let parse = |&(verb, text): &(&str, &str)| match verb {
            "add" => Route::from_arg(text, &cx.scope())?.checked(cx.outputs()).map(Change::Add),
            "remove" => Prefix6::from_arg(text, &cx.scope()).map(Change::Remove),
            _ => Err(format!("expected add or remove, not '{verb}'")),
        };
        let changes: Result<Vec<_>, _> =
            lines.iter().filter(|(verb, _)| !verb.is_empty()).map(parse).collect();
        for change in changes? {
            match change {
                Change::Add(route) => self.0.borrow_mut().set(route),
                Change::Remove(prefix) => self.0.borrow_mut().remove(prefix),
            }
        }
        Ok(())
    }
}

impl Element for RouteTable {
    fn push(&self, cx: &mut Context, _: usize, batch: &mut Batch) {
        cx.dispatch(batch, |_, packet| {
            let Some(route) = self.0.borrow().lookup(address::destination(packet)) else {
                return Verdict::Drop(NO_ROUTE);
            };
            if !route.gateway.is_unspecified() {
                address::set_destination(packet, route.gateway);
            }
            Verdict::To(route.output as usize)
        });
    }
}
