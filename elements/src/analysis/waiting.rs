//! The fragments that AggregateIPFlows holds until it knows their ports, and the packets behind them.

use alloc::collections::{BTreeMap, VecDeque};
use alloc::vec::Vec;

use click::{Nanos, Packet};

use super::flow_table::Side;
use crate::headers::Ipv4Header;

/// The lesser address, the greater, and the protocol. Packets keep their order within each of these.
pub type Hosts = (u32, u32, u8);

/// The source and the IP identifier, which tell a datagram from the others between its hosts.
type Datagram = (u32, u16);

/// A flow's number, the paint, and what finds the flow again.
pub type Label = (u32, u8, Side);

#[inline]
pub fn hosts(ip: &Ipv4Header) -> Hosts {
    let (source, destination) = (ip.source().to_bits(), ip.destination().to_bits());
    (source.min(destination), source.max(destination), ip.protocol)
}

pub struct Waiter {
    pub packet: Packet,
    /// None for a later fragment, until it is released and its first fragment has been seen.
    pub label: Option<Label>,
    pub is_later_fragment: bool,
    /// None unless it is a fragment.
    datagram: Option<Datagram>,
    /// Its timestamp's seconds.
    pub second: i64,
    /// By the router's clock.
    pub arrival: Nanos,
}

#[derive(Default)]
pub struct Waiting {
    lines: BTreeMap<Hosts, VecDeque<Waiter>>,
    /// How many of each datagram's fragments wait, and the label of its first.
    datagrams: BTreeMap<(Hosts, Datagram), (usize, Option<Label>)>,
    pub len: usize,
}

impl Waiting {
    #[inline]
    pub fn holds(&self, hosts: Hosts) -> bool {
        self.len > 0 && self.lines.contains_key(&hosts)
    }

    pub fn add(
        &mut self,
        packet: Packet,
        ip: &Ipv4Header,
        label: Option<Label>,
        second: i64,
        arrival: Nanos,
    ) {
        let datagram = ip.is_fragment().then(|| (ip.source().to_bits(), ip.id.get()));
        if let Some(datagram) = datagram {
            let (count, known) = self.datagrams.entry((hosts(ip), datagram)).or_default();
            (*count, *known) = (*count + 1, label.or(*known));
        }
        let waiter = Waiter { packet, label, is_later_fragment: label.is_none(), datagram, second, arrival };
        self.lines.entry(hosts(ip)).or_default().push_back(waiter);
        self.len += 1;
    }

    /// Takes the first in line, unless that is a fragment whose wait is not over.
    pub fn release(&mut self, hosts: Hosts, is_over: &dyn Fn(&Waiter) -> bool) -> Option<Waiter> {
        let line = self.lines.get_mut(&hosts)?;
        line.front().filter(|first| first.datagram.is_none() || is_over(first))?;
        let mut waiter = line.pop_front()?;
        self.len -= 1;
        if line.is_empty() {
            self.lines.remove(&hosts);
        }
        if let Some(key) = waiter.datagram.map(|datagram| (hosts, datagram))
            && let Some((count, label)) = self.datagrams.get_mut(&key)
        {
            waiter.label = waiter.label.or(*label);
            *count -= 1;
            if *count == 0 {
                self.datagrams.remove(&key);
            }
        }
        Some(waiter)
    }

    pub fn all_hosts(&self) -> Vec<Hosts> {
        self.lines.keys().copied().collect()
    }

    pub fn earliest_arrival(&self) -> Option<Nanos> {
        self.lines.values().filter_map(|line| Some(line.front()?.arrival)).min()
    }
}
