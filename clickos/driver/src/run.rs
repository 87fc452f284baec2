//! The driver's loop: one router's tasks and timers, and between them what comes from outside.

use std::io;
use std::time::Duration;

use click::{Batch, Graph, Host, Pool, Router};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::clock::Clock;
use crate::loader::{Loader, describe};
use crate::machine::Nics;
use crate::process::Process;
use crate::requests::Requests;
use crate::signals::{STOPPING, Signals};
use crate::streams::Streams;
use crate::{Call, ControlSockets, Tunnels};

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
            nics: Nics::default(),
            tunnels: Tunnels::new(caller.clone()),
            text,
            successor: None,
        };
        let (sockets, signals) =
            (ControlSockets::new(caller, Default::default()), Signals::new().map_err(failure)?);
        let pool = Pool::new(POOL_BYTES);
        let mut driver = Self { router, process, sockets, requests, signals, is_interrupted: false, pool };
        let (router, host) = driver.lend();
        router.initialize(host).map_err(describe)?;
        driver.connect()?;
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

    /// Opens the interfaces and sockets that the router's elements name, and catches their signals.
    fn connect(&mut self) -> Result<(), String> {
        let (graph, interfaces) = (self.router.graph().clone(), self.router.node().interfaces.clone());
        let Self { router, process, pool, sockets, .. } = self;
        let now = process.clock.now();
        let mut nics = std::mem::take(&mut process.nics);
        let mut call = |call: Call| call.make(router, Host { platform: process, pool, now });
        let outcome =
            nics.update(&graph, &interfaces, &mut call).and_then(|()| sockets.update(&graph, &mut call));
        self.process.nics = nics;
        outcome.map_err(|problem| problem.to_string())?;
        for (script, signals) in self.scripts() {
            signals
                .into_iter()
                .try_for_each(|signal| self.signals.catch(signal))
                .map_err(|problem| graph.fault(&script, &problem).to_string())?;
        }
        Ok(())
    }

    /// Each Script, with the signals that it waits for.
    fn scripts(&mut self) -> Vec<(String, Vec<i32>)> {
        let graph = self.router.graph().clone();
        let signals = |script: &str| {
            let numbers = self.call(Call::Read(format!("{script}._signals"))).unwrap_or_default();
            (script.into(), numbers.split_whitespace().flat_map(str::parse).collect())
        };
        graph.with_handler("_signals").map(signals).collect()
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
            if self.process.successor.is_some() {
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
        let mut is_taken = false;
        for (script, _) in self.scripts().into_iter().filter(|(_, signals)| signals.contains(&signal)) {
            is_taken |= self.call(Call::Write(format!("{script}._signal"), signal.to_string())).is_ok();
        }
        if !is_taken && STOPPING.contains(&signal) {
            self.is_interrupted = true;
        } else if !is_taken {
            self.process.streams.flush();
            // It fails for a signal whose default is not known, which is then ignored.
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    }

    /// Lets what `hotconfig` was given take over, unless it fails to start.
    fn swap(&mut self) -> Result<(), String> {
        let Some((successor, text)) = self.process.successor.take() else { return Ok(()) };
        let old = std::mem::replace(&mut self.router, successor);
        let (router, host) = self.lend();
        router.take_state(host, old);
        let (router, host) = self.lend();
        router.initialize(host).map_err(describe)?;
        self.process.text = text;
        self.connect()
    }

    /// Completes the files, and says whether all output was written.
    pub fn finish(mut self) -> bool {
        let (router, host) = self.lend();
        router.finish(host);
        self.process.streams.flush();
        !self.process.streams.has_failed()
    }
}
