//! Both ends of one area: against a queue, against a peer that writes anything, and on two threads.
#![allow(unsafe_code)]

use std::alloc::{Layout, alloc_zeroed, dealloc};
use std::collections::VecDeque;
use std::ptr::NonNull;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use click::{Pool, Tag};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use proto::message::{FromGuest, decode};
use proto::{Channel, MAX_FRAME, Nonsense, PAGE, Side, Wanted, xenstore};

const RING: usize = 1 << 16;
const BYTES: usize = PAGE + 2 * RING;
/// Where the header has each side's write and read index.
const GUEST_WRITTEN: usize = 64;
const GUEST_READ: usize = 128;
const FABRIC_WRITTEN: usize = 256;
const FABRIC_READ: usize = 320;

struct Area(NonNull<u8>);

// SAFETY: it is only a pointer to memory that is made to be shared.
unsafe impl Sync for Area {}

impl Area {
    const LAYOUT: Layout = match Layout::from_size_align(BYTES, PAGE) {
        Ok(layout) => layout,
        Err(_) => panic!(),
    };

    /// Both rings are empty, with all indices at `index`.
    fn new(index: u32) -> Self {
        // SAFETY: the size is not zero.
        let area = Self(NonNull::new(unsafe { alloc_zeroed(Self::LAYOUT) }).unwrap());
        for place in [GUEST_WRITTEN, GUEST_READ, FABRIC_WRITTEN, FABRIC_READ] {
            area.write(place, &index.to_ne_bytes());
        }
        area
    }

    fn end(&self, side: Side) -> Channel {
        // SAFETY: each test drops its channels before the area.
        unsafe { Channel::new(self.0, RING, side) }
    }

    fn write(&self, place: usize, bytes: &[u8]) {
        assert!(place + bytes.len() <= BYTES);
        // SAFETY: that is within the area.
        unsafe { self.0.add(place).as_ptr().copy_from(bytes.as_ptr(), bytes.len()) }
    }
}

impl Drop for Area {
    fn drop(&mut self) {
        // SAFETY: it was allocated so.
        unsafe { dealloc(self.0.as_ptr(), Self::LAYOUT) }
    }
}

#[derive(Clone, Debug, PartialEq)]
enum Item {
    Frame { port: usize, tag: u16, due: u64, is_credited: bool, data: Vec<u8> },
    Message(Vec<u8>),
}

fn pattern(len: usize, seed: u64) -> Vec<u8> {
    (0..len).map(|index| (index as u64 * 31 + seed % 251) as u8).collect()
}

fn item() -> impl Strategy<Value = Item> {
    let len = prop_oneof![0..100usize, 0..=MAX_FRAME];
    let frame = (0..65_536usize, any::<u16>(), any::<u64>(), any::<bool>(), len).prop_map(
        |(port, tag, due, is_credited, len)| Item::Frame {
            port,
            tag,
            due,
            is_credited,
            data: pattern(len, due),
        },
    );
    prop_oneof![9 => frame, 1 => (1..3 * RING).prop_map(|len| Item::Message(pattern(len, 7)))]
}

fn drain(channel: &mut Channel, pool: &mut Pool, taken: &mut VecDeque<Item>) -> Result<(), Nonsense> {
    channel.refresh()?;
    while let Some(next) = channel.peek()? {
        if next.is_frame() {
            let frame = channel.take_frame(next, pool).unwrap();
            let (port, is_credited, data) = (next.port(), next.is_credited(), frame.data().to_vec());
            taken.push_back(Item::Frame { port, tag: frame.tag().0, due: frame.due(), is_credited, data });
            pool.free(frame);
        } else {
            taken.extend(channel.take_piece(next)?.map(Item::Message));
        }
    }
    Ok(())
}

/// Calls `make_room` whenever the ring is full.
fn send(channel: &mut Channel, pool: &mut Pool, item: &Item, mut make_room: impl FnMut(&mut Channel)) {
    match item {
        Item::Frame { port, tag, due, is_credited, data } => {
            let mut frame = pool.packet(data).unwrap();
            frame.set_due(*due);
            pool.set_tag(&mut frame, Tag(*tag));
            while !channel.send_frame(*port, &frame, *is_credited).unwrap() {
                make_room(channel);
            }
            pool.free(frame);
        }
        Item::Message(bytes) => {
            let mut sent = channel.send_message(bytes).unwrap();
            while sent < bytes.len() {
                make_room(channel);
                sent += channel.send_message(&bytes[sent..]).unwrap();
            }
        }
    }
}

