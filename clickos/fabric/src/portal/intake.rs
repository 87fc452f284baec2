//! Buffers for what the kernel hands over, and system calls that move many messages at once.
#![allow(unsafe_code)]

use std::io::IoSlice;
use std::mem::zeroed;
use std::net::SocketAddr;
use std::os::fd::{AsRawFd, BorrowedFd};

use libc::{c_uint, iovec, mmsghdr, sockaddr_storage, tpacket_auxdata};
use rustix::io::Errno;
use rustix::net::{MMsgHdr, SendAncillaryBuffer, SendFlags, SocketAddrAny, sendmmsg};

const MESSAGES_PER_CALL: usize = 64;
/// It is more than the lab sends between two turns, since what it sends may come straight back.
const BYTES_PER_TURN: usize = 4 << 20;
const BYTES_PER_SHORT_MESSAGE: usize = 1024;
/// For the longest IP packet with its link-layer headers. It is an odd number of cache lines.
const BUFFER_LEN: usize = 65_728;

/// What a message's header points to: the place of its data, its source, and its control messages.
type Places = (iovec, sockaddr_storage, [u64; 6]);

#[derive(Default)]
pub struct Intake(Vec<u8>);

pub struct Received<'a> {
    pub bytes: &'a [u8],
    header: &'a libc::msghdr,
}

impl Received<'_> {
    pub fn source(&self) -> Option<SocketAddr> {
        // SAFETY: the kernel has written an address of that length there, if the length is not 0.
        let read = || unsafe { SocketAddrAny::read(self.header.msg_name.cast(), self.header.msg_namelen) };
        (self.header.msg_namelen > 0).then(read)?.try_into().ok()
    }

    /// For a packet socket that has asked for this, and for no other control message.
    pub fn auxiliary(&self) -> Option<tpacket_auxdata> {
        // SAFETY: the header's control buffer is alive, and holds what the kernel has written.
        unsafe {
            let message = libc::CMSG_FIRSTHDR(self.header).as_ref()?;
            let is_it = (message.cmsg_level, message.cmsg_type) == (libc::SOL_PACKET, libc::PACKET_AUXDATA);
            is_it.then(|| {
                libc::CMSG_DATA(libc::CMSG_FIRSTHDR(self.header)).cast::<tpacket_auxdata>().read_unaligned()
            })
        }
    }

    pub fn is_truncated(&self) -> bool {
        self.header.msg_flags & libc::MSG_TRUNC != 0
    }
}

impl Intake {
    fn buffers(&mut self) -> impl Iterator<Item = &mut [u8]> {
        if self.0.is_empty() {
            // It takes memory only where it is written.
            self.0 = vec![0; MESSAGES_PER_CALL * BUFFER_LEN];
        }
        self.0.chunks_mut(BUFFER_LEN)
    }

    pub fn buffer(&mut self) -> &mut [u8] {
        self.buffers().next().expect("there are several")
    }

    /// Reads without waiting, until it has had about `BYTES_PER_TURN`. Returns whether more than a few had been waiting.
    pub fn read(&mut self, socket: BorrowedFd, mut each: impl FnMut(Received)) -> Result<bool, Errno> {
        let (mut bytes, mut was_behind) = (0, false);
        while bytes < BYTES_PER_TURN
            && self.read_some(socket, |message| {
                bytes += message.bytes.len().max(BYTES_PER_SHORT_MESSAGE);
                each(message);
            })? == MESSAGES_PER_CALL
        {
            was_behind = true;
        }
        Ok(was_behind)
    }

    fn read_some(&mut self, socket: BorrowedFd, mut each: impl FnMut(Received)) -> Result<usize, Errno> {
        // SAFETY: all hold only integers and pointers, for which zeros are valid.
        let (mut headers, mut places): ([mmsghdr; MESSAGES_PER_CALL], [Places; MESSAGES_PER_CALL]) =
            unsafe { zeroed() };
        for ((header, (piece, name, control)), buffer) in
            headers.iter_mut().zip(&mut places).zip(self.buffers())
        {
            *piece = iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
            let header = &mut header.msg_hdr;
            (header.msg_iov, header.msg_iovlen) = (piece, 1);
            (header.msg_namelen, header.msg_name) = (size_of_val(name) as _, (&raw mut *name).cast());
            (header.msg_controllen, header.msg_control) =
                (size_of_val(control) as _, control.as_mut_ptr().cast());
        }
        // SAFETY: each header points to buffers of the lengths that it gives, which outlive the call.
        let count = unsafe {
            libc::recvmmsg(
                socket.as_raw_fd(),
                headers.as_mut_ptr(),
                MESSAGES_PER_CALL as c_uint,
                libc::MSG_DONTWAIT as _,
                std::ptr::null_mut(),
            )
        };
        let Ok(count) = usize::try_from(count) else {
            let error = Errno::from_io_error(&std::io::Error::last_os_error());
            return error.filter(|&error| error != Errno::AGAIN).map_or(Ok(0), Err);
        };
        for (header, buffer) in headers[..count].iter().zip(self.buffers()) {
            each(Received { bytes: &buffer[..header.msg_len as usize], header: &header.msg_hdr });
        }
        Ok(count)
    }
}

/// Sends without waiting. `refused` gets the number of each message that the kernel would not take, and the cause.
pub fn send_all(
    socket: BorrowedFd,
    to: Option<&SocketAddrAny>,
    messages: &[&[IoSlice]],
    mut refused: impl FnMut(usize, Errno),
) {
    let mut controls: Vec<_> = messages.iter().map(|_| SendAncillaryBuffer::default()).collect();
    let header = |(pieces, control)| match to {
        Some(to) => MMsgHdr::new_with_addr(to, pieces, control),
        None => MMsgHdr::new(pieces, control),
    };
    let mut headers: Vec<_> = messages.iter().copied().zip(&mut controls).map(header).collect();
    let mut next = 0;
    while next < headers.len() {
        next += sendmmsg(socket, &mut headers[next..], SendFlags::DONTWAIT).unwrap_or_else(|error| {
            refused(next, error);
            1
        });
    }
}
