//! Taking tags off frames.

use alloc::string::String;
use core::any::Any;
use core::cell::Cell;

use click::{Context, Element, Packet, Ports, Reason, Verdict, element};

use super::tci::Native;
use super::{TAG, annotate};
use crate::ethernet::frame::mark_frame;
use crate::headers::{EthernetHeader, View};
use crate::support::settings;

/// What the frame's first tag says, if it has one of this type.
#[inline]
fn tag(packet: &Packet, ethertype: u16) -> Option<u16> {
    let tag = u32::from_be_bytes(packet.data().get(TAG)?.try_into().ok()?);
    (tag >> 16 == u32::from(ethertype)).then_some(tag as u16)
}

element! {
    /// Takes the first 802.1Q tag out of Ethernet frames. A frame without one passes unchanged.
    pub static VLAN_DECAP = "VLANDecap" for VlanDecap {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        args: {
            /// If true, the VLAN annotation becomes what the tag said, or 0 if there was none.
            optional anno: bool = true;
            /// The tag's type, such as 0x88a8 for the outer tag of 802.1ad.
            keyword ethertype: u16 = 0x8100;
        },
        new: |_| Ok(VlanDecap { annotates: anno, ethertype }),
    }
}

struct VlanDecap {
    annotates: bool,
    ethertype: u16,
}

impl Element for VlanDecap {
    #[inline]
    fn process(&self, _: &mut Context, packet: &mut Packet) -> Verdict {
        let tci = tag(packet, self.ethertype);
        if tci.is_some() {
            packet.data_mut().copy_within(..TAG.start, TAG.len());
            packet.strip(TAG.len());
            mark_frame(packet, EthernetHeader::LEN);
        }
        if self.annotates {
            annotate(packet, tci.unwrap_or(0));
        }
        Verdict::PASS
    }
}

element! {
    /// Removes the Ethernet header with its 802.1Q tag, and sets the VLAN annotation to what the tag said.
    pub static STRIP_ETHER_VLAN_HEADER = "StripEtherVLANHeader" for StripEtherVlanHeader {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC.with_rejects(),
        args: {
            /// The VLAN of frames without a tag, by default 0. If it is -1, they go to output 1 or are dropped.
            optional native_vlan: Native = Native(Some(0));
        },
        new: |_| Ok(StripEtherVlanHeader { native: native_vlan.into() }),
    }
}

struct StripEtherVlanHeader {
    native: Cell<Native>,
}

impl Element for StripEtherVlanHeader {
    #[inline]
    fn process(&self, _: &mut Context, packet: &mut Packet) -> Verdict {
        let (tci, tag_len) = match (tag(packet, EthernetHeader::VLAN), self.native.get().0) {
            (Some(tci), _) => (tci, TAG.len()),
            (None, Some(native)) => (native, 0),
            (None, None) => return Verdict::Reject(Reason(&"untagged")),
        };
        annotate(packet, tci);
        packet.strip(EthernetHeader::LEN + tag_len);
        Verdict::PASS
    }

    fn reconfigure(&self, _: &mut Context, fresh: &dyn Any) -> Result<(), String> {
        self.native.swap(&settings::fresh::<Self>(fresh)?.native);
        Ok(())
    }
}
