use alloc::format;
use alloc::string::{String, ToString};
use core::cell::Cell;

use click::{Element, Ports, element};
use serde::{Deserialize, Serialize};

element! {
    /// Lets other programs call the router's handlers, by version 1.3 of Click's ControlSocket protocol.
    ///
    /// Whoever connects can do all that the configuration's owner can, so a Unix socket is open to its owner alone,
    /// and a TCP one to this machine alone; in a lab, to the lab's owner and root. There the socket is on the machine
    /// that runs the lab, also for a Xen guest. Clients stay connected over a hot swap that keeps the arguments.
    /// There is no LLRPC.
    pub static CONTROL_SOCKET = "ControlSocket" for ControlSocket {
        inputs: Ports::NONE,
        outputs: Ports::NONE,
        args: {
            /// `TCP` or `UNIX`.
            required r#type: String;
            /// The socket's file, or its port. `7777+` is the first free port from 7777, and 0 is any.
            required address: String;
            /// Whether to refuse write handlers.
            keyword readonly: bool = false;
            /// If true, every user of this machine can connect, and if false other machines too, without any password.
            keyword localhost: Option<bool> = None;
            /// How many more times to try, a second apart, if the socket is taken. At most 60.
            keyword retries: u8 = 0;
            /// Has no effect.
            keyword _retry_warnings: bool = true;
            /// Has no effect.
            keyword _verbose: bool = false;
        },
        new: |setup| {
            let address = SocketAddress::new(&r#type, address, localhost.unwrap_or(true))?;
            let owner_only = localhost.is_none() && !setup.node().standalone;
            let spec = SocketSpec { address, read_only: readonly, owner_only, retries: retries.min(60) };
            Ok(ControlSocket { spec, port: Cell::new(0) })
        },
        handlers: {
            /// The TCP port that it listens on.
            read port: |socket, _| socket.port.get();
            /// The Unix socket's file.
            read filename: |socket, _| socket.filename();
            /// What the host is to listen on.
            read _socket: |socket, _| super::json(&socket.spec);
            /// Takes the port that the host listens on.
            write _bound: |socket, _, port| socket.port.set(port);
        },
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SocketSpec {
    pub address: SocketAddress,
    pub read_only: bool,
    /// For TCP. A Unix socket always is.
    pub owner_only: bool,
    pub retries: u8,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SocketAddress {
    Tcp { port: u16, or_higher: bool, loopback: bool },
    Unix(String),
}

impl SocketAddress {
    fn new(kind: &str, address: String, loopback: bool) -> Result<Self, String> {
        match &*kind.to_ascii_uppercase() {
            "UNIX" => Ok(Self::Unix(address)),
            "TCP" => match address.strip_suffix('+').unwrap_or(&address).parse() {
                Ok(port) => Ok(Self::Tcp { port, or_higher: address.ends_with('+'), loopback }),
                Err(_) => Err(format!("expected a port, not '{address}'")),
            },
            _ => Err(format!("TYPE: expected TCP or UNIX, not '{kind}'")),
        }
    }
}

struct ControlSocket {
    spec: SocketSpec,
    port: Cell<u16>,
}

impl ControlSocket {
    fn filename(&self) -> String {
        if let SocketAddress::Unix(path) = &self.spec.address { path.to_string() } else { String::new() }
    }
}

impl Element for ControlSocket {}
