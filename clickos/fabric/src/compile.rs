//! From a plan's Click text to a router for each node. What nodes share is parsed and checked once.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use click::lang::{Diagnostic, Environment, FlatConfig, Program};
use click::{Graph, Limits, Registry, Router};
use driver::Libraries;

use crate::briefing::Briefing;
use crate::cores::on_all_cores;
use crate::fault::{Fault, Problem};
use crate::plan::{Config, Node, Plan};
use crate::trial;

type Outcome<T> = Result<T, Vec<Diagnostic>>;

/// Configures `nodes`, and reports the faults of all. Those of `guests` have had their trial, and cannot run here.
pub fn routers(
    briefing: &Briefing,
    nodes: impl IntoIterator<Item = usize>,
    registry: &Registry,
    limits: Limits,
    guests: &HashSet<usize>,
) -> Result<Vec<Router>, Fault> {
    let plan = &briefing.plan;
    let (mut programs, mut graphs) = (HashMap::new(), HashMap::new());
    let graph_of = |index: usize| {
        let (node, config) = (&plan.nodes[index], &plan.configs[plan.nodes[index].config]);
        let graph = graphs.entry((node.config, params(node, config, BTreeMap::new()))).or_insert_with_key(
            |(_, params)| {
                let program =
                    programs.entry(node.config).or_insert_with(|| parse(config, &Libraries(registry)));
                check(program, params, registry)
            },
        );
        (index, graph.clone())
    };
    let nodes: Vec<_> = nodes.into_iter().map(graph_of).collect();
    let configured = on_all_cores(&nodes, |(index, graph)| {
        let mut router = Router::new(graph.clone()?, briefing.info(*index), limits)?;
        if guests.contains(index) {
            trial::as_guest(&mut router)?;
        }
        Ok(router)
    });
    let (mut routers, mut faults) = (Vec::with_capacity(nodes.len()), Faults::default());
    for ((index, _), outcome) in nodes.iter().zip(configured) {
        match outcome {
            Ok(router) => routers.push(router),
            Err(diagnostics) => faults.add(&plan.nodes[*index].name, diagnostics),
        }
    }
    faults.into_result().map(|()| routers)
}

/// Reports the faults that configurations have whatever node they run on.
pub fn check_syntax(configs: &[Config], registry: &Registry) -> Result<(), Fault> {
    let diagnostics = configs.iter().filter_map(|config| parse(config, &Libraries(registry)).err()).flatten();
    Fault::unless_empty(diagnostics.map(Problem::from).collect())
}

/// What the node's `flatconfig` handler would give. No element is configured, and the wiring is not checked.
pub fn flat_text(node: &Node, config: &Config, registry: &Registry) -> Result<String, Fault> {
    flatten(&parse(config, &Libraries(registry)), &params(node, config, BTreeMap::new()))
        .map(|flat| flat.to_string())
        .map_err(|diagnostics| Faults::of(&node.name, diagnostics))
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
    Graph::new(flatten(program, params)?, registry).map(Arc::new)
}

fn flatten(program: &Outcome<Program>, params: &[(String, String)]) -> Outcome<FlatConfig> {
    let params: Vec<_> = params.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect();
    program.as_ref().map_err(Vec::clone)?.flatten(&params)
}

/// Adds the node's own parameters, and the ones that stand for its routes.
fn params(node: &Node, config: &Config, mut params: BTreeMap<String, String>) -> Vec<(String, String)> {
    params.extend(node.params.clone());
    if !node.kind.is_bridge() {
        for name in ["ROUTES", "ROUTES6"] {
            params.entry(name.into()).or_insert_with(|| "PLANNED".into());
        }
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
