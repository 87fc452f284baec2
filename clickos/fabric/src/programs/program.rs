//! A program that the lab itself has started. A thread reads its output, and waits for its end.

use std::fs::File;
use std::io::{self, PipeReader, Read};
use std::net::Shutdown;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::thread;

use keeper::{Launch, Line};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{ioctl_fionread, retry_on_intr};

use crate::plan::Command;
use crate::traffic::EntryId;

/// The worker logs this much at a time, and a longer line is cut there.
const CHUNK: usize = 4096;
/// Of each stream of an `exec`, the first so many bytes are kept.
const MAX_OUTPUT: usize = 16 << 20;
pub const THREAD_STACK: usize = 128 << 10;

#[derive(Clone, Copy)]
pub enum Purpose {
    /// A node's `run`, whose output is logged.
    Run,
    /// An entry of traffic, whose output is kept.
    Entry(EntryId),
}

pub enum News {
    /// Lines for a node's log. The program waits until the sender is dropped, so it cannot outrun the worker.
    Lines(usize, String, mpsc::Sender<()>),
    Ended(usize, Purpose),
    /// With the node, and the id of the process.
    KeeperEnded(usize, u32),
}

/// Takes news to the worker.
pub type Courier = Arc<dyn Fn(News) + Send + Sync>;

#[derive(Default)]
pub struct Outcome {
    /// Some once it has ended. It then has no status if it went with its node.
    pub exit: Option<Option<i32>>,
    /// Standard output and standard error.
    pub output: [Vec<u8>; 2],
}

/// Dropping it kills the program, if that is still running.
pub struct Program {
    line: Arc<Line>,
    outcome: Arc<Mutex<Outcome>>,
}

impl Program {
    /// `stream` leads to the node's keeper.
    pub fn start(
        stream: UnixStream,
        node: usize,
        command: &Command,
        purpose: Purpose,
        courier: Courier,
    ) -> io::Result<Self> {
        let ((output, output_end), (errors, errors_end), input) =
            (io::pipe()?, io::pipe()?, File::open("/dev/null")?);
        let arguments = ["/bin/sh", "-c", &command.text].map(Vec::from).into();
        let launch = Launch {
            arguments,
            environment: None,
            directory: command.directory.clone().into(),
            has_terminal: false,
        };
        let program = Self { line: Line::new(stream).into(), outcome: Arc::default() };
        program.line.send(&launch, &[input.as_fd(), output_end.as_fd(), errors_end.as_fd()])?;
        let (line, outcome) = (program.line.clone(), program.outcome.clone());
        let watcher = Watcher {
            line: Some(line),
            pipes: [Some(output), Some(errors)],
            unlogged: Default::default(),
            node,
            purpose,
            outcome,
            courier,
        };
        thread::Builder::new().stack_size(THREAD_STACK).spawn(move || watcher.run())?;
        Ok(program)
    }

    pub fn outcome(&self) -> MutexGuard<'_, Outcome> {
        lock(&self.outcome)
    }
}

fn lock(outcome: &Mutex<Outcome>) -> MutexGuard<'_, Outcome> {
    outcome.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Drop for Program {
    fn drop(&mut self) {
        let _ = self.line.stream.shutdown(Shutdown::Both);
    }
}

/// It goes on after the program's end while others that it has started keep the pipes open, and logs what they write.
struct Watcher {
    line: Option<Arc<Line>>,
    pipes: [Option<PipeReader>; 2],
    /// For each pipe, the start of a line.
    unlogged: [Vec<u8>; 2],
    node: usize,
    purpose: Purpose,
    outcome: Arc<Mutex<Outcome>>,
    courier: Courier,
}

impl Watcher {
    fn run(mut self) {
        loop {
            let [output, errors] = self.pipes.each_ref().map(|pipe| pipe.as_ref().map(AsFd::as_fd));
            let open = [output, errors, self.line.as_ref().map(|line| line.stream.as_fd())];
            let (numbers, mut sources): (Vec<usize>, Vec<_>) = open
                .into_iter()
                .enumerate()
                .filter_map(|(number, source)| {
                    Some((number, PollFd::from_borrowed_fd(source?, PollFlags::IN)))
                })
                .unzip();
            if sources.is_empty() || retry_on_intr(|| poll(&mut sources, None)).is_err() {
                return;
            }
            let ready: Vec<_> = numbers
                .into_iter()
                .zip(&sources)
                .filter(|(_, source)| !source.revents().is_empty())
                .map(|(number, _)| number)
                .collect();
            for number in ready {
                match number {
                    0 | 1 => drop(self.read(number)),
                    _ => self.end(),
                }
            }
        }
    }

    /// Returns how much there was.
    fn read(&mut self, number: usize) -> usize {
        let mut buffer = [0; CHUNK];
        let len = self.pipes[number].as_mut().and_then(|pipe| pipe.read(&mut buffer).ok()).unwrap_or(0);
        self.pipes[number].take_if(|_| len == 0);
        if matches!(self.purpose, Purpose::Entry(_)) && self.line.is_some() {
            let kept = &mut lock(&self.outcome).output[number];
            kept.extend(&buffer[..len.min(MAX_OUTPUT - kept.len())]);
        } else {
            self.unlogged[number].extend(&buffer[..len]);
            self.log(number, len == 0);
        }
        len
    }

    fn log(&mut self, number: usize, is_last: bool) {
        let unlogged = &mut self.unlogged[number];
        let whole_lines = unlogged.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
        let len = if is_last || unlogged.len() - whole_lines >= CHUNK { unlogged.len() } else { whole_lines };
        if len > 0 {
            let (done, logged) = mpsc::channel();
            (self.courier)(News::Lines(
                self.node,
                String::from_utf8_lossy(unlogged.drain(..len).as_slice()).into(),
                done,
            ));
            let _ = logged.recv();
        }
    }

    fn end(&mut self) {
        let status = self.line.as_ref().and_then(|line| line.receive().ok()).map(|(status, _)| status);
        for number in 0..self.pipes.len() {
            // Only what it has left there. Its children may write for ever.
            let mut left =
                self.pipes[number].as_ref().and_then(|pipe| ioctl_fionread(pipe).ok()).unwrap_or(0) as usize;
            while left > 0 {
                left = left.saturating_sub(self.read(number).max(1));
            }
            self.log(number, true);
        }
        (self.line, lock(&self.outcome).exit) = (None, Some(status));
        (self.courier)(News::Ended(self.node, self.purpose));
    }
}
