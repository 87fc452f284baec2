use alloc::collections::BTreeMap;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::any::Any;
use core::cell::RefCell;
use core::net::Ipv4Addr;

use click::{Batch, CompactSort, Context, Element, Nanos, Packet, Ports, SECOND, element};

use super::fragment::FRAGMENT_UNIT;
use super::partial::Partial;
use crate::headers::{Ipv4Header, View};
use crate::support::annotation::Annotation;
use crate::support::runs::push_runs;

element! {
    /// Puts fragmented IP packets together again. Other packets pass unchanged.
    ///
    /// A whole packet has the annotations and link-layer header of its first fragment, and the timestamp of the one
    /// that completed it. A packet that gets no fragment for 30 seconds, by the clock or by the timestamps of other
    /// fragments, or is the oldest when memory runs out, counts as one drop. If there is an output 1, what has arrived
    /// of it goes there instead, for `ICMPError(ADDRESS, timeexceeded, reassembly)`.
    pub static IP_REASSEMBLER = "IPReassembler" for IpReassembler {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC.with_rejects(),
        args: {
            /// The most bytes of fragments to hold. Beyond that, it gives up on packets until a quarter is free.
            keyword himem: usize = 262_144;
            /// An annotation in which to note the length of a reassembled packet's longest fragment.
            keyword max_mtu_anno: Option<Annotation<2>> = None;
        },
        new: |_| Ok(IpReassembler { memory_limit: himem, longest: max_mtu_anno, held: RefCell::default() }),
        handlers: {
            /// Counts of fragments and packets, and the byte ranges held of each incomplete packet.
            read dump: |element, _| element.held.borrow().dump();
        },
    }
}

const PATIENCE: Nanos = 30 * SECOND;
/// How often the timestamps of the fragments that it holds are looked at, in seconds.
const STAMP_REVIEW: u64 = 10;

/// After so many fragments that complete nothing, a pull returns, lest an endless source keep the router there.
const MOST_FRUITLESS_PULLS: usize = 1 << 16;

/// Source, destination, protocol and identification (RFC 791).
type Key = (Ipv4Addr, Ipv4Addr, u8, u16);

#[derive(Default)]
struct Held {
    partials: BTreeMap<Key, Partial>,
    memory: usize,
    next_review: u64,
    seen: u64,
    bad: u64,
    completed: u64,
    failed: u64,
}

impl Held {
    /// Keeps a fragment, and returns its datagram if that is now complete. A bad fragment is handed back.
    fn add(&mut self, fragment: Packet, now: Nanos) -> Result<Option<Partial>, Packet> {
        self.seen += 1;
        let sound = super::datagram(&fragment).and_then(|(ip, payload)| {
            let key = (ip.source(), ip.destination(), ip.protocol, ip.id.get());
            let range = ip.fragment_offset()..ip.fragment_offset() + payload.len();
            let is_last = !ip.has_more_fragments();
            let fits = !range.is_empty()
                && (is_last || range.len() % FRAGMENT_UNIT == 0)
                && self.partials.get(&key).is_none_or(|partial| partial.admits(&range, is_last));
            fits.then_some((ip, key, range))
        });
        let Some((ip, key, range)) = sound else {
            self.bad += 1;
            return Err(fragment);
        };
        let mut partial = self.remove(key).unwrap_or_default();
        partial.last_stamp = fragment.annotations().timestamp / SECOND;
        partial.add(fragment, &ip, range);
        partial.last_heard = now;
        if partial.is_complete() {
            self.completed += 1;
            return Ok(Some(partial));
        }
        self.memory += partial.memory;
        self.partials.insert(key, partial);
        Ok(None)
    }

    fn remove(&mut self, key: Key) -> Option<Partial> {
        self.partials.remove(&key).inspect(|partial| self.memory -= partial.memory)
    }

    /// Whether a fragment that was stamped in this second is the first since a review became due.
    fn claim_review(&mut self, second: u64) -> bool {
        let is_due = second >= self.next_review;
        if is_due {
            self.next_review = second + STAMP_REVIEW;
        }
        is_due
    }

    /// Takes out, from the stalest, each datagram that `must_go` picks, given the memory in use.
    fn evict(&mut self, must_go: &dyn Fn(usize, &Partial) -> bool) -> Vec<Partial> {
        let mut by_age: Vec<_> =
            self.partials.iter().map(|(&key, partial)| (partial.last_heard, key)).collect();
        by_age.compact_sort();
        let evicted: Vec<_> = by_age
            .into_iter()
            .filter_map(|(_, key)| {
                must_go(self.memory, self.partials.get(&key)?).then(|| self.remove(key))?
            })
            .collect();
        self.failed += evicted.len() as u64;
        evicted
    }

