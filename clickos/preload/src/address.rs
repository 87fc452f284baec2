//! C's socket addresses.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::ptr::copy_nonoverlapping;

use libc::{sockaddr, sockaddr_in, sockaddr_in6, socklen_t};
use rustix::io::Errno;
use rustix::net::SocketAddrAny;
use sockets::{Kind, mapped};

pub unsafe fn read(address: *const sockaddr, len: socklen_t) -> Result<SocketAddr, Errno> {
    if address.is_null() || (len as usize) < size_of::<sockaddr_in>() {
        return Err(Errno::INVAL);
    }
    match address.read_unaligned().sa_family.into() {
        libc::AF_INET => {
            let address = address.cast::<sockaddr_in>().read_unaligned();
            Ok((address.sin_addr.s_addr.to_ne_bytes(), u16::from_be(address.sin_port)).into())
        }
        libc::AF_INET6 if len as usize >= size_of::<sockaddr_in6>() => {
            let address = address.cast::<sockaddr_in6>().read_unaligned();
            Ok((Ipv6Addr::from(address.sin6_addr.s6_addr).to_canonical(), u16::from_be(address.sin6_port))
                .into())
        }
        libc::AF_INET6 => Err(Errno::INVAL),
        _ => Err(Errno::AFNOSUPPORT),
    }
}

/// Writes as much as there is room for, and the whole length. No address is written as the unspecified one.
pub unsafe fn write(address: Option<SocketAddr>, kind: Kind, target: *mut sockaddr, len: *mut socklen_t) {
    if target.is_null() || len.is_null() {
        return;
    }
    let address = SocketAddrAny::from(match (address, kind.is_ipv6) {
        (Some(address), true) => (mapped(address.ip()), address.port()).into(),
        (Some(address), false) => address,
        (None, true) => (Ipv6Addr::UNSPECIFIED, 0).into(),
        (None, false) => (Ipv4Addr::UNSPECIFIED, 0).into(),
    });
    copy_nonoverlapping(address.as_ptr().cast::<u8>(), target.cast(), address.addr_len().min(*len) as usize);
    *len = address.addr_len();
}
