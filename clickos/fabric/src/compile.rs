//! From a plan's Click text to a router for each node. What nodes share is parsed and checked once.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::net::Ipv4Addr;
use std::sync::Arc;

use click::lang::{Diagnostic, Environment, Program};
use click::{Graph, Interface, Limits, Mac, Nanos, NodeInfo, Prefix, Registry, Router, derive_seed};
use driver::Libraries;

use crate::fault::{Fault, Problem};
use crate::plan::{Arp, Config, Kind, Node, Plan};
use crate::routing::{Routes, Stations};
use crate::trial;

type Outcome<T> = Result<T, Vec<Diagnostic>>;
type Neighbours = Arc<[(Ipv4Addr, Mac)]>;

/// Configures every node, and reports the faults of all. Those of `guests` have had their trial, and cannot run here.
pub fn routers(
    plan: &Plan,
    routes: &Arc<Routes>,
    registry: &Registry,
    limits: Limits,
    epoch: Nanos,
    guests: &HashSet<usize>,
) -> Result<Vec<Router>, Fault> {
    let programs: Vec<_> = plan.configs.iter().map(|config| parse(config, &Libraries(registry))).collect();
    let neighbours = neighbours(plan);
    let stations = (plan.arp == Arp::Static).then(|| Stations::new(routes));
    let mut graphs = HashMap::new();
    let mut routers = Vec::with_capacity(plan.nodes.len());
    let mut faults = Faults::default();
    for (index, (node, neighbours)) in plan.nodes.iter().zip(neighbours).enumerate() {
        let key = (node.config, params(node, &plan.configs[node.config], BTreeMap::new()));
        let graph = graphs
            .entry(key)
            .or_insert_with_key(|(config, params)| check(&programs[*config], params, registry));
        let info = NodeInfo {
            seed: derive_seed(plan.seed, &format!("node {}", node.name)),
            epoch,
            standalone: false,
            interfaces: interfaces(node, neighbours),
            routes: (!node.kind.is_bridge()).then(|| routes.of_node(index)),
            stations: stations
                .as_ref()
                .filter(|_| node.kind == Kind::Switch)
                .map(|stations| stations.of_node(index)),
        };
        let configure = |graph| {
            let mut router = Router::new(graph, info, limits)?;
            if guests.contains(&index) {
                trial::as_guest(&mut router)?;
            }
            Ok(router)
        };
        match graph.clone().and_then(configure) {
            Ok(router) => routers.push(router),
            Err(diagnostics) => faults.add(&node.name, diagnostics),
        }
    }
    faults.into_result().map(|()| routers)
}

/// Reports the faults that configurations have whatever node they run on.
pub fn check_syntax(configs: &[Config], registry: &Registry) -> Result<(), Fault> {
    let diagnostics = configs.iter().filter_map(|config| parse(config, &Libraries(registry)).err()).flatten();
    Fault::unless_empty(diagnostics.map(Problem::from).collect())
}

/// The graph of a configuration that is to replace that of `node`.
pub fn successor(plan: &Plan, node: usize, config: &Config, registry: &Registry) -> Outcome<Arc<Graph>> {
    let node = &plan.nodes[node];
    let environment =
        AsAtStart { libraries: Libraries(registry), first_file: &plan.configs[node.config].file };
    check(&parse(config, &environment), &params(node, config, plan.params.clone()), registry)
}

/// Text that has no file finds libraries where the node's first configuration did.
struct AsAtStart<'a> {
    libraries: Libraries<'a>,
    first_file: &'a str,
}

impl Environment for AsAtStart<'_> {
    fn is_class(&self, name: &str) -> bool {
        self.libraries.is_class(name)
    }

    fn class_names(&self) -> Vec<&str> {
        self.libraries.class_names()
    }

    fn library(&self, name: &str, from: &str) -> Result<(String, String), String> {
        self.libraries.library(name, if from == Config::WRITTEN { self.first_file } else { from })
    }
}

fn parse(config: &Config, environment: &impl Environment) -> Outcome<Program> {
    match config.line {
        0 | 1 => Program::parse(&config.file, &config.text, environment),
        line => Program::parse(&config.file, &format!("#line {line}\n{}", config.text), environment),
    }
}

