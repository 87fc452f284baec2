//! Click's user-level driver, and what a router can use of Linux.

pub mod files;
mod libraries;
mod options;

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use click::lang::Program;
use click::*;
pub use libraries::Libraries;
use options::{Options, Source};

struct Process;

impl System for Process {
    fn open(&mut self, path: &str) -> Result<Box<dyn Input>, String> {
        files::open(Path::new(path))
    }

    fn create(&mut self, path: &str, append: bool) -> Result<Box<dyn Sink>, String> {
        files::create(Path::new(path), append)
    }
}

impl Platform for Process {
    fn clock(&mut self) -> Nanos {
        0
    }

    fn transmit(&mut self, _: usize, batch: &mut Batch, _: bool, pool: &mut Pool) {
        pool.free_batch(batch);
    }

    fn credit(&mut self, _: usize) -> Credit {
        Credit::Packets(usize::MAX)
    }

    fn log(&mut self, line: &str) {
        eprintln!("{line}");
    }

    fn print(&mut self, bytes: &[u8]) {
        let _ = std::io::stdout().write_all(bytes);
    }

    fn system(&mut self) -> Option<&mut dyn System> {
        Some(self)
    }

    fn announce(&mut self, _: &str, _: u32) {}
}

pub fn main(registry: &Registry, arguments: &[OsString]) -> ExitCode {
    run(registry, arguments).map_or_else(
        |problem| {
            eprintln!("{problem}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn run(registry: &Registry, arguments: &[OsString]) -> Result<(), String> {
    let options = Options::parse(arguments).map_err(|error| error.to_string())?;
    let read = |path: &Path| Ok::<_, String>(text::decode(&files::open(path)?.read_all()?));
    let (file, text) = match &options.source {
        Some(Source::Expression(text)) => ("config".into(), text.clone()),
        Some(Source::File(path)) => (path.display().to_string(), read(path)?),
        None => ("<stdin>".into(), read(Path::new("-"))?),
    };
    let describe =
        |all: Vec<lang::Diagnostic>| all.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n");
    let params: Vec<_> = options.params.iter().map(|(name, value)| (&**name, &**value)).collect();
    let epoch = options
        .simtime
        .unwrap_or_else(|| SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64);
    let mut pool = Pool::new(1 << 30);
    let mut router = Program::parse(&file, &text, &Libraries(registry))
        .and_then(|program| program.flatten(&params))
        .and_then(|flat| Graph::new(flat, registry))
        .and_then(|graph| {
            Router::new(Arc::new(graph), NodeInfo { epoch, ..NodeInfo::default() }, Limits::default())
        })
        .map_err(describe)?;
    let (start, mut now, mut steps) = (Instant::now(), 0, 0);
    macro_rules! host {
        () => {
            Host { platform: &mut Process, pool: &mut pool, now }
        };
    }
    router.initialize(host!()).map_err(describe)?;
    while !options.quit && !router.has_stopped() {
        let Some(next) = router.next_turn(now) else { return Err("nothing more will happen".into()) };
        steps = if next > now { 0 } else { steps + 1 };
        now = if options.simtime.is_some() {
            now.max(next) + if steps > 1_000_000 { MICROSECOND } else { 0 }
        } else {
            std::thread::sleep(Duration::from_nanos(next).saturating_sub(start.elapsed()));
            start.elapsed().as_nanos() as u64
        };
        router.step(host!());
    }
    for handler in &options.handlers {
        let value = router.read(host!(), handler)?;
        let value = format!("{value}{}", if value.is_empty() || value.ends_with('\n') { "" } else { "\n" });
        if options.handlers.len() > 1 { println!("{handler}:\n{value}") } else { print!("{value}") }
    }
    router.finish(host!());
    Ok(())
}
