//! What the toolstack's planner hands over: a lab with every name resolved and every address chosen.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use click::args::Prefix6;
use click::{IpPrefix, Mac, Prefix, derive_seed};
use elements::link::WireSettings;
use keeper::Sandbox;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

#[derive(Deserialize)]
pub struct Plan {
    pub(crate) seed: u64,
    pub(crate) routing: Routing,
    pub(crate) arp: Arp,
    /// Static routes keep clear of the links that are down.
    pub(crate) reroute: bool,
    /// Routers spread flows over next hops that are equally good.
    pub(crate) ecmp: bool,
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
    Rip,
    None,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Arp {
    Static,
    Dynamic,
}

/// Click text, and where its first line stands.
#[derive(Clone, Deserialize, Serialize)]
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
    Linux,
    /// `apply` has removed it. It keeps its number, and has no ports.
    Removed,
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
        !matches!(self, Kind::Host | Kind::Router | Kind::Linux)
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
    #[serde(default)]
    pub advertise: Vec<IpPrefix>,
    #[serde(default)]
    pub engine: Engine,
    /// The port of an external node.
    pub netmap: Option<String>,
    /// Or else what that leads to.
    pub outside: Option<Outside>,
    pub run: Option<Command>,
    /// For a linux node: whether it forwards, and what it sees and may use.
    #[serde(default)]
    pub sandbox: Sandbox,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outside {
    Interface(String),
    Tap(String),
    Vxlan { vni: u32, local: SocketAddr, remote: SocketAddr },
}

/// For `sh -c`.
#[derive(Clone, Deserialize)]
pub struct Command {
    pub text: String,
    pub directory: String,
}

impl Node {
    pub fn is_router(&self) -> bool {
        self.kind == Kind::Router || self.sandbox.is_router
    }

    /// It has addresses, and forwards nothing.
    pub fn is_host(&self) -> bool {
        !self.kind.is_bridge() && !self.is_router()
    }

    pub fn uses_netmap(&self) -> bool {
        self.netmap.is_some() || self.engine == Engine::Vale
    }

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
    #[serde(default, deserialize_with = "prefixes6")]
    pub addresses6: Vec<Prefix6>,
}

impl Interface {
    /// Its addresses of one version of IP, each with its subnet.
    pub fn addresses_in(&self, is_ipv6: bool) -> impl Iterator<Item = (IpAddr, IpPrefix)> + Clone {
        let four = self.addresses.iter().map(|&own| (own.address.into(), own.into()));
        let six = self.addresses6.iter().map(|&own| (own.address.into(), own.into()));
        four.filter(move |_| !is_ipv6).chain(six.filter(move |_| is_ipv6))
    }
}

#[derive(Deserialize)]
pub struct GivenRoute {
    pub to: IpPrefix,
    pub port: u32,
    pub via: IpAddr,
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
    /// The further subnets that it carries, in VLANs with tags.
    #[serde(default)]
    pub tagged: Vec<usize>,
    pub cost: u64,
    pub routed: bool,
    /// Out of use, to cut a loop of switches.
    pub blocked: bool,
    /// From the first end to the second, and back.
    pub ways: [WireSettings; 2],
    /// It starts so.
    #[serde(default)]
    pub down: bool,
    pub capture: Option<String>,
    /// `apply` has removed it. It keeps its number, and its ends mean nothing.
    #[serde(default)]
    pub removed: bool,
}

/// One direction of a link: twice the link's number, plus one for the way back.
pub type WayId = usize;

impl Plan {
    /// The links that have not been removed, with their numbers.
    pub(crate) fn present_links(&self) -> impl Iterator<Item = (usize, &Link)> {
        self.links.iter().enumerate().filter(|(_, link)| !link.removed)
    }

    pub(crate) fn node_seed(&self, node: usize) -> u64 {
        derive_seed(self.seed, &format!("node {}", self.nodes[node].name))
    }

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
        for way in self.present_links().flat_map(|(link, _)| [2 * link, 2 * link + 1]) {
            let End { node, port } = self.way_source(way);
            ways[node][port] = Some(way);
        }
        ways
    }

    /// By segment, the interfaces that have addresses on it.
    pub(crate) fn segments(&self) -> Vec<Vec<End>> {
        let mut segments =
            vec![Vec::new(); self.present_links().map(|(_, link)| link.segment + 1).max().unwrap_or(0)];
        for (_, link) in self.present_links() {
            let has_address = |own: &Interface| !own.addresses.is_empty() || !own.addresses6.is_empty();
            segments[link.segment]
                .extend(link.ends.into_iter().filter(|&end| has_address(self.interface(end))));
        }
        segments
    }
}

fn each<'de, D: Deserializer<'de>, T>(input: D, parse: fn(&str) -> Option<T>) -> Result<Vec<T>, D::Error> {
    let parse = |text: &String| parse(text).ok_or_else(|| D::Error::custom(format!("'{text}' is no prefix")));
    Vec::<String>::deserialize(input)?.iter().map(parse).collect()
}

fn prefixes<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<Prefix>, D::Error> {
    each(input, Prefix::parse)
}

fn prefixes6<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<Prefix6>, D::Error> {
    each(input, Prefix6::parse)
}

fn mac<'de, D: Deserializer<'de>>(input: D) -> Result<Mac, D::Error> {
    let text = String::deserialize(input)?;
    click::value::ethernet(&text)
        .map(Mac)
        .ok_or_else(|| D::Error::custom(format!("'{text}' is no Ethernet address")))
}
