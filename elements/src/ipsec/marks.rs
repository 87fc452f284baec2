//! How a packet carries its tunnel from the route table to the elements after it.
//!
//! Annotation bytes 32 to 35 hold the SPI, and 36 to 39 say which table knows it. That is a hash of the table's name
//! and not its place in the router, so that it still holds for a packet that waits in a queue over a hot swap.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::cell::Ref;

use click::args::ElementId;
use click::{Context, Packet, Setup, derive_seed};

use super::association::Association;
use super::lookup::{RADIX_IPSEC_LOOKUP, TunnelTable};

const SPI: usize = 32;
const TABLE: usize = 36;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct TableMark([u8; 4]);

impl TableMark {
    fn of(name: &str) -> Self {
        Self((derive_seed(0, name) as u32).to_le_bytes())
    }

    /// The mark of the table that is being configured.
    pub fn own(setup: &Setup) -> Result<Self, String> {
        let mark = Self::of(setup.name());
        let mut names = setup.elements_of(RADIX_IPSEC_LOOKUP.name).map(|(_, name)| name);
        match names.find(|&name| name != setup.name() && Self::of(name) == mark) {
            Some(other) => Err(format!("its name has the same hash as '{other}'; rename one of them")),
            None => Ok(mark),
        }
    }

    /// An `spi` of 0 stands for no tunnel.
    #[inline]
    pub fn put(self, packet: &mut Packet, spi: u32) {
        let bytes = &mut packet.annotations_mut().bytes;
        bytes[SPI..][..4].copy_from_slice(&spi.to_le_bytes());
        bytes[TABLE..][..4].copy_from_slice(&if spi == 0 { [0; 4] } else { self.0 });
    }
}

/// The router's RadixIPsecLookup elements.
pub struct Tables(Vec<(TableMark, ElementId)>);

impl Tables {
    pub fn new(setup: &Setup) -> Self {
        Self(setup.elements_of(RADIX_IPSEC_LOOKUP.name).map(|(id, name)| (TableMark::of(name), id)).collect())
    }

    pub fn association<'a>(&self, cx: &Context<'a>, packet: &Packet) -> Option<Ref<'a, Association>> {
        let word = |at: usize| core::array::from_fn(|index| packet.annotations().bytes[at + index]);
        let &(_, id) = self.0.iter().find(|(mark, _)| mark.0 == word(TABLE))?;
        cx.element::<TunnelTable>(id)?.association(u32::from_le_bytes(word(SPI)))
    }
}
