//! The queue disciplines, and the limit that they share.

mod codel;
mod fq_codel;
mod red;
mod wf2q;

use alloc::boxed::Box;
use alloc::collections::VecDeque;
use alloc::vec::Vec;

use click::{CompactSort, Nanos, Packet, derive_seed};

use super::counts::Loss;
use super::settings::FULL_SIZE;
use super::{Qdisc, QueueLimit, WireSettings, size};
use crate::headers::{EthernetHeader, FlowKey, Ipv4Header, View};
use crate::ip6::header::Ipv6Header;

/// The fair queues hash flows into this many.
const BUCKETS: u64 = 1024;

pub(super) struct Item {
    /// None for a phantom.
    pub frame: Option<Packet>,
    pub size: u64,
    pub arrived: Nanos,
}

impl Item {
    pub fn new(frame: Packet, arrived: Nanos) -> Self {
        Self { size: size(&frame), frame: Some(frame), arrived }
    }

    pub fn phantom(arrived: Nanos) -> Self {
        Self { frame: None, size: FULL_SIZE, arrived }
    }

    fn flow(&self) -> Option<FlowKey> {
        let frame = self.frame.as_ref()?.data();
        FlowKey::of(&frame[EthernetHeader::ip_offset(frame)?..])
    }

    /// The phantoms are one flow, and so are all frames that are not IP.
    fn bucket(&self, salt: u64) -> u64 {
        self.flow().map_or(BUCKETS + u64::from(self.frame.is_some()), |flow| flow.hash(salt) % BUCKETS)
    }

