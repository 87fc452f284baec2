//! How far a flow has come, and how long that lets it live.

use alloc::format;
use alloc::string::String;

use click::args::{FromArg, Interval, Scope};
use click::{Context, MILLISECOND, SECOND};

use crate::headers::{TcpHeader, View};

/// Flows are timed in milliseconds, as in Click.
pub type Millis = u64;

#[inline]
pub fn now(cx: &Context) -> Millis {
    cx.now() / MILLISECOND
}

/// A time argument. Click rounds these to whole seconds.
#[derive(Clone, Copy)]
pub struct Seconds(pub u32);

impl Seconds {
    /// A flow's age is kept in 32 bits, and must not wrap in a timeout and a REAP_INTERVAL together.
    const MOST: u64 = 24 * 24 * 3600;

    pub fn millis(self) -> Millis {
        Millis::from(self.0) * 1000
    }
}

impl FromArg for Seconds {
    fn from_arg(text: &str, scope: &Scope) -> Result<Self, String> {
        let seconds = Interval::from_arg(text, scope)?.0.saturating_add(SECOND / 2) / SECOND;
        if seconds <= Self::MOST { Ok(Self(seconds as u32)) } else { Err(format!("{text} is over 24 days")) }
    }
}

/// What the packets so far say of a flow. The bits mean one thing for TCP, and another for the rest.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Progress(pub u8);

impl Progress {
    pub const MASK: u8 = 0xf;

    // TCP has two bits of each: the lower for the forward direction, and the upper for the reply.
    const CLOSED: u8 = 0b0011;
    const CARRIED_DATA: u8 = 0b1100;

    // The others count three packets, above a bit for having been answered.
    const ANSWERED: u8 = 0b001;
    const ONE_PACKET: u8 = 0b010;
    const THREE_PACKETS: u8 = 0b110;

    // What a packet is, above the three lowest of its TCP flags.
    const HAS_DATA: u8 = 0x08;
    const IS_REPLY: u8 = 0x10;
    const IS_TCP: u8 = 0x20;

    /// By packet and by progress. Protocols and directions come in no order, so branching on them would be slow.
    const NEXT: [[Self; 16]; 64] = {
        let mut table = [[Self(0); 16]; 64];
        let mut cell = 0;
        while cell < 64 * 16 {
            let (packet, before) = ((cell / 16) as u8, Self(cell as u8 % 16));
            table[cell / 16][cell % 16] = if packet & Self::IS_TCP != 0 {
                before.after_segment(packet)
            } else {
                before.after_datagram(packet)
            };
            cell += 1;
        }
        table
    };

    #[inline]
    pub fn after(self, is_tcp: bool, is_reply: bool, segment: &[u8]) -> Self {
        let flags = TcpHeader::view(segment).map_or(0, |tcp| {
            let has_data = segment.len() > tcp.header_len();
            (tcp.flags & (TcpHeader::FIN | TcpHeader::SYN | TcpHeader::RST))
                | (u8::from(has_data) * Self::HAS_DATA)
        });
        let packet = flags | (u8::from(is_reply) * Self::IS_REPLY) | (u8::from(is_tcp) * Self::IS_TCP);
        Self::NEXT[usize::from(packet)][usize::from(self.0 & Self::MASK)]
    }

    const fn after_datagram(self, packet: u8) -> Self {
        let counted = if self.0 < Self::THREE_PACKETS { self.0 + Self::ONE_PACKET } else { self.0 };
        Self(counted | if packet & Self::IS_REPLY != 0 { Self::ANSWERED } else { 0 })
    }

    const fn after_segment(self, packet: u8) -> Self {
        let direction = if packet & Self::IS_REPLY != 0 { 0b1010 } else { 0b0101 };
        let bits = self.0 | if packet & Self::HAS_DATA != 0 { Self::CARRIED_DATA & direction } else { 0 };
        Self(if packet & TcpHeader::RST != 0 {
            bits | Self::CLOSED
        } else if packet & TcpHeader::FIN != 0 {
            bits | Self::CLOSED & direction
        } else if packet & (TcpHeader::SYN | Self::HAS_DATA) != 0 {
            bits & !(Self::CLOSED & direction)
        } else {
            bits
        })
    }

    fn has(self, bits: u8) -> bool {
        self.0 & bits == bits
    }
}

#[derive(Clone, Copy)]
pub struct TcpLifetimes {
    pub guarantee: Seconds,
    pub with_data: Seconds,
    pub without_data: Seconds,
    pub done: Seconds,
}

#[derive(Clone, Copy)]
pub struct DatagramLifetimes {
    pub guarantee: Seconds,
    pub timeout: Seconds,
    pub streaming: Seconds,
}

/// How long flows last after their latest packet.
#[derive(Clone, Copy)]
pub struct Lifetimes {
    pub tcp: TcpLifetimes,
    pub others: DatagramLifetimes,
}

impl Lifetimes {
    pub fn uniform(guarantee: Seconds, timeout: Seconds) -> Self {
        Self {
            tcp: TcpLifetimes { guarantee, with_data: timeout, without_data: timeout, done: timeout },
            others: DatagramLifetimes { guarantee, timeout, streaming: timeout },
        }
    }

    /// How long it is safe from being pushed out by a new flow.
    pub fn guarantee(&self, is_tcp: bool) -> Millis {
        if is_tcp { self.tcp.guarantee } else { self.others.guarantee }.millis()
    }

    pub fn timeout(&self, is_tcp: bool, progress: Progress) -> Millis {
        match is_tcp {
            true if progress.has(Progress::CLOSED) => self.tcp.done,
            true if progress.has(Progress::CARRIED_DATA) => self.tcp.with_data,
            true => self.tcp.without_data,
            false if progress.has(Progress::THREE_PACKETS | Progress::ANSWERED) => self.others.streaming,
            false => self.others.timeout,
        }
        .millis()
    }
}
