//! One listening socket, and the threads that serve it.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufReader, ErrorKind, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::FileTypeExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use elements::machine::{SocketAddress, SocketSpec};
use rustix::fs::Mode;
use rustix::io::Errno;
use rustix::net::{self, AddressFamily, Shutdown, SocketAddrUnix, SocketFlags, SocketType};

use super::peer;
use super::session::Session;
use crate::{Caller, files};

const MAX_CLIENTS: usize = 256;
/// How many ports `PORT+` tries.
const NEARBY_PORTS: u16 = 100;
/// How long a client has to take its last answer, which may be that to `stop`.
const FAREWELL_MS: u32 = 100;
const RETRY: Duration = Duration::from_secs(1);
const REFUSAL: &[u8] =
    b"530 Only the lab's owner may connect, unless the ControlSocket has LOCALHOST true\r\n";

type Clients = Arc<Mutex<HashMap<u64, Arc<File>>>>;

pub struct Listener {
    /// 0 for a Unix socket.
    pub port: u16,
    path: Option<PathBuf>,
    socket: Arc<OwnedFd>,
    clients: Clients,
}

impl Listener {
    pub fn open(spec: &SocketSpec, caller: Caller) -> Result<Self, String> {
        let mut outcome = Self::bind(spec);
        for _ in 0..spec.retries {
            if outcome.is_ok() {
                break;
            }
            thread::sleep(RETRY);
            outcome = Self::bind(spec);
        }
        let listener = outcome?;
        let (socket, clients, spec) = (listener.socket.clone(), listener.clients.clone(), spec.clone());
        let accepting = thread::Builder::new().spawn(move || accept(&socket, &clients, &caller, &spec));
        accepting.map(|_| listener).map_err(|error| files::cause(&error))
    }

    /// Whether it keeps another socket from having `address`.
    pub fn occupies(&self, address: &SocketAddress) -> bool {
        match *address {
            SocketAddress::Tcp { port, or_higher, .. } => {
                self.path.is_none() && port == self.port && !or_higher
            }
            SocketAddress::Unix(ref name) => self.path.as_deref() == Some(Path::new(name)),
        }
    }

    fn bind(spec: &SocketSpec) -> Result<Self, String> {
        let (socket, port, path) = match spec.address {
            SocketAddress::Tcp { port, or_higher, loopback } => {
                let (socket, port) = bind_tcp(port, or_higher, loopback)
                    .map_err(|error| format!("port {port}: {}", files::cause(&error)))?;
                (socket, port, None)
            }
            SocketAddress::Unix(ref name) => {
                let path = PathBuf::from(name);
                (bind_unix(&path).map_err(files::about(&path))?, 0, Some(path))
            }
        };
        Ok(Self { port, path, socket: Arc::new(socket), clients: Clients::default() })
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        // These wake the threads, which then end. An answer that is under way can still be written.
        let _ = net::shutdown(&self.socket, Shutdown::Read);
        for client in self.clients.lock().unwrap_or_else(PoisonError::into_inner).values() {
            let _ = net::shutdown(client, Shutdown::Read);
        }
        let has_clients = || !self.clients.lock().unwrap_or_else(PoisonError::into_inner).is_empty();
        (0..FAREWELL_MS).take_while(|_| has_clients()).for_each(|_| thread::sleep(Duration::from_millis(1)));
        let _ = self.path.as_ref().map(fs::remove_file);
    }
}

fn bind_tcp(port: u16, or_higher: bool, loopback: bool) -> io::Result<(OwnedFd, u16)> {
    let address = if loopback { Ipv4Addr::LOCALHOST } else { Ipv4Addr::UNSPECIFIED };
    let last = port.saturating_add(if or_higher { NEARBY_PORTS } else { 0 });
    let candidates: Vec<_> = (port..=last).map(|port| (address, port).into()).collect();
    let listener = TcpListener::bind(&candidates[..])?;
    let port = listener.local_addr()?.port();
    Ok((listener.into(), port))
}

/// Only its owner may connect. It takes the place of a socket that a killed process left, and of nothing else.
fn bind_unix(path: &Path) -> io::Result<OwnedFd> {
    let is_socket = fs::symlink_metadata(path).is_ok_and(|found| found.file_type().is_socket());
    if is_socket && UnixStream::connect(path).is_err_and(|error| error.kind() == ErrorKind::ConnectionRefused)
    {
        fs::remove_file(path)?;
    }
    let socket = net::socket_with(AddressFamily::UNIX, SocketType::STREAM, SocketFlags::CLOEXEC, None)?;
    rustix::fs::fchmod(&socket, Mode::RUSR | Mode::WUSR)?;
    net::bind(&socket, &SocketAddrUnix::new(path)?)?;
    net::listen(&socket, MAX_CLIENTS as i32)?;
    Ok(socket)
}

fn accept(socket: &OwnedFd, clients: &Clients, caller: &Caller, spec: &SocketSpec) {
    let is_guarded = spec.owner_only && matches!(spec.address, SocketAddress::Tcp { .. });
    let is_read_only = spec.read_only;
    for number in 0.. {
        let client = match net::accept_with(socket.as_fd(), SocketFlags::CLOEXEC) {
            Ok(client) => Arc::new(File::from(client)),
            Err(Errno::INVAL) => return,
            Err(_) => {
                thread::sleep(RETRY / 10);
                continue;
            }
        };
        if is_guarded && !peer::is_owner(client.as_fd()) {
            let _ = (&*client).write_all(REFUSAL);
            continue;
        }
        let mut known = clients.lock().unwrap_or_else(PoisonError::into_inner);
        if known.len() >= MAX_CLIENTS {
            let _ = write!(&*client, "530 Too many clients: the limit is {MAX_CLIENTS}\r\n");
            continue;
        }
        let (clients, caller, connection) = (clients.clone(), caller.clone(), client.clone());
        let serving = thread::Builder::new().spawn(move || {
            // A client that goes away in the middle of a command is like one that goes after it.
            let _ = Session::new(BufReader::new(&*connection), &*connection, caller, is_read_only).serve();
            clients.lock().unwrap_or_else(PoisonError::into_inner).remove(&number);
        });
        known.extend(serving.ok().map(|_| (number, client)));
    }
}
