//! Requests to the node's stack. Each has sockets of its own, so threads and children never share a reply.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::sync::OnceLock;

use libc::c_int;
use rustix::io::{Errno, retry_on_intr};
use rustix::net::{
    AddressFamily, RecvFlags, SendFlags, SocketAddrUnix, SocketFlags, SocketType, socket_with, socketpair,
};
use sockets::{Call, HOSTS_VARIABLE, Identity, NODE_VARIABLE, Reply, Request, STACK_VARIABLE, Status};

#[derive(Default)]
pub struct Node {
    pub name: String,
    pub hosts: String,
    stack: String,
}

pub fn node() -> &'static Node {
    static NODE: OnceLock<Node> = OnceLock::new();
    let variable = |name| std::env::var(name).unwrap_or_default();
    NODE.get_or_init(|| Node {
        name: variable(NODE_VARIABLE),
        hosts: variable(HOSTS_VARIABLE),
        stack: variable(STACK_VARIABLE),
    })
}

/// It runs before `main`, which may clear the environment.
#[used]
#[unsafe(link_section = ".init_array")]
static READ_ENVIRONMENT: extern "C" fn() = {
    extern "C" fn read() {
        node();
    }
    read
};

/// A socket of ours, for the length of a call that the program makes on it.
#[derive(Clone, Copy)]
pub struct Socket {
    pub end: BorrowedFd<'static>,
    pub identity: Identity,
}

impl Socket {
    pub unsafe fn of(descriptor: c_int) -> Option<Self> {
        let end = (descriptor >= 0).then(|| BorrowedFd::borrow_raw(descriptor))?;
        Some(Self { end, identity: Identity::of(end)? })
    }

    pub fn is_stream(self) -> bool {
        self.identity.kind.is_stream
    }

    pub fn call(self, call: Call) -> Result<Status, Errno> {
        Ok(ask(&Request::On(self.identity.id, call))?.0)
    }

    pub fn take_error(self) -> Result<(), Errno> {
        match self.call(Call::TakeError)?.error {
            0 => Ok(()),
            error => Err(Errno::from_raw_os_error(error)),
        }
    }
}

pub fn ask(request: &Request) -> Result<(Status, Option<OwnedFd>), Errno> {
    let (replies, reply_to) =
        socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None)?;
    let sender = socket_with(AddressFamily::UNIX, SocketType::DGRAM, SocketFlags::CLOEXEC, None)?;
    let stack = SocketAddrUnix::new(&node().stack)?;
    let send =
        || sockets::send(sender.as_fd(), Some(&stack), request, Some(reply_to.as_fd()), SendFlags::empty());
    retry_on_intr(send).map_err(|_| Errno::NETDOWN)?;
    drop((sender, reply_to));
    let (reply, descriptor) =
        retry_on_intr(|| sockets::receive::<Reply>(replies.as_fd(), RecvFlags::empty()))?;
    Ok((reply.ok_or(Errno::NETDOWN)?.map_err(Errno::from_raw_os_error)?, descriptor))
}
