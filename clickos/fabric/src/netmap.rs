//! A port of the real netmap module: on a VALE switch, a pipe or a network card. See netmap(4), API 14.
#![allow(unsafe_code)]

use std::io;
use std::ptr::{NonNull, copy_nonoverlapping};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use click::{Batch, Pool};

use crate::device::{Device, Mapping};

const API: u16 = 14;
const REGISTER: u16 = 1;
const ALL_RINGS: u32 = 1;
const EXCLUSIVE: u64 = 0x800;
const NO_TX_POLL: u64 = 0x2_0000;
const MORE_FRAGMENTS: u16 = 0x20;

/// `NIOCCTRL` and `NIOCTXSYNC`.
const CONTROL: u32 = 0xc000_6997 | (size_of::<RequestHeader>() as u32) << 16;
const TX_SYNC: u32 = 0x6994;

#[repr(C)]
struct RequestHeader {
    version: u16,
    kind: u16,
    reserved: u32,
    name: [u8; 64],
    options: u64,
    body: u64,
}

#[derive(Default)]
#[repr(C)]
struct Registration {
    offset: u64,
    memory_bytes: u64,
    slots: [u32; 2],
    tx_rings: u16,
    rx_rings: u16,
    host_rings: [u16; 2],
    memory_id: u16,
    ring_id: u16,
    mode: u32,
    extra_buffers: u32,
    flags: u64,
}

/// The offsets of the rings follow: for sending, for sending to the host, and for receiving.
#[repr(C, align(8))]
struct Interface {
    name_version_flags: [u32; 6],
    tx_rings: u32,
    rx_rings: u32,
    buffers_head: u32,
    host_tx_rings: u32,
    rest: [u32; 4],
}

/// The slots follow, from `FIRST_SLOT` on. Those from `head` up to `tail` are ours.
#[repr(C)]
struct RingHeader {
    buffers_offset: i64,
    slots: u32,
    buffer_bytes: u32,
    id_and_direction: u32,
    head: AtomicU32,
    cur: AtomicU32,
    tail: AtomicU32,
}

const FIRST_SLOT: usize = 256;

#[repr(C)]
struct Slot {
    buffer: u32,
    len: u16,
    flags: u16,
    pointer: u64,
}

/// Lives no longer than its port's mapping. The kernel, which lays it out, is trusted.
struct Ring(NonNull<RingHeader>);

impl Ring {
    fn header(&self) -> &RingHeader {
        // SAFETY: it is mapped, and what the kernel changes in it is atomic.
        unsafe { self.0.as_ref() }
    }

    fn available(&self) -> usize {
        let ring = self.header();
        ((ring.tail.load(Acquire) + ring.slots - ring.head.load(Relaxed)) % ring.slots) as usize
    }

    /// The first of our slots and its buffer, which the kernel gets back at the next system call.
    fn take(&mut self) -> (&mut Slot, *mut u8) {
        assert!(self.available() > 0);
        let ring = self.header();
        let index = ring.head.load(Relaxed);
        ring.head.store((index + 1) % ring.slots, Release);
        ring.cur.store((index + 1) % ring.slots, Release);
        // SAFETY: the slot is ours until then, and names a buffer in the same mapping.
        unsafe {
            let slot = self.0.byte_add(FIRST_SLOT).cast::<Slot>().add(index as usize).as_mut();
            let buffers = self.0.as_ptr().cast::<u8>().offset(ring.buffers_offset as isize);
            let buffer = buffers.add(slot.buffer as usize * ring.buffer_bytes as usize);
            (slot, buffer)
        }
    }
}

pub struct Port {
    tx: Ring,
    rx: Vec<Ring>,
    /// The fragments of a frame so far.
    partial: Vec<u8>,
    _memory: Mapping,
    /// Polling it for reading brings the frames that have arrived into the rings.
    pub device: Device,
}

impl Port {
    /// A port on a VALE switch, and the switch, are made if need be, and go when they are closed.
    pub fn open(name: &str) -> io::Result<Self> {
        let device = Device::open("/dev/netmap", "netmap", 0)?;
        let mut body =
            Registration { mode: ALL_RINGS, flags: EXCLUSIVE | NO_TX_POLL, ..Registration::default() };
        let address = (&raw mut body).expose_provenance() as u64;
        let mut request = RequestHeader {
            version: API,
            kind: REGISTER,
            reserved: 0,
            name: [0; 64],
            options: 0,
            body: address,
        };
        request.name[..63].iter_mut().zip(name.bytes()).for_each(|(place, byte)| *place = byte);
        // SAFETY: the request takes that header, whose body is of the kind that it names.
        unsafe { device.control(CONTROL, &mut request) }.map_err(|error| {
            let cause = match error.raw_os_error() {
                Some(libc::EBUSY) => "something else is using it".into(),
                Some(libc::ENXIO) => {
                    "there is no such interface, or no room for another switch or port".into()
                }
                _ => error.to_string(),
            };
            io::Error::other(format!("netmap cannot open {name}: {cause}"))
        })?;
        let memory = device.map(0, body.memory_bytes as usize)?;
        // SAFETY: the kernel has put the interface at that offset, and its rings where the interface says.
        let (tx, rx) = unsafe {
            let start = memory.start.add(body.offset as usize).cast::<Interface>();
            let ring =
                |index: u32| Ring(start.byte_offset(start.add(1).cast().add(index as usize).read()).cast());
            let first_rx = start.as_ref().tx_rings + start.as_ref().host_tx_rings;
            (ring(0), (first_rx..first_rx + start.as_ref().rx_rings).map(ring).collect())
        };
        Ok(Self { tx, rx, partial: Vec::new(), _memory: memory, device })
    }

    /// Whether there was room. Nothing leaves until `flush`.
    pub fn send(&mut self, frame: &[u8]) -> bool {
        let fragments = frame.chunks(self.tx.header().buffer_bytes as usize);
        let count = fragments.len();
        if self.tx.available() < count {
            return false;
        }
        for (fragment, number) in fragments.zip(1..) {
            let (slot, buffer) = self.tx.take();
            // SAFETY: the buffer is ours, and the fragment fits it.
            unsafe { copy_nonoverlapping(fragment.as_ptr(), buffer, fragment.len()) };
            (slot.len, slot.flags) = (fragment.len() as u16, if number < count { MORE_FRAGMENTS } else { 0 });
        }
        true
    }

    /// A VALE switch has forwarded the frames when this returns.
    pub fn flush(&self) -> io::Result<()> {
        // SAFETY: the request has no argument.
        unsafe { self.device.control(TX_SYNC, &mut ()) }.map(drop)
    }

    /// Adds the frames in the rings to `batch`. Returns how many were lost because the pool was exhausted.
    pub fn receive(&mut self, batch: &mut Batch, pool: &mut Pool) -> usize {
        let mut lost = 0;
        for ring in &mut self.rx {
            let most = ring.header().buffer_bytes as usize;
            for _ in 0..ring.available() {
                let (slot, buffer) = ring.take();
                // SAFETY: the buffer is ours, and holds that many bytes.
                let mut frame = unsafe { std::slice::from_raw_parts(buffer, most.min(slot.len.into())) };
                if slot.flags & MORE_FRAGMENTS != 0 || !self.partial.is_empty() {
                    self.partial.extend_from_slice(frame);
                    frame = &self.partial;
                }
                if slot.flags & MORE_FRAGMENTS == 0 {
                    match pool.packet(frame) {
                        Some(packet) => batch.push(packet),
                        None => lost += 1,
                    }
                    self.partial.clear();
                }
            }
        }
        lost
    }
}