proptest! {
    #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn all_that_is_sent_arrives_in_order_also_when_the_indices_wrap(items in vec(item(), 0..60), back in 0..8192u32) {
        let area = Area::new((back * 16).wrapping_neg());
        let (mut guest, mut fabric) = (area.end(Side::Guest), area.end(Side::Fabric));
        let (mut ours, mut theirs, mut taken) = (Pool::new(1 << 20), Pool::new(1 << 20), VecDeque::new());
        let mut pass = |guest: &mut Channel| {
            let _ = guest.publish();
            drain(&mut fabric, &mut theirs, &mut taken).unwrap();
            let _ = fabric.publish();
        };
        items.iter().for_each(|item| send(&mut guest, &mut ours, item, &mut pass));
        pass(&mut guest);
        prop_assert_eq!(taken, items);
    }

    #[test]
    fn whatever_a_guest_writes_the_fabric_takes_at_most_a_ring_at_a_time(
        items in vec(item(), 0..6),
        damage in vec((prop_oneof![0..512usize, PAGE..PAGE + 256, 0..BYTES - 8], vec(any::<u8>(), 1..8)), 1..12),
    ) {
        let area = Area::new(0);
        let (mut guest, mut fabric) = (area.end(Side::Guest), area.end(Side::Fabric));
        let (mut pool, mut taken) = (Pool::new(1 << 20), VecDeque::new());
        for item in items.iter().filter(|item| matches!(item, Item::Frame { .. })) {
            send(&mut guest, &mut pool, item, |_| unreachable!());
        }
        let _ = guest.publish();
        damage.iter().for_each(|(place, bytes)| area.write(*place, bytes));
        let _ = drain(&mut fabric, &mut pool, &mut taken);
        let _ = (fabric.send_message(&[0; 2 * RING]), fabric.publish(), fabric.header().console.text());
        let size = |item: &Item| match item { Item::Frame { data, .. } | Item::Message(data) => 16 + data.len() };
        prop_assert!(taken.iter().map(size).sum::<usize>() <= RING);
        prop_assert_eq!(pool.in_use(), 0);
    }

    #[test]
    fn any_bytes_decode_or_are_refused(bytes in vec(prop_oneof![0..4u8, any::<u8>()], 0..40)) {
        if let Ok(message) = decode::<FromGuest>(&bytes) {
            prop_assert!(proto::message::encode(&message).len() <= bytes.len());
        }
    }

    #[test]
    fn xenstore_s_messages_are_found_however_they_are_cut(paths in vec("[a-z/]{1,30}", 0..5), step in 1..50usize) {
        let stream: Vec<_> = paths.iter().flat_map(|path| xenstore::request(xenstore::READ, path, b"")).collect();
        let (mut received, mut found) = (Vec::new(), Vec::new());
        for piece in stream.chunks(step) {
            received.extend(piece);
            while let Some((_, payload)) = xenstore::take_message(&mut received) {
                found.extend(xenstore::fields(&payload).map(String::from));
            }
        }
        prop_assert_eq!(found, paths);
    }
}

#[test]
fn each_kind_of_nonsense_is_named() {
    let label = |len: u16, flags: u16| [len.to_ne_bytes(), flags.to_ne_bytes()].concat();
    for (written, read, first, cause) in [
        (RING as u32 + 16, 0, label(0, 0), "its write index is out of range"),
        (u32::MAX, 0, label(0, 0), "its write index is out of range"),
        (0, 16u32, label(0, 0), "its read index is out of range"),
        (8, 0, label(0, 0), "a record runs past its write index"),
        (64, 0, label(49, 0), "a record runs past its write index"),
        (16_000, 0, label(MAX_FRAME as u16 + 1, 0), "a record is too long"),
        (64, 0, label(0, 16), "a record has unknown flags"),
    ] {
        let area = Area::new(0);
        let mut fabric = area.end(Side::Fabric);
        area.write(GUEST_WRITTEN, &written.to_ne_bytes());
        area.write(GUEST_READ, &read.to_ne_bytes());
        area.write(PAGE, &first);
        assert_eq!(drain(&mut fabric, &mut Pool::new(1 << 20), &mut VecDeque::new()), Err(Nonsense(cause)));
    }
}

