//! What the driver's flags ask it to say of a run.

use std::path::Path;
use std::process::ExitCode;
use std::time::Instant;

use click::{Graph, value};
use glob::Pattern;
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;

use crate::options::Options;
use crate::run::Driver;
use crate::{Call, files};

pub fn write_flattened(driver: &mut Driver, path: &Path) -> Result<(), String> {
    let text = driver.call(Call::Read("flatconfig".into()))?;
    if path == Path::new("-") {
        driver.streams().print(text.as_bytes());
        return Ok(());
    }
    std::fs::write(path, text).map_err(files::about(path))
}

pub struct Stopwatch {
    started: Instant,
    used: [f64; 2],
}

impl Stopwatch {
    pub fn start() -> Self {
        Self { started: Instant::now(), used: processor_seconds() }
    }

    /// In the form of the C shell's `time`.
    pub fn read(&self) -> String {
        let ([user, system], [user_before, system_before]) = (processor_seconds(), self.used);
        let hundredths = self.started.elapsed().as_millis() / 10;
        let elapsed = format!("{}:{:02}.{:02}", hundredths / 6000, hundredths / 100 % 60, hundredths % 100);
        format!("{:.3}u {:.3}s {elapsed}\n", user - user_before, system - system_before)
    }
}

/// In the program, and in the kernel.
fn processor_seconds() -> [f64; 2] {
    let times = getrusage(UsageWho::RUSAGE_SELF).map(|usage| [usage.user_time(), usage.system_time()]);
    times.map_or([0.0; 2], |times| times.map(|time| time.num_microseconds() as f64 / 1e6))
}

/// Prints the handlers that were asked for, and gives the exit status.
pub fn conclude(driver: &mut Driver, options: &Options) -> ExitCode {
    let mut problems = Vec::new();
    for asked in &options.handlers {
        let outcome = match expand(driver, asked) {
            Ok(Some(handlers)) => handlers.iter().try_for_each(|handler| print(driver, handler, true)),
            Ok(None) => print(driver, asked, options.handlers.len() > 1),
            Err(problem) => Err(problem),
        };
        problems.extend(outcome.err());
    }
    let status = options.exit_handler.as_ref().map_or(Ok(0), |handler| exit_status(driver, handler));
    problems.extend(status.clone().err());
    problems.iter().for_each(|problem| driver.streams().complain(problem));
    match status {
        Ok(0) if !problems.is_empty() => ExitCode::FAILURE,
        status => status.unwrap_or(u8::MAX).into(),
    }
}

fn print(driver: &mut Driver, handler: &str, is_labelled: bool) -> Result<(), String> {
    let mut text = driver.call(Call::Read(handler.into()))?;
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    driver.streams().print(if is_labelled { format!("{handler}:\n{text}\n") } else { text }.as_bytes());
    Ok(())
}

/// The readable handlers that `asked` stands for, if its element is a pattern or a class.
fn expand(driver: &mut Driver, asked: &str) -> Result<Option<Vec<String>>, String> {
    let Some((elements, handler)) =
        asked.split_once('.').filter(|(name, _)| driver.graph().find(name).is_none())
    else {
        return Ok(None);
    };
    let mut matches = matching(driver.graph(), elements);
    if matches.is_empty() {
        return if elements.contains(['*', '?', '[']) {
            Err(format!("no element matches '{elements}'"))
        } else {
            Ok(None)
        };
    }
    let listed = format!("{handler}\tr");
    matches.retain(|element| {
        let list = driver.call(Call::Read(format!("{element}.handlers"))).unwrap_or_default();
        list.lines().any(|line| line.starts_with(&listed))
    });
    Ok(Some(matches.iter().map(|element| format!("{element}.{handler}")).collect()))
}

fn matching(graph: &Graph, wanted: &str) -> Vec<String> {
    let pattern = Pattern::new(&wanted.replace("[^", "[!")).ok();
    let is_wanted = |name: &str, class: &str| {
        // Click's queues are of the kind `Storage`.
        class == wanted
            || (wanted == "Storage" && class.ends_with("Queue"))
            || pattern.as_ref().is_some_and(|pattern| pattern.matches(name))
    };
    graph
        .elements()
        .filter(|(name, class)| is_wanted(name, class.name))
        .map(|(name, _)| name.into())
        .collect()
}

fn exit_status(driver: &mut Driver, handler: &str) -> Result<u8, String> {
    let text = driver.call(Call::Read(handler.into()))?;
    let status = value::integer(text.trim()).map(|number| number as u8);
    let status = status.or_else(|| value::boolean(text.trim()).map(|is_true| u8::from(!is_true)));
    status.ok_or_else(|| {
        format!("{handler}: an exit status is an integer, true or false, not '{}'", text.trim())
    })
}
