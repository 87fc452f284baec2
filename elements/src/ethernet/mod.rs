//! Ethernet and ARP.

mod arp_print;
mod arp_querier;
mod arp_responder;
mod arp_table;
mod frame;
mod host_filter;

use core::ops::Range;

use click::{Annotations, Class, Packet};
use zerocopy::IntoBytes;

use crate::headers::{ArpFrame, EthernetHeader, View};

pub(crate) static CLASSES: &[&Class] = &[
    &arp_print::ARP_PRINT,
    &arp_querier::ARP_QUERIER,
    &arp_responder::ARP_RESPONDER,
    &frame::ETHER_ENCAP,
    &frame::ETHER_MIRROR,
    &host_filter::HOST_ETHER_FILTER,
];

/// Where Click's annotations keep a packet's VLAN, which ARP messages inherit.
const VLAN_TCI: Range<usize> = 20..22;

/// Makes `packet`, which has just the length for it, the ARP message that a packet annotated with `cause` led to.
fn write_arp(packet: &mut Packet, frame: &ArpFrame, cause: &Annotations) {
    packet.data_mut().copy_from_slice(frame.as_bytes());
    packet.clear_annotations();
    packet.annotations_mut().bytes[VLAN_TCI].copy_from_slice(&cause.bytes[VLAN_TCI]);
    packet.set_flooded(false);
    packet.mark_mac(0);
    packet.mark_network(EthernetHeader::LEN, ArpFrame::LEN - EthernetHeader::LEN);
}
