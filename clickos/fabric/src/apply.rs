//! Gives a running lab another plan. Nodes and links keep their numbers, and new ones come after them.

use std::sync::Arc;

use serde::Deserialize;

use crate::briefing::Briefing;
use crate::compile;
use crate::fault::Fault;
use crate::handover::PlannedGuest;
use crate::lab::{Lab, carriers};
use crate::plan::{Kind, Plan};

#[derive(Deserialize)]
pub struct Amendment {
    /// The nodes whose configuration or interfaces have changed.
    pub reconfigured: Vec<usize>,
    /// The new nodes that are guests, and their domains, which are booting.
    pub guests: Vec<PlannedGuest>,
    domains: Vec<u32>,
}

impl Lab {
    /// Returns an error, and changes nothing, if a configuration is faulty. Otherwise the plan is the lab's, and the
    /// inner error tells of a node that could not start, and is now stopped.
    pub fn apply(&mut self, plan: Plan, amendment: Amendment) -> Result<Result<(), Fault>, Fault> {
        self.network.plan.check_successor(&plan, &amendment)?;
        let (old, plan) = (self.network.plan.clone(), Arc::new(plan));
        let nodes = self.network.worker.nodes();
        let cut: Vec<_> = plan.links.iter().map(|link| link.down).collect();
        let carriers = carriers(&plan, &cut, |node| nodes.get(node).is_some_and(|node| node.is_stopped));
        let briefing = Briefing::new(plan.clone(), carriers, self.network.briefing.epoch);
        let mut bound_for_xen = self.network.bound_for_xen.clone();
        bound_for_xen.extend(amendment.guests.iter().map(|guest| guest.node));
        let added: Vec<_> = (old.nodes.len()..plan.nodes.len()).collect();
        let wanted = amendment.reconfigured.iter().chain(&added).copied();
        let mut successors =
            compile::routers(&briefing, wanted, &self.registry, self.limits, &bound_for_xen)?;

        let network = &mut self.network;
        network.worker.extend(&plan, successors.split_off(amendment.reconfigured.len()));
        (network.plan, network.briefing, network.cut, network.bound_for_xen) =
            (plan.clone(), briefing, cut, bound_for_xen);
        // The rest of the lab runs on as it was while they boot.
        let mut domains = amendment.domains.into_iter();
        let booted = network.configure_guests(&amendment.guests, || {
            domains.next().ok_or(std::io::ErrorKind::NotFound.into())
        });
        self.follow_plan(old.links.len());
        // First, since a new node may want the same port or device of the machine.
        (0..old.nodes.len())
            .filter(|&node| plan.nodes[node].kind == Kind::Removed)
            .for_each(|node| self.network.end_programs(node));
        let mut outcome =
            booted.and_then(|()| self.network.update_names()).and_then(|()| self.start_nodes(&added));
        if outcome.is_err() {
            added.iter().for_each(|&node| self.stop_node(node));
        }
        for (&node, router) in amendment.reconfigured.iter().zip(successors) {
            if self.network.worker.nodes()[node].is_running()
                && let Err(fault) = self.replace_router(node, router)
            {
                self.stop_node(node);
                outcome = outcome.and(Err(fault));
            }
            self.swapped_in.remove(&node);
            self.network.update_programs(node);
        }
        for node in (0..old.nodes.len()).filter(|node| !amendment.reconfigured.contains(node)) {
            if plan.nodes[node].kind != Kind::Removed {
                self.network.update_node(node);
            } else if old.nodes[node].kind != Kind::Removed {
                self.stop_node(node);
                self.network.worker.release_node(node);
                self.network.programs.failures.remove(&node);
            }
        }
        self.network.follow_states();
        self.traffic.links_changed();
        Ok(outcome)
    }

    /// Plugs in the links as the plan has them, and gives the first `kept` its settings.
    fn follow_plan(&mut self, kept: usize) {
        let (plan, worker) = (&self.network.plan, &mut self.network.worker);
        worker.rewire(plan);
        for (number, link) in plan.present_links().take_while(|&(number, _)| number < kept) {
            for (settings, way) in link.ways.iter().zip(2 * number..) {
                if worker.wire(way).settings() != settings {
                    worker.configure_way(way, settings.clone());
                }
            }
        }
        worker.set_carriers(&self.network.briefing.carriers);
    }
}
