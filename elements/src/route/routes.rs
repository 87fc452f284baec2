//! The routes of a lookup element, and the text that describes and changes them.

use alloc::boxed::Box;
use alloc::collections::{BTreeMap, BTreeSet};
use alloc::format;
use alloc::string::{String, ToString};
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::net::Ipv4Addr;

use click::args::{FromArg, Scope};
use click::{NextHop, PlannedRoutes, Prefix, Route, Setup, text};

use super::PrefixMap;
use super::direct::DirectTable;
use super::order::Lines;
use crate::info::address_or_prefix;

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

fn parse_route(text: &str, scope: &Scope) -> Result<Route, String> {
    let (prefix, gateway, port) = match text::split_words(text)[..] {
        [prefix, port] | [prefix, "-", port] => (prefix, None, port),
        [prefix, gateway, port] => (prefix, Some(gateway), port),
        _ => return Err(format!("expected a route, PREFIX [GATEWAY] OUTPUT, not '{text}'")),
    };
    let parse = || {
        let prefix = address_or_prefix(prefix, scope)?.network();
        let gateway = gateway.map(|gateway| Ipv4Addr::from_arg(gateway, scope)).transpose()?;
        let gateway = gateway.filter(|gateway| !gateway.is_unspecified());
        Ok(Route { prefix, next_hop: NextHop { port: u32::from_arg(port, scope)?, gateway } })
    };
    parse().map_err(|problem: String| format!("route '{text}': {problem}"))
}

fn check_output(route: Route, outputs: usize) -> Result<(), String> {
    let port = route.next_hop.port;
    if (port as usize) < outputs {
        Ok(())
    } else {
        Err(format!("route '{route}': there is no output {port}"))
    }
}

#[derive(Clone, Copy)]
pub enum Change {
    Add(Route),
    Set(Route),
    /// If a next hop is given, the route must have it.
    Remove(Prefix, Option<NextHop>),
}

impl Change {
    pub fn parse(verb: &str, text: &str, scope: &Scope) -> Result<Self, String> {
        match verb {
            "add" => parse_route(text, scope).map(Self::Add),
            "set" => parse_route(text, scope).map(Self::Set),
            "remove" if text::first_word(text).1.is_empty() => {
                Ok(Self::Remove(address_or_prefix(text, scope)?.network(), None))
            }
            "remove" => {
                parse_route(text, scope).map(|route| Self::Remove(route.prefix, Some(route.next_hop)))
            }
            _ => Err(format!("expected add, set or remove, not '{verb}'")),
        }
    }

    /// The next hop that its prefix has afterwards.
    fn applied_to(self, before: Option<NextHop>, outputs: usize) -> Result<Option<NextHop>, String> {
        match (self, before) {
            (Self::Add(route), Some(next_hop)) => {
                Err(format!("conflict with existing route '{}'", quoted(route.prefix, next_hop)))
            }
            (Self::Add(route) | Self::Set(route), _) => {
                check_output(route, outputs).map(|()| Some(route.next_hop))
            }
            (Self::Remove(prefix, Some(next_hop)), _) if before != Some(next_hop) => {
                Err(format!("route '{}' not found", quoted(prefix, next_hop)))
            }
            (Self::Remove(prefix, _), None) => Err(format!("route '{prefix}' not found")),
            (Self::Remove(..), Some(_)) => Ok(None),
        }
    }

    fn prefix(self) -> Prefix {
        match self {
            Self::Add(Route { prefix, .. }) | Self::Set(Route { prefix, .. }) | Self::Remove(prefix, _) => {
                prefix
            }
        }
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
}

impl Routes {
    fn empty(lines: Lines) -> Self {
        Self { own: PrefixMap::default(), lines, direct: None, planned: None }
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
                RouteArg::Planned if must_copy => routes.copy(&*planned_routes(setup)?),
                RouteArg::Planned => {
                    routes.planned = Some(Planned {
                        routes: planned_routes(setup)?,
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
    pub fn lookup(&self, destination: Ipv4Addr) -> Option<NextHop> {
        let planned = self.planned.as_ref().and_then(|planned| planned.routes.lookup(destination));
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

    fn copy(&mut self, planned: &dyn PlannedRoutes) {
        planned.table().into_iter().for_each(|route| self.set(route));
    }

    /// The same routes with the planned ones copied, if they are not yet.
    fn expanded(&self) -> Option<Self> {
        let planned = self.planned.as_ref()?;
        let mut routes = Self::empty(self.lines.emptied());
        if planned.follow_default {
            self.listed().for_each(|route| routes.set(route));
        }
        routes.copy(&*planned.routes);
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
        for &change in changes {
            match change {
                Change::Add(route) | Change::Set(route) => self.set(route),
                Change::Remove(prefix, _) => {
                    self.own.remove(prefix).into_iter().for_each(|old| self.lines.release(old.line));
                }
            }
        }
        self.refresh_direct(changes);
        Ok(())
    }

    /// One line for each route, in Click's columns.
    pub fn table(&self) -> String {
        let line = |Route { prefix, next_hop }| {
            format!("{}{}{}\n", column(prefix.to_string(), 16), column(gateway(next_hop), 8), next_hop.port)
        };
        self.expanded().as_ref().unwrap_or(self).listed().map(line).collect()
    }
}

fn gateway(next_hop: NextHop) -> String {
    next_hop.gateway.map_or("-".into(), |gateway| gateway.to_string())
}

/// A route as Click's messages have it.
fn quoted(prefix: Prefix, next_hop: NextHop) -> String {
    format!("{prefix} {} {}", gateway(next_hop), next_hop.port)
}

/// `text` and a tab, or two if it is shorter than `wide`.
fn column(text: String, wide: usize) -> String {
    let tabs = if text.len() < wide { "\t\t" } else { "\t" };
    text + tabs
}

fn planned_routes(setup: &Setup) -> Result<Arc<dyn PlannedRoutes>, String> {
    let routes = setup.node().routes.clone().ok_or("this node has no planned routes ($ROUTES)")?;
    let (needed, outputs) = (routes.ports(), setup.outputs());
    if needed > outputs {
        return Err(format!("the planned routes ($ROUTES) need {needed} outputs, and it has {outputs}"));
    }
    Ok(routes)
}
