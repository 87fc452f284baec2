//! The signals that the driver catches: those that stop it, and those that Scripts wait for.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;

use click::Graph;
use click::lang::Diagnostic;
use signal_hook::consts::{FORBIDDEN, SIGINT, SIGTERM};
use signal_hook::iterator::backend::SignalDelivery;
use signal_hook::iterator::exfiltrator::SignalOnly;

use crate::Call;
use crate::caller::Handlers;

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

    pub fn catch_for_scripts(&self, graph: &Graph, handlers: Handlers) -> Result<(), Diagnostic> {
        graph.with_handler("_signals").try_for_each(|script| {
            let outcome = awaited_by(script, handlers).into_iter().try_for_each(|signal| self.catch(signal));
            outcome.map_err(|problem| graph.fault(script, &problem))
        })
    }

    /// Readable while there is something to take.
    pub fn bell(&self) -> BorrowedFd<'_> {
        self.0.get_read().as_fd()
    }

    pub fn take(&mut self) -> Vec<i32> {
        self.0.pending().collect()
    }
}

/// Runs the Scripts that wait for `signal`, and says whether there were any.
pub fn offer(signal: i32, graph: &Graph, handlers: Handlers) -> bool {
    let takes = |script: &&str| {
        awaited_by(script, handlers).contains(&signal)
            && handlers(Call::Write(format!("{script}._signal"), signal.to_string())).is_ok()
    };
    graph.with_handler("_signals").filter(takes).count() > 0
}

fn awaited_by(script: &str, handlers: Handlers) -> Vec<i32> {
    let numbers = handlers(Call::Read(format!("{script}._signals"))).unwrap_or_default();
    numbers.split_whitespace().flat_map(str::parse).collect()
}
