//! The routes of a lookup element, and the text that describes and changes them.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::net::Ipv4Addr;

use click::args::{FromArg, Scope};
use click::{NextHop, PlannedRoutes, Prefix, Route, Setup, text};

use super::PrefixMap;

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
        let prefix = Prefix::from_arg(prefix, scope)?.network();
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
                Ok(Self::Remove(Prefix::from_arg(text, scope)?.network(), None))
            }
            "remove" => {
                parse_route(text, scope).map(|route| Self::Remove(route.prefix, Some(route.next_hop)))
            }
            _ => Err(format!("expected add, set or remove, not '{verb}'")),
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
    /// Routes are listed in the order in which they were added.
    rank: u32,
}

/// The node's planned routes, while they are consulted instead of copied.
struct Planned {
    routes: Arc<dyn PlannedRoutes>,
    follow_default: bool,
}

#[derive(Default)]
pub struct Routes {
    /// At most a default route while there is `planned`.
    own: PrefixMap<Entry>,
    added: u32,
    planned: Option<Planned>,
}

impl Routes {
    pub fn new(arguments: &[RouteArg], setup: &Setup) -> Result<Self, String> {
        let must_copy =
            arguments.iter().any(|route| matches!(route, RouteArg::Written(route) if route.prefix.len > 0));
        let mut routes = Self::default();
        for argument in arguments {
            match *argument {
                RouteArg::Written(route) => {
                    check_output(route, setup.outputs())?;
                    routes.add_if_new(route);
                }
                RouteArg::Planned if must_copy => routes.copy(&*planned_routes(setup)?),
                RouteArg::Planned => {
                    routes.planned =
                        Some(Planned { routes: planned_routes(setup)?, follow_default: routes.added > 0 });
                }
            }
        }
        Ok(routes)
    }

    #[inline]
    pub fn lookup(&self, destination: Ipv4Addr) -> Option<NextHop> {
        let planned = self.planned.as_ref().and_then(|planned| planned.routes.lookup(destination));
        planned.or_else(|| Some(self.own.lookup(destination)?.next_hop))
    }

    fn set(&mut self, route: Route) {
        let rank = self.own.get(route.prefix).map_or(self.added, |old| old.rank);
        self.own.insert(route.prefix, Entry { next_hop: route.next_hop, rank });
        self.added = self.added.wrapping_add(1);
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
        let mut routes = Self::default();
        if planned.follow_default {
            self.listed().for_each(|route| routes.set(route));
        }
        routes.copy(&*planned.routes);
        self.listed().for_each(|route| routes.add_if_new(route));
        Some(routes)
    }

    fn listed(&self) -> impl Iterator<Item = Route> {
        let mut entries: Vec<_> = self.own.iter().collect();
        entries.sort_by_key(|(_, entry)| entry.rank);
        entries.into_iter().map(|(prefix, entry)| Route { prefix, next_hop: entry.next_hop })
    }

    /// Makes all of the changes, or none.
    pub fn apply(&mut self, changes: &[Change], outputs: usize) -> Result<(), String> {
        if let Some(mut expanded) = self.expanded() {
            return expanded.apply(changes, outputs).map(|()| *self = expanded);
        }
        let mut undo = Vec::new();
        let outcome = changes.iter().try_for_each(|&change| {
            undo.push((change.prefix(), self.own.get(change.prefix())));
            self.apply_one(change, outputs)
        });
        if outcome.is_err() {
            for (prefix, before) in undo.into_iter().rev() {
                match before {
                    Some(entry) => self.own.insert(prefix, entry),
                    None => self.own.remove(prefix),
                };
            }
        }
        outcome
    }

    fn apply_one(&mut self, change: Change, outputs: usize) -> Result<(), String> {
        let prefix = change.prefix();
        match (change, self.own.get(prefix).map(|entry| entry.next_hop)) {
            (Change::Add(_), Some(next_hop)) => {
                Err(format!("conflict with existing route '{}'", Route { prefix, next_hop }))
            }
            (Change::Add(route) | Change::Set(route), _) => {
                check_output(route, outputs).map(|()| self.set(route))
            }
            (Change::Remove(_, Some(next_hop)), found) if found != Some(next_hop) => {
                Err(format!("route '{}' not found", Route { prefix, next_hop }))
            }
            (Change::Remove(..), _) => {
                self.own.remove(prefix).map(|_| ()).ok_or_else(|| format!("route '{prefix}' not found"))
            }
        }
    }

    /// One line for each route, in Click's columns.
    pub fn table(&self) -> String {
        let line = |Route { prefix, next_hop }| {
            let gateway = next_hop.gateway.map_or("-".into(), |gateway| gateway.to_string());
            format!("{}{}{}\n", column(prefix.to_string(), 16), column(gateway, 8), next_hop.port)
        };
        self.expanded().as_ref().unwrap_or(self).listed().map(line).collect()
    }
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
