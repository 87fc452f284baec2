//! Click's user-level driver, and what a router can use of Linux.
//!
//! `run` has the driver's loop. The fabric shares the rest: files, libraries, tunnels and control sockets.

mod caller;
mod clock;
mod control_socket;
pub mod files;
mod libraries;
mod loader;
pub mod machine;
mod options;
mod process;
mod report;
mod requests;
mod run;
mod signals;
mod streams;
mod written;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

pub use caller::{Call, Caller, Handlers};
use click::{Registry, text};
pub use control_socket::{ControlSockets, Session};
pub use libraries::Libraries;
use loader::Loader;
pub use machine::Tunnels;
use options::{Options, Source};
use run::Driver;
use streams::Streams;
pub use written::Files;

/// Runs `clicknet click` with the element classes of `registry`.
pub fn main(registry: &Registry, arguments: &[OsString]) -> ExitCode {
    let outcome = Options::parse(arguments)
        .map_err(|problem| format!("clicknet click: {problem}; try `clicknet click --help`"))
        .and_then(|options| drive(registry, &options));
    outcome.unwrap_or_else(|problem| {
        Streams::default().complain(&problem);
        ExitCode::FAILURE
    })
}

fn drive(registry: &Registry, options: &Options) -> Result<ExitCode, String> {
    if let Some(notice) = options.notice {
        Streams::default().print(notice.as_bytes());
        return Ok(ExitCode::SUCCESS);
    }
    if let Some(path) = &options.clickpath {
        // SAFETY: there is no other thread yet.
        #[allow(unsafe_code)]
        unsafe {
            std::env::set_var("CLICKPATH", path)
        };
    }
    let read = |path: &Path| Ok::<_, String>(text::decode(&files::open(path)?.read_all()?));
    let (file, text) = match &options.source {
        Some(Source::Expression(text)) => ("config".into(), text.clone()),
        Some(Source::File(path)) if path != Path::new("-") => (path.display().to_string(), read(path)?),
        _ => ("<stdin>".into(), read(Path::new("-"))?),
    };
    let mut driver = Driver::start(Loader::new(registry, options), &file, text)?;
    if let Some(path) = &options.output {
        report::write_flattened(&mut driver, path)?;
    }
    let stopwatch = report::Stopwatch::start();
    if driver.graph().elements().next().is_none() && !options.quit {
        driver.streams().complain(&format!("{file}: the configuration has no elements to run"));
    } else if !options.quit {
        driver.run()?;
    }
    if options.time {
        driver.streams().print(stopwatch.read().as_bytes());
    }
    let status = report::conclude(&mut driver, options);
    Ok(if driver.finish() { status } else { ExitCode::FAILURE })
}
