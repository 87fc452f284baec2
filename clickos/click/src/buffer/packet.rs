//! A packet: the one owner of a pool buffer.
#![allow(unsafe_code)]

use core::net::Ipv4Addr;
use core::ptr::NonNull;
use core::{fmt, slice};

use super::Tag;
use super::pool::{HEADROOM, Home};
use crate::Nanos;

/// The offset of a header that has not been marked. It lies beyond every buffer.
const UNMARKED: u32 = u32::MAX;

/// Whom the link layer addressed a packet to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PacketType {
    #[default]
    Host,
    Broadcast,
    Multicast,
    OtherHost,
}

/// What elements tell each other about a packet. It is cleared when the packet enters a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Annotations {
    /// Click's annotation area, with its offsets.
    pub bytes: [u8; 48],
    /// Click's timestamp: nanoseconds since 1970, or 0.
    pub timestamp: Nanos,
}

impl Annotations {
    pub const EMPTY: Self = Self { bytes: [0; 48], timestamp: 0 };
    pub const DST_IP: usize = 0;
    pub const PAINT: usize = 16;
    pub const ICMP_PARAMPROB: usize = 17;
    pub const FIX_IP_SRC: usize = 19;

    /// The address that the next route lookup or ARP query is for.
    #[inline]
    pub fn dst_ip(&self) -> Ipv4Addr {
        Ipv4Addr::new(self.bytes[0], self.bytes[1], self.bytes[2], self.bytes[3])
    }

    #[inline]
    pub fn set_dst_ip(&mut self, address: Ipv4Addr) {
        self.bytes[..4].copy_from_slice(&address.octets());
    }
}

/// The start of every buffer; `capacity` initialised bytes follow it. While a `Packet` owns the buffer,
/// `start <= end <= capacity`. Forwarding touches mostly the first cache line.
#[repr(C, align(64))]
pub(super) struct Header {
    start: u32,
    end: u32,
    due: Nanos,
    mac: u32,
    network: u32,
    transport: u32,
    packet_type: PacketType,
    flooded: bool,
    pub(super) tag: Tag,
    annotations: Annotations,
    pub(super) home: NonNull<Home>,
    /// Links buffers on their way home.
    pub(super) next: *mut Header,
    capacity: u32,
    pub(super) class: u8,
    /// The first `HEADROOM` bytes are zeros. Not writing them again saves fetching a cache line from another core.
    has_clean_headroom: bool,
    pub(super) is_held_up: bool,
}

impl Header {
    pub(super) fn new(home: NonNull<Home>, class: u8, capacity: u32) -> Self {
        Self {
            start: 0,
            end: 0,
            due: 0,
            mac: UNMARKED,
            network: UNMARKED,
            transport: UNMARKED,
            packet_type: PacketType::Host,
            flooded: false,
            tag: Tag::NONE,
            annotations: Annotations::EMPTY,
            home,
            next: core::ptr::null_mut(),
            capacity,
            class,
            has_clean_headroom: true,
            is_held_up: false,
        }
    }
}

/// For a buffer that was last used on another core.
#[inline(always)]
pub(super) fn prefetch(buffer: NonNull<Header>) {
    #[cfg(target_arch = "x86_64")]
    for offset in [0, 64, size_of::<Header>() + HEADROOM] {
        let line = buffer.as_ptr().wrapping_byte_add(offset);
        // SAFETY: it is only a hint, whatever the address.
        unsafe {
            core::arch::asm!("prefetchw [{}]", in(reg) line, options(nostack, preserves_flags, readonly))
        };
    }
}

/// A pointer-sized handle to a frame. Give it back through the `Context`, which accounts for it; a plain drop
/// is safe but slower, and counts nowhere.
pub struct Packet(NonNull<Header>);

// SAFETY: a packet is the only reference to its buffer, and reaches its pool only through `Home`'s atomic.
unsafe impl Send for Packet {}

impl Packet {
    /// Takes over a free buffer, leaving `headroom` zeros before `len` bytes of stale data.
    ///
    /// # Safety
    /// `buffer` comes from a pool's free list, and nothing else refers to it.
    #[inline]
    pub(super) unsafe fn adopt(buffer: NonNull<Header>, headroom: usize, len: usize) -> Self {
        let mut packet = Self(buffer);
        let header = packet.header_mut();
        assert!(headroom + len <= header.capacity as usize);
        header.start = headroom as u32;
        header.end = (headroom + len) as u32;
        header.flooded = false;
        header.is_held_up = false;
        // Unstrip shows the headroom, which must not depend on what the buffer last held.
        if headroom != HEADROOM || !header.has_clean_headroom {
            header.has_clean_headroom = headroom >= HEADROOM;
            packet.tail_mut(0)[..headroom].fill(0);
        }
        packet.clear_annotations();
        packet
    }

