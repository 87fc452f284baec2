//! Neighbour solicitations and advertisements (RFC 4861), with their Ethernet headers.

use core::net::Ipv6Addr;

use click::{Context, Mac, Packet};
use zerocopy::network_endian::U16;
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, Unaligned};

use super::header::Ipv6Header;
use crate::headers::{EthernetHeader, View};

pub const SOLICITATION: u8 = 135;
pub const ADVERTISEMENT: u8 = 136;

const SOURCE_ADDRESS_OPTION: u8 = 1;
const TARGET_ADDRESS_OPTION: u8 = 2;
const OPTION_UNIT: usize = 8;

const ROUTER: u8 = 0x80;
const SOLICITED: u8 = 0x40;
const OVERRIDE: u8 = 0x20;

/// No router has forwarded a packet that still has this hop limit.
const ON_LINK: u8 = 255;
const ALL_NODES: Ipv6Addr = Ipv6Addr::new(0xff02, 0, 0, 0, 0, 0, 0, 1);
const SOLICITED_NODES: Ipv6Addr = Ipv6Addr::new(0xff02, 0, 0, 0, 0, 1, 0xff00, 0);
const MESSAGE_AT: usize = EthernetHeader::LEN + Ipv6Header::LEN;

/// The Ethernet address of a multicast group (RFC 2464).
pub fn multicast_mac(group: Ipv6Addr) -> Mac {
    let [.., a, b, c, d] = group.octets();
    Mac([0x33, 0x33, a, b, c, d])
}

pub fn ethernet_header(source: Mac, destination: Mac) -> EthernetHeader {
    EthernetHeader::new(EthernetHeader::IPV6, source, destination)
}

/// Either message, without its options.
#[derive(Clone, Copy, FromBytes, IntoBytes, KnownLayout, Immutable, Unaligned)]
#[repr(C)]
pub struct Frame {
    ethernet: EthernetHeader,
    ip: Ipv6Header,
    kind: u8,
    code: u8,
    checksum: U16,
    flags: [u8; 4],
    target: [u8; 16],
}

/// An interface's or a group's addresses.
pub type Station = (Ipv6Addr, Mac);

impl Frame {
    fn new(kind: u8, flags: u8, from: Station, to: Station, target: Ipv6Addr) -> Self {
        let len = Self::LEN + OPTION_UNIT - MESSAGE_AT;
        Self {
            ethernet: ethernet_header(from.1, to.1),
            ip: Ipv6Header::new(Ipv6Header::ICMP, from.0, to.0, ON_LINK, len as u16),
            kind,
            code: 0,
            checksum: U16::ZERO,
            flags: [flags, 0, 0, 0],
            target: target.octets(),
        }
    }

    pub fn solicitation(from: Station, target: Ipv6Addr) -> Self {
        let group = Ipv6Addr::from_bits(SOLICITED_NODES.to_bits() | target.to_bits() & 0xff_ffff);
        Self::new(SOLICITATION, 0, from, (group, multicast_mac(group)), target)
    }

    /// The answer to this solicitation. One from `::` is a check for a duplicate address, and all are told.
    pub fn advertisement(&self, mac: Mac) -> Self {
        let (to, flags) = match self.ip.source() {
            Ipv6Addr::UNSPECIFIED => ((ALL_NODES, multicast_mac(ALL_NODES)), ROUTER),
            asker => ((asker, Mac(self.ethernet.source)), ROUTER | SOLICITED),
        };
        Self::new(ADVERTISEMENT, flags, (self.target(), mac), to, self.target())
    }

    /// This advertisement, as the owner of its target sends it.
    pub fn owned(mut self, is_router: bool) -> Self {
        self.flags[0] = self.flags[0] & SOLICITED | OVERRIDE | if is_router { ROUTER } else { 0 };
        self
    }

    pub fn sender(&self) -> Station {
        (self.ip.source(), Mac(self.ethernet.source))
    }

    /// This frame as a packet that answers or stands for `cause`, with its sender's Ethernet address as an option.
    pub fn packet(mut self, cx: &mut Context, cause: &Packet) -> Option<Packet> {
        let mut packet = cx.packet_from(cause, Self::LEN + OPTION_UNIT)?;
        let bytes = packet.data_mut();
        let option = if self.kind == SOLICITATION { SOURCE_ADDRESS_OPTION } else { TARGET_ADDRESS_OPTION };
        bytes[..Self::LEN].copy_from_slice(self.as_bytes());
        bytes[Self::LEN..][..2].copy_from_slice(&[option, 1]);
        bytes[Self::LEN + 2..].copy_from_slice(&self.ethernet.source);
        self.checksum.set(self.ip.checksum(&bytes[MESSAGE_AT..]));
        bytes[..Self::LEN].copy_from_slice(self.as_bytes());
        packet.mark_mac(0);
        packet.mark_network(EthernetHeader::LEN, Ipv6Header::LEN);
        Some(packet)
    }

    /// The frame that `bytes` start with, if it is of this kind.
    pub fn parse(bytes: &[u8], kind: u8) -> Option<&Self> {
        Self::view(bytes).filter(|frame| {
            frame.ethernet.ethertype == EthernetHeader::IPV6
                && frame.ip.next_header == Ipv6Header::ICMP
                && frame.kind == kind
        })
    }

    pub fn target(&self) -> Ipv6Addr {
        self.target.into()
    }

    /// Whether the message in `bytes`, which start with this frame, is whole, sound and from this link.
    pub fn is_valid(&self, bytes: &[u8]) -> bool {
        let end = MESSAGE_AT + usize::from(self.ip.payload_len.get());
        let message = bytes.get(MESSAGE_AT..end).filter(|_| end >= Self::LEN);
        self.ip.hop_limit == ON_LINK
            && self.code == 0
            && !self.target().is_multicast()
            && message.is_some_and(|message| self.ip.checksum(message) == 0)
    }

    /// The Ethernet address that the advertisement in `bytes` gives: its option's, or else its sender's.
    pub fn advertised_mac(&self, bytes: &[u8]) -> Mac {
        let mut options = bytes.get(Self::LEN..).unwrap_or_default();
        while let Some(&[kind, units @ 1..=u8::MAX, ref mac @ ..]) = options.first_chunk::<OPTION_UNIT>() {
            if kind == TARGET_ADDRESS_OPTION {
                return Mac(*mac);
            }
            options = options.get(usize::from(units) * OPTION_UNIT..).unwrap_or_default();
        }
        Mac(self.ethernet.source)
    }
}
