//! One side's end of a shared area: frames and messages in both directions, and when to wake the other side.
#![allow(unsafe_code)]

use alloc::vec::Vec;
use core::ptr::NonNull;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use core::sync::atomic::fence;

use click::{Nanos, Packet, Pool, Tag};

use crate::header::Progress;
use crate::ring::{Bytes, Label, Reader, Writer};
use crate::{Header, Nonsense, PAGE};

/// A longer frame is cut to this. It is then still too long for any link, which drops it.
pub const MAX_FRAME: usize = 9216;
const MAX_MESSAGE: usize = 64 << 20;

const FLOODED: u16 = 1;
const CREDITED: u16 = 2;
/// A message travels in pieces of up to a frame's size, between which frames may go.
const PIECE: u16 = 4;
const LAST_PIECE: u16 = 8;

#[derive(Clone, Copy)]
pub enum Side {
    Guest,
    Fabric,
}

/// What a sleeper is to be woken for.
#[derive(Clone, Copy)]
pub enum Wanted {
    Records = 1,
    Room = 2,
    Either = 3,
}

/// The next record: a frame, or a piece of a message.
#[derive(Clone, Copy)]
pub struct Incoming(Label);

impl Incoming {
    #[inline]
    pub fn is_frame(self) -> bool {
        self.0.flags & PIECE == 0
    }

    #[inline]
    pub fn port(self) -> usize {
        self.0.port.into()
    }

    #[inline]
    pub fn tag(self) -> Tag {
        Tag(self.0.tag)
    }

    #[inline]
    pub fn due(self) -> Nanos {
        self.0.due
    }

    /// See [`click::Platform::transmit`].
    #[inline]
    pub fn is_credited(self) -> bool {
        self.0.flags & CREDITED != 0
    }
}

pub struct Channel {
    header: NonNull<Header>,
    side: usize,
    writer: Writer,
    reader: Reader,
    /// Our write and read index at the last `publish`.
    published: (u32, u32),
    /// The pieces of a message so far.
    message: Vec<u8>,
}

impl Channel {
    /// Goes on from the indices in the header, so a fabric can take over a guest that another has left idle.
    ///
    /// # Safety
    /// A page and two rings of `ring_bytes` from `area`, which is page-aligned, stay mapped while the channel lives,
    /// and nothing but a `Header` reference covers them.
    pub unsafe fn new(area: NonNull<u8>, ring_bytes: usize, side: Side) -> Self {
        let side = side as usize;
        // SAFETY: the caller vouches for the header's page and for both rings.
        let (own, rings) = unsafe {
            let ring = |writer: usize| Bytes::new(area.add(PAGE + writer * ring_bytes), ring_bytes);
            (&area.cast::<Header>().as_ref().sides[side], (ring(side), ring(1 - side)))
        };
        let published = (own.written.0.load(Relaxed), own.read.0.load(Relaxed));
        Self {
            header: area.cast(),
            side,
            writer: Writer::new(rings.0, published.0),
            reader: Reader::new(rings.1, published.1),
            published,
            message: Vec::new(),
        }
    }

    #[inline]
    pub fn header(&self) -> &Header {
        // SAFETY: the page stays mapped, and any bytes are a valid header, whose fields are all atomic.
        unsafe { self.header.as_ref() }
    }

    #[inline]
    fn own(&self) -> &Progress {
        &self.header().sides[self.side & 1]
    }

    #[inline]
    fn peer(&self) -> &Progress {
        &self.header().sides[!self.side & 1]
    }

    /// Looks at the peer's indices. Until the next call, `peek` sees no more than was there now.
    #[inline]
    pub fn refresh(&mut self) -> Result<(), Nonsense> {
        self.writer.observe(self.peer().read.0.load(Acquire))?;
        self.reader.observe(self.peer().written.0.load(Acquire))
    }

    #[inline(always)]
    fn push(&mut self, label: Label, data: &[u8]) -> Result<bool, Nonsense> {
        if !self.writer.has_room(label) {
            self.writer.observe(self.peer().read.0.load(Acquire))?;
            if !self.writer.has_room(label) {
                return Ok(false);
            }
        }
        // So that a peer which is awake works on one part of the ring while we fill the next.
        if self.writer.push(label, data) {
            self.own().written.0.store(self.writer.written, Release);
        }
        Ok(true)
    }

