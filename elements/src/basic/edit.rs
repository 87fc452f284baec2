//! Elements that make one small change to every packet.

use alloc::vec::Vec;
use core::cell::Cell;
use core::ops::Range;

use click::args::{Bytes, Interval};
use click::{Context, Element, Packet, Ports, Verdict, element};

/// Where Click keeps these annotations. Both are little-endian.
const EXTRA_LENGTH: usize = 28;
const FIRST_TIMESTAMP: Range<usize> = 32..40;

element! {
    /// Passes packets unchanged.
    pub static NULL = "Null" for Null {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        new: |_| Ok(Null),
    }
}

struct Null;

impl Element for Null {}

element! {
    /// Removes bytes from the front of packets. `Strip(14)` removes an Ethernet header.
    pub static STRIP = "Strip" for Strip {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        args: {
            /// How many bytes. A shorter packet becomes empty.
            required length: u32;
        },
        new: |_| Ok(Strip(length)),
    }
}

struct Strip(u32);

impl Element for Strip {
    #[inline]
    fn process(&self, _: &mut Context, packet: &mut Packet) -> Verdict {
        packet.strip(self.0 as usize);
        Verdict::PASS
    }
}

element! {
    /// Lengthens packets at the front, which puts back the bytes that Strip removed.
    pub static UNSTRIP = "Unstrip" for Unstrip {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        args: {
            /// How many bytes. Those that were never stripped have no particular value.
            required length: u16;
        },
        new: |_| Ok(Unstrip(length)),
    }
}

struct Unstrip(u16);

impl Element for Unstrip {
    #[inline]
    fn process(&self, cx: &mut Context, packet: &mut Packet) -> Verdict {
        cx.extend(packet, self.0.into(), 0).map_or_else(Verdict::Drop, |()| Verdict::PASS)
    }
}

element! {
    /// Cuts the end off long packets.
    pub static TRUNCATE = "Truncate" for Truncate {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        args: {
            /// The most bytes to keep.
            required length: usize;
            /// Whether to add the number of bytes lost to the extra-length annotation.
            keyword extra_length: bool = true;
        },
        new: |_| Ok(Truncate { length: Cell::new(length), extra_length }),
        handlers: {
            /// The LENGTH argument.
            cell nbytes: |truncate| &truncate.length;
        },
    }
}

struct Truncate {
    length: Cell<usize>,
    extra_length: bool,
}

impl Element for Truncate {
    #[inline]
    fn process(&self, _: &mut Context, packet: &mut Packet) -> Verdict {
        let lost = packet.len().saturating_sub(self.length.get()) as u32;
        packet.truncate(self.length.get());
        let extra = packet.annotations_mut().bytes[EXTRA_LENGTH..].first_chunk_mut();
        if let Some(extra) = extra.filter(|_| self.extra_length) {
            *extra = u32::from_le_bytes(*extra).wrapping_add(lost).to_le_bytes();
        }
        Verdict::PASS
    }
}

element! {
    /// Overwrites bytes of packets. What would fall beyond a packet's end is left out.
    pub static STORE_DATA = "StoreData" for StoreData {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        args: {
            /// Where the first byte goes.
            required offset: usize;
            /// The bytes, such as `abc` or `\<08 00>`.
            required data: Bytes;
        },
        new: |_| Ok(StoreData { offset, data: data.0 }),
    }
}

struct StoreData {
    offset: usize,
    data: Vec<u8>,
}

impl Element for StoreData {
    #[inline]
    fn process(&self, _: &mut Context, packet: &mut Packet) -> Verdict {
        let target = packet.data_mut().get_mut(self.offset..).unwrap_or_default();
        let len = target.len().min(self.data.len());
        target[..len].copy_from_slice(&self.data[..len]);
        Verdict::PASS
    }
}

element! {
    /// Sets the timestamp annotation of packets.
    pub static SET_TIMESTAMP = "SetTimestamp" for SetTimestamp {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        args: {
            /// Seconds since 1970. The default is the time at which each packet passes.
            optional timestamp: Option<Interval> = None;
            /// Sets the first-timestamp annotation instead.
            keyword first: bool = false;
        },
        new: |_| Ok(SetTimestamp { fixed: timestamp, first }),
    }
}

struct SetTimestamp {
    fixed: Option<Interval>,
    first: bool,
}

impl Element for SetTimestamp {
    #[inline]
    fn process(&self, cx: &mut Context, packet: &mut Packet) -> Verdict {
        let time = self.fixed.map_or(cx.timestamp(), |Interval(time)| time);
        if self.first {
            packet.annotations_mut().bytes[FIRST_TIMESTAMP].copy_from_slice(&time.to_le_bytes());
        } else {
            packet.annotations_mut().timestamp = time;
        }
        Verdict::PASS
    }
}
