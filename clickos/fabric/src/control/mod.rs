//! How the toolstack starts a lab and talks to it. Every message is one line of JSON.
//!
//! The toolstack writes a `Start` to standard input, and reads one reply from standard output. Then:
//!
//! - `clicknetd check` exits.
//! - `clicknetd try` has left its guests blank, for the pool, and exits.
//! - `clicknetd serve FOLDER` answers `Request`s on the socket `control` in that folder. When it is told to stop, gets
//!   SIGTERM, or its standard input closes and it is not `detached`, it removes the folder and exits.
//!
//! If the lab has guests, another reply comes first: how many pages they will grant. It means that the configurations
//! are sound. The toolstack then builds the domains, and writes each one's id on a line.
//!
//! `clicknetd parse` reads only a list of configurations, for a topology that is too faulty to have a plan.
//! `clicknetd flatten` reads one node and its configuration, and gives the flat text.
//! `clicknetd elements` reads nothing, and describes the classes. `clicknetd click` is Click's driver.
//! `clicknetd keep NODE` holds a node's programs, and `clicknetd trim` guards a capture.
//!
//! A reply is `{"ok": ...}` or `{"fault": ...}`. The protocol is private to one release, whose version it starts with.

mod folder;
mod inbox;
mod lines;
mod report;
mod request;
mod service;
mod socket;

use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::{env, thread};

use click::Registry;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::capture::trimmer;
use crate::catalog;
use crate::fault::Fault;
use crate::lab::{Lab, Options};
use crate::outlets::Outlets;
use crate::programs::Programs;
use crate::traffic::{self, Spec};
pub use inbox::Inbox;
use inbox::Mailbox;
use lines::reply;
pub use request::Request;
pub use service::{Message, Service};

const PROTOCOL: u32 = 3;

#[derive(Deserialize)]
struct Start {
    protocol: u32,
    plan: Box<RawValue>,
    options: Options,
    /// Checked, and not played.
    #[serde(default)]
    traffic: Vec<Spec>,
    #[serde(default)]
    detached: bool,
    /// The command that removes the guests, if the toolstack has gone and cannot.
    #[serde(default)]
    sweeper: Vec<String>,
    /// Kept for the toolstack, which gets it back with every status.
    #[serde(default)]
    about: Value,
}

/// Runs `clicknetd` with the element classes of `registry`.
pub fn main(registry: &Registry) -> ExitCode {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    let outcome = match &arguments[..] {
        [command, arguments @ ..] if command == "click" => return driver::main(registry, arguments),
        [command, _node] if command == "keep" => return keeper::main(),
        [command] if command == "trim" => return trimmer::main(),
        [command] if command == "check" => check(registry),
        [command] if command == "elements" => answer(catalog::describe(registry)),
        [command] if command == "try" => try_guests(registry),
        [command] if command == "parse" => parse(registry),
        [command] if command == "flatten" => flatten(registry),
        [command, folder] if command == "serve" => serve(registry, Path::new(folder)),
        _ => {
            eprintln!("clicknetd runs a lab for the clicknet command; try `clicknet --help`");
            return ExitCode::from(2);
        }
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(fault) => {
            // If nobody is listening, the exit status is all that can be said.
            let _ = reply(io::stdout(), &Err(fault));
            ExitCode::FAILURE
        }
    }
}

fn start(registry: &Registry) -> Result<(Lab, Start), Fault> {
    let start: Start = lines::read(&mut io::stdin().lock())?;
    if start.protocol != PROTOCOL {
        return Err(failure("it is from another release than the clicknet command"));
    }
    let plan = serde_json::from_str(start.plan.get()).map_err(failure)?;
    Ok((Lab::new(plan, &start.options, registry)?, start))
}

fn check(registry: &Registry) -> Result<(), Fault> {
    let (mut lab, start) = start(registry)?;
    lab.check(&Vec::from_iter(0..lab.network.plan.nodes.len()))?;
    lab.network.check_runs()?;
    traffic::check(&mut lab.network, &start.traffic)?;
    answer(Value::Null)
}

fn try_guests(registry: &Registry) -> Result<(), Fault> {
    let (mut lab, Start { options, .. }) = start(registry)?;
    bring_up(&mut lab, &options)?;
    lab.network.wipe_guests(&options.guests)?;
    answer(Value::Null)
}

