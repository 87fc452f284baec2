//! Elements that make one small change to every packet.

use alloc::string::String;
use alloc::vec::Vec;
use core::any::Any;
use core::cell::Cell;

use click::args::{Bytes, Interval};
use click::{Context, Element, Packet, Ports, Verdict, element};

use crate::support::settings;
use crate::support::trace::Time;

element! {
    /// Passes packets unchanged.
    pub static NULL = "Null" for Null {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        new: |_| Ok(Null),
    }
}

element! {
    /// Passes packets unchanged, and makes its agnostic neighbours push.
    pub static PUSH_NULL = "PushNull" for Null {
        inputs: Ports::PUSH,
        outputs: Ports::PUSH,
        new: |_| Ok(Null),
    }
}

element! {
    /// Passes packets unchanged, and makes its agnostic neighbours pull.
    pub static PULL_NULL = "PullNull" for Null {
        inputs: Ports::PULL,
        outputs: Ports::PULL,
        new: |_| Ok(Null),
    }
}

struct Null;

impl Element for Null {}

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
            Time(time as i64).stamp_first(packet);
        } else {
            packet.annotations_mut().timestamp = time;
        }
        Verdict::PASS
    }
}

element! {
    /// Marks where the link-layer header of packets starts.
    pub static MARK_MAC_HEADER = "MarkMACHeader" for MarkMacHeader {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        args: {
            /// In bytes from the start of the packet.
            optional offset: u32 = 0;
            /// Unless it is 0, the network header is marked this many bytes further on.
            optional length: u32 = 0;
        },
        new: |_| Ok(MarkMacHeader((offset as usize, length as usize).into())),
    }
}

struct MarkMacHeader(Cell<(usize, usize)>);

impl Element for MarkMacHeader {
    #[inline]
    fn process(&self, _: &mut Context, packet: &mut Packet) -> Verdict {
        let (offset, length) = self.0.get();
        packet.mark_mac(offset);
        if length > 0 {
            packet.mark_network_start(offset + length);
        }
        Verdict::PASS
    }

    fn reconfigure(&self, _: &mut Context, fresh: &dyn Any) -> Result<(), String> {
        settings::fresh::<Self>(fresh).map(|fresh| self.0.swap(&fresh.0))
    }
}
