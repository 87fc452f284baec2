//! Opens what an external node leads to, unless that is netmap's.

use std::{fs, io};

use driver::machine::configure::{Settings, index_of};
use driver::machine::explain;
use keeper::{Netlink, open_tap};

use super::kernel;
use crate::lab::Network;
use crate::plan::Outside;
use crate::portal::{Interface, Tap, Vxlan};

impl Network {
    pub(super) fn open_external(&mut self, node: usize) -> Result<(), String> {
        match self.plan.clone().nodes[node].outside.as_ref() {
            Some(Outside::Interface(name)) => self.add_portal(
                node,
                0,
                Interface::open(name).map_err(|error| explain(name, error, "CAP_NET_RAW"))?,
            ),
            Some(Outside::Tap(name)) => self.add_portal(
                node,
                0,
                self.open_tap(node, name).map_err(|error| explain(name, error, "CAP_NET_ADMIN"))?,
            ),
            Some(&Outside::Vxlan { vni, local, remote }) => {
                let tunnel = Vxlan::open(vni, local, remote, self.briefing.given.mtu_out(node, 0)).map_err(
                    |error| match error.kind() {
                        io::ErrorKind::AddrInUse => format!(
                            "{local} is in use; each tunnel needs a port or an address of its own in `local`"
                        ),
                        _ => explain(&local.to_string(), error, "CAP_NET_BIND_SERVICE"),
                    },
                );
                self.add_portal(node, 0, tunnel?)
            }
            None => Ok(()),
        }
    }

    /// A device that exists is used as it is. A new one goes when it is closed, and its addresses and routes with it.
    fn open_tap(&self, node: usize, name: &str) -> io::Result<Tap> {
        let wanted = kernel::as_given(&self.briefing, node);
        let addresses = &wanted.interfaces[0].addresses;
        if index_of(name).is_ok() {
            if !addresses.is_empty() {
                return Err(io::Error::other(
                    "it exists, and would keep the node's `addresses` after the lab; leave those out",
                ));
            }
            let tap = open_tap(name, false).map_err(|error| match error.kind() {
                io::ErrorKind::InvalidInput => {
                    io::Error::other("it is not a TAP device; `interface` is for others")
                }
                _ => error,
            })?;
            Settings::of(name)?.bring_up()?;
            return Ok(Tap::external(tap));
        }
        let tap = open_tap(name, true)?;
        // Or else the machine would give itself an address, and take routes from the lab's routers.
        let has_ipv6 = addresses.iter().any(|(address, _)| address.is_ipv6());
        for (setting, value) in [("accept_ra", "0"), ("addr_gen_mode", if has_ipv6 { "0" } else { "1" })] {
            // A kernel without IPv6 has none of these.
            let _ = fs::write(format!("/proc/sys/net/ipv6/conf/{name}/{setting}"), value);
        }
        let mut netlink = Netlink::open()?;
        netlink.indexes.push(index_of(name)?);
        netlink.configure(wanted)?;
        Ok(Tap::external(tap))
    }
}
