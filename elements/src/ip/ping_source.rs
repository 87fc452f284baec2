use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::cell::{Cell, RefCell};
use core::net::Ipv4Addr;

use click::args::{Bytes, FromArg, Interval, Scope};
use click::{Batch, Context, Element, MILLISECOND, Nanos, Packet, Ports, Reason, SECOND, element};

use super::icmp_encap::IcmpEncap;
use super::ping_statistics::{PingStatistics, milliseconds, seconds};
use crate::headers::{IcmpHeader, Ipv4Header, View};

element! {
    /// Sends ICMP echo requests, as ping(1) does: one after each interval, or one for each pull.
    ///
    /// The requests are IP packets with a time to live of 200. The input, if it is connected, takes the replies with
    /// their IP headers marked, and measures loss and round trips.
    pub static ICMP_PING_SOURCE = "ICMPPingSource" for PingSource {
        inputs: Ports::PUSH.between(0, 1),
        outputs: Ports::AGNOSTIC,
        traits: [Stateful, SeparatePorts],
        args: {
            /// The source address.
            required src: Ipv4Addr;
            /// The destination address.
            required dst: Ipv4Addr;
            /// The time before each request, by default a second. It is rounded to milliseconds.
            keyword interval: Period = Period(SECOND);
            /// The identifier. As in Click, its less significant byte is sent first.
            keyword identifier: u16 = 0;
            /// How many requests to send, or -1 for no limit.
            keyword limit: i64 = -1;
            /// If true, the driver is stopped when the request after the last would be due.
            keyword stop: bool = false;
            /// The body of each request.
            keyword data: Bytes = Bytes::default();
            /// If false, it sends nothing.
            keyword active: bool = true;
            /// If true, each reply brings the next request at once, whatever INTERVAL and LIMIT say.
            keyword mirror: bool = false;
            /// If true, each reply is logged, and the summary at the end.
            keyword verbose: bool = true;
        },
        new: |setup| {
            if mirror && setup.output_pulls(0) {
                return Err("MIRROR needs an output that pushes".into());
            }
            if data.0.len() > MOST_DATA {
                return Err(format!("DATA: a request holds at most {MOST_DATA} bytes"));
            }
            Ok(PingSource {
                encap: IcmpEncap::new(src, dst, TTL, (IcmpHeader::ECHO, 0), identifier.swap_bytes()),
                data: data.0,
                interval: interval.0.into(),
                limit: limit.into(),
                active: active.into(),
                stops: stop,
                is_pulled: setup.output_pulls(0),
                mirror,
                verbose,
                count: Cell::new(0),
                is_timer_set: Cell::new(false),
                statistics: RefCell::default(),
            })
        },
        handlers: {
            /// The ACTIVE argument.
            read active: |ping, _| ping.active.get();
            /// Sets the ACTIVE argument. When it becomes true, a request is due at once.
            write active: |ping, cx, active| ping.set_active(cx, active);
            /// The SRC argument.
            cell src: |ping| &ping.encap.ip.source;
            /// The DST argument.
            cell dst: |ping| &ping.encap.ip.destination;
            /// Sets the LIMIT argument.
            write limit: |ping, cx, limit| ping.set_limit(cx, limit);
            /// Sets the INTERVAL argument.
            write interval: |ping, _, Period(interval)| ping.interval.set(interval);
            /// How many requests it has sent.
            read count: |ping, _| ping.count.get();
            /// Starts the numbering, the count and the measurements afresh.
            write reset_counts: |ping, cx, ()| ping.reset(cx);
            /// The loss, and the round trips in milliseconds, as ping(1) sums them up.
            read summary: |ping, _| ping.summary();
            /// The shortest round trip.
            read rtt_min: |ping, _| seconds(ping.statistics.borrow().shortest);
            /// The mean round trip.
            read rtt_avg: |ping, _| seconds(ping.statistics.borrow().mean());
            /// The longest round trip.
            read rtt_max: |ping, _| seconds(ping.statistics.borrow().longest);
        },
    }
}

const TTL: u8 = 200;
const MOST_DATA: usize = u16::MAX as usize - Ipv4Header::LEN - IcmpHeader::LEN;

/// Whole milliseconds, and at least one.
struct Period(Nanos);

impl FromArg for Period {
    fn from_arg(text: &str, scope: &Scope) -> Result<Self, String> {
        let rounded = Interval::from_arg(text, scope)?.0.saturating_add(MILLISECOND / 2) / MILLISECOND;
        Ok(Self(rounded.max(1) * MILLISECOND))
    }
}

struct PingSource {
    encap: IcmpEncap,
    data: Vec<u8>,
    interval: Cell<Nanos>,
    limit: Cell<i64>,
    active: Cell<bool>,
    stops: bool,
    is_pulled: bool,
    mirror: bool,
    verbose: bool,
    count: Cell<u64>,
    is_timer_set: Cell<bool>,
    statistics: RefCell<PingStatistics>,
}

