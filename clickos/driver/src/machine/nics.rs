//! The interfaces that FromDevice and ToDevice use under the driver, through packet sockets.

use std::collections::BTreeMap;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use click::lang::Diagnostic;
use click::{Batch, Graph, Interface, MAX_PACKET, Mac, Pool, Prefix};
use elements::machine::DeviceUse;
use nix::ifaddrs::getifaddrs;
use rustix::net::{RecvFlags, SendFlags, recv, send};

use super::{configure, explain};
use crate::caller::Handlers;
use crate::{Call, files};

const FRAMES_PER_TURN: usize = 64;

/// The machine's interfaces. Loopback is last, so that `FromDevice(0)` is the first real one.
pub fn interfaces() -> Vec<Interface> {
    let mut found: Vec<Interface> = Vec::new();
    // Where they cannot be listed there are none, which only an element that names one will mind.
    for entry in getifaddrs().into_iter().flatten() {
        let place = found.iter().position(|known| known.name == entry.interface_name).unwrap_or_else(|| {
            found.push(Interface { name: entry.interface_name.clone(), ..Interface::default() });
            found.len() - 1
        });
        let [address, mask] =
            [entry.address, entry.netmask].map(|address| Some(address?.as_sockaddr_in()?.ip()));
        if let Some((address, mask)) = address.zip(mask) {
            found[place].addresses.push(Prefix { address, len: mask.to_bits().count_ones() as u8 });
        } else if let Some(mac) = entry.address.and_then(|address| address.as_link_addr()?.addr()) {
            found[place].mac = Mac(mac);
        }
    }
    found.sort_by_key(|interface| interface.name == "lo");
    found
}

struct Nic {
    name: String,
    usage: DeviceUse,
    socket: OwnedFd,
    has_complained: bool,
}

#[derive(Default)]
pub struct Nics {
    /// By device, and whether it receives.
    open: BTreeMap<(usize, bool), Nic>,
    frame: Vec<u8>,
}

impl Nics {
    /// Opens what the elements of `graph`, which is running, use; and closes the rest.
    pub fn update(
        &mut self,
        graph: &Graph,
        interfaces: &[Interface],
        handlers: Handlers,
    ) -> Result<(), Diagnostic> {
        let mut spare = std::mem::take(&mut self.open);
        for element in graph.with_handler("_device") {
            let mut open = || {
                let usage = handlers(Call::Read(format!("{element}._device")))?;
                let usage: DeviceUse = serde_json::from_str(&usage).map_err(|problem| problem.to_string())?;
                let key = (usage.device, usage.receives);
                let kept = spare.remove(&key).filter(|nic| nic.usage == usage);
                Ok((key, kept.map_or_else(|| Nic::open(&interfaces[usage.device].name, usage), Ok)?))
            };
            let (key, nic) = open().map_err(|problem: String| graph.fault(element, &problem))?;
            self.open.insert(key, nic);
        }
        Ok(())
    }

    pub fn listeners(&self) -> impl Iterator<Item = (usize, BorrowedFd<'_>)> {
        self.open.values().filter(|nic| nic.usage.receives).map(|nic| (nic.usage.device, nic.socket.as_fd()))
    }

    pub fn receive(&mut self, device: usize, frames: &mut Batch, pool: &mut Pool) {
        let Some(nic) = self.open.get(&(device, true)) else { return };
        self.frame.resize(MAX_PACKET, 0);
        for _ in 0..FRAMES_PER_TURN {
            let Ok((len, _)) = recv(&nic.socket, &mut self.frame[..], RecvFlags::DONTWAIT) else { break };
            frames.extend(pool.packet(&self.frame[..len]));
        }
    }

    /// Waits while the interface's queue is full. Only a device's first failure is an error.
    pub fn send(&mut self, device: usize, frames: &Batch) -> Result<(), String> {
        let Some(nic) = self.open.get_mut(&(device, false)) else { return Ok(()) };
        let mut failure = None;
        for frame in frames.iter() {
            failure = failure.or(send(&nic.socket, frame.data(), SendFlags::empty()).err());
        }
        match failure.filter(|_| !std::mem::replace(&mut nic.has_complained, true)) {
            Some(error) => Err(format!("{}: cannot send a frame: {}", nic.name, files::cause(&error.into()))),
            None => Ok(()),
        }
    }
}

impl Nic {
    fn open(name: &str, usage: DeviceUse) -> Result<Self, String> {
        let protocol = if usage.receives { libc::ETH_P_ALL as u16 } else { 0 };
        let socket = configure::packet_socket(name, protocol, usage.is_promiscuous, usage.sees_outbound);
        let socket = socket.map_err(|error| explain(name, error, "CAP_NET_RAW"))?;
        Ok(Self { name: name.into(), usage, socket, has_complained: false })
    }
}
