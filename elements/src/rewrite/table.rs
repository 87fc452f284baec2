//! The flows of one rewriter: an array of records, and an index of both directions of each.
//!
//! A packet changes its flow's record and nothing else. Expiry is worked out from the records when it is asked for.

use alloc::vec::Vec;

use hashbrown::HashTable;

use super::eviction::{Deadlines, Order};
use super::flow_id::FlowId;
use super::lifetime::{Lifetimes, Millis, Progress};
use super::sequence::ShiftTable;

/// With its index, a table of this many flows takes about 400 MB.
pub const MAX_FLOWS: usize = 8_000_000;

/// A table does not grow unless this much memory would be left, since the rest of a guest dies for want of it.
const SPARE_MEMORY: usize = 256 << 10;

/// A flow's place in the array.
pub type Slot = u32;

const NO_SLOT: Slot = Slot::MAX;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Key {
    pub id: FlowId,
    /// Whether its connection is followed as TCP. Such flows are apart from the others.
    pub is_tcp: bool,
}

/// One direction of a flow.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Mapping(u32);

impl Mapping {
    /// It lies beyond every table.
    pub const NONE: Self = Self(u32::MAX);

    pub fn new(slot: Slot, is_reply: bool) -> Self {
        Self(slot << 1 | u32::from(is_reply))
    }

    #[inline]
    pub fn slot(self) -> Slot {
        self.0 >> 1
    }

    #[inline]
    pub fn is_reply(self) -> bool {
        self.0 & 1 != 0
    }

    #[inline]
    pub fn direction(self) -> usize {
        self.is_reply().into()
    }
}

/// Half a cache line.
#[derive(Clone, Copy)]
#[repr(align(32))]
pub struct Flow {
    /// As packets arrive: forward, and in reply. Each becomes the reverse of the other.
    ids: [FlowId; 2],
    /// The low bits of the time of its latest packet. In a free slot, the next free one.
    seen: u32,
    origin: u16,
    /// Its `Progress`, and the flags below.
    state: u8,
    pub reply_annotation: u8,
}

impl Flow {
    const LIVE: u8 = 0x10;
    const TCP: u8 = 0x20;
    const SHIFTED: u8 = 0x40;

    #[inline]
    fn is(&self, direction: usize, key: Key) -> bool {
        let flags = Self::LIVE | if key.is_tcp { Self::TCP } else { 0 };
        self.ids[direction] == key.id && self.state & (Self::LIVE | Self::TCP) == flags
    }

    pub fn key(&self, direction: usize) -> Key {
        Key { id: self.ids[direction], is_tcp: self.is_tcp() }
    }

    #[inline]
    pub fn rewritten(&self, direction: usize) -> FlowId {
        self.ids[direction ^ 1].reversed()
    }

    fn is_live(&self) -> bool {
        self.state & Self::LIVE != 0
    }

    #[inline]
    pub fn is_tcp(&self) -> bool {
        self.state & Self::TCP != 0
    }

    /// Whether it has an entry in the `ShiftTable`.
    #[inline]
    pub fn is_shifted(&self) -> bool {
        self.state & Self::SHIFTED != 0
    }

    #[inline]
    pub fn progress(&self) -> Progress {
        Progress(self.state & Progress::MASK)
    }

    pub fn deadlines(&self, lifetimes: &Lifetimes, now: Millis) -> Deadlines {
        let seen = now.saturating_sub((now as u32).wrapping_sub(self.seen).into());
        Deadlines {
            guarantee: seen + lifetimes.guarantee(self.is_tcp()),
            expiry: seen + lifetimes.timeout(self.is_tcp(), self.progress()),
        }
    }
}

/// Where flows came in, and where they leave: forward, and in reply.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Origin {
    pub input: u32,
    pub outputs: [u32; 2],
}

pub struct Table {
    flows: Vec<Flow>,
    first_free: Slot,
    len: usize,
    index: HashTable<Mapping>,
    seeds: [u64; 2],
    /// Each with the number of its flows.
    origins: Vec<(Origin, u32)>,
    /// There only once the table has been full.
    order: Option<Order>,
    pub shifts: ShiftTable,
    /// The last range of replies that was searched in vain, until a flow leaves. A flood would search it each time.
    pub exhausted: Option<[Key; 2]>,
}

