//! The protocol: what is sent when, and what is made of what is heard.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::any::Any;
use core::cell::RefCell;
use core::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use click::args::{ElementId, Prefix6};
use click::{
    Batch, Context, Element, Interface, IpPrefix, MILLISECOND, Nanos, NextHop, Packet, Prefix, Random, Setup,
};

use super::message::{Announced, Dialect, Message, RIP2, RIPNG};
use super::routes::{Offer, Route, Routes};
use super::table::Table;
use super::{INFINITY, Port};

const NEVER: Nanos = Nanos::MAX;
/// In times between updates: until an offer is given up, and until a dead route is no longer announced.
const TIMEOUT: u64 = 6;
const GARBAGE: u64 = 4;

pub(super) struct Settings {
    pub table: ElementId,
    pub unreachable: Option<u32>,
    pub advertise: Vec<IpPrefix>,
    pub quiet: bool,
    pub update: Nanos,
    pub hold: Nanos,
    pub ports: Vec<Port>,
}

struct State {
    routes: Routes,
    /// By port, whether it was last seen up, and whether it has yet to greet its neighbours.
    is_up: Vec<bool>,
    must_greet: Vec<bool>,
    next_update: Nanos,
    /// No triggered update goes before this.
    held_until: Nanos,
    has_news: bool,
    next_expiry: Nanos,
    /// The table's default route is the one to UNREACHABLE, or a learnt one.
    owns_default: bool,
    changes: u64,
    random: Random,
}

pub(super) struct Speaker {
    settings: Settings,
    dialect: &'static Dialect,
    state: RefCell<State>,
}

/// Packets to send once nothing is borrowed, each with its port.
type Outbox = Vec<(usize, Packet)>;

impl Speaker {
    pub fn new(setup: &Setup, settings: Settings) -> Result<Self, String> {
        let ports = settings.ports.len();
        if [setup.inputs(), setup.outputs()] != [ports; 2] {
            return Err(format!("{ports} interfaces need {ports} inputs and as many outputs"));
        }
        if settings.update < 10 * MILLISECOND {
            return Err("UPDATE must be at least 10ms".into());
        }
        let state = State {
            routes: Routes::default(),
            is_up: alloc::vec![false; ports],
            must_greet: alloc::vec![false; ports],
            next_update: NEVER,
            held_until: 0,
            has_news: false,
            next_expiry: NEVER,
            owns_default: false,
            changes: 0,
            random: setup.random(),
        };
        Ok(Self { settings, dialect: &RIP2, state: state.into() })
    }

    pub fn for_ipv6(self) -> Self {
        Self { dialect: &RIPNG, ..self }
    }

    pub fn changes(&self) -> u64 {
        self.state.borrow().changes
    }

    pub fn table(&self, cx: &Context) -> String {
        let line = |route: &Route| match route.next_hop {
            Some(NextHop { port, gateway: Some(gateway) }) => {
                format!(
                    "{} {} {gateway} {}\n",
                    route.prefix,
                    route.metric,
                    cx.node().interfaces[port as usize].name
                )
            }
            _ => format!("{} {}\n", route.prefix, route.metric),
        };
        self.state.borrow().routes.0.iter().map(line).collect()
    }

    pub fn update_now(&self, cx: &mut Context) {
        self.state.borrow_mut().next_update = cx.now();
        cx.set_timer(cx.now());
    }

    fn is_ipv6(&self) -> bool {
        self.dialect.group.is_ipv6()
    }

    fn default_route(&self) -> IpPrefix {
        if self.is_ipv6() {
            Prefix6 { address: Ipv6Addr::UNSPECIFIED, len: 0 }.into()
        } else {
            Prefix { address: Ipv4Addr::UNSPECIFIED, len: 0 }.into()
        }
    }

