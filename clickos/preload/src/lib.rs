//! Preloaded into the programs of a host node, it puts their Internet sockets on the node's stack. The crate `sockets`
//! explains how.
//!
//! Each exported function stands in for the C library's of that name, and has its contract: that is why the pointers
//! that it is given may be used, and passed on. For a descriptor that is not one of ours it only calls the original. A
//! thread may be cancelled in those that block, so they unwind, and hold nothing that must be dropped.
#![allow(unsafe_code, unsafe_op_in_unsafe_fn, clippy::missing_safety_doc)]

/// Calls the C library's function of that name, which has the type of ours.
macro_rules! original {
    ($name:ident($($argument:expr),*)) => {{
        static ADDRESS: std::sync::atomic::AtomicPtr<libc::c_void> = std::sync::atomic::AtomicPtr::new(std::ptr::null_mut());
        let ours = $name as unsafe extern "C-unwind" fn($(inferred!($argument)),*) -> _;
        $crate::next_definition(ours, &ADDRESS, concat!(stringify!($name), "\0"))($($argument),*)
    }};
}

macro_rules! inferred {
    ($argument:expr) => {
        _
    };
}

mod address;
mod connect;
mod exec;
mod names;
mod options;
mod stack;
mod transfer;

use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

use libc::{c_int, c_void};
use rustix::io::Errno;

/// `F` is a pointer to a function, and `name` ends with a NUL.
unsafe fn next_definition<F>(_: F, known: &AtomicPtr<c_void>, name: &str) -> F {
    if known.load(Relaxed).is_null() {
        known.store(libc::dlsym(libc::RTLD_NEXT, name.as_ptr().cast()), Relaxed);
    }
    std::mem::transmute_copy(&known.load(Relaxed))
}

unsafe fn errno() -> c_int {
    *libc::__errno_location()
}

/// What C returns for `outcome`: the value, or -1 with `errno` set.
unsafe fn answer<T: From<i8>>(outcome: Result<T, Errno>) -> T {
    outcome.unwrap_or_else(|error| {
        *libc::__errno_location() = error.raw_os_error();
        T::from(-1)
    })
}
