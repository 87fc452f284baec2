//! The signals that the driver catches: those that stop it, and those that Scripts wait for.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;

use signal_hook::consts::{FORBIDDEN, SIGINT, SIGTERM};
use signal_hook::iterator::backend::SignalDelivery;
use signal_hook::iterator::exfiltrator::SignalOnly;

pub const STOPPING: [i32; 2] = [SIGINT, SIGTERM];

pub struct Signals(SignalDelivery<UnixStream, SignalOnly>);

impl Signals {
    pub fn new() -> io::Result<Self> {
        let (reader, writer) = UnixStream::pair()?;
        SignalDelivery::with_pipe(reader, writer, SignalOnly, [0; 0]).map(Self)
    }

    pub fn catch(&self, signal: i32) -> Result<(), String> {
        let is_catchable = (1..=libc::SIGRTMAX()).contains(&signal) && !FORBIDDEN.contains(&signal);
        if is_catchable && self.0.handle().add_signal(signal).is_ok() {
            Ok(())
        } else {
            Err(format!("signal {signal} cannot be caught"))
        }
    }

    /// Readable while there is something to take.
    pub fn bell(&self) -> BorrowedFd<'_> {
        self.0.get_read().as_fd()
    }

    pub fn take(&mut self) -> Vec<i32> {
        self.0.pending().collect()
    }
}
