use alloc::borrow::ToOwned;
use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::any::Any;
use core::ops::Range;

use click::args::{Bytes, Raw};
use click::{CompactSort, Context, Ports, Reason, element, text};

use super::reader::Reader;
use super::replay::{Record, Replay, Settings, Trace};
use super::summary::{self, Defaults, Draft, Field, Flow, METADATA, Series};

const BAD_RECORD: Reason = Reason(&"bad_record");
const MAX_COMPLAINTS: u32 = 10;
const MAX_RECORD: usize = 1 << 20;

element! {
    /// Makes a packet of each line of an IP summary dump, the format that ToIPSummaryDump writes. It pushes them as
    /// fast as it can, or gives them when it is pulled.
    ///
    /// `!data FIELD...` names the columns, `!proto PROTOCOL` and `!flowid SRC SPORT DST DPORT [PROTOCOL]` stand for the
    /// arguments of those names, and `!binary` starts the binary form. Other lines that start with `!` or `#` are
    /// comments. A dash, or a column left off the end, leaves the field at its default: zero, but a time to live of 100
    /// and lengths that agree. A value that cannot be read is logged and left out, and so is a line with no good value.
    ///
    /// A packet has its IP header marked. It holds the headers and `payload`; the rest of its length is in the extra
    /// length annotation.
    pub static FROM_IP_SUMMARY_DUMP = "FromIPSummaryDump" for Replay {
        inputs: Ports::NONE,
        outputs: Ports::AGNOSTIC,
        args: {
            /// The file, which gzip may have compressed, or `-` for standard input.
            optional filename: Option<String> = None;
            /// The dump itself, in the place of a file.
            keyword data: Option<Bytes> = None;
            /// Whether to stop the driver after the last packet.
            keyword stop: bool = false;
            /// Whether to keep the gaps between the packets' timestamps.
            keyword timing: bool = false;
            /// If false, it makes nothing.
            keyword active: bool = true;
            /// Has no effect: bytes that the dump does not set are always zero.
            keyword _zero: bool = true;
            /// Whether to give packets their whole length, and right IP, TCP, UDP and ICMP checksums.
            keyword checksum: bool = false;
            /// The IP protocol of a line that names none.
            keyword proto: u8 = 6;
            /// Whether a line makes as many packets as its `count`, which share its span of time and, without CHECKSUM,
            /// its length.
            keyword multipacket: bool = false;
            /// The chance that a packet is made.
            keyword sample: f64 = 1.0;
            /// The columns, until a `!data` line names others.
            keyword fields: Option<Raw> = None;
            /// An older name for FIELDS.
            keyword contents: Option<Raw> = None;
            /// `SRC SPORT DST DPORT [PROTOCOL]`, for lines that name none. An odd paint reverses it.
            keyword flowid: Option<Raw> = None;
            /// Whether a missing or empty file counts as a dump without packets.
            keyword allow_nonexistent: bool = false;
            /// The most packets to push before other tasks have a turn. A larger burst is faster.
            keyword burst: u32 = 1;
        },
        new: |setup| {
            let filename = match (filename, &data) {
                (Some(filename), None) => filename,
                (None, Some(_)) => "<data>".into(),
                _ => return Err("give either FILENAME or DATA".into()),
            };
            let mut trace = SummaryTrace {
                data: data.map(|Bytes(data)| data),
                defaults: Defaults { protocol: proto, flow: None },
                checksum,
                multipacket,
                allow_nonexistent,
                ..SummaryTrace::default()
            };
            if let Some(Raw(names)) = fields.or(contents) {
                trace.set_columns(&names).map_err(|problem| format!("FIELDS: {problem}"))?;
            }
            if let Some(Raw(flow)) = flowid {
                trace.set_flow(&text::unquoted(&flow)).map_err(|problem| format!("FLOWID: {problem}"))?;
            }
            let settings = Settings { stop, timing, active, sample, burst, end_call: None, window: None };
            Replay::new(setup, filename, Box::new(trace), settings)
        },
        handlers: {
            /// The SAMPLE argument.
            read sampling_prob: |replay, _| replay.sample();
            /// The ACTIVE argument.
            read active: |replay, _| replay.active.get();
            /// Changes ACTIVE.
            write active: |replay, cx, active| replay.set_active(cx, active);
            /// `IP`, for ToDump's USE_ENCAP_FROM.
            read encap: |_, _| "IP";
            /// The FILENAME argument.
            read filename: |replay, _| replay.filename.clone();
            /// The file's length in bytes, or `-` if that is not known.
            read filesize: |replay, _| replay.size();
            /// How many bytes of the dump it has read.
            read filepos: |replay, _| replay.position();
            /// Sets ACTIVE to false, and stops the driver.
            write stop: |replay, cx, ()| replay.stop(cx);
        },
    }
}

