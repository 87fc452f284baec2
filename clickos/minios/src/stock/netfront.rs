//! The front end of Xen's stock network device, as `io/netif.h` describes it.
//!
//! Frames are copied through pages that are granted once. It offers no offload, so every frame arrives in one piece and
//! with its checksums.
#![allow(unsafe_code)]

use alloc::format;
use alloc::string::ToString;
use alloc::vec::Vec;
use core::ptr::{NonNull, copy_nonoverlapping};
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use core::sync::atomic::fence;

use click::{Batch, MILLISECOND, Mac, Nanos, Pool, Prefix};
use proto::PAGE;

use crate::xen::abi::{NET_RING_SLOTS, NetRing, RxSlot, TxSlot, XENBUS_CONNECTED};
use crate::xen::grants::Grants;
use crate::xen::store::Store;
use crate::xen::{self, call, console};

/// A frame to send takes half a page. The back end fills a received one from the start of a whole page.
const TX_BYTES: usize = PAGE / 2;
pub const BYTES_PER_SLOT: usize = PAGE + TX_BYTES;
/// The back end shuts a device that sends less than an Ethernet header.
const MIN_FRAME: usize = 14;
/// How long the back end may take to make room. After that, frames are dropped until it has.
const PATIENCE: Nanos = 500 * MILLISECOND;

struct Half<Slot: 'static> {
    ring: &'static NetRing<Slot>,
    ring_reference: u32,
    buffers: NonNull<u8>,
    first_reference: u32,
    requested: u32,
    answered: u32,
}

impl<Slot> Half<Slot> {
    fn new(grants: &mut Grants, backend: u16, pages: usize) -> Self {
        let (page, ring_reference) = grants.share(1, backend);
        // SAFETY: the page is new and is never freed. A ring fits it, is valid as zeros, and is all atomic.
        let ring: &NetRing<Slot> = unsafe { page.cast().as_ref() };
        ring.req_event.store(1, Relaxed);
        ring.rsp_event.store(1, Relaxed);
        let (buffers, first_reference) = grants.share(pages, backend);
        Self { ring, ring_reference, buffers, first_reference, requested: 0, answered: 0 }
    }

    fn next_request(&mut self) -> &'static Slot {
        let slot = &self.ring.ring[self.requested as usize % NET_RING_SLOTS];
        self.requested = self.requested.wrapping_add(1);
        slot
    }

    fn has_response(&self) -> bool {
        self.ring.rsp_prod.load(Acquire) != self.answered
    }

    fn next_response(&mut self) -> Option<&'static Slot> {
        let slot = self.has_response().then(|| &self.ring.ring[self.answered as usize % NET_RING_SLOTS])?;
        self.answered = self.answered.wrapping_add(1);
        Some(slot)
    }

    fn publish(&self, port: u32) {
        let before = self.ring.req_prod.load(Relaxed);
        self.ring.req_prod.store(self.requested, Release);
        fence(SeqCst);
        if self.requested.wrapping_sub(self.ring.req_event.load(Relaxed))
            < self.requested.wrapping_sub(before)
        {
            call::notify(port);
        }
    }

    /// Asks for an event at the next response. If this is false, that is already there.
    fn may_sleep(&self) -> bool {
        self.ring.rsp_event.store(self.answered.wrapping_add(1), Relaxed);
        fence(SeqCst);
        !self.has_response()
    }
}

pub struct Netfront {
    number: usize,
    pub mac: Mac,
    /// From the `ip` key of its `vif`.
    pub addresses: Vec<Prefix>,
    pub port: u32,
    slots: usize,
    tx: Half<TxSlot>,
    rx: Half<RxSlot>,
    /// The buffers for sending that the back end does not hold.
    idle: Vec<u16>,
    is_stalled: bool,
    dropped: u64,
}

