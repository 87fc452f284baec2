//! Refuses to start a program that would not load this library. It allocates nothing, since it may follow `vfork`.

use std::ffi::CStr;
use std::io::IoSlice;
use std::os::fd::BorrowedFd;

use libc::{c_char, c_int};
use rustix::fs::{Mode, OFlags, open};
use rustix::io::{Errno, pread, writev};

use crate::answer;

const ELF64: &[u8] = b"\x7fELF\x02";
const REASON: &[u8] =
    b" is linked statically, so it cannot load the library that gives it a host's sockets; \
    run it on a linux node\n";

/// Whether it is an ELF file that names no interpreter. None if it is not ELF, or cannot be read.
fn is_static(path: &CStr) -> Option<bool> {
    let file = open(path, OFlags::RDONLY | OFlags::CLOEXEC | OFlags::NONBLOCK, Mode::empty()).ok()?;
    let mut header = [0; 64];
    pread(&file, &mut header[..], 0).ok().filter(|_| header.starts_with(ELF64))?;
    let half = |at: usize| u64::from(u16::from_ne_bytes([header[at], header[at + 1]]));
    let (table, entry_len, entries) = (u64::from_ne_bytes(*header[32..].first_chunk()?), half(54), half(56));
    Some(!(0..entries).any(|entry| {
        let mut kind = [0; 4];
        pread(&file, &mut kind[..], table.wrapping_add(entry * entry_len)).is_ok()
            && u32::from_ne_bytes(kind) == libc::PT_INTERP
    }))
}

unsafe fn is_refused(path: *const c_char) -> bool {
    let path = if path.is_null() { c"" } else { CStr::from_ptr(path) };
    // The dynamic linker has no interpreter, being one.
    let is_linker =
        path.to_bytes().rsplit(|&byte| byte == b'/').next().is_some_and(|name| name.starts_with(b"ld-"));
    let is_refused = !is_linker && is_static(path) == Some(true);
    if is_refused {
        let message = [b"clicknet: ", path.to_bytes(), REASON].map(IoSlice::new);
        let _ = writev(BorrowedFd::borrow_raw(libc::STDERR_FILENO), &message);
    }
    is_refused
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn execve(
    path: *const c_char,
    arguments: *const *const c_char,
    environment: *const *const c_char,
) -> c_int {
    if is_refused(path) {
        answer(Err(Errno::ACCESS))
    } else {
        original!(execve(path, arguments, environment))
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn execv(path: *const c_char, arguments: *const *const c_char) -> c_int {
    if is_refused(path) { answer(Err(Errno::ACCESS)) } else { original!(execv(path, arguments)) }
}
