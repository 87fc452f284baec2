//! Routes, and changes to them, as configurations and handlers write them.

use alloc::format;
use alloc::string::{String, ToString};
use core::net::Ipv4Addr;

use click::args::{FromArg, Scope};
use click::{NextHop, Prefix, Route, text};

use crate::info::address_or_prefix;

pub fn parse_route(text: &str, scope: &Scope) -> Result<Route, String> {
    let route = route_of(&text::split_words(text), scope)
        .ok_or_else(|| format!("expected a route, PREFIX [GATEWAY] OUTPUT, not '{text}'"))?;
    route.map_err(|problem| format!("route '{text}': {problem}"))
}

/// `None` if the words are too few or too many.
pub fn route_of(words: &[&str], scope: &Scope) -> Option<Result<Route, String>> {
    let (prefix, gateway, port) = match *words {
        [prefix, port] | [prefix, "-", port] => (prefix, None, port),
        [prefix, gateway, port] => (prefix, Some(gateway), port),
        _ => return None,
    };
    let parse = || {
        let prefix = address_or_prefix(prefix, scope)?.network();
        let gateway = gateway.map(|gateway| Ipv4Addr::from_arg(gateway, scope)).transpose()?;
        let gateway = gateway.filter(|gateway| !gateway.is_unspecified());
        Ok(Route { prefix, next_hop: NextHop { port: u32::from_arg(port, scope)?, gateway } })
    };
    Some(parse())
}

pub fn check_output(route: Route, outputs: usize) -> Result<(), String> {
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
        Self::parse_with(verb, text, scope, || parse_route(text, scope))
    }

    /// `route` reads `text` as a whole route.
    pub fn parse_with(
        verb: &str,
        text: &str,
        scope: &Scope,
        route: impl FnOnce() -> Result<Route, String>,
    ) -> Result<Self, String> {
        match verb {
            "add" => route().map(Self::Add),
            "set" => route().map(Self::Set),
            "remove" if text::first_word(text).1.is_empty() => {
                Ok(Self::Remove(address_or_prefix(text, scope)?.network(), None))
            }
            "remove" => route().map(|route| Self::Remove(route.prefix, Some(route.next_hop))),
            _ => Err(format!("expected add, set or remove, not '{verb}'")),
        }
    }

    /// The next hop that its prefix has afterwards.
    pub fn applied_to(self, before: Option<NextHop>, outputs: usize) -> Result<Option<NextHop>, String> {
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

    pub fn prefix(self) -> Prefix {
        match self {
            Self::Add(Route { prefix, .. }) | Self::Set(Route { prefix, .. }) | Self::Remove(prefix, _) => {
                prefix
            }
        }
    }
}

/// A route in the columns of Click's `table`.
pub fn columns(Route { prefix, next_hop }: Route) -> String {
    format!("{}{}{}", column(prefix.to_string(), 16), column(gateway(next_hop), 8), next_hop.port)
}

/// The answer of the `lookup` handler.
pub fn looked_up(next_hop: Option<NextHop>) -> String {
    match next_hop {
        Some(NextHop { port, gateway: Some(gateway) }) => format!("{port} {gateway}"),
        Some(NextHop { port, gateway: None }) => port.to_string(),
        None => "-1".into(),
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