impl Netfront {
    /// Connects `device/vif/NUMBER`, with buffers for `slots` frames each way: an even number, at most a ring's.
    pub fn connect(store: &mut Store, grants: &mut Grants, number: usize, slots: usize) -> Option<Self> {
        let path = |key: &str| format!("device/vif/{number}/{key}");
        let backend = store.read(&path("backend-id"))?.parse().ok()?;
        let ip_path = store.read(&path("backend"))? + "/ip";
        let address = |text: &str| Prefix::parse(text).or_else(|| text.parse().ok().map(Prefix::host));
        let mut device = Self {
            addresses: store
                .read(&ip_path)
                .unwrap_or_default()
                .split_whitespace()
                .filter_map(address)
                .collect(),
            number,
            mac: Mac(click::value::ethernet(&store.read(&path("mac"))?)?),
            port: call::open_port(backend),
            slots,
            tx: Half::new(grants, backend, slots * TX_BYTES / PAGE),
            rx: Half::new(grants, backend, slots),
            idle: (0..slots as u16).collect(),
            is_stalled: false,
            dropped: 0,
        };
        (0..slots).for_each(|buffer| device.offer(buffer));
        device.rx.publish(device.port);
        let keys = [
            ("tx-ring-ref", device.tx.ring_reference),
            ("rx-ring-ref", device.rx.ring_reference),
            ("event-channel", device.port),
            ("request-rx-copy", 1),
            ("feature-rx-notify", 1),
            ("feature-no-csum-offload", 1),
            // The back end reads the others when it sees this.
            ("state", XENBUS_CONNECTED),
        ];
        keys.iter().all(|(key, value)| store.write(&path(key), &value.to_string())).then_some(device)
    }

    fn offer(&mut self, buffer: usize) {
        let slot = self.rx.next_request();
        slot.id.store(buffer as u16, Relaxed);
        slot.gref.store(self.rx.first_reference + buffer as u32, Relaxed);
    }

    /// Adds at most one ring of frames to `batch`.
    pub fn receive(&mut self, batch: &mut Batch, pool: &mut Pool, now: Nanos) {
        let before = self.rx.answered;
        for _ in 0..self.slots {
            let Some(slot) = self.rx.next_response() else { break };
            let buffer = usize::from(slot.id.load(Relaxed)) % self.slots;
            let (offset, len) =
                (usize::from(slot.offset.load(Relaxed)), slot.gref.load(Relaxed) as usize >> 16);
            // A negative status is longer than a page.
            let frame = (offset + len <= PAGE).then(|| {
                // SAFETY: the bytes lie within the buffer's page, which the back end has given back.
                pool.filled(len, |bytes| unsafe {
                    copy_nonoverlapping(
                        self.rx.buffers.add(buffer * PAGE + offset).as_ptr(),
                        bytes.as_mut_ptr(),
                        len,
                    )
                })
            });
            match frame.flatten() {
                Some(mut frame) => {
                    frame.set_due(now);
                    batch.push(frame);
                }
                None => self.count_drop("one could not be received"),
            }
            self.offer(buffer);
        }
        if self.rx.answered != before {
            self.rx.publish(self.port);
        }
    }

    pub fn may_sleep(&self) -> bool {
        self.rx.may_sleep()
    }

    /// How many frames can be sent without waiting.
    pub fn room(&mut self) -> usize {
        while let Some(slot) = self.tx.next_response() {
            self.idle.push(slot.gref.load(Relaxed) as u16 % self.slots as u16);
        }
        self.idle.len()
    }

    pub fn send(&mut self, batch: &Batch) {
        for frame in batch.iter() {
            if !(MIN_FRAME..=TX_BYTES).contains(&frame.len()) {
                self.count_drop("one was too short or too long to send");
                continue;
            }
            let Some(buffer) = self.idle.pop().or_else(|| self.await_buffer()) else {
                self.count_drop("dom0 takes none");
                continue;
            };
            let start = usize::from(buffer) * TX_BYTES;
            // SAFETY: the frame fits the buffer, which the back end has given back.
            unsafe {
                copy_nonoverlapping(frame.data().as_ptr(), self.tx.buffers.add(start).as_ptr(), frame.len())
            };
            let slot = self.tx.next_request();
            slot.gref.store(self.tx.first_reference + (start / PAGE) as u32, Relaxed);
            slot.offset.store((start % PAGE) as u16, Relaxed);
            slot.flags.store(0, Relaxed);
            slot.id.store(buffer, Relaxed);
            slot.size.store(frame.len() as u16, Relaxed);
        }
        self.tx.publish(self.port);
    }

    fn await_buffer(&mut self) -> Option<u16> {
        self.tx.publish(self.port);
        let deadline = xen::system_time() + PATIENCE;
        while self.room() == 0 && !self.is_stalled && xen::system_time() < deadline {
            xen::clear(self.port);
            if self.tx.may_sleep() {
                xen::wait(&[self.port], Some(PATIENCE));
            }
        }
        self.is_stalled = self.idle.is_empty();
        self.idle.pop()
    }

    /// It says so at each power of two, so that a flood of drops is not a flood on the console.
    #[cold]
    fn count_drop(&mut self, cause: &str) {
        self.dropped += 1;
        if self.dropped.is_power_of_two() {
            console::say(format_args!(
                "vif {}: {} frames dropped so far; {cause}",
                self.number, self.dropped
            ));
        }
    }
}
