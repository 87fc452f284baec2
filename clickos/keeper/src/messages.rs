//! What a keeper is told, and what it says.

use std::net::IpAddr;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

// The files of a `Setup`'s folder: the lab's names, one with nothing in it, and the paths of all cgroups that were made.
pub const HOSTS: &str = "hosts";
pub const EMPTY: &str = "empty";
pub const CGROUPS: &str = "cgroups";

/// It comes with the listening socket. The keeper then says `Done`, and after that takes `Network`s.
#[derive(Serialize, Deserialize)]
pub struct Setup {
    pub name: String,
    pub folder: PathBuf,
    /// The limit that the lab started with, which programs get back.
    pub open_files: Option<u64>,
    pub isolation: Isolation,
}

#[derive(Serialize, Deserialize)]
pub enum Isolation {
    Namespaces(Sandbox),
    /// `stack` is a socket in the folder.
    Preload {
        library: PathBuf,
        stack: String,
    },
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Sandbox {
    pub root: Option<PathBuf>,
    pub mounts: Vec<Mount>,
    /// Bytes, a percentage of one core, and that core.
    pub memory: Option<u64>,
    pub cpu: Option<u64>,
    pub pin: Option<usize>,
    pub is_router: bool,
    pub has_ipv6: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Mount {
    pub source: PathBuf,
    pub target: PathBuf,
    pub is_read_only: bool,
}

/// An address, and the length of its prefix.
pub type Cidr = (IpAddr, u8);

/// What the plan gives a kernel. The keeper answers with a `Tap` for each new interface, and then `Done` or `Failed`.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Network {
    pub interfaces: Vec<Interface>,
    pub routes: Vec<Route>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Interface {
    pub mac: [u8; 6],
    pub mtu: u32,
    pub has_carrier: bool,
    pub addresses: Vec<Cidr>,
    pub neighbours: Vec<(IpAddr, [u8; 6])>,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Route {
    pub to: Cidr,
    /// The number of an interface, and the gateway there if one is needed.
    pub hops: Vec<(usize, Option<IpAddr>)>,
}

#[derive(Serialize, Deserialize)]
pub enum Report {
    /// It comes with the device.
    Tap,
    /// It comes with raw sockets for ICMP and UDP, and then the same for IPv6 if the node has that.
    RawSockets,
    Done,
    Failed(String),
}

/// It comes with standard input, output and error. The client may then send the numbers of signals, and gets the exit
/// status. If it hangs up before that, the program is killed.
#[derive(Serialize, Deserialize)]
pub struct Launch {
    pub arguments: Vec<Vec<u8>>,
    /// By default, the lab's.
    pub environment: Option<Vec<(Vec<u8>, Vec<u8>)>>,
    /// The root, if the node has no such folder.
    pub directory: Vec<u8>,
    /// Standard input is a terminal that is to be the program's own.
    pub has_terminal: bool,
}
