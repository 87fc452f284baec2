//! 802.1Q tags.

mod add;
mod remove;
mod tci;

use core::ops::Range;

use click::{Class, Packet};

pub(crate) static CLASSES: &[&Class] = &[
    &add::ETHER_VLAN_ENCAP,
    &add::SET_VLAN_ANNO,
    &add::VLAN_ENCAP,
    &remove::STRIP_ETHER_VLAN_HEADER,
    &remove::VLAN_DECAP,
];

/// Where Click's annotations keep a packet's tag control information, most significant byte first.
pub(crate) const VLAN_TCI: Range<usize> = 20..22;

/// A tag lies after the two addresses of a frame. It is a type, and then the tag control information.
pub(crate) const TAG: Range<usize> = 12..16;

#[inline]
fn annotation(packet: &Packet) -> u16 {
    let bytes = &packet.annotations().bytes[VLAN_TCI];
    u16::from_be_bytes([bytes[0], bytes[1]])
}

#[inline]
fn annotate(packet: &mut Packet, tci: u16) {
    packet.annotations_mut().bytes[VLAN_TCI].copy_from_slice(&tci.to_be_bytes());
}
