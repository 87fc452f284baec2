//! Joins consecutive TCP segments into one message for a kernel, as a network card does.
//!
//! The kernel trusts a joined message, so only segments with right checksums are joined. Any other frame goes by itself,
//! for the kernel to judge.

use std::io::IoSlice;

use click::Packet;
use elements::headers::{EthernetHeader, Ipv4Header, TcpHeader, View, checksum};
use elements::ip6::header::Ipv6Header;
use zerocopy::IntoBytes;

use super::offload::{Layout, Offload, set_word, word};

const MAX_SEGMENTS: usize = 64;
const MAX_HEADERS: usize = EthernetHeader::LEN + Ipv6Header::LEN + 60;

/// What one system call is to write: an `Offload` and a frame.
pub struct Message<'a> {
    head: [u8; Offload::LEN + MAX_HEADERS],
    /// How much of each frame the head stands for.
    headers_len: usize,
    pub frames: &'a [Packet],
}

impl Message<'_> {
    pub fn pieces(&self) -> impl Iterator<Item = IoSlice<'_>> {
        let data = self.frames.iter().map(|frame| &frame.data()[self.headers_len..]);
        [&self.head[..Offload::LEN + self.headers_len]].into_iter().chain(data).map(IoSlice::new)
    }
}

pub fn messages(mut frames: &[Packet]) -> impl Iterator<Item = Message<'_>> {
    std::iter::from_fn(move || {
        let alone = Message { head: [0; _], headers_len: 0, frames: frames.get(..1)? };
        let message = join(frames).unwrap_or(alone);
        frames = &frames[message.frames.len()..];
        Some(message)
    })
}

/// The layout of a frame that holds nothing but a plain TCP segment with data.
#[inline]
fn joinable(frame: &[u8]) -> Option<Layout> {
    let layout = Layout::of(frame)
        .filter(|layout| layout.ip == EthernetHeader::LEN && layout.protocol == Ipv4Header::TCP)?;
    let (len_at, header_len, uncounted) =
        if layout.is_ipv6 { (4, Ipv6Header::LEN, Ipv6Header::LEN) } else { (2, Ipv4Header::LEN, 0) };
    let is_whole = layout.ip + uncounted + usize::from(word(frame, layout.ip + len_at)?) == frame.len();
    let is_plain = frame[layout.transport + 13] & !TcpHeader::PSH == TcpHeader::ACK
        && layout.transport == layout.ip + header_len;
    (is_whole && is_plain && layout.payload < frame.len()).then_some(layout)
}

#[inline]
fn is_sound(frame: &[u8], layout: Layout) -> bool {
    let segment = &frame[layout.transport..];
    (layout.is_ipv6 || checksum::is_right(&frame[layout.ip..layout.transport]))
        && checksum::finish(layout.addresses_sum(frame) + segment.len() as u64 + checksum::sum(segment)) == 0
}

/// Whether `next` is what cutting a joined message would give after `previous`.
#[inline]
fn follows(
    previous: &[u8],
    next: &[u8],
    Layout { ip, transport, payload, is_ipv6, .. }: Layout,
) -> Option<bool> {
    let agree = |range: std::ops::Range<usize>| previous[range.clone()] == next[range];
    let is_same_ip = if is_ipv6 {
        agree(0..ip + 4) && agree(ip + 6..transport + 4)
    } else {
        // The id of a packet that cannot be fragmented means nothing (RFC 6864).
        let has_next_id = word(next, ip + 6)? & Ipv4Header::DONT_FRAGMENT != 0
            || word(next, ip + 4)? == word(previous, ip + 4)?.wrapping_add(1);
        agree(0..ip + 2) && agree(ip + 6..ip + 10) && agree(ip + 12..transport + 4) && has_next_id
    };
    let (earlier, later) = (TcpHeader::view(&previous[transport..])?, TcpHeader::view(&next[transport..])?);
    let is_next =
        later.sequence.get() == earlier.sequence.get().wrapping_add((previous.len() - payload) as u32);
    let is_same_tcp = (earlier.acknowledgment, earlier.window) == (later.acknowledgment, later.window)
        && agree(transport + 18..payload);
    Some(is_same_ip && is_next && is_same_tcp && earlier.flags & TcpHeader::PSH == 0)
}

fn join(frames: &[Packet]) -> Option<Message<'_>> {
    let first = frames[0].data();
    let layout = joinable(first)?;
    let most = (usize::from(u16::MAX) - layout.payload) / (first.len() - layout.payload);
    let pairs = frames
        .windows(2)
        .take(most.min(MAX_SEGMENTS).saturating_sub(1))
        .map(|pair| (pair[0].data(), pair[1].data()));
    let more = pairs.take_while(|&(previous, next)| {
        previous.len() == first.len()
            && next.len() <= first.len()
            && joinable(next) == Some(layout)
            && follows(previous, next, layout) == Some(true)
            && is_sound(next, layout)
    });
    let frames =
        Some(&frames[..=more.count()]).filter(|frames| frames.len() > 1 && is_sound(first, layout))?;
    let last = frames[frames.len() - 1].data();
    let segment_len = first.len() - layout.payload;
    let len = (frames.len() - 1) * segment_len + last.len();

    let mut head = [0; _];
    let (offload, headers) = head.split_at_mut(Offload::LEN);
    offload.copy_from_slice(layout.offload(Some(segment_len)).as_bytes());
    headers[..layout.payload].copy_from_slice(&first[..layout.payload]);
    headers[layout.transport + 13] = last[layout.transport + 13];
    layout.set_len(headers, len);
    set_word(
        headers,
        layout.checksum_at(),
        !checksum::finish(layout.addresses_sum(first) + (len - layout.transport) as u64),
    );
    Some(Message { head, headers_len: layout.payload, frames })
}

