//! The console: the ring that `xl console` shows, and in a lab the transcript that the fabric reads.
//!
//! It allocates nothing, so it works when memory has run out.

use core::fmt::{self, Write};
use core::ptr::{null_mut, with_exposed_provenance_mut};
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32};

use click::{Nanos, SECOND};
use proto::{DOORBELL, Header};

use super::abi::{ConsoleInterface, StartInfo};
use super::{call, system_time};
use crate::memory;

/// How long dom0 may take to make room in the ring. After that, output is dropped until it has.
const PATIENCE: Nanos = SECOND;

static RING: AtomicPtr<ConsoleInterface> = AtomicPtr::new(null_mut());
static PORT: AtomicU32 = AtomicU32::new(0);
static IS_UNREAD: AtomicBool = AtomicBool::new(false);
static HEADER: AtomicPtr<Header> = AtomicPtr::new(null_mut());

/// # Safety
/// `start` is what Xen gave.
pub unsafe fn attach(start: &StartInfo) {
    // The direct builder gives a guest no ring.
    if start.console_evtchn != 0 {
        // SAFETY: the ring is one of the guest's pages, which the domain builder has mapped.
        RING.store(with_exposed_provenance_mut(unsafe { memory::address_of(start.console_mfn) }), Relaxed);
        PORT.store(start.console_evtchn, Relaxed);
    }
}

pub fn copy_to(header: &'static Header) {
    HEADER.store((&raw const *header).cast_mut(), Relaxed);
}

fn ring() -> Option<&'static ConsoleInterface> {
    // SAFETY: it is null or the ring, which stays mapped and is all atomic.
    unsafe { RING.load(Relaxed).as_ref() }
}

fn header() -> Option<&'static Header> {
    // SAFETY: it is null or was made from such a reference.
    unsafe { HEADER.load(Relaxed).as_ref() }
}

pub fn say(line: fmt::Arguments) {
    let _ = Console { line_break: "\n" }.write_fmt(line);
    end_line();
}

/// Says it in one line, tells the fabric that it is the last, and gives dom0 time to read it.
pub fn say_last(line: fmt::Arguments) {
    let _ = Console { line_break: " " }.write_fmt(line);
    end_line();
    if let Some(header) = header() {
        header.has_stopped.store(1, Release);
        call::notify(DOORBELL);
    }
    flush();
}

pub fn flush() {
    if let Some(ring) = ring() {
        await_reader(ring, 0);
    }
}

fn end_line() {
    put("\n");
    if ring().is_some() {
        call::notify(PORT.load(Relaxed));
    }
}

/// Whether at most `most` bytes are unread, or come to be soon.
fn await_reader(ring: &ConsoleInterface, most: usize) -> bool {
    let has_read = || ring.out_prod.load(Relaxed).wrapping_sub(ring.out_cons.load(Acquire)) as usize <= most;
    if !has_read() && !IS_UNREAD.load(Relaxed) {
        call::notify(PORT.load(Relaxed));
        let deadline = system_time() + PATIENCE;
        while !has_read() && system_time() < deadline {
            call::give_way();
        }
    }
    IS_UNREAD.store(!has_read(), Relaxed);
    !IS_UNREAD.load(Relaxed)
}

fn put(text: &str) {
    if let Some(header) = header() {
        header.console.append(text);
    }
    let Some(ring) = ring() else { return };
    // `xl console` leaves the terminal raw.
    for byte in if text == "\n" { "\r\n" } else { text }.bytes() {
        if await_reader(ring, ring.out.len() - 1) {
            let index = ring.out_prod.load(Relaxed);
            ring.out[index as usize % ring.out.len()].store(byte, Relaxed);
            ring.out_prod.store(index.wrapping_add(1), Release);
        }
    }
}

struct Console {
    line_break: &'static str,
}

impl Write for Console {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for (number, line) in text.split('\n').enumerate() {
            if number > 0 {
                put(self.line_break);
            }
            put(line);
        }
        Ok(())
    }
}
