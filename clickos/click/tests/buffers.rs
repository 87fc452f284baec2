//! Pools and packets.

use std::thread;

use click::{MAX_PACKET, Packet, Pool, Tag};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const MIB: usize = 1 << 20;

#[test]
fn a_packet_may_be_as_long_as_any_ip_datagram_in_a_frame() {
    let mut pool = Pool::new(MIB);
    assert_eq!(pool.zeroed(65_535 + 18).map(|packet| packet.len()), Some(65_553));
    assert!(pool.zeroed(MAX_PACKET + 1).is_none());
    assert_eq!(pool.refusals(), 0);
}

#[test]
fn an_exhausted_pool_refuses_until_a_buffer_comes_back() {
    let mut pool = Pool::new(MIB);
    let mut packets: Vec<_> = std::iter::from_fn(|| pool.zeroed(60)).collect();
    assert!((MIB / 400..=MIB / 320).contains(&packets.len()), "{} small frames", packets.len());
    assert_eq!((pool.refusals(), pool.in_use()), (1, packets.len()));
    pool.free(packets.pop().unwrap());
    assert!(pool.zeroed(60).is_some());
}

#[test]
fn memory_that_small_packets_have_left_serves_large_ones() {
    let mut pool = Pool::new(MIB);
    let mut small: Vec<_> = std::iter::from_fn(|| pool.packet(b"small")).collect();
    let kept = small.swap_remove(1000);
    small.into_iter().for_each(|packet| pool.free(packet));
    let large: Vec<_> = std::iter::from_fn(|| pool.packet(&[7; 1500])).collect();
    assert!(large.len() > MIB / 2200, "{} large frames", large.len());
    assert_eq!((kept.data(), pool.in_use()), (&b"small"[..], large.len() + 1));
}

#[test]
fn a_buffer_shows_nothing_of_the_packet_before() {
    let mut pool = Pool::new(MIB);
    let mut first = pool.packet(&[1; 100]).unwrap();
    assert!(pool.extend(&mut first, 64, 0));
    first.data_mut().fill(1);
    pool.free(first);
    let mut second = pool.packet(&[2]).unwrap();
    assert!(pool.extend(&mut second, 2, 2));
    assert_eq!(second.data(), [0, 0, 2, 0, 0]);
}

#[test]
fn nor_does_one_that_held_a_copy() {
    let mut pool = Pool::new(MIB);
    let mut original = pool.packet(&[1; 10]).unwrap();
    assert!(pool.extend(&mut original, 8, 0));
    original.data_mut().fill(1);
    for stripped in [0, 8] {
        original.strip(stripped);
        let copy = pool.duplicate(&original).unwrap();
        pool.free(copy);
        let mut next = pool.packet(&[2]).unwrap();
        assert!(pool.extend(&mut next, 2, 0));
        assert_eq!(next.data(), [0, 0, 2]);
    }
}

#[test]
fn a_one_way_stream_to_a_branch_uses_the_same_buffers_again() {
    let mut pool = Pool::new(2 * MIB);
    let mut branch = pool.branch(2);
    let (sender, receiver) = std::sync::mpsc::sync_channel::<Vec<_>>(1);
    let far_end = thread::spawn(move || {
        for packets in receiver {
            packets.into_iter().for_each(|packet| branch.free(packet));
            branch.share();
        }
        let mut own = branch.zeroed(1000).unwrap();
        branch.set_tag(&mut own, Tag(3));
        (branch, own)
    });
    // Thirty times as many as it could hold.
    for _ in 0..1000 {
        let mut packets: Vec<_> = (0..100).map(|_| pool.zeroed(60).unwrap()).collect();
        pool.tag_all(&mut packets, Tag(3));
        sender.send(packets).unwrap();
    }
    drop(sender);
    let (branch, own) = far_end.join().unwrap();
    pool.merge(branch);
    assert_eq!((pool.in_use(), pool.live(Tag(3))), (1, 1));
    pool.free(own);
    assert_eq!((pool.in_use(), pool.live(Tag(3))), (0, 0));
    // What the branch had, and what waits between them, can still change its size.
    let large: Vec<_> = std::iter::from_fn(|| pool.zeroed(9000)).collect();
    assert_eq!(large.len(), Pool::new(2 * MIB).capacity_for(9000));
}

