//! The routes of a lookup element.

use alloc::boxed::Box;
use alloc::collections::{BTreeMap, BTreeSet};
use alloc::format;
use alloc::string::String;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::net::Ipv4Addr;

use click::args::{FromArg, Scope};
use click::{FlowHash, NextHop, PlannedRoutes, Prefix, Route, Setup};

use super::PrefixMap;
use super::direct::DirectTable;
use super::order::Lines;
use super::text::{Change, check_output, columns, parse_route};

/// From this many routes on, a table is worth the memory that a [`DirectTable`] takes.
const MANY_ROUTES: usize = 4096;

/// One argument of a route table. The word `PLANNED` is what `$ROUTES` stands for.
pub enum RouteArg {
    Written(Route),
    Planned,
}

impl FromArg for RouteArg {
    fn from_arg(text: &str, scope: &Scope) -> Result<Self, String> {
        if text == "PLANNED" { Ok(Self::Planned) } else { parse_route(text, scope).map(Self::Written) }
    }
}

#[derive(Clone, Copy)]
struct Entry {
    next_hop: NextHop,
    /// Its place in the listing.
    line: u32,
}

/// The node's planned routes, while they are consulted instead of copied.
struct Planned {
    routes: Arc<dyn PlannedRoutes>,
    follow_default: bool,
}

pub struct Routes {
    /// At most a default route while there is `planned`.
    own: PrefixMap<Entry>,
    lines: Lines,
    direct: Option<Box<DirectTable>>,
    planned: Option<Planned>,
    /// The planned routes that have been copied into `own`.
    copied: Option<Arc<dyn PlannedRoutes>>,
}

impl Routes {
    fn empty(lines: Lines) -> Self {
        Self { own: PrefixMap::default(), lines, direct: None, planned: None, copied: None }
    }

    pub fn new(arguments: &[RouteArg], lines: Lines, setup: &Setup) -> Result<Self, String> {
        let must_copy =
            arguments.iter().any(|route| matches!(route, RouteArg::Written(route) if route.prefix.len > 0));
        let mut routes = Self::empty(lines);
        for argument in arguments {
            match *argument {
                RouteArg::Written(route) => {
                    check_output(route, setup.outputs())?;
                    routes.add_if_new(route);
                }
                RouteArg::Planned if must_copy => routes.copy(planned_routes(setup, "ROUTES")?),
                RouteArg::Planned => {
                    routes.planned = Some(Planned {
                        routes: planned_routes(setup, "ROUTES")?,
                        follow_default: routes.lines.in_use() > 0,
                    });
                }
            }
        }
        routes.refresh_direct(&[]);
        Ok(routes)
    }

    pub fn clear(&mut self) {
        *self = Self::empty(self.lines.emptied());
    }

    /// The same routes in a faster form, if they are many.
    #[inline]
    pub fn direct(&self) -> Option<&DirectTable> {
        self.direct.as_deref()
    }

    fn refresh_direct(&mut self, changes: &[Change]) {
        let (count, next_hop) = (self.lines.in_use(), |entry: Entry| entry.next_hop);
        if let Some(direct) = self.direct.as_mut().filter(|direct| direct.suits(count)) {
            let regions: BTreeSet<_> =
                changes.iter().map(|change| DirectTable::region(change.prefix())).collect();
            regions.into_iter().for_each(|region| direct.refresh(region, &self.own, next_hop));
            return;
        }
        self.direct = None;
        if count >= MANY_ROUTES {
            self.direct = DirectTable::new(&self.own, count, next_hop).map(Box::new);
        }
    }

    #[inline]
    pub fn lookup(&self, destination: Ipv4Addr, flow: FlowHash) -> Option<NextHop> {
        let planned = self.planned.as_ref().and_then(|planned| planned.routes.lookup(destination, flow));
        planned.or_else(|| Some(self.own.lookup(destination)?.next_hop))
    }

    fn set(&mut self, route: Route) {
        let line = self.lines.take(self.own.get(route.prefix).map(|old| old.line));
        self.own.insert(route.prefix, Entry { next_hop: route.next_hop, line });
    }

    fn add_if_new(&mut self, route: Route) {
        if self.own.get(route.prefix).is_none() {
            self.set(route);
        }
    }