    fn interface<'a>(&self, cx: &'a Context, port: usize) -> &'a Interface {
        &cx.node().interfaces[self.settings.ports[port].device]
    }

    /// Each of an interface's addresses, by itself and as its subnet.
    fn prefixes(&self, interface: &Interface) -> Vec<[IpPrefix; 2]> {
        if self.is_ipv6() {
            let real = interface.addresses6.iter().filter(|own| !own.address.is_unspecified());
            real.map(|&own| [Prefix6::host(own.address).into(), own.into()]).collect()
        } else {
            let real = interface.addresses.iter().filter(|own| !own.address.is_unspecified());
            real.map(|&own| [Prefix::host(own.address).into(), own.into()]).collect()
        }
    }

    fn source(&self, interface: &Interface) -> IpAddr {
        if self.is_ipv6() {
            return interface.mac.link_local().into();
        }
        interface.addresses.first().map_or(Ipv4Addr::UNSPECIFIED, |own| own.address).into()
    }

    fn is_neighbour(&self, interface: &Interface, address: IpAddr) -> bool {
        let is_on_link = match address {
            IpAddr::V4(address) => interface.addresses.iter().any(|own| own.contains(address)),
            IpAddr::V6(address) => address.is_unicast_link_local(),
        };
        is_on_link && address != self.source(interface)
    }

    /// What the table has for `prefix` when nothing is learnt, if that may be replaced.
    fn fallback(&self, cx: &Context, prefix: IpPrefix, owns_default: bool) -> Option<NextHop<IpAddr>> {
        let is_on = |port: &&Port| {
            self.prefixes(&cx.node().interfaces[port.device]).iter().any(|own| own[1] == prefix)
        };
        let port = match prefix == self.default_route() {
            true => self.settings.unreachable.filter(|_| owns_default),
            false => self.settings.ports.iter().find(is_on).map(|port| port.device as u32),
        };
        port.map(|port| NextHop { port, gateway: None })
    }

    /// Chooses anew, and has the table follow. Returns whether the route has changed.
    fn settle(&self, cx: &Context, route: &mut Route, owns_default: bool) -> bool {
        let has_changed = route.choose(cx.now());
        if has_changed && let Some(table) = Table::find(cx, self.settings.table, self.is_ipv6()) {
            let fallback = self.fallback(cx, route.prefix, owns_default);
            let may_install = || fallback.is_some() || !table.has(route.prefix);
            if route.is_installed || (route.next_hop.is_some() && may_install()) {
                table.put(route.prefix, route.next_hop.or(fallback));
                route.is_installed = route.next_hop.is_some();
            }
        }
        has_changed
    }

    /// Drops the offers that have expired or lost their link, and looks at the node's own prefixes again.
    fn review(&self, cx: &mut Context, state: &mut State) {
        state.routes.0.iter_mut().for_each(|route| route.own = None);
        let mut own = Vec::new();
        for (number, port) in self.settings.ports.iter().enumerate() {
            let (interface, is_up) = (self.interface(cx, number), !self.interface(cx, number).is_down);
            let was_up = core::mem::replace(&mut state.is_up[number], is_up);
            state.must_greet[number] = is_up && !port.is_passive && (!was_up || state.must_greet[number]);
            for [address, subnet] in self.prefixes(interface).into_iter().filter(|_| !port.is_hidden) {
                own.push(if is_up { (subnet, port.metric) } else { (address, 1) });
            }
        }
        let advertised = self
            .settings
            .advertise
            .iter()
            .filter(|prefix| matches!(prefix, IpPrefix::V6(_)) == self.is_ipv6());
        for (prefix, metric) in own.into_iter().chain(advertised.map(|&prefix| (prefix, 1))) {
            state.routes.entry(prefix, true).into_iter().for_each(|route| route.own = Some(metric));
        }
        let (now, timeout) = (cx.now(), self.settings.update.saturating_mul(TIMEOUT));
        state.next_expiry = NEVER;
        for route in &mut state.routes.0 {
            route.offers.retain(|offer| {
                offer.heard.saturating_add(timeout) > now
                    && !cx.node().interfaces[offer.next_hop.port as usize].is_down
            });
            let expiries = route.offers.iter().map(|offer| offer.heard.saturating_add(timeout));
            state.next_expiry = expiries.fold(state.next_expiry, Nanos::min);
            let has_changed = self.settle(cx, route, state.owns_default);
            (state.has_news, state.changes) =
                (state.has_news | has_changed, state.changes + u64::from(has_changed));
        }
        self.await_next(cx, state);
    }

    fn await_next(&self, cx: &mut Context, state: &State) {
        let news = if state.has_news { state.held_until } else { NEVER };
        let greeting = if state.must_greet.contains(&true) { 0 } else { NEVER };
        cx.set_timer(state.next_update.min(state.next_expiry).min(news).min(greeting).max(cx.now()));
    }

    fn hear(
        &self,
        cx: &mut Context,
        state: &mut State,
        port: usize,
        neighbour: IpAddr,
        routes: Vec<Announced>,
    ) {
        let Port { device, metric: cost, .. } = self.settings.ports[port];
        for Announced { prefix, metric, next_hop } in routes {
            let metric = (metric + cost).min(INFINITY);
            let Some(route) = state.routes.entry(prefix, metric < INFINITY) else { continue };
            let gateway =
                if self.is_neighbour(self.interface(cx, port), next_hop) { next_hop } else { neighbour };
            let next_hop = NextHop { port: device as u32, gateway: Some(gateway) };
            route.hear(Offer { neighbour, next_hop, metric, heard: cx.now() });
            if self.settle(cx, route, state.owns_default) {
                (state.has_news, state.changes) = (true, state.changes + 1);
            }
        }
        state.next_expiry =
            state.next_expiry.min(cx.now().saturating_add(self.settings.update.saturating_mul(TIMEOUT)));
        self.await_next(cx, state);
    }

    fn tell(
        &self,
        cx: &mut Context,
        routes: &Routes,
        port: usize,
        to: (IpAddr, u16),
        only_news: bool,
        out: &mut Outbox,
    ) {
        let is_told = |route: &&Route| {
            (route.is_news || !only_news)
                && (!self.settings.quiet || self.settings.advertise.contains(&route.prefix))
        };
        let device = self.settings.ports[port].device;
        let told: Vec<_> =
            routes.0.iter().filter(is_told).map(|route| (route.prefix, route.metric_for(device))).collect();
        let from = self.source(self.interface(cx, port));
        for routes in told.chunks(self.dialect.entries_per_message) {
            out.extend(self.dialect.response(cx, from, to, routes).map(|packet| (port, packet)));
        }
    }

    fn plan_update(&self, now: Nanos, state: &mut State) {
        let wait = self.settings.update as f64 * (5.0 + 2.0 * state.random.fraction()) / 6.0;
        state.next_update = now.saturating_add(wait as Nanos);
    }

    fn speak(&self, cx: &mut Context, state: &mut State, out: &mut Outbox) {
        let now = cx.now();
        let (is_full, is_triggered) = (state.next_update <= now, state.has_news && state.held_until <= now);
        for (number, port) in self.settings.ports.iter().enumerate() {
            let greets = core::mem::take(&mut state.must_greet[number]);
            if greets {
                let from = self.source(self.interface(cx, number));
                out.extend(self.dialect.request(cx, from).map(|packet| (number, packet)));
            }
            if state.is_up[number] && !port.is_passive && (greets || is_full || is_triggered) {
                let group = (self.dialect.group, self.dialect.port);
                self.tell(cx, &state.routes, number, group, !greets && !is_full, out);
            }
        }
        if is_triggered {
            let wait = self.settings.hold as f64 * (1.0 + 4.0 * state.random.fraction()) / 5.0;
            state.held_until = now.saturating_add(wait as Nanos);
        }
        if is_full || is_triggered {
            state.has_news = false;
            state.routes.0.iter_mut().for_each(|route| route.is_news = false);
        }
        if is_full {
            let garbage = self.settings.update.saturating_mul(GARBAGE);
            state.routes.0.retain(|route| route.metric < INFINITY || now - route.changed < garbage);
            self.plan_update(now, state);
        }
    }
}

