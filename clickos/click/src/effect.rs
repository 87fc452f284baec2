//! What elements do to the usual frame, in a form that lets a whole row of them be done in one pass.

use crate::Mac;

/// What the elements so far ask of the usual frame, and have done to it.
///
/// The usual frame has just come from a device, and is addressed to one station. It carries IPv4 with a sound header
/// and no options, and at least eight bytes after that. See [`Element::fuse`](crate::Element::fuse).
#[derive(Clone, Copy, Debug)]
pub struct Effect {
    /// It must be addressed to this station.
    pub station: Option<Mac>,
    /// Its IP packet must be no longer than this.
    pub mtu: usize,
    /// Its Ethernet header has been stripped.
    pub is_stripped: bool,
    /// CheckIPHeader has marked its IP header, removed any padding and set the destination annotation.
    pub is_checked: bool,
    /// A route table has set the destination annotation since.
    pub is_routed: bool,
    /// Its time to live must be above 1, and has been decremented.
    pub is_aged: bool,
    /// The paint annotation.
    pub paint: u8,
}

impl Effect {
    pub const NONE: Self = Self {
        station: None,
        mtu: usize::MAX,
        is_stripped: false,
        is_checked: false,
        is_routed: false,
        is_aged: false,
        paint: 0,
    };

    /// Where the IP header starts in the packet's data.
    pub fn ip_offset(&self) -> usize {
        if self.is_stripped { 0 } else { 14 }
    }
}