#[derive(Default)]
struct SummaryTrace {
    data: Option<Vec<u8>>,
    checksum: bool,
    multipacket: bool,
    allow_nonexistent: bool,
    reader: Reader,
    size: Option<u64>,
    /// The number of the line or record that was read last.
    line: u64,
    complaints: u32,
    is_binary: bool,
    /// None for a column that it does not know.
    columns: Vec<Option<&'static Field>>,
    /// The columns' numbers, in the order in which they go into a packet.
    order: Vec<usize>,
    defaults: Defaults,
    record: Vec<u8>,
    /// Where each column lies in `record`.
    spans: Vec<Range<usize>>,
    scratch: Vec<u8>,
    draft: Draft,
    series: Series,
}

impl SummaryTrace {
    /// The error is for the first unknown name; the other columns are set all the same.
    fn set_columns(&mut self, names: &str) -> Result<(), String> {
        let fields: Vec<_> = text::split_words(names).into_iter().map(Field::named).collect();
        self.columns = fields.iter().map(|field| field.as_ref().ok().copied()).collect();
        self.order = (0..fields.len()).collect();
        self.order.compact_sort_by_key(|&column| (self.columns[column].map(Field::stage), column));
        fields.into_iter().try_for_each(|field| field.map(drop))
    }

    fn set_flow(&mut self, words: &str) -> Result<(), String> {
        let expected = || format!("expected SRC SPORT DST DPORT [PROTOCOL], not '{words}'");
        let (flow, protocol) = Flow::parse(words).ok_or_else(expected)?;
        self.defaults = Defaults { flow: Some(flow), protocol: protocol.unwrap_or(self.defaults.protocol) };
        Ok(())
    }

    fn directive(&mut self) -> Result<(), String> {
        let line = String::from_utf8_lossy(&self.record).trim().to_owned();
        let (word, rest) = line.split_once(char::is_whitespace).unwrap_or((&line, ""));
        match (word, rest.trim()) {
            ("!data" | "!contents" | "!fields", names) => self.set_columns(names)?,
            ("!flowid", words) => self.set_flow(words)?,
            ("!proto", name) => {
                self.defaults.protocol =
                    summary::protocol(name).ok_or_else(|| format!("'{name}' is no protocol"))?;
            }
            ("!binary", _) => self.is_binary = true,
            _ => {}
        }
        Ok(())
    }

    /// Reads a line or a binary record into `record`, and says whether it is text. None at the end.
    fn read(&mut self) -> Result<Option<bool>, String> {
        self.line += 1;
        self.record.clear();
        if !self.is_binary {
            let Some(line) = self.reader.line()? else { return Ok(None) };
            self.record.extend_from_slice(line.trim_ascii());
            return Ok(Some(true));
        }
        self.reader.finish_line()?;
        let offset = self.reader.position();
        let cut_short = || format!("the file ends within the record at byte {offset}");
        let word = match *self.reader.take(4)? {
            [] => return Ok(None),
            [a, b, c, d] => u32::from_be_bytes([a, b, c, d]),
            _ => return Err(cut_short()),
        };
        let len = (word & !METADATA) as usize;
        if !(4..=MAX_RECORD).contains(&len) {
            return Err(format!("the record at byte {offset} has the impossible length {len}"));
        }
        self.record.extend_from_slice(self.reader.take(len - 4)?);
        if self.record.len() < len - 4 { Err(cut_short()) } else { Ok(Some(word & METADATA != 0)) }
    }

    fn split(&mut self, is_text: bool) {
        self.spans.clear();
        let mut at = 0;
        for column in &self.columns {
            let span = match column {
                _ if is_text => summary::next_word(&self.record, at),
                Some(field) => field.binary_span(&self.record, at),
                None => None,
            };
            let Some(span) = span else { break };
            at = span.end;
            self.spans.push(span);
        }
    }

