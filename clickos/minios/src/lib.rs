//! A kernel in the manner of Mini-OS: one paravirtual Xen guest, with one processor, one address space and no threads.
//!
//! Events are never delivered. The kernel polls, and blocks in the hypervisor when there is nothing to do. So no code
//! is ever interrupted, other than by a fault, which stops the guest.
//!
//! With the command line `lab` it serves the fabric over shared rings (`lab`). With any other it uses Xen's stock
//! network devices, and takes its configurations from its ramdisk and from xenstore (`stock`).

#![no_std]
#![cfg(target_arch = "x86_64")]

extern crate alloc;

pub mod bytes;
mod heap;
mod lab;
mod memory;
#[cfg(feature = "image")]
mod runtime;
mod stock;
mod traps;
pub mod xen;

use click::{Limits, Registry};

use xen::abi::StartInfo;
use xen::console::say;

/// The stack that the kernel itself needs, and that one level of nested elements may.
const KERNEL_STACK: usize = 64 << 10;
const STACK_PER_LEVEL: usize = 2 << 10;

/// Makes a program a guest's image, given a function that returns its element classes.
#[macro_export]
macro_rules! image {
    ($registry:expr) => {
        #[allow(unsafe_code)]
        #[unsafe(no_mangle)]
        extern "C" fn minios_main(start: &'static $crate::xen::abi::StartInfo) -> ! {
            // SAFETY: only the entry point calls this, once, with what Xen gave it.
            unsafe { $crate::boot(start, $registry) }
        }
    };
}

/// # Safety
/// Call it once, first of all, with the `start` that Xen has given to a paravirtual guest.
#[allow(unsafe_code)]
pub unsafe fn boot(start: &'static StartInfo, registry: fn() -> Registry) -> ! {
    // SAFETY: the caller vouches for `start`, and nothing else runs yet. Each step relies only on those before it.
    unsafe {
        xen::attach(start);
        traps::install();
        let stack = memory::claim(start);
        let depth = (stack.bytes - KERNEL_STACK) / STACK_PER_LEVEL;
        stack.run(&|| run(start, &registry(), Limits { depth, ..Limits::default() }))
    }
}

fn run(start: &'static StartInfo, registry: &Registry, limits: Limits) {
    let memory = start.nr_pages as usize * proto::PAGE;
    if start.cmd_line.starts_with(b"lab\0") {
        lab::serve(memory, registry, limits)
    } else {
        say(format_args!("clicknet {}, {} KiB of memory", env!("CARGO_PKG_VERSION"), memory >> 10));
        stock::serve(start, registry, limits)
    }
}
