//! The flows that AggregateIPFlows knows. Their ages are whole seconds of the packets' own time.

use alloc::collections::BinaryHeap;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::net::Ipv4Addr;

use click::scramble;
use hashbrown::HashTable;

use crate::headers::{Ipv4Header, TcpHeader};
use crate::support::trace::Time;

/// One bit for each direction.
const BOTH_CLOSED: u8 = 0b11;

/// What the packets of both directions have in common.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Key {
    /// The lesser end comes first.
    ends: [(u32, u16); 2],
    protocol: u8,
}

/// The flow that a packet belongs to, and which of its ends sent it.
#[derive(Clone, Copy)]
pub struct Side {
    key: Key,
    sender: bool,
}

impl Side {
    #[inline]
    pub fn new(ip: &Ipv4Header, [a, b, c, d]: [u8; 4]) -> Self {
        let from = (ip.source().to_bits(), u16::from_be_bytes([a, b]));
        let to = (ip.destination().to_bits(), u16::from_be_bytes([c, d]));
        Self { key: Key { ends: [from.min(to), from.max(to)], protocol: ip.protocol }, sender: from > to }
    }
}

pub struct Flow {
    key: Key,
    /// The end that sent the first packet.
    opener: bool,
    closed: u8,
    pub number: u32,
    first_time: Time,
    pub last_time: Time,
    /// By direction.
    packets: [u64; 2],
    bytes: [u64; 2],
    /// Where its first packet lies in the trace; 0 if that is not known.
    pub file_position: u64,
}

impl Flow {
    /// 0 for the direction of the first packet, and otherwise 1.
    #[inline]
    pub fn direction(&self, side: Side) -> u8 {
        u8::from(side.sender != self.opener)
    }

    #[inline]
    pub fn count(&mut self, side: Side, time: Time, len: u16, tcp_flags: u8) {
        let direction = self.direction(side);
        self.last_time = time;
        self.packets[usize::from(direction)] += 1;
        self.bytes[usize::from(direction)] += u64::from(len);
        if tcp_flags & TcpHeader::RST != 0 {
            self.closed = BOTH_CLOSED;
        } else if tcp_flags & TcpHeader::FIN != 0 {
            self.closed |= 1 << direction;
        } else if tcp_flags & TcpHeader::SYN != 0 {
            self.closed = 0;
        }
    }

    fn ends(&self) -> [(Ipv4Addr, u16); 2] {
        [self.opener, !self.opener]
            .map(|end| self.key.ends[usize::from(end)])
            .map(|(ip, port)| (ip.into(), port))
    }

    pub fn line(&self) -> String {
        let Self { number, packets: [sent, answered], bytes: [sent_bytes, answered_bytes], .. } = self;
        let [(source, sport), (destination, dport)] = self.ends();
        let protocol = if self.key.protocol == Ipv4Header::TCP { 'T' } else { 'U' };
        format!(
            "{number} {protocol} {source} {sport} {destination} {dport} {sent} {sent_bytes} {answered} {answered_bytes}\n"
        )
    }

    pub fn xml(&self) -> String {
        let Self { number, packets: [sent, answered], .. } = self;
        let [(source, sport), (destination, dport)] = self.ends();
        let [begin, duration] = [self.first_time, self.last_time.minus(self.first_time).max(Time::ZERO)]
            .map(|time| format!("{}.{:09}", time.parts().0, time.parts().1));
        let position = match self.file_position {
            0 => String::new(),
            position => format!(" filepos='{position}'"),
        };
        format!(
            "<flow aggregate='{number}' src='{source}' sport='{sport}' dst='{destination}' dport='{dport}' \
             begin='{begin}' duration='{duration}'{position}>\n  \
             <stream dir='0' packets='{sent}' /><stream dir='1' packets='{answered}' />\n</flow>\n"
        )
    }
}

/// In seconds.
#[derive(Clone, Copy)]
pub struct Timeouts {
    pub tcp: i64,
    pub tcp_done: i64,
    pub udp: i64,
}

impl Timeouts {
    #[inline]
    fn have_passed(self, flow: &Flow, now: Time) -> bool {
        let timeout = match (flow.key.protocol, flow.closed) {
            (Ipv4Header::UDP, _) => self.udp,
            (_, BOTH_CLOSED) => self.tcp_done,
            _ => self.tcp,
        };
        now.seconds() - flow.last_time.seconds() > timeout
    }
}

pub struct FlowTable {
    flows: HashTable<Flow>,
    capacity: usize,
    timeouts: Timeouts,
    seed: u64,
    /// How many flows there have been.
    pub created: u64,
    pub evicted: u64,
    /// The flows that have left the table, if somebody wants them.
    pub finished: Option<Vec<Flow>>,
}

