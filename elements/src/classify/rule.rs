//! What every pattern language boils down to: tests of masked words, joined by logic.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::ops::{Not, RangeInclusive};

use click::Packet;

/// Where in a packet offsets count from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Layer {
    Data,
    Link,
    Network,
    Transport,
}

impl Layer {
    #[inline]
    pub fn of(self, packet: &Packet) -> &[u8] {
        match self {
            Self::Data => packet.data(),
            Self::Link => packet.mac(),
            Self::Network => packet.network(),
            Self::Transport => packet.transport(),
        }
    }
}

/// Asks whether some bits of a big-endian word lie in a range. It fails if the packet lacks any of those bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Test {
    pub layer: Layer,
    /// Tests of the same bytes have the same offset, so that what one has found can decide another.
    pub offset: u16,
    pub mask: u32,
    pub low: u32,
    /// How far the range goes past `low`. It may wrap, which is how "differs" is said.
    pub span: u32,
}

impl Test {
    #[inline]
    pub fn accepts(&self, word: u32) -> bool {
        (word & self.mask).wrapping_sub(self.low) <= self.span
    }

    /// How long the layer must be.
    pub fn end(&self) -> usize {
        usize::from(self.offset) + 4 - self.mask.trailing_zeros() as usize / 8
    }
}

#[derive(Clone, Debug)]
pub enum Condition {
    Test(Test),
    Not(Box<Condition>),
    All(Vec<Condition>),
    Any(Vec<Condition>),
    /// If the first holds then the second, and otherwise the third.
    Choice(Box<[Condition; 3]>),
}

impl Condition {
    pub const TRUE: Self = Self::All(Vec::new());
    pub const FALSE: Self = Self::Any(Vec::new());

    /// The masked bits of a word are in `range`, which wraps if it ends before it starts.
    pub fn within(layer: Layer, offset: u16, mask: u32, range: RangeInclusive<u32>) -> Self {
        let (low, high) = range.into_inner();
        let test = Test { layer, offset, mask, low, span: high.wrapping_sub(low) };
        match (mask, test.accepts(0)) {
            (0, true) => Self::TRUE,
            (0, false) => Self::FALSE,
            _ => Self::Test(test),
        }
    }

    /// The bytes from `offset` on have these values under these masks. They must end within 64 KB.
    pub fn bytes(layer: Layer, offset: usize, values_and_masks: impl Iterator<Item = (u8, u8)>) -> Self {
        // Words are aligned as an IP header is, so two bytes off in an Ethernet header.
        let padding = if layer == Layer::Link { (offset + 2) % 4 } else { offset % 4 };
        let padded: Vec<_> = core::iter::repeat_n((0, 0), padding).chain(values_and_masks).collect();
        let word = |(index, bytes): (usize, &[(u8, u8)])| {
            let (mut value, mut mask) = (0, 0);
            for (&(byte, byte_mask), shift) in bytes.iter().zip([24, 16, 8, 0]) {
                value |= u32::from(byte & byte_mask) << shift;
                mask |= u32::from(byte_mask) << shift;
            }
            match (offset + 4 * index).checked_sub(padding) {
                Some(start) => Self::within(layer, start as u16, mask, value..=value),
                None => Self::within(layer, 0, mask << 16, value << 16..=value << 16),
            }
        };
        Self::All(padded.chunks(4).enumerate().map(word).collect())
    }

    pub fn tests(&self) -> usize {
        match self {
            Self::Test(_) => 1,
            Self::Not(inner) => inner.tests(),
            Self::All(parts) | Self::Any(parts) => parts.iter().map(Self::tests).sum(),
            Self::Choice(parts) => parts.iter().map(Self::tests).sum(),
        }
    }

    pub fn negated_if(self, negated: bool) -> Self {
        if negated { !self } else { self }
    }
}

impl Not for Condition {
    type Output = Self;

    fn not(self) -> Self {
        Self::Not(Box::new(self))
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Action {
    Output(usize),
    Deny,
}

/// Of a list of rules, the first whose condition holds decides.
pub struct Rule {
    pub condition: Condition,
    pub action: Action,
}
