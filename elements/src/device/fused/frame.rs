//! Recognising the usual frame, and doing to it what fused elements would.

use core::mem::offset_of;
use core::net::Ipv4Addr;

use click::{Annotations, Effect, Mac, Nanos, Packet};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, Unaligned};

use crate::headers::{EthernetHeader, Ipv4Header, View, checksum};

#[derive(FromBytes, IntoBytes, KnownLayout, Immutable, Unaligned)]
#[repr(C)]
struct Head {
    ethernet: EthernetHeader,
    ip: Ipv4Header,
    ports: [u8; 4],
    /// A packet has ports only if it has as much as a UDP header.
    _more: [u8; 4],
}

impl Head {
    #[inline]
    fn is_plain_ipv4(&self) -> bool {
        self.ethernet.ethertype == EthernetHeader::IPV4 && self.ip.version_and_length == 0x45
    }

    /// Eight bytes, the first of them lowest.
    #[inline(always)]
    fn word(&self, offset: usize) -> u64 {
        self.as_bytes()[offset..].first_chunk().map_or(0, |&bytes| u64::from_le_bytes(bytes))
    }

    /// All that the choice among equal routes depends on, but for the destination.
    #[inline]
    fn flow(&self) -> ([u8; 4], [u8; 4], u8, u16) {
        (self.ip.source, self.ports, self.ip.protocol, self.ip.fragment.get())
    }

    /// Of two frames with the same likeness, either both pass or neither does. Most of a flow's frames have one.
    ///
    /// It is all that is looked at, except that the IP identifier and checksum count only by their sum.
    #[inline(always)]
    fn likeness(&self) -> ([u64; 4], [u8; 4]) {
        let middle = self.word(offset_of!(Self, ip.id)).rotate_left(16);
        let sum = (middle as u32).wrapping_add((middle as u32).rotate_left(16)) >> 16;
        let (lengths, addresses) =
            (self.word(offset_of!(Self, ip.id) - 8), self.word(offset_of!(Self, ip.source)));
        ([self.word(0), lengths, middle >> 32 << 32 | u64::from(sum), addresses], self.ports)
    }
}

/// The IP packet in a frame that looks usual, and its destination.
#[inline]
pub fn ip_packet(frame: &Packet) -> Option<(&[u8], Ipv4Addr)> {
    let head = Head::view(frame.data()).filter(|head| head.is_plain_ipv4())?;
    Some((&frame.data()[EthernetHeader::LEN..], head.ip.destination()))
}

#[derive(Clone, Copy)]
pub struct Route {
    pub destination: Ipv4Addr,
    pub next_hop: Ipv4Addr,
    /// It holds only for the flow of the frame that it was found for.
    pub is_by_flow: bool,
}

pub struct Treatment {
    route: Route,
    /// What a frame's first word must be under a mask: its station's address, or just not that of a group.
    station: (u64, u64),
    mtu: u16,
    ages: bool,
    paint: u8,
    strips: u8,
    /// What an ARPQuerier puts before the packet.
    header: Option<EthernetHeader>,
    /// Annotations and marks do not matter.
    leaves_node: bool,
}

impl Treatment {
    /// None if no usual frame can pass.
    pub fn new(
        effect: &Effect,
        route: Route,
        header: Option<EthernetHeader>,
        leaves_node: bool,
    ) -> Option<Self> {
        let station = match effect.station {
            Some(station) if station.is_group() => return None,
            Some(Mac([a, b, c, d, e, f])) => (u64::from_le_bytes([a, b, c, d, e, f, 0, 0]), u64::MAX >> 16),
            None => (0, 1),
        };
        let mtu = effect.mtu.try_into().unwrap_or(u16::MAX);
        let strips = if effect.is_stripped && header.is_none() { EthernetHeader::LEN as u8 } else { 0 };
        Some(Self {
            route,
            station,
            mtu,
            ages: effect.is_aged,
            paint: effect.paint,
            strips,
            header,
            leaves_node,
        })
    }

    #[inline]
    pub fn destination(&self) -> Ipv4Addr {
        self.route.destination
    }

