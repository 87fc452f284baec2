//! The driver's loop: one router's tasks and timers, and between them what comes from outside.

use std::io;
use std::time::Duration;

use click::lang::Diagnostic;
use click::{Batch, Graph, Host, Pool, Router};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::clock::Clock;
use crate::loader::Loader;
use crate::machine::Nics;
use crate::process::Process;
use crate::requests::Requests;
use crate::signals::{self, STOPPING, Signals};
use crate::streams::Streams;
use crate::{Call, ControlSockets, Files, Tunnels};

const POOL_BYTES: usize = 2 << 30;
/// A busy router looks outside after this many tasks and timers.
const STEPS_PER_LOOK: usize = 256;

pub struct Driver<'a> {
    router: Router,
    process: Process<'a>,
    sockets: ControlSockets,
    requests: Requests,
    signals: Signals,
    is_interrupted: bool,
    // Last, so that the routers' packets are dropped before it.
    pool: Pool,
}

fn failure(error: io::Error) -> String {
    format!("clicknet click: {}", crate::files::cause(&error))
}

impl<'a> Driver<'a> {
    pub fn start(loader: Loader<'a>, file: &str, text: String) -> Result<Self, String> {
        let router = loader.load(file, &text)?;
        let (requests, caller) = Requests::new().map_err(failure)?;
        let process = Process {
            clock: Clock::new(loader.options.simtime.is_some()),
            loader,
            streams: Streams::default(),
            files: Files::default(),
            nics: Nics::default(),
            tunnels: Tunnels::new(caller.clone()),
            text,
            successor: None,
            has_signalled: false,
        };
        let (sockets, signals) = (ControlSockets::new(caller), Signals::new().map_err(failure)?);
        let pool = Pool::new(POOL_BYTES);
        let mut driver = Self { router, process, sockets, requests, signals, is_interrupted: false, pool };
        driver.process.files.hold();
        let (router, host) = driver.lend();
        router.initialize(host).map_err(Diagnostic::lines)?;
        driver.connect(None)?;
        driver.process.files.release();
        Ok(driver)
    }

    #[inline]
    fn lend(&mut self) -> (&mut Router, Host<'_>) {
        let now = self.process.clock.now();
        (&mut self.router, Host { platform: &mut self.process, pool: &mut self.pool, now })
    }

    pub fn graph(&self) -> &Graph {
        self.router.graph()
    }

    pub fn streams(&mut self) -> &mut Streams {
        &mut self.process.streams
    }

    pub fn call(&mut self, call: Call) -> Result<String, String> {
        let (router, host) = self.lend();
        call.make(router, host)
    }

    /// Opens the interfaces and sockets that a router's elements name, and catches their signals. For the running
    /// router, and not for its `successor`, it also closes other sockets.
    fn connect(&mut self, successor: Option<&mut Router>) -> Result<(), String> {
        let Self { router, process, pool, sockets, signals, .. } = self;
        let is_running = successor.is_none();
        let router = successor.unwrap_or(router);
        let (graph, interfaces) = (router.graph().clone(), router.node().interfaces.clone());
        let (now, mut nics) = (process.clock.now(), std::mem::take(&mut process.nics));
        let call = &mut |call: Call| call.make(router, Host { platform: process, pool, now });
        let outcome = nics.update(&graph, &interfaces, call).and_then(|()| {
            signals.catch_for_scripts(&graph, call)?;
            if is_running { sockets.update(&graph, call) } else { sockets.add(&graph, call) }
        });
        self.process.nics = nics;
        outcome.map_err(|problem| problem.to_string())
    }

    /// Returns when the configuration stops it, or a signal does.
    pub fn run(&mut self) -> Result<(), String> {
        STOPPING.into_iter().try_for_each(|signal| self.signals.catch(signal))?;
        while !(self.router.has_stopped() || self.is_interrupted || self.process.streams.has_failed()) {
            self.work();
            if let Err(problem) = self.swap() {
                self.process.streams.complain(&problem);
            }
            if !self.router.has_stopped() {
                self.rest().map_err(failure)?;
            }
        }
        Ok(())
    }

