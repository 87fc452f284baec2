use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::any::Any;
use core::cell::{Cell, RefCell};

use click::args::{ElementId, FromArg, Interval};
use click::{
    Annotations, Batch, CompactSort, Context, Element, Nanos, Packet, Ports, SECOND, Verdict, element,
};

use super::flow_table::{Flow, FlowTable, Side, Timeouts};
use super::waiting::{Hosts, Label, Waiter, Waiting, hosts};
use super::{NO_AGGREGATE, capacity_or_default};
use crate::dump::DumpFile;
use crate::headers::{IcmpHeader, Ipv4Header, View};
use crate::support::trace::{AGGREGATE, Time};

/// When so many packets wait, all are released.
const MAX_WAITING: usize = 1024;
const TCP_FLAGS_OFFSET: usize = 13;
/// Added to the paint of an ICMP error.
const ERROR_PAINT: u8 = 2;

element! {
    /// Numbers TCP and UDP flows from 1, and sets each packet's aggregate annotation to its flow's number. The paint
    /// is 0 in the direction of the flow's first packet, and 1 in the other. The IP header must be marked. Other
    /// packets go to output 1, or are dropped.
    ///
    /// A flow ends when it has been idle for its timeout, in whole seconds of the packets' timestamps, or when a SYN
    /// follows its close. A packet without a timestamp gets the present time.
    pub static AGGREGATE_IP_FLOWS = "AggregateIPFlows" for AggregateIpFlows {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC.with_rejects(),
        traits: [Stateful],
        args: {
            /// For an open TCP flow. The default is 24 hours.
            keyword tcp_timeout: Interval = Interval(24 * 3600 * SECOND);
            /// For a TCP flow after a reset, or a FIN each way. The default is 30 seconds.
            keyword tcp_done_timeout: Interval = Interval(30 * SECOND);
            /// For a UDP flow. The default is 60 seconds.
            keyword udp_timeout: Interval = Interval(60 * SECOND);
            /// Whether to number fragments after the first too; by default it does if it is pushed to. For that it holds
            /// each fragment for FRAGMENT_TIMEOUT, and behind it the packets between the same hosts, up to 1,024 in
            /// all. Those whose first fragment does not come are dropped. So set it to false for live traffic.
            keyword fragments: Option<bool> = None;
            /// How long it holds a fragment. The default is 30 seconds.
            keyword fragment_timeout: Interval = Interval(30 * SECOND);
            /// How often it frees the memory of ended flows. The default is 20 minutes.
            keyword reap: Interval = Interval(1200 * SECOND);
            /// Whether an ICMP error counts as the packet that it quotes, with 2 added to the paint.
            keyword icmp: bool = false;
            /// A file, or `-` for standard output, that gets an XML record of each flow when it is freed.
            keyword traceinfo: Option<String> = None;
            /// A FromDump, whose `filename` and `packet_filepos` go into those records.
            keyword source: Option<String> = None;
            /// The most flows. A full table frees an eighth of itself, of those that have been idle longest. The
            /// default is 65,536 in a lab, and 4,194,304 in `clicknet click`.
            keyword capacity: Option<u32> = None;
        },
        new: |setup| {
            let pushes = !setup.input_pulls(0);
            if fragments == Some(true) && !pushes {
                return Err("FRAGMENTS needs a push input".into());
            }
            source.iter().try_for_each(|name| ElementId::from_arg(name, &setup.scope()).map(drop))?;
            let source = source.filter(|_| traceinfo.is_some());
            if source.is_some() || traceinfo.as_deref() == Some("-") {
                setup.require_lockstep();
            }
            let [tcp, tcp_done, udp, reap] =
                [tcp_timeout, tcp_done_timeout, udp_timeout, reap].map(|Interval(time)| (time / SECOND) as i64);
            let (capacity, seed) = (capacity_or_default(capacity, setup)?, setup.random().next_u64());
            Ok(AggregateIpFlows {
                table: FlowTable::new(capacity, Timeouts { tcp, tcp_done, udp }, seed, traceinfo.is_some()).into(),
                waiting: RefCell::default(),
                fragments: fragments.unwrap_or(pushes),
                fragment_timeout: fragment_timeout.0,
                icmp,
                reap,
                next_reaping: i64::MIN.into(),
                latest: Time::ZERO.into(),
                traceinfo: traceinfo.map(DumpFile::new),
                source,
            })
        },
        handlers: {
            /// Releases the packets that it holds, and forgets all flows.
            write clear: |flows, cx, ()| flows.clear(cx);
            /// How many flows there have been.
            read count: |flows, _| flows.table.borrow().created;
            /// How many had not ended by the last packet.
            read active_count: |flows, _| flows.table.borrow().live(flows.latest.get()).count();
            /// How many a full table has ended early.
            read evictions: |flows, _| flows.table.borrow().evicted;
            /// A line for each active flow: its number, `T` or `U`, the first packet's source, port, destination and
            /// port, the packets and IP bytes in that direction, and those in the other.
            read table: |flows, _| flows.show();
        },
    }
}