    fn copy(&mut self, planned: Arc<dyn PlannedRoutes>) {
        first_hops(planned.table()).for_each(|route| self.set(route));
        self.copied = Some(planned);
    }

    fn remove(&mut self, prefix: Prefix) {
        self.own.remove(prefix).into_iter().for_each(|old| self.lines.release(old.line));
    }

    /// Takes new planned routes. Where they were copied, the routes that a handler has set stay.
    pub fn replan(&mut self, new: &Arc<dyn PlannedRoutes>) {
        if let Some(planned) = &mut self.planned {
            planned.routes = new.clone();
        } else if let Some(old) = self.copied.take_if(|old| !Arc::ptr_eq(old, new)) {
            for route in first_hops(old.table()) {
                if self.own.get(route.prefix).is_some_and(|entry| entry.next_hop == route.next_hop) {
                    self.remove(route.prefix);
                }
            }
            first_hops(new.table()).for_each(|route| self.add_if_new(route));
            (self.copied, self.direct) = (Some(new.clone()), None);
            self.refresh_direct(&[]);
        }
    }

    fn expand(&mut self) {
        if let Some(expanded) = self.expanded() {
            *self = expanded;
        }
    }

    /// Whether there is a route for exactly this prefix.
    pub fn has(&mut self, prefix: Prefix) -> bool {
        self.expand();
        self.own.get(prefix).is_some()
    }

    /// Sets or removes one route, whose output must exist.
    pub fn put(&mut self, prefix: Prefix, next_hop: Option<NextHop>) {
        self.expand();
        self.make(&[
            next_hop.map_or(Change::Remove(prefix, None), |next_hop| Change::Set(Route { prefix, next_hop }))
        ]);
    }

    /// The same routes with the planned ones copied, if they are not yet.
    fn expanded(&self) -> Option<Self> {
        let planned = self.planned.as_ref()?;
        let mut routes = Self::empty(self.lines.emptied());
        if planned.follow_default {
            self.listed().for_each(|route| routes.set(route));
        }
        routes.copy(planned.routes.clone());
        self.listed().for_each(|route| routes.add_if_new(route));
        Some(routes)
    }

    fn listed(&self) -> impl Iterator<Item = Route> {
        let mut entries: Vec<_> = self.own.iter().collect();
        entries.sort_unstable_by_key(|(_, entry)| entry.line);
        entries.into_iter().map(|(prefix, entry)| Route { prefix, next_hop: entry.next_hop })
    }

    /// Makes all of the changes, or none.
    pub fn apply(&mut self, changes: &[Change], outputs: usize) -> Result<(), String> {
        if let Some(mut expanded) = self.expanded() {
            return expanded.apply(changes, outputs).map(|()| *self = expanded);
        }
        let mut pending = BTreeMap::new();
        for &change in changes {
            let prefix = change.prefix();
            let next_hop =
                pending.entry(prefix).or_insert_with(|| self.own.get(prefix).map(|old| old.next_hop));
            *next_hop = change.applied_to(*next_hop, outputs)?;
        }
        self.make(changes);
        Ok(())
    }

    fn make(&mut self, changes: &[Change]) {
        for &change in changes {
            match change {
                Change::Add(route) | Change::Set(route) => self.set(route),
                Change::Remove(prefix, _) => self.remove(prefix),
            }
        }
        self.refresh_direct(changes);
    }

    /// One line for each route, in Click's columns.
    pub fn table(&self) -> String {
        let line = |route| columns(route) + "\n";
        self.expanded().as_ref().unwrap_or(self).listed().map(line).collect()
    }
}

/// A table of its own has one next hop for each prefix.
pub fn first_hops<P: PartialEq, A>(mut routes: Vec<Route<P, A>>) -> impl Iterator<Item = Route<P, A>> {
    routes.dedup_by(|later, first| later.prefix == first.prefix);
    routes.into_iter()
}

/// `variable` is what a configuration calls them.
pub fn planned_routes(setup: &Setup, variable: &str) -> Result<Arc<dyn PlannedRoutes>, String> {
    let routes = setup
        .node()
        .routes
        .clone()
        .ok_or_else(|| format!("this node has no planned routes (${variable})"))?;
    let (needed, outputs) = (routes.ports(), setup.outputs());
    if needed > outputs {
        return Err(format!("the planned routes (${variable}) need {needed} outputs, and it has {outputs}"));
    }
    Ok(routes)
}
