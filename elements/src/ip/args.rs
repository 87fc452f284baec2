//! Types of argument that only IP elements take.

use alloc::format;
use alloc::string::String;
use core::fmt;

use click::args::{FromArg, Scope};
use click::{Annotations, Packet};

use crate::headers::names;
use crate::info::named_port;

/// The offset of an annotation of `LEN` bytes.
#[derive(Clone, Copy)]
pub struct Annotation<const LEN: usize>(pub usize);

impl<const LEN: usize> Annotation<LEN> {
    #[inline]
    pub fn set(self, packet: &mut Packet, value: [u8; LEN]) {
        packet.annotations_mut().bytes[self.0..self.0 + LEN].copy_from_slice(&value);
    }
}

impl<const LEN: usize> FromArg for Annotation<LEN> {
    fn from_arg(text: &str, scope: &Scope) -> Result<Self, String> {
        let last = Annotations::EMPTY.bytes.len() - LEN;
        let offset = match text {
            "DST_IP" if LEN == 4 => Some(Annotations::DST_IP),
            _ => usize::from_arg(text, scope).ok().filter(|&offset| offset <= last),
        };
        offset.map(Self).ok_or_else(|| format!("expected an annotation's offset, 0 to {last}, not '{text}'"))
    }
}

pub struct Protocol(pub u8);

impl FromArg for Protocol {
    fn from_arg(text: &str, _: &Scope) -> Result<Self, String> {
        let number = names::PROTOCOLS.parse(&text.to_ascii_lowercase());
        number.map(Self).ok_or_else(|| format!("expected an IP protocol, by name or up to 255, not '{text}'"))
    }
}

#[derive(Clone, Copy)]
pub struct UdpPort(pub u16);

impl FromArg for UdpPort {
    fn from_arg(text: &str, scope: &Scope) -> Result<Self, String> {
        let number = u16::from_arg(text, scope).ok().or_else(|| named_port(text, "udp", scope));
        number.map(Self).ok_or_else(|| format!("expected a UDP port, by name or up to 65535, not '{text}'"))
    }
}

impl fmt::Display for UdpPort {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}