    #[inline]
    pub(super) fn into_buffer(self) -> NonNull<Header> {
        core::mem::ManuallyDrop::new(self).0
    }

    #[inline]
    pub(super) fn header(&self) -> &Header {
        // SAFETY: the packet owns the buffer, and a pool frees no memory while a buffer is out.
        unsafe { self.0.as_ref() }
    }

    #[inline]
    pub(super) fn header_mut(&mut self) -> &mut Header {
        // SAFETY: as in `header`, and `&mut self` excludes other references.
        unsafe { self.0.as_mut() }
    }

    #[inline]
    fn bytes(&self) -> *mut u8 {
        self.0.as_ptr().wrapping_add(1).cast()
    }

    /// The bytes from `offset` in the buffer to the packet's end; none if `offset` lies beyond it.
    #[inline]
    fn tail(&self, offset: u32) -> &[u8] {
        let end = self.header().end as usize;
        // SAFETY: `end <= capacity`, and that many initialised bytes follow the header.
        let bytes = unsafe { slice::from_raw_parts(self.bytes(), end) };
        bytes.get(offset as usize..).unwrap_or_default()
    }

    #[inline]
    fn tail_mut(&mut self, offset: u32) -> &mut [u8] {
        let end = self.header().end as usize;
        // SAFETY: as in `tail`, and `&mut self` excludes other references.
        let bytes = unsafe { slice::from_raw_parts_mut(self.bytes(), end) };
        bytes.get_mut(offset as usize..).unwrap_or_default()
    }