fn parse(registry: &Registry) -> Result<(), Fault> {
    let configs: Vec<_> = lines::read(&mut io::stdin().lock())?;
    crate::compile::check_syntax(&configs, registry)?;
    answer(Value::Null)
}

fn flatten(registry: &Registry) -> Result<(), Fault> {
    let (node, config) = lines::read(&mut io::stdin().lock())?;
    let text = crate::compile::flat_text(&node, &config, registry)?;
    answer(text.into())
}

fn serve(registry: &Registry, folder: &Path) -> Result<(), Fault> {
    let mut sweeper = Vec::new();
    let is_orphaned = match open(registry, folder, &mut sweeper) {
        Ok((mut service, inbox)) => {
            let is_orphaned =
                answer(Value::Null).is_err() || matches!(service.run(&inbox), Message::Orphaned);
            service.finish();
            is_orphaned
        }
        // A toolstack that hears of it still holds the folder, and removes that itself.
        Err(fault) => match reply(io::stdout(), &Err(fault)) {
            Ok(()) => return Ok(()),
            Err(_) => true,
        },
    };
    folder::remove(folder);
    match sweeper.split_first() {
        Some((program, arguments)) if is_orphaned => {
            Err(failure(Command::new(program).args(arguments).exec()))
        }
        _ => Ok(()),
    }
}

/// Starts the lab. It sets `sweeper` even if that fails.
fn open(registry: &Registry, folder: &Path, sweeper: &mut Vec<String>) -> Result<(Service, Inbox), Fault> {
    let (mut lab, start) = start(registry)?;
    *sweeper = start.sweeper;
    let (messages, inbox) = Inbox::new().map_err(failure)?;
    let mailbox = messages.clone();
    *lab.network.worker.outlets() = Outlets::new(move |node| mailbox.caller(node));
    let courier = messages.clone();
    lab.network.programs = Programs::new(folder.into(), start.options.library.clone(), move |news| {
        drop(courier.send(Message::Program(news)))
    });
    let listen = || {
        socket::listen(folder, messages.clone()).map_err(|error| {
            Fault::Lab(format!("cannot listen in {}: {}", folder.display(), driver::files::cause(&error)))
        })
    };
    bring_up(&mut lab, &start.options)
        .and_then(|()| watch_for_the_end(&messages, start.detached).map_err(failure))
        .and_then(|()| listen())
        .inspect_err(|_| lab.network.end_all_programs())?;
    Ok((Service::new(lab, &start.plan, start.about, messages), inbox))
}

/// A signal ends the lab as its owner's end does, with its files complete.
fn watch_for_the_end(messages: &Mailbox, is_detached: bool) -> io::Result<()> {
    let end_after = |wait: Box<dyn FnOnce() + Send>| {
        let messages = messages.clone();
        thread::Builder::new().spawn(move || {
            wait();
            let _ = messages.send(Message::Orphaned);
        })
    };
    let mut signals = Signals::new([SIGTERM, SIGINT, SIGHUP])?;
    end_after(Box::new(move || _ = signals.forever().next()))?;
    if !is_detached {
        end_after(Box::new(|| drop(io::copy(&mut io::stdin(), &mut io::sink()))))?;
    }
    Ok(())
}

fn bring_up(lab: &mut Lab, options: &Options) -> Result<(), Fault> {
    lab.network.check_runs()?;
    lab.network.open_netmap()?;
    if !options.guests.is_empty() {
        let pages: usize = options.guests.iter().map(|guest| proto::area_pages(guest.memory)).sum();
        answer(pages.into())?;
        let mut lines = io::stdin().lines();
        let domain = || lines.next().ok_or(io::ErrorKind::UnexpectedEof)??.parse().map_err(io::Error::other);
        lab.network.configure_guests(&options.guests, domain)?;
    }
    lab.initialize()
}

fn answer(value: Value) -> Result<(), Fault> {
    reply(io::stdout(), &Ok(value)).map_err(failure)
}

fn failure(cause: impl std::fmt::Display) -> Fault {
    Fault::Lab(format!("clicknetd: {cause}"))
}
