//! Which user is at the other end of a TCP connection within this machine. Only the kernel's table says; see proc_net(5).

use std::fs;
use std::net::SocketAddrV4;
use std::os::fd::BorrowedFd;

use rustix::net::{getpeername, getsockname};
use rustix::process::geteuid;

/// Whether it is this process's user, or root.
pub fn is_owner(connection: BorrowedFd) -> bool {
    user_at(connection).is_some_and(|user| user == 0 || user == geteuid().as_raw())
}

fn user_at(connection: BorrowedFd) -> Option<u32> {
    let ours = SocketAddrV4::try_from(getsockname(connection).ok()?).ok()?;
    let theirs = SocketAddrV4::try_from(getpeername(connection).ok()??).ok()?;
    let four = [theirs, ours].map(|end| as_listed(&end.ip().octets(), end.port()));
    let six = [theirs, ours].map(|end| as_listed(&end.ip().to_ipv6_mapped().octets(), end.port()));
    user_in("/proc/net/tcp", &four).or_else(|| user_in("/proc/net/tcp6", &six))
}

fn as_listed(address: &[u8], port: u16) -> String {
    let words = address.as_chunks().0.iter().map(|&word| format!("{:08X}", u32::from_ne_bytes(word)));
    format!("{}:{port:04X}", String::from_iter(words))
}

fn user_in(table: &str, ends: &[String; 2]) -> Option<u32> {
    fs::read_to_string(table).ok()?.lines().find_map(|row| match Vec::from_iter(row.split_whitespace())[..] {
        // A socket that has been closed has no inode, and is listed as root's.
        [_, local, remote, _, _, _, _, user, _, inode, ..] if *ends == [local, remote] && inode != "0" => {
            user.parse().ok()
        }
        _ => None,
    })
}
