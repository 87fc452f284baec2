//! Routes that may lead into tunnels, and the text that describes and changes them.

use alloc::boxed::Box;
use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::net::Ipv4Addr;

use click::args::{FromArg, Scope};
use click::{CompactSort, NextHop, Prefix, Route, text};

use super::association::{Association, Identity, Tunnel};
use crate::route::PrefixMap;
use crate::route::text::{Change as RouteChange, columns, route_of};

const FORM: &str = "PREFIX [GATEWAY] OUTPUT [SPI ENCRYPTION_KEY AUTHENTICATION_KEY SEQUENCE WINDOW]";
const TUNNEL_WORDS: usize = 5;

#[derive(Clone, Copy)]
pub struct TunnelRoute {
    route: Route,
    tunnel: Option<Tunnel>,
}

impl FromArg for TunnelRoute {
    /// Errors name the prefix and not the whole route, to keep keys out of logs.
    fn from_arg(text: &str, scope: &Scope) -> Result<Self, String> {
        let words = text::split_words(text);
        let parse = || {
            let (route, tunnel) = match words.split_last_chunk::<TUNNEL_WORDS>() {
                Some((route, tunnel)) => (route, Some(tunnel)),
                None => (&words[..], None),
            };
            let route = route_of(route, scope).ok_or_else(|| format!("expected {FORM}"))??;
            Ok(Self { route, tunnel: tunnel.map(|&words| parse_tunnel(words, scope)).transpose()? })
        };
        parse().map_err(|problem: String| format!("route for '{}': {problem}", text::first_word(text).0))
    }
}

fn parse_tunnel(words: [&str; TUNNEL_WORDS], scope: &Scope) -> Result<Tunnel, String> {
    let [spi, encryption, authentication, sequence, window] = words;
    let positive = |name, word| {
        let number = u32::from_arg(word, scope).ok().filter(|&number| number > 0);
        number.ok_or_else(|| format!("{name} must be between 1 and {}", u32::MAX))
    };
    let key =
        |name, word| parse_key(word).ok_or_else(|| format!("{name} must be 16 bytes, or 32 hex digits"));
    let identity = Identity {
        spi: positive("SPI", spi)?,
        encryption_key: key("ENCRYPTION_KEY", encryption)?,
        authentication_key: key("AUTHENTICATION_KEY", authentication)?,
    };
    let window = u8::from_arg(window, scope).map_err(|problem| format!("WINDOW: {problem}"))?;
    Ok(Tunnel { identity, first_sequence: positive("SEQUENCE", sequence)?, window })
}

/// Click's example configuration has bare hex digits, though its binary refuses them.
fn parse_key(word: &str) -> Option<[u8; 16]> {
    if word.len() == 32 && word.bytes().all(|digit| digit.is_ascii_hexdigit()) {
        return u128::from_str_radix(word, 16).ok().map(u128::to_be_bytes);
    }
    text::unquote(word).try_into().ok()
}

pub struct Change {
    route: RouteChange,
    /// Of a route that is added or set.
    tunnel: Option<Tunnel>,
}

impl Change {
    pub fn parse(verb: &str, text: &str, scope: &Scope) -> Result<Self, String> {
        let mut tunnel = None;
        let route = RouteChange::parse_with(verb, text, scope, || {
            let whole = TunnelRoute::from_arg(text, scope)?;
            tunnel = whole.tunnel;
            Ok(whole.route)
        })?;
        Ok(Self { route, tunnel })
    }
}

#[derive(Clone, Copy)]
pub struct Entry {
    pub next_hop: NextHop,
    /// 0 if it has no tunnel.
    pub spi: u32,
    /// Routes are listed in the order in which they were added.
    rank: u32,
}

/// A tunnel lasts as long as some route names it.
struct Shared {
    association: Association,
    routes: usize,
}

/// The route that a prefix is to have, if any.
type Outcome = (Prefix, Option<TunnelRoute>);

#[derive(Default)]
pub struct Routes {
    entries: PrefixMap<Entry>,
    added: u32,
    /// By SPI. The boxes keep the map's nodes small.
    tunnels: BTreeMap<u32, Box<Shared>>,
}

impl Routes {
    pub fn new(arguments: &[TunnelRoute], outputs: usize) -> Result<Self, String> {
        let mut routes = Self::default();
        for &argument in arguments {
            if routes.entries.get(argument.route.prefix).is_none() {
                routes.apply(
                    &[Change { route: RouteChange::Add(argument.route), tunnel: argument.tunnel }],
                    outputs,
                )?;
            }
        }
        Ok(routes)
    }

    #[inline]
    pub fn lookup(&self, destination: Ipv4Addr) -> Option<Entry> {
        self.entries.lookup(destination)
    }

    #[inline]
    pub fn association(&self, spi: u32) -> Option<&Association> {
        Some(&self.tunnels.get(&spi)?.association)
    }

