//! TUN and TAP devices. A thread watches each, and writes its element's `_readable` when there are packets.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::sync::{Arc, Weak};
use std::thread;

use click::{Tunnel, TunnelSpec};
use rustix::event::{EventfdFlags, PollFd, PollFlags, eventfd, poll};
use rustix::io::Errno;

use super::configure::{self, CLONE_DEVICE, Settings};
use super::explain;
use crate::{Call, Caller, files};

pub struct Tunnels {
    caller: Caller,
    /// By element. Its successor in a hot swap shares the device, which could not be made twice.
    open: Vec<(String, TunnelSpec, Weak<Device>)>,
}

/// The kernel removes it when it is closed.
struct Device {
    name: String,
    file: Arc<File>,
    farewell: Arc<OwnedFd>,
}

impl Tunnels {
    pub fn new(caller: Caller) -> Self {
        Self { caller, open: Vec::new() }
    }

    pub fn open(&mut self, element: &str, spec: &TunnelSpec) -> Result<Box<dyn Tunnel>, String> {
        self.open.retain(|(_, _, device)| device.strong_count() > 0);
        let same = self.open.iter().find(|(owner, known, _)| owner == element && known == spec);
        if let Some(device) = same.and_then(|(_, _, device)| device.upgrade()) {
            return Ok(Box::new(Shared(device)));
        }
        let what = if spec.name.is_empty() { CLONE_DEVICE } else { &spec.name };
        let device = create(spec).and_then(|device| self.watch(element, device));
        let device = Arc::new(device.map_err(|error| explain(what, error, "CAP_NET_ADMIN"))?);
        self.open.push((element.into(), spec.clone(), Arc::downgrade(&device)));
        Ok(Box::new(Shared(device)))
    }

    fn watch(&self, element: &str, device: Device) -> io::Result<Device> {
        let (file, farewell, caller) = (device.file.clone(), device.farewell.clone(), self.caller.clone());
        let handler = format!("{element}._readable");
        thread::Builder::new().spawn(move || {
            while is_readable(&file, &farewell) && caller(Call::Write(handler.clone(), String::new())).is_ok()
            {
            }
        })?;
        Ok(device)
    }
}

/// Waits until it is, or until the device is closed or broken.
fn is_readable(file: &File, farewell: &OwnedFd) -> bool {
    let mut sources = [PollFd::new(file, PollFlags::IN), PollFd::new(farewell, PollFlags::IN)];
    while poll(&mut sources, None) == Err(Errno::INTR) {}
    sources[0].revents() == PollFlags::IN && sources[1].revents().is_empty()
}

fn create(spec: &TunnelSpec) -> io::Result<Device> {
    let file = configure::open_clone_device()?;
    let name = configure::attach(
        file.as_fd(),
        &spec.name,
        if spec.has_ethernet { libc::IFF_TAP } else { libc::IFF_TUN },
    )?;
    let settings = Settings::of(&name)?;
    spec.mac.into_iter().try_for_each(|mac| settings.set_mac(mac))?;
    spec.mtu.into_iter().try_for_each(|mtu| settings.set_mtu(mtu))?;
    spec.address.into_iter().try_for_each(|prefix| settings.set_address(prefix))?;
    settings.bring_up()?;
    spec.ipv6_address.into_iter().try_for_each(|prefix| settings.add_ipv6_address(prefix))?;
    spec.gateway.into_iter().try_for_each(|gateway| settings.add_default_route(gateway))?;
    Ok(Device { file: Arc::new(file), farewell: Arc::new(eventfd(0, EventfdFlags::CLOEXEC)?), name })
}

impl Drop for Device {
    fn drop(&mut self) {
        // An eventfd takes this unless it is full.
        let _ = rustix::io::write(&self.farewell, &1u64.to_ne_bytes());
    }
}

struct Shared(Arc<Device>);

impl Tunnel for Shared {
    fn name(&self) -> &str {
        &self.0.name
    }

    fn receive(&self, buffer: &mut [u8]) -> Option<usize> {
        (&*self.0.file).read(buffer).ok()
    }

    fn send(&self, packet: &[u8]) -> Result<(), String> {
        (&*self.0.file).write(packet).map(drop).map_err(|error| files::cause(&error))
    }
}