impl Table {
    pub fn new(seeds: [u64; 2]) -> Self {
        Self {
            flows: Vec::new(),
            first_free: NO_SLOT,
            len: 0,
            index: HashTable::new(),
            seeds,
            origins: Vec::new(),
            order: None,
            shifts: ShiftTable::default(),
            exhausted: None,
        }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn flow(&self, slot: Slot) -> &Flow {
        &self.flows[slot as usize]
    }

    #[inline]
    pub fn origin(&self, flow: &Flow) -> &Origin {
        &self.origins[usize::from(flow.origin)].0
    }

    pub fn origins_mut(&mut self) -> impl Iterator<Item = &mut Origin> {
        self.origins.iter_mut().filter(|(_, flows)| *flows > 0).map(|(origin, _)| origin)
    }

    pub fn flows_from(&self, input: usize) -> u32 {
        self.origins.iter().filter(|(origin, _)| origin.input as usize == input).map(|(_, flows)| flows).sum()
    }

    pub fn iter(&self) -> impl Iterator<Item = (Slot, &Flow)> {
        (0..).zip(&self.flows).filter(|(_, flow)| flow.is_live())
    }

    #[inline]
    pub fn holds(&self, mapping: Mapping, key: Key) -> bool {
        self.flows.get(mapping.slot() as usize).is_some_and(|flow| flow.is(mapping.direction(), key))
    }

    #[inline]
    pub fn find(&self, key: Key) -> Option<Mapping> {
        self.index.find(key.id.hash(self.seeds), |&mapping| self.holds(mapping, key)).copied()
    }

    /// Sets each guess to what `find` will very likely give for its key, and brings that record into the cache.
    ///
    /// A lookup is three reads, each of which needs the one before. Here each has a loop of its own, so short that the
    /// processor waits for many at once.
    #[inline(always)]
    pub fn guess(&self, keys: impl Iterator<Item = Option<Key>>, guesses: &mut [Mapping]) {
        let mut places = [u32::MAX; click::MAX_BATCH];
        for (place, key) in places.iter_mut().zip(keys) {
            let found = key.and_then(|key| self.index.find_bucket_index(key.id.hash(self.seeds), |_| true));
            *place = found.map_or(u32::MAX, |found| found as u32);
        }
        for (guess, place) in guesses.iter_mut().zip(places) {
            *guess = *self.index.get_bucket(place as usize).unwrap_or(&Mapping::NONE);
        }
        let flows = guesses.iter().filter_map(|guess| self.flows.get(guess.slot() as usize));
        core::hint::black_box(flows.fold(0, |states, flow| states | flow.state));
    }

    /// Notes a packet of the flow.
    #[inline]
    pub fn touch(&mut self, slot: Slot, progress: Progress, lifetimes: &Lifetimes, now: Millis) {
        let flow = &mut self.flows[slot as usize];
        let before = flow.progress();
        flow.seen = now as u32;
        flow.state = flow.state & !Progress::MASK | progress.0;
        let is_tcp = flow.is_tcp();
        if self.order.is_some()
            && progress != before
            && lifetimes.timeout(is_tcp, progress) < lifetimes.timeout(is_tcp, before)
        {
            self.enter_in_order(slot);
        }
    }

    /// Notes that the data before the sequence number `from` has grown.
    pub fn shift(&mut self, mapping: Mapping, from: u32, growth: i32) {
        self.flows[mapping.slot() as usize].state |= Flow::SHIFTED;
        self.shifts.add(mapping, from, growth);
    }

    /// Adds a flow of which neither direction is in the table. None if there is no memory for it.
    pub fn insert(
        &mut self,
        key: Key,
        rewritten: FlowId,
        origin: Origin,
        reply_annotation: u8,
        now: Millis,
    ) -> Option<Slot> {
        self.reserve()?;
        let flow = Flow {
            ids: [key.id, rewritten.reversed()],
            seen: now as u32,
            origin: self.count_in(origin)?,
            state: Flow::LIVE | if key.is_tcp { Flow::TCP } else { 0 },
            reply_annotation,
        };
        let slot = match self.flows.get_mut(self.first_free as usize) {
            Some(free) => core::mem::replace(&mut self.first_free, core::mem::replace(free, flow).seen),
            None => {
                self.flows.push(flow);
                self.flows.len() as Slot - 1
            }
        };
        self.len += 1;
        let hash = hasher(&self.flows, self.seeds);
        for mapping in mappings(slot, &flow) {
            self.index.insert_unique(hash(&mapping), mapping, hash);
        }
        self.enter_in_order(slot);
        Some(slot)
    }

    fn reserve(&mut self) -> Option<()> {
        if self.first_free == NO_SLOT && self.flows.len() == self.flows.capacity() {
            let most = self.len.max(16).min(MAX_FLOWS - self.len);
            let fits = |more: &usize| has_memory_for((self.len + more) * size_of::<Flow>());
            let more = [most, most / 4].into_iter().filter(|&more| more > 0).find(fits)?;
            self.flows.try_reserve_exact(more).ok()?;
        }
        // The index doubles, unless it needs only to be swept of deleted entries.
        let may_grow = self.index.capacity() < self.index.len() + 2;
        if may_grow && !has_memory_for(2 * self.index.allocation_size()) {
            return self.sweep_index();
        }
        self.index.try_reserve(2, hasher(&self.flows, self.seeds)).ok()
    }

    /// Rebuilds the index where it is, if that frees enough places to be worth the time.
    fn sweep_index(&mut self) -> Option<()> {
        let places = self.index.allocation_size() / (size_of::<Mapping>() + 1);
        if self.index.len() + 16 > places / 4 * 3 {
            return None;
        }
        self.index.clear();
        let hash = hasher(&self.flows, self.seeds);
        let flows = (0..).zip(&self.flows).filter(|(_, flow)| flow.is_live());
        for mapping in flows.flat_map(|(slot, flow)| mappings(slot, flow)) {
            self.index.insert_unique(hash(&mapping), mapping, hash);
        }
        Some(())
    }

    fn count_in(&mut self, origin: Origin) -> Option<u16> {
        let known = self.origins.iter().position(|&(known, _)| known == origin);
        let place = known.or_else(|| self.origins.iter().position(|&(_, flows)| flows == 0));
        let place = u16::try_from(place.unwrap_or(self.origins.len())).ok()?;
        match self.origins.get_mut(usize::from(place)) {
            Some(entry) => *entry = (origin, entry.1 + 1),
            None => self.origins.push((origin, 1)),
        }
        Some(place)
    }

    pub fn remove(&mut self, slot: Slot) {
        let flow = *self.flow(slot);
        for mapping in mappings(slot, &flow) {
            let hash = flow.ids[mapping.direction()].hash(self.seeds);
            if let Ok(entry) = self.index.find_entry(hash, |&other| other == mapping) {
                entry.remove();
            }
        }
        if flow.is_shifted() {
            self.shifts.remove(slot);
        }
        self.flows[slot as usize] = Flow { state: 0, seen: self.first_free, ..flow };
        self.first_free = slot;
        self.origins[usize::from(flow.origin)].1 -= 1;
        self.len -= 1;
        self.exhausted = None;
    }

    /// A table that this leaves empty gives its memory back.
    pub fn remove_where(&mut self, condemned: &dyn Fn(&Flow, &Origin) -> bool) {
        for slot in (0..self.flows.len() as Slot).rev() {
            let flow = self.flow(slot);
            if flow.is_live() && condemned(flow, self.origin(flow)) {
                self.remove(slot);
            }
        }
        if self.len == 0 {
            *self = Self::new(self.seeds);
        }
    }

    fn enter_in_order(&mut self, slot: Slot) {
        self.order.take_if(|order| !order.enter(slot));
    }

    /// Call this when the lifetimes have changed.
    pub fn forget_order(&mut self) {
        self.order = None;
    }

    /// Of the flows whose guarantee is over, the first to expire, and when.
    pub fn weakest(&mut self, lifetimes: &Lifetimes, now: Millis) -> Option<(Millis, Slot)> {
        if self.order.is_none() {
            self.order = Order::new(self.len, self.iter().map(|(slot, _)| slot));
        }
        let flows = &self.flows;
        let live = |slot: Slot| Some(&flows[slot as usize]).filter(|flow| flow.is_live());
        self.order.as_mut()?.weakest(now, &|slot| Some(live(slot)?.deadlines(lifetimes, now)))
    }
}

/// A flow that is its own answer is found as the reply.
pub fn mappings(slot: Slot, flow: &Flow) -> impl Iterator<Item = Mapping> + use<> {
    let skipped = usize::from(flow.ids[0] == flow.ids[1]);
    [false, true].into_iter().skip(skipped).map(move |is_reply| Mapping::new(slot, is_reply))
}

fn hasher(flows: &[Flow], seeds: [u64; 2]) -> impl Fn(&Mapping) -> u64 + Copy {
    move |mapping| flows[mapping.slot() as usize].ids[mapping.direction()].hash(seeds)
}

pub fn has_memory_for(bytes: usize) -> bool {
    let mut trial = Vec::<u8>::new();
    let is_granted = trial.try_reserve_exact(bytes.saturating_add(SPARE_MEMORY)).is_ok();
    // An allocation that nothing looks at would be compiled away.
    core::hint::black_box(&trial);
    is_granted
}
