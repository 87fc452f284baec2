//! `clicknetd trim`: cuts a capture back to its last whole record if the fabric is killed.
//!
//! Linux ends a killed process's `write` at any page, and readers of pcap complain of half a record. So each file has a
//! process that outlives the fabric. Its standard output is the file, and its input the lengths at which that was whole.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::fd::AsFd;
use std::process::{Child, ExitCode, Stdio};

use crate::offspring;

pub struct Trimmer(Child);

impl Trimmer {
    pub fn start(file: &File) -> io::Result<Self> {
        let process = offspring::command("trim").stdin(Stdio::piped()).stdout(file.try_clone()?).spawn()?;
        let mut trimmer = Self(process);
        trimmer.note_whole(file);
        Ok(trimmer)
    }

    pub fn note_whole(&mut self, mut file: &File) {
        if let (Some(lengths), Ok(len)) = (&mut self.0.stdin, file.stream_position()) {
            // If it has been killed, the capture goes on without it.
            let _ = lengths.write_all(&len.to_ne_bytes());
        }
    }
}

impl Drop for Trimmer {
    fn drop(&mut self) {
        // This closes its input first.
        let _ = self.0.wait();
    }
}

pub fn main() -> ExitCode {
    keeper::close_inherited();
    if trim().is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn trim() -> io::Result<()> {
    let (mut whole, mut word) = (None, [0; size_of::<u64>()]);
    while io::stdin().read_exact(&mut word).is_ok() {
        whole = Some(u64::from_ne_bytes(word));
    }
    // Its position is the fabric's. If the file ends elsewhere, another process has written it since.
    let mut file = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    let end = file.stream_position()?;
    match whole {
        Some(whole) if whole < end && file.metadata()?.len() == end => file.set_len(whole),
        _ => Ok(()),
    }
}
