//! The routes that the fabric has planned for this node.

use alloc::vec::Vec;
use core::net::{Ipv4Addr, Ipv6Addr};

use click::{FlowHash, NextHop, PlannedRoutes, Route, Route6};
use elements::ip6::Prefix6Map;
use elements::route::PrefixMap;

/// Each index gives a prefix's first route.
pub struct RouteTable {
    routes: Vec<Route>,
    index: PrefixMap<usize>,
    routes6: Vec<Route6>,
    index6: Prefix6Map,
    ports: usize,
}

impl RouteTable {
    pub fn new((routes, routes6): (Vec<Route>, Vec<Route6>), ports: usize) -> Self {
        let (mut index, mut index6) = (PrefixMap::default(), Prefix6Map::default());
        for (place, route) in routes.iter().enumerate().rev() {
            index.insert(route.prefix, place);
        }
        for (place, route) in routes6.iter().enumerate().rev() {
            index6.insert(route.prefix, place);
        }
        Self { routes, index, routes6, index6, ports }
    }
}

/// One of the next hops of the prefix that `routes` start with.
fn pick<P: PartialEq, A: Copy>(routes: &[Route<P, A>], flow: FlowHash) -> NextHop<A> {
    match routes.iter().take_while(|route| route.prefix == routes[0].prefix).count() as u64 {
        1 => routes[0].next_hop,
        count => routes[(flow() % count) as usize].next_hop,
    }
}

impl PlannedRoutes for RouteTable {
    fn lookup(&self, destination: Ipv4Addr, flow: FlowHash) -> Option<NextHop> {
        Some(pick(&self.routes[self.index.lookup(destination)?..], flow))
    }

    fn table(&self) -> Vec<Route> {
        self.routes.clone()
    }

    fn lookup6(&self, destination: Ipv6Addr, flow: FlowHash) -> Option<NextHop<Ipv6Addr>> {
        Some(pick(&self.routes6[self.index6.lookup(destination)?..], flow))
    }

    fn table6(&self) -> Vec<Route6> {
        self.routes6.clone()
    }

    fn ports(&self) -> usize {
        self.ports
    }
}
