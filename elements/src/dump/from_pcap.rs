use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use core::any::Any;

use click::{Context, MAX_PACKET, Ports, element};

use super::pcap::{Capture, Item};
use super::reader::Reader;
use super::replay::{Record, Replay, Settings, Trace};
use crate::basic::HandlerCall;
use crate::ip::NOT_IP;
use crate::support::trace::{EXTRA_LENGTH, Time};
use crate::support::window::{Origin, Window};

element! {
    /// Reads the packets of a pcap or pcapng file, such as tcpdump, Wireshark and ToDump write. Output 0 pushes them
    /// as fast as it can, or gives them when it is pulled. Output 1 is for those that FORCE_IP refuses.
    ///
    /// A packet has its timestamp, and in its extra length annotation what the capture cut off. A damaged record is
    /// logged, and ends the file.
    pub static FROM_DUMP = "FromDump" for Replay {
        inputs: Ports::NONE,
        outputs: Ports::AGNOSTIC.with_rejects(),
        args: {
            /// The file, which gzip may have compressed, or `-` for standard input.
            required filename: String;
            /// Whether to stop the driver at the end of the file, or at END.
            optional stop: bool = false;
            /// Whether to keep the gaps between the packets' timestamps.
            keyword timing: bool = false;
            /// If false, it reads nothing.
            keyword active: bool = true;
            /// The chance that a packet is taken.
            keyword sample: f64 = 1.0;
            /// Whether to give only IP packets, with their IP header marked.
            keyword force_ip: bool = false;
            /// Starts at the first packet of this time or later, in seconds since 1970.
            keyword start: Option<Time> = None;
            /// START, measured from the file's first packet.
            keyword start_after: Option<Time> = None;
            /// Ends before the first packet of this time or later.
            keyword end: Option<Time> = None;
            /// END, measured from the file's first packet.
            keyword end_after: Option<Time> = None;
            /// END, measured from START.
            keyword interval: Option<Time> = None;
            /// `HANDLER [VALUE]`: a handler to write at the end of the file, or at END.
            keyword end_call: Option<HandlerCall> = None;
            /// The byte at which to start, counted without compression. It must be the start of a record.
            keyword filepos: u64 = 0;
            /// Has no effect.
            keyword _mmap: bool = false;
            /// The most packets to push before other tasks have a turn. A larger burst is faster.
            keyword burst: u32 = 1;
        },
        new: |setup| {
            let window = Some(Window::new(
                &[(start, Origin::Epoch), (start_after, Origin::FirstPacket)],
                &[(end, Origin::Epoch), (end_after, Origin::FirstPacket), (interval, Origin::Start)],
            )?);
            let trace = Box::new(PcapTrace { force_ip, first_position: filepos, ..PcapTrace::default() });
            Replay::new(setup, filename, trace, Settings { stop, timing, active, sample, burst, end_call, window })
        },
        handlers: {
            /// How many packets have left by output 0.
            read count: |replay, _| replay.count.get();
            /// Sets `count` to zero.
            write reset_counts: |replay, _, ()| replay.count.set(0);
            /// The SAMPLE argument.
            read sampling_prob: |replay, _| replay.sample();
            /// The ACTIVE argument.
            read active: |replay, _| replay.active.get();
            /// Changes ACTIVE.
            write active: |replay, cx, active| replay.set_active(cx, active);
            /// The file's link type, as ToDump's ENCAP names it.
            query encap: |replay, cx, ()| replay.with_trace(cx, |pcap: &mut PcapTrace, _| Ok(pcap.capture.link_type));
            /// The FILENAME argument.
            read filename: |replay, _| replay.filename.clone();
            /// The file's length in bytes, or `-` if that is not known.
            read filesize: |replay, _| replay.size();
            /// How many bytes it has read, counted without compression.
            read filepos: |replay, _| replay.position();
            /// Goes on from this byte, which must be the start of a record.
            write filepos: seek;
            /// Where the record that it read last starts.
            query packet_filepos: |replay, cx, ()| replay.with_trace(cx, |pcap: &mut PcapTrace, _| Ok(pcap.last_position));
            /// Moves END later by this time, and sets ACTIVE to true.
            write extend_interval: |replay, cx, by| replay.extend_interval(cx, by);
            /// Has TIMING start again from the next packet, which leaves at once.
            write reset_timing: |replay, cx, ()| replay.reset_timing(cx);
            /// Sets ACTIVE to false, and stops the driver.
            write stop: |replay, cx, ()| replay.stop(cx);
        },
    }
}

fn seek(replay: &Replay, cx: &mut Context, position: u64) -> Result<(), String> {
    replay.with_trace(cx, |pcap: &mut PcapTrace, cx| pcap.seek(cx, &replay.filename, position))?;
    replay.start_afresh(cx);
    Ok(())
}

#[derive(Default)]
struct PcapTrace {
    force_ip: bool,
    first_position: u64,
    capture: Capture,
    size: Option<u64>,
    last_position: u64,
}

/// An error of the system names the file already.
fn about(filename: &str) -> impl Fn(String) -> String {
    move |problem| if problem.starts_with(filename) { problem } else { format!("{filename}: {problem}") }
}

impl PcapTrace {
    fn rewind(&mut self, cx: &mut Context, filename: &str) -> Result<(), String> {
        let input = cx.system()?.open(filename)?;
        self.size = input.size();
        self.capture = Capture::open(Reader::new(input)).map_err(about(filename))?;
        Ok(())
    }

    fn seek(&mut self, cx: &mut Context, filename: &str, position: u64) -> Result<(), String> {
        if position < self.position() {
            if filename == "-" {
                return Err("standard input cannot be read again".into());
            }
            self.rewind(cx, filename)?;
        }
        self.capture.advance_to(position).map_err(about(filename))
    }
}

impl Trace for PcapTrace {
    fn open(&mut self, cx: &mut Context, filename: &str) -> Result<(), String> {
        self.rewind(cx, filename)?;
        let link_type = self.capture.link_type;
        if self.force_ip && !link_type.can_carry_ip() {
            return Err(format!("{filename}: FORCE_IP cannot find IP packets in the link type {link_type}"));
        }
        self.capture.advance_to(self.first_position).map_err(about(filename))
    }

    fn next(&mut self, cx: &mut Context, filename: &str) -> Result<Record, String> {
        self.last_position = self.position();
        let frame = match self.capture.next().map_err(|problem| format!("{filename}: {problem}"))? {
            Item::Frame(frame) => frame,
            Item::Other => return Ok(Record::Skipped),
            Item::End => return Ok(Record::End),
        };
        let bytes = &frame.bytes[..frame.bytes.len().min(MAX_PACKET)];
        let Some(mut packet) = cx.packet(bytes) else { return Ok(Record::Skipped) };
        frame.time.stamp(&mut packet);
        EXTRA_LENGTH.set(&mut packet, frame.wire_len.saturating_sub(bytes.len() as u32));
        packet.mark_mac(0);
        Ok(if !self.force_ip || frame.link_type.mark_ip(&mut packet).is_some() {
            Record::Packet(packet)
        } else {
            Record::Rejected(packet, NOT_IP)
        })
    }

    fn position(&self) -> u64 {
        self.capture.reader.position()
    }

    fn size(&self) -> Option<u64> {
        self.size
    }

    fn take_over(&mut self, old: &mut dyn Any) -> bool {
        old.downcast_mut::<Self>().map(|old| core::mem::swap(&mut self.capture, &mut old.capture)).is_some()
    }
}
