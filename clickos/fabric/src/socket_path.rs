//! The path of a Unix socket has at most 107 bytes, and that of a lab's folder may have more.

use std::fs::File;
use std::os::fd::AsRawFd;

/// A path that always fits, and holds while `folder` is open.
pub fn within(folder: &File, name: &str) -> String {
    format!("/proc/self/fd/{}/{name}", folder.as_raw_fd())
}