    /// Whether there was room. The peer may not see it until `publish`.
    #[inline(always)]
    pub fn send_frame(&mut self, port: usize, frame: &Packet, is_credited: bool) -> Result<bool, Nonsense> {
        let data = &frame.data()[..frame.len().min(MAX_FRAME)];
        let flags = (FLOODED * u16::from(frame.flooded())) | (CREDITED * u16::from(is_credited));
        let label =
            Label { len: data.len() as u16, flags, port: port as u16, tag: frame.tag().0, due: frame.due() };
        self.push(label, data)
    }

    /// Sends as much of a message, or of the rest of one, as there is room for. Returns how many bytes that was.
    pub fn send_message(&mut self, message: &[u8]) -> Result<usize, Nonsense> {
        let mut sent = 0;
        for piece in message.chunks(MAX_FRAME) {
            let flags = if sent + piece.len() == message.len() { PIECE | LAST_PIECE } else { PIECE };
            if !self.push(Label { len: piece.len() as u16, flags, ..Label::default() }, piece)? {
                break;
            }
            sent += piece.len();
        }
        Ok(sent)
    }

    #[inline]
    pub fn peek(&self) -> Result<Option<Incoming>, Nonsense> {
        match self.reader.peek()? {
            Some(label) if usize::from(label.len) > MAX_FRAME => Err(Nonsense("a record is too long")),
            Some(label) if label.flags >= 2 * LAST_PIECE => Err(Nonsense("a record has unknown flags")),
            label => Ok(label.map(Incoming)),
        }
    }

    /// Takes the frame that `peek` gave. It is lost if the pool is exhausted.
    #[inline(always)]
    pub fn take_frame(&mut self, Incoming(label): Incoming, pool: &mut Pool) -> Option<Packet> {
        let frame = pool.filled(label.len.into(), |bytes| self.reader.copy(bytes));
        if self.reader.skip(label) {
            self.own().read.0.store(self.reader.read, Release);
        }
        let mut frame = frame?;
        frame.set_due(label.due);
        frame.set_flooded(label.flags & FLOODED != 0);
        pool.set_tag(&mut frame, Tag(label.tag));
        Some(frame)
    }

    /// Takes the piece that `peek` gave, and returns the message if that is now whole.
    pub fn take_piece(&mut self, Incoming(label): Incoming) -> Result<Option<Vec<u8>>, Nonsense> {
        let start = self.message.len();
        if start > MAX_MESSAGE {
            return Err(Nonsense("a message is too long"));
        }
        self.message.resize(start + usize::from(label.len), 0);
        self.reader.copy(&mut self.message[start..]);
        self.reader.skip(label);
        Ok((label.flags & LAST_PIECE != 0).then(|| core::mem::take(&mut self.message)))
    }

    /// Shows the peer what has been sent and taken. Returns whether it sleeps for that, and must be woken.
    #[inline]
    #[must_use]
    pub fn publish(&mut self) -> bool {
        let mut news = 0;
        if self.writer.written != self.published.0 {
            self.own().written.0.store(self.writer.written, Release);
            news |= Wanted::Records as u32;
        }
        if self.reader.read != self.published.1 {
            self.own().read.0.store(self.reader.read, Release);
            news |= Wanted::Room as u32;
        }
        if news == 0 {
            return false;
        }
        self.published = (self.writer.written, self.reader.read);
        // With the fence in `may_sleep`: either the sleeper sees the indices, or we see what it wants.
        fence(SeqCst);
        let wanted = &self.peer().wanted.0;
        wanted.load(Relaxed) & news != 0 && wanted.swap(0, Relaxed) != 0
    }

    /// Whether the peer has brought about what is wanted, since its indices were last looked at.
    #[inline]
    pub fn has_news(&self, wanted: Wanted) -> bool {
        let wants = |part: Wanted| wanted as u32 & part as u32 != 0;
        (wants(Wanted::Records) && self.peer().written.0.load(Relaxed) != self.reader.read)
            || (wants(Wanted::Room) && self.peer().read.0.load(Relaxed) != self.writer.read)
    }

    /// Asks to be woken. If this is false, the news is already there.
    pub fn may_sleep(&self, wanted: Wanted) -> bool {
        self.own().wanted.0.store(wanted as u32, Relaxed);
        fence(SeqCst);
        !self.has_news(wanted)
    }

    /// Spares the peer a doorbell that is no longer needed.
    pub fn stay_awake(&self) {
        self.own().wanted.0.store(0, Relaxed);
    }

    /// The peer's read index, if it has yet to read some of what was sent.
    pub fn unread_from(&self) -> Option<u32> {
        Some(self.writer.read).filter(|&read| read != self.writer.written)
    }
}
