//! What the plan gives a Linux kernel: a linux node's, or the machine's own for a TAP device.

use std::net::IpAddr;

use click::{IpPrefix, NextHop};
use keeper::{Cidr, Interface, Network, Route};

use crate::briefing::Briefing;

/// Linux has no IPv6 on an interface with a smaller one.
const LEAST_IPV6_MTU: usize = 1280;

fn cidr(prefix: IpPrefix) -> Cidr {
    match prefix {
        IpPrefix::V4(prefix) => (prefix.address.into(), prefix.len),
        IpPrefix::V6(prefix) => (prefix.address.into(), prefix.len),
    }
}

/// Its addresses and the routes that the topology lists, without planned routes or neighbours.
pub fn as_given(briefing: &Briefing, node: usize) -> Network {
    let planned = &briefing.plan.nodes[node];
    let interface = |(port, own): (usize, &crate::plan::Interface)| {
        let mtu = briefing.given.mtu_out(node, port);
        let addresses =
            own.addresses_in(false).chain(own.addresses_in(true).filter(|_| mtu >= LEAST_IPV6_MTU));
        let addresses = addresses.map(|(address, subnet)| (address, cidr(subnet).1)).collect();
        Interface {
            mac: own.mac.0,
            mtu: mtu as u32,
            has_carrier: briefing.has_carrier(node, port),
            addresses,
            neighbours: Vec::new(),
        }
    };
    let routes = planned
        .routes
        .iter()
        .map(|route| Route { to: cidr(route.to), hops: vec![(route.port as usize, Some(route.via))] });
    Network {
        interfaces: planned.interfaces.iter().enumerate().map(interface).collect(),
        routes: routes.collect(),
    }
}

pub fn network(briefing: &Briefing, node: usize) -> Network {
    let mut network = as_given(briefing, node);
    let speaks = |interface: &Interface, address: IpAddr| {
        interface.addresses.iter().any(|(own, _)| own.is_ipv6() == address.is_ipv6())
    };
    for (interface, known) in network.interfaces.iter_mut().zip(briefing.info(node).interfaces) {
        let four = known.neighbours.iter().map(|&(address, mac)| (address.into(), mac.0));
        let all = four.chain(known.neighbours6.iter().map(|&(address, mac)| (address.into(), mac.0)));
        interface.neighbours =
            all.filter(|&(address, mac)| mac != interface.mac && speaks(interface, address)).collect();
    }

    fn widen<P: Into<IpPrefix>, A: Into<IpAddr>>(
        click::Route { prefix, next_hop: NextHop { port, gateway } }: click::Route<P, A>,
    ) -> (Cidr, (usize, Option<IpAddr>)) {
        (cidr(prefix.into()), (port as usize, gateway.map(Into::into)))
    }
    let table: Vec<_> = briefing
        .given
        .table(node)
        .into_iter()
        .map(widen)
        .chain(briefing.given.table6(node).into_iter().map(widen))
        .collect();
    let own = &briefing.plan.nodes[node].interfaces;
    // The kernel has its own routes to those.
    let is_attached = |(to, len): Cidr| {
        let linked = (0..own.len()).filter(|&port| briefing.has_carrier(node, port));
        linked
            .flat_map(|port| own[port].addresses_in(to.is_ipv6()))
            .any(|(_, subnet)| subnet.contains(to) && cidr(subnet).1 <= len)
    };
    let given: Vec<_> = network.routes.iter().map(|route| route.to).collect();
    for same in table.chunk_by(|(a, _), (b, _)| a == b) {
        let to = same[0].0;
        let usable = same
            .iter()
            .map(|&(_, hop)| hop)
            .filter(|&(port, _)| network.interfaces.get(port).is_some_and(|out| speaks(out, to.0)));
        let hops: Vec<_> = usable.collect();
        if !hops.is_empty() && !is_attached(to) && !given.contains(&to) {
            network.routes.push(Route { to, hops });
        }
    }
    network
}
