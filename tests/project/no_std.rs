//! Links the engine and all elements into a library with no operating system. If any of them used `std`, its panic
//! handler would clash with this one.

#![no_std]

use core::alloc::{GlobalAlloc, Layout};

struct NoHeap;

// SAFETY: an allocator may always refuse.
unsafe impl GlobalAlloc for NoHeap {
    unsafe fn alloc(&self, _: Layout) -> *mut u8 {
        core::ptr::null_mut()
    }

    unsafe fn dealloc(&self, _: *mut u8, _: Layout) {}
}

#[global_allocator]
static HEAP: NoHeap = NoHeap;

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    loop {
        core::hint::spin_loop();
    }
}

#[unsafe(no_mangle)]
extern "C" fn count_classes() -> usize {
    elements::registry().classes().count()
}