#[cfg(test)]
mod tests {
    use click::{Batch, Pool};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::super::offload::{finish, finish_message};
    use super::*;
    use crate::worker::Drops;

    /// With an option, a PSH, and a checksum that is yet to be made.
    fn long_segment(is_ipv6: bool, data: &[u8]) -> Vec<u8> {
        let (ethertype, ip) = if is_ipv6 {
            ([0x86, 0xdd], Ipv6Header::new(6, [1; 16].into(), [2; 16].into(), 9, 0).as_bytes().to_vec())
        } else {
            ([8, 0], Ipv4Header::new(6, [1; 4].into(), [2; 4].into(), 9, 0).as_bytes().to_vec())
        };
        let tcp = [0, 1, 0, 2, 255, 255, 255, 0, 0, 0, 0, 7, 0x60, 0x18, 9, 9, 0, 0, 0, 0, 1, 1, 1, 1];
        [&[2; 12][..], &ethertype, &ip, &tcp, data].concat()
    }

    fn cut(frame: &[u8], segment_len: usize, pool: &mut Pool) -> Batch {
        let mut frames = Batch::default();
        finish(
            Layout::of(frame).unwrap().offload(Some(segment_len)),
            frame,
            &mut frames,
            pool,
            &mut Drops::default(),
        );
        frames
    }

    /// By RFC 1071's definition, word by word.
    fn has_right_checksum(frame: &[u8], layout: Layout) -> bool {
        let addresses = &frame[layout.transport - if layout.is_ipv6 { 32 } else { 8 }..];
        let words = addresses
            .chunks(2)
            .map(|pair| usize::from(pair[0]) << 8 | usize::from(*pair.get(1).unwrap_or(&0)));
        (words.sum::<usize>() + 6 + frame.len() - layout.transport).is_multiple_of(0xffff)
    }

    fn bytes(frames: &[Packet]) -> Vec<Vec<u8>> {
        frames.iter().map(|frame| frame.data().to_vec()).collect()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn segments_hold_the_data_and_join_again(is_ipv6: bool, data in prop::collection::vec(any::<u8>(), 1..6000), segment_len in 100..1500usize) {
            let mut pool = Pool::new(1 << 24);
            let frames = cut(&long_segment(is_ipv6, &data), segment_len, &mut pool);
            let layout = Layout::of(frames[0].data()).unwrap();
            for (index, (frame, piece)) in frames.iter().zip(data.chunks(segment_len)).enumerate() {
                let tcp = TcpHeader::view(&frame.data()[layout.transport..]).unwrap();
                prop_assert_eq!(&frame.data()[layout.payload..], piece);
                prop_assert_eq!(tcp.sequence.get(), 0xffff_ff00u32.wrapping_add((index * segment_len) as u32));
                prop_assert_eq!(tcp.flags & TcpHeader::PSH != 0, index == frames.len() - 1);
                prop_assert!(has_right_checksum(frame.data(), layout));
            }
            prop_assert_eq!((frames.len(), messages(&frames).count()), (data.len().div_ceil(segment_len), 1));
        }

        #[test]
        fn joining_neither_hides_damage_nor_changes_a_frame(is_ipv6: bool, lost in 0..9usize, victim in 0..8usize, bit in 0..1200usize) {
            let mut pool = Pool::new(1 << 24);
            let mut frames = cut(&long_segment(is_ipv6, &[7; 900]), 100, &mut pool);
            let mut numbers = 0..;
            frames.extract(|_| numbers.next() == Some(lost)).for_each(drop);
            frames[victim].data_mut()[bit / 8] ^= 1 << (bit % 8);
            let mut again = Batch::default();
            for message in messages(&frames) {
                let written: Vec<u8> = message.pieces().flat_map(|piece| piece.to_vec()).collect();
                finish_message(&written, &mut again, &mut pool, &mut Drops::default());
            }
            prop_assert_eq!(bytes(&again), bytes(&frames));
        }

        #[test]
        fn any_offload_gives_frames_or_a_drop(is_ipv6: bool, flags in 0..2u8, kind in 0..7u8, numbers: [u8; 4], len in 0..200usize, change: (u8, u8)) {
            let mut frame = long_segment(is_ipv6, &[0; 200]);
            frame[usize::from(change.0) % 80] = change.1;
            let header = [flags, kind].into_iter().chain(numbers.into_iter().flat_map(|number| u16::from(number % 80).to_ne_bytes()));
            let (mut pool, mut frames, mut drops) = (Pool::new(1 << 24), Batch::default(), Drops::default());
            finish_message(&header.chain(frame[..len].iter().copied()).collect::<Vec<_>>(), &mut frames, &mut pool, &mut drops);
            prop_assert_ne!(frames.is_empty(), drops.0.is_empty());
            finish(Offload::guess(&frame[..len], 68), &frame[..len], &mut frames, &mut pool, &mut drops);
        }
    }
}
