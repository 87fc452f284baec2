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

/// Common entries of IANA's registry, since a guest has no /etc/services.
const WELL_KNOWN: &str = "
    echo=7 discard=9 daytime=13 chargen=19 ftp-data=20 ftp=21 ssh=22 telnet=23 smtp=25 time=37 whois=43
    tacacs=49 domain=53 dns=53 bootps=67 bootpc=68 tftp=69 gopher=70 finger=79 www=80 http=80
    kerberos=88 pop3=110 sunrpc=111 auth=113 nntp=119 ntp=123 netbios-ns=137 netbios-dgm=138
    netbios-ssn=139 imap=143 imap2=143 snmp=161 snmp-trap=162 xdmcp=177 bgp=179 irc=194 imap3=220
    ldap=389 https=443 microsoft-ds=445 submissions=465 isakmp=500 login=513 shell=514 syslog=514
    printer=515 rip=520 route=520 dhcpv6-client=546 dhcpv6-server=547 rtsp=554 nntps=563 submission=587
    ipp=631 ldaps=636 domain-s=853 rsync=873 ftps=990 imaps=993 pop3s=995 socks=1080 openvpn=1194
    l2tp=1701 radius=1812 radius-acct=1813 nfs=2049 mysql=3306 ipsec-nat-t=4500 sip=5060 mdns=5353
    postgresql=5432 x11=6000 http-alt=8080";

fn well_known_port(name: &str) -> Option<u16> {
    WELL_KNOWN.split_whitespace().find_map(|entry| entry.strip_prefix(name)?.strip_prefix('=')?.parse().ok())
}
