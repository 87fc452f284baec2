//! The files that routers write.
//!
//! A configuration that is only checked, or that fails to start, must leave every file as it was. So what it creates
//! is held in memory until it is known to run.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use click::Sink;
use rustix::fs::{Access, access};

use crate::files::{self, about};

#[derive(Default)]
pub struct Files {
    /// Some while files are held back.
    held: Option<Vec<Shared>>,
    open: Vec<Weak<Mutex<File>>>,
}

#[derive(Clone)]
struct Shared(Arc<Mutex<File>>);

struct File {
    path: PathBuf,
    state: State,
}

enum State {
    Held { append: bool, bytes: Vec<u8> },
    Open(Box<dyn Sink>),
    Failed(String),
}

impl Files {
    /// Holds back the files that are created from now on.
    pub fn hold(&mut self) {
        self.held = Some(Vec::new());
    }

    /// Forgets the files that are held.
    pub fn discard(&mut self) {
        self.held = None;
    }

    /// Creates the files that are held. If one cannot be, its element learns of that when it next writes.
    pub fn release(&mut self) {
        for shared in self.held.take().unwrap_or_default() {
            let mut file = shared.lock();
            // Its element has given it up, to go on with its predecessor's.
            if Arc::strong_count(&shared.0) == 1 && self.all_open().any(|open| open.lock().path == file.path)
            {
                continue;
            }
            if let State::Held { append, bytes } = &file.state {
                let sink =
                    files::create(&file.path, *append).and_then(|mut sink| sink.write(bytes).map(|()| sink));
                file.state = sink.map_or_else(State::Failed, State::Open);
            }
            self.note_open(&shared);
        }
    }

    /// For a process that is about to end without dropping its routers.
    pub fn flush(&self) {
        self.all_open().for_each(|mut file| drop(file.flush()));
    }

    /// Takes on the files that `other` has opened.
    pub fn merge(&mut self, other: &Self) {
        other.all_open().for_each(|file| self.note_open(&file));
    }

    fn all_open(&self) -> impl Iterator<Item = Shared> {
        self.open.iter().filter_map(Weak::upgrade).map(Shared)
    }

    fn note_open(&mut self, file: &Shared) {
        self.open.retain(|open| open.strong_count() > 0);
        self.open.push(Arc::downgrade(&file.0));
    }

    pub fn create(&mut self, path: &Path, append: bool) -> Result<Box<dyn Sink>, String> {
        let share = |state| Shared(Arc::new(Mutex::new(File { path: path.into(), state })));
        if let Some(held) = &mut self.held {
            check_writable(path)?;
            let file = share(State::Held { append, bytes: Vec::new() });
            held.push(file.clone());
            return Ok(Box::new(file));
        }
        let file = share(State::Open(files::create(path, append)?));
        self.note_open(&file);
        Ok(Box::new(file))
    }
}

/// Fails as creating the file would.
fn check_writable(path: &Path) -> Result<(), String> {
    let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    let allowed = match access(path, Access::WRITE_OK) {
        Ok(()) if path.is_dir() => Err(rustix::io::Errno::ISDIR),
        Err(rustix::io::Errno::NOENT) if path.file_name().is_some() => {
            access(folder, Access::WRITE_OK | Access::EXEC_OK)
        }
        allowed => allowed,
    };
    allowed.map_err(|errno| about(path)(errno.into()))
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, File> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Sink for Shared {
    fn write(&mut self, more: &[u8]) -> Result<(), String> {
        match &mut self.lock().state {
            State::Held { bytes, .. } => {
                bytes.extend_from_slice(more);
                Ok(())
            }
            State::Open(sink) => sink.write(more),
            State::Failed(cause) => Err(cause.clone()),
        }
    }

    fn flush(&mut self) -> Result<(), String> {
        match &mut self.lock().state {
            State::Held { .. } => Ok(()),
            State::Open(sink) => sink.flush(),
            State::Failed(cause) => Err(cause.clone()),
        }
    }
}