fn check(
    program: &Outcome<Program>,
    params: &[(String, String)],
    registry: &Registry,
) -> Outcome<Arc<Graph>> {
    let params: Vec<_> = params.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect();
    let flat = program.as_ref().map_err(Vec::clone)?.flatten(&params)?;
    Graph::new(flat, registry).map(Arc::new)
}

/// Adds the node's own parameters, and the ones that stand for its routes.
fn params(node: &Node, config: &Config, mut params: BTreeMap<String, String>) -> Vec<(String, String)> {
    params.extend(node.params.clone());
    if !node.kind.is_bridge() {
        params.entry("ROUTES".into()).or_insert_with(|| "PLANNED".into());
        // This one differs from node to node, so only the configurations that use it pay for it.
        if config.text.contains("OWN_ADDRESSES") {
            params.insert("OWN_ADDRESSES".into(), own_addresses(node));
        }
    }
    params.into_iter().collect()
}

/// The arguments of a route table that sends the node's own addresses to output 0.
pub fn own_addresses(node: &Node) -> String {
    node.addresses().map(|address| format!("{address}/32 0")).collect::<Vec<_>>().join(", ")
}

fn interfaces(node: &Node, neighbours: Vec<Neighbours>) -> Vec<Interface> {
    let interfaces =
        node.interfaces.iter().zip(neighbours).enumerate().map(|(port, (interface, neighbours))| {
            let mut addresses = interface.addresses.clone();
            // A port that the topology skips has no address, but the built-in configurations ask for one.
            if addresses.is_empty() && !node.kind.is_bridge() {
                addresses.push(Prefix::host(Ipv4Addr::UNSPECIFIED));
            }
            Interface { name: format!("eth{port}"), mac: interface.mac, addresses, neighbours }
        });
    interfaces.collect()
}

/// By node and port, the stations that ARP knows from the start.
fn neighbours(plan: &Plan) -> Vec<Vec<Neighbours>> {
    let none: Neighbours = Arc::new([]);
    let mut known: Vec<_> = plan.nodes.iter().map(|node| vec![none.clone(); node.interfaces.len()]).collect();
    for members in plan.segments().iter().filter(|_| plan.arp == Arp::Static) {
        let interfaces = members.iter().map(|&end| plan.interface(end));
        let mut stations: Vec<_> = interfaces
            .flat_map(|interface| interface.addresses.iter().map(|own| (own.address, interface.mac)))
            .collect();
        stations.sort_unstable();
        let stations: Neighbours = stations.into();
        members.iter().for_each(|end| known[end.node][end.port] = stations.clone());
    }
    known
}

/// Faults of configurations, each once, however many nodes have it.
#[derive(Default)]
pub struct Faults<'a> {
    found: Vec<(Diagnostic, &'a str, usize)>,
    seen: HashMap<String, usize>,
}

impl<'a> Faults<'a> {
    pub fn of(node: &'a str, diagnostics: Vec<Diagnostic>) -> Fault {
        let mut faults = Self::default();
        faults.add(node, diagnostics);
        Fault::Input(faults.into_problems())
    }

    pub fn add(&mut self, node: &'a str, diagnostics: Vec<Diagnostic>) {
        for diagnostic in diagnostics {
            let index = *self.seen.entry(diagnostic.to_string()).or_insert(self.found.len());
            match self.found.get_mut(index) {
                Some((_, _, others)) => *others += 1,
                None => self.found.push((diagnostic, node, 0)),
            }
        }
    }

    pub fn into_result(self) -> Result<(), Fault> {
        Fault::unless_empty(self.into_problems())
    }

    fn into_problems(self) -> Vec<Problem> {
        let problem = |(diagnostic, node, others): (Diagnostic, &str, usize)| {
            let others = if others > 0 { format!(" and {others} more") } else { String::new() };
            Problem { message: format!("{} (node {node}{others})", diagnostic.message), ..diagnostic.into() }
        };
        self.found.into_iter().map(problem).collect()
    }
}
