//! Reading and writing packets as files.

mod from_summary;
mod reader;
mod recorder;
mod replay;
mod summary;
mod to_summary;

use click::Class;

pub(crate) static CLASSES: &[&Class] =
    &[&from_summary::FROM_IP_SUMMARY_DUMP, &to_summary::TO_IP_SUMMARY_DUMP];
