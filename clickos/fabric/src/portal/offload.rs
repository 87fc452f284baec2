//! Finishes what a kernel has left to its network card, so that the lab sees only frames as they are on a wire.

use click::{Batch, Pool, reason};
use elements::headers::{EthernetHeader, Ipv4Header, TcpHeader, UdpHeader, View, checksum};
use elements::ip::BAD_HEADER;
use elements::ip6::header::Ipv6Header;
use zerocopy::native_endian::U16;
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, Unaligned};

use crate::worker::Drops;

/// Congestion window reduced.
const CWR: u8 = 0x80;
/// Hop-by-hop options, routing, and destination options.
const EXTENSION_HEADERS: [u8; 3] = [0, 43, 60];

/// `virtio_net_hdr`, which comes before each frame; see section 5.1.6 of the Virtio specification.
#[derive(Clone, Copy, Debug, Default, FromBytes, IntoBytes, KnownLayout, Immutable, Unaligned)]
#[repr(C)]
pub struct Offload {
    pub flags: u8,
    pub segmentation: u8,
    pub headers_len: U16,
    pub segment_len: U16,
    pub checksum_start: U16,
    pub checksum_offset: U16,
}

impl Offload {
    /// The checksum field holds only the sum of the pseudo-header.
    pub const NEEDS_CHECKSUM: u8 = 1;
    pub const TCP4: u8 = 1;
    pub const TCP6: u8 = 4;
    const UDP: u8 = 5;
    const ECN: u8 = 0x80;

    /// For a frame that came without one. A datagram that has never left the machine still has its sender's offloads
    /// undone, which the checksum gives away.
    pub fn guess(frame: &[u8], mtu: usize) -> Self {
        let Some(layout) = Layout::of(frame).filter(|layout| layout.is_partial(frame) == Some(true)) else {
            return Self::default();
        };
        let is_long_tcp = layout.protocol == Ipv4Header::TCP && frame.len() > layout.ip + mtu;
        layout.offload(is_long_tcp.then(|| (layout.ip + mtu).saturating_sub(layout.payload)))
    }
}

/// Where the headers of a frame with TCP or UDP start.
#[derive(Clone, Copy, PartialEq)]
pub struct Layout {
    pub ip: usize,
    pub transport: usize,
    pub payload: usize,
    pub is_ipv6: bool,
    pub protocol: u8,
}

impl Layout {
    #[inline]
    pub fn of(frame: &[u8]) -> Option<Self> {
        Self::with(frame, None)
    }

    /// `told` is a protocol and its start, which counts if IPv6 has extension headers.
    #[inline]
    fn with(frame: &[u8], told: Option<(u8, usize)>) -> Option<Self> {
        let ip = EthernetHeader::ip_offset(frame)?;
        let is_ipv6 = frame.get(ip)? >> 4 == 6;
        let (protocol, transport) = if is_ipv6 {
            let next = Ipv6Header::view(&frame[ip..])?.next_header;
            let told =
                told.filter(|&(_, start)| EXTENSION_HEADERS.contains(&next) && start > ip + Ipv6Header::LEN);
            told.unwrap_or((next, ip + Ipv6Header::LEN))
        } else {
            let header = Ipv4Header::view(&frame[ip..])
                .filter(|ip| !ip.is_fragment() && ip.header_len() >= Ipv4Header::LEN)?;
            (header.protocol, ip + header.header_len())
        };
        let header_len = match protocol {
            Ipv4Header::TCP => Some(TcpHeader::view(frame.get(transport..)?)?.header_len())
                .filter(|&len| len >= TcpHeader::LEN)?,
            Ipv4Header::UDP => UdpHeader::LEN,
            _ => return None,
        };
        let payload = transport + header_len;
        (payload <= frame.len()).then_some(Self { ip, transport, payload, is_ipv6, protocol })
    }

    #[inline]
    pub fn checksum_at(self) -> usize {
        self.transport + if self.protocol == Ipv4Header::TCP { 16 } else { 6 }
    }

    /// The partial sum of the pseudo-header, without the length.
    #[inline]
    pub fn addresses_sum(self, frame: &[u8]) -> u64 {
        checksum::sum(&frame[self.ip..][if self.is_ipv6 { 8..40 } else { 12..20 }]) + u64::from(self.protocol)
    }

    fn is_partial(self, frame: &[u8]) -> Option<bool> {
        let pseudo = self.addresses_sum(frame) + (frame.len() - self.transport) as u64;
        let is_right = || checksum::finish(pseudo + checksum::sum(&frame[self.transport..])) == 0;
        Some(word(frame, self.checksum_at())? == !checksum::finish(pseudo) && !is_right())
    }

    /// For such a frame with a partial checksum, which for TCP may be cut into segments.
    pub fn offload(self, segment_len: Option<usize>) -> Offload {
        let tcp = if self.is_ipv6 { Offload::TCP6 } else { Offload::TCP4 };
        Offload {
            flags: Offload::NEEDS_CHECKSUM,
            segmentation: segment_len.map_or(0, |_| tcp),
            headers_len: U16::new(self.payload as u16),
            segment_len: U16::new(segment_len.unwrap_or(0) as u16),
            checksum_start: U16::new(self.transport as u16),
            checksum_offset: U16::new((self.checksum_at() - self.transport) as u16),
        }
    }

