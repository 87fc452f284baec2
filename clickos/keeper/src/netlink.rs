//! Gives a kernel its addresses, neighbours and routes; see rtnetlink(7).

use std::collections::HashSet;
use std::hash::Hash;
use std::io;
use std::net::IpAddr;
use std::os::fd::OwnedFd;

use netlink_packet_core::{NLM_F_CREATE, NLM_F_REPLACE, NLM_F_REQUEST, NLMSG_ERROR, NetlinkMessage};
use netlink_packet_route::address::{AddressAttribute, AddressHeaderFlags, AddressMessage};
use netlink_packet_route::link::{LinkAttribute, LinkFlags, LinkMessage};
use netlink_packet_route::neighbour::{
    NeighbourAddress, NeighbourAttribute, NeighbourMessage, NeighbourState,
};
use netlink_packet_route::route::{
    RouteAttribute, RouteHeader, RouteMessage, RouteNextHop, RouteProtocol, RouteScope, RouteType,
};
use netlink_packet_route::{AddressFamily, RouteNetlinkMessage as Message};
use rustix::net::{RecvFlags, SendFlags, SocketFlags, SocketType, recv, send, socket_with};

use crate::{Cidr, Interface, Network, Route};

/// Worse than what `ip route add` and routing daemons use, so that theirs win.
const METRIC: u32 = 2048;
/// So many answers fit the socket's buffer.
const MESSAGES_PER_CALL: usize = 64;
/// In an error, the code follows the header.
const HEADER_LEN: usize = 16;

pub struct Netlink {
    socket: OwnedFd,
    /// The kernel's number for each interface.
    pub indexes: Vec<u32>,
    configured: Network,
}

fn family(address: IpAddr) -> AddressFamily {
    if address.is_ipv4() { AddressFamily::Inet } else { AddressFamily::Inet6 }
}

fn without<'a, T: Eq + Hash>(all: &'a [T], others: &'a [T]) -> impl Iterator<Item = &'a T> {
    let others: HashSet<_> = others.iter().collect();
    all.iter().filter(move |one| !others.contains(one))
}

impl Netlink {
    pub fn open() -> io::Result<Self> {
        let socket =
            socket_with(rustix::net::AddressFamily::NETLINK, SocketType::RAW, SocketFlags::CLOEXEC, None)?;
        Ok(Self { socket, indexes: Vec::new(), configured: Network::default() })
    }

    /// Makes the changes since the last time, and leaves alone what others have added. The error is the first.
    pub fn configure(&mut self, new: Network) -> io::Result<()> {
        let (old, none) = (std::mem::take(&mut self.configured), Interface::default());
        let mut removals = Vec::from_iter(
            without(&old.routes, &new.routes).map(|route| Message::DelRoute(self.route(route))),
        );
        let mut additions = Vec::new();
        for (port, &index) in self.indexes.iter().enumerate() {
            let [was, is] = [&old, &new].map(|network| network.interfaces.get(port).unwrap_or(&none));
            removals.extend(
                without(&was.neighbours, &is.neighbours)
                    .map(|&gone| Message::DelNeighbour(neighbour(index, gone))),
            );
            removals.extend(
                without(&was.addresses, &is.addresses).map(|&gone| Message::DelAddress(address(index, gone))),
            );
            if (was.mac, was.mtu) != (is.mac, is.mtu) && *is != none {
                additions.push(Message::SetLink(link(index, is)));
            }
            if was.has_carrier != is.has_carrier || *was == none {
                // Until the kernel has noticed a carrier it drops what is sent, and asking makes it notice at once.
                additions.extend(
                    [Message::SetLink, Message::GetLink].map(|kind| kind(carrier(index, is.has_carrier))),
                );
            }
            additions.extend(
                without(&is.addresses, &was.addresses).map(|&own| Message::NewAddress(address(index, own))),
            );
            additions.extend(
                without(&is.neighbours, &was.neighbours)
                    .map(|&one| Message::NewNeighbour(neighbour(index, one))),
            );
        }
        // Routes go with the address that they depend on.
        let kept = if removals.iter().any(|gone| matches!(gone, Message::DelAddress(_))) {
            &[]
        } else {
            &old.routes[..]
        };
        additions.extend(without(&new.routes, kept).map(|route| Message::NewRoute(self.route(route))));
        self.configured = new;
        // What is gone already is no fault.
        let _ = self.request(removals, 0);
        self.request(additions, NLM_F_CREATE | NLM_F_REPLACE)
    }

