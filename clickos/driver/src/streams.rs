//! Standard output and error, kept in order with each other.

use std::io::{self, Write};

const BUFFER: usize = 1 << 16;

#[derive(Default)]
pub struct Streams {
    unwritten: Vec<u8>,
    has_failed: bool,
}

impl Streams {
    pub fn print(&mut self, bytes: &[u8]) {
        self.unwritten.extend_from_slice(bytes);
        if self.unwritten.len() >= BUFFER {
            self.flush();
        }
    }

    pub fn complain(&mut self, line: &str) {
        self.flush();
        // There is nowhere to say that this has failed.
        let _ = io::stderr().write_all(format!("{line}\n").as_bytes());
    }

    pub fn flush(&mut self) {
        if self.unwritten.is_empty() {
            return;
        }
        let mut output = io::stdout().lock();
        let outcome = output.write_all(&self.unwritten).and_then(|()| output.flush());
        self.unwritten.clear();
        if let Err(error) = outcome
            && !std::mem::replace(&mut self.has_failed, true)
            && error.kind() != io::ErrorKind::BrokenPipe
        {
            self.complain(&format!("standard output: {}", crate::files::cause(&error)));
        }
    }

    /// Whether output has been lost, to a full disk or a reader that has gone.
    pub fn has_failed(&self) -> bool {
        self.has_failed
    }
}

impl Drop for Streams {
    fn drop(&mut self) {
        self.flush();
    }
}