    #[inline]
    pub fn len(&self) -> usize {
        (self.header().end - self.header().start) as usize
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub fn data(&self) -> &[u8] {
        // SAFETY: `start <= end <= capacity`, and that many initialised bytes follow the header.
        unsafe { slice::from_raw_parts(self.bytes().add(self.headroom()), self.len()) }
    }

    #[inline]
    pub fn data_mut(&mut self) -> &mut [u8] {
        // SAFETY: as in `data`, and `&mut self` excludes other references.
        unsafe { slice::from_raw_parts_mut(self.bytes().add(self.headroom()), self.len()) }
    }

    /// Removes up to `count` bytes from the front. They stay in the headroom.
    #[inline]
    pub fn strip(&mut self, count: usize) {
        let count = count.min(self.len());
        self.header_mut().start += count as u32;
    }

    /// Shortens the packet to `len` bytes, if it is longer.
    #[inline]
    pub fn truncate(&mut self, len: usize) {
        if len < self.len() {
            self.header_mut().end = self.header().start + len as u32;
        }
    }

    #[inline]
    pub fn headroom(&self) -> usize {
        self.header().start as usize
    }

    pub fn tailroom(&self) -> usize {
        (self.header().capacity - self.header().end) as usize
    }

    /// Extends the packet into its headroom and tailroom, if they are large enough.
    #[inline]
    pub(super) fn extend(&mut self, front: usize, back: usize) -> bool {
        let header = self.header_mut();
        let fits = front <= header.start as usize && back <= (header.capacity - header.end) as usize;
        if fits {
            let end = header.end;
            header.start -= front as u32;
            header.end += back as u32;
            header.has_clean_headroom &= header.start as usize >= HEADROOM;
            if back > 0 {
                self.tail_mut(end).fill(0);
            }
        }
        fits
    }

    /// Makes this packet, which is as long as `other` and has at least its headroom, a copy of all but its tag.
    pub(super) fn copy_from(&mut self, other: &Packet) {
        let shift = self.header().start - other.header().start;
        self.tail_mut(shift).copy_from_slice(other.tail(0));
        let (header, original) = (self.header_mut(), other.header());
        header.mac = original.mac.saturating_add(shift);
        header.network = original.network.saturating_add(shift);
        header.transport = original.transport.saturating_add(shift);
        header.due = original.due;
        header.is_held_up = original.is_held_up;
        header.packet_type = original.packet_type;
        header.flooded = original.flooded;
        header.annotations = original.annotations;
        header.has_clean_headroom = original.has_clean_headroom;
    }

    /// Has the processor fetch the packet's fields and first bytes, which are about to be changed.
    #[inline(always)]
    pub fn prefetch(&self) {
        prefetch(self.0);
    }

    #[inline]
    pub fn tag(&self) -> Tag {
        self.header().tag
    }

    /// When the packet is meant to be where it is. On the real clock it may be running late.
    #[inline]
    pub fn due(&self) -> Nanos {
        self.header().due
    }

    #[inline]
    pub fn set_due(&mut self, due: Nanos) {
        self.header_mut().due = due;
    }

    /// Makes it due at `time`, if it was due sooner, to keep its place in line. Links take such packets for no burst.
    #[doc(hidden)]
    pub fn hold_up_until(&mut self, time: Nanos) {
        if self.due() < time {
            let header = self.header_mut();
            (header.due, header.is_held_up) = (time, true);
        }
    }

    #[doc(hidden)]
    #[inline]
    pub fn is_held_up(&self) -> bool {
        self.header().is_held_up
    }

    #[inline]
    pub fn annotations(&self) -> &Annotations {
        &self.header().annotations
    }

    #[inline]
    pub fn annotations_mut(&mut self) -> &mut Annotations {
        &mut self.header_mut().annotations
    }

    /// Forgets what a wire does not carry: annotations, header marks and the packet type.
    #[inline]
    pub fn clear_annotations(&mut self) {
        let header = self.header_mut();
        (header.mac, header.network, header.transport) = (UNMARKED, UNMARKED, UNMARKED);
        header.packet_type = PacketType::Host;
        header.annotations = Annotations::EMPTY;
    }

    /// Makes it a frame that has just come off a wire.
    #[inline]
    pub fn enter_node(&mut self, timestamp: Nanos) {
        let header = self.header_mut();
        (header.mac, header.network, header.transport) = (header.start, UNMARKED, UNMARKED);
        header.packet_type = PacketType::Host;
        header.annotations = Annotations { timestamp, ..Annotations::EMPTY };
    }

    #[inline]
    pub fn packet_type(&self) -> PacketType {
        self.header().packet_type
    }

    #[inline]
    pub fn set_packet_type(&mut self, packet_type: PacketType) {
        self.header_mut().packet_type = packet_type;
    }

    /// Whether a switch or hub sent this frame to every port, so that nothing is lost when a station that it
    /// is not for ignores it. Unlike an annotation, this crosses links.
    #[inline]
    pub fn flooded(&self) -> bool {
        self.header().flooded
    }

    #[inline]
    pub fn set_flooded(&mut self, flooded: bool) {
        self.header_mut().flooded = flooded;
    }

    #[inline]
    fn mark(&self, offset: usize) -> u32 {
        if offset <= self.len() { self.header().start + offset as u32 } else { UNMARKED }
    }

    /// Notes that the link-layer header starts `offset` bytes into the data.
    #[inline]
    pub fn mark_mac(&mut self, offset: usize) {
        self.header_mut().mac = self.mark(offset);
    }

    /// Notes that the network header starts `offset` bytes into the data, and the transport header `len` after it.
    #[inline]
    pub fn mark_network(&mut self, offset: usize, len: usize) {
        let marks = (self.mark(offset), self.mark(offset.saturating_add(len)));
        let header = self.header_mut();
        (header.network, header.transport) = marks;
    }

    /// As `mark_network`, but the transport header stays where it is, or unmarked.
    #[inline]
    pub fn mark_network_start(&mut self, offset: usize) {
        self.header_mut().network = self.mark(offset);
    }

    /// The packet from its link-layer header on, even if that was stripped. Empty if it is not marked.
    #[inline]
    pub fn mac(&self) -> &[u8] {
        self.tail(self.header().mac)
    }

    /// The packet from its network header on. Empty if that is not marked.
    #[inline]
    pub fn network(&self) -> &[u8] {
        self.tail(self.header().network)
    }

    #[inline]
    pub fn network_mut(&mut self) -> &mut [u8] {
        self.tail_mut(self.header().network)
    }

    /// The packet from its transport header on. Empty if that is not marked.
    #[inline]
    pub fn transport(&self) -> &[u8] {
        self.tail(self.header().transport)
    }

    #[inline]
    pub fn transport_mut(&mut self) -> &mut [u8] {
        self.tail_mut(self.header().transport)
    }

    /// Whether the marks say that the network header has this length.
    #[inline]
    pub fn has_transport_after(&self, len: usize) -> bool {
        self.header().transport as usize == self.header().network as usize + len
    }

    /// Where the network header starts relative to the data; negative if it was stripped.
    pub fn network_offset(&self) -> Option<isize> {
        let Header { network, start, end, .. } = *self.header();
        (network <= end).then(|| network as isize - start as isize)
    }
}

impl Drop for Packet {
    fn drop(&mut self) {
        // SAFETY: the packet owns this buffer, and is not used again.
        unsafe { Home::send(self.0) }
    }
}

impl fmt::Debug for Packet {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Packet({:02x?})", self.data())
    }
}
