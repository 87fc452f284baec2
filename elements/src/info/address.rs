use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::net::{Ipv4Addr, Ipv6Addr};

use click::args::{FromArg, Prefix6, Raw, Scope};
use click::{Mac, Ports, Prefix, Setup, element, text, value};

use super::Info;

element! {
    /// Gives names to addresses, for the arguments of other elements in its compound and in those within it.
    ///
    /// After `AddressInfo(lan 10.0.0.1/24 02:00:00:00:00:01)`, `lan` is whichever kind of address an argument
    /// needs. `lan:ip`, `lan:ipnet`, `lan:ip6`, `lan:ip6net` and `lan:eth` choose one. `lan:bcast` is the last address
    /// of its IPv4 prefix, and `lan:gw` the first host's. The node's interfaces have such names without this element.
    pub static ADDRESS_INFO = "AddressInfo" for Info {
        inputs: Ports::NONE,
        outputs: Ports::NONE,
        traits: [DefinesNames],
        args: {
            /// Each is a name, and then IPv4 or IPv6 addresses or prefixes, or Ethernet addresses.
            rest definitions: Vec<Raw>;
        },
        new: |setup| definitions.iter().try_for_each(|Raw(text)| define(setup, text)).map(|()| Info),
    }
}

/// Reads a prefix. As in Click, a name that has both an address and a prefix stands for the address.
pub(crate) fn address_or_prefix(text: &str, scope: &Scope) -> Result<Prefix, String> {
    Ipv4Addr::from_arg(text, scope).map(Prefix::host).or_else(|_| Prefix::from_arg(text, scope))
}

fn define(setup: &mut Setup, definition: &str) -> Result<(), String> {
    match text::split_words(definition)[..] {
        [] => Ok(()),
        [name] => Err(format!("expected an address after '{name}'")),
        [name, ref addresses @ ..] => addresses.iter().try_for_each(|word| define_address(setup, name, word)),
    }
}

fn define_address(setup: &mut Setup, name: &str, word: &str) -> Result<(), String> {
    if let Some(address) = value::ethernet(word) {
        setup.define(name, "eth", Mac(address).to_string());
    } else if let Some(address) = value::ipv4(word) {
        setup.define(name, "ip", address.to_string());
    } else if let Some(prefix) = Prefix::parse(word) {
        // The number of a network is nobody's address.
        if prefix != prefix.network() || prefix.len == 32 {
            setup.define(name, "ip", prefix.address.to_string());
        }
        setup.define(name, "ipnet", prefix.to_string());
        setup.define(name, "bcast", prefix.last_address().to_string());
        setup.define(name, "gw", prefix.first_host().to_string());
    } else if let Ok(address) = word.parse::<Ipv6Addr>() {
        setup.define(name, "ip6", address.to_string());
    } else if let Some(prefix) = Prefix6::parse(word) {
        if prefix != prefix.network() || prefix.len == 128 {
            setup.define(name, "ip6", prefix.address.to_string());
        }
        setup.define(name, "ip6net", prefix.to_string());
    } else {
        return Err(format!("{name}: expected an IP address, a prefix or an Ethernet address, not '{word}'"));
    }
    Ok(())
}
