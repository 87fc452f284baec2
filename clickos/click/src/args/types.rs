//! The types that arguments and handler values can have.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::net::Ipv4Addr;

use super::{Prefix6, Scope};
use crate::{IpPrefix, Mac, Nanos, Prefix, text, value};

/// A value that can be read from an argument or from the text written to a handler.
pub trait FromArg: Sized {
    /// The error says what was expected and what was found.
    fn from_arg(text: &str, scope: &Scope) -> Result<Self, String>;
}

fn expect<T>(parsed: Option<T>, expected: &str, text: &str) -> Result<T, String> {
    parsed.ok_or_else(|| format!("expected {expected}, not '{text}'"))
}

/// For a handler that takes no value.
impl FromArg for () {
    fn from_arg(_: &str, _: &Scope) -> Result<Self, String> {
        Ok(())
    }
}

impl FromArg for bool {
    fn from_arg(text: &str, _: &Scope) -> Result<Self, String> {
        expect(value::boolean(text), "true or false", text)
    }
}

macro_rules! integer_args {
    ($($type:ty),*) => {$(
        impl FromArg for $type {
            fn from_arg(text: &str, _: &Scope) -> Result<Self, String> {
                let number = expect(value::integer(text), "an integer", text)?;
                Self::try_from(number).map_err(|_| format!("{text} is not between {} and {}", Self::MIN, Self::MAX))
            }
        }
    )*};
}

integer_args!(u8, u16, u32, u64, usize, i32, i64);

impl FromArg for f64 {
    fn from_arg(text: &str, _: &Scope) -> Result<Self, String> {
        expect(value::real(text), "a number", text)
    }
}

/// The argument as written, quotes and all.
#[derive(Clone, Debug, Default)]
pub struct Raw(pub String);

impl FromArg for Raw {
    fn from_arg(text: &str, _: &Scope) -> Result<Self, String> {
        Ok(Self(text.into()))
    }
}

/// A string with its quotes and escapes resolved, which need not be text.
#[derive(Clone, Debug, Default)]
pub struct Bytes(pub Vec<u8>);

impl FromArg for Bytes {
    fn from_arg(text: &str, _: &Scope) -> Result<Self, String> {
        let is_one_string = text::first_word(text).1.is_empty();
        expect(is_one_string.then(|| Self(text::unquote(text))), "one string (quote any spaces)", text)
    }
}

impl FromArg for String {
    fn from_arg(text: &str, scope: &Scope) -> Result<Self, String> {
        Ok(String::from_utf8_lossy(&Bytes::from_arg(text, scope)?.0).into_owned())
    }
}

/// A length of time. A bare number is seconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Interval(pub Nanos);

impl FromArg for Interval {
    fn from_arg(text: &str, _: &Scope) -> Result<Self, String> {
        expect(value::duration(text).map(Self), "a time such as 10ms", text)
    }
}

/// Bits per second. A bare number is bytes per second, as in Click.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bandwidth(pub u64);

impl FromArg for Bandwidth {
    fn from_arg(text: &str, _: &Scope) -> Result<Self, String> {
        expect(value::bandwidth(text).map(Self), "a bandwidth such as 10Mbps", text)
    }
}

impl FromArg for Ipv4Addr {
    fn from_arg(text: &str, scope: &Scope) -> Result<Self, String> {
        let kind = match text.split_once(':') {
            Some((_, kind @ ("bcast" | "gw"))) => kind,
            _ => "ip",
        };
        let named = || value::ipv4(&scope.lookup(text, kind)?);
        expect(value::ipv4(text).or_else(named), "an IP address, or the name of one", text)
    }
}

/// `ADDRESS/LENGTH`, `ADDRESS/MASK`, a lone address, or a name in the place of an address or of the whole.
impl FromArg for Prefix {
    fn from_arg(text: &str, scope: &Scope) -> Result<Self, String> {
        let named = || match text.rsplit_once('/') {
            Some((name, mask)) => Prefix::parse(&format!("{}/{mask}", Ipv4Addr::from_arg(name, scope).ok()?)),
            None => match scope.lookup(text, "ipnet") {
                Some(network) => Prefix::parse(&network),
                None => Ipv4Addr::from_arg(text, scope).ok().map(Prefix::host),
            },
        };
        expect(Prefix::parse(text).or_else(named), "an IP prefix, or the name of one", text)
    }
}

impl FromArg for IpPrefix {
    fn from_arg(text: &str, scope: &Scope) -> Result<Self, String> {
        Prefix6::from_arg(text, scope)
            .map(Self::from)
            .or_else(|_| Prefix::from_arg(text, scope).map(Self::from))
    }
}

impl FromArg for Mac {
    fn from_arg(text: &str, scope: &Scope) -> Result<Self, String> {
        let named = || value::ethernet(&scope.lookup(text, "eth")?);
        expect(
            value::ethernet(text).or_else(named).map(Self),
            "an Ethernet address, or the name of one",
            text,
        )
    }
}

/// One of the node's interfaces, by name (`eth0`) or, as in ClickOS, by number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Device(pub usize);

impl FromArg for Device {
    fn from_arg(text: &str, scope: &Scope) -> Result<Self, String> {
        let name = String::from_arg(text, scope)?;
        let interfaces = &scope.node.interfaces;
        let numbered = || name.parse().ok().filter(|&number| number < interfaces.len());
        scope.device(&name).or_else(numbered).map(Self).ok_or_else(|| match &interfaces[..] {
            [] => format!("no interface '{name}': the node has no links"),
            [only] => format!("no interface '{name}': the node has only {}", only.name),
            [first, .., last] => {
                format!("no interface '{name}': the node has {} to {}", first.name, last.name)
            }
        })
    }
}

/// Another element of the router, by name. [`Context::element`](crate::Context::element) gives the element itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ElementId(pub(crate) usize);

impl FromArg for ElementId {
    fn from_arg(text: &str, scope: &Scope) -> Result<Self, String> {
        scope.find_element(&String::from_arg(text, scope)?).map(Self)
    }
}

impl<T: FromArg> FromArg for Option<T> {
    fn from_arg(text: &str, scope: &Scope) -> Result<Self, String> {
        T::from_arg(text, scope).map(Some)
    }
}

/// Values separated by spaces.
impl<T: FromArg> FromArg for Vec<T> {
    fn from_arg(text: &str, scope: &Scope) -> Result<Self, String> {
        text::split_words(text).into_iter().map(|word| T::from_arg(word, scope)).collect()
    }
}
