//! Reading and writing packets as files.

mod file;
mod from_pcap;
mod from_summary;
mod link_type;
mod pcap;
mod reader;
mod recorder;
mod replay;
mod summary;
mod to_pcap;
mod to_summary;

use click::Class;

pub(crate) use file::DumpFile;

pub(crate) static CLASSES: &[&Class] = &[
    &from_pcap::FROM_DUMP,
    &to_pcap::TO_DUMP,
    &from_summary::FROM_IP_SUMMARY_DUMP,
    &to_summary::TO_IP_SUMMARY_DUMP,
];
