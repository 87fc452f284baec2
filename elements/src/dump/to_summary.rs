use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;

use click::args::{Bytes, Raw};
use click::{Context, Packet, Ports, element, text};

use super::recorder::{Format, Recorder};
use super::summary::{Field, METADATA, Subject, append};
use crate::support::trace::{EXTRA_PACKETS, Time};

/// An annotation may hold anything, and one packet must not keep the router writing for hours.
const MAX_LINES: u32 = 1 << 20;

element! {
    /// Writes a line of chosen fields for each packet. Packets go on to the output, if there is one; otherwise a
    /// pull input is drained. A field that a packet lacks is a dash. IP headers must be marked.
    ///
    /// | Of | Fields |
    /// |---|---|
    /// | Time | `timestamp`, `ts_sec`, `ts_usec`, `ts_usec1` (all of it in microseconds), `first_timestamp`; `ntimestamp` and `first_ntimestamp` keep nanoseconds in the binary form too |
    /// | Annotations | `count`, `paint` or `link`, `direction` (`>` for paint 0, `<` for 1), `aggregate` |
    /// | Ethernet | `eth_src`, `eth_dst`, `eth_type`, `wire_len` |
    /// | IP | `ip_src`, `ip_dst`, `ip_proto` (`T`, `U`, `I` or a number), `ip_len`, `ip_capture_len`, `ip_hl`, `ip_id`, `ip_tos`, `ip_dscp`, `ip_ecn`, `ip_ttl`, `ip_sum`, `ip_opt` |
    /// | Fragments | `ip_frag` (`F` for the first, `f` for a later one, `!` for don't fragment, or `.`), `ip_fragoff` (bytes, then `+` for more fragments and `!` for don't fragment) |
    /// | TCP and UDP | `sport`, `dport`, `udp_len`, `tcp_seq`, `tcp_ack`, `tcp_off`, `tcp_flags` (of `FSRPAUECN`, or `.`), `tcp_window`, `tcp_urp`, `tcp_opt`, `tcp_ntopt` (without timestamps), `tcp_sack` |
    /// | ICMP | `icmp_type`, `icmp_code`, `icmp_type_name`, `icmp_code_name`, `icmp_flowid`, `icmp_seq`, `icmp_nextmtu` |
    /// | What follows the IP, TCP and UDP headers | `payload`, `payload_len`, `payload_md5`, `payload_md5_hex` |
    ///
    /// Options are joined by `;`. No options is `.`, and a malformed one makes the field `?`. IP's look like
    /// `rr{10.0.0.1}+5`, `ssrr{1.0.0.1^1.0.0.2}`, `ts{1,!45}+2++3` and `ts.ip{1.0.0.1=7}`, where `^` is the pointer, `+`
    /// the free places and `++` the overflow count. TCP's are `mss1460`, `wscale7`, `sackok`, `sack95-98` and `ts1:2`.
    /// Any other is its number and its bytes: `99=0:5:10`.
    pub static TO_IP_SUMMARY_DUMP = "ToIPSummaryDump" for Recorder {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC.between(0, 1),
        traits: [Stateful],
        args: {
            /// The file, or `-` for standard output.
            required filename: String;
            /// The fields, separated by spaces. The default is `timestamp ip_src`.
            keyword fields: Option<Raw> = None;
            /// An older name for FIELDS.
            keyword contents: Option<Raw> = None;
            /// An older name for FIELDS.
            keyword data: Option<Raw> = None;
            /// Whether to start with the `!` lines that describe the dump.
            keyword header: bool = true;
            /// Whether those lines give the time at which it started.
            keyword verbose: bool = false;
            /// Text for a `!creator` line.
            keyword banner: Option<Bytes> = None;
            /// Whether to write records of a 32-bit length and big-endian fields, in the place of lines.
            keyword binary: bool = false;
            /// Whether to write a line for each of the packets that one stands for, unless `count` is a field.
            keyword multipacket: bool = false;
            /// Whether a `!bad` line precedes a packet whose headers are faulty, or lack a field.
            keyword bad_packets: bool = false;
            /// Whether BAD_PACKETS covers packets that are shorter than their IP length.
            keyword careful_trunc: bool = true;
            /// Whether `ip_len` includes the extra length annotation.
            keyword extra_length: bool = true;
        },
        new: |setup| {
            let names = fields.or(contents).or(data).map_or_else(|| "timestamp ip_src".into(), |Raw(names)| names);
            let fields = columns(&names, binary).map_err(|problem| format!("FIELDS: {problem}"))?;
            let multipacket = multipacket && !fields.iter().any(|field| field.name == "count");
            let format =
                Summary { fields, header, verbose, banner, binary, multipacket, bad_packets, careful_trunc, extra_length };
            Ok(Recorder::new(setup, filename, Box::new(format), false))
        },
        handlers: {
            /// Writes out what is buffered.
            write flush: |recorder, cx, ()| { recorder.file.flush(cx); };
        },
    }
}