    fn request(&self, messages: Vec<Message>, flags: u16) -> io::Result<()> {
        let mut outcome = Ok(());
        for some in messages.chunks(MESSAGES_PER_CALL) {
            let mut bytes = Vec::new();
            for message in some {
                let is_question = matches!(message, Message::GetLink(_));
                let mut message = NetlinkMessage::from(message.clone());
                message.header.flags = NLM_F_REQUEST | if is_question { 0 } else { flags };
                message.finalize();
                let start = bytes.len();
                bytes.resize(start + message.buffer_len(), 0);
                message.serialize(&mut bytes[start..]);
            }
            send(&self.socket, &bytes, SendFlags::empty())?;
            // The kernel has done them all by now, and has answered only questions and those that failed.
            let mut answer = [0; HEADER_LEN + 4];
            while recv(&self.socket, &mut answer[..], RecvFlags::DONTWAIT).is_ok() {
                let [_, _, _, _, low, high, .., a, b, c, d] = answer;
                if u16::from_ne_bytes([low, high]) == NLMSG_ERROR {
                    outcome =
                        outcome.and(Err(io::Error::from_raw_os_error(-i32::from_ne_bytes([a, b, c, d]))));
                }
            }
        }
        outcome
    }

    fn route(&self, Route { to: (to, len), hops }: &Route) -> RouteMessage {
        let mut message = RouteMessage::default();
        message.header = RouteHeader {
            address_family: family(*to),
            destination_prefix_length: *len,
            table: RouteHeader::RT_TABLE_MAIN,
            protocol: RouteProtocol::Static,
            scope: if hops.iter().all(|(_, gateway)| gateway.is_none()) {
                RouteScope::Link
            } else {
                RouteScope::Universe
            },
            kind: RouteType::Unicast,
            ..RouteHeader::default()
        };
        message.attributes =
            vec![RouteAttribute::Destination((*to).into()), RouteAttribute::Priority(METRIC)];
        let via = |gateway: Option<IpAddr>| gateway.map(|gateway| RouteAttribute::Gateway(gateway.into()));
        let next_hop = |&(port, gateway): &(usize, _)| {
            let mut hop = RouteNextHop::default();
            (hop.interface_index, hop.attributes) = (self.indexes[port], Vec::from_iter(via(gateway)));
            hop
        };
        match hops[..] {
            [(port, gateway)] => message
                .attributes
                .extend(via(gateway).into_iter().chain([RouteAttribute::Oif(self.indexes[port])])),
            _ => message.attributes.push(RouteAttribute::MultiPath(hops.iter().map(next_hop).collect())),
        }
        message
    }
}

fn link(index: u32, interface: &Interface) -> LinkMessage {
    let mut message = LinkMessage::default();
    (message.header.index, message.header.flags, message.header.change_mask) =
        (index, LinkFlags::Up, LinkFlags::Up);
    message.attributes =
        vec![LinkAttribute::Address(interface.mac.into()), LinkAttribute::Mtu(interface.mtu)];
    message
}

fn carrier(index: u32, has_carrier: bool) -> LinkMessage {
    let mut message = LinkMessage::default();
    (message.header.index, message.attributes) = (index, vec![LinkAttribute::Carrier(has_carrier.into())]);
    message
}

fn address(index: u32, (own, len): Cidr) -> AddressMessage {
    let mut message = AddressMessage::default();
    (message.header.family, message.header.prefix_len, message.header.index) = (family(own), len, index);
    message.attributes = vec![AddressAttribute::Local(own), AddressAttribute::Address(own)];
    match own {
        IpAddr::V4(own) if len < 31 => {
            message.attributes.push(AddressAttribute::Broadcast((own.to_bits() | u32::MAX >> len).into()))
        }
        IpAddr::V4(_) => {}
        IpAddr::V6(_) => message.header.flags = AddressHeaderFlags::Nodad,
    }
    message
}

fn neighbour(index: u32, (address, mac): (IpAddr, [u8; 6])) -> NeighbourMessage {
    let mut message = NeighbourMessage::default();
    (message.header.family, message.header.ifindex, message.header.state) =
        (family(address), index, NeighbourState::Permanent);
    let address = match address {
        IpAddr::V4(address) => NeighbourAddress::Inet(address),
        IpAddr::V6(address) => NeighbourAddress::Inet6(address),
    };
    message.attributes =
        vec![NeighbourAttribute::Destination(address), NeighbourAttribute::LinkLayerAddress(mac.into())];
    message
}
