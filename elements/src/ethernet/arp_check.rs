use click::{Context, Element, Packet, Ports, Verdict, element};

use crate::headers::{ArpMessage, EthernetHeader};
use crate::ip::BAD_HEADER;
use crate::ip::faults::{Catalogue, Faults};

element! {
    /// Checks the lengths in ARP messages, and marks each message as the network header.
    ///
    /// A bad packet goes to output 1, or is dropped; the first is logged.
    pub static CHECK_ARP_HEADER = "CheckARPHeader" for CheckArpHeader {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC.with_rejects(),
        args: {
            /// Where the message starts, in bytes.
            optional offset: usize = 0;
            /// If true, every bad packet is logged.
            keyword verbose: bool = false;
            /// Has no effect: `drop_details` is always there.
            keyword _details: bool = false;
        },
        new: |setup| Ok(CheckArpHeader { offset, faults: Faults::new(setup, &CATALOGUE, verbose) }),
        handlers: {
            /// How many packets were bad.
            read drops: |check, _| check.faults.total();
            /// How many had each fault.
            read drop_details: |check, _| check.faults.details();
        },
    }
}

/// In the order of `CATALOGUE`.
enum Fault {
    Tiny,
    Length,
    Hardware,
    Protocol,
}

static CATALOGUE: Catalogue = Catalogue {
    heading: |_| "ARP".into(),
    faults: &[
        ("tiny packet", BAD_HEADER),
        ("too small for addresses", BAD_HEADER),
        ("bad hardware type/length", BAD_HEADER),
        ("bad protocol type/length", BAD_HEADER),
    ],
};

/// The part of a message before its four addresses, in bytes.
const FIXED_LEN: usize = 8;

struct CheckArpHeader {
    offset: usize,
    faults: Faults,
}

fn message_len(bytes: &[u8]) -> Result<usize, Fault> {
    let &[h0, h1, p0, p1, hardware_len, protocol_len, ..] =
        bytes.first_chunk::<FIXED_LEN>().ok_or(Fault::Tiny)?;
    let len = FIXED_LEN + 2 * (usize::from(hardware_len) + usize::from(protocol_len));
    match (u16::from_be_bytes([h0, h1]), u16::from_be_bytes([p0, p1])) {
        _ if bytes.len() < len => Err(Fault::Length),
        (ArpMessage::ETHERNET, _) if hardware_len != 6 => Err(Fault::Hardware),
        (_, EthernetHeader::IPV4) if protocol_len != 4 => Err(Fault::Protocol),
        (_, EthernetHeader::IPV6) if protocol_len != 16 => Err(Fault::Protocol),
        _ => Ok(len),
    }
}

impl Element for CheckArpHeader {
    fn process(&self, cx: &mut Context, packet: &mut Packet) -> Verdict {
        match message_len(packet.data().get(self.offset..).unwrap_or_default()) {
            Ok(len) => {
                packet.mark_network(self.offset, len);
                Verdict::PASS
            }
            Err(fault) => self.faults.reject(cx, fault as usize),
        }
    }
}