    /// Makes the draft of `record`. Says whether any field was good, and what is wrong with the first bad one.
    fn compose(&mut self, is_text: bool) -> (bool, Option<String>) {
        self.split(is_text);
        self.draft.start(self.defaults);
        let (mut any, mut problem) = (false, None);
        for &column in &self.order {
            let (Some(field), Some(span)) = (self.columns[column], self.spans.get(column)) else { continue };
            let word = &self.record[span.clone()];
            let value = match word {
                b"-" | b"?" if is_text => continue,
                _ if is_text => {
                    field.parse(&String::from_utf8_lossy(word), self.draft.icmp_type(), &mut self.scratch)
                }
                _ => Some(field.decode(word)),
            };
            if value.is_some_and(|value| self.draft.set(field, value)) {
                any = true;
            } else if problem.is_none() {
                problem = Some(format!("{} is no {}", text::quote(&word[..word.len().min(60)]), field.name));
            }
        }
        self.draft.complete();
        (any, problem)
    }

    fn complain(&mut self, cx: &mut Context, filename: &str, problem: &str) {
        if self.complaints < MAX_COMPLAINTS {
            self.complaints += 1;
            let last =
                if self.complaints == MAX_COMPLAINTS { " (further faults are not logged)" } else { "" };
            cx.log(&format!("{filename}:{}: {problem}{last}", self.line));
        }
    }

    fn packet(&mut self, cx: &mut Context) -> Record {
        self.series.advance(&mut self.draft);
        self.draft.packet(cx, self.checksum).map_or(Record::Skipped, Record::Packet)
    }

    fn step(&mut self, cx: &mut Context, filename: &str) -> Result<Record, String> {
        if self.series.has_more() {
            return Ok(self.packet(cx));
        }
        let Some(is_text) = self.read()? else { return Ok(Record::End) };
        if is_text && (self.is_binary || matches!(self.record.first(), None | Some(b'!' | b'#'))) {
            if let Err(problem) = self.directive() {
                self.complain(cx, filename, &format!("warning: {problem}"));
            }
            return Ok(Record::Skipped);
        }
        if self.columns.is_empty() {
            return Err(
                "no '!data' line or FIELDS argument names the columns; is this an IP summary dump?".into()
            );
        }
        match self.compose(is_text) {
            (true, None) => {}
            (true, Some(problem)) => self.complain(cx, filename, &format!("warning: {problem}")),
            (false, problem) => {
                let problem = problem.as_deref().unwrap_or("no field has a value");
                self.complain(cx, filename, &format!("packet parse error: {problem}"));
                cx.count_drops(BAD_RECORD, 1);
                return Ok(Record::Skipped);
            }
        }
        self.series =
            if self.multipacket { Series::of(&self.draft, !self.checksum) } else { Series::default() };
        Ok(self.packet(cx))
    }
}

impl Trace for SummaryTrace {
    fn open(&mut self, cx: &mut Context, filename: &str) -> Result<(), String> {
        let reader = if let Some(data) = &self.data {
            Reader::of_bytes(data.clone())
        } else {
            match cx.system()?.open(filename) {
                Ok(input) => {
                    self.size = input.size();
                    Reader::new(input)
                }
                Err(_) if self.allow_nonexistent => return Ok(()),
                Err(problem) => return Err(problem),
            }
        };
        self.reader = reader.into_text()?;
        if self.reader.peek(1)?.is_empty() && !self.allow_nonexistent {
            return Err(format!("{filename}: empty file"));
        }
        Ok(())
    }

    fn next(&mut self, cx: &mut Context, filename: &str) -> Result<Record, String> {
        self.step(cx, filename).map_err(|problem| format!("{filename}:{}: {problem}", self.line))
    }

    fn position(&self) -> u64 {
        self.reader.position()
    }

    fn size(&self) -> Option<u64> {
        self.size
    }

    fn take_over(&mut self, old: &mut dyn Any) -> bool {
        let Some(old) = old.downcast_mut::<Self>().filter(|old| old.data == self.data) else { return false };
        core::mem::swap(self, old);
        (self.checksum, self.multipacket) = (old.checksum, old.multipacket);
        true
    }
}
