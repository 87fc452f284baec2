//! Whether a node can send traffic, and between which addresses that goes.

use std::net::IpAddr;

use click::Class;
use elements::traffic::TRAFFIC_SOURCE;

use super::job::{Addresses, between};
use super::spec::Target;
use crate::lab::Network;
use crate::plan::Kind;

impl Network {
    /// The name of `node`'s first element of a class that sends traffic.
    pub fn sender(&self, node: usize, class: &Class) -> Option<&str> {
        let mut elements = self.worker.graph(node)?.elements();
        elements.find(|(_, other)| other.name == class.name).map(|(name, _)| name)
    }

    /// The addresses of traffic from `node` to `target`.
    pub fn addresses(&self, node: usize, target: Target) -> Result<Addresses, String> {
        let is_ipv6 = matches!(target, Target::Node6(_) | Target::Address(IpAddr::V6(_)));
        let lacks_address = |node: usize| {
            format!("{} has no {}address", self.plan.nodes[node].name, if is_ipv6 { "IPv6 " } else { "" })
        };
        let destination = match target {
            Target::Address(address) => address,
            Target::Node(target) | Target::Node6(target) => {
                self.routes().address_of(target, node, is_ipv6).ok_or_else(|| lacks_address(target))?
            }
        };
        Ok((self.routes().source_address(node, destination).ok_or_else(|| lacks_address(node))?, destination))
    }

    /// Checks that `node` can send to `target`, and has the routes there and back computed before the clock matters.
    pub fn prepare_for(&self, class: &Class, node: usize, target: Target) -> Result<Addresses, String> {
        if self.sender(node, class).is_none() && self.worker.nodes()[node].is_running() {
            return Err(self.cannot_send(node, class));
        }
        let (source, destination) = self.addresses(node, target)?;
        if let Some(&last) = self.routes().path(node, between((source, destination))).last() {
            self.routes().path(self.plan.way_target(last).node, between((destination, source)));
        }
        Ok((source, destination))
    }

    pub fn prepare(&self, node: usize, target: Target) -> Result<Addresses, String> {
        self.prepare_for(&TRAFFIC_SOURCE, node, target)
    }

    /// Why `node` has no element of `class`.
    pub fn cannot_send(&self, node: usize, class: &Class) -> String {
        if !self.worker.nodes()[node].is_running() {
            return self.stop_notice(node);
        }
        if self.plan.nodes[node].kind == Kind::Linux {
            return format!(
                "{} is a linux node, with Linux's TCP; use `exec` with a program such as iperf3",
                self.plan.nodes[node].name
            );
        }
        format!(
            "{} cannot send traffic: its configuration has no {}; `clicknet config` shows how a built-in node uses one",
            self.plan.nodes[node].name, class.name
        )
    }

    /// The name of the node that has `address`.
    pub fn name_at(&self, address: IpAddr) -> Option<&str> {
        self.routes().owner(address).map(|end| self.plan.nodes[end.node].name.as_str())
    }
}
