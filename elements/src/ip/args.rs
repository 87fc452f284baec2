//! Types of argument that only IP elements take.

use alloc::format;
use alloc::string::String;
use core::fmt;

use click::args::{FromArg, Scope};

use crate::headers::names;
use crate::info::named_port;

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
