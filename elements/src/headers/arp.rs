//! ARP for IPv4 over Ethernet (RFC 826).

use core::net::Ipv4Addr;

use click::Mac;
use zerocopy::network_endian::U16;
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, Unaligned};

use super::{EthernetHeader, View};

#[derive(Clone, Copy, FromBytes, IntoBytes, KnownLayout, Immutable, Unaligned)]
#[repr(C)]
pub struct ArpMessage {
    pub hardware: U16,
    pub protocol: U16,
    pub hardware_len: u8,
    pub protocol_len: u8,
    pub operation: U16,
    pub sender_mac: [u8; 6],
    pub sender_ip: [u8; 4],
    pub target_mac: [u8; 6],
    pub target_ip: [u8; 4],
}

impl ArpMessage {
    pub const ETHERNET: u16 = 1;
    pub const REQUEST: u16 = 1;
    pub const REPLY: u16 = 2;
}

#[derive(Clone, Copy, FromBytes, IntoBytes, KnownLayout, Immutable, Unaligned)]
#[repr(C)]
pub struct ArpFrame {
    pub ethernet: EthernetHeader,
    pub arp: ArpMessage,
}

impl ArpFrame {
    /// A frame from `sender` to the station `to`.
    pub fn new(operation: u16, to: Mac, sender: (Mac, Ipv4Addr), target: (Mac, Ipv4Addr)) -> Self {
        let ethertype = EthernetHeader::ARP.into();
        Self {
            ethernet: EthernetHeader { destination: to.0, source: sender.0.0, ethertype },
            arp: ArpMessage {
                hardware: ArpMessage::ETHERNET.into(),
                protocol: EthernetHeader::IPV4.into(),
                hardware_len: 6,
                protocol_len: 4,
                operation: operation.into(),
                sender_mac: sender.0.0,
                sender_ip: sender.1.octets(),
                target_mac: target.0.0,
                target_ip: target.1.octets(),
            },
        }
    }

    /// The message in `frame`, if that is the given ARP operation for IPv4 over Ethernet.
    pub fn parse(frame: &[u8], operation: u16) -> Option<ArpMessage> {
        let Self { ethernet, arp } = Self::view(frame)?;
        let is_wanted = ethernet.ethertype == EthernetHeader::ARP
            && arp.hardware == ArpMessage::ETHERNET
            && arp.protocol == EthernetHeader::IPV4
            && arp.operation == operation;
        is_wanted.then_some(*arp)
    }
}
