//! The lab's names, and no others. A name is turned into digits here, and the C library does the rest.

use std::ffi::{CStr, CString};
use std::net::IpAddr;
use std::ptr::{copy_nonoverlapping, null_mut};
use std::{fs, slice};

use libc::{addrinfo, c_char, c_int, c_void, hostent, size_t, sockaddr, socklen_t};
use rustix::io::Errno;

use crate::stack::node;
use crate::{address, answer};

const HOST_NOT_FOUND: c_int = 1;

unsafe extern "C" {
    fn __h_errno_location() -> *mut c_int;
}

/// An address, and a name of it.
type Host = (IpAddr, String);

/// Read each time, since `apply` may change them.
fn hosts() -> Vec<Host> {
    let text = fs::read_to_string(&node().hosts).unwrap_or_default();
    let entries = text.lines().filter_map(|line| {
        let mut words = line.split_whitespace();
        let address: IpAddr = words.next()?.parse().ok()?;
        Some(words.map(move |name| (address, name.into())))
    });
    entries.flatten().collect()
}

fn is_of(family: c_int, address: IpAddr) -> bool {
    family != if address.is_ipv4() { libc::AF_INET6 } else { libc::AF_INET }
}

unsafe fn named(name: *const c_char, family: c_int) -> Vec<Host> {
    let name = CStr::from_ptr(name).to_string_lossy();
    let mut found = name.parse().map_or_else(|_| hosts(), |address| vec![(address, name.to_string())]);
    found.retain(|(address, known)| {
        known.eq_ignore_ascii_case(name.trim_end_matches('.')) && is_of(family, *address)
    });
    found
}

fn with_address(wanted: IpAddr) -> Option<Host> {
    hosts().into_iter().find(|&(address, _)| address == wanted)
}

fn digits(address: IpAddr) -> CString {
    CString::new(address.to_string()).unwrap_or_default()
}

/// Returns whether there was room for it and a NUL.
unsafe fn copy(text: &str, target: *mut c_char, room: usize) -> bool {
    if text.len() < room {
        copy_nonoverlapping(text.as_ptr().cast(), target, text.len());
        *target.add(text.len()) = 0;
    }
    text.len() < room
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn gethostname(name: *mut c_char, len: size_t) -> c_int {
    answer(if copy(&node().name, name, len) { Ok(0) } else { Err(Errno::NAMETOOLONG) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn getaddrinfo(
    name: *const c_char,
    service: *const c_char,
    hints: *const addrinfo,
    list: *mut *mut addrinfo,
) -> c_int {
    let mut hints = hints.as_ref().copied().unwrap_or_else(|| std::mem::zeroed());
    let allows_names = hints.ai_flags & libc::AI_NUMERICHOST == 0;
    // The machine's addresses say nothing of the node's.
    hints.ai_flags = hints.ai_flags & !libc::AI_ADDRCONFIG | libc::AI_NUMERICHOST;
    let mut status = original!(getaddrinfo(name, service, &raw const hints, list));
    if status != libc::EAI_NONAME || name.is_null() || !allows_names {
        return status;
    }
    let mut tail = list;
    for (address, _) in named(name, hints.ai_family) {
        let digits = digits(address);
        status = original!(getaddrinfo(digits.as_ptr(), service, &raw const hints, tail));
        if status != 0 {
            break;
        }
        // `freeaddrinfo` frees each entry by itself, so lists can be joined.
        while !(*tail).is_null() {
            tail = &raw mut (**tail).ai_next;
        }
    }
    if tail == list { status } else { 0 }
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn getnameinfo(
    address: *const sockaddr,
    len: socklen_t,
    name: *mut c_char,
    name_len: socklen_t,
    service: *mut c_char,
    service_len: socklen_t,
    flags: c_int,
) -> c_int {
    let numeric = flags & !libc::NI_NAMEREQD | libc::NI_NUMERICHOST;
    let status = original!(getnameinfo(address, len, name, name_len, service, service_len, numeric));
    if status != 0 || name.is_null() || name_len == 0 || flags & libc::NI_NUMERICHOST != 0 {
        return status;
    }
    match address::read(address, len).ok().and_then(|address| with_address(address.ip())) {
        Some((_, known)) if !copy(&known, name, name_len as usize) => libc::EAI_OVERFLOW,
        None if flags & libc::NI_NAMEREQD != 0 => libc::EAI_NONAME,
        _ => 0,
    }
}

/// Fills `entry`, with `buffer` for what it points to.
unsafe fn describe(
    host: Option<Host>,
    entry: *mut hostent,
    (buffer, len): (*mut c_char, size_t),
    found: *mut *mut hostent,
    error: *mut c_int,
) -> c_int {
    (*found, *error) = (null_mut(), HOST_NOT_FOUND);
    let Some((address, name)) = host else { return 0 };
    let used = (name.len() + 1).next_multiple_of(16);
    if used >= len || !copy(&name, buffer, len) {
        return libc::ERANGE;
    }
    let (digits, family) = (digits(address), if address.is_ipv4() { libc::AF_INET } else { libc::AF_INET6 });
    let status = original!(gethostbyname2_r(
        digits.as_ptr(),
        family,
        entry,
        buffer.add(used),
        len - used,
        found,
        error
    ));
    (*entry).h_name = buffer;
    status
}

/// For the functions that are not re-entrant.
unsafe fn describe_in_place(host: Option<Host>) -> *mut hostent {
    // SAFETY: it holds only integers and pointers, for which zeros are valid.
    static mut PLACE: (hostent, [u64; 64]) = unsafe { std::mem::zeroed() };
    let mut found = null_mut();
    describe(host, &raw mut PLACE.0, ((&raw mut PLACE.1).cast(), 512), &raw mut found, __h_errno_location());
    found
}

unsafe fn at(address: *const c_void, len: socklen_t) -> Option<Host> {
    let bytes = slice::from_raw_parts(address.cast::<u8>(), len as usize);
    with_address(
        <[u8; 4]>::try_from(bytes)
            .map(IpAddr::from)
            .or_else(|_| <[u8; 16]>::try_from(bytes).map(IpAddr::from))
            .ok()?,
    )
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn gethostbyname2_r(
    name: *const c_char,
    family: c_int,
    entry: *mut hostent,
    buffer: *mut c_char,
    len: size_t,
    found: *mut *mut hostent,
    error: *mut c_int,
) -> c_int {
    describe(named(name, family).into_iter().next(), entry, (buffer, len), found, error)
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn gethostbyname_r(
    name: *const c_char,
    entry: *mut hostent,
    buffer: *mut c_char,
    len: size_t,
    found: *mut *mut hostent,
    error: *mut c_int,
) -> c_int {
    gethostbyname2_r(name, libc::AF_INET, entry, buffer, len, found, error)
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn gethostbyname2(name: *const c_char, family: c_int) -> *mut hostent {
    describe_in_place(named(name, family).into_iter().next())
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn gethostbyname(name: *const c_char) -> *mut hostent {
    gethostbyname2(name, libc::AF_INET)
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn gethostbyaddr_r(
    address: *const c_void,
    address_len: socklen_t,
    _family: c_int,
    entry: *mut hostent,
    buffer: *mut c_char,
    len: size_t,
    found: *mut *mut hostent,
    error: *mut c_int,
) -> c_int {
    describe(at(address, address_len), entry, (buffer, len), found, error)
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn gethostbyaddr(
    address: *const c_void,
    len: socklen_t,
    _family: c_int,
) -> *mut hostent {
    describe_in_place(at(address, len))
}
