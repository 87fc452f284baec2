use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;

use click::args::{FromArg, Scope};
use click::{Annotations, Packet, Ports, element, value};

use super::printer::{Describe, Printer};
use super::summary::summary;
use crate::headers::{Ipv4Header, TcpHeader, UdpHeader, View};
use crate::support::trace::AGGREGATE;

element! {
    /// Logs a line about each IP packet, in the manner of tcpdump. The IP header must be marked.
    pub static IP_PRINT = "IPPrint" for Printer {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        args: {
            /// Text to begin each line with.
            optional label: String = String::new();
            /// `HEX` or `ASCII` to show the packet's bytes too.
            keyword contents: Format = Format::None;
            /// As CONTENTS, but only the bytes after the IP header and any TCP or UDP header.
            keyword payload: Format = Format::None;
            /// The most bytes to show, or -1 for all.
            keyword maxlength: i32 = 1500;
            /// An old name for MAXLENGTH.
            keyword nbytes: Option<i32> = None;
            /// Show the IP identification.
            keyword id: bool = false;
            /// Show the time to live.
            keyword ttl: bool = false;
            /// Show the type of service.
            keyword tos: bool = false;
            /// Show the IP length.
            keyword length: bool = false;
            /// Show the timestamp annotation.
            keyword timestamp: bool = true;
            /// Show the aggregate annotation.
            keyword aggregate: bool = false;
            /// Show the paint annotation.
            keyword paint: bool = false;
            /// If false, an ICMP echo's numbers are read least significant byte first.
            keyword swap: bool = true;
            /// If false, nothing is logged.
            keyword active: bool = true;
            /// A file to write to in place of the log; `-` is standard output.
            keyword outfile: Option<String> = None;
        },
        new: |setup| {
            let format = IpPrint {
                dump: Dump::new(contents, payload, nbytes.unwrap_or(maxlength))?,
                fields: Fields { id, ttl, tos, length, aggregate, paint },
                network_order: swap,
            };
            Ok(Printer::new(setup, label, timestamp, active, outfile, Box::new(format)))
        },
        handlers: {
            /// The ACTIVE argument.
            cell active: |printer| &printer.active;
        },
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Format {
    None,
    Hex,
    Ascii,
}

impl FromArg for Format {
    fn from_arg(text: &str, _: &Scope) -> Result<Self, String> {
        match (&*text.to_ascii_uppercase(), value::boolean(text)) {
            ("NONE", _) | (_, Some(false)) => Ok(Self::None),
            ("HEX", _) | (_, Some(true)) => Ok(Self::Hex),
            ("ASCII", _) => Ok(Self::Ascii),
            _ => Err(format!("expected NONE, HEX or ASCII, not '{text}'")),
        }
    }
}

struct Dump {
    format: Format,
    payload_only: bool,
    limit: usize,
}

impl Dump {
    fn new(contents: Format, payload: Format, limit: i32) -> Result<Self, String> {
        let limit = limit.try_into().unwrap_or(usize::MAX);
        match (contents, payload) {
            (format, Format::None) => Ok(Self { format, payload_only: false, limit }),
            (Format::None, format) => Ok(Self { format, payload_only: true, limit }),
            _ => Err("CONTENTS and PAYLOAD cannot both be given".into()),
        }
    }

    fn print(&self, packet: &Packet, ip: &Ipv4Header, print: &mut dyn FnMut(&str)) {
        let (group_len, show): (_, fn(&u8) -> String) = match self.format {
            Format::None => return,
            Format::Hex => (4, |byte| format!("{byte:02x}")),
            Format::Ascii => (8, |&byte| if matches!(byte, b' '..=b'~') { byte.into() } else { '.' }.into()),
        };
        let bytes = if self.payload_only { payload(packet.transport(), ip) } else { packet.data() };
        for row in bytes[..bytes.len().min(self.limit)].chunks(6 * group_len) {
            let mut line = String::from(" ");
            for group in row.chunks(group_len) {
                line.push(' ');
                line.extend(group.iter().map(show));
            }
            print(&line);
        }
    }
}

fn payload<'a>(transport: &'a [u8], ip: &Ipv4Header) -> &'a [u8] {
    let header_len = match ip.protocol {
        _ if ip.fragment_offset() != 0 => 0,
        Ipv4Header::TCP => TcpHeader::view(transport).map_or(TcpHeader::LEN, TcpHeader::header_len),
        Ipv4Header::UDP => UdpHeader::LEN,
        _ => 0,
    };
    transport.get(header_len..).unwrap_or_default()
}

struct Fields {
    id: bool,
    ttl: bool,
    tos: bool,
    length: bool,
    aggregate: bool,
    paint: bool,
}

impl Fields {
    fn annotations(&self, packet: &Packet) -> String {
        let (aggregate, paint) = (AGGREGATE.of(packet), packet.annotations().bytes[Annotations::PAINT]);
        match (self.aggregate, self.paint) {
            (true, true) => format!("#{aggregate}.{paint}: "),
            (true, false) => format!("#{aggregate}: "),
            (false, true) => format!("paint {paint}: "),
            (false, false) => String::new(),
        }
    }

    fn header(&self, ip: &Ipv4Header) -> String {
        let fields = [
            (self.id, "id", ip.id.get()),
            (self.ttl, "ttl", ip.ttl.into()),
            (self.tos, "tos", ip.tos.into()),
            (self.length, "length", ip.total_len.get()),
        ];
        fields
            .iter()
            .filter(|(shown, ..)| *shown)
            .map(|(_, name, value)| format!("{name} {value} "))
            .collect()
    }
}

struct IpPrint {
    dump: Dump,
    fields: Fields,
    network_order: bool,
}

impl Describe for IpPrint {
    fn describe(&self, packet: &Packet, start: String, print: &mut dyn FnMut(&str)) {
        let start = start + &self.fields.annotations(packet);
        let Some(ip) = Ipv4Header::view(packet.network()) else { return print(&(start + "truncated-ip")) };
        print(&(start + &self.fields.header(ip) + &summary(packet, ip, self.network_order)));
        self.dump.print(packet, ip, print);
    }
}
