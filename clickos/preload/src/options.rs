//! Socket options. Those that the stack has no use for are accepted, and read as 0.

use std::mem::zeroed;
use std::ptr::copy_nonoverlapping;
use std::slice;

use libc::{IPPROTO_IP, IPPROTO_IPV6, IPPROTO_TCP, SOL_SOCKET, c_int, c_void, socklen_t};
use rustix::io::Errno;
use sockets::{Call, Options, Status, USUAL_TTL};

use crate::answer;
use crate::stack::Socket;

// States of TCP_INFO.
const ESTABLISHED: u8 = 1;
const SYN_SENT: u8 = 2;
const CLOSE: u8 = 7;
const LISTEN: u8 = 10;

/// Whether the program's own end can keep it.
fn is_native(level: c_int, option: c_int) -> bool {
    use libc::{SO_KEEPALIVE, SO_LINGER, SO_RCVBUF, SO_RCVTIMEO, SO_REUSEADDR, SO_SNDBUF, SO_SNDTIMEO};
    level == SOL_SOCKET
        && matches!(
            option,
            SO_KEEPALIVE | SO_LINGER | SO_RCVBUF | SO_RCVTIMEO | SO_REUSEADDR | SO_SNDBUF | SO_SNDTIMEO
        )
}

fn set(socket: Socket, level: c_int, option: c_int, value: &[u8]) -> Result<(), Errno> {
    let number = || value.first_chunk().map(|&bytes| c_int::from_ne_bytes(bytes)).ok_or(Errno::INVAL);
    let change = |change: &dyn Fn(&mut Options) -> Result<(), Errno>| {
        let mut options = socket.call(Call::Status)?.options;
        change(&mut options)?;
        socket.call(Call::Configure(options)).map(drop)
    };
    match (level, option) {
        (IPPROTO_IPV6, libc::IPV6_V6ONLY) => {
            change(&|options| number().map(|on| options.is_ipv6_only = on != 0))
        }
        (IPPROTO_TCP, libc::TCP_NODELAY) => {
            change(&|options| number().map(|on| options.has_no_delay = on != 0))
        }
        (IPPROTO_IP, libc::IP_TTL) | (IPPROTO_IPV6, libc::IPV6_UNICAST_HOPS) => {
            change(&|options| number().map(|ttl| options.ttl = u8::try_from(ttl).ok().filter(|&ttl| ttl > 0)))
        }
        (IPPROTO_TCP, libc::TCP_CONGESTION) => match value.split(|&byte| byte == 0).next() {
            Some(name @ (b"reno" | b"cubic")) => change(&|options| {
                options.uses_reno = name == b"reno";
                Ok(())
            }),
            _ => Err(Errno::NOENT),
        },
        (IPPROTO_IP, libc::IP_ADD_MEMBERSHIP) | (IPPROTO_IPV6, libc::IPV6_ADD_MEMBERSHIP) => {
            Err(Errno::NOPROTOOPT)
        }
        // Going without these would change where datagrams end.
        (libc::IPPROTO_UDP, _) => Err(Errno::NOPROTOOPT),
        _ => Ok(()),
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn setsockopt(
    descriptor: c_int,
    level: c_int,
    option: c_int,
    value: *const c_void,
    len: socklen_t,
) -> c_int {
    match Socket::of(descriptor).filter(|_| !is_native(level, option) && !value.is_null()) {
        Some(socket) => {
            answer(set(socket, level, option, slice::from_raw_parts(value.cast(), len as usize)).map(|()| 0))
        }
        None => original!(setsockopt(descriptor, level, option, value, len)),
    }
}

fn number(socket: Socket, status: Status, level: c_int, option: c_int) -> c_int {
    let either = |is_first, first, second| if is_first { first } else { second };
    match (level, option) {
        (SOL_SOCKET, libc::SO_ERROR) => status.error,
        (SOL_SOCKET, libc::SO_TYPE) => either(socket.is_stream(), libc::SOCK_STREAM, libc::SOCK_DGRAM),
        (SOL_SOCKET, libc::SO_PROTOCOL) => either(socket.is_stream(), IPPROTO_TCP, libc::IPPROTO_UDP),
        (SOL_SOCKET, libc::SO_DOMAIN) => either(socket.identity.kind.is_ipv6, libc::AF_INET6, libc::AF_INET),
        (SOL_SOCKET, libc::SO_ACCEPTCONN) => status.is_listening.into(),
        (IPPROTO_IPV6, libc::IPV6_V6ONLY) => status.options.is_ipv6_only.into(),
        (IPPROTO_IP, libc::IP_TTL) | (IPPROTO_IPV6, libc::IPV6_UNICAST_HOPS) => {
            status.options.ttl.unwrap_or(USUAL_TTL).into()
        }
        (IPPROTO_TCP, libc::TCP_NODELAY) => status.options.has_no_delay.into(),
        (IPPROTO_TCP, libc::TCP_MAXSEG) => status.figures.segment_len as c_int,
        _ => 0,
    }
}

unsafe fn tcp_info(Status { figures, is_listening, is_connecting, peer, .. }: Status) -> libc::tcp_info {
    let mut info: libc::tcp_info = zeroed();
    info.tcpi_state = match peer {
        _ if is_listening => LISTEN,
        _ if is_connecting => SYN_SENT,
        Some(_) => ESTABLISHED,
        None => CLOSE,
    };
    (info.tcpi_pmtu, info.tcpi_snd_mss) = (figures.mtu, figures.segment_len);
    info.tcpi_snd_cwnd = figures.congestion_window / figures.segment_len.max(1);
    (info.tcpi_rtt, info.tcpi_total_retrans) = (figures.round_trip_us, figures.retransmitted);
    info
}

/// Writes as much of `value` as there is room for.
unsafe fn write<T>(value: T, target: *mut c_void, len: *mut socklen_t) {
    *len = (*len).min(size_of::<T>() as socklen_t);
    copy_nonoverlapping((&raw const value).cast::<u8>(), target.cast(), *len as usize);
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn getsockopt(
    descriptor: c_int,
    level: c_int,
    option: c_int,
    value: *mut c_void,
    len: *mut socklen_t,
) -> c_int {
    let is_ours = !is_native(level, option) && !value.is_null() && !len.is_null();
    let Some(socket) = Socket::of(descriptor).filter(|_| is_ours) else {
        return original!(getsockopt(descriptor, level, option, value, len));
    };
    let call = if (level, option) == (SOL_SOCKET, libc::SO_ERROR) { Call::TakeError } else { Call::Status };
    answer(socket.call(call).map(|status| {
        match (level, option) {
            (IPPROTO_TCP, libc::TCP_INFO) => {
                // Linux's is longer than the C library's, and a program may count on all of it being written.
                value.cast::<u8>().write_bytes(0, *len as usize);
                write(tcp_info(status), value, len);
            }
            (IPPROTO_TCP, libc::TCP_CONGESTION) => {
                write(if status.options.uses_reno { *b"reno\0\0" } else { *b"cubic\0" }, value, len)
            }
            (IPPROTO_IP, libc::IP_OPTIONS) => *len = 0,
            _ => write(number(socket, status, level, option), value, len),
        }
        0
    }))
}