    /// Writes into the IP header that the frame is `len` long.
    #[inline]
    pub fn set_len(self, frame: &mut [u8], len: usize) {
        if self.is_ipv6 {
            set_word(frame, self.ip + 4, (len - self.ip - Ipv6Header::LEN) as u16);
        } else {
            set_word(frame, self.ip + 2, (len - self.ip) as u16);
            Ipv4Header::set_checksum(&mut frame[self.ip..]);
        }
    }
}

#[inline]
pub fn word(frame: &[u8], at: usize) -> Option<u16> {
    Some(u16::from_be_bytes(*frame.get(at..)?.first_chunk()?))
}

#[inline]
pub fn set_word(frame: &mut [u8], at: usize, value: u16) {
    frame[at..at + 2].copy_from_slice(&value.to_be_bytes());
}

/// Adds the frames of a message that starts with an `Offload`.
pub fn finish_message(message: &[u8], frames: &mut Batch, pool: &mut Pool, drops: &mut Drops) {
    match Offload::read_from_prefix(message) {
        Ok((offload, frame)) => finish(offload, frame, frames, pool, drops),
        Err(_) => drops.count(BAD_HEADER, 1),
    }
}

pub fn finish(offload: Offload, frame: &[u8], frames: &mut Batch, pool: &mut Pool, drops: &mut Drops) {
    let mut add = |packet| match packet {
        Some(packet) => frames.push(packet),
        None => drops.count(reason::OVERLOAD, 1),
    };
    let is_sound = match offload.segmentation & !Offload::ECN {
        0 => complete(offload, frame, pool).map(&mut add),
        Offload::TCP4 | Offload::TCP6 => segment(offload, Ipv4Header::TCP, frame, pool, add),
        Offload::UDP => segment(offload, Ipv4Header::UDP, frame, pool, add),
        _ => None,
    };
    if is_sound.is_none() {
        drops.count(BAD_HEADER, 1);
    }
}

/// A copy with its whole checksum, if there is a buffer for one.
fn complete(offload: Offload, frame: &[u8], pool: &mut Pool) -> Option<Option<click::Packet>> {
    if offload.flags & Offload::NEEDS_CHECKSUM == 0 {
        return Some(pool.packet(frame));
    }
    let start = usize::from(offload.checksum_start.get());
    let at = start + usize::from(offload.checksum_offset.get());
    word(frame, at)?;
    Some(pool.filled(frame.len(), |copy| {
        copy.copy_from_slice(frame);
        let sum = checksum::finish(checksum::sum(&frame[start..]));
        set_word(copy, at, if at - start == 6 { checksum::for_udp(sum) } else { sum });
    }))
}

fn segment(
    offload: Offload,
    protocol: u8,
    frame: &[u8],
    pool: &mut Pool,
    mut add: impl FnMut(Option<click::Packet>),
) -> Option<()> {
    let is_partial = offload.flags & Offload::NEEDS_CHECKSUM != 0;
    let start = usize::from(offload.checksum_start.get());
    let layout = Layout::with(frame, is_partial.then_some((protocol, start)))?;
    let segment_len = usize::from(offload.segment_len.get());
    // The offsets differ for a segment inside a tunnel, whose outer headers this could not mend.
    if layout.protocol != protocol || (is_partial && layout.transport != start) || segment_len == 0 {
        return None;
    }
    let Layout { ip, transport, payload, .. } = layout;
    // With a routing header, only the kernel knows which destination counts.
    let addresses = if layout.is_ipv6 && transport > ip + Ipv6Header::LEN {
        u64::from(word(frame, layout.checksum_at())?) + u64::from(!((frame.len() - transport) as u16))
    } else {
        layout.addresses_sum(frame)
    };
    let (headers, data) = frame.split_at(payload);
    let last = data.len().div_ceil(segment_len).checked_sub(1)?;
    for (index, piece) in data.chunks(segment_len).enumerate() {
        let len = payload + piece.len();
        add(pool.filled(len, |segment| {
            segment[..payload].copy_from_slice(headers);
            segment[payload..].copy_from_slice(piece);
            if let Some(header) = Ipv4Header::view_mut(&mut segment[ip..]).filter(|_| !layout.is_ipv6) {
                header.id.set(header.id.get().wrapping_add(index as u16));
            }
            layout.set_len(segment, len);
            match TcpHeader::view_mut(&mut segment[transport..]).filter(|_| protocol == Ipv4Header::TCP) {
                Some(tcp) => {
                    tcp.sequence.set(tcp.sequence.get().wrapping_add((index * segment_len) as u32));
                    tcp.flags &= !(if index > 0 { CWR } else { 0 }
                        | if index < last { TcpHeader::FIN | TcpHeader::PSH } else { 0 });
                }
                None => set_word(segment, transport + 4, (len - transport) as u16),
            }
            set_word(segment, layout.checksum_at(), 0);
            let sum = addresses
                + (len - transport) as u64
                + checksum::sum(&segment[transport..payload])
                + checksum::sum(piece);
            let sum = checksum::finish(sum);
            set_word(
                segment,
                layout.checksum_at(),
                if protocol == Ipv4Header::UDP { checksum::for_udp(sum) } else { sum },
            );
        }));
    }
    Some(())
}
