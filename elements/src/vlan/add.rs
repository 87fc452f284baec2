//! Putting packets in a VLAN.

use alloc::string::String;
use core::any::Any;
use core::cell::Cell;

use click::{Context, Element, Mac, Packet, Ports, Verdict, element};

use super::TAG;
use super::tci::{Id, Native, Priority, Tci};
use crate::ethernet::frame::{EtherEncap, mark_frame};
use crate::headers::{EthernetHeader, View};
use crate::ip::BAD_HEADER;
use crate::support::settings;

element! {
    /// Puts an 802.1Q tag into Ethernet frames, in front of any that they have.
    pub static VLAN_ENCAP = "VLANEncap" for VlanEncap {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        args: {
            /// The tag's priority and ID as one 16-bit number, or `ANNO` for each packet's VLAN annotation.
            optional vlan_tci: Option<Tci> = None;
            /// The priority, up to 7.
            optional vlan_pcp: Option<Priority> = None;
            /// The ID, up to 4095, in place of VLAN_TCI.
            keyword vlan_id: Option<Id> = None;
            /// The ID that gets no tag, by default 0. -1 is none.
            keyword native_vlan: Native = Native(Some(0));
            /// The tag's type, such as 0x88a8 for the outer tag of 802.1ad.
            keyword ethertype: u16 = 0x8100;
        },
        new: |_| Ok(VlanEncap::new(Tci::new(vlan_tci, vlan_id, vlan_pcp), native_vlan, ethertype)),
        handlers: {
            /// The VLAN_TCI argument.
            cell vlan_tci: |encap| &encap.tci;
            /// The ID.
            read vlan_id: |encap, _| encap.tci.get().id();
            /// Sets the ID.
            write vlan_id: |encap, _, id| encap.tci.set(encap.tci.get().with_id(id));
            /// The priority.
            read vlan_pcp: |encap, _| encap.tci.get().priority();
            /// Sets the priority.
            write vlan_pcp: |encap, _, priority| encap.tci.set(encap.tci.get().with_priority(priority));
            /// The NATIVE_VLAN argument.
            cell native_vlan: |encap| &encap.native;
            /// The ETHERTYPE argument.
            cell ethertype: |encap| &encap.ethertype;
        },
    }
}

struct VlanEncap {
    tci: Cell<Tci>,
    native: Cell<Native>,
    ethertype: Cell<u16>,
}

impl VlanEncap {
    fn new(tci: Tci, native: Native, ethertype: u16) -> Self {
        Self { tci: tci.into(), native: native.into(), ethertype: ethertype.into() }
    }
}

impl Element for VlanEncap {
    #[inline]
    fn process(&self, cx: &mut Context, packet: &mut Packet) -> Verdict {
        if packet.len() < EthernetHeader::LEN {
            return Verdict::Drop(BAD_HEADER);
        }
        let Some(tci) = self.tci.get().of(packet, self.native.get()) else {
            mark_frame(packet, EthernetHeader::LEN);
            return Verdict::PASS;
        };
        if let Err(reason) = cx.extend(packet, TAG.len(), 0) {
            return Verdict::Drop(reason);
        }
        let tag = u32::from(self.ethertype.get()) << 16 | u32::from(tci);
        let frame = packet.data_mut();
        frame.copy_within(TAG.len()..TAG.end, 0);
        frame[TAG].copy_from_slice(&tag.to_be_bytes());
        mark_frame(packet, EthernetHeader::LEN + TAG.len());
        Verdict::PASS
    }
}