struct AggregateIpFlows {
    table: RefCell<FlowTable>,
    waiting: RefCell<Waiting>,
    fragments: bool,
    fragment_timeout: Nanos,
    icmp: bool,
    /// In seconds of the packets' time, like the next.
    reap: i64,
    next_reaping: Cell<i64>,
    /// The last packet's time.
    latest: Cell<Time>,
    traceinfo: Option<DumpFile>,
    source: Option<String>,
}

fn has_ports(ip: &Ipv4Header) -> bool {
    matches!(ip.protocol, Ipv4Header::TCP | Ipv4Header::UDP)
        && (ip.source, ip.destination) != ([0; 4], [0; 4])
}

fn apply((number, paint, _): Label, packet: &mut Packet) {
    AGGREGATE.set(packet, number);
    packet.annotations_mut().bytes[Annotations::PAINT] = paint;
}

impl AggregateIpFlows {
    #[inline]
    fn note_time(&self, cx: &Context, packet: &mut Packet) {
        if Time::of(packet) == Time::ZERO {
            Time::now(cx).stamp(packet);
        }
        self.latest.set(Time::of(packet));
    }

    /// Counts the packet for its flow. None if it has no ports.
    #[inline]
    fn label(&self, cx: &mut Context, packet: &Packet) -> Option<Label> {
        let ip = Ipv4Header::view(packet.network()).filter(|ip| ip.fragment_offset() == 0)?;
        let (side, flags, paint) = if has_ports(ip) {
            let flags = packet.transport().get(TCP_FLAGS_OFFSET).filter(|_| ip.protocol == Ipv4Header::TCP);
            (Side::new(ip, *packet.transport().first_chunk()?), flags.copied().unwrap_or(0), 0)
        } else {
            (self.quoted_side(packet, ip)?, 0, ERROR_PAINT)
        };
        let time = Time::of(packet);
        let count = |flow: &mut Flow| {
            flow.count(side, time, ip.total_len.get(), flags);
            (flow.number, flow.direction(side) + paint, side)
        };
        let continued = self.table.borrow_mut().continued_by(side, time, flags).map(count);
        continued.or_else(|| {
            let position = self.ask_source(cx, "packet_filepos").and_then(|position| position.parse().ok());
            let label = self.table.borrow_mut().start(side, time).map(|flow| {
                flow.file_position = position.unwrap_or(0);
                count(flow)
            });
            self.record_finished(cx);
            label
        })
    }

