//! An interface that the machine has, through a packet socket; see packet(7).

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use click::{Batch, Packet, Pool, reason};
use driver::machine::configure::{Settings, packet_socket, set_option, take_packet_drops};
use libc::{c_int, tpacket_auxdata};

use super::intake::send_all;
use super::{Portal, Tools, coalesce, enlarge_buffers, offload, reason_for};

const ADDRESSES_LEN: usize = 12;

pub struct Interface(OwnedFd);

impl Interface {
    /// The interface is promiscuous for as long as this lives.
    pub fn open(name: &str) -> io::Result<Self> {
        if !Settings::of(name)?.is_up()? {
            return Err(io::Error::other(format!("it is down; `ip link set {name} up` brings it up")));
        }
        let socket = packet_socket(name, libc::ETH_P_ALL as u16, true, false)?;
        for option in [libc::PACKET_VNET_HDR, libc::PACKET_AUXDATA] {
            set_option(&socket, libc::SOL_PACKET, option, &(1 as c_int))?;
        }
        enlarge_buffers(&socket);
        Ok(Self(socket))
    }
}

/// The kernel takes a VLAN tag off before anyone sees the frame.
fn restore_tag(frame: &mut Packet, about: tpacket_auxdata, pool: &mut Pool) {
    let tag = [about.tp_vlan_tpid.to_be_bytes(), about.tp_vlan_tci.to_be_bytes()];
    if frame.len() >= ADDRESSES_LEN && pool.extend(frame, 4, 0) {
        frame.data_mut().copy_within(4..4 + ADDRESSES_LEN, 0);
        frame.data_mut()[ADDRESSES_LEN..][..4].copy_from_slice(tag.as_flattened());
    }
}

impl Portal for Interface {
    fn descriptors(&self) -> Vec<BorrowedFd<'_>> {
        vec![self.0.as_fd()]
    }

    fn send(&mut self, frames: &mut Batch, tools: &mut Tools) {
        let messages: Vec<_> = coalesce::messages(frames).collect();
        let pieces: Vec<_> = messages.iter().flat_map(|message| message.pieces()).collect();
        let mut rest = &pieces[..];
        let each: Vec<_> =
            messages.iter().filter_map(|message| rest.split_off(..=message.frames.len())).collect();
        send_all(self.0.as_fd(), None, &each, |number, error| {
            tools.drops.count(reason_for(error), messages[number].frames.len())
        });
        tools.pool.free_batch(frames);
    }

    fn receive(
        &mut self,
        frames: &mut Batch,
        Tools { pool, drops, intake, .. }: &mut Tools,
    ) -> io::Result<()> {
        let was_behind = intake.read(self.0.as_fd(), |message| {
            if message.is_truncated() {
                return drops.count(reason::MTU, 1);
            }
            let first = frames.len();
            offload::finish_message(message.bytes, frames, pool, drops);
            if let Some(about) =
                message.auxiliary().filter(|about| about.tp_status & libc::TP_STATUS_VLAN_VALID != 0)
            {
                frames[first..].iter_mut().for_each(|frame| restore_tag(frame, about, pool));
            }
        });
        // An error says that the interface has gone down, and it may come up again.
        if was_behind == Ok(true) {
            drops.count(reason::OVERLOAD, take_packet_drops(&self.0));
        }
        Ok(())
    }
}
