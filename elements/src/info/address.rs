use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::net::Ipv4Addr;

use click::args::Raw;
use click::{Mac, Ports, Prefix, Setup, element, text, value};

use super::Info;

element! {
    /// Gives names to addresses, for the arguments of other elements in its compound and in those within it.
    ///
    /// After `AddressInfo(lan 10.0.0.1/24 02:00:00:00:00:01)`, `lan` is whichever kind of address an argument
    /// needs. `lan:ip`, `lan:ipnet`, `lan:bcast` and `lan:eth` choose one. The node's interfaces have such names
    /// without this element.
    pub static ADDRESS_INFO = "AddressInfo" for Info {
        inputs: Ports::NONE,
        outputs: Ports::NONE,
        traits: [DefinesNames],
        args: {
            /// Each is a name, and then IPv4 addresses, IPv4 prefixes or Ethernet addresses.
            rest definitions: Vec<Raw>;
        },
        new: |setup| definitions.iter().try_for_each(|Raw(text)| define(setup, text)).map(|()| Info),
    }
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
        setup.define(
            name,
            "bcast",
            Ipv4Addr::from_bits(prefix.address.to_bits() | !prefix.mask()).to_string(),
        );
    } else {
        return Err(format!(
            "{name}: expected an IPv4 address, a prefix or an Ethernet address, not '{word}'"
        ));
    }
    Ok(())
}
