//! A keeper's loop: it starts programs, reaps all that end, and at last ends the rest.

use std::io;
use std::os::fd::AsFd;
use std::os::unix::net::UnixListener;
use std::sync::Arc;
use std::time::{Duration, Instant};

use nix::sys::signal::SigSet;
use nix::sys::signalfd::{SfdFlags, SignalFd};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, retry_on_intr};
use rustix::process::{Pid, Rlimit, Signal, WaitOptions, getpgid, kill_process_group, wait};

use crate::children::children;
use crate::devices::Devices;
use crate::program::{self, Confinement};
use crate::{Launch, Line, Report};

/// How long programs have between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_millis(500);
/// How long a client may take over one message.
const PATIENCE: Duration = Duration::from_secs(10);
const BETWEEN_LOOKS: Timespec = Timespec { tv_sec: 0, tv_nsec: 10_000_000 };

pub struct Supervisor {
    listener: UnixListener,
    deaths: SignalFd,
    confinement: Arc<Confinement>,
    open_files: Rlimit,
    devices: Option<Devices>,
    /// The programs that are running, each with whoever started it.
    clients: Vec<(Pid, Line)>,
}

impl Supervisor {
    pub fn new(
        listener: UnixListener,
        confinement: Confinement,
        devices: Option<Devices>,
        open_files: Rlimit,
    ) -> io::Result<Self> {
        let signals = SigSet::from(nix::sys::signal::SIGCHLD);
        signals.thread_block()?;
        let deaths = SignalFd::with_flags(&signals, SfdFlags::SFD_NONBLOCK | SfdFlags::SFD_CLOEXEC)?;
        Ok(Self {
            listener,
            deaths,
            confinement: confinement.into(),
            open_files,
            devices,
            clients: Vec::new(),
        })
    }

    /// Returns when the fabric has hung up, and no program is left.
    pub fn run(mut self, fabric: &Line) -> io::Result<()> {
        let outcome = fabric.send(&Report::Done, &[]).and_then(|()| self.serve(fabric));
        self.end_all();
        outcome
    }

    fn serve(&mut self, fabric: &Line) -> io::Result<()> {
        loop {
            let own = [fabric.stream.as_fd(), self.listener.as_fd(), self.deaths.as_fd()];
            let all = own.into_iter().chain(self.clients.iter().map(|(_, line)| line.stream.as_fd()));
            let mut sources: Vec<_> =
                all.map(|source| PollFd::from_borrowed_fd(source, PollFlags::IN)).collect();
            retry_on_intr(|| poll(&mut sources, None))?;
            let ready: Vec<_> = sources.iter().map(|source| !source.revents().is_empty()).collect();
            if ready[0] {
                let (Ok((network, _)), Some(devices)) = (fabric.receive(), &mut self.devices) else {
                    return Ok(());
                };
                let configured =
                    devices.configure(network, fabric).map_err(crate::about("cannot set up its interfaces"));
                fabric.send(&configured.map_or_else(Report::Failed, |()| Report::Done), &[])?;
            }
            let mut have_spoken = ready[own.len()..].iter();
            self.clients.retain(|(program, line)| {
                have_spoken.next() != Some(&true) || pass_on_signal(*program, line)
            });
            if ready[1] {
                // A client that fails is its own concern.
                let _ = self.launch();
            }
            self.reap();
        }
    }

    fn launch(&mut self) -> io::Result<()> {
        let client = Line::new(self.listener.accept()?.0);
        client.stream.set_read_timeout(Some(PATIENCE))?;
        let (launch, descriptors) = client.receive::<Launch>()?;
        let streams = descriptors.try_into().map_err(|_| io::ErrorKind::InvalidInput)?;
        match program::start(&launch, streams, &self.confinement, self.open_files) {
            Ok(program) => self.clients.push((program, client)),
            Err(status) => client.send(&status, &[])?,
        }
        Ok(())
    }

    /// Returns whether any child is left.
    fn reap(&mut self) -> bool {
        while let Ok(Some(_)) = self.deaths.read_signal() {}
        loop {
            let (child, status) = match wait(WaitOptions::NOHANG) {
                Ok(Some(ended)) => ended,
                outcome => return !matches!(outcome, Err(Errno::CHILD)),
            };
            let status =
                status.exit_status().unwrap_or_else(|| 128 + status.terminating_signal().unwrap_or(0));
            for (_, client) in self.clients.extract_if(.., |(program, _)| *program == child) {
                let _ = client.send(&status, &[]);
            }
        }
    }

    /// Whatever loses its parent becomes a child of this process, so in the end all are found.
    fn end_all(&mut self) {
        self.clients.clear();
        let (deadline, mut warned) = (Instant::now() + GRACE, Vec::new());
        while self.reap() {
            for group in children().filter_map(|child| getpgid(Some(child)).ok()) {
                if Instant::now() > deadline {
                    let _ = kill_process_group(group, Signal::KILL);
                } else if !warned.contains(&group) {
                    warned.push(group);
                    let _ = kill_process_group(group, Signal::TERM);
                }
            }
            let _ = poll(&mut [PollFd::new(&self.deaths, PollFlags::IN)], Some(&BETWEEN_LOOKS));
        }
    }
}

/// Returns whether the client is still there.
fn pass_on_signal(program: Pid, client: &Line) -> bool {
    let number = client.receive().ok().map(|(number, _)| number);
    let _ = kill_process_group(program, number.and_then(Signal::from_named_raw).unwrap_or(Signal::KILL));
    number.is_some()
}
