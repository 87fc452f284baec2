//! The wire format of xenstore, from Xen's `io/xs_wire.h`.

use alloc::vec::Vec;

use zerocopy::{FromBytes, Immutable, IntoBytes};

pub const DIRECTORY: u32 = 1;
pub const READ: u32 = 2;
pub const WATCH: u32 = 4;
pub const WRITE: u32 = 11;
pub const MKDIR: u32 = 12;
pub const RM: u32 = 13;
pub const WATCH_EVENT: u32 = 15;
pub const ERROR: u32 = 16;

pub const MAX_PAYLOAD: usize = 4096;

#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub struct Head {
    pub kind: u32,
    pub request: u32,
    pub transaction: u32,
    pub len: u32,
}

pub fn request(kind: u32, path: &str, rest: &[u8]) -> Vec<u8> {
    let head = Head { kind, request: 0, transaction: 0, len: (path.len() + 1 + rest.len()) as u32 };
    [head.as_bytes(), path.as_bytes(), b"\0", rest].concat()
}

/// Takes the kind and payload of the first message off `received`, if all of it is there.
pub fn take_message(received: &mut Vec<u8>) -> Option<(u32, Vec<u8>)> {
    let (head, rest) = Head::read_from_prefix(received).ok()?;
    let payload = rest.get(..head.len as usize)?.to_vec();
    received.drain(..size_of::<Head>() + payload.len());
    Some((head.kind, payload))
}

/// The texts of a directory listing, or the path and token of a watch's event.
pub fn fields(payload: &[u8]) -> impl Iterator<Item = &str> {
    payload
        .split(|&byte| byte == 0)
        .filter(|field| !field.is_empty())
        .filter_map(|field| str::from_utf8(field).ok())
}
