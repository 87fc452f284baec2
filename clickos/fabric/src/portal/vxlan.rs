//! One end of a VXLAN tunnel (RFC 7348), on a UDP socket.

use std::io::{self, IoSlice};
use std::net::{SocketAddr, UdpSocket};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use click::Batch;
use click::reason::NO_TUNNEL;

use super::intake::send_all;
use super::offload::{self, Offload};
use super::{Portal, Tools, enlarge_buffers, reason_for};

const HEADER_LEN: usize = 8;
/// The flag that says that the header has a network identifier.
const HAS_VNI: u8 = 0x08;

pub struct Vxlan {
    socket: OwnedFd,
    remote: SocketAddr,
    header: [u8; HEADER_LEN],
    mtu: usize,
}

impl Vxlan {
    /// `mtu` is that of the link into the lab.
    pub fn open(vni: u32, local: SocketAddr, remote: SocketAddr, mtu: usize) -> io::Result<Self> {
        let socket = UdpSocket::bind(local)?.into();
        enlarge_buffers(&socket);
        let header = (u64::from(HAS_VNI) << 56 | u64::from(vni) << 8).to_be_bytes();
        Ok(Self { socket, remote, header, mtu })
    }
}

impl Portal for Vxlan {
    fn descriptors(&self) -> Vec<BorrowedFd<'_>> {
        vec![self.socket.as_fd()]
    }

    fn send(&mut self, frames: &mut Batch, tools: &mut Tools) {
        let pieces: Vec<_> =
            frames.iter().map(|frame| [&self.header, frame.data()].map(IoSlice::new)).collect();
        let each: Vec<_> = pieces.iter().map(|pieces| &pieces[..]).collect();
        send_all(self.socket.as_fd(), Some(&self.remote.into()), &each, |_, error| {
            tools.drops.count(reason_for(error), 1)
        });
        tools.pool.free_batch(frames);
    }

    fn receive(
        &mut self,
        frames: &mut Batch,
        Tools { pool, drops, intake, .. }: &mut Tools,
    ) -> io::Result<()> {
        intake.read(self.socket.as_fd(), |message| {
            // Linux sends from any port, to spread flows over paths.
            let is_from_remote = message.source().is_some_and(|source| source.ip() == self.remote.ip());
            match message.bytes.split_first_chunk::<HEADER_LEN>() {
                Some((header, frame))
                    if is_from_remote && header[0] & HAS_VNI != 0 && header[4..7] == self.header[4..7] =>
                {
                    offload::finish(Offload::guess(frame, self.mtu), frame, frames, pool, drops);
                }
                _ => drops.count(NO_TUNNEL, 1),
            }
        })?;
        Ok(())
    }
}
