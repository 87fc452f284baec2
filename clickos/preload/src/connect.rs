//! Making sockets and connections.

use std::net::SocketAddr;
use std::os::fd::{AsRawFd, IntoRawFd, OwnedFd};

use libc::{c_int, sockaddr, socklen_t};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{OFlags, fcntl_getfl};
use rustix::io::{Errno, FdFlags, fcntl_dupfd_cloexec, fcntl_setfd, ioctl_fionbio};
use rustix::net::sockopt::{Timeout, socket_timeout};
use rustix::net::{RecvFlags, SendFlags};
use sockets::{Call, Kind, Label, Request};

use crate::stack::{Socket, ask};
use crate::{address, answer};

const FLAGS: c_int = libc::SOCK_NONBLOCK | libc::SOCK_CLOEXEC;

/// Gives the program a new end, with the lowest number that is free.
fn hand_over(end: Option<OwnedFd>, flags: c_int) -> Result<c_int, Errno> {
    let end = end.ok_or(Errno::MFILE)?;
    let end =
        fcntl_dupfd_cloexec(&end, 0).ok().filter(|lower| lower.as_raw_fd() < end.as_raw_fd()).unwrap_or(end);
    if flags & libc::SOCK_CLOEXEC == 0 {
        fcntl_setfd(&end, FdFlags::empty())?;
    }
    ioctl_fionbio(&end, flags & libc::SOCK_NONBLOCK != 0)?;
    Ok(end.into_raw_fd())
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn socket(family: c_int, kind: c_int, protocol: c_int) -> c_int {
    if !matches!(family, libc::AF_INET | libc::AF_INET6) {
        return original!(socket(family, kind, protocol));
    }
    let is_stream = match (kind & !FLAGS, protocol) {
        (libc::SOCK_STREAM, 0 | libc::IPPROTO_TCP) => true,
        (libc::SOCK_DGRAM, 0 | libc::IPPROTO_UDP) => false,
        _ => return answer(Err(Errno::PROTONOSUPPORT)),
    };
    let opened = ask(&Request::Open(Kind { is_stream, is_ipv6: family == libc::AF_INET6 }));
    answer(opened.and_then(|(_, end)| hand_over(end, kind)))
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn bind(descriptor: c_int, address: *const sockaddr, len: socklen_t) -> c_int {
    let Some(socket) = Socket::of(descriptor) else { return original!(bind(descriptor, address, len)) };
    answer(address::read(address, len).and_then(|address| socket.call(Call::Bind(address))).map(|_| 0))
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn listen(descriptor: c_int, backlog: c_int) -> c_int {
    let Some(socket) = Socket::of(descriptor) else { return original!(listen(descriptor, backlog)) };
    answer(socket.call(Call::Listen).map(|_| 0))
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn accept(descriptor: c_int, peer: *mut sockaddr, len: *mut socklen_t) -> c_int {
    accept4(descriptor, peer, len, 0)
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn accept4(
    descriptor: c_int,
    peer: *mut sockaddr,
    len: *mut socklen_t,
    flags: c_int,
) -> c_int {
    let Some(listener) = Socket::of(descriptor) else {
        return original!(accept4(descriptor, peer, len, flags));
    };
    let mut label = [0; Label::LEN];
    loop {
        // The C library does the waiting, so that the thread can be cancelled there.
        if libc::recv(descriptor, label.as_mut_ptr().cast(), 1, libc::MSG_PEEK) < 0 {
            return -1;
        }
        // Another thread or process may have been quicker.
        let taken = sockets::receive_bytes(listener.end, &mut label, RecvFlags::DONTWAIT);
        if !matches!(taken, Err(Errno::AGAIN)) {
            return answer(taken.and_then(|(received, end)| {
                let (Label(from), _) = Label::split(&label[..received]).ok_or(Errno::INVAL)?;
                address::write(Some(from), listener.identity.kind, peer, len);
                hand_over(end, flags)
            }));
        }
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn connect(
    descriptor: c_int,
    address: *const sockaddr,
    len: socklen_t,
) -> c_int {
    let Some(socket) = Socket::of(descriptor) else { return original!(connect(descriptor, address, len)) };
    let is_unspecified = || address.cast::<libc::sa_family_t>().read_unaligned() == 0;
    let outcome = match address::read(address, len) {
        Ok(to) if socket.is_stream() => connect_stream(socket, to),
        Ok(to) => socket.call(Call::Connect { to, filler: 0 }).map(drop),
        Err(_) if !address.is_null() && is_unspecified() => socket.call(Call::Disconnect).map(drop),
        Err(error) => Err(error),
    };
    answer(outcome.map(|()| 0))
}

fn connect_stream(socket: Socket, to: SocketAddr) -> Result<(), Errno> {
    let status = socket.call(Call::TakeError)?;
    if status.error != 0 {
        return Err(Errno::from_raw_os_error(status.error));
    } else if status.peer.is_some() || status.is_listening {
        return Err(if status.is_connecting { Errno::ALREADY } else { Errno::ISCONN });
    }
    socket.call(Call::Connect { to, filler: fill(socket)? })?;
    if fcntl_getfl(socket.end)?.contains(OFlags::NONBLOCK) {
        return Err(Errno::INPROGRESS);
    }
    let patience = socket_timeout(socket.end, Timeout::Send)?.and_then(|time| Timespec::try_from(time).ok());
    match poll(&mut [PollFd::from_borrowed_fd(socket.end, PollFlags::OUT)], patience.as_ref())? {
        0 => Err(Errno::INPROGRESS),
        _ => socket.take_error(),
    }
}

/// Writes until the end is no longer writable, and says how much that took.
fn fill(socket: Socket) -> Result<usize, Errno> {
    static FILLER: [u8; 16 << 10] = [0; _];
    let mut written = 0;
    while poll(&mut [PollFd::from_borrowed_fd(socket.end, PollFlags::OUT)], Some(&Timespec::default()))
        != Ok(0)
    {
        let sent = rustix::net::send(socket.end, &FILLER, SendFlags::DONTWAIT | SendFlags::NOSIGNAL);
        // The stack has let go of a socket whose last attempt failed.
        written += sent.map_err(|_| Errno::CONNABORTED)?;
    }
    Ok(written)
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn getsockname(
    descriptor: c_int,
    own: *mut sockaddr,
    len: *mut socklen_t,
) -> c_int {
    let Some(socket) = Socket::of(descriptor) else { return original!(getsockname(descriptor, own, len)) };
    let local = socket.call(Call::Status).map(|status| status.local);
    answer(local.map(|local| address::write(local, socket.identity.kind, own, len)).map(|()| 0))
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn getpeername(
    descriptor: c_int,
    peer: *mut sockaddr,
    len: *mut socklen_t,
) -> c_int {
    let Some(socket) = Socket::of(descriptor) else { return original!(getpeername(descriptor, peer, len)) };
    let found = socket
        .call(Call::Status)
        .and_then(|status| status.peer.filter(|_| !status.is_connecting).ok_or(Errno::NOTCONN));
    answer(found.map(|found| address::write(Some(found), socket.identity.kind, peer, len)).map(|()| 0))
}
