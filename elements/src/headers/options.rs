//! IPv4 options (RFC 791).

use core::ops::Range;

use super::{Ipv4Header, View};

pub const END: u8 = 0;
pub const NO_OPERATION: u8 = 1;
pub const RECORD_ROUTE: u8 = 7;
pub const TIMESTAMP: u8 = 68;
pub const LOOSE_SOURCE_ROUTE: u8 = 131;
pub const STRICT_SOURCE_ROUTE: u8 = 137;
/// Set in the type of an option that every fragment carries.
pub const COPIED: u8 = 0x80;

/// Where the first option at or after `from` lies in `header`, padding aside. The error is the offset of a bad length.
pub fn next(header: &[u8], from: usize) -> Result<Option<Range<usize>>, usize> {
    let start = (from..header.len()).find(|&at| header[at] != NO_OPERATION);
    let Some(start) = start.filter(|&at| header[at] != END) else { return Ok(None) };
    let len = header.get(start + 1).map_or(0, |&len| usize::from(len));
    if len < 2 || start + len > header.len() { Err(start + 1) } else { Ok(Some(start..start + len)) }
}

/// The options of `header` up to the first malformed one, each with its type and length bytes.
pub fn iter(header: &[u8]) -> impl Iterator<Item = &[u8]> {
    let after = move |from| next(header, from).ok().flatten();
    core::iter::successors(after(Ipv4Header::LEN), move |option| after(option.end))
        .map(|option| &header[option])
}

pub struct SourceRoute<'a> {
    /// The type of the option: loose or strict.
    pub kind: u8,
    pub passed: &'a [[u8; 4]],
    pub is_finished: bool,
}

fn source_routes(header: &[u8]) -> impl Iterator<Item = &[u8]> {
    iter(header).filter(|option| matches!(option[0], LOOSE_SOURCE_ROUTE | STRICT_SOURCE_ROUTE))
}

/// The first source route whose pointer is possible.
pub fn source_route(header: &[u8]) -> Option<SourceRoute<'_>> {
    source_routes(header).find_map(|option| {
        let (&[kind, _, pointer], hops) = option.split_first_chunk()?;
        // The pointer is 4 at the first hop.
        let passed = hops.get(..usize::from(pointer).checked_sub(4)?)?;
        Some(SourceRoute { kind, passed: passed.as_chunks().0, is_finished: passed.len() == hops.len() })
    })
}

/// The last address of the first source route that has one.
pub fn route_end(header: &[u8]) -> Option<[u8; 4]> {
    source_routes(header).find_map(|option| option.get(3..)?.last_chunk().copied())
}
