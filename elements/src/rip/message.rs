//! RIP's and RIPng's messages, with their UDP and IP headers.

use alloc::vec::Vec;
use core::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use click::args::Prefix6;
use click::{Context, IpPrefix, Packet, Prefix};
use zerocopy::IntoBytes;

use super::INFINITY;
use crate::headers::{FlowKey, Ipv4Header, UdpHeader, View, checksum};
use crate::ip6::address::set_destination;
use crate::ip6::header::Ipv6Header;

const REQUEST: u8 = 1;
const RESPONSE: u8 = 2;
const FAMILY_IPV4: [u8; 2] = [0, 2];
/// In the place of RIPng's metric: the entry names the next hop of those after it.
const NEXT_HOP: u8 = 0xff;
/// The class of routing protocols, CS6.
const NETWORK_CONTROL: u8 = 0xc0;

type Entry = [u8; 20];

/// What differs between the two protocols.
pub struct Dialect {
    pub port: u16,
    pub group: IpAddr,
    version: u8,
    /// What fits the least MTU.
    pub entries_per_message: usize,
}

pub const RIP2: Dialect = Dialect {
    port: 520,
    group: IpAddr::V4(Ipv4Addr::new(224, 0, 0, 9)),
    version: 2,
    entries_per_message: 25,
};
pub const RIPNG: Dialect = Dialect {
    port: 521,
    group: IpAddr::V6(Ipv6Addr::new(0xff02, 0, 0, 0, 0, 0, 0, 9)),
    version: 1,
    entries_per_message: 61,
};

pub struct Announced {
    pub prefix: IpPrefix,
    pub metric: u8,
    /// Unspecified for the sender itself.
    pub next_hop: IpAddr,
}

pub enum Message {
    /// For the whole table, to be answered at this port.
    Request(u16),
    Response(Vec<Announced>),
}

impl Dialect {
    /// The sender and the message of a packet with a marked header, if it is sound. Unsound entries are left out.
    pub fn parse(&self, packet: &Packet) -> Option<(IpAddr, Message)> {
        let flow = FlowKey::of(packet.network()).filter(|flow| flow.protocol == Ipv4Header::UDP)?;
        let (from_port, _) = flow.ports.filter(|&(_, to)| to == self.port)?;
        let udp = packet.transport();
        let is_sound = match (flow.source, self.group) {
            (IpAddr::V4(_), IpAddr::V4(_)) => {
                let sum = Ipv4Header::view(packet.network())?.pseudo_header_sum(udp.len() as u16);
                UdpHeader::view(udp)?.checksum == 0 || checksum::finish(sum + checksum::sum(udp)) == 0
            }
            (IpAddr::V6(_), IpAddr::V6(_)) => {
                let ip = Ipv6Header::view(packet.network())?;
                ip.checksum(udp) == 0 && (ip.hop_limit == u8::MAX || !ip.destination().is_multicast())
            }
            _ => false,
        };
        let (&[command, version, ..], entries) = udp.get(UdpHeader::LEN..)?.split_first_chunk::<4>()?;
        let message = match (command, entries.as_chunks().0) {
            _ if !is_sound || version < self.version => return None,
            (REQUEST, [only]) if *only == whole_table() => Message::Request(from_port),
            (RESPONSE, entries) if from_port == self.port => Message::Response(self.read_entries(entries)),
            _ => return None,
        };
        Some((flow.source, message))
    }

    fn read_entries(&self, entries: &[Entry]) -> Vec<Announced> {
        let mut next_hop = Ipv6Addr::UNSPECIFIED;
        let read = |entry: &Entry| {
            if self.group.is_ipv4() { read_entry(entry) } else { read_entry6(entry, &mut next_hop) }
        };
        entries.iter().filter_map(read).filter(|route| (1..=INFINITY).contains(&route.metric)).collect()
    }

    pub fn request(&self, cx: &mut Context, from: IpAddr) -> Option<Packet> {
        self.packet(cx, REQUEST, from, (self.group, self.port), &[whole_table()])
    }

    pub fn response(
        &self,
        cx: &mut Context,
        from: IpAddr,
        to: (IpAddr, u16),
        routes: &[(IpPrefix, u8)],
    ) -> Option<Packet> {
        let entries: Vec<_> = routes.iter().map(|&(prefix, metric)| write_entry(prefix, metric)).collect();
        self.packet(cx, RESPONSE, from, to, &entries)
    }