#[test]
fn only_a_sleeper_is_woken_and_only_once_and_for_what_it_wants() {
    let area = Area::new(0);
    let (mut guest, mut fabric) = (area.end(Side::Guest), area.end(Side::Fabric));
    let tell = |channel: &mut Channel| channel.send_message(b"x") == Ok(1) && channel.publish();
    assert!(!tell(&mut guest));
    assert!(!fabric.may_sleep(Wanted::Records));
    drain(&mut fabric, &mut Pool::new(0), &mut VecDeque::new()).unwrap();
    assert!(fabric.may_sleep(Wanted::Room));
    assert!(!tell(&mut guest));
    drain(&mut fabric, &mut Pool::new(0), &mut VecDeque::new()).unwrap();
    assert!(fabric.may_sleep(Wanted::Records));
    assert!(tell(&mut guest));
    assert!(!tell(&mut guest));
}

#[test]
fn a_peer_that_is_awake_need_not_wait_for_the_end_of_a_long_batch() {
    let (area, mut pool) = (Area::new(0), Pool::new(1 << 20));
    let (mut guest, mut fabric) = (area.end(Side::Guest), area.end(Side::Fabric));
    // With its label it takes 1 KiB, and an eighth of the ring holds eight.
    let frame = pool.zeroed(1008).unwrap();
    let mut fill = |most| (0..most).take_while(|_| guest.send_frame(0, &frame, false).unwrap()).count();
    let mut taken = VecDeque::new();
    assert_eq!(fill(20), 20);
    fabric.refresh().unwrap();
    while let Some(next) = fabric.peek().unwrap() {
        taken.push_back(fabric.take_frame(next, &mut pool).unwrap());
    }
    assert_eq!(taken.len(), 16);
    assert_eq!(fill(100), 64 - 4);
    taken.into_iter().chain([frame]).for_each(|frame| pool.free(frame));
}

#[test]
fn two_threads_that_sleep_whenever_they_may_miss_no_doorbell() {
    const COUNT: u64 = 100_000;
    let area = &Area::new(0);
    let frame = |due| Item::Frame {
        port: 0,
        tag: 0,
        due,
        is_credited: false,
        data: pattern(due as usize % 3000, due),
    };
    let sleep = |channel: &mut Channel, wanted, ring: &mpsc::Sender<()>, bell: &mpsc::Receiver<()>| {
        if channel.publish() {
            let _ = ring.send(());
        }
        if channel.may_sleep(wanted) {
            bell.recv_timeout(Duration::from_secs(60)).expect("a doorbell was missed");
        }
    };
    let ((ring_guest, guest_bell), (ring_fabric, fabric_bell)) = (mpsc::channel(), mpsc::channel());
    thread::scope(|scope| {
        let ring_fabric = &ring_fabric;
        scope.spawn(move || {
            let (mut guest, mut pool) = (area.end(Side::Guest), Pool::new(1 << 20));
            for number in 0..COUNT {
                send(&mut guest, &mut pool, &frame(number), |guest| {
                    sleep(guest, Wanted::Room, ring_fabric, &guest_bell)
                });
                if (number % 97 == 0 || number == COUNT - 1) && guest.publish() {
                    ring_fabric.send(()).unwrap();
                }
            }
        });
        let (mut fabric, mut pool, mut taken) = (area.end(Side::Fabric), Pool::new(1 << 20), VecDeque::new());
        for number in 0..COUNT {
            while taken.is_empty() {
                sleep(&mut fabric, Wanted::Records, &ring_guest, &fabric_bell);
                drain(&mut fabric, &mut pool, &mut taken).unwrap();
            }
            assert_eq!(taken.pop_front(), Some(frame(number)));
        }
    });
}

#[test]
fn a_console_keeps_its_last_whole_lines_and_cannot_command_a_terminal() {
    let area = Area::new(0);
    let guest = area.end(Side::Guest);
    (0..1000).for_each(|number| guest.header().console.append(&format!("line {number}\n")));
    guest.header().console.append("\x1b[2Jend\n");
    let text = area.end(Side::Fabric).header().console.text();
    assert!(text.starts_with("line ") && text.ends_with("line 999\n\u{fffd}[2Jend\n") && text.len() > 2000);
}
