//! Tag control information, and the arguments that give it.

use alloc::format;
use alloc::string::{String, ToString};
use core::fmt;

use click::Packet;
use click::args::{FromArg, Scope};

const ID_MASK: u16 = 0x0fff;
const PRIORITY_SHIFT: u16 = 13;

/// A number from 0 to `MOST`.
pub struct UpTo<const MOST: u16>(u16);

pub type Id = UpTo<ID_MASK>;
pub type Priority = UpTo<7>;

impl<const MOST: u16> FromArg for UpTo<MOST> {
    fn from_arg(text: &str, scope: &Scope) -> Result<Self, String> {
        let number = u16::from_arg(text, scope).ok().filter(|&number| number <= MOST);
        number.map(Self).ok_or_else(|| format!("expected a number between 0 and {MOST}, not '{text}'"))
    }
}

/// The VLAN whose frames have no tag, if there is one.
#[derive(Clone, Copy)]
pub struct Native(pub Option<u16>);

impl FromArg for Native {
    fn from_arg(text: &str, scope: &Scope) -> Result<Self, String> {
        let is_none = i32::from_arg(text, scope)? < 0;
        Ok(Self(if is_none { None } else { Some(Id::from_arg(text, scope)?.0) }))
    }
}

impl fmt::Display for Native {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.map_or(-1, i32::from).fmt(formatter)
    }
}

/// A fixed value, or none for each packet's annotation.
#[derive(Clone, Copy)]
pub struct Tci(pub Option<u16>);

impl Tci {
    /// As in Click, the whole goes before the ID, and the priority's bits are added to either.
    pub fn new(whole: Option<Self>, id: Option<Id>, priority: Option<Priority>) -> Self {
        let base = whole.map_or(Some(id.map_or(0, |id| id.0)), |whole| whole.0);
        Self(base.map(|base| base | priority.map_or(0, |priority| priority.0 << PRIORITY_SHIFT)))
    }

    pub fn with_id(self, UpTo(id): Id) -> Self {
        Self(Some(self.0.unwrap_or(0) & !ID_MASK | id))
    }

    pub fn with_priority(self, UpTo(priority): Priority) -> Self {
        Self(self.0.map(|tci| tci & !(7 << PRIORITY_SHIFT) | priority << PRIORITY_SHIFT))
    }

    pub fn id(self) -> String {
        self.0.map_or(String::new(), |tci| (tci & ID_MASK).to_string())
    }

    pub fn priority(self) -> String {
        self.0.map_or(String::new(), |tci| (tci >> PRIORITY_SHIFT).to_string())
    }

    /// What the tag of `packet` is to say. None if it needs no tag.
    #[inline]
    pub fn of(self, packet: &Packet, native: Native) -> Option<u16> {
        let tci = self.0.unwrap_or(super::annotation(packet));
        (native.0 != Some(tci & ID_MASK)).then_some(tci)
    }
}

impl FromArg for Tci {
    fn from_arg(text: &str, scope: &Scope) -> Result<Self, String> {
        if text == "ANNO" { Ok(Self(None)) } else { FromArg::from_arg(text, scope).map(Self) }
    }
}

impl fmt::Display for Tci {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Some(tci) => tci.fmt(formatter),
            None => formatter.write_str("ANNO"),
        }
    }
}