    fn packet(
        &self,
        cx: &mut Context,
        command: u8,
        from: IpAddr,
        to: (IpAddr, u16),
        entries: &[Entry],
    ) -> Option<Packet> {
        let len = (UdpHeader::LEN + 4 + size_of_val(entries)) as u16;
        let header = [self.port, to.1, len, 0].map(u16::to_be_bytes);
        let udp = [header.as_flattened(), &[command, self.version, 0, 0], entries.as_flattened()].concat();
        match (from, to.0) {
            (IpAddr::V4(from), IpAddr::V4(to)) => over_ipv4(cx, from, to, udp),
            (IpAddr::V6(from), IpAddr::V6(to)) => over_ipv6(cx, from, to, &udp),
            _ => None,
        }
    }
}

fn over_ipv4(cx: &mut Context, from: Ipv4Addr, to: Ipv4Addr, mut udp: Vec<u8>) -> Option<Packet> {
    let mut ip = Ipv4Header::new(Ipv4Header::UDP, from, to, 1, (Ipv4Header::LEN + udp.len()) as u16);
    ip.tos = NETWORK_CONTROL;
    let sum = checksum::finish(ip.pseudo_header_sum(udp.len() as u16) + checksum::sum(&udp));
    UdpHeader::view_mut(&mut udp)?.checksum.set(checksum::for_udp(sum));
    let mut packet = cx.packet(&[ip.as_bytes(), &udp].concat())?;
    Ipv4Header::set_checksum(packet.data_mut());
    packet.mark_network(0, Ipv4Header::LEN);
    packet.annotations_mut().set_dst_ip(to);
    Some(packet)
}

fn over_ipv6(cx: &mut Context, from: Ipv6Addr, to: Ipv6Addr, udp: &[u8]) -> Option<Packet> {
    let mut ip = Ipv6Header::new(Ipv4Header::UDP, from, to, u8::MAX, udp.len() as u16);
    ip.set_class(NETWORK_CONTROL);
    let mut packet = cx.packet(&[ip.as_bytes(), udp].concat())?;
    Ipv6Header::set_checksum(packet.data_mut());
    packet.mark_network(0, Ipv6Header::LEN);
    set_destination(&mut packet, to);
    Some(packet)
}

/// The entry of a request for all routes, which is the same in both.
fn whole_table() -> Entry {
    core::array::from_fn(|at| if at == 19 { INFINITY } else { 0 })
}

fn read_entry(entry: &Entry) -> Option<Announced> {
    let &[[family @ .., _, _], address, mask, next_hop, metric] = entry.as_chunks::<4>().0 else {
        return None;
    };
    let (mask, first_byte) = (u32::from_be_bytes(mask), address[0]);
    let prefix = Prefix { address: address.into(), len: mask.leading_ones() as u8 };
    let is_unicast =
        (prefix.len == 0 && address == [0; 4]) || (prefix.len > 0 && first_byte != 127 && first_byte < 224);
    let metric = u32::from_be_bytes(metric).try_into().ok()?;
    let is_sound = family == FAMILY_IPV4 && prefix.mask() == mask && is_unicast;
    is_sound.then(|| Announced { prefix: prefix.into(), metric, next_hop: next_hop.into() })
}

fn read_entry6(entry: &Entry, next_hop: &mut Ipv6Addr) -> Option<Announced> {
    let &[address @ .., _, _, len, metric] = entry;
    let address = Ipv6Addr::from(address);
    if metric == NEXT_HOP {
        *next_hop = address;
        return None;
    }
    let is_sound = len <= 128 && !address.is_multicast() && !address.is_unicast_link_local();
    is_sound.then(|| Announced {
        prefix: Prefix6 { address, len }.into(),
        metric,
        next_hop: (*next_hop).into(),
    })
}

fn write_entry(prefix: IpPrefix, metric: u8) -> Entry {
    let mut entry = [0; 20];
    match prefix {
        IpPrefix::V4(prefix) => {
            entry[..2].copy_from_slice(&FAMILY_IPV4);
            entry[4..8].copy_from_slice(&prefix.address.octets());
            entry[8..12].copy_from_slice(&prefix.mask().to_be_bytes());
        }
        IpPrefix::V6(prefix) => {
            entry[..16].copy_from_slice(&prefix.address.octets());
            entry[18] = prefix.len;
        }
    }
    entry[19] = metric;
    entry
}
