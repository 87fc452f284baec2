use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::cell::Cell;

use click::args::FromArg;
use click::{Context, MICROSECOND, Packet, Ports, element};

use super::link_type::LinkType;
use super::pcap::{MICROSECOND_MAGIC, NANOSECOND_MAGIC};
use super::recorder::{Format, Recorder};
use crate::support::trace::{EXTRA_LENGTH, Time};

const VERSION: [u16; 2] = [2, 4];

element! {
    /// Writes packets to a pcap file, which tcpdump, Wireshark and FromDump read. Packets go on to the output, if there
    /// is one; otherwise a pull input is drained. A packet without a timestamp is recorded at the present time.
    pub static TO_DUMP = "ToDump" for Recorder {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC.between(0, 1),
        traits: [Stateful],
        args: {
            /// The file, or `-` for standard output.
            required filename: String;
            /// The most bytes to write of each packet; 0 for all.
            optional snaplen: u32 = 2000;
            /// What the packets start with: `ETHER` (the default), `IP`, `SLL`, `SLL2`, `NULL`, `LOOP`, `PPP`,
            /// `PPP_HDLC`, `HDLC`, `FDDI`, `ATM`, `SUNATM`, `802_11`, `802_11_RADIO`, `PRISM`, `AIRONET`, or `#` and
            /// the number of a link type.
            optional encap: Option<LinkType> = None;
            /// Elements whose `encap` handlers give ENCAP. They must agree.
            keyword use_encap_from: Option<Vec<String>> = None;
            /// Whether a packet's recorded length includes its extra length annotation.
            keyword extra_length: bool = true;
            /// Whether packets reach the file at once.
            keyword unbuffered: bool = false;
            /// Whether timestamps have nanoseconds, and not microseconds.
            keyword nano: bool = true;
        },
        new: |setup| {
            if encap.is_some() && use_encap_from.is_some() {
                return Err("give ENCAP or USE_ENCAP_FROM, not both".into());
            }
            let format = Pcap {
                snaplen: if snaplen == 0 { u32::MAX } else { snaplen },
                link_type: encap.unwrap_or(LinkType::ETHERNET).into(),
                sources: use_encap_from.unwrap_or_default(),
                extra_length,
                nano,
            };
            Ok(Recorder::new(setup, filename, Box::new(format), unbuffered))
        },
        handlers: {
            /// How many packets it has written.
            read count: |recorder, _| recorder.count.get();
            /// Sets `count` to zero.
            write reset_counts: |recorder, _, ()| recorder.count.set(0);
            /// The FILENAME argument.
            read filename: |recorder, _| recorder.file.name.clone();
        },
    }
}

struct Pcap {
    snaplen: u32,
    link_type: Cell<LinkType>,
    sources: Vec<String>,
    extra_length: bool,
    nano: bool,
}

impl Pcap {
    fn ask_sources(&self, cx: &mut Context) -> Result<(), String> {
        for (index, source) in self.sources.iter().enumerate() {
            let link_type =
                LinkType::from_arg(cx.read_handler(&format!("{source}.encap"))?.trim(), &cx.scope())?;
            let earlier = self.link_type.replace(link_type);
            if index > 0 && earlier != link_type {
                return Err(format!("{} has {earlier}, but {source} has {link_type}", self.sources[0]));
            }
        }
        Ok(())
    }
}

impl Format for Pcap {
    fn header(&self, cx: &mut Context, out: &mut Vec<u8>) -> Result<(), String> {
        self.ask_sources(cx).map_err(|problem| format!("USE_ENCAP_FROM: {problem}"))?;
        out.extend(if self.nano { NANOSECOND_MAGIC } else { MICROSECOND_MAGIC }.to_le_bytes());
        out.extend(VERSION.map(u16::to_le_bytes).as_flattened());
        out.extend([0, 0, self.snaplen, self.link_type.get().0.into()].map(u32::to_le_bytes).as_flattened());
        Ok(())
    }

    fn record(&self, cx: &Context, packet: &Packet, _: u32, out: &mut Vec<u8>) {
        let time = Some(Time::of(packet)).filter(|&time| time != Time::ZERO);
        let (seconds, nanos) = time.unwrap_or(Time::now(cx)).parts();
        let fraction = if self.nano { nanos } else { nanos / MICROSECOND as u32 };
        let len = packet.len() as u32;
        let wire_len = len.saturating_add(if self.extra_length { EXTRA_LENGTH.of(packet) } else { 0 });
        let kept = len.min(self.snaplen);
        out.extend([seconds, fraction, kept, wire_len].map(u32::to_le_bytes).as_flattened());
        out.extend(&packet.data()[..kept as usize]);
    }

    fn layout(&self) -> String {
        format!("{} {} {}", self.link_type.get(), self.snaplen, self.nano)
    }
}
