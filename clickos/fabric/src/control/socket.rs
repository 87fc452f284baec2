//! The control socket. Its threads read and write JSON, so that the worker never blocks on a client.

use std::io::{self, BufRead, BufReader, Read};
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::{fs, thread};

use super::inbox::Mailbox;
use super::service::{ClientId, Message};
use super::{failure, reply};

const SOCKET: &str = "control";
/// The toolstack makes the others. The log is our standard error, and goes last since it marks the folder as a lab's.
const FILES: [&str; 4] = [SOCKET, "topology", "topology.new", "log"];
const MAX_REQUEST_BYTES: u64 = 256 << 20;

/// The lab's folder, which is removed with exactly the files that the lab has in it. If the toolstack has noted
/// domains there, it stays until they are gone.
pub struct Folder(PathBuf);

impl Folder {
    pub fn listen(path: &Path, messages: Mailbox) -> io::Result<Self> {
        let folder = Self(fs::canonicalize(path)?);
        // A socket's path has at most 107 bytes, which this one always fits.
        let opened = fs::File::open(path)?;
        let socket = format!("/proc/self/fd/{}/{SOCKET}", opened.as_raw_fd());
        let listener = UnixListener::bind(&socket)?;
        fs::set_permissions(&socket, fs::Permissions::from_mode(0o600))?;
        thread::spawn(move || {
            for (stream, client) in listener.incoming().flatten().zip(0..) {
                let messages = messages.clone();
                thread::spawn(move || {
                    // A client that goes away in the middle of a message is like one that goes after it.
                    let _ = converse(&stream, client, &messages);
                    let _ = messages.send(Message::Left(client));
                });
            }
        });
        Ok(folder)
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        // Whatever cannot be removed now, the toolstack finds stale and removes later.
        FILES.iter().for_each(|name| drop(fs::remove_file(self.0.join(name))));
        let _ = fs::remove_dir(&self.0);
    }
}

fn converse(stream: &UnixStream, client: ClientId, messages: &Mailbox) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    let (answer_to, answers) = mpsc::channel();
    loop {
        let mut line = Vec::new();
        reader.by_ref().take(MAX_REQUEST_BYTES).read_until(b'\n', &mut line)?;
        if line.last() != Some(&b'\n') {
            return Ok(());
        }
        let answer = match serde_json::from_slice(&line) {
            Ok(request) => {
                messages.send(Message::Asked(client, request, answer_to.clone()))?;
                answers.recv().map_err(io::Error::other)?
            }
            Err(problem) => Err(failure(problem)),
        };
        reply(stream, &answer)?;
    }
}
