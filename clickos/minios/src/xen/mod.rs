//! Xen's services: the shared page with its clock and events, grants, the console, xenstore, and stopping.
#![allow(unsafe_code)]

pub mod abi;
pub(crate) mod call;
pub(crate) mod console;
pub(crate) mod grants;
pub(crate) mod store;

use core::fmt;
use core::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};
use core::sync::atomic::{AtomicU8, fence};

use click::{Nanos, SECOND};
use proto::{PAGE, TscClock};

use crate::memory;
use abi::{SharedInfo, StartInfo};

#[repr(C, align(4096))]
struct Page([AtomicU8; PAGE]);

/// Xen's page is mapped over this one.
static SHARED: Page = Page([const { AtomicU8::new(0) }; PAGE]);

/// # Safety
/// Call it once, with the `start` that Xen gave.
pub(crate) unsafe fn attach(start: &StartInfo) {
    // SAFETY: the frames are those that Xen named, and the page exists only to be replaced.
    unsafe {
        console::attach(start);
        memory::overlay((&raw const SHARED).addr(), start.shared_info / PAGE as u64);
    }
}

pub(crate) fn shared() -> &'static SharedInfo {
    // SAFETY: it fits the page, any bytes are valid for it, and all that Xen writes is atomic.
    unsafe { &*(&raw const SHARED).cast() }
}

/// The time since Xen started.
pub(crate) fn system_time() -> Nanos {
    let info = &shared().vcpu_info[0];
    loop {
        let version = info.version.load(Acquire);
        let ticks = TscClock::ticks().saturating_sub(info.tsc_timestamp.load(Relaxed));
        let shift = info.tsc_shift.load(Relaxed) as i8;
        let ticks = if shift < 0 { ticks >> -shift } else { ticks << shift };
        let elapsed = (u128::from(ticks) * u128::from(info.tsc_to_system_mul.load(Relaxed))) >> 32;
        let time = info.system_time.load(Relaxed) + elapsed as Nanos;
        fence(Acquire);
        if version & 1 == 0 && info.version.load(Relaxed) == version {
            return time;
        }
    }
}

/// When the system time was 0, in nanoseconds since 1970.
pub(crate) fn epoch() -> Nanos {
    let page = shared();
    let seconds = u64::from(page.wc_sec_hi.load(Relaxed)) << 32 | u64::from(page.wc_sec.load(Relaxed));
    seconds * SECOND + u64::from(page.wc_nsec.load(Relaxed))
}

/// Forgets the events on `port` so far. Do it before the last look at what they would announce.
pub(crate) fn clear(port: u32) {
    shared().evtchn_pending[port as usize / 64].fetch_and(!(1 << (port % 64)), SeqCst);
}

/// Sleeps until there is an event on one of `ports`, or for at most `time`.
pub(crate) fn wait(ports: &[u32], time: Option<Nanos>) {
    call::poll(ports, time.map_or(0, |time| system_time().saturating_add(time).min(i64::MAX as Nanos)));
}

/// Stops the guest for good, with `cause` as the last line of its console.
#[cold]
pub(crate) fn stop(cause: fmt::Arguments) -> ! {
    console::say_last(cause);
    call::shut_down(abi::SHUTDOWN_CRASH)
}

pub(crate) fn power_off() -> ! {
    call::shut_down(abi::SHUTDOWN_POWEROFF)
}