element! {
    /// Puts a fixed Ethernet header with an 802.1Q tag before each packet.
    pub static ETHER_VLAN_ENCAP = "EtherVLANEncap" for EtherVlanEncap {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        args: {
            /// The type after the tag, such as 0x0800 for IP.
            required ethertype: u16;
            /// The source address.
            required src: Mac;
            /// The destination address.
            required dst: Mac;
            /// The tag's priority and ID as one 16-bit number, or `ANNO` for each packet's VLAN annotation.
            optional vlan_tci: Option<Tci> = None;
            /// The priority, up to 7.
            optional vlan_pcp: Option<Priority> = None;
            /// The ID, up to 4095, in place of VLAN_TCI.
            keyword vlan_id: Option<Id> = None;
            /// The ID that gets no tag, by default 0. -1 is none.
            keyword native_vlan: Native = Native(Some(0));
        },
        new: |_| Ok(EtherVlanEncap {
            frame: EtherEncap::new(ethertype, src, dst),
            tag: VlanEncap::new(Tci::new(vlan_tci, vlan_id, vlan_pcp), native_vlan, EthernetHeader::VLAN),
        }),
        handlers: {
            /// The ETHERTYPE argument.
            cell ethertype: |encap| &encap.frame.ethertype;
            /// The SRC argument.
            cell src: |encap| &encap.frame.source;
            /// The DST argument.
            cell dst: |encap| &encap.frame.destination;
            /// The VLAN_TCI argument.
            cell vlan_tci: |encap| &encap.tag.tci;
            /// The ID.
            read vlan_id: |encap, _| encap.tag.tci.get().id();
            /// Sets the ID.
            write vlan_id: |encap, _, id| encap.tag.tci.set(encap.tag.tci.get().with_id(id));
            /// The priority.
            read vlan_pcp: |encap, _| encap.tag.tci.get().priority();
            /// Sets the priority.
            write vlan_pcp: |encap, _, priority| encap.tag.tci.set(encap.tag.tci.get().with_priority(priority));
            /// The NATIVE_VLAN argument.
            cell native_vlan: |encap| &encap.tag.native;
        },
    }
}

struct EtherVlanEncap {
    frame: EtherEncap,
    tag: VlanEncap,
}

impl Element for EtherVlanEncap {
    #[inline]
    fn process(&self, cx: &mut Context, packet: &mut Packet) -> Verdict {
        match self.frame.process(cx, packet) {
            Verdict::PASS => self.tag.process(cx, packet),
            dropped => dropped,
        }
    }

    fn reconfigure(&self, cx: &mut Context, fresh: &dyn Any) -> Result<(), String> {
        let fresh = settings::fresh::<Self>(fresh)?;
        self.tag.tci.swap(&fresh.tag.tci);
        self.tag.native.swap(&fresh.tag.native);
        self.frame.reconfigure(cx, &fresh.frame)
    }
}

element! {
    /// Sets the VLAN annotation, which `VLANEncap(ANNO)` and `EtherVLANEncap(..., ANNO)` make a tag of.
    pub static SET_VLAN_ANNO = "SetVLANAnno" for SetVlanAnno {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        args: {
            /// The priority and ID as one 16-bit number.
            optional vlan_tci: Option<u16> = None;
            /// The priority, up to 7.
            optional vlan_pcp: Option<Priority> = None;
            /// The ID, up to 4095, in place of VLAN_TCI.
            keyword vlan_id: Option<Id> = None;
        },
        new: |_| Ok(SetVlanAnno(Tci::new(vlan_tci.map(|tci| Tci(Some(tci))), vlan_id, vlan_pcp).into())),
        handlers: {
            /// The priority and ID as one number.
            read vlan_tci: |element, _| element.0.get();
            /// Sets the priority and ID.
            write vlan_tci: |element, _, tci| element.0.set(Tci(Some(tci)));
            /// The ID.
            read vlan_id: |element, _| element.0.get().id();
            /// Sets the ID.
            write vlan_id: |element, _, id| element.0.set(element.0.get().with_id(id));
            /// The priority.
            read vlan_pcp: |element, _| element.0.get().priority();
            /// Sets the priority.
            write vlan_pcp: |element, _, priority| element.0.set(element.0.get().with_priority(priority));
        },
    }
}

struct SetVlanAnno(Cell<Tci>);

impl Element for SetVlanAnno {
    #[inline]
    fn process(&self, _: &mut Context, packet: &mut Packet) -> Verdict {
        super::annotate(packet, self.0.get().0.unwrap_or(0));
        Verdict::PASS
    }

    fn reconfigure(&self, _: &mut Context, fresh: &dyn Any) -> Result<(), String> {
        self.0.swap(&settings::fresh::<Self>(fresh)?.0);
        Ok(())
    }
}
