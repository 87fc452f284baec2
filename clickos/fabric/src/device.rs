//! Linux's character devices, as Xen's and netmap's are used.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::fs::OpenOptionsExt;
use std::ptr::{NonNull, null_mut};

use rustix::mm::{MapFlags, ProtFlags, mmap, munmap};

pub struct Device(pub File);

impl Device {
    /// An error names the device, and the kernel module that provides it.
    pub fn open(path: &str, module: &str, flags: i32) -> io::Result<Self> {
        File::options().read(true).write(true).custom_flags(flags).open(path).map(Self).map_err(|error| {
            let advice = match error.kind() {
                io::ErrorKind::NotFound => format!("load the kernel module {module}"),
                _ => error.to_string(),
            };
            io::Error::new(error.kind(), format!("cannot open {path}: {advice}"))
        })
    }

    /// # Safety
    /// `argument` is what `request` takes, and what it points to is valid.
    pub unsafe fn control<T: ?Sized>(&self, request: u32, argument: &mut T) -> io::Result<u32> {
        // SAFETY: the caller vouches for the argument.
        let result =
            unsafe { libc::ioctl(self.0.as_raw_fd(), request as _, (&raw mut *argument).cast::<u8>()) };
        u32::try_from(result).map_err(|_| io::Error::last_os_error())
    }

    pub fn map(&self, offset: u64, bytes: usize) -> io::Result<Mapping> {
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: the kernel chooses a place that is not in use.
        let start = unsafe { mmap(null_mut(), bytes, access, MapFlags::SHARED, &self.0, offset) }?;
        Ok(Mapping { start: NonNull::new(start.cast()).ok_or(io::ErrorKind::AddrNotAvailable)?, bytes })
    }
}

impl AsFd for Device {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

pub struct Mapping {
    pub start: NonNull<u8>,
    bytes: usize,
}

// SAFETY: a mapping is the process's, not a thread's.
unsafe impl Send for Mapping {}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: it was mapped so, and whoever keeps a pointer into it keeps this too.
        let _ = unsafe { munmap(self.start.as_ptr().cast(), self.bytes) };
    }
}