#[inline]
fn hash(seed: u64, Key { ends: [(a, a_port), (b, b_port)], protocol }: Key) -> u64 {
    let rest = u64::from(a_port) << 24 | u64::from(b_port) << 8 | u64::from(protocol);
    scramble(scramble(seed ^ (u64::from(a) << 32 | u64::from(b))) ^ rest)
}

impl FlowTable {
    pub fn new(capacity: usize, timeouts: Timeouts, seed: u64, keeps_finished: bool) -> Self {
        let finished = keeps_finished.then(Vec::new);
        Self { flows: HashTable::new(), capacity, timeouts, seed, created: 0, evicted: 0, finished }
    }

    #[inline]
    pub fn find(&mut self, side: Side, now: Time) -> Option<&mut Flow> {
        let flow = self.flows.find_mut(hash(self.seed, side.key), |flow| flow.key == side.key)?;
        (!self.timeouts.have_passed(flow, now)).then_some(flow)
    }

    /// The flow that a packet continues. A SYN does not continue one that has closed.
    #[inline]
    pub fn continued_by(&mut self, side: Side, now: Time, tcp_flags: u8) -> Option<&mut Flow> {
        self.find(side, now).filter(|flow| flow.closed != BOTH_CLOSED || tcp_flags & TcpHeader::SYN == 0)
    }

    /// Starts a flow, in the place of any earlier one between the same ends. None if there is no memory for even one.
    pub fn start(&mut self, side: Side, now: Time) -> Option<&mut Flow> {
        let (seed, Side { key, sender }) = (self.seed, side);
        let rehash = |flow: &Flow| hash(seed, flow.key);
        if let Ok(earlier) = self.flows.find_entry(hash(seed, key), |flow| flow.key == key) {
            let (earlier, _) = earlier.remove();
            if let Some(finished) = &mut self.finished {
                finished.push(earlier);
            }
        }
        if self.flows.len() >= self.capacity || self.flows.try_reserve(1, rehash).is_err() {
            self.make_room(now);
            self.flows.try_reserve(1, rehash).ok()?;
        }
        // Zero means that a packet has no aggregate.
        let number = (self.created % u64::from(u32::MAX)) as u32 + 1;
        self.created += 1;
        let (packets, bytes) = Default::default();
        let flow = Flow {
            key,
            opener: sender,
            closed: 0,
            number,
            first_time: now,
            last_time: now,
            packets,
            bytes,
            file_position: 0,
        };
        Some(self.flows.insert_unique(hash(seed, key), flow, rehash).into_mut())
    }

    /// Frees an eighth of the table, so that the cost of the search is spread over many new flows.
    #[cold]
    fn make_room(&mut self, now: Time) {
        let keep = (self.flows.len().min(self.capacity) * 7 / 8).min(self.capacity - 1);
        self.expire(now);
        let rank = |flow: &Flow| (flow.last_time, flow.number);
        let excess = self.flows.len().saturating_sub(keep);
        if excess > 0 {
            let last = nth_least(excess, || self.flows.iter().map(rank));
            self.remove(&|flow| rank(flow) <= last);
            self.evicted += excess as u64;
        }
    }

    pub fn expire(&mut self, now: Time) {
        let timeouts = self.timeouts;
        self.remove(&|flow| timeouts.have_passed(flow, now));
    }

    pub fn remove(&mut self, is_over: &dyn Fn(&Flow) -> bool) {
        let removed = self.flows.extract_if(|flow| is_over(flow));
        match &mut self.finished {
            Some(finished) => finished.extend(removed),
            None => removed.for_each(drop),
        }
    }

    /// In no particular order.
    pub fn live(&self, now: Time) -> impl Iterator<Item = &Flow> {
        self.flows.iter().filter(move |flow| !self.timeouts.have_passed(flow, now))
    }

    pub fn take_flows(&mut self, old: &mut Self) {
        core::mem::swap(&mut self.flows, &mut old.flows);
        (self.seed, self.created, self.evicted) = (old.seed, old.created, old.evicted);
    }
}

/// The greatest of the `count` least ranks. It holds no more than those, since memory may be what has run out.
fn nth_least<I: Iterator<Item = (Time, u32)>>(count: usize, ranks: impl Fn() -> I) -> (Time, u32) {
    let mut least: BinaryHeap<_> = ranks().take(count).collect();
    for rank in ranks().skip(count) {
        if let Some(mut greatest) = least.peek_mut().filter(|greatest| rank < **greatest) {
            *greatest = rank;
        }
    }
    least.pop().unwrap_or_default()
}