    fn quoted_side(&self, packet: &Packet, ip: &Ipv4Header) -> Option<Side> {
        let (icmp, quoted) = packet.transport().split_at_checked(IcmpHeader::LEN)?;
        if !(self.icmp && ip.protocol == Ipv4Header::ICMP && IcmpHeader::is_error(icmp[0])) {
            return None;
        }
        let inner =
            Ipv4Header::view(quoted).filter(|inner| has_ports(inner) && inner.fragment_offset() == 0)?;
        Some(Side::new(inner, *Ipv4Header::split(quoted)?.1.first_chunk()?))
    }

    #[inline]
    fn reap_if_due(&self, cx: &mut Context) {
        if self.latest.get().seconds() >= self.next_reaping.get() {
            self.reap(cx);
        }
    }

    #[cold]
    fn reap(&self, cx: &mut Context) {
        let now = self.latest.get();
        self.next_reaping.set(now.seconds().saturating_add(self.reap.max(1)));
        self.release_all(cx, &|waiter| self.has_waited(waiter, now));
        self.table.borrow_mut().expire(now);
        self.record_finished(cx);
    }

    fn has_waited(&self, waiter: &Waiter, now: Time) -> bool {
        now.seconds() - waiter.second > (self.fragment_timeout / SECOND) as i64
    }

    /// The header of a packet that must get in line.
    #[inline]
    fn must_wait(&self, packet: &Packet) -> Option<Ipv4Header> {
        let ip = Ipv4Header::view(packet.network()).filter(|ip| has_ports(ip))?;
        let is_usable = ip.fragment_offset() > 0 || packet.transport().len() >= 4;
        (is_usable && (self.fragments && ip.is_fragment() || self.waiting.borrow().holds(hosts(ip))))
            .then_some(*ip)
    }

    fn push_slowly(&self, cx: &mut Context, mut packet: Packet) {
        if let Some(ip) = self.must_wait(&packet) {
            self.note_time(cx, &mut packet);
            let (label, time) = (self.label(cx, &packet), Time::of(&packet));
            self.waiting.borrow_mut().add(packet, &ip, label, time.seconds(), cx.now());
            let len = self.waiting.borrow().len;
            match len {
                MAX_WAITING.. => self.release_all(cx, &|_| true),
                1 => self.set_timer(cx),
                _ => self.release(cx, hosts(&ip), &|waiter| self.has_waited(waiter, time)),
            }
            return self.reap_if_due(cx);
        }
        match self.process(cx, &mut packet) {
            Verdict::PASS => cx.push_one(0, packet),
            _ if cx.outputs() > 1 => cx.push_one(1, packet),
            _ => cx.drop_packet(packet, NO_AGGREGATE),
        }
    }

    fn release(&self, cx: &mut Context, hosts: Hosts, is_over: &dyn Fn(&Waiter) -> bool) {
        let next = || self.waiting.borrow_mut().release(hosts, is_over);
        while let Some(Waiter { mut packet, label, is_later_fragment, .. }) = next() {
            let Some(label @ (_, _, side)) = label else {
                cx.drop_packet(packet, NO_AGGREGATE);
                continue;
            };
            if is_later_fragment
                && let Some(ip) = Ipv4Header::view(packet.network())
                && let Some(flow) = self.table.borrow_mut().find(side, Time::of(&packet))
            {
                flow.count(side, Time::of(&packet).max(flow.last_time), ip.total_len.get(), 0);
            }
            apply(label, &mut packet);
            packet.set_due(packet.due().max(cx.now()));
            cx.push_one(0, packet);
        }
    }

    fn release_all(&self, cx: &mut Context, is_over: &dyn Fn(&Waiter) -> bool) {
        let all_hosts = self.waiting.borrow().all_hosts();
        all_hosts.into_iter().for_each(|hosts| self.release(cx, hosts, is_over));
        self.set_timer(cx);
    }

    /// The packets' time stands still when none come, so the router's clock bounds the wait too.
    fn deadline(&self, arrival: Nanos) -> Nanos {
        arrival.saturating_add(self.fragment_timeout).saturating_add(SECOND)
    }