    /// Lets each tunnel that `old` also has go on from where it is there.
    pub fn resume(&self, old: &Self) {
        for (&spi, shared) in &self.tunnels {
            if let Some(old) = old.association(spi) {
                shared.association.resume(old);
            }
        }
    }

    /// Makes all of the changes, or none.
    pub fn apply(&mut self, changes: &[Change], outputs: usize) -> Result<(), String> {
        let outcomes = self.outcomes(changes, outputs)?;
        let mut released: Vec<_> =
            outcomes.iter().filter_map(|&(prefix, _)| Some(self.entries.get(prefix)?.spi)).collect();
        released.compact_sort();
        self.check_keys(&outcomes, &released)?;
        outcomes.into_iter().for_each(|outcome| self.commit(outcome));
        for spi in released {
            let Some(shared) = self.tunnels.get_mut(&spi) else { continue };
            shared.routes -= 1;
            if shared.routes == 0 {
                self.tunnels.remove(&spi);
            }
        }
        Ok(())
    }

    /// What `changes` come to, with each prefix once.
    fn outcomes(&self, changes: &[Change], outputs: usize) -> Result<Vec<Outcome>, String> {
        let mut outcomes: Vec<Outcome> = Vec::new();
        let mut places = PrefixMap::<usize>::default();
        for change in changes {
            let prefix = change.route.prefix();
            let before = match places.get(prefix) {
                Some(place) => outcomes[place].1.map(|changed| changed.route.next_hop),
                None => self.entries.get(prefix).map(|entry| entry.next_hop),
            };
            let next_hop = change.route.applied_to(before, outputs)?;
            let after = next_hop
                .map(|next_hop| TunnelRoute { route: Route { prefix, next_hop }, tunnel: change.tunnel });
            if let Some(place) = places.get(prefix) {
                outcomes[place].1 = after;
            } else {
                places.insert(prefix, outcomes.len());
                outcomes.push((prefix, after));
            }
        }
        Ok(outcomes)
    }

    /// An arriving packet has only its SPI to find its keys by. `released` has, in order, the SPI of each route that
    /// is replaced or removed.
    fn check_keys(&self, outcomes: &[Outcome], released: &[u32]) -> Result<(), String> {
        let mut wanted: Vec<_> =
            outcomes.iter().filter_map(|(_, new)| Some((*new)?.tunnel?.identity)).collect();
        wanted.compact_sort();
        let differs_from_one_that_stays = |new: &&Identity| {
            let leaving = released.partition_point(|&spi| spi <= new.spi)
                - released.partition_point(|&spi| spi < new.spi);
            let old = self.tunnels.get(&new.spi);
            old.is_some_and(|old| old.routes > leaving && old.association.tunnel.identity != **new)
        };
        let rivals = wanted.windows(2).find(|pair| pair[0].spi == pair[1].spi && pair[0] != pair[1]);
        match rivals.map(|pair| &pair[0]).or_else(|| wanted.iter().find(differs_from_one_that_stays)) {
            Some(Identity { spi, .. }) => Err(format!("two routes have SPI {spi} with different keys")),
            None => Ok(()),
        }
    }

    /// The tunnel of the route that it replaces is still to be released.
    fn commit(&mut self, (prefix, new): Outcome) {
        let old = self.entries.remove(prefix);
        let Some(TunnelRoute { route, tunnel }) = new else { return };
        let spi = tunnel.map_or(0, |tunnel| tunnel.identity.spi);
        let rank = old.map_or(self.added, |old| old.rank);
        self.entries.insert(prefix, Entry { next_hop: route.next_hop, spi, rank });
        self.added = self.added.wrapping_add(1);
        if let Some(tunnel) = tunnel {
            let mut shared = Box::new(Shared { association: Association::new(tunnel), routes: 1 });
            if let Some(old) = self.tunnels.get(&spi) {
                shared.association.resume(&old.association);
                shared.routes += old.routes;
            }
            self.tunnels.insert(spi, shared);
        }
    }

    /// The routes, in Click's layout.
    pub fn table(&self) -> String {
        let mut entries: Vec<_> = self.entries.iter().collect();
        entries.compact_sort_by_key(|(_, entry)| entry.rank);
        let line = |(prefix, Entry { next_hop, spi, .. }): (Prefix, Entry)| {
            let keys = self.association(spi).map(|found| describe(found.tunnel.identity)).unwrap_or_default();
            format!("{}{keys}\n", columns(Route { prefix, next_hop }))
        };
        entries.into_iter().map(line).collect()
    }
}

fn describe(Identity { spi, encryption_key, authentication_key }: Identity) -> String {
    format!(
        "  |TUNNELED CONNECTION| \n|SPI| |ENC KEY| |AUTH KEY| ||\n |{spi}| |{:032x}| |{:032x}|\n",
        u128::from_be_bytes(encryption_key),
        u128::from_be_bytes(authentication_key)
    )
}