#[test]
fn a_branch_outlives_its_pool() {
    let mut branch = Pool::new(MIB).branch(2);
    assert_eq!(branch.packet(b"still here").unwrap().data(), b"still here");
}

#[test]
fn a_buffer_of_another_pool_goes_home() {
    let mut home = Pool::new(MIB);
    Pool::new(0).free(home.zeroed(60).unwrap());
    home.exchange();
    assert_eq!(home.in_use(), 0);
}

#[test]
fn packets_dropped_on_many_threads_all_come_home() {
    let mut pool = Pool::new(8 * MIB);
    let shares: Vec<Vec<_>> = (0..4).map(|_| (0..2000).map(|_| pool.zeroed(60).unwrap()).collect()).collect();
    thread::scope(|scope| {
        shares.into_iter().for_each(|share| drop(scope.spawn(move || drop(share))));
        (0..100).for_each(|_| pool.exchange());
    });
    pool.exchange();
    assert_eq!(pool.in_use(), 0);
}

#[test]
fn a_packet_outlives_its_pool() {
    let packet = Pool::new(MIB).packet(b"still here").unwrap();
    assert_eq!(packet.data(), b"still here");
}

#[test]
fn a_tag_drains_when_its_last_copy_is_gone() {
    let mut pool = Pool::new(MIB);
    let mut original = pool.packet(b"x").unwrap();
    pool.set_tag(&mut original, Tag(7));
    let copy = pool.duplicate(&original).unwrap();
    assert!(pool.extend(&mut original, 500, 0));
    pool.free(original);
    assert_eq!((pool.live(Tag(7)), pool.next_drained()), (1, None));
    drop(copy);
    pool.exchange();
    assert_eq!((pool.live(Tag(7)), pool.next_drained()), (0, Some(Tag(7))));
}

#[derive(Clone, Debug)]
enum Edit {
    Strip(usize),
    Truncate(usize),
    Prepend(usize),
    Append(usize),
    Mark(usize),
    Duplicate,
}

fn edits() -> impl Strategy<Value = Edit> {
    prop_oneof![
        (0..80usize).prop_map(Edit::Strip),
        (0..3000usize).prop_map(Edit::Truncate),
        (0..300usize).prop_map(Edit::Prepend),
        (0..2000usize).prop_map(Edit::Append),
        (0..100usize).prop_map(Edit::Mark),
        Just(Edit::Duplicate),
    ]
}

/// Applies `edit` to the packet, and to a vector and an offset that stand for its data and its network header.
fn apply(edit: Edit, pool: &mut Pool, packet: &mut Packet, data: &mut Vec<u8>, mark: &mut Option<isize>) {
    match edit {
        Edit::Strip(count) => {
            packet.strip(count);
            let removed = data.drain(..count.min(data.len())).count();
            *mark = mark.map(|offset| offset - removed as isize);
        }
        Edit::Truncate(len) => {
            packet.truncate(len);
            data.truncate(len);
        }
        Edit::Prepend(count) => {
            assert!(pool.extend(packet, count, 0));
            packet.data_mut()[..count].fill(0xaa);
            data.splice(..0, vec![0xaa; count]);
            *mark = mark.map(|offset| offset + count as isize);
        }
        Edit::Append(count) => {
            assert!(pool.extend(packet, 0, count));
            packet.data_mut()[data.len()..].fill(0xbb);
            data.resize(data.len() + count, 0xbb);
        }
        Edit::Mark(offset) => {
            packet.mark_network(offset, 0);
            *mark = (offset <= data.len()).then_some(offset as isize);
        }
        Edit::Duplicate => *packet = pool.duplicate(packet).unwrap(),
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_packet_behaves_as_a_vector_does(
        mut data in prop::collection::vec(any::<u8>(), 0..200),
        edits in prop::collection::vec(edits(), 0..20),
    ) {
        let mut pool = Pool::new(8 * MIB);
        let (mut packet, mut mark) = (pool.packet(&data).unwrap(), None);
        for edit in edits {
            apply(edit, &mut pool, &mut packet, &mut data, &mut mark);
            prop_assert_eq!(packet.data(), &data[..]);
            prop_assert_eq!(packet.network_offset(), mark.filter(|&offset| offset <= data.len() as isize));
        }
        pool.free(packet);
        pool.exchange();
        prop_assert_eq!(pool.in_use(), 0);
    }
}
