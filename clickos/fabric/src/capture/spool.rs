//! Carries a capture's records from the worker to a thread that writes them, so that no disk or pipe holds up the lab.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use click::{Nanos, Packet};
use driver::files::cause;
use rustix::fs::{OFlags, fcntl_setfl};
use serde::Serialize;

use super::pcap;
use super::trimmer::Trimmer;

/// Beyond this many bytes that wait, frames are missed.
const CAPACITY: usize = 32 << 20;
/// The writer is woken for this many bytes. For fewer it looks by itself, which spares the worker a system call.
const WORTH_WAKING: usize = 1 << 20;
const LOOK_INTERVAL: Duration = Duration::from_millis(20);
/// How long the reader of a pipe may keep a tally waiting.
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Clone, Default, Serialize)]
pub struct Tally {
    /// The frames that have been written, and those that have not.
    packets: u64,
    missed: u64,
    error: Option<String>,
}

#[derive(Default)]
struct State {
    bytes: Vec<u8>,
    /// The frames in `bytes`, and those that are being written.
    waiting: u64,
    writing: u64,
    is_closed: bool,
    tally: Tally,
}

struct Shared {
    state: Mutex<State>,
    changed: Condvar,
    is_plain_file: bool,
}

/// The file is closed when this has been dropped, and all is written.
pub struct Spool {
    shared: Arc<Shared>,
    waits_for_room: bool,
}

/// Tells how a spool has fared, from any thread.
pub struct Receipt(Arc<Shared>);

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn wait_while<'a>(
        &self,
        state: MutexGuard<'a, State>,
        patience: Duration,
        condition: impl FnMut(&mut State) -> bool,
    ) -> MutexGuard<'a, State> {
        self.changed.wait_timeout_while(state, patience, condition).unwrap_or_else(PoisonError::into_inner).0
    }

    fn write_to(&self, mut file: File) {
        // Without one, the capture is still right unless this process is killed.
        let mut trimmer = self.is_plain_file.then(|| Trimmer::start(&file).ok()).flatten();
        let mut bytes = Vec::new();
        let mut state = self.lock();
        while state.tally.error.is_none() && !(state.is_closed && state.bytes.is_empty()) {
            if state.bytes.is_empty() {
                state =
                    self.changed.wait_timeout(state, LOOK_INTERVAL).unwrap_or_else(PoisonError::into_inner).0;
                continue;
            }
            std::mem::swap(&mut bytes, &mut state.bytes);
            state.writing = std::mem::take(&mut state.waiting);
            drop(state);
            let written = append(&mut file, &bytes);
            trimmer.iter_mut().for_each(|trimmer| trimmer.note_whole(&file));
            bytes.clear();
            state = self.lock();
            let frames = std::mem::take(&mut state.writing);
            match written {
                Ok(()) => state.tally.packets += frames,
                Err((kept, error)) => {
                    state.tally.packets += kept;
                    state.tally.missed += frames - kept + std::mem::take(&mut state.waiting);
                    state.tally.error = Some(cause(&error));
                }
            }
            self.changed.notify_all();
        }
    }
}

/// If that fails, a plain file ends with the last whole record, and the error says how many of these it has.
fn append(file: &mut File, records: &[u8]) -> Result<(), (u64, io::Error)> {
    let start = file.stream_position();
    let Err(error) = file.write_all(records) else { return Ok(()) };
    let cut_back = start.and_then(|start| {
        let (count, len) = pcap::whole_records(&records[..(file.stream_position()? - start) as usize]);
        file.set_len(start + len as u64).map(|()| count)
    });
    Err((cut_back.unwrap_or(0), error))
}

impl Spool {
    /// On the virtual clock the worker `may_wait` for a plain file: the lab's time stands still, and nothing is missed.
    pub fn start(mut file: File, may_wait: bool) -> io::Result<Self> {
        let is_plain_file = file.metadata()?.is_file();
        // At once, so that the file can be read however soon the lab ends. Only later writes may wait.
        let error = file.write_all(&pcap::file_header()).err().map(|error| cause(&error));
        fcntl_setfl(&file, OFlags::empty())?;
        let state = State { tally: Tally { error, ..Tally::default() }, ..State::default() }.into();
        let shared = Arc::new(Shared { state, changed: Condvar::new(), is_plain_file });
        let writer = shared.clone();
        thread::Builder::new().spawn(move || writer.write_to(file))?;
        Ok(Self { shared, waits_for_room: may_wait && is_plain_file })
    }

    pub fn add(&self, frames: &[Packet], stamp: impl Fn(&Packet) -> Nanos) {
        let mut state = self.shared.lock();
        for frame in frames {
            let is_full = |state: &mut State| state.bytes.len() >= CAPACITY && state.tally.error.is_none();
            if self.waits_for_room {
                state = self.shared.wait_while(state, Duration::MAX, is_full);
            }
            let before = state.bytes.len();
            if before >= CAPACITY || state.tally.error.is_some() {
                state.tally.missed += 1;
                continue;
            }
            pcap::add_record(&mut state.bytes, stamp(frame), frame.data());
            state.waiting += 1;
            if (before..state.bytes.len()).contains(&WORTH_WAKING) {
                self.shared.changed.notify_all();
            }
        }
    }

    pub fn has_failed(&self) -> bool {
        self.shared.lock().tally.error.is_some()
    }

    pub fn receipt(&self) -> Receipt {
        Receipt(self.shared.clone())
    }
}

impl Drop for Spool {
    fn drop(&mut self) {
        self.shared.lock().is_closed = true;
    }
}

impl Receipt {
    /// Waits until the frames so far have been written. Those that a pipe will not take count as missed.
    pub fn tally(&self) -> Tally {
        let state = self.0.lock();
        let goal = state.tally.packets + state.writing + state.waiting;
        self.0.changed.notify_all();
        let is_behind = |state: &mut State| state.tally.packets < goal && state.tally.error.is_none();
        let patience = if self.0.is_plain_file { Duration::MAX } else { PATIENCE };
        let tally = self.0.wait_while(state, patience, is_behind).tally.clone();
        let overdue = if tally.error.is_none() { goal.saturating_sub(tally.packets) } else { 0 };
        Tally { missed: tally.missed + overdue, ..tally }
    }
}