fn columns(names: &str, binary: bool) -> Result<Vec<&'static Field>, String> {
    let fields = text::split_words(names).into_iter().map(Field::named).collect::<Result<Vec<_>, _>>()?;
    match fields.iter().find(|field| binary && !field.has_binary_form()) {
        Some(field) => Err(format!("cannot use field {} with BINARY", field.name)),
        None => Ok(fields),
    }
}

struct Summary {
    fields: Vec<&'static Field>,
    header: bool,
    verbose: bool,
    banner: Option<Bytes>,
    binary: bool,
    multipacket: bool,
    bad_packets: bool,
    careful_trunc: bool,
    extra_length: bool,
}

impl Summary {
    /// Adds what `body` writes as a line, or as a record with these flags.
    fn frame(&self, out: &mut Vec<u8>, flags: u32, body: impl FnOnce(&mut Vec<u8>)) {
        let start = out.len();
        if self.binary {
            out.extend([0; 4]);
        }
        body(out);
        if !self.binary || flags == METADATA {
            out.push(b'\n');
        }
        if self.binary {
            let word = (out.len() - start) as u32 | flags;
            out[start..][..4].copy_from_slice(&word.to_be_bytes());
        }
    }
}

impl Format for Summary {
    fn header(&self, cx: &mut Context, out: &mut Vec<u8>) -> Result<(), String> {
        if self.header {
            out.extend(b"!IPSummaryDump 1.3\n");
            if let Some(Bytes(banner)) = self.banner.as_ref().filter(|banner| !banner.0.is_empty()) {
                append(out, format_args!("!creator {}\n", text::quote(banner)));
            }
            if self.verbose {
                append(out, format_args!("!runtime {}\n", Time::now(cx)));
            }
            out.extend(self.layout().bytes());
        }
        Ok(())
    }

    fn records(&self, packet: &Packet) -> u32 {
        if self.multipacket { EXTRA_PACKETS.of(packet).saturating_add(1).min(MAX_LINES) } else { 1 }
    }

    fn record(&self, _: &Context, packet: &Packet, index: u32, out: &mut Vec<u8>) {
        let mut subject = Subject::new(packet, self.careful_trunc, self.extra_length);
        subject.narrow(index, self.records(packet));
        if let Some(fault) = self.bad_packets.then(|| subject.fault(&self.fields)).flatten() {
            self.frame(out, METADATA, |out| append(out, format_args!("!bad {fault}")));
        }
        self.frame(out, 0, |out| {
            for (column, field) in self.fields.iter().enumerate() {
                let value = subject.get(field).ok();
                if self.binary {
                    field.encode(value, out);
                    continue;
                }
                if column > 0 {
                    out.push(b' ');
                }
                match value {
                    Some(value) => field.show(value, subject.icmp_type(), out),
                    None => out.push(b'-'),
                }
            }
        });
    }

    fn layout(&self) -> String {
        let names: Vec<_> = self.fields.iter().map(|field| field.name).collect();
        format!("!data {}\n{}", names.join(" "), if self.binary { "!binary\n" } else { "" })
    }
}