impl Element for Speaker {
    fn initialize(&self, cx: &mut Context) -> Result<(), String> {
        let Settings { table: id, unreachable, ref ports, .. } = self.settings;
        let table =
            Table::find(cx, id, self.is_ipv6()).ok_or("TABLE is no route table for this version of IP")?;
        let outputs = cx.acting_as(id, |cx| cx.outputs());
        let needed = ports.iter().map(|port| port.device).chain(unreachable.map(|output| output as usize));
        if let Some(missing) = needed.max().filter(|&output| output >= outputs) {
            return Err(format!("TABLE has no output {missing}"));
        }
        let state = &mut *self.state.borrow_mut();
        state.owns_default = !table.has(self.default_route());
        if let Some(port) = unreachable.filter(|_| state.owns_default) {
            table.put(self.default_route(), Some(NextHop { port, gateway: None }));
        }
        self.plan_update(cx.now(), state);
        self.review(cx, state);
        Ok(())
    }

    fn push(&self, cx: &mut Context, port: usize, batch: &mut Batch) {
        let mut out = Outbox::new();
        for packet in batch.drain() {
            let is_heard = |(from, _): &(IpAddr, Message)| {
                !self.settings.ports[port].is_passive && self.is_neighbour(self.interface(cx, port), *from)
            };
            let state = &mut *self.state.borrow_mut();
            match self.dialect.parse(&packet).filter(is_heard) {
                Some((from, Message::Request(at))) => {
                    self.tell(cx, &state.routes, port, (from, at), false, &mut out)
                }
                Some((from, Message::Response(routes))) => self.hear(cx, state, port, from, routes),
                None => {}
            }
            cx.consume(packet);
        }
        out.into_iter().for_each(|(port, packet)| cx.push_one(port, packet));
    }

    fn run_timer(&self, cx: &mut Context) {
        let (mut out, mut state) = (Outbox::new(), self.state.borrow_mut());
        if state.next_expiry <= cx.now() {
            self.review(cx, &mut state);
        }
        self.speak(cx, &mut state, &mut out);
        self.await_next(cx, &state);
        drop(state);
        out.into_iter().for_each(|(port, packet)| cx.push_one(port, packet));
    }

    fn node_changed(&self, cx: &mut Context) {
        self.review(cx, &mut self.state.borrow_mut());
    }

    fn take_state(&self, cx: &mut Context, old: &dyn Any) {
        let Some(old) = old.downcast_ref::<Self>().filter(|old| old.is_ipv6() == self.is_ipv6()) else {
            return;
        };
        let state = &mut *self.state.borrow_mut();
        let is_heard = |offer: &Offer| {
            let mut ports = self.settings.ports.iter();
            ports.any(|port| port.device == offer.next_hop.port as usize && !port.is_passive)
        };
        for known in core::mem::take(&mut old.state.borrow_mut().routes.0) {
            // One that is no longer the node's own stays, to be announced as unreachable.
            if let Some(route) = state.routes.entry(known.prefix, true) {
                (route.offers, route.changed) = (known.offers, cx.now());
                route.offers.retain(is_heard);
            }
        }
        self.review(cx, state);
    }
}
