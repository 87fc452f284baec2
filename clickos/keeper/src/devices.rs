//! A linux node's interfaces, and the raw sockets for its test traffic.

use std::io;
use std::os::fd::{AsFd, OwnedFd};

use driver::machine::configure;
use rustix::net::{AddressFamily, SocketFlags, SocketType, ipproto, socket_with};

use crate::{Line, Netlink, Network, Report};

/// A TAP device that takes and gives frames behind virtio's header. One that is not new gets no offloads, which would
/// stay on for its next user.
pub fn open_tap(name: &str, is_new: bool) -> io::Result<OwnedFd> {
    let tap = OwnedFd::from(configure::open_clone_device()?);
    let exclusive = if is_new { libc::IFF_TUN_EXCL } else { 0 };
    configure::attach(tap.as_fd(), name, libc::IFF_TAP | libc::IFF_VNET_HDR | exclusive)?;
    if is_new {
        configure::accept_offloads(tap.as_fd())?;
    }
    Ok(tap)
}

pub struct Devices {
    netlink: Netlink,
    has_ipv6: bool,
}

impl Devices {
    pub fn new(has_ipv6: bool) -> io::Result<Self> {
        configure::Settings::of("lo")?.bring_up()?;
        Ok(Self { netlink: Netlink::open()?, has_ipv6 })
    }

    /// Sends the fabric what is new.
    pub fn configure(&mut self, network: Network, fabric: &Line) -> io::Result<()> {
        if self.netlink.indexes.is_empty() {
            let sockets = self.raw_sockets()?;
            fabric.send(&Report::RawSockets, &Vec::from_iter(sockets.iter().map(AsFd::as_fd)))?;
        }
        for port in self.netlink.indexes.len()..network.interfaces.len() {
            let name = format!("eth{port}");
            let tap = open_tap(&name, true)?;
            // Closing one that is not takes tens of milliseconds, whereas a namespace's devices all go together.
            configure::make_persistent(tap.as_fd())?;
            self.netlink.indexes.push(configure::index_of(&name)?);
            fabric.send(&Report::Tap, &[tap.as_fd()])?;
        }
        self.netlink.configure(network)
    }

    fn raw_sockets(&self) -> io::Result<Vec<OwnedFd>> {
        let (four, six) = (AddressFamily::INET, AddressFamily::INET6);
        let kinds =
            [(four, ipproto::ICMP), (four, ipproto::UDP), (six, ipproto::ICMPV6), (six, ipproto::UDP)];
        let open = |&(family, protocol)| {
            Ok(socket_with(family, SocketType::RAW, SocketFlags::CLOEXEC, Some(protocol))?)
        };
        kinds[..if self.has_ipv6 { 4 } else { 2 }].iter().map(open).collect()
    }
}
