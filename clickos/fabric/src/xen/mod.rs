//! What a process in an unpatched dom0 can do with a guest, through Linux's devices for Xen. Their interfaces, unlike
//! those of Xen's control libraries, stay the same from release to release.
#![allow(unsafe_code)]

mod store;

use std::io::{self, Read, Write};
use std::sync::Arc;

use proto::{Channel, DOORBELL, FIRST_GRANT, PAGE, Side};

use crate::device::{Device, Mapping};
use crate::domain::{Attachment, Domain};
pub use store::Departures;

/// `_IOC(_IOC_NONE, kind, number, size)`, as in Linux's `gntdev.h`, `evtchn.h` and `privcmd.h`.
const fn request(kind: u8, number: u32, size: u32) -> u32 {
    size << 16 | (kind as u32) << 8 | number
}

const MAP_GRANTS: u32 = request(b'G', 0, 24);
const UNMAP_GRANTS: u32 = request(b'G', 1, 16);
const BIND_INTERDOMAIN: u32 = request(b'E', 1, 8);
const UNBIND: u32 = request(b'E', 3, 4);
const NOTIFY: u32 = request(b'E', 4, 4);
const HYPERCALL: u32 = request(b'P', 0, 48);

const SCHED_OP: u64 = 29;
const REMOTE_SHUTDOWN: u64 = 4;
const SHUTDOWN_CRASH: u32 = 3;

pub struct Xen {
    /// Readable when a guest has rung its doorbell.
    pub events: Device,
    grants: Device,
    hypercalls: Device,
}

impl Xen {
    pub fn open() -> io::Result<Arc<Self>> {
        Ok(Arc::new(Self {
            events: Device::open("/dev/xen/evtchn", "xen-evtchn", libc::O_NONBLOCK)?,
            grants: Device::open("/dev/xen/gntdev", "xen-gntdev", 0)?,
            hypercalls: Device::open("/dev/xen/privcmd", "xen-privcmd", 0)?,
        }))
    }

    /// None if the guest has not booted yet.
    pub fn attach(self: &Arc<Self>, id: u32, memory: usize) -> io::Result<Option<Domain>> {
        // SAFETY: the request takes the remote domain and port.
        let port = match unsafe { self.events.control(BIND_INTERDOMAIN, &mut [id, DOORBELL]) } {
            Err(error) if error.raw_os_error() == Some(libc::EINVAL) => return Ok(None),
            port => port?,
        };
        let pages = proto::area_pages(memory);
        let mut claim = Claim { xen: self.clone(), id, port, offset: None, pages, area: None };
        // The count, padding and an offset for the reply; then a domain and a reference for each page.
        let mut words = vec![pages as u32, 0, 0, 0];
        words.extend((FIRST_GRANT..).take(pages).flat_map(|reference| [id, reference]));
        // SAFETY: that is the request's layout, with as many references as it counts.
        unsafe { self.grants.control(MAP_GRANTS, &mut words[..]) }?;
        let offset = *claim.offset.insert(u64::from(words[3]) << 32 | u64::from(words[2]));
        let area = claim.area.insert(self.grants.map(offset, pages * PAGE)?);
        // SAFETY: the area has that size, and the claim keeps it mapped for as long as the channel.
        let channel = unsafe { Channel::new(area.start, proto::ring_bytes(memory), Side::Fabric) };
        Ok(Some(Domain { id, doorbell: port, channel, attachment: Box::new(claim) }))
    }

    /// The ports whose doorbells have rung since the last call.
    pub fn rung(&self) -> Vec<u32> {
        let mut bytes = [0; 1024];
        let len = (&self.events.0).read(&mut bytes).unwrap_or(0);
        // A port is masked until it is written back.
        let _ = (&self.events.0).write(&bytes[..len]);
        bytes[..len].as_chunks().0.iter().map(|&port| u32::from_ne_bytes(port)).collect()
    }
}

/// A guest's area and doorbell. A destroyed domain lingers in Xen until this is dropped.
struct Claim {
    xen: Arc<Xen>,
    id: u32,
    port: u32,
    offset: Option<u64>,
    pages: usize,
    area: Option<Mapping>,
}

impl Attachment for Claim {
    fn ring(&mut self) {
        // SAFETY: the request takes the port.
        let _ = unsafe { self.xen.events.control(NOTIFY, &mut self.port) };
    }

    fn halt(&mut self) {
        let shutdown = [self.id, SHUTDOWN_CRASH];
        let mut call = [SCHED_OP, REMOTE_SHUTDOWN, shutdown.as_ptr().expose_provenance() as u64, 0, 0, 0];
        // SAFETY: the request takes a hypercall and five arguments, and this one only reads a domain and a reason.
        let _ = unsafe { self.xen.hypercalls.control(HYPERCALL, &mut call) };
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        // Grants that are still mapped cannot be given up.
        self.area = None;
        // SAFETY: the first request takes an offset and a count, and the second a port.
        unsafe {
            if let Some(offset) = self.offset {
                let _ = self.xen.grants.control(UNMAP_GRANTS, &mut [offset, self.pages as u64]);
            }
            let _ = self.xen.events.control(UNBIND, &mut self.port);
        }
    }
}

/// The rate of the time-stamp counter, from Xen's CPUID leaves. Call it only in a Xen domain.
#[cfg(target_arch = "x86_64")]
pub fn tsc_khz() -> u32 {
    macro_rules! leaf {
        ($prefix:literal, $leaf:expr, $subleaf:expr) => {{
            let (a, c): (u32, u32);
            // SAFETY: it only reads. The compiler reserves `rbx`, so that is saved.
            unsafe {
                std::arch::asm!(
                    "mov {saved}, rbx", $prefix, "cpuid", "mov rbx, {saved}",
                    saved = out(reg) _, inout("eax") $leaf => a, inout("ecx") $subleaf => c, out("edx") _,
                )
            };
            (a, c)
        }};
    }
    if leaf!("", 0x4000_0000, 0).1 == u32::from_le_bytes(*b"MMXe") {
        leaf!("", 0x4000_0003, 2).0
    } else {
        // Unless the processor can trap CPUID, a paravirtual domain reaches Xen's only with this prefix.
        leaf!("ud2; .ascii \"xen\"", 0x4000_0003, 2).0
    }
}

#[cfg(not(target_arch = "x86_64"))]
pub fn tsc_khz() -> u32 {
    0
}
