//! Sending and receiving: the labels of datagrams, and the errors that end a connection.

use std::mem::zeroed;
use std::ptr::null_mut;

use libc::{c_int, c_uint, c_void, iovec, mmsghdr, msghdr, size_t, sockaddr, socklen_t, ssize_t, timespec};
use rustix::io::Errno;
use sockets::{Label, MAX_DATAGRAM};

use crate::stack::Socket;
use crate::{address, answer, errno};

/// The most pieces that a datagram may be gathered from.
const MAX_PIECES: usize = 64;

unsafe extern "C" {
    fn __chk_fail() -> !;
}

unsafe fn message_of(pieces: *const iovec, count: usize) -> msghdr {
    let mut message: msghdr = zeroed();
    (message.msg_iov, message.msg_iovlen) = (pieces.cast_mut(), count);
    message
}

/// The pieces of `message` behind one for `label`.
unsafe fn labelled(label: &mut [u8; Label::LEN], message: &msghdr) -> Option<[iovec; MAX_PIECES + 1]> {
    let mut pieces = [iovec { iov_base: label.as_mut_ptr().cast(), iov_len: label.len() }; _];
    for index in 0..message.msg_iovlen {
        *pieces.get_mut(index + 1)? = *message.msg_iov.add(index);
    }
    Some(pieces)
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn recvmsg(descriptor: c_int, message: *mut msghdr, flags: c_int) -> ssize_t {
    match Socket::of(descriptor) {
        Some(socket) if !message.is_null() => receive(socket, descriptor, &mut *message, flags),
        _ => original!(recvmsg(descriptor, message, flags)),
    }
}

unsafe fn receive(socket: Socket, descriptor: c_int, message: &mut msghdr, flags: c_int) -> ssize_t {
    if flags & libc::MSG_ERRQUEUE != 0 {
        return answer(Err(Errno::AGAIN));
    }
    if socket.is_stream() {
        let received = original!(recvmsg(descriptor, &raw mut *message, flags));
        let has_ended = received == 0 || (received < 0 && errno() == libc::ECONNRESET);
        return if has_ended { answer(socket.take_error().map(|()| 0)) } else { received };
    }
    let mut label = [0; Label::LEN];
    let Some(pieces) = labelled(&mut label, message) else { return answer(Err(Errno::MSGSIZE)) };
    loop {
        let mut whole = message_of(pieces.as_ptr(), message.msg_iovlen + 1);
        let received = original!(recvmsg(descriptor, &raw mut whole, flags));
        let Some((Label(from), _)) = Label::split(&label).filter(|_| received > 0) else { return received };
        if from.port() != 0 {
            address::write(
                Some(from),
                socket.identity.kind,
                message.msg_name.cast(),
                &raw mut message.msg_namelen,
            );
            (message.msg_flags, message.msg_controllen) = (whole.msg_flags & libc::MSG_TRUNC, 0);
            return received - Label::LEN as ssize_t;
        }
        if flags & libc::MSG_PEEK != 0 {
            original!(recvmsg(descriptor, &raw mut whole, libc::MSG_DONTWAIT));
        }
        // SO_ERROR may have taken it already.
        if let Err(error) = socket.take_error() {
            return answer(Err(error));
        }
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn recvfrom(
    descriptor: c_int,
    buffer: *mut c_void,
    len: size_t,
    flags: c_int,
    from: *mut sockaddr,
    from_len: *mut socklen_t,
) -> ssize_t {
    let Some(socket) = Socket::of(descriptor) else {
        return original!(recvfrom(descriptor, buffer, len, flags, from, from_len));
    };
    let piece = iovec { iov_base: buffer, iov_len: len };
    let mut message = message_of(&piece, 1);
    let from_len = from_len.as_mut().filter(|_| !from.is_null());
    if let Some(room) = &from_len {
        (message.msg_name, message.msg_namelen) = (from.cast(), **room);
    }
    let received = receive(socket, descriptor, &mut message, flags);
    if let Some(from_len) = from_len {
        *from_len = message.msg_namelen;
    }
    received
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn recv(
    descriptor: c_int,
    buffer: *mut c_void,
    len: size_t,
    flags: c_int,
) -> ssize_t {
    recvfrom(descriptor, buffer, len, flags, null_mut(), null_mut())
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn read(descriptor: c_int, buffer: *mut c_void, len: size_t) -> ssize_t {
    match Socket::of(descriptor).filter(|_| len > 0) {
        Some(socket) => {
            receive(socket, descriptor, &mut message_of(&iovec { iov_base: buffer, iov_len: len }, 1), 0)
        }
        None => original!(read(descriptor, buffer, len)),
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn readv(descriptor: c_int, pieces: *const iovec, count: c_int) -> ssize_t {
    match Socket::of(descriptor).filter(|_| count > 0) {
        Some(socket) => receive(socket, descriptor, &mut message_of(pieces, count as usize), 0),
        None => original!(readv(descriptor, pieces, count)),
    }
}

// A program built with _FORTIFY_SOURCE calls these instead.

unsafe fn within(len: size_t, room: size_t) -> size_t {
    if len > room { __chk_fail() } else { len }
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn __read_chk(
    descriptor: c_int,
    buffer: *mut c_void,
    len: size_t,
    room: size_t,
) -> ssize_t {
    read(descriptor, buffer, within(len, room))
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn __recv_chk(
    descriptor: c_int,
    buffer: *mut c_void,
    len: size_t,
    room: size_t,
    flags: c_int,
) -> ssize_t {
    recv(descriptor, buffer, within(len, room), flags)
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn __recvfrom_chk(
    descriptor: c_int,
    buffer: *mut c_void,
    len: size_t,
    room: size_t,
    flags: c_int,
    from: *mut sockaddr,
    from_len: *mut socklen_t,
) -> ssize_t {
    recvfrom(descriptor, buffer, within(len, room), flags, from, from_len)
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn sendmsg(descriptor: c_int, message: *const msghdr, flags: c_int) -> ssize_t {
    match Socket::of(descriptor) {
        Some(socket) if !message.is_null() => transmit(socket, descriptor, &*message, flags),
        _ => original!(sendmsg(descriptor, message, flags)),
    }
}

unsafe fn transmit(socket: Socket, descriptor: c_int, message: &msghdr, flags: c_int) -> ssize_t {
    if flags & libc::MSG_FASTOPEN != 0 {
        return answer(Err(Errno::OPNOTSUPP));
    }
    if socket.is_stream() || message.msg_name.is_null() || message.msg_namelen == 0 {
        let plain = message_of(message.msg_iov, message.msg_iovlen);
        return original!(sendmsg(descriptor, &raw const plain, flags));
    }
    let to = address::read(message.msg_name.cast(), message.msg_namelen);
    let mut label = match to.and_then(|to| if to.port() == 0 { Err(Errno::INVAL) } else { Ok(to) }) {
        Ok(to) => Label(to).to_bytes(),
        Err(error) => return answer(Err(error)),
    };
    let count = message.msg_iovlen + 1;
    let fits = |pieces: &[iovec; _]| {
        pieces[1..count].iter().fold(0usize, |len, piece| len.saturating_add(piece.iov_len)) <= MAX_DATAGRAM
    };
    let Some(pieces) = labelled(&mut label, message).filter(fits) else { return answer(Err(Errno::MSGSIZE)) };
    let whole = message_of(pieces.as_ptr(), count);
    let sent = original!(sendmsg(descriptor, &raw const whole, flags));
    if sent < 0 { sent } else { sent - Label::LEN as ssize_t }
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn sendto(
    descriptor: c_int,
    buffer: *const c_void,
    len: size_t,
    flags: c_int,
    to: *const sockaddr,
    to_len: socklen_t,
) -> ssize_t {
    let Some(socket) = Socket::of(descriptor) else {
        return original!(sendto(descriptor, buffer, len, flags, to, to_len));
    };
    let piece = iovec { iov_base: buffer.cast_mut(), iov_len: len };
    let mut message = message_of(&piece, 1);
    (message.msg_name, message.msg_namelen) = (to.cast_mut().cast(), to_len);
    transmit(socket, descriptor, &message, flags)
}

/// Goes on until one fails, which is an error only if it is the first.
unsafe fn each(
    messages: *mut mmsghdr,
    count: c_uint,
    transfer: impl Fn(&mut msghdr, c_uint) -> ssize_t,
) -> c_int {
    for index in 0..count {
        let message = &mut *messages.add(index as usize);
        match transfer(&mut message.msg_hdr, index) {
            ..0 => return if index == 0 { -1 } else { index as c_int },
            len => message.msg_len = len as c_uint,
        }
    }
    count as c_int
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn sendmmsg(
    descriptor: c_int,
    messages: *mut mmsghdr,
    count: c_uint,
    flags: c_int,
) -> c_int {
    let Some(socket) = Socket::of(descriptor) else {
        return original!(sendmmsg(descriptor, messages, count, flags));
    };
    each(messages, count, |message, _| transmit(socket, descriptor, message, flags))
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn recvmmsg(
    descriptor: c_int,
    messages: *mut mmsghdr,
    count: c_uint,
    flags: c_int,
    timeout: *mut timespec,
) -> c_int {
    let Some(socket) = Socket::of(descriptor) else {
        return original!(recvmmsg(descriptor, messages, count, flags, timeout));
    };
    let waits_once = flags & libc::MSG_WAITFORONE != 0 || !timeout.is_null();
    each(messages, count, |message, index| {
        let hurry = if waits_once && index > 0 { libc::MSG_DONTWAIT } else { 0 };
        receive(socket, descriptor, message, flags & !libc::MSG_WAITFORONE | hurry)
    })
}