    /// Treats the first frames, as many as pass and go where the first does, and returns how many.
    #[inline(always)]
    pub fn apply(&self, frames: &mut [Packet], timestamp: Nanos) -> usize {
        if let [lone] = frames {
            return usize::from(self.apply_to_one(lone, timestamp));
        }
        self.apply_to_many(frames, timestamp)
    }

    #[inline(always)]
    fn apply_to_one(&self, frame: &mut Packet, timestamp: Nanos) -> bool {
        let Some(head) = Head::view(frame.data()) else { return false };
        let ip_len = head.ip.total_len.get();
        let len = EthernetHeader::LEN + usize::from(ip_len);
        let passes = head.word(0) & self.station.1 == self.station.0
            && head.is_plain_ipv4()
            && head.ip.destination() == self.route.destination
            && (Head::LEN..=frame.len()).contains(&len)
            && ip_len <= self.mtu
            && checksum::is_right_in_words::<5>(zerocopy::transmute_ref!(&head.ip))
            && (!self.ages || head.ip.ttl > 1);
        if passes {
            frame.truncate(len);
            self.change(frame, timestamp);
        }
        passes
    }

    #[inline(never)]
    fn apply_to_many(&self, frames: &mut [Packet], timestamp: Nanos) -> usize {
        let (mut done, mut flow) = (0, None);
        while let Some((model, rest)) = frames[done..].split_first_mut()
            && let Some(head) = Head::view(model.data())
            && (!self.route.is_by_flow || *flow.get_or_insert(head.flow()) == head.flow())
            && let likeness = head.likeness()
            && self.apply_to_one(model, timestamp)
        {
            // Its length on the wire, without any padding.
            let len = model.len() + usize::from(self.strips);
            // A router's transit traffic, and a host's own, get loops with nothing left to decide.
            done += 1 + match self.header {
                Some(header) if self.leaves_node && self.ages => {
                    each_like(rest, len, likeness, |frame| change_head(frame, true, Some(header)))
                }
                None if !self.ages => each_like(rest, len, likeness, |frame| self.annotate(frame, timestamp)),
                _ => each_like(rest, len, likeness, |frame| self.change(frame, timestamp)),
            };
        }
        done
    }

    #[inline(always)]
    fn change(&self, frame: &mut Packet, timestamp: Nanos) {
        change_head(frame, self.ages, self.header);
        if !self.leaves_node {
            self.annotate(frame, timestamp);
        }
    }

    #[inline(always)]
    fn annotate(&self, frame: &mut Packet, timestamp: Nanos) {
        frame.enter_node(timestamp);
        frame.mark_network(EthernetHeader::LEN, Ipv4Header::LEN);
        frame.strip(self.strips.into());
        frame.annotations_mut().set_dst_ip(self.route.next_hop);
        frame.annotations_mut().bytes[Annotations::PAINT] = self.paint;
    }
}

/// Changes the first frames, as many as have this length and likeness, and returns how many.
#[inline(always)]
fn each_like(
    frames: &mut [Packet],
    len: usize,
    likeness: ([u64; 4], [u8; 4]),
    change: impl Fn(&mut Packet),
) -> usize {
    let is_like = |head: &Head| {
        let (words, ports) = head.likeness();
        // Word by word, or they would be stored and then compared as bytes.
        words.into_iter().zip(likeness.0).all(|(own, wanted)| own == wanted) && ports == likeness.1
    };
    for (index, frame) in frames.iter_mut().enumerate() {
        if frame.len() != len || !Head::view(frame.data()).is_some_and(is_like) {
            return index;
        }
        change(frame);
    }
    frames.len()
}

#[inline(always)]
fn change_head(frame: &mut Packet, ages: bool, header: Option<EthernetHeader>) {
    let Some(head) = Head::view_mut(frame.data_mut()) else { return };
    if ages {
        head.ip.decrement_ttl();
    }
    if let Some(header) = header {
        header.write(zerocopy::transmute_mut!(&mut head.ethernet));
        frame.set_flooded(false);
    }
}