impl PingSource {
    fn has_more(&self) -> bool {
        u64::try_from(self.limit.get()).ok().is_none_or(|limit| self.count.get() < limit)
    }

    /// Has the next request come after `delay`, unless one is already on its way or there is none to send.
    fn resume(&self, cx: &mut Context, delay: Nanos) {
        if !self.active.get() || !self.has_more() {
            return;
        }
        if self.is_pulled {
            cx.wake_pullers();
        } else if !self.is_timer_set.get() {
            self.wait(cx, delay);
        }
    }

    fn wait(&self, cx: &mut Context, delay: Nanos) {
        self.is_timer_set.set(true);
        cx.set_timer(cx.now().saturating_add(delay));
    }

    fn set_active(&self, cx: &mut Context, active: bool) {
        self.active.set(active);
        if !active {
            self.is_timer_set.set(false);
            cx.cancel_timer();
        }
        self.resume(cx, 0);
    }

    fn set_limit(&self, cx: &mut Context, limit: i64) {
        self.limit.set(limit);
        self.resume(cx, self.interval.get());
    }

    fn reset(&self, cx: &mut Context) {
        self.count.set(0);
        self.encap.ip.next_id.set(1);
        self.statistics.take();
        self.resume(cx, self.interval.get());
    }

    fn summary(&self) -> String {
        self.statistics.borrow().summary(self.count.get())
    }

    /// Makes the next request of `packet`, which holds its body.
    fn request(&self, cx: &mut Context, mut packet: Packet) -> Option<Packet> {
        let sequence = self.encap.ip.next_id.get();
        if let Err(reason) = self.encap.wrap(cx, &mut packet) {
            cx.drop_packet(packet, reason);
            return None;
        }
        packet.annotations_mut().timestamp = cx.timestamp();
        self.count.update(|count| count + 1);
        if cx.inputs() > 0 {
            self.statistics.borrow_mut().note_request(sequence, cx.now());
        }
        Some(packet)
    }

    fn next_request(&self, cx: &mut Context) -> Option<Packet> {
        if !self.has_more() {
            if self.stops {
                cx.request_stop();
            }
            return None;
        }
        let body = cx.packet(&self.data)?;
        self.request(cx, body)
    }

    /// Whether `packet` answers one of its requests.
    fn note_reply(&self, cx: &mut Context, packet: &Packet) -> Option<()> {
        let ip = Ipv4Header::view(packet.network()).filter(|ip| ip.protocol == Ipv4Header::ICMP)?;
        let icmp = IcmpHeader::view(packet.transport())
            .filter(|icmp| icmp.kind == IcmpHeader::ECHO_REPLY && icmp.identifier == self.encap.identifier)?;
        let trip = self.statistics.borrow_mut().note_reply(icmp.sequence.get(), cx.now())?;
        if self.verbose {
            let len = usize::from(ip.total_len.get()).saturating_sub(ip.header_len() + IcmpHeader::LEN);
            let (source, sequence, ttl, time) = (ip.source(), icmp.sequence, ip.ttl, milliseconds(trip));
            log(cx, &format!("{len} bytes from {source}: icmp_seq={sequence} ttl={ttl} time={time} ms"));
        }
        Some(())
    }
}

fn log(cx: &mut Context, line: &str) {
    cx.log(&format!("{} :: ICMPPingSource: {line}", cx.name()));
}

impl Element for PingSource {
    fn initialize(&self, cx: &mut Context) -> Result<(), String> {
        self.resume(cx, self.interval.get());
        Ok(())
    }

    fn run_timer(&self, cx: &mut Context) {
        self.is_timer_set.set(false);
        if self.has_more() && !self.mirror {
            self.wait(cx, self.interval.get());
        }
        if let Some(request) = self.next_request(cx) {
            cx.push_one(0, request);
        }
    }

    fn pull(&self, cx: &mut Context, _: usize, limit: usize, batch: &mut Batch) {
        if self.active.get() {
            batch.extend((0..limit).map_while(|_| self.next_request(cx)));
        }
    }

    fn push(&self, cx: &mut Context, _: usize, batch: &mut Batch) {
        for mut packet in batch.drain() {
            if self.note_reply(cx, &packet).is_none() {
                cx.drop_packet(packet, Reason(&"not_reply"));
            } else if self.mirror && self.active.get() {
                packet.strip((packet.len() + IcmpHeader::LEN).saturating_sub(packet.transport().len()));
                if let Some(request) = self.request(cx, packet) {
                    cx.push_one(0, request);
                }
            } else {
                cx.consume(packet);
            }
        }
    }

    fn finish(&self, cx: &mut Context) {
        if self.verbose && cx.inputs() > 0 {
            self.summary().lines().for_each(|line| log(cx, line));
        }
    }
}
