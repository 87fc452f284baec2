//! The platform that the driver's router runs on.

use std::path::Path;

use click::{Access, Batch, Credit, Input, Nanos, Platform, Pool, Router, Sink, System, Tunnel, TunnelSpec};
use rustix::process::{Pid, Signal};

use crate::clock::Clock;
use crate::loader::Loader;
use crate::machine::Nics;
use crate::streams::Streams;
use crate::{Files, Tunnels, files};

pub struct Process<'a> {
    pub loader: Loader<'a>,
    pub clock: Clock,
    pub streams: Streams,
    pub files: Files,
    pub nics: Nics,
    pub tunnels: Tunnels,
    /// The running configuration.
    pub text: String,
    /// What `hotconfig` was given, which takes over when the call that wrote it has returned.
    pub successor: Option<(Router, String)>,
    /// Whether a Script has sent a signal, perhaps to this process, since the driver last looked.
    pub has_signalled: bool,
}

impl Platform for Process<'_> {
    fn clock(&mut self) -> Nanos {
        self.clock.now()
    }

    fn transmit(&mut self, device: usize, batch: &mut Batch, _credited: bool, pool: &mut Pool) {
        if let Err(problem) = self.nics.send(device, batch) {
            self.streams.complain(&problem);
        }
        pool.free_batch(batch);
    }

    fn credit(&mut self, _device: usize) -> Credit {
        Credit::Packets(usize::MAX)
    }

    fn log(&mut self, line: &str) {
        self.streams.complain(line);
    }

    fn print(&mut self, bytes: &[u8]) {
        self.streams.print(bytes);
    }

    fn system(&mut self) -> Option<&mut dyn System> {
        Some(self)
    }

    fn global_access(&self, name: &str) -> Access {
        match name {
            "classes" | "config" | "driver" => Access::READ,
            "hotconfig" if self.loader.options.allow_reconfigure => Access::WRITE,
            "timewarp" => Access::BOTH,
            _ => Access::NONE,
        }
    }

    fn read_global(&mut self, name: &str) -> Result<String, String> {
        Ok(match name {
            "classes" => self.loader.registry.classes().map(|class| format!("{}\n", class.name)).collect(),
            "config" => self.text.clone(),
            "driver" => "userlevel".into(),
            _ => self.clock.warp(),
        })
    }

    fn write_global(&mut self, name: &str, value: &str) -> Result<(), String> {
        if name == "timewarp" {
            return self.clock.set_warp(value.trim());
        }
        self.successor = Some((self.loader.load("config", value)?, value.into()));
        Ok(())
    }

    fn announce(&mut self, _element: &str, _flow: u32) {}
}

impl System for Process<'_> {
    fn open(&mut self, path: &str) -> Result<Box<dyn Input>, String> {
        files::open(Path::new(path))
    }

    fn create(&mut self, path: &str, append: bool) -> Result<Box<dyn Sink>, String> {
        self.files.create(Path::new(path), append)
    }

    fn open_tunnel(&mut self, element: &str, spec: &TunnelSpec) -> Result<Box<dyn Tunnel>, String> {
        self.tunnels.open(element, spec)
    }

    fn process_id(&self) -> Option<u32> {
        Some(std::process::id())
    }

    fn send_signal(&mut self, process: i32, signal: i32) -> Result<(), String> {
        self.has_signalled = true;
        // The signal may end this very process.
        self.streams.flush();
        let target = Pid::from_raw(process.max(0)).ok_or_else(|| format!("{process} is not a process"))?;
        let signal = Signal::from_named_raw(signal).ok_or_else(|| format!("{signal} is not a signal"))?;
        rustix::process::kill_process(target, signal)
            .map_err(|error| format!("process {process}: {}", files::cause(&error.into())))
    }
}
