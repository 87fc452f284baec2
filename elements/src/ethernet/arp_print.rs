use alloc::format;
use alloc::string::String;
use core::net::Ipv4Addr;

use click::{Context, Element, Mac, Packet, Ports, Verdict, element};

use crate::headers::{ArpMessage, EthernetHeader, View};
use crate::ip::printer::Printer;

element! {
    /// Logs a line about each ARP message for IPv4, in the manner of tcpdump.
    ///
    /// The message must be marked as the network header, as it is by ARPQuerier, ARPResponder and `MarkIPHeader(14)`.
    pub static ARP_PRINT = "ARPPrint" for ArpPrint {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        args: {
            /// Text to begin each line with.
            optional label: String = String::new();
            /// Show the timestamp annotation.
            keyword timestamp: bool = true;
            /// Show the frame's Ethernet addresses.
            keyword ether: bool = false;
            /// If false, nothing is logged.
            keyword active: bool = true;
            /// A file to write to in place of the log; `-` is standard output.
            keyword outfile: Option<String> = None;
        },
        new: |setup| Ok(ArpPrint {
            printer: Printer::new(setup, label, timestamp, active, outfile),
            shows_frame: ether,
        }),
        handlers: {
            /// The ACTIVE argument.
            cell active: |print| &print.printer.active;
        },
    }
}

// RFC 903 and RFC 2390.
const REVERSE_REQUEST: u16 = 3;
const REVERSE_REPLY: u16 = 4;
const INVERSE_REQUEST: u16 = 8;
const INVERSE_REPLY: u16 = 9;

/// The type of IPv4 with trailers (RFC 893).
const TRAILER: u16 = 0x1000;

struct ArpPrint {
    printer: Printer,
    shows_frame: bool,
}

fn is_for_ipv4(arp: &ArpMessage) -> bool {
    matches!(arp.protocol.get(), EthernetHeader::IPV4 | TRAILER)
        && (arp.hardware_len, arp.protocol_len) == (6, 4)
}

fn summary(arp: &ArpMessage) -> String {
    let (sender_mac, target_mac) = (Mac(arp.sender_mac), Mac(arp.target_mac));
    let (sender_ip, target_ip) = (Ipv4Addr::from(arp.sender_ip), Ipv4Addr::from(arp.target_ip));
    let text = match arp.operation.get() {
        ArpMessage::REQUEST if target_mac == Mac::default() => {
            format!("arp who-has {target_ip} tell {sender_ip}")
        }
        ArpMessage::REQUEST => format!("arp who-has {target_ip} ({target_mac}) tell {sender_ip}"),
        ArpMessage::REPLY => format!("arp reply {sender_ip} is-at {sender_mac}"),
        REVERSE_REQUEST => format!("rarp who-is {target_mac} tell {sender_mac}"),
        REVERSE_REPLY => format!("rarp reply {target_mac} at {target_ip}"),
        INVERSE_REQUEST => format!("invarp who-is {target_mac} tell {sender_mac}"),
        INVERSE_REPLY => format!("invarp reply {target_mac} at {target_ip}"),
        other => format!("arp-#{other}"),
    };
    let text = if arp.protocol == TRAILER { format!("trailer-{text}") } else { text };
    if arp.hardware == ArpMessage::ETHERNET { text } else { format!("{text}hardware #{}", arp.hardware) }
}

impl Element for ArpPrint {
    fn initialize(&self, cx: &mut Context) -> Result<(), String> {
        self.printer.open(cx)
    }

    fn finish(&self, cx: &mut Context) {
        self.printer.close(cx);
    }

    fn process(&self, cx: &mut Context, packet: &mut Packet) -> Verdict {
        let Some(mut line) = self.printer.begin(packet) else { return Verdict::PASS };
        let frame = EthernetHeader::view(packet.mac()).or(EthernetHeader::view(packet.data()));
        if let Some(frame) = frame.filter(|_| self.shows_frame) {
            line += &format!("{} > {}: ", Mac(frame.source), Mac(frame.destination));
        }
        let message = packet.network();
        match ArpMessage::view(message) {
            None => self.printer.print(cx, &format!("{line}truncated-arp ({})", message.len())),
            Some(arp) if is_for_ipv4(arp) => self.printer.print(cx, &(line + &summary(arp))),
            Some(_) => {}
        }
        Verdict::PASS
    }
}
