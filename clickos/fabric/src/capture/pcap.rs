//! The format; see pcap-savefile(5).

use click::{Nanos, SECOND};

const NANOSECOND_MAGIC: u32 = 0xa1b2_3c4d;
/// 2.4, as two halves.
const VERSION: u32 = 2 | 4 << 16;
const SNAP_LENGTH: u32 = 65_535;
const ETHERNET: u32 = 1;
const RECORD_HEADER: usize = 16;

pub fn file_header() -> Vec<u8> {
    [NANOSECOND_MAGIC, VERSION, 0, 0, SNAP_LENGTH, ETHERNET].map(u32::to_le_bytes).concat()
}

pub fn add_record(records: &mut Vec<u8>, stamp: Nanos, frame: &[u8]) {
    let header = [(stamp / SECOND) as u32, (stamp % SECOND) as u32, frame.len() as u32, frame.len() as u32];
    records.extend_from_slice(header.map(u32::to_le_bytes).as_flattened());
    records.extend_from_slice(frame);
}

/// How many of the records are whole, and how many bytes those take.
pub fn whole_records(records: &[u8]) -> (u64, usize) {
    let (mut count, mut rest) = (0, records);
    while let Some((&[.., a, b, c, d], after)) = rest.split_first_chunk::<RECORD_HEADER>()
        && let Some(next) = after.get(u32::from_le_bytes([a, b, c, d]) as usize..)
    {
        (count, rest) = (count + 1, next);
    }
    (count, records.len() - rest.len())
}
