//! Types of argument that elements which write headers take.

use alloc::format;
use alloc::string::String;
use core::cell::Cell;
use core::fmt;
use core::net::Ipv4Addr;

use click::Context;
use click::args::{FromArg, Raw, Scope};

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

/// An address, or none for the packet's destination annotation.
#[derive(Clone, Copy)]
pub struct Destination<Address = Ipv4Addr>(pub Option<Address>);

impl<Address: FromArg> FromArg for Destination<Address> {
    fn from_arg(text: &str, scope: &Scope) -> Result<Self, String> {
        if text == "DST_ANNO" { Ok(Self(None)) } else { FromArg::from_arg(text, scope).map(Self) }
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Some(address) => address.fmt(formatter),
            None => formatter.write_str("DST_ANNO"),
        }
    }
}

/// The TYPE and CODE arguments, each a name or a number.
pub fn icmp_type_and_code(kind_text: &str, code_text: &str) -> Result<(u8, u8), String> {
    let kind = names::ICMP_TYPES.parse(kind_text);
    let kind = kind.ok_or_else(|| format!("TYPE: '{kind_text}' is not a type of ICMP message"))?;
    let code = names::icmp_codes(kind).parse(code_text);
    Ok((kind, code.ok_or_else(|| format!("CODE: '{code_text}' is not a code of {kind_text}"))?))
}

/// Where in a packet to write an address.
#[derive(Clone, Copy)]
pub enum Place {
    Source,
    Destination,
    Offset(usize),
}

impl FromArg for Place {
    fn from_arg(text: &str, scope: &Scope) -> Result<Self, String> {
        match &*text.to_ascii_lowercase() {
            "src" => Ok(Self::Source),
            "dst" => Ok(Self::Destination),
            _ => usize::from_arg(text, scope)
                .map(Self::Offset)
                .map_err(|_| format!("expected src, dst or an offset in bytes, not '{text}'")),
        }
    }
}

/// Sets the argument `keyword`, whose value is in `cell`, so that the `config` handler shows it as it was written.
pub fn rewrite<T: FromArg>(
    cx: &mut Context,
    keyword: &str,
    cell: &Cell<T>,
    Raw(text): Raw,
) -> Result<(), String> {
    cell.set(T::from_arg(&text, &cx.scope())?);
    cx.note_argument(keyword, &text);
    Ok(())
}
