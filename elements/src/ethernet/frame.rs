//! Making and turning round Ethernet headers.

use core::cell::Cell;

use click::{Context, Element, Mac, Packet, Ports, Reason, Verdict, element};
use zerocopy::IntoBytes;

use crate::headers::{EthernetHeader, View};
use crate::ip::BAD_HEADER;

element! {
    /// Puts a fixed Ethernet header before each packet. For IP, ARPQuerier finds the destination itself.
    pub static ETHER_ENCAP = "EtherEncap" for EtherEncap {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        args: {
            /// The type, such as 0x0800 for IP.
            required ethertype: u16;
            /// The source address.
            required src: Mac;
            /// The destination address.
            required dst: Mac;
        },
        new: |_| Ok(EtherEncap { ethertype: ethertype.into(), source: src.into(), destination: dst.into() }),
        handlers: {
            /// The ETHERTYPE argument.
            cell ethertype: |encap| &encap.ethertype;
            /// The SRC argument.
            cell src: |encap| &encap.source;
            /// The DST argument.
            cell dst: |encap| &encap.destination;
        },
    }
}

struct EtherEncap {
    ethertype: Cell<u16>,
    source: Cell<Mac>,
    destination: Cell<Mac>,
}

/// Makes a new frame of `packet`.
#[inline]
pub fn encapsulate(cx: &mut Context, packet: &mut Packet, header: EthernetHeader) -> Result<(), Reason> {
    cx.extend(packet, EthernetHeader::LEN, 0)?;
    // In words: a copy of all 14 bytes is two overlapping moves by way of the stack, which stall.
    let frame = packet.data_mut().first_chunk_mut::<{ EthernetHeader::LEN }>().ok_or(BAD_HEADER)?;
    for word in [0..8, 8..12, 12..14] {
        frame[word.clone()].copy_from_slice(&header.as_bytes()[word]);
    }
    packet.mark_mac(0);
    packet.set_flooded(false);
    Ok(())
}

impl Element for EtherEncap {
    #[inline]
    fn process(&self, cx: &mut Context, packet: &mut Packet) -> Verdict {
        let header = EthernetHeader {
            destination: self.destination.get().0,
            source: self.source.get().0,
            ethertype: self.ethertype.get().into(),
        };
        encapsulate(cx, packet, header).map_or_else(Verdict::Drop, |()| Verdict::PASS)
    }
}

element! {
    /// Swaps the source and destination of Ethernet frames.
    pub static ETHER_MIRROR = "EtherMirror" for EtherMirror {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        new: |_| Ok(EtherMirror),
    }
}

struct EtherMirror;

impl Element for EtherMirror {
    #[inline]
    fn process(&self, _: &mut Context, packet: &mut Packet) -> Verdict {
        let Some(header) = EthernetHeader::view_mut(packet.data_mut()) else {
            return Verdict::Drop(BAD_HEADER);
        };
        core::mem::swap(&mut header.source, &mut header.destination);
        packet.set_flooded(false);
        Verdict::PASS
    }
}