    /// Sets Congestion Experienced, if the sender understands that (RFC 3168).
    fn mark(&mut self) -> Option<()> {
        const ECN: u8 = 0b11;
        let frame = self.frame.as_mut()?.data_mut();
        let offset = EthernetHeader::ip_offset(frame)?;
        let packet = &mut frame[offset..];
        if packet.first()? >> 4 == 6 {
            let ip = Ipv6Header::view_mut(packet).filter(|ip| ip.class() & ECN != 0)?;
            ip.set_class(ip.class() | ECN);
        } else {
            let ip = Ipv4Header::view_mut(packet).filter(|ip| ip.tos & ECN != 0)?;
            ip.set_tos(ip.tos | ECN);
        }
        Some(())
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Load {
    pub items: u64,
    bytes: u64,
    /// The items that are no phantoms.
    frames: usize,
}

/// What is in a queue, and what has been done to it. Whoever owns the queue takes the last two.
#[derive(Default)]
pub(super) struct Ledger {
    load: Load,
    pub dropped: Vec<(Loss, Packet)>,
    pub marked: u64,
}

impl Ledger {
    fn enter(&mut self, item: &Item) {
        let Load { items, bytes, frames } = self.load;
        self.load = Load {
            items: items + 1,
            bytes: bytes + item.size,
            frames: frames + usize::from(item.frame.is_some()),
        };
    }

    fn leave(&mut self, item: &Item) {
        let Load { items, bytes, frames } = self.load;
        self.load = Load {
            items: items - 1,
            bytes: bytes - item.size,
            frames: frames - usize::from(item.frame.is_some()),
        };
    }

    fn lose(&mut self, loss: Loss, item: Item) {
        self.leave(&item);
        self.dropped.extend(item.frame.map(|frame| (loss, frame)));
    }

    /// Tells the sender of congestion: by a mark if `ecn` and the packet allow it, and then the item comes back.
    fn signal(&mut self, loss: Loss, mut item: Item, ecn: bool) -> Option<Item> {
        if ecn && item.mark().is_some() {
            self.marked += 1;
            return Some(item);
        }
        self.lose(loss, item);
        None
    }
}

trait Discipline: Send {
    /// Looks at an arrival, which the ledger already counts, and gives it back unless it drops it.
    fn screen(&mut self, item: Item, _: &mut Ledger) -> Option<Item> {
        Some(item)
    }

    fn push(&mut self, item: Item);

    fn pop(&mut self, now: Nanos, ledger: &mut Ledger) -> Option<Item>;

    /// The item to give up when the queue is over its limit.
    fn evict(&mut self) -> Option<Item>;

    /// Takes out all items, each flow's in order.
    fn drain(&mut self) -> Vec<Item>;

    /// The link's other settings have changed.
    fn adapt(&mut self, _: &WireSettings) {}
}

impl Discipline for VecDeque<Item> {
    fn push(&mut self, item: Item) {
        self.push_back(item);
    }

    fn pop(&mut self, _: Nanos, _: &mut Ledger) -> Option<Item> {
        self.pop_front()
    }

    fn evict(&mut self) -> Option<Item> {
        self.pop_back()
    }

    fn drain(&mut self) -> Vec<Item> {
        core::mem::take(self).into()
    }
}

fn discipline(settings: &WireSettings, seed: u64) -> Box<dyn Discipline> {
    match settings.qdisc.clone() {
        Qdisc::Fifo => Box::new(VecDeque::new()),
        Qdisc::Red { min, max, probability, ecn } => {
            Box::new(red::Red::new(red::Curve { min, max, probability }, ecn, settings, seed))
        }
        Qdisc::Codel(settings) => Box::new(codel::Codel::new(settings)),
        Qdisc::FqCodel(settings) => Box::new(fq_codel::FqCodel::new(settings, seed)),
        Qdisc::Wf2q { weights } => Box::new(wf2q::Wf2q::new(weights, seed)),
    }
}

/// The frames that wait for a link.
pub(super) struct Backlog {
    discipline: Box<dyn Discipline>,
    qdisc: Qdisc,
    limit: QueueLimit,
    seed: u64,
    pub ledger: Ledger,
}

impl Backlog {
    pub fn new(settings: &WireSettings, seed: u64) -> Self {
        let (qdisc, seed) = (settings.qdisc.clone(), derive_seed(seed, "qdisc"));
        Self {
            discipline: discipline(settings, seed),
            qdisc,
            limit: settings.queue,
            seed,
            ledger: Ledger::default(),
        }
    }

    /// Keeps every item, even beyond a new limit.
    pub fn configure(&mut self, settings: &WireSettings) {
        self.limit = settings.queue;
        self.discipline.adapt(settings);
        if settings.qdisc != self.qdisc {
            let items = self.drain();
            (self.discipline, self.qdisc) = (discipline(settings, self.seed), settings.qdisc.clone());
            items.into_iter().for_each(|item| self.keep(item));
        }
    }

    pub fn load(&self) -> Load {
        self.ledger.load
    }

    pub fn is_empty(&self) -> bool {
        self.ledger.load.items == 0
    }

    pub fn frames(&self) -> usize {
        self.ledger.load.frames
    }

    /// Takes an arrival, unless the discipline drops it early. The limit is left to `shed_beyond`.
    pub fn offer(&mut self, item: Item) {
        self.ledger.enter(&item);
        if let Some(item) = self.discipline.screen(item, &mut self.ledger) {
            self.discipline.push(item);
        }
    }

    /// Takes an item that another queue has admitted.
    pub fn keep(&mut self, item: Item) {
        self.ledger.enter(&item);
        self.discipline.push(item);
    }

    /// Drops items until it is within its limit, or else holds no more than it did `before`.
    pub fn shed_beyond(&mut self, before: Load) {
        let is_over = |load: Load| match self.limit {
            QueueLimit::Packets(limit) => load.items > limit.max(before.items),
            QueueLimit::Bytes(limit) => load.bytes > limit.max(before.bytes),
        };
        while is_over(self.ledger.load)
            && let Some(item) = self.discipline.evict()
        {
            self.ledger.lose(Loss::Queue, item);
        }
    }

    pub fn pop(&mut self, now: Nanos) -> Option<Item> {
        if self.is_empty() {
            return None;
        }
        self.discipline.pop(now, &mut self.ledger).inspect(|item| self.ledger.leave(item))
    }

    /// All items, in the order of their arrival.
    pub fn drain(&mut self) -> Vec<Item> {
        self.ledger.load = Load::default();
        let mut items: Vec<_> = self.discipline.drain().into_iter().enumerate().collect();
        items.compact_sort_by_key(|(place, item)| (item.arrived, *place));
        items.into_iter().map(|(_, item)| item).collect()
    }
}
