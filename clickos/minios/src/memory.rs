//! Maps all of the guest's memory in order from `BASE`, and shares it out between the stack and the heap.
#![allow(unsafe_code)]

use core::arch::asm;
use core::ptr::with_exposed_provenance_mut as at;
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::Relaxed;

use proto::PAGE;

use crate::xen::abi::{MACHINE_TO_PHYSICAL, StartInfo};
use crate::xen::call;
use crate::{heap, xen};

/// Where the first page is. Nothing is mapped below, so a null pointer faults.
pub const BASE: usize = 0x40_0000;

const PRESENT: u64 = 1;
const WRITABLE: u64 = 2;
/// A paravirtual kernel runs in ring 3. The pages count as accessed and dirty from the start.
const READ_ONLY: u64 = PRESENT | 0x64;
const FRAME_BITS: u64 = 0x000f_ffff_ffff_f000;
const ENTRIES: usize = 512;

const MAX_STACK: usize = 1088 << 10;

/// By page, its number in the machine.
static FRAMES: AtomicPtr<u64> = AtomicPtr::new(core::ptr::null_mut());

/// The machine frame of one of the guest's own pages.
pub fn frame_of(address: usize) -> u64 {
    // SAFETY: `claim` stores Xen's list before anything is allocated, and it has an entry for every page.
    unsafe { *FRAMES.load(Relaxed).add((address - BASE) / PAGE) }
}

/// # Safety
/// The frame is one of the guest's own.
pub unsafe fn address_of(frame: u64) -> usize {
    // SAFETY: Xen maps this table into every paravirtual guest.
    BASE + PAGE * unsafe { *at::<usize>(MACHINE_TO_PHYSICAL).add(frame as usize) }
}

/// Shows a frame that Xen shares in place of the page at `address`.
///
/// # Safety
/// Nothing relies on what the page held.
pub unsafe fn overlay(address: usize, frame: u64) {
    // SAFETY: the caller gives the page up.
    unsafe { call::map(address, (frame * PAGE as u64) | READ_ONLY | WRITABLE) }
}

pub struct Stack {
    top: usize,
    pub bytes: usize,
}

impl Stack {
    pub fn run(self, work: &dyn Fn()) -> ! {
        extern "C" fn enter(work: &&dyn Fn()) -> ! {
            work();
            xen::power_off()
        }
        // SAFETY: the stack is mapped, aligned and unused. The old one, which holds `work`, is left as it is.
        unsafe {
            asm!("mov rsp, {}", "call {}", in(reg) self.top, sym enter, in("rdi") &work, options(noreturn))
        }
    }
}

/// # Safety
/// Call it once, with the `start` that Xen gave.
pub unsafe fn claim(start: &StartInfo) -> Stack {
    FRAMES.store(at(start.mfn_list), Relaxed);
    let end = BASE + start.nr_pages as usize * PAGE;
    // The domain builder puts the page tables last. At least 512 KiB after them are mapped and unused.
    let mut tables =
        Tables { root: start.pt_base, free: start.pt_base + start.nr_pt_frames as usize * PAGE, end };
    // SAFETY: all from `free` to `end` is ours, and each part is mapped before it is used.
    unsafe {
        for address in (BASE..end).step_by(ENTRIES * PAGE) {
            tables.map_stretch(address);
        }
        let guard = tables.free;
        call::map(guard, 0);
        let bytes = ((end - BASE) / 8).min(MAX_STACK).next_multiple_of(PAGE);
        let top = guard + PAGE + bytes;
        if top >= end {
            xen::stop(format_args!("its image and ramdisk leave no room; give it more `memory`"));
        }
        heap::add(at(top), end - top);
        Stack { top, bytes }
    }
}

struct Tables {
    root: usize,
    /// The next unused page, and the end of all.
    free: usize,
    end: usize,
}

impl Tables {
    /// Maps what one table of the lowest level covers, unless the domain builder has.
    unsafe fn map_stretch(&mut self, address: usize) {
        let mut table = self.root;
        for shift in [39, 30, 21] {
            let index = (address >> shift) % ENTRIES;
            // SAFETY: `table` is a mapped page table. Xen checks the new one, which must be read-only by then.
            unsafe {
                let entry = at::<u64>(table).add(index);
                if entry.read_volatile() & PRESENT == 0 {
                    let frame = self.new_table((shift == 21).then_some(address));
                    let place = frame_of(table) * PAGE as u64 + 8 * index as u64;
                    call::set_entry(place, (frame * PAGE as u64) | READ_ONLY | WRITABLE);
                }
                table = address_of((entry.read_volatile() & FRAME_BITS) / PAGE as u64);
            }
        }
    }

    /// The frame of a table that maps the pages from `first` on, or nothing.
    unsafe fn new_table(&mut self, first: Option<usize>) -> u64 {
        let table = self.free;
        self.free += PAGE;
        let entry_for = |page: usize| (frame_of(page) * PAGE as u64) | READ_ONLY;
        // SAFETY: the page is unused, and lies in what has been mapped so far.
        unsafe {
            for index in 0..ENTRIES {
                let page = first.map(|first| first + index * PAGE).filter(|&page| page < self.end);
                at::<u64>(table).add(index).write(page.map_or(0, |page| entry_for(page) | WRITABLE));
            }
            call::map(table, entry_for(table));
        }
        frame_of(table)
    }
}
