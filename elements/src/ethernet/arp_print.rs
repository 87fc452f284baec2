use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use core::net::Ipv4Addr;

use click::{Mac, Packet, Ports, element};

use crate::headers::{ArpMessage, EthernetHeader, View};
use crate::ip::printer::{Describe, Printer};

element! {
    /// Logs a line about each ARP message for IPv4, in the manner of tcpdump.
    ///
    /// The message must be marked as the network header, as it is by ARPQuerier, ARPResponder and `MarkIPHeader(14)`.
    pub static ARP_PRINT = "ARPPrint" for Printer {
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
        new: |setup| {
            let format = ArpPrint { shows_frame: ether };
            Ok(Printer::new(setup, label, timestamp, active, outfile, Box::new(format)))
        },
        handlers: {
            /// The ACTIVE argument.
            cell active: |printer| &printer.active;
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

impl Describe for ArpPrint {
    fn describe(&self, packet: &Packet, mut line: String, print: &mut dyn FnMut(&str)) {
        let frame = EthernetHeader::view(packet.mac()).or(EthernetHeader::view(packet.data()));
        if let Some(frame) = frame.filter(|_| self.shows_frame) {
            line += &format!("{} > {}: ", Mac(frame.source), Mac(frame.destination));
        }
        let message = packet.network();
        match ArpMessage::view(message) {
            None => print(&format!("{line}truncated-arp ({})", message.len())),
            Some(arp) if is_for_ipv4(arp) => print(&(line + &summary(arp))),
            Some(_) => {}
        }
    }
}
