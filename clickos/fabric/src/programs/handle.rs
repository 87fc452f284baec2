//! The fabric's hold on one keeper.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::process::Stdio;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use keeper::{Line, Network, Report, Setup};
use rustix::process::Pid;

use super::program::{Program, THREAD_STACK};
use crate::offspring;

/// The lab stands still while it waits for a keeper, which may have hundreds of others before it.
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Keeper {
    pub id: u32,
    /// It ends after the keeper and all its programs.
    watcher: JoinHandle<()>,
    line: Line,
    /// The last that it was sent.
    network: Network,
    /// How many orders it has yet to finish.
    unanswered: usize,
    tap_count: usize,
    pub run: Option<Program>,
}

#[derive(Default)]
pub struct Devices {
    /// Each with its port.
    pub taps: Vec<(usize, OwnedFd)>,
    pub raw_sockets: Vec<OwnedFd>,
}

impl Keeper {
    /// `on_end` is called with its id, on another thread.
    pub fn spawn(
        setup: &Setup,
        listener: &UnixListener,
        on_end: impl FnOnce(u32) + Send + 'static,
    ) -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_read_timeout(Some(PATIENCE))?;
        ours.set_write_timeout(Some(PATIENCE))?;
        let line = Line::new(ours);
        line.send(setup, &[listener.as_fd()])?;
        let mut process = offspring::command("keep")
            .arg(&setup.name)
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .spawn()?;
        let id = process.id();
        let watcher = thread::Builder::new().stack_size(THREAD_STACK).spawn(move || {
            if process.wait().is_ok_and(|status| status.code().is_none()) {
                keeper::end_orphans(Pid::from_child(&process));
            }
            on_end(id);
        })?;
        Ok(Self { id, watcher, line, network: Network::default(), unanswered: 1, tap_count: 0, run: None })
    }

    pub fn order(&mut self, network: Network) {
        if network != self.network {
            // If it has gone, the missing answer will show that.
            let _ = self.line.send(&network, &[]);
            (self.network, self.unanswered) = (network, self.unanswered + 1);
        }
    }

    /// The devices come even if something else has failed.
    pub fn await_orders(&mut self) -> (Devices, Result<(), String>) {
        let mut devices = Devices::default();
        while self.unanswered > 0 {
            match self
                .line
                .receive()
                .unwrap_or_else(|_| (Report::Failed("its keeper has ended".into()), Vec::new()))
            {
                (Report::Tap, taps) => {
                    devices.taps.extend((self.tap_count..).zip(taps));
                    self.tap_count += 1;
                }
                (Report::RawSockets, sockets) => devices.raw_sockets = sockets,
                (Report::Done, _) => self.unanswered -= 1,
                (Report::Failed(cause), _) => {
                    self.unanswered = 0;
                    return (devices, Err(cause));
                }
            }
        }
        (devices, Ok(()))
    }

    /// It then ends its programs, and itself.
    pub fn hang_up(self) -> JoinHandle<()> {
        // Before `run` goes, whose program would be killed without warning.
        drop(self.line);
        self.watcher
    }
}
