//! The control socket. Its threads read and write JSON, so that the worker never blocks on a client.

use std::io::{self, BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::sync::{Arc, mpsc};
use std::time::Duration;
use std::{fs, thread};

use super::failure;
use super::folder::SOCKET;
use super::inbox::Mailbox;
use super::lines::{self, reply};
use super::service::{ClientId, Message};
use crate::socket_path;

/// How long a client waits for a descriptor to become free.
const RETRY: Duration = Duration::from_millis(100);

pub fn listen(folder: &Path, messages: Mailbox) -> io::Result<()> {
    let opened = fs::File::open(folder)?;
    let socket = socket_path::within(&opened, SOCKET);
    let listener = UnixListener::bind(&socket)?;
    fs::set_permissions(&socket, fs::Permissions::from_mode(0o600))?;
    let accept = move || {
        for (stream, client) in listener.incoming().zip(0..) {
            match stream {
                Ok(stream) => admit(stream.into(), client, messages.clone()),
                Err(_) => thread::sleep(RETRY),
            }
        }
    };
    thread::Builder::new().spawn(accept).map(drop)
}

fn admit(stream: Arc<UnixStream>, client: ClientId, messages: Mailbox) {
    let theirs = stream.clone();
    let serve = move || {
        // A client that goes away in the middle of a message is like one that goes after it.
        let _ = converse(&theirs, client, &messages);
        let _ = messages.send(Message::Left(client));
    };
    if let Err(error) = thread::Builder::new().spawn(serve) {
        let _ = reply(&*stream, &Err(failure(format!("no thread for another client: {error}"))));
    }
}

fn converse(stream: &UnixStream, client: ClientId, messages: &Mailbox) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    let (answer_to, answers) = mpsc::channel();
    while !reader.fill_buf()?.is_empty() {
        let answer = match lines::read(&mut reader) {
            Ok(request) => {
                messages.send(Message::Asked(client, request, answer_to.clone()))?;
                answers.recv().map_err(io::Error::other)?
            }
            Err(fault) => Err(fault),
        };
        reply(stream, &answer)?;
    }
    Ok(())
}
