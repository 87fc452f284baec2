//! Hot swaps: giving a running node another configuration.
//!
//! Parsing and configuring may take long and need nothing of the running lab, so an `Order` can be prepared on
//! another thread. Only taking over from the old router holds up the worker.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use click::{Limits, NodeInfo, Registry, Router};

use crate::compile::{self, Faults};
use crate::fault::Fault;
use crate::lab::Lab;
use crate::plan::{Config, Plan};
use crate::trial;

pub struct Order {
    node: usize,
    config: Config,
    info: NodeInfo,
    is_guest: bool,
    plan: Arc<Plan>,
    carrier_changes: u64,
    registry: Arc<Registry>,
    limits: Limits,
}

pub struct Prepared {
    node: usize,
    config: Config,
    plan: Arc<Plan>,
    carrier_changes: u64,
    router: Router,
}

impl Order {
    pub fn prepare(self) -> Result<Prepared, Fault> {
        let Self { node, config, info, is_guest, plan, carrier_changes, registry, limits } = self;
        let configure = || {
            let graph = compile::successor(&plan, node, &config, &registry)?;
            let mut router = Router::new(graph, info, limits)?;
            if is_guest {
                trial::as_guest(&mut router)?;
            }
            Ok(router)
        };
        match catch_unwind(AssertUnwindSafe(configure)) {
            Ok(Ok(router)) => Ok(Prepared { node, config, plan, carrier_changes, router }),
            Ok(Err(diagnostics)) => Err(Faults::of(&plan.nodes[node].name, diagnostics)),
            Err(_) => {
                Err(Fault::input(format!("{}: an element panicked while being configured", config.file)))
            }
        }
    }
}

impl Lab {
    pub fn order_swap(&self, node: usize, config: Config) -> Result<Order, Fault> {
        let (plan, worker) = (&self.network.plan, &self.network.worker);
        let Some(info) = worker.info(node) else {
            return Err(match worker.nodes()[node].is_running() {
                false => self.network.stopped(node),
                true => Fault::input(format!(
                    "{} is a node of netmap's, and runs no Click",
                    plan.nodes[node].name
                )),
            });
        };
        Ok(Order {
            node,
            config,
            info: info.clone(),
            is_guest: worker.is_guest(node),
            plan: plan.clone(),
            carrier_changes: self.network.briefing.changes,
            registry: self.registry.clone(),
            limits: self.limits,
        })
    }

    /// After a fault in the input, the node runs on as it was.
    pub fn swap(
        &mut self,
        Prepared { node, config, plan, carrier_changes, router }: Prepared,
    ) -> Result<(), Fault> {
        // The lab may have changed while the router was being prepared.
        if !Arc::ptr_eq(&plan, &self.network.plan) {
            return self.swap(self.order_swap(node, config)?.prepare()?);
        }
        self.replace_router(node, router)?;
        if carrier_changes != self.network.briefing.changes {
            self.network.worker.update_node(node, self.network.briefing.info(node));
        }
        self.swapped_in.insert(node, config);
        Ok(())
    }

    pub fn replace_router(&mut self, node: usize, mut router: Router) -> Result<(), Fault> {
        let Self { network, traffic, .. } = self;
        let orphans = traffic.read_orphans(network, node, Some(router.graph()));
        let graph = router.graph().clone();
        let listening =
            network.worker.outlets().add_sockets(node, &graph, &mut |call| trial::call(&mut router, call));
        let outcome = match listening {
            Ok(()) => network.worker.hot_swap(node, router).ok_or_else(|| network.stopped(node))?,
            Err(problem) => Err(vec![problem]),
        };
        let sockets = network.update_sockets(node);
        outcome.map_err(|diagnostics| Faults::of(&network.plan.nodes[node].name, diagnostics))?;
        let cause = format!("a hot swap has removed the TrafficSource of {}", network.plan.nodes[node].name);
        traffic.adopt(network, orphans, cause);
        sockets
    }

    /// Makes the swaps that nodes' own elements have asked for. Nobody awaits those, so faults go to the log.
    #[cold]
    pub(crate) fn swap_as_asked(&mut self) {
        for (node, text) in std::mem::take(self.network.worker.hotconfigs()) {
            let prepared = self.order_swap(node, Config::written(text)).and_then(Order::prepare);
            if let Err(Fault::Input(problems)) = prepared.and_then(|prepared| self.swap(prepared)) {
                problems.iter().for_each(|problem| self.network.worker.add_to_log(node, problem.to_string()));
            }
        }
    }
}
