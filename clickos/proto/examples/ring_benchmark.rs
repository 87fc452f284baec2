//! `ring_benchmark SIZE MEBIBYTES`: one process sends frames of that size to another, through the rings of a guest with
//! that much memory. It prints the frames a second, and then the rate of one plain copy a frame.
//!
//! As between a guest and the fabric, frames are copied from one pool into the ring and from there into another, and
//! a side sleeps when it has polled for a while. A futex stands for the event channel.
#![allow(unsafe_code)]

use std::hint::{black_box, spin_loop};
use std::os::fd::{AsFd, BorrowedFd};
use std::process::Command;
use std::ptr::{NonNull, null_mut};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};
use std::{env, io};

use click::{Batch, MAX_BATCH, Pool};
use elements::headers::FCS;
use proto::{Channel, PAGE, Side, Wanted};
use rustix::fs::{MemfdFlags, ftruncate, memfd_create};
use rustix::mm::{MapFlags, ProtFlags, mmap};
use rustix::thread::futex;

const DURATION: Duration = Duration::from_secs(1);
const SPIN: Duration = Duration::from_micros(20);

struct End {
    channel: Channel,
    own_bell: &'static AtomicU32,
    other_bell: &'static AtomicU32,
}

impl End {
    /// The doorbells are in a page after the area.
    fn new(file: BorrowedFd, memory: usize, side: Side) -> Self {
        let (bytes, access) = (proto::area_pages(memory) * PAGE, ProtFlags::READ | ProtFlags::WRITE);
        // SAFETY: the file has that length, the mapping is never removed, and the doorbells are atomic.
        unsafe {
            let area = mmap(null_mut(), bytes + PAGE, access, MapFlags::SHARED, file, 0).unwrap();
            let area = NonNull::new(area.cast::<u8>()).unwrap();
            let bell = |side: usize| area.add(bytes + 64 * side).cast().as_ref();
            let channel = Channel::new(area, proto::ring_bytes(memory), side);
            Self { channel, own_bell: bell(side as usize), other_bell: bell(1 - side as usize) }
        }
    }

    fn publish(&mut self) {
        if self.channel.publish() {
            self.other_bell.store(1, SeqCst);
            futex::wake(self.other_bell, futex::Flags::empty(), 1).unwrap();
        }
    }

    fn wait(&mut self, wanted: Wanted) {
        self.publish();
        let began = Instant::now();
        while !self.channel.has_news(wanted) && began.elapsed() < SPIN {
            spin_loop();
        }
        if !self.channel.has_news(wanted) {
            self.own_bell.store(0, SeqCst);
            if self.channel.may_sleep(wanted) {
                let patience = futex::Timespec { tv_sec: 5, tv_nsec: 0 };
                let woken = futex::wait(self.own_bell, futex::Flags::empty(), 0, Some(&patience));
                assert_ne!(woken, Err(rustix::io::Errno::TIMEDOUT), "the other process has gone");
            }
            self.channel.stay_awake();
        }
    }
}

/// Each frame has its number as its due time. A message ends them.
fn send(mut end: End, len: usize) {
    let mut pool = Pool::new(1 << 20);
    let mut batch = Batch::default();
    batch.extend((0..MAX_BATCH).map(|_| pool.zeroed(len).unwrap()));
    let (began, mut number) = (Instant::now(), 0);
    while began.elapsed() < DURATION {
        for frame in batch.iter_mut() {
            frame.set_due(number);
            number += 1;
            while !end.channel.send_frame(0, frame, false).unwrap() {
                end.wait(Wanted::Room);
            }
        }
        end.publish();
    }
    while end.channel.send_message(b"end").unwrap() == 0 {
        end.wait(Wanted::Room);
    }
    end.publish();
    pool.free_batch(&mut batch);
}

fn receive(mut end: End, len: usize) -> f64 {
    let mut pool = Pool::new(16 << 20);
    let mut batch = Batch::default();
    let (mut began, mut count) = (None, 0);
    loop {
        end.wait(Wanted::Records);
        end.channel.refresh().unwrap();
        while let Some(next) = end.channel.peek().unwrap() {
            let began = began.get_or_insert_with(Instant::now);
            if !next.is_frame() {
                return count as f64 / began.elapsed().as_secs_f64();
            }
            let frame = end.channel.take_frame(next, &mut pool).unwrap();
            assert_eq!((frame.due(), frame.len()), (count, len));
            count += 1;
            batch.push(frame);
        }
        pool.free_batch(&mut batch);
    }
}

fn copy_rate(len: usize) -> f64 {
    let (from, mut to) = (vec![vec![1u8; len]; MAX_BATCH], vec![vec![0u8; len]; MAX_BATCH]);
    let (began, mut count) = (Instant::now(), 0);
    while began.elapsed() < DURATION / 4 {
        to.iter_mut().zip(&from).for_each(|(to, from)| black_box(to).copy_from_slice(from));
        count += MAX_BATCH;
    }
    count as f64 / began.elapsed().as_secs_f64()
}

fn main() -> io::Result<()> {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let number = |index: usize| arguments[index].parse::<usize>().unwrap();
    let (len, memory) = (number(0) - FCS, number(1) << 20);
    if arguments.len() > 2 {
        send(End::new(io::stdin().as_fd(), memory, Side::Guest), len);
        return Ok(());
    }
    let file = memfd_create("rings", MemfdFlags::CLOEXEC)?;
    ftruncate(&file, ((proto::area_pages(memory) + 1) * PAGE) as u64)?;
    let end = End::new(file.as_fd(), memory, Side::Fabric);
    let mut sender = Command::new(env::current_exe()?).args(&arguments).arg("send").stdin(file).spawn()?;
    let rate = receive(end, len);
    assert!(sender.wait()?.success());
    println!("{rate} {}", copy_rate(len));
    Ok(())
}
