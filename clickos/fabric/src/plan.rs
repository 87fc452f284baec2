//! What the toolstack's planner hands over: a lab with every name resolved and every address chosen.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use click::{Mac, Prefix};
use elements::link::WireSettings;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

#[derive(Deserialize)]
pub struct Plan {
    pub(crate) seed: u64,
    pub(crate) routing: Routing,
    pub(crate) arp: Arp,
    /// The topology's parameters, for configurations that are swapped in.
    #[serde(default)]
    pub(crate) params: BTreeMap<String, String>,
    pub(crate) configs: Vec<Config>,
    pub(crate) nodes: Vec<Node>,
    pub(crate) links: Vec<Link>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Routing {
    Static,
    None,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Arp {
    Static,
    Dynamic,
}

/// Click text, and where its first line stands.
#[derive(Deserialize, Serialize)]
pub struct Config {
    pub file: String,
    pub line: u32,
    pub text: String,
}

impl Config {
    /// What stands for the file of a text that was written to `hotconfig`.
    pub const WRITTEN: &str = "<hotconfig>";

    pub fn written(text: String) -> Self {
        Self { file: Self::WRITTEN.into(), line: 1, text }
    }
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Host,
    Router,
    Click,
    Switch,
    Hub,
    External,
}

/// What runs a switch.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Engine {
    #[default]
    Builtin,
    Vale,
}

impl Kind {
    /// Whether its links are one subnet.
    pub fn is_bridge(self) -> bool {
        !matches!(self, Kind::Host | Kind::Router)
    }
}

#[derive(Deserialize)]
pub struct Node {
    pub name: String,
    pub kind: Kind,
    pub config: usize,
    #[serde(default)]
    pub params: BTreeMap<String, String>,
    pub interfaces: Vec<Interface>,
    #[serde(default)]
    pub routes: Vec<GivenRoute>,
    #[serde(default, deserialize_with = "prefixes")]
    pub advertise: Vec<Prefix>,
    #[serde(default)]
    pub engine: Engine,
    /// The port of an external node.
    pub netmap: Option<String>,
}

impl Node {
    pub fn addresses(&self) -> impl Iterator<Item = Ipv4Addr> + '_ {
        self.interfaces.iter().flat_map(|interface| &interface.addresses).map(|own| own.address)
    }
}

#[derive(Deserialize)]
pub struct Interface {
    #[serde(deserialize_with = "mac")]
    pub mac: Mac,
    #[serde(deserialize_with = "prefixes")]
    pub addresses: Vec<Prefix>,
}

#[derive(Deserialize)]
pub struct GivenRoute {
    #[serde(deserialize_with = "prefix")]
    pub to: Prefix,
    pub port: u32,
    pub via: Ipv4Addr,
}

/// A node, and one of its ports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
pub struct End {
    pub node: usize,
    pub port: usize,
}

#[derive(Deserialize)]
pub struct Link {
    pub name: String,
    pub ends: [End; 2],
    /// The subnet that it is part of.
    pub segment: usize,
    pub cost: u64,
    pub routed: bool,
    /// Out of use, to cut a loop of switches.
    pub blocked: bool,
    /// From the first end to the second, and back.
    pub ways: [WireSettings; 2],
}

/// One direction of a link: twice the link's number, plus one for the way back.
pub type WayId = usize;

impl Plan {
    pub(crate) fn way_source(&self, way: WayId) -> End {
        self.links[way / 2].ends[way % 2]
    }

    pub(crate) fn way_target(&self, way: WayId) -> End {
        self.way_source(way ^ 1)
    }

    pub(crate) fn interface(&self, end: End) -> &Interface {
        &self.nodes[end.node].interfaces[end.port]
    }

    /// By node and port, the way that leads out.
    pub(crate) fn ways_out(&self) -> Vec<Vec<Option<WayId>>> {
        let mut ways: Vec<_> = self.nodes.iter().map(|node| vec![None; node.interfaces.len()]).collect();
        for way in 0..2 * self.links.len() {
            let End { node, port } = self.way_source(way);
            ways[node][port] = Some(way);
        }
        ways
    }

    /// By segment, the interfaces that have addresses on it.
    pub(crate) fn segments(&self) -> Vec<Vec<End>> {
        let mut segments =
            vec![Vec::new(); self.links.iter().map(|link| link.segment + 1).max().unwrap_or(0)];
        for link in &self.links {
            segments[link.segment]
                .extend(link.ends.into_iter().filter(|&end| !self.interface(end).addresses.is_empty()));
        }
        segments
    }
}

fn parse_prefix<E: Error>(text: &str) -> Result<Prefix, E> {
    Prefix::parse(text).ok_or_else(|| E::custom(format!("'{text}' is no prefix")))
}

fn prefix<'de, D: Deserializer<'de>>(input: D) -> Result<Prefix, D::Error> {
    parse_prefix(&String::deserialize(input)?)
}

fn prefixes<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<Prefix>, D::Error> {
    Vec::<String>::deserialize(input)?.iter().map(|text| parse_prefix(text)).collect()
}

fn mac<'de, D: Deserializer<'de>>(input: D) -> Result<Mac, D::Error> {
    let text = String::deserialize(input)?;
    click::value::ethernet(&text)
        .map(Mac)
        .ok_or_else(|| D::Error::custom(format!("'{text}' is no Ethernet address")))
}
