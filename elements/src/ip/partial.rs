//! A datagram of which some fragments have arrived.

use alloc::vec;
use alloc::vec::Vec;
use core::ops::Range;

use click::{Context, Nanos, Packet, Reason, reason};

use crate::headers::{Ipv4Header, View};

/// What a fragment is taken to cost beyond its bytes, so that tiny ones cannot pin buffers without limit.
const OVERHEAD: usize = 40;

#[derive(Default)]
pub struct Partial {
    /// In order of arrival. Each is a sound datagram.
    fragments: Vec<Packet>,
    /// The payload that they cover: sorted, with a gap between any two.
    pub covered: Vec<Range<usize>>,
    /// The payload's length, once the last fragment has told it.
    len: Option<usize>,
    pub memory: usize,
    pub longest_fragment: u16,
    pub last_heard: Nanos,
    /// The second in which its latest fragment was stamped.
    pub last_stamp: u64,
}

impl Partial {
    fn end(&self) -> usize {
        self.covered.last().map_or(0, |range| range.end)
    }

    /// Whether a fragment that covers `range` agrees with the others on where the datagram ends.
    pub fn admits(&self, range: &Range<usize>, is_last: bool) -> bool {
        self.len.is_none_or(|len| range.end <= len) && (!is_last || range.end >= self.end())
    }

    pub fn add(&mut self, fragment: Packet, ip: &Ipv4Header, mut range: Range<usize>) {
        if !ip.has_more_fragments() {
            self.len = Some(range.end);
        }
        let first = self.covered.partition_point(|known| known.end < range.start);
        let after = self.covered.partition_point(|known| known.start <= range.end);
        for known in self.covered.drain(first..after) {
            range = range.start.min(known.start)..range.end.max(known.end);
        }
        self.covered.insert(first, range);
        self.memory += fragment.network().len() + OVERHEAD;
        self.longest_fragment = self.longest_fragment.max(ip.total_len.get());
        self.fragments.push(fragment);
    }

    pub fn is_complete(&self) -> bool {
        self.len.is_some_and(|len| self.covered.first() == Some(&(0..len)))
    }

    /// Frees the fragments. They stand for one packet, and so count as one drop.
    pub fn discard(self, cx: &mut Context, reason: Reason) {
        cx.count_drops(reason, 1);
        self.fragments.into_iter().for_each(|fragment| cx.consume(fragment));
    }

    /// Grows the lowest fragment into the datagram, with zeros in any gaps. Where fragments overlap, the later one
    /// counts (RFC 791). A failure is counted as a drop.
    pub fn assemble(mut self, cx: &mut Context) -> Option<Packet> {
        let mut payload = vec![0; self.end()];
        let mut lowest = (usize::MAX, 0);
        for (index, fragment) in self.fragments.iter().enumerate() {
            let (ip, piece) = super::datagram(fragment)?;
            payload[ip.fragment_offset()..][..piece.len()].copy_from_slice(piece);
            lowest = lowest.min((ip.fragment_offset(), index));
        }
        let due = self.fragments.iter().map(Packet::due).max()?;
        let flags = if self.is_complete() { 0 } else { Ipv4Header::MORE_FRAGMENTS };
        if let Err(reason) = replace_payload(cx, &mut self.fragments[lowest.1], &payload, flags) {
            self.discard(cx, reason);
            return None;
        }
        let mut whole = self.fragments.swap_remove(lowest.1);
        self.fragments.into_iter().for_each(|fragment| cx.consume(fragment));
        whole.set_due(due);
        Some(whole)
    }
}

fn replace_payload(cx: &mut Context, packet: &mut Packet, payload: &[u8], flags: u16) -> Result<(), Reason> {
    let ip = Ipv4Header::view_mut(packet.network_mut()).ok_or(super::NOT_IP)?;
    let (header_len, total_len) = (ip.header_len(), ip.header_len() + payload.len());
    ip.total_len.set(total_len.try_into().map_err(|_| reason::MTU)?);
    ip.fragment.set(ip.fragment.get() & Ipv4Header::DONT_FRAGMENT | flags);
    super::truncate_network(packet, total_len);
    cx.extend(packet, 0, total_len.saturating_sub(packet.network().len()))?;
    packet.network_mut()[header_len..total_len].copy_from_slice(payload);
    Ipv4Header::set_checksum(packet.network_mut());
    Ok(())
}
