//! Elements that change or check the length of packets.

use alloc::string::String;
use core::any::Any;
use core::cell::Cell;

use click::{Context, Effect, Element, Packet, Ports, Reason, Verdict, element};

use crate::support::settings;
use crate::support::trace::EXTRA_LENGTH;

const TOO_LONG: Reason = Reason(&"too_long");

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
    fn fuse(&self, effect: &mut Effect) -> Option<usize> {
        (self.0 == 14 && !core::mem::replace(&mut effect.is_stripped, true)).then_some(0)
    }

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
        new: |_| Ok(Truncate { length: length.into(), extra_length: extra_length.into() }),
        handlers: {
            /// The LENGTH argument.
            cell nbytes: |truncate| &truncate.length;
        },
    }
}

struct Truncate {
    length: Cell<usize>,
    extra_length: Cell<bool>,
}

impl Element for Truncate {
    #[inline]
    fn process(&self, _: &mut Context, packet: &mut Packet) -> Verdict {
        if self.extra_length.get() {
            let lost = packet.len().saturating_sub(self.length.get()) as u32;
            EXTRA_LENGTH.set(packet, EXTRA_LENGTH.of(packet).wrapping_add(lost));
        }
        packet.truncate(self.length.get());
        Verdict::PASS
    }

    fn reconfigure(&self, _: &mut Context, fresh: &dyn Any) -> Result<(), String> {
        let fresh = settings::fresh::<Self>(fresh)?;
        self.length.swap(&fresh.length);
        self.extra_length.swap(&fresh.extra_length);
        Ok(())
    }
}

element! {
    /// Adds zeros to the end of short packets, and clears their extra-length annotation.
    pub static PAD = "Pad" for Pad {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        args: {
            /// The least length. With 0, each packet gets as many bytes as its extra-length annotation says.
            optional length: usize = 0;
            /// Has no effect: the bytes are always zeros.
            keyword _zero: bool = true;
        },
        new: |_| Ok(Pad(length.into())),
    }
}

struct Pad(Cell<usize>);

impl Element for Pad {
    #[inline]
    fn process(&self, cx: &mut Context, packet: &mut Packet) -> Verdict {
        let missing = match self.0.get() {
            0 => EXTRA_LENGTH.of(packet) as usize,
            length => length.saturating_sub(packet.len()),
        };
        EXTRA_LENGTH.set(packet, 0);
        cx.extend(packet, 0, missing).map_or_else(Verdict::Drop, |()| Verdict::PASS)
    }

    fn reconfigure(&self, _: &mut Context, fresh: &dyn Any) -> Result<(), String> {
        settings::fresh::<Self>(fresh).map(|fresh| self.0.swap(&fresh.0))
    }
}

element! {
    /// Lengthens or shortens packets at the front, and then at the end.
    pub static RESIZE = "Resize" for Resize {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        args: {
            /// How many bytes to add at the front, as Unstrip does; negative to remove some.
            optional head: i32 = 0;
            /// How many zeros to add at the end; negative to remove bytes.
            optional tail: i32 = 0;
        },
        new: |_| Ok(Resize { head: head.into(), tail: tail.into() }),
        handlers: {
            /// The HEAD argument.
            cell head: |resize| &resize.head;
            /// The TAIL argument.
            cell tail: |resize| &resize.tail;
        },
    }
}

struct Resize {
    head: Cell<i32>,
    tail: Cell<i32>,
}

impl Element for Resize {
    #[inline]
    fn process(&self, cx: &mut Context, packet: &mut Packet) -> Verdict {
        let (head, tail) = (self.head.get(), self.tail.get());
        packet.strip(head.min(0).unsigned_abs() as usize);
        let grown = cx.extend(packet, head.max(0) as usize, tail.max(0) as usize);
        packet.truncate(packet.len().saturating_sub(tail.min(0).unsigned_abs() as usize));
        grown.map_or_else(Verdict::Drop, |()| Verdict::PASS)
    }

    fn reconfigure(&self, _: &mut Context, fresh: &dyn Any) -> Result<(), String> {
        let fresh = settings::fresh::<Self>(fresh)?;
        self.head.swap(&fresh.head);
        self.tail.swap(&fresh.tail);
        Ok(())
    }
}

element! {
    /// Passes packets up to a length. Longer ones go to output 1, or are dropped.
    pub static CHECK_LENGTH = "CheckLength" for CheckLength {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC.with_rejects(),
        args: {
            /// In bytes.
            required length: usize;
        },
        new: |_| Ok(CheckLength(length.into())),
        handlers: {
            /// The LENGTH argument.
            cell length: |check| &check.0;
        },
    }
}

struct CheckLength(Cell<usize>);

impl Element for CheckLength {
    #[inline]
    fn process(&self, _: &mut Context, packet: &mut Packet) -> Verdict {
        if packet.len() <= self.0.get() { Verdict::PASS } else { Verdict::Reject(TOO_LONG) }
    }
}
