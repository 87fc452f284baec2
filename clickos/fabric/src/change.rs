//! Changes to the links and nodes of a running lab, whether a user asks for them or an event does.

use elements::link::WireSettings;
use proto::message::Call;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::compile;
use crate::fault::Fault;
use crate::lab::{Lab, Network, carriers};
use crate::plan::{Kind, WayId};
use crate::soundness::check_way;

#[derive(Clone, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    /// `ways` holds the settings that change in each direction.
    Link {
        link: usize,
        ways: [Map<String, Value>; 2],
        down: Option<bool>,
    },
    Node {
        node: usize,
        action: Action,
    },
    Write {
        node: usize,
        values: Vec<(String, String)>,
    },
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Stop,
    Start,
    Restart,
}

impl Change {
    /// Finds what can be known to be wrong before its time.
    pub fn check(&self, network: &mut Network) -> Result<(), String> {
        match self {
            Self::Link { .. } => Ok(()),
            &Self::Node { node, .. } => network.check_stoppable(node),
            Self::Write { node, values } => values
                .iter()
                .try_for_each(|(handler, _)| network.check_handler(*node, Call::CheckWrite(handler))),
        }
    }
}

fn amended(settings: &WireSettings, changes: Map<String, Value>) -> serde_json::Result<WireSettings> {
    let keeps_trace = !changes.contains_key("trace");
    // A trace's times are not written out.
    let mut fields: Map<_, _> =
        serde_json::from_value(serde_json::to_value(WireSettings { trace: None, ..settings.clone() })?)?;
    fields.extend(changes);
    let new: WireSettings = serde_json::from_value(fields.into())?;
    Ok(if keeps_trace { WireSettings { trace: settings.trace.clone(), ..new } } else { new })
}

impl Network {
    fn check_stoppable(&self, node: usize) -> Result<(), String> {
        let planned = &self.plan.nodes[node];
        match planned.kind {
            Kind::Removed => Err(format!("{} has been removed", planned.name)),
            _ if planned.uses_netmap() => {
                Err(format!("{} is a node of netmap's; set its links down instead", planned.name))
            }
            _ => Ok(()),
        }
    }

    /// A node that is not running cannot say, and passes.
    pub fn check_handler(&mut self, node: usize, check: Call) -> Result<(), String> {
        let found = self.worker.call(node, check).transpose();
        found.map(drop).map_err(|problem| format!("{problem} (node {})", self.plan.nodes[node].name))
    }

    /// Brings links up and down as they and their nodes have been set, and tells the nodes that this concerns.
    pub fn follow_states(&mut self) {
        let carriers = carriers(&self.plan, &self.cut, |node| self.worker.nodes()[node].is_stopped);
        let changed =
            self.plan.present_links().filter(|&(link, _)| carriers[link] != self.briefing.carriers[link]);
        let mut nodes: Vec<_> = changed.flat_map(|(_, link)| link.ends.map(|end| end.node)).collect();
        if nodes.is_empty() {
            return;
        }
        self.worker.set_carriers(&carriers);
        if self.briefing.set_carriers(carriers) {
            nodes.extend((0..self.plan.nodes.len()).filter(|&node| !self.plan.nodes[node].kind.is_bridge()));
        }
        nodes.sort_unstable();
        nodes.dedup();
        nodes.into_iter().for_each(|node| self.update_node(node));
    }

    fn amend_way(&mut self, way: WayId, changes: Map<String, Value>) -> Result<(), Fault> {
        if !changes.is_empty() {
            let settings = amended(self.worker.wire(way).settings(), changes)
                .map_err(|problem| Fault::Lab(problem.to_string()))?;
            check_way(&settings)?;
            self.worker.configure_way(way, settings);
        }
        Ok(())
    }
}

impl Lab {
    pub fn change(&mut self, change: Change) -> Result<(), Fault> {
        self.traffic.links_changed();
        match change {
            Change::Link { link, .. } if self.network.plan.links[link].removed => {
                Err(Fault::input(format!("the link {} has been removed", self.network.plan.links[link].name)))
            }
            Change::Link { link, ways, down } => {
                ways.into_iter()
                    .zip(2 * link..)
                    .try_for_each(|(changes, way)| self.network.amend_way(way, changes))?;
                if let Some(is_down) = down {
                    self.network.cut[link] = is_down;
                    self.network.follow_states();
                }
                Ok(())
            }
            Change::Node { node, action } => {
                self.network.check_stoppable(node).map_err(Fault::input)?;
                if action != Action::Start {
                    self.stop_node(node);
                    self.network.follow_states();
                }
                if action == Action::Stop { Ok(()) } else { self.start_node(node) }
            }
            Change::Write { node, values } => values.iter().try_for_each(|(handler, value)| {
                self.network.call_handler(node, Call::Write(handler, value)).map(drop)
            }),
        }
    }

    /// As if its power were cut, except that its files are completed and its figures on traffic are kept.
    pub fn stop_node(&mut self, node: usize) {
        let Self { network, traffic, .. } = self;
        let orphans = traffic.read_orphans(network, node, None);
        network.worker.stop_node(node);
        network.worker.outlets().close(node);
        network.end_programs(node);
        traffic.adopt(network, orphans, network.stop_notice(node));
        self.swapped_in.remove(&node);
    }

    /// Starts a node afresh from its planned configuration, unless it is running.
    fn start_node(&mut self, node: usize) -> Result<(), Fault> {
        let worker = &self.network.worker;
        if worker.nodes()[node].is_running() {
            return Ok(());
        }
        if self.network.bound_for_xen.contains(&node) && !worker.is_guest(node) {
            return Err(Fault::Lab(format!(
                "{}; a guest that has failed cannot be started again",
                self.network.stopped(node)
            )));
        }
        // One that has failed still has its sockets.
        self.stop_node(node);
        let routers = compile::routers(
            &self.network.briefing,
            [node],
            &self.registry,
            self.limits,
            &self.network.bound_for_xen,
        )?;
        routers.into_iter().for_each(|router| self.network.worker.install(node, router));
        let started = self.network.await_configured(&[node]).and_then(|()| self.start_nodes(&[node]));
        if started.is_err() {
            self.stop_node(node);
        }
        self.network.follow_states();
        started
    }
}