    fn dump(&self) -> String {
        let Self { seen, completed, failed, bad, .. } = self;
        let mut text = format!(
            "frags seen total:    {seen}\ngood reassemblies:   {completed}\nfailed reassemblies: {failed}\n\
             bad fragments seen:  {bad}\ncached chunk data:\n"
        );
        for ((source, destination, _, id), partial) in &self.partials {
            text += &format!(" ({source}, 0, {destination}, 0) {id}");
            text.extend(partial.covered.iter().map(|range| format!(" ({},{})", range.start, range.end)));
            text.push('\n');
        }
        text
    }
}

/// It needs no `Trait::Stateful`, which would cost every host its batches: only fragments touch the state, and each
/// waits until the packets before it have left.
struct IpReassembler {
    memory_limit: usize,
    longest: Option<Annotation<2>>,
    held: RefCell<Held>,
}

#[inline]
fn is_whole(packet: &Packet) -> bool {
    Ipv4Header::view(packet.network()).is_none_or(|ip| !ip.is_fragment())
}

impl IpReassembler {
    /// Returns the packet that `fragment` completes.
    fn absorb(&self, cx: &mut Context, mut fragment: Packet) -> Option<Packet> {
        if fragment.annotations().timestamp < SECOND {
            fragment.annotations_mut().timestamp = cx.timestamp();
        }
        let stamp = fragment.annotations().timestamp;
        if self.held.borrow_mut().claim_review(stamp / SECOND) {
            self.give_up(cx, &|_, partial| partial.last_stamp + PATIENCE / SECOND < stamp / SECOND);
        }
        let was_empty = self.held.borrow().partials.is_empty();
        let outcome = self.held.borrow_mut().add(fragment, cx.now());
        if was_empty || self.held.borrow().partials.is_empty() {
            self.reset_timer(cx);
        }
        let complete = outcome.map_err(|bad| cx.drop_packet(bad, super::BAD_HEADER)).ok()?;
        if self.held.borrow().memory > self.memory_limit {
            self.give_up(cx, &|memory, _| memory > self.memory_limit / 4 * 3);
        }
        let longest = complete.as_ref()?.longest_fragment;
        let mut packet = complete?.assemble(cx)?;
        packet.annotations_mut().timestamp = stamp;
        if let Some(annotation) = self.longest {
            annotation.set(&mut packet, longest.to_ne_bytes());
        }
        Some(packet)
    }

    fn give_up(&self, cx: &mut Context, must_go: &dyn Fn(usize, &Partial) -> bool) {
        let evicted = self.held.borrow_mut().evict(must_go);
        self.reset_timer(cx);
        for partial in evicted {
            if cx.outputs() == 1 {
                partial.discard(cx, super::REASSEMBLY);
            } else if let Some(mut packet) = partial.assemble(cx) {
                packet.set_due(cx.now());
                cx.push_one(1, packet);
            }
        }
    }

    fn reset_timer(&self, cx: &mut Context) {
        match self.held.borrow().partials.values().map(|partial| partial.last_heard).min() {
            Some(stalest) => cx.set_timer(stalest.saturating_add(PATIENCE)),
            None => cx.cancel_timer(),
        }
    }
}

impl Element for IpReassembler {
    fn push(&self, cx: &mut Context, _: usize, batch: &mut Batch) {
        let absorb = |cx: &mut Context, fragment| {
            if let Some(packet) = self.absorb(cx, fragment) {
                cx.push_one(0, packet);
            }
        };
        push_runs(cx, batch, |_, packet| is_whole(packet), absorb);
    }

    fn pull(&self, cx: &mut Context, _: usize, limit: usize, batch: &mut Batch) {
        let goal = batch.len() + limit;
        for _ in 0..limit + MOST_FRUITLESS_PULLS {
            let Some(packet) = (batch.len() < goal).then(|| cx.pull_one(0)).flatten() else { return };
            batch.extend(if is_whole(&packet) { Some(packet) } else { self.absorb(cx, packet) });
        }
        cx.wake_pullers();
    }

    fn run_timer(&self, cx: &mut Context) {
        let now = cx.now();
        self.give_up(cx, &|_, partial| partial.last_heard.saturating_add(PATIENCE) <= now);
    }

    fn take_state(&self, cx: &mut Context, old: &dyn Any) {
        if let Some(old) = old.downcast_ref::<Self>() {
            self.held.swap(&old.held);
            self.reset_timer(cx);
        }
    }
}
