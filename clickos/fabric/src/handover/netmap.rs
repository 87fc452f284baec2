//! Opens the netmap ports of external nodes, and of switches that are VALE's own.

use std::{io, process};

use super::failure;
use crate::fault::Fault;
use crate::lab::Network;
use crate::netmap::Port;
use crate::plan::Engine;
use crate::worker::NetmapNode;

impl Network {
    pub fn open_netmap(&mut self) -> Result<(), Fault> {
        let plan = self.plan.clone();
        for (number, node) in plan.nodes.iter().enumerate() {
            let ports = match (&node.netmap, node.engine) {
                (Some(name), _) => Port::open(name).map(|port| NetmapNode::new(vec![Some(port)], false)),
                (None, Engine::Vale) => self.open_switch(number),
                (None, Engine::Builtin) => continue,
            };
            self.worker.hand_to_netmap(number, ports.map_err(|error| failure(&plan, number, error))?);
        }
        Ok(())
    }

    fn open_switch(&self, node: usize) -> io::Result<NetmapNode> {
        let plan = &self.plan;
        let rank = plan.nodes[..node].iter().filter(|other| other.engine == Engine::Vale).count();
        let mut ports: Vec<_> = plan.nodes[node].interfaces.iter().map(|_| None).collect();
        for end in plan.present_links().filter(|(_, link)| !link.blocked).flat_map(|(_, link)| link.ends) {
            if end.node == node {
                ports[end.port] = Some(Port::open(&format!("vale{:x}_{rank}:p{}", process::id(), end.port))?);
            }
        }
        // Like the built-in switch it knows the planned stations. It learns each from a frame to itself, which it drops.
        if let Some(stations) =
            self.worker.nodes()[node].router().and_then(|router| router.node().stations.as_ref())
        {
            for mac in plan.nodes.iter().flat_map(|node| &node.interfaces).map(|interface| interface.mac) {
                if let Some(port) = stations.port_of(mac).and_then(|port| ports[port as usize].as_mut()) {
                    port.send(&[&mac.0[..], &mac.0, &[0; 48]].concat());
                    port.flush()?;
                }
            }
        }
        Ok(NetmapNode::new(ports, true))
    }
}
