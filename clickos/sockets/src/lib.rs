//! What the preloaded socket library and the fabric say to each other.
//!
//! Each Internet socket of a program is one end of a pair of Unix sockets, and the fabric has the other. So the kernel
//! does `read`, `write`, `poll`, `dup` and `fork`, and the library keeps no state: the end's name says which socket it
//! is. Every other call is a [`Request`], sent as a datagram to the node's stack with a descriptor for the [`Reply`].
//!
//! - A connection carries its bytes as they are.
//! - A listener carries a [`Label`] and a descriptor for each connection.
//! - A UDP socket carries datagrams with a [`Label`] in front. One that the program writes without goes to its peer.

use std::io::{IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::net::{IpAddr, Ipv6Addr, SocketAddr};
use std::os::fd::{BorrowedFd, OwnedFd};

use rustix::io::Errno;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage,
    SendFlags, SocketAddrUnix, recvmsg, sendmsg, sendmsg_addr,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

// The environment of a host's programs has the path of its stack's socket, that of the lab's names, and its own name.
pub const STACK_VARIABLE: &str = "CLICKNET_STACK";
pub const HOSTS_VARIABLE: &str = "CLICKNET_HOSTS";
pub const NODE_VARIABLE: &str = "CLICKNET_NODE";

/// The most data in a UDP datagram over IPv4.
pub const MAX_DATAGRAM: usize = 65_507;
/// Unless a program sets another.
pub const USUAL_TTL: u8 = 64;
const MAX_MESSAGE: usize = 256;
const NAME_PREFIX: &[u8; 15] = b"clicknet-socket";

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Kind {
    pub is_stream: bool,
    pub is_ipv6: bool,
}

/// What the name of a program's end holds.
#[derive(Clone, Copy)]
pub struct Identity {
    pub id: u64,
    pub kind: Kind,
}

impl Identity {
    pub fn name(self) -> Result<SocketAddrUnix, Errno> {
        let kind = [self.kind.is_stream.into(), self.kind.is_ipv6.into()];
        SocketAddrUnix::new_abstract_name(&[&NAME_PREFIX[..], &kind, &self.id.to_ne_bytes()].concat())
    }

    /// None for any other descriptor. It takes one system call, and may be used in a signal handler.
    pub fn of(descriptor: BorrowedFd) -> Option<Self> {
        let name = SocketAddrUnix::try_from(rustix::net::getsockname(descriptor).ok()?).ok()?;
        let (&[is_stream, is_ipv6], id) =
            name.abstract_name()?.strip_prefix(NAME_PREFIX)?.split_first_chunk()?;
        let kind = Kind { is_stream: is_stream != 0, is_ipv6: is_ipv6 != 0 };
        Some(Self { id: u64::from_ne_bytes(id.try_into().ok()?), kind })
    }
}

/// An IPv4 address is never in its mapped form here, whichever family the socket has.
#[derive(Serialize, Deserialize)]
pub enum Request {
    /// The reply brings the program's end.
    Open(Kind),
    On(u64, Call),
}

#[derive(Serialize, Deserialize)]
pub enum Call {
    Bind(SocketAddr),
    Listen,
    /// The program has written so many bytes of filler, which keep its end from being writable. The fabric takes them
    /// out when the attempt is over.
    Connect {
        to: SocketAddr,
        filler: usize,
    },
    Disconnect,
    Configure(Options),
    Status,
    /// As `Status`, and clears the error.
    TakeError,
}

/// An error is a value for `errno`.
pub type Reply = Result<Status, i32>;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Options {
    pub is_ipv6_only: bool,
    pub has_no_delay: bool,
    pub uses_reno: bool,
    pub ttl: Option<u8>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Status {
    pub local: Option<SocketAddr>,
    pub peer: Option<SocketAddr>,
    pub is_listening: bool,
    pub is_connecting: bool,
    pub error: i32,
    pub options: Options,
    pub figures: Figures,
}

/// Of a connection.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Figures {
    pub mtu: u32,
    pub segment_len: u32,
    pub congestion_window: u32,
    pub round_trip_us: u32,
    pub retransmitted: u32,
}

/// Where a datagram is from or for, or a connection is from. With port 0 it tells of an error, for `TakeError`.
pub struct Label(pub SocketAddr);

impl Label {
    pub const LEN: usize = 26;
    /// No payload starts with these bytes by chance.
    const MAGIC: [u8; 8] = 0xc11c_9e37_79b9_7f4a_u64.to_be_bytes();

    pub fn to_bytes(&self) -> [u8; Self::LEN] {
        let mut bytes = [0; Self::LEN];
        bytes[..8].copy_from_slice(&Self::MAGIC);
        bytes[8..24].copy_from_slice(&mapped(self.0.ip()).octets());
        bytes[24..].copy_from_slice(&self.0.port().to_be_bytes());
        bytes
    }

    /// The label at the start of `bytes`, and the rest.
    pub fn split(bytes: &[u8]) -> Option<(Self, &[u8])> {
        let (&address, rest) = bytes.strip_prefix(&Self::MAGIC)?.split_first_chunk::<16>()?;
        let (&port, rest) = rest.split_first_chunk()?;
        Some((Self((Ipv6Addr::from(address).to_canonical(), u16::from_be_bytes(port)).into()), rest))
    }
}

pub fn mapped(address: IpAddr) -> Ipv6Addr {
    match address {
        IpAddr::V4(address) => address.to_ipv6_mapped(),
        IpAddr::V6(address) => address,
    }
}

/// Sends one message, with perhaps a descriptor.
pub fn send_bytes(
    socket: BorrowedFd,
    to: Option<&SocketAddrUnix>,
    bytes: &[u8],
    descriptor: Option<BorrowedFd>,
    flags: SendFlags,
) -> Result<(), Errno> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    if descriptor.is_some() {
        control.push(SendAncillaryMessage::ScmRights(descriptor.as_slice()));
    }
    let (data, flags) = ([IoSlice::new(bytes)], flags | SendFlags::NOSIGNAL);
    match to {
        Some(to) => sendmsg_addr(socket, to, &data, &mut control, flags).map(drop),
        None => sendmsg(socket, &data, &mut control, flags).map(drop),
    }
}

/// The length of the next message, and its descriptor, which is closed on `exec`.
pub fn receive_bytes(
    socket: BorrowedFd,
    bytes: &mut [u8],
    flags: RecvFlags,
) -> Result<(usize, Option<OwnedFd>), Errno> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let received =
        recvmsg(socket, &mut [IoSliceMut::new(bytes)], &mut control, flags | RecvFlags::CMSG_CLOEXEC)?;
    let descriptor = control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
        _ => None,
    });
    Ok((received.bytes, descriptor))
}

pub fn send(
    socket: BorrowedFd,
    to: Option<&SocketAddrUnix>,
    message: &impl Serialize,
    descriptor: Option<BorrowedFd>,
    flags: SendFlags,
) -> Result<(), Errno> {
    let mut bytes = [0; MAX_MESSAGE];
    send_bytes(
        socket,
        to,
        postcard::to_slice(message, &mut bytes).map_err(|_| Errno::MSGSIZE)?,
        descriptor,
        flags,
    )
}

/// The message is None if it is not one.
pub fn receive<T: DeserializeOwned>(
    socket: BorrowedFd,
    flags: RecvFlags,
) -> Result<(Option<T>, Option<OwnedFd>), Errno> {
    let mut bytes = [0; MAX_MESSAGE];
    let (len, descriptor) = receive_bytes(socket, &mut bytes, flags)?;
    Ok((postcard::from_bytes(&bytes[..len]).ok(), descriptor))
}
