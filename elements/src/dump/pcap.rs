//! Reading capture files: pcap and pcapng, as the IETF's drafts of those names describe them.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use click::{MICROSECOND, SECOND};

use super::link_type::LinkType;
use super::reader::Reader;
use crate::support::trace::Time;

pub const MICROSECOND_MAGIC: u32 = 0xa1b2_c3d4;
pub const NANOSECOND_MAGIC: u32 = 0xa1b2_3c4d;
/// Of some old Linux systems, whose record headers have eight more bytes.
const PATCHED_MAGIC: u32 = 0xa1b2_cd34;
const FILE_HEADER_LEN: usize = 24;

const SECTION_BLOCK: u32 = 0x0a0d_0d0a;
const BYTE_ORDER_MAGIC: u32 = 0x1a2b_3c4d;
const INTERFACE_BLOCK: u32 = 1;
const OBSOLETE_PACKET_BLOCK: u32 = 2;
const SIMPLE_PACKET_BLOCK: u32 = 3;
const ENHANCED_PACKET_BLOCK: u32 = 6;
const RESOLUTION_OPTION: u16 = 9;
const OFFSET_OPTION: u16 = 14;

/// Four times what libpcap captures of a packet.
const MAX_RECORD: usize = 1 << 20;
const MAX_INTERFACES: usize = 1 << 12;
const CUT_SHORT: &str = "the file ends within it";

pub struct Frame<'a> {
    pub bytes: &'a [u8],
    /// Its length before the capture cut it.
    pub wire_len: u32,
    pub time: Time,
    pub link_type: LinkType,
}

pub enum Item<'a> {
    Frame(Frame<'a>),
    Other,
    End,
}

#[derive(Clone, Copy, Default)]
struct Order {
    is_big_endian: bool,
}

impl Order {
    /// The order in which `bytes` start with one of `magics`.
    fn of(bytes: &[u8], magics: &[u32]) -> Option<Self> {
        let orders = [false, true].map(|is_big_endian| Self { is_big_endian });
        orders.into_iter().find(|order| order.long(bytes, 0).is_ok_and(|magic| magics.contains(&magic)))
    }

    fn number(self, bytes: &[u8], at: usize, len: usize) -> Result<u64, &'static str> {
        let bytes = bytes.get(at..at + len).ok_or("it is too short for its fields")?.iter();
        let add = |number: u64, &byte: &u8| number << 8 | u64::from(byte);
        Ok(if self.is_big_endian { bytes.fold(0, add) } else { bytes.rfold(0, add) })
    }

    fn short(self, bytes: &[u8], at: usize) -> Result<u16, &'static str> {
        self.number(bytes, at, 2).map(|number| number as u16)
    }

    fn long(self, bytes: &[u8], at: usize) -> Result<u32, &'static str> {
        self.number(bytes, at, 4).map(|number| number as u32)
    }
}

#[derive(Clone, Copy)]
struct Interface {
    link_type: LinkType,
    ticks_per_second: u128,
    offset_seconds: i64,
}

impl Interface {
    fn parse(body: &[u8], order: Order) -> Result<Self, String> {
        let link_type = LinkType(order.short(body, 0)?);
        let mut interface = Self { link_type, ticks_per_second: 1_000_000, offset_seconds: 0 };
        let mut at = 8;
        while let (Ok(code @ 1..), Ok(len)) = (order.short(body, at), order.short(body, at + 2)) {
            if code == RESOLUTION_OPTION {
                let resolution = order.number(body, at + 4, 1)? as u32;
                let base: u128 = if resolution & 0x80 == 0 { 10 } else { 2 };
                interface.ticks_per_second = base.saturating_pow(resolution & 0x7f);
            } else if code == OFFSET_OPTION {
                interface.offset_seconds = order.number(body, at + 4, 8)? as i64;
            }
            at += 4 + usize::from(len).next_multiple_of(4);
        }
        Ok(interface)
    }

    fn time(self, ticks: u64) -> Time {
        let nanos = u128::from(ticks) * u128::from(SECOND) / self.ticks_per_second;
        Time(nanos.try_into().unwrap_or(i64::MAX))
            .plus(Time(self.offset_seconds.saturating_mul(SECOND as i64)))
    }
}

#[derive(Default)]
pub struct Capture {
    pub reader: Reader,
    /// That of the first interface.
    pub link_type: LinkType,
    order: Order,
    /// A pcap file's magic number, or `SECTION_BLOCK`.
    magic: u32,
    interfaces: Vec<Interface>,
}

impl Capture {
    pub fn open(mut reader: Reader) -> Result<Self, String> {
        let header = reader.peek(FILE_HEADER_LEN)?;
        if header.starts_with(&SECTION_BLOCK.to_be_bytes()) {
            let mut capture = Self { reader, magic: SECTION_BLOCK, ..Self::default() };
            while capture.interfaces.is_empty() && !matches!(capture.next()?, Item::End) {}
            capture.link_type =
                capture.interfaces.first().map_or(LinkType::ETHERNET, |first| first.link_type);
            return Ok(capture);
        }
        let order =
            Order::of(header, &[MICROSECOND_MAGIC, NANOSECOND_MAGIC, PATCHED_MAGIC]).ok_or(match header {
                [] => "empty file",
                [b'B', b'Z', b'h', ..] => "bzip2 has compressed it; unpack it first, or use gzip",
                [b'!', ..] => "not a pcap or pcapng file; FromIPSummaryDump reads summary dumps",
                _ => "not a pcap or pcapng file",
            })?;
        if header.len() < FILE_HEADER_LEN {
            return Err("the file ends within its header".into());
        }
        let version = order.short(header, 4)?;
        if version != 2 {
            return Err(format!("unknown pcap version {version}"));
        }
        // The upper half of the link type's word tells of the frames' check sequences.
        let (magic, link_type) = (order.long(header, 0)?, LinkType(order.long(header, 20)? as u16));
        reader.take(FILE_HEADER_LEN)?;
        Ok(Self { reader, link_type, order, magic, interfaces: Vec::new() })
    }

