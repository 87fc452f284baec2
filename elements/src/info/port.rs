use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

use click::args::{Raw, Scope};
use click::{Ports, Setup, element, text};

use super::Info;

element! {
    /// Gives names to TCP and UDP ports, for the arguments of other elements in its compound and in those within
    /// it. Common names such as `ssh`, `www` and `domain` are known without it.
    pub static PORT_INFO = "PortInfo" for Info {
        inputs: Ports::NONE,
        outputs: Ports::NONE,
        traits: [DefinesNames],
        args: {
            /// Each is like a line of /etc/services: `NAME PORT[/tcp|/udp] [ALIAS...] [# COMMENT]`.
            rest definitions: Vec<Raw>;
        },
        new: |setup| definitions.iter().try_for_each(|Raw(text)| define(setup, text)).map(|()| Info),
    }
}

fn define(setup: &mut Setup, definition: &str) -> Result<(), String> {
    let words = text::split_words(definition.split('#').next().unwrap_or_default());
    let (name, port, aliases) = match &words[..] {
        [] => return Ok(()),
        [name] => return Err(format!("expected a port after '{name}'")),
        [name, port, aliases @ ..] => (name, *port, aliases),
    };
    let (number, kinds) = match port.split_once('/') {
        None => (port, &["tcp", "udp"][..]),
        Some((number, "tcp")) => (number, &["tcp"][..]),
        Some((number, "udp")) => (number, &["udp"][..]),
        Some((_, other)) => return Err(format!("{name}: expected the protocol tcp or udp, not '{other}'")),
    };
    let number: u16 = setup.parse(number).map_err(|problem| format!("{name}: {problem}"))?;
    for name in aliases.iter().chain([name]) {
        kinds.iter().for_each(|kind| setup.define(name, kind, number.to_string()));
    }
    Ok(())
}

/// The port called `name`. `kind` is `tcp` or `udp`.
pub(crate) fn named_port(name: &str, kind: &str, scope: &Scope) -> Option<u16> {
    scope.lookup(name, kind).and_then(|number| number.parse().ok()).or_else(|| well_known_port(name))
}

fn well_known_port(name: &str) -> Option<u16> {
    Some(match name {
        "echo" => 7,
        "discard" => 9,
        "daytime" => 13,
        "chargen" => 19,
        "ftp-data" => 20,
        "ftp" => 21,
        "ssh" => 22,
        "telnet" => 23,
        "smtp" => 25,
        "domain" | "dns" => 53,
        "bootps" => 67,
        "bootpc" => 68,
        "tftp" => 69,
        "finger" => 79,
        "www" | "http" => 80,
        "pop3" => 110,
        "sunrpc" => 111,
        "auth" => 113,
        "nntp" => 119,
        "ntp" => 123,
        "netbios-ns" => 137,
        "netbios-dgm" => 138,
        "netbios-ssn" => 139,
        "imap" => 143,
        "snmp" => 161,
        "snmp-trap" => 162,
        "bgp" => 179,
        "irc" => 194,
        "imap3" => 220,
        "https" => 443,
        "rip" | "route" => 520,
        "imaps" => 993,
        "pop3s" => 995,
        _ => return None,
    })
}