    fn work(&mut self) {
        for _ in 0..STEPS_PER_LOOK {
            let (router, host) = self.lend();
            if router.has_stopped() || router.next_turn(host.now).is_none_or(|next| next > host.now) {
                break;
            }
            router.step(host);
            self.process.clock.count_step();
            if self.process.successor.is_some() || std::mem::take(&mut self.process.has_signalled) {
                break;
            }
        }
    }

    /// Waits until the router has something to do, and attends to whatever comes meanwhile.
    fn rest(&mut self) -> io::Result<()> {
        let now = self.process.clock.now();
        let next = self.router.next_turn(now);
        self.process.streams.flush();
        if !self.attend(next.map(|next| self.process.clock.wait_for(next)))?
            && let Some(next) = next.filter(|&next| next > now)
        {
            self.process.clock.idle_until(next);
        }
        Ok(())
    }

    /// Says whether anything came within `patience`.
    fn attend(&mut self, patience: Option<Duration>) -> io::Result<bool> {
        let devices: Vec<_> = self.process.nics.listeners().map(|(device, _)| device).collect();
        let sources = [self.signals.bell(), self.requests.bell()].into_iter();
        let sources = sources.chain(self.process.nics.listeners().map(|(_, socket)| socket));
        let mut sources: Vec<_> =
            sources.map(|source| PollFd::from_borrowed_fd(source, PollFlags::IN)).collect();
        match poll(&mut sources, patience.and_then(|time| Timespec::try_from(time).ok()).as_ref()) {
            Ok(0) => return Ok(false),
            Ok(_) | Err(rustix::io::Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
        let ready: Vec<_> = sources.iter().map(|source| !source.revents().is_empty()).collect();
        for (device, _) in devices.into_iter().zip(&ready[2..]).filter(|(_, ready)| **ready) {
            self.receive(device);
        }
        if ready[0] {
            self.signals.take().into_iter().for_each(|signal| self.deliver(signal));
        }
        for (call, answer_to) in if ready[1] { self.requests.take() } else { Vec::new() } {
            let answer = self.call(call).and_then(|answer| self.swap().map(|()| answer));
            // A client that has gone needs no answer.
            let _ = answer_to.send(answer);
        }
        Ok(true)
    }

    fn receive(&mut self, device: usize) {
        let mut frames = Batch::default();
        self.process.nics.receive(device, &mut frames, &mut self.pool);
        let (router, host) = self.lend();
        frames.iter_mut().for_each(|frame| frame.set_due(host.now));
        if !frames.is_empty() {
            router.receive(host, device, &mut frames);
        }
        self.pool.free_batch(&mut frames);
    }

    fn deliver(&mut self, signal: i32) {
        let graph = self.router.graph().clone();
        let is_taken = signals::offer(signal, &graph, &mut |call| self.call(call));
        if !is_taken && STOPPING.contains(&signal) {
            self.is_interrupted = true;
            // As in Click, a DriverManager is stepped to its end.
            let (router, mut host) = self.lend();
            if router.write(host.again(), "stop", &i32::MAX.to_string()).is_ok() {
                router.step(host);
            }
        } else if !is_taken {
            self.process.streams.flush();
            // It fails for a signal whose default is not known, which is then ignored.
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    }

    /// Lets what `hotconfig` was given take over, unless it fails to start.
    fn swap(&mut self) -> Result<(), String> {
        let Some((mut successor, text)) = self.process.successor.take() else { return Ok(()) };
        self.process.files.hold();
        let outcome = self.connect(Some(&mut successor)).and_then(|()| {
            let (router, host) = self.lend();
            router.hot_swap(host, successor).map_err(Diagnostic::lines)
        });
        if outcome.is_ok() {
            self.process.text = text;
            self.process.files.release();
        } else {
            self.process.files.discard();
        }
        outcome.and(self.connect(None))
    }

    /// Completes the files, and says whether all output was written.
    pub fn finish(mut self) -> bool {
        let (router, host) = self.lend();
        router.finish(host);
        self.process.streams.flush();
        !self.process.streams.has_failed()
    }
}
