//! Ethernet and ARP.

mod arp_cache;
mod arp_check;
mod arp_print;
mod arp_querier;
mod arp_responder;
mod arp_table;
mod edit;
pub(crate) mod frame;
mod host_filter;

use click::{Annotations, Class, Packet};
use zerocopy::IntoBytes;

use crate::headers::{ArpFrame, EthernetHeader, View};
use crate::vlan::VLAN_TCI;

pub(crate) use arp_querier::ArpQuerier;

pub(crate) static CLASSES: &[&Class] = &[
    &arp_check::CHECK_ARP_HEADER,
    &arp_print::ARP_PRINT,
    &arp_querier::ARP_QUERIER,
    &arp_responder::ARP_RESPONDER,
    &arp_table::ARP_TABLE,
    &edit::ETHER_MIRROR,
    &edit::ETHER_REWRITE,
    &edit::STORE_ETHER_ADDRESS,
    &frame::ENSURE_ETHER,
    &frame::ETHER_ENCAP,
    &host_filter::HOST_ETHER_FILTER,
];

/// Makes `packet`, which has just the length for it, the ARP message that a packet annotated with `cause` led to.
fn write_arp(packet: &mut Packet, frame: &ArpFrame, cause: &Annotations) {
    packet.data_mut().copy_from_slice(frame.as_bytes());
    packet.clear_annotations();
    packet.annotations_mut().bytes[VLAN_TCI].copy_from_slice(&cause.bytes[VLAN_TCI]);
    packet.set_flooded(false);
    packet.mark_mac(0);
    packet.mark_network(EthernetHeader::LEN, ArpFrame::LEN - EthernetHeader::LEN);
}