    fn set_timer(&self, cx: &mut Context) {
        match self.waiting.borrow().earliest_arrival() {
            Some(arrival) => cx.set_timer(self.deadline(arrival)),
            None => cx.cancel_timer(),
        }
    }

    fn clear(&self, cx: &mut Context) {
        self.release_all(cx, &|_| true);
        self.end_all(cx);
    }

    fn end_all(&self, cx: &mut Context) {
        self.table.borrow_mut().remove(&|_| true);
        self.record_finished(cx);
    }

    fn show(&self) -> String {
        in_order(self.table.borrow().live(self.latest.get())).map(Flow::line).collect()
    }

    fn ask_source(&self, cx: &mut Context, handler: &str) -> Option<String> {
        cx.read_handler(&format!("{}.{handler}", self.source.as_ref()?)).ok()
    }

    fn record_finished(&self, cx: &mut Context) {
        let Some(finished) = self.table.borrow_mut().finished.as_mut().map(core::mem::take) else { return };
        in_order(finished.iter()).for_each(|flow| self.record(cx, &flow.xml()));
    }

    fn record(&self, cx: &mut Context, xml: &str) {
        if let Some(file) = &self.traceinfo {
            file.write(cx, xml.as_bytes());
        }
    }
}

fn in_order<'a>(flows: impl Iterator<Item = &'a Flow>) -> impl Iterator<Item = &'a Flow> {
    let mut flows: Vec<_> = flows.collect();
    flows.compact_sort_by_key(|flow| flow.number);
    flows.into_iter()
}

impl Element for AggregateIpFlows {
    fn initialize(&self, cx: &mut Context) -> Result<(), String> {
        let Some(traceinfo) = &self.traceinfo else { return Ok(()) };
        let file = self.ask_source(cx, "filename").map(|name| {
            format!(" file='{}'", name.replace('&', "&amp;").replace('<', "&lt;").replace('\'', "&apos;"))
        });
        traceinfo.open(
            cx,
            format!("<?xml version='1.0' standalone='yes'?>\n<trace{}>\n", file.unwrap_or_default()).into(),
        )
    }

    fn run_task(&self, cx: &mut Context) {
        self.record(cx, "");
    }

    /// Reaping sends packets only if some wait, and then `push` does not use `dispatch`.
    #[inline]
    fn process(&self, cx: &mut Context, packet: &mut Packet) -> Verdict {
        self.note_time(cx, packet);
        let label = self.label(cx, packet);
        self.reap_if_due(cx);
        let Some(label) = label else { return Verdict::Reject(NO_AGGREGATE) };
        apply(label, packet);
        Verdict::PASS
    }

    fn push(&self, cx: &mut Context, _: usize, batch: &mut Batch) {
        if self.waiting.borrow().len > 0
            || self.fragments && batch.iter().any(|packet| self.must_wait(packet).is_some())
        {
            batch.drain().for_each(|packet| self.push_slowly(cx, packet));
        } else {
            cx.dispatch(batch, |cx, packet| self.process(cx, packet));
        }
    }

    fn run_timer(&self, cx: &mut Context) {
        let now = cx.now();
        self.release_all(cx, &|waiter| self.deadline(waiter.arrival) <= now);
    }

    fn finish(&self, cx: &mut Context) {
        if let Some(file) = &self.traceinfo {
            self.end_all(cx);
            file.write(cx, b"</trace>\n");
            file.flush(cx);
        }
    }

    fn take_state(&self, cx: &mut Context, old: &dyn Any) {
        let Some(old) = old.downcast_ref::<Self>() else { return };
        self.table.borrow_mut().take_flows(&mut old.table.borrow_mut());
        self.latest.set(old.latest.get());
        if let (Some(file), Some(old_file)) = (&self.traceinfo, &old.traceinfo) {
            file.take_over(old_file);
        }
        if self.fragments {
            self.waiting.swap(&old.waiting);
            self.set_timer(cx);
        }
    }
}
