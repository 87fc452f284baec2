//! Messages on a Unix stream: four bytes of length, little-endian, with any descriptors; and then JSON.

use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;

use rustix::io::retry_on_intr;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage,
    SendFlags, recvmsg, sendmsg,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

const CONTROL_SPACE: usize = rustix::cmsg_space!(ScmRights(4));

pub struct Line {
    pub stream: UnixStream,
}

impl Line {
    pub fn new(stream: UnixStream) -> Self {
        Self { stream }
    }

    /// With at most four descriptors.
    pub fn send(&self, message: &impl Serialize, descriptors: &[BorrowedFd]) -> io::Result<()> {
        let body = serde_json::to_vec(message)?;
        let len = u32::try_from(body.len()).map_err(io::Error::other)?.to_le_bytes();
        let mut space = [MaybeUninit::uninit(); CONTROL_SPACE];
        let mut control = SendAncillaryBuffer::new(&mut space);
        control.push(SendAncillaryMessage::ScmRights(descriptors));
        let pieces = [IoSlice::new(&len), IoSlice::new(&body)];
        let sent = retry_on_intr(|| sendmsg(&self.stream, &pieces, &mut control, SendFlags::NOSIGNAL))?;
        (&self.stream).write_all(&body[sent.saturating_sub(len.len())..])
    }

    pub fn receive<T: DeserializeOwned>(&self) -> io::Result<(T, Vec<OwnedFd>)> {
        let (mut len, mut space) = ([0; 4], [MaybeUninit::uninit(); CONTROL_SPACE]);
        let mut control = RecvAncillaryBuffer::new(&mut space);
        let received = retry_on_intr(|| {
            recvmsg(&self.stream, &mut [IoSliceMut::new(&mut len)], &mut control, RecvFlags::CMSG_CLOEXEC)
        })?;
        let mut descriptors = Vec::new();
        for message in control.drain() {
            if let RecvAncillaryMessage::ScmRights(more) = message {
                descriptors.extend(more);
            }
        }
        (&self.stream).read_exact(&mut len[received.bytes..])?;
        let mut body = Vec::new();
        (&self.stream).take(u32::from_le_bytes(len).into()).read_to_end(&mut body)?;
        Ok((serde_json::from_slice(&body)?, descriptors))
    }
}
