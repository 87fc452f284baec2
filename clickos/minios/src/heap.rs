//! The allocator.
#![allow(unsafe_code)]

use alloc::alloc::{alloc_zeroed, handle_alloc_error};
use core::alloc::{GlobalAlloc, Layout};
use core::cell::Cell;
use core::ptr::NonNull;

use proto::PAGE;
use talc::TalcCell;
use talc::source::Manual;

struct Heap {
    talc: TalcCell<Manual>,
    /// The size of the last request, if it failed.
    refused: Cell<Option<usize>>,
}

// SAFETY: there is one processor, and nothing interrupts it and returns.
unsafe impl Sync for Heap {}

#[cfg_attr(feature = "image", global_allocator)]
static HEAP: Heap = Heap { talc: TalcCell::new(Manual), refused: Cell::new(None) };

// SAFETY: it passes every call on to an allocator.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are the same.
        self.note(unsafe { self.talc.alloc(layout) }, layout.size())
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are the same.
        unsafe { self.talc.dealloc(block, layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller's promises are the same.
        self.note(unsafe { self.talc.realloc(block, layout, size) }, size)
    }
}

impl Heap {
    fn note(&self, block: *mut u8, size: usize) -> *mut u8 {
        self.refused.set(block.is_null().then_some(size));
        block
    }
}

/// # Safety
/// The memory is mapped, and nothing else uses it from now on.
pub unsafe fn add(start: *mut u8, bytes: usize) {
    // SAFETY: the caller gives the memory up.
    unsafe { HEAP.talc.claim(start, bytes) };
}

pub fn free_bytes() -> usize {
    HEAP.talc.counters().available_bytes
}

/// Tells a panic for want of memory from any other.
#[cfg(feature = "image")]
pub fn refused() -> Option<usize> {
    HEAP.refused.get()
}

/// Zeroed pages, which are never freed.
pub fn pages(count: usize) -> NonNull<u8> {
    let layout = Layout::from_size_align(count.max(1) * PAGE, PAGE).expect("a page's size is an alignment");
    // SAFETY: the size is not zero.
    NonNull::new(unsafe { alloc_zeroed(layout) }).unwrap_or_else(|| handle_alloc_error(layout))
}
