//! Worst-case fair weighted fair queueing, WF2Q+ (Bennett and Zhang, 1997).

use alloc::collections::VecDeque;
use alloc::vec::Vec;

use click::Nanos;

use super::{BUCKETS, Discipline, Item, Ledger};
use crate::headers::FlowKey;
use crate::link::{Weight, wire_bytes};

struct Class {
    key: u64,
    weight: f64,
    items: VecDeque<Item>,
    bytes: u64,
    /// The virtual time at which its head starts, or at which its last item finished.
    start: f64,
}

impl Class {
    fn finish(&self) -> f64 {
        self.start + self.items.front().map_or(0.0, |head| wire_bytes(head.size) as f64 / self.weight)
    }
}

pub struct Wf2q {
    weights: Vec<Weight>,
    salt: u64,
    /// Those that have items, or have had more than their share.
    classes: Vec<Class>,
    /// In bytes for each unit of weight.
    time: f64,
}

impl Weight {
    fn covers(&self, flow: FlowKey) -> bool {
        flow.ports.is_some_and(|(source, destination)| [Some(source), Some(destination)].contains(&self.port))
            || self
                .prefixes
                .iter()
                .any(|prefix| prefix.contains(flow.source) || prefix.contains(flow.destination))
    }
}

impl Wf2q {
    pub fn new(weights: Vec<Weight>, salt: u64) -> Self {
        Self { weights, salt, classes: Vec::new(), time: 0.0 }
    }

    /// The first weight that covers the item makes its class. Any other flow is a class of its own.
    fn classify(&self, item: &Item) -> (u64, u32) {
        match item.flow().and_then(|flow| self.weights.iter().position(|weight| weight.covers(flow))) {
            Some(index) => (2 * BUCKETS + index as u64, self.weights[index].weight),
            None => (item.bucket(self.salt), 1),
        }
    }

    fn backlogged(&mut self) -> impl Iterator<Item = &mut Class> {
        self.classes.iter_mut().filter(|class| !class.items.is_empty())
    }
}

impl Discipline for Wf2q {
    fn push(&mut self, item: Item) {
        let (key, weight) = self.classify(&item);
        let place = self.classes.iter().position(|class| class.key == key).unwrap_or_else(|| {
            self.classes.push(Class {
                key,
                weight: weight.into(),
                items: VecDeque::new(),
                bytes: 0,
                start: 0.0,
            });
            self.classes.len() - 1
        });
        let class = &mut self.classes[place];
        if class.items.is_empty() {
            class.start = class.start.max(self.time);
        }
        class.bytes += item.size;
        class.items.push_back(item);
    }

    /// Of the heads that have started in virtual time, the one that finishes first.
    fn pop(&mut self, _: Nanos, _: &mut Ledger) -> Option<Item> {
        let total: f64 = self.backlogged().map(|class| class.weight).sum();
        let time = self.time.max(self.backlogged().map(|class| class.start).reduce(f64::min)?);
        let eligible = self.backlogged().filter(|class| class.start <= time);
        let class = eligible.min_by(|a, b| a.finish().total_cmp(&b.finish()))?;
        class.start = class.finish();
        let item = class.items.pop_front()?;
        class.bytes -= item.size;
        self.time = time + wire_bytes(item.size) as f64 / total;
        self.classes.retain(|class| !class.items.is_empty() || class.start > self.time);
        Some(item)
    }

    /// From the class that holds most for its weight, so that one which floods cannot crowd out the others.
    fn evict(&mut self) -> Option<Item> {
        let excess = |class: &Class| class.bytes as f64 / class.weight;
        let class = self.backlogged().max_by(|a, b| excess(a).total_cmp(&excess(b)))?;
        class.items.pop_back().inspect(|item| class.bytes -= item.size)
    }

    fn drain(&mut self) -> Vec<Item> {
        self.classes.drain(..).flat_map(|class| class.items).collect()
    }
}
