//! The forwarding function of a learning bridge (IEEE 802.1D).

use alloc::sync::Arc;
use alloc::vec::Vec;

use click::{Mac, Nanos, NodeInfo, Packet, PlannedStations};

use crate::{Destination, Forwarding, Station, Stations};

/// Learns the port of each source address. Entries age as they are looked at, so an idle switch does no work.
pub struct Learning {
    stations: Stations,
    planned: Option<Arc<dyn PlannedStations>>,
    timeout: Nanos,
}

impl Learning {
    /// Forgets a station that has been silent for `timeout`. Beyond `capacity` stations, frames for new ones flood.
    /// A station that it has not learnt is looked for among the `planned` ones.
    pub fn new(timeout: Nanos, capacity: usize, planned: Option<Arc<dyn PlannedStations>>) -> Self {
        Self { stations: Stations::new(capacity), planned, timeout }
    }

    /// The stations that have been learnt by `now` and their ports, by address.
    pub fn stations(&self, now: Nanos) -> Vec<(Mac, u32)> {
        self.stations.list(|station| station.is_fresh(now, self.timeout))
    }

    fn forward(&mut self, now: Nanos, input: u32, addresses: &[u8; 12]) -> Destination {
        let [destination, source] = [0, 6].map(|at| Mac(core::array::from_fn(|byte| addresses[at + byte])));
        if !source.is_group() {
            self.stations.learn(Station { mac: source, port: input, heard: now }, self.timeout);
        }
        match self.stations.find(destination) {
            Some(station) if station.is_fresh(now, self.timeout) => Destination::Port(station.port),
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
        self.stations.inherit(&mut old.stations, usize::MAX);
    }

    /// Stations may have moved, so it forgets them, as a bridge does after a change of topology.
    fn node_changed(&mut self, node: &NodeInfo) {
        self.stations.clear();
        self.planned.clone_from(&node.stations);
    }
}
