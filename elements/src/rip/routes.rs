//! What each neighbour offers for each prefix, and which offer is best.

use alloc::vec::Vec;
use core::net::IpAddr;

use click::{IpPrefix, Nanos, NextHop};

use super::INFINITY;

/// Beyond this, offers of further prefixes are ignored.
const MAX_ROUTES: usize = 1 << 16;
/// For one prefix. Beyond this, the worst offer is forgotten until it is made again.
const MAX_OFFERS: usize = 256;

#[derive(Clone, Copy)]
pub struct Offer {
    pub neighbour: IpAddr,
    pub next_hop: NextHop<IpAddr>,
    /// With that of the interface added.
    pub metric: u8,
    pub heard: Nanos,
}

pub struct Route {
    pub prefix: IpPrefix,
    pub metric: u8,
    /// None for the node's own prefix, and for one that cannot be reached.
    pub next_hop: Option<NextHop<IpAddr>>,
    /// Its metric, if it is the node's own.
    pub own: Option<u8>,
    pub offers: Vec<Offer>,
    pub changed: Nanos,
    /// The neighbours have not been told of the last change.
    pub is_news: bool,
    /// The route table has the route from here.
    pub is_installed: bool,
}

impl Route {
    /// An offer of what cannot be reached takes back the neighbour's last.
    pub fn hear(&mut self, offer: Offer) {
        let is_same =
            |other: &Offer| (other.neighbour, other.next_hop.port) == (offer.neighbour, offer.next_hop.port);
        match self.offers.iter_mut().find(|other| is_same(other)) {
            Some(last) => *last = offer,
            None => self.offers.push(offer),
        }
        self.offers.retain(|offer| offer.metric < INFINITY);
        if self.offers.len() > MAX_OFFERS
            && let Some(worst) = (0..self.offers.len()).max_by_key(|&place| self.offers[place].metric)
        {
            self.offers.remove(worst);
        }
    }

    /// Returns whether the route has changed. Of equal offers, the one in use stays.
    pub fn choose(&mut self, now: Nanos) -> bool {
        let best =
            self.offers.iter().min_by_key(|offer| (offer.metric, Some(offer.next_hop) != self.next_hop));
        let chosen = match (self.own, best) {
            (Some(metric), _) => (metric, None),
            (None, Some(offer)) => (offer.metric, Some(offer.next_hop)),
            (None, None) => (INFINITY, None),
        };
        let has_changed = chosen != (self.metric, self.next_hop);
        if has_changed {
            ((self.metric, self.next_hop), self.changed, self.is_news) = (chosen, now, true);
        }
        has_changed
    }

    /// What is announced on an interface: split horizon, with poisoned reverse.
    pub fn metric_for(&self, device: usize) -> u8 {
        if self.next_hop.is_some_and(|hop| hop.port as usize == device) { INFINITY } else { self.metric }
    }
}

/// In the order of their prefixes.
#[derive(Default)]
pub struct Routes(pub Vec<Route>);

impl Routes {
    /// The route for `prefix`, which is made if it `may_be_new`.
    pub fn entry(&mut self, prefix: IpPrefix, may_be_new: bool) -> Option<&mut Route> {
        let place = match self.0.binary_search_by_key(&prefix, |route| route.prefix) {
            Ok(place) => place,
            Err(place) if may_be_new && self.0.len() < MAX_ROUTES => {
                let (next_hop, own, offers, changed, is_news, is_installed) = Default::default();
                let route =
                    Route { prefix, metric: INFINITY, next_hop, own, offers, changed, is_news, is_installed };
                self.0.insert(place, route);
                place
            }
            Err(_) => return None,
        };
        Some(&mut self.0[place])
    }
}
