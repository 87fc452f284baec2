//! The fabric's hold on one keeper.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use keeper::{Line, Network, Report, Setup};

use super::Program;

/// The lab stands still while it waits for a keeper, which may have hundreds of others before it.
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Keeper {
    process: Child,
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
    pub fn spawn(setup: &Setup, listener: &UnixListener) -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_read_timeout(Some(PATIENCE))?;
        ours.set_write_timeout(Some(PATIENCE))?;
        let line = Line::new(ours);
        line.send(setup, &[listener.as_fd()])?;
        // By this path it is the same program even if another has been installed since. The name is for `ps`.
        let mut command = Command::new("/proc/self/exe");
        command
            .arg0("clicknetd")
            .args(["keep", &setup.name])
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null());
        // So that it can clear up when the fabric's group is killed.
        let process = command.process_group(0).spawn()?;
        Ok(Self { process, line, network: Network::default(), unanswered: 1, tap_count: 0, run: None })
    }

    pub fn id(&self) -> u32 {
        self.process.id()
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
    pub fn hang_up(self) -> Child {
        // Before `run` goes, whose program would be killed without warning.
        drop(self.line);
        self.process
    }
}
