//! The route table that RIP fills, of either version of IP.

use core::net::IpAddr;

use click::args::ElementId;
use click::{Context, IpPrefix, NextHop};

use crate::{ip6, route};

pub enum Table<'a> {
    V4(&'a route::RouteTable),
    V6(&'a ip6::RouteTable),
}

impl<'a> Table<'a> {
    /// In order to change it.
    pub fn find(cx: &Context<'a>, id: ElementId, is_ipv6: bool) -> Option<Self> {
        cx.revise();
        if is_ipv6 { cx.element(id).map(Self::V6) } else { cx.element(id).map(Self::V4) }
    }

    pub fn has(&self, prefix: IpPrefix) -> bool {
        match (self, prefix) {
            (Self::V4(table), IpPrefix::V4(prefix)) => table.routes_mut().has(prefix),
            (Self::V6(table), IpPrefix::V6(prefix)) => table.0.borrow_mut().has(prefix),
            _ => false,
        }
    }

    pub fn put(&self, prefix: IpPrefix, next_hop: Option<NextHop<IpAddr>>) {
        let gateway = next_hop.and_then(|hop| hop.gateway);
        match (self, prefix) {
            (Self::V4(table), IpPrefix::V4(prefix)) => {
                let gateway = if let Some(IpAddr::V4(gateway)) = gateway { Some(gateway) } else { None };
                table.routes_mut().put(prefix, next_hop.map(|hop| NextHop { port: hop.port, gateway }));
            }
            (Self::V6(table), IpPrefix::V6(prefix)) => {
                let gateway = if let Some(IpAddr::V6(gateway)) = gateway { Some(gateway) } else { None };
                table.0.borrow_mut().put(prefix, next_hop.map(|hop| NextHop { port: hop.port, gateway }));
            }
            _ => {}
        }
    }
}