    /// Moves forwards to a record's start.
    pub fn advance_to(&mut self, position: u64) -> Result<(), String> {
        // Later blocks need the interfaces that earlier ones describe.
        while self.magic == SECTION_BLOCK
            && self.reader.position() < position
            && !matches!(self.next()?, Item::End)
        {}
        self.reader.skip(position.saturating_sub(self.reader.position())).map(drop)
    }

    pub fn next(&mut self) -> Result<Item<'_>, String> {
        let position = self.reader.position();
        let item = match self.reader.peek(1) {
            Ok([]) => Ok(Item::End),
            Ok(_) if self.magic == SECTION_BLOCK => self.block(),
            Ok(_) => self.record().map(Item::Frame),
            Err(problem) => Err(problem),
        };
        item.map_err(|problem| format!("the record at byte {position}: {problem}"))
    }

    fn record(&mut self) -> Result<Frame<'_>, String> {
        let order = self.order;
        let header = take_whole(&mut self.reader, if self.magic == PATCHED_MAGIC { 24 } else { 16 })?;
        let unit = if self.magic == NANOSECOND_MAGIC { 1 } else { MICROSECOND };
        let time = Time::from_parts(order.long(header, 0)?, u64::from(order.long(header, 4)?) * unit);
        let (len, wire_len) = (order.long(header, 8)?, order.long(header, 12)?);
        let bytes = take_whole(&mut self.reader, len as usize)?;
        Ok(Frame { bytes: &bytes[..len.min(wire_len) as usize], wire_len, time, link_type: self.link_type })
    }

    fn block(&mut self) -> Result<Item<'_>, String> {
        let header = self.reader.peek(12)?.get(..12).ok_or(CUT_SHORT)?;
        let kind = self.order.long(header, 0)?;
        if kind == SECTION_BLOCK {
            self.order = Order::of(&header[8..], &[BYTE_ORDER_MAGIC]).ok_or("its byte order is unknown")?;
            self.interfaces.clear();
        }
        let (order, len) = (self.order, self.order.long(header, 4)? as usize);
        if len < 12 || len % 4 != 0 {
            return Err(format!("its length of {len} is impossible"));
        }
        if !matches!(
            kind,
            INTERFACE_BLOCK | OBSOLETE_PACKET_BLOCK | SIMPLE_PACKET_BLOCK | ENHANCED_PACKET_BLOCK
        ) {
            return if self.reader.skip(len as u64)? { Ok(Item::Other) } else { Err(CUT_SHORT.into()) };
        }
        let block = take_whole(&mut self.reader, len)?;
        if order.long(block, len - 4)? as usize != len {
            return Err("its two lengths disagree".into());
        }
        let body = &block[8..len - 4];
        if kind != INTERFACE_BLOCK {
            return packet_block(kind, body, order, &self.interfaces).map(Item::Frame);
        }
        if self.interfaces.len() == MAX_INTERFACES {
            return Err(format!("the file has more than {MAX_INTERFACES} interfaces"));
        }
        self.interfaces.push(Interface::parse(body, order)?);
        Ok(Item::Other)
    }
}

fn take_whole(reader: &mut Reader, len: usize) -> Result<&[u8], String> {
    if len > MAX_RECORD {
        return Err(format!("its length of {len} is impossible"));
    }
    reader.take(len)?.get(..len).ok_or_else(|| CUT_SHORT.into())
}

fn packet_block<'a>(
    kind: u32,
    body: &'a [u8],
    order: Order,
    interfaces: &[Interface],
) -> Result<Frame<'a>, String> {
    let number = match kind {
        SIMPLE_PACKET_BLOCK => 0,
        OBSOLETE_PACKET_BLOCK => order.short(body, 0)?.into(),
        _ => order.long(body, 0)?,
    };
    let interface =
        interfaces.get(number as usize).ok_or_else(|| format!("there is no interface {number}"))?;
    let link_type = interface.link_type;
    if kind == SIMPLE_PACKET_BLOCK {
        let wire_len = order.long(body, 0)?;
        let bytes = body[4..].get(..wire_len as usize).unwrap_or(&body[4..]);
        return Ok(Frame { bytes, wire_len, time: Time::ZERO, link_type });
    }
    let time = interface.time(u64::from(order.long(body, 4)?) << 32 | u64::from(order.long(body, 8)?));
    let (len, wire_len) = (order.long(body, 12)?, order.long(body, 16)?);
    let bytes = body[20..].get(..len as usize).ok_or("its packet is longer than it")?;
    Ok(Frame { bytes, wire_len, time, link_type })
}
