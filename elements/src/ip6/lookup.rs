//! The IPv6 route table.

use alloc::collections::BinaryHeap;
use alloc::format;
use alloc::string::String;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::cell::RefCell;
use core::cmp::Reverse;
use core::net::Ipv6Addr;

use click::args::{FromArg, Prefix6, Raw, Scope};
use click::{
    Batch, Context, Element, FlowHash, NextHop, PlannedRoutes, Ports, Route6, Verdict, element, text,
};

use super::address;
use super::prefix_map::Prefix6Map;
use super::print::Shown;
use crate::ip::NO_ROUTE;
use crate::route::{first_hops, flow_hash, planned_routes};

element! {
    /// Routes packets by the longest prefix that matches their IPv6 destination annotation.
    ///
    /// A packet leaves by the route's output, and the route's gateway, if any, becomes its destination annotation.
    /// A packet without a route is dropped.
    pub static LOOKUP_IP6_ROUTE = "LookupIP6Route" for RouteTable {
        inputs: Ports::PUSH,
        outputs: Ports::PUSH.at_least(0),
        args: {
            /// Each is `PREFIX [GATEWAY] OUTPUT`, or `$ROUTES6` for the routes planned for this node, which work as
            /// `$ROUTES` does in RadixIPLookup. A gateway of `::` is none. Of two written routes for one prefix the
            /// last counts.
            rest routes: Vec<RouteArg>;
        },
        new: |setup| {
            let mut table = Routes::default();
            for route in routes {
                match route {
                    RouteArg::Written(route) => table.set(route.checked(setup.outputs())?),
                    RouteArg::Planned => table.planned = Some(planned_routes(setup, "ROUTES6")?),
                }
            }
            if table.slots.iter().flatten().any(|route| route.prefix.len > 0) {
                table.copy_planned();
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

enum RouteArg {
    Written(Route),
    Planned,
}

impl FromArg for RouteArg {
    fn from_arg(text: &str, scope: &Scope) -> Result<Self, String> {
        if text == "PLANNED" { Ok(Self::Planned) } else { Route::from_arg(text, scope).map(Self::Written) }
    }
}

#[derive(Clone, Copy, PartialEq)]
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

impl From<Route6> for Route {
    fn from(Route6 { prefix, next_hop }: Route6) -> Self {
        Self { prefix, gateway: next_hop.gateway.unwrap_or(Ipv6Addr::UNSPECIFIED), output: next_hop.port }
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
pub struct Routes {
    /// In the order of `table`. As in Click, a new route fills the first gap.
    slots: Vec<Option<Route>>,
    gaps: BinaryHeap<Reverse<usize>>,
    index: Prefix6Map,
    /// The planned routes are consulted until the table is changed, and then copied.
    planned: Option<Arc<dyn PlannedRoutes>>,
    copied: Option<Arc<dyn PlannedRoutes>>,
}

fn listed(planned: &dyn PlannedRoutes) -> impl Iterator<Item = Route> + use<> {
    first_hops(planned.table6()).map(Route::from)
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

    fn get(&self, prefix: Prefix6) -> Option<Route> {
        self.slots[self.index.get(prefix)?]
    }

    fn copy_planned(&mut self) {
        if let Some(planned) = self.planned.take() {
            listed(&*planned).for_each(|route| self.set(route));
            self.copied = Some(planned);
        }
    }

    /// Takes new planned routes. Where they were copied, the routes that a handler has set stay.
    fn replan(&mut self, new: &Arc<dyn PlannedRoutes>) {
        if let Some(planned) = &mut self.planned {
            *planned = new.clone();
        } else if let Some(old) = self.copied.take_if(|old| !Arc::ptr_eq(old, new)) {
            for route in listed(&*old) {
                if self.get(route.prefix) == Some(route) {
                    self.remove(route.prefix);
                }
            }
            for route in listed(&**new) {
                if self.get(route.prefix).is_none() {
                    self.set(route);
                }
            }
            self.copied = Some(new.clone());
        }
    }

    /// Whether there is a route for exactly this prefix.
    pub fn has(&mut self, prefix: Prefix6) -> bool {
        self.copy_planned();
        self.get(prefix).is_some()
    }

    /// Sets or removes one route, whose output must exist.
    pub fn put(&mut self, prefix: Prefix6, next_hop: Option<NextHop<Ipv6Addr>>) {
        self.copy_planned();
        match next_hop {
            Some(next_hop) => self.set(Route6 { prefix, next_hop }.into()),
            None => self.remove(prefix),
        }
    }

    #[inline]
    fn lookup(&self, destination: Ipv6Addr, flow: FlowHash) -> Option<NextHop<Ipv6Addr>> {
        self.planned.as_ref().and_then(|planned| planned.lookup6(destination, flow)).or_else(|| {
            let Route { gateway, output, .. } = self.slots[self.index.lookup(destination)?]?;
            Some(NextHop { port: output, gateway: Some(gateway).filter(|gateway| !gateway.is_unspecified()) })
        })
    }

    fn table(&self) -> String {
        let mut routes: Vec<_> = self.planned.iter().flat_map(|planned| listed(&**planned)).collect();
        let has_default = routes.iter().any(|route| route.prefix.len == 0);
        routes.extend(self.slots.iter().flatten().filter(|_| !has_default));
        let mut text = String::from("# Active routes\n");
        for Route { prefix, gateway, output } in routes {
            text += &format!("{}/{}\t{}\t{output}\n", Shown(prefix.address), prefix.len, Shown(gateway));
        }
        text
    }
}

enum Change {
    Add(Route),
    Remove(Prefix6),
}

pub struct RouteTable(pub RefCell<Routes>);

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
            self.0.borrow_mut().copy_planned();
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
        cx.dispatch(batch, |cx, packet| {
            let found =
                self.0.borrow().lookup(address::destination(packet), &mut || flow_hash(cx, packet.network()));
            let Some(NextHop { port, gateway }) = found else { return Verdict::Drop(NO_ROUTE) };
            if let Some(gateway) = gateway {
                address::set_destination(packet, gateway);
            }
            Verdict::To(port as usize)
        });
    }

    fn node_changed(&self, cx: &mut Context) {
        cx.node().routes.iter().for_each(|planned| self.0.borrow_mut().replan(planned));
    }
}
