use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use click::{Batch, Context, Effect, Element, Packet, Ports, Setup, element, reason};
use core::cell::Cell;

use crate::headers::{Ipv4Header, View, options};
use crate::support::runs::push_runs;
use crate::support::tally::Tally;

element! {
    /// Splits IP packets that are longer than an MTU into fragments, which leave in order with the same annotations.
    ///
    /// A packet that may not be split goes to output 1, usually `ICMPError(ADDRESS, unreachable, needfrag)`, or is
    /// dropped. Only the first fragment keeps any link-layer header.
    pub static IP_FRAGMENTER = "IPFragmenter" for IpFragmenter {
        inputs: Ports::PUSH,
        outputs: Ports::PUSH.with_rejects(),
        args: {
            /// The longest IP packet to send, in bytes.
            required mtu: usize;
            /// If false, the Don't Fragment flag is ignored, and cleared in the fragments.
            optional honor_df: bool = true;
            /// If true, every packet that may not be split is logged, and not just the first five.
            optional verbose: bool = false;
            /// Has no effect: buffers gain headroom as they need it.
            keyword _headroom: usize = 0;
        },
        new: |setup| IpFragmenter::new(setup, mtu, honor_df, verbose),
        handlers: {
            /// How many packets could not be split.
            read drops: |element, _| element.drops.get();
            /// How many fragments it has made.
            read fragments: |element, _| element.fragments.get();
        },
    }
}

/// Offsets count in units of this many bytes.
pub const FRAGMENT_UNIT: usize = 8;

const RESERVED_FLAG: u16 = 0x8000;

struct IpFragmenter {
    mtu: usize,
    honor_df: bool,
    verbose: bool,
    drops: Tally,
    fragments: Cell<u64>,
}

impl IpFragmenter {
    fn new(setup: &mut Setup, mtu: usize, honor_df: bool, verbose: bool) -> Result<Self, String> {
        if mtu < FRAGMENT_UNIT {
            return Err(format!("MTU must be at least {FRAGMENT_UNIT}"));
        }
        if verbose {
            setup.require_lockstep();
        }
        Ok(Self { mtu, honor_df, verbose, drops: Tally::default(), fragments: Cell::new(0) })
    }

    /// How much payload a fragment with such a header can carry, if more follow it.
    fn room(&self, header_len: usize) -> usize {
        self.mtu.saturating_sub(header_len) / FRAGMENT_UNIT * FRAGMENT_UNIT
    }

    fn split(&self, cx: &mut Context, mut packet: Packet) {
        let Some((ip, _)) = super::datagram(&packet) else {
            return cx.drop_packet(packet, super::BAD_HEADER);
        };
        let (header_len, total_len) = (ip.header_len(), usize::from(ip.total_len.get()));
        if total_len <= self.mtu {
            super::truncate_network(&mut packet, total_len);
            return cx.push_one(0, packet);
        }
        let first_len = self.room(header_len);
        if first_len == 0 || (self.honor_df && ip.fragment.get() & Ipv4Header::DONT_FRAGMENT != 0) {
            return self.refuse(cx, &ip, packet);
        }
        let mut fragments = cx.pool().batch();
        if self.make_later_fragments(cx, &packet, first_len, &mut fragments).is_some() {
            super::truncate_network(&mut packet, header_len + first_len);
            seal(packet.network_mut(), header_len, first_len, ip.fragment_offset(), true);
            fragments.push(packet);
            fragments.rotate_right(1);
            self.fragments.update(|count| count + fragments.len() as u64);
            cx.push(0, &mut fragments);
        } else {
            // The want of a buffer has been counted as this packet's loss.
            fragments.drain().chain([packet]).for_each(|part| cx.consume(part));
        }
        cx.pool().recycle(fragments);
    }

    fn make_later_fragments(
        &self,
        cx: &mut Context,
        packet: &Packet,
        from: usize,
        made: &mut Batch,
    ) -> Option<()> {
        let (ip, payload) = super::datagram(packet)?;
        let header = later_header(&packet.network()[..ip.header_len()]);
        let mut offset = ip.fragment_offset() + from;
        let mut pieces = payload[from..].chunks(self.room(header.len())).peekable();
        while let Some(piece) = pieces.next() {
            let mut fragment = cx.packet_from(packet, header.len() + piece.len())?;
            *fragment.annotations_mut() = *packet.annotations();
            fragment.set_packet_type(packet.packet_type());
            fragment.mark_network(0, header.len());
            let bytes = fragment.data_mut();
            bytes[..header.len()].copy_from_slice(&header);
            bytes[header.len()..].copy_from_slice(piece);
            seal(
                bytes,
                header.len(),
                piece.len(),
                offset,
                pieces.peek().is_some() || ip.has_more_fragments(),
            );
            made.push(fragment);
            offset += piece.len();
        }
        Some(())
    }

    fn refuse(&self, cx: &mut Context, ip: &Ipv4Header, packet: Packet) {
        if self.drops.add() <= 5 || self.verbose {
            let (source, destination) = (ip.source(), ip.destination());
            cx.log(&format!("IPFragmenter({}) DF {source} {destination} len={}", self.mtu, packet.len()));
        }
        if cx.outputs() > 1 { cx.push_one(1, packet) } else { cx.drop_packet(packet, reason::MTU) }
    }
}

/// `header` with only the options that every fragment carries.
fn later_header(header: &[u8]) -> Vec<u8> {
    let mut later = header[..Ipv4Header::LEN].to_vec();
    later.extend(options::iter(header).filter(|option| option[0] & options::COPIED != 0).flatten());
    later.resize(later.len().next_multiple_of(4), options::END);
    later
}

/// Sets the lengths, place and checksum in the header of a fragment.
fn seal(fragment: &mut [u8], header_len: usize, payload_len: usize, offset: usize, more: bool) {
    if let Some(ip) = Ipv4Header::view_mut(fragment) {
        ip.version_and_length = 0x40 | (header_len / 4) as u8;
        ip.total_len.set((header_len + payload_len) as u16);
        let flags = ip.fragment.get() & RESERVED_FLAG | if more { Ipv4Header::MORE_FRAGMENTS } else { 0 };
        ip.fragment.set(flags | (offset / FRAGMENT_UNIT) as u16);
    }
    Ipv4Header::set_checksum(fragment);
}

impl Element for IpFragmenter {
    fn fuse(&self, effect: &mut Effect) -> Option<usize> {
        effect.mtu = effect.mtu.min(self.mtu);
        effect.is_checked.then_some(0)
    }

    fn push(&self, cx: &mut Context, _: usize, batch: &mut Batch) {
        push_runs(
            cx,
            batch,
            |_, packet| packet.network().len() <= self.mtu,
            |cx, packet| self.split(cx, packet),
        );
    }
}
