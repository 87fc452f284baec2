//! The ANNO argument.

use alloc::format;
use alloc::string::String;

use click::args::{FromArg, Scope};
use click::{Annotations, Packet};

/// The offset of an annotation of `LEN` bytes.
#[derive(Clone, Copy, PartialEq)]
pub struct Annotation<const LEN: usize>(u8);

impl Annotation<1> {
    pub const PAINT: Self = Self(Annotations::PAINT as u8);
}

impl Annotation<4> {
    pub const DST_IP: Self = Self(Annotations::DST_IP as u8);
}

impl<const LEN: usize> Annotation<LEN> {
    const LAST: usize = Annotations::EMPTY.bytes.len() - LEN;

    /// The bound changes nothing, but lets the compiler take the index check out of a loop over packets.
    #[inline]
    fn offset(self) -> usize {
        usize::from(self.0).min(Self::LAST)
    }

    #[inline]
    pub fn of(self, packet: &Packet) -> [u8; LEN] {
        core::array::from_fn(|index| packet.annotations().bytes[self.offset() + index])
    }

    #[inline]
    pub fn set(self, packet: &mut Packet, value: [u8; LEN]) {
        packet.annotations_mut().bytes[self.offset()..][..LEN].copy_from_slice(&value);
    }
}

impl<const LEN: usize> FromArg for Annotation<LEN> {
    fn from_arg(text: &str, scope: &Scope) -> Result<Self, String> {
        let offset = match (text, LEN) {
            ("DST_IP", 4) => Some(Annotations::DST_IP),
            ("PAINT", 1) => Some(Annotations::PAINT),
            ("ICMP_PARAMPROB", 1) => Some(Annotations::ICMP_PARAMPROB),
            ("FIX_IP_SRC", 1) => Some(Annotations::FIX_IP_SRC),
            _ => usize::from_arg(text, scope).ok().filter(|&offset| offset <= Self::LAST),
        };
        let expected =
            || format!("expected a {LEN}-byte annotation, by name or 0 to {}, not '{text}'", Self::LAST);
        offset.map(|offset| Self(offset as u8)).ok_or_else(expected)
    }
}
