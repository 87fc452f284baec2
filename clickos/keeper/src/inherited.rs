//! What a process that the fabric starts must not keep of the fabric's.
#![allow(unsafe_code)]

use std::fs;

/// Closes all but the standard descriptors. The lab's lock is among the others, and no program may keep that.
pub fn close_inherited() {
    let names = fs::read_dir("/proc/self/fd").into_iter().flatten().flatten().map(|entry| entry.file_name());
    let open: Vec<i32> = names.filter_map(|name| name.to_str()?.parse().ok()).collect();
    for descriptor in open.into_iter().filter(|&descriptor| descriptor > 2) {
        // SAFETY: this is the first thing that the process does, so nothing in it owns one. That of the listing is closed
        // already, which does no harm.
        unsafe { libc::close(descriptor) };
    }
}
