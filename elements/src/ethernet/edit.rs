//! Changing the addresses of Ethernet frames.

use alloc::string::String;
use core::any::Any;
use core::cell::Cell;
use core::mem::offset_of;

use click::{Context, Element, Mac, Packet, Ports, Verdict, element};

use crate::headers::{EthernetHeader, View};
use crate::ip::args::Place;
use crate::ip::{BAD_HEADER, TOO_SHORT};
use crate::support::settings;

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

element! {
    /// Sets the source and destination of Ethernet frames. A packet that is too short for a header is dropped.
    pub static ETHER_REWRITE = "EtherRewrite" for EtherRewrite {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        args: {
            /// The source address.
            required src: Mac;
            /// The destination address.
            required dst: Mac;
        },
        new: |_| Ok(EtherRewrite { source: src.into(), destination: dst.into() }),
        handlers: {
            /// The SRC argument.
            cell src: |rewrite| &rewrite.source;
            /// The DST argument.
            cell dst: |rewrite| &rewrite.destination;
        },
    }
}

struct EtherRewrite {
    source: Cell<Mac>,
    destination: Cell<Mac>,
}

impl Element for EtherRewrite {
    #[inline]
    fn process(&self, _: &mut Context, packet: &mut Packet) -> Verdict {
        let Some(header) = EthernetHeader::view_mut(packet.data_mut()) else {
            return Verdict::Drop(BAD_HEADER);
        };
        (header.source, header.destination) = (self.source.get().0, self.destination.get().0);
        packet.set_flooded(false);
        Verdict::PASS
    }

    fn reconfigure(&self, _: &mut Context, fresh: &dyn Any) -> Result<(), String> {
        let fresh = settings::fresh::<Self>(fresh)?;
        self.source.swap(&fresh.source);
        self.destination.swap(&fresh.destination);
        Ok(())
    }
}

element! {
    /// Writes an Ethernet address into each packet. One that is too short goes to output 1, or is dropped.
    pub static STORE_ETHER_ADDRESS = "StoreEtherAddress" for StoreEtherAddress {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC.with_rejects(),
        args: {
            /// The address.
            required addr: Mac;
            /// Where to write it: an offset in bytes, or `src` or `dst` of a frame.
            required offset: Place;
        },
        new: |_| Ok(StoreEtherAddress {
            address: addr.into(),
            offset: match offset {
                Place::Source => offset_of!(EthernetHeader, source),
                Place::Destination => offset_of!(EthernetHeader, destination),
                Place::Offset(offset) => offset,
            },
        }),
        handlers: {
            /// The ADDR argument.
            cell addr: |store| &store.address;
        },
    }
}

struct StoreEtherAddress {
    address: Cell<Mac>,
    offset: usize,
}

impl Element for StoreEtherAddress {
    #[inline]
    fn process(&self, _: &mut Context, packet: &mut Packet) -> Verdict {
        let Some(field) = packet.data_mut().get_mut(self.offset..).and_then(<[u8]>::first_chunk_mut) else {
            return Verdict::Reject(TOO_SHORT);
        };
        *field = self.address.get().0;
        Verdict::PASS
    }
}
