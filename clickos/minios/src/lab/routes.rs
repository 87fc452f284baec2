//! The routes that the fabric has planned for this node.

use alloc::vec::Vec;
use core::net::Ipv4Addr;

use click::{NextHop, PlannedRoutes, Route};
use elements::route::PrefixMap;

pub struct RouteTable {
    routes: Vec<Route>,
    index: PrefixMap<NextHop>,
    ports: usize,
}

impl RouteTable {
    pub fn new(routes: Vec<Route>, ports: usize) -> Self {
        let mut index = PrefixMap::default();
        for route in &routes {
            index.insert(route.prefix, route.next_hop);
        }
        Self { routes, index, ports }
    }
}

impl PlannedRoutes for RouteTable {
    fn lookup(&self, destination: Ipv4Addr) -> Option<NextHop> {
        self.index.lookup(destination)
    }

    fn table(&self) -> Vec<Route> {
        self.routes.clone()
    }

    fn ports(&self) -> usize {
        self.ports
    }
}
