//! The forwarding function of a learning bridge (IEEE 802.1D).

use alloc::sync::Arc;
use alloc::vec::Vec;

use click::{CompactSort, Mac, Nanos, NodeInfo, Packet, PlannedStations, SECOND};
use hashbrown::HashTable;

use crate::{Destination, Forwarding};

#[derive(Clone, Copy)]
struct Station {
    mac: Mac,
    port: u32,
    heard: Nanos,
}

/// Learns the port of each source address. Entries age as they are looked at, so an idle switch does no work.
pub struct Learning {
    stations: HashTable<Station>,
    planned: Option<Arc<dyn PlannedStations>>,
    timeout: Nanos,
    capacity: usize,
    next_sweep: Nanos,
}

fn hash(Mac([a, b, c, d, e, f]): Mac) -> u64 {
    click::scramble(u64::from_le_bytes([a, b, c, d, e, f, 0, 0]))
}

impl Learning {
    /// Forgets a station that has been silent for `timeout`. Beyond `capacity` stations, frames for new ones flood.
    /// A station that it has not learnt is looked for among the `planned` ones.
    pub fn new(timeout: Nanos, capacity: usize, planned: Option<Arc<dyn PlannedStations>>) -> Self {
        Self { stations: HashTable::new(), planned, timeout, capacity, next_sweep: 0 }
    }

    /// The stations that have been learnt by `now` and their ports, by address.
    pub fn stations(&self, now: Nanos) -> Vec<(Mac, u32)> {
        let fresh = self.stations.iter().filter(|station| now - station.heard < self.timeout);
        let mut stations: Vec<_> = fresh.map(|station| (station.mac, station.port)).collect();
        stations.compact_sort();
        stations
    }

    fn learn(&mut self, heard: Station) {
        if let Some(known) = self.stations.find_mut(hash(heard.mac), |station| station.mac == heard.mac) {
            *known = heard;
            return;
        }
        if self.stations.len() >= self.capacity && heard.heard >= self.next_sweep {
            self.stations.retain(|station| heard.heard - station.heard < self.timeout);
            self.next_sweep = heard.heard + SECOND;
        }
        if self.stations.len() < self.capacity {
            self.stations.insert_unique(hash(heard.mac), heard, |station| hash(station.mac));
        }
    }

    fn forward(&mut self, now: Nanos, input: u32, addresses: &[u8; 12]) -> Destination {
        let [destination, source] = [0, 6].map(|at| Mac(core::array::from_fn(|byte| addresses[at + byte])));
        if !source.is_group() {
            self.learn(Station { mac: source, port: input, heard: now });
        }
        match self.stations.find(hash(destination), |station| station.mac == destination) {
            Some(station) if now - station.heard < self.timeout => Destination::Port(station.port),
            _ => self
                .planned
                .as_ref()
                .and_then(|planned| planned.port_of(destination))
                .map_or(Destination::Flood, Destination::Port),
        }
    }
}

impl Forwarding for Learning {
    fn lookup(&mut self, now: Nanos, input: u32, frames: &[Packet], destinations: &mut [Destination]) {
        let mut previous = None;
        for (frame, destination) in frames.iter().zip(destinations) {
            let Some(addresses) = frame.data().first_chunk() else {
                *destination = Destination::Drop;
                continue;
            };
            *destination = match previous {
                Some((known, answer)) if known == addresses => answer,
                _ => previous.insert((addresses, self.forward(now, input, addresses))).1,
            };
        }
    }

    fn take_state(&mut self, old: &mut Self) {
        self.stations = core::mem::take(&mut old.stations);
    }

    /// Stations may have moved, so it forgets them, as a bridge does after a change of topology.
    fn node_changed(&mut self, node: &NodeInfo) {
        self.stations.clear();
        self.planned.clone_from(&node.stations);
    }
}
