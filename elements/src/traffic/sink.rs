use alloc::collections::BTreeMap;
use alloc::collections::btree_map::Entry;
use core::any::Any;
use core::cell::RefCell;
use core::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use arrayvec::ArrayVec;
use click::{Batch, Context, Element, MAX_BATCH, Nanos, Packet, Ports, element};

use super::probe::{Stamp, usual_probe};
use super::{Arrivals, IcmpErrors, report};
use crate::headers::{FRAMING, IcmpHeader, Ipv4Header, View};
use crate::ip6::header::Ipv6Header;
use crate::link::wire_bytes;

const MAX_FLOWS: usize = 1 << 16;

element! {
    /// Measures test traffic: its sequence, its rate and, by the lab's clock, its latency.
    ///
    /// It takes IPv4 or IPv6 packets with a marked header, and keeps the UDP from a TrafficSource and all ICMP. The rest
    /// goes to the output, if that is connected. Its handlers are the lab's, not for users' programs.
    pub static TRAFFIC_SINK = "TrafficSink" for TrafficSink {
        inputs: Ports::PUSH,
        outputs: Ports::PUSH.between(0, 1),
        new: |_| Ok(TrafficSink::default()),
        handlers: {
            /// What has arrived of a flow. A flow is announced at its first packet.
            query _report: |sink, _, id: u32| report(sink.flows.borrow().get(&id), id);
            /// The flow's running totals.
            query _progress: |sink, _, id: u32| report(sink.flows.borrow().get(&id).map(Arrivals::progress).as_ref(), id);
            /// Removes a flow.
            write _forget: |sink, _, id: u32| drop(sink.flows.borrow_mut().remove(&id));
        },
    }
}

#[derive(Default)]
struct TrafficSink {
    flows: RefCell<BTreeMap<u32, Arrivals>>,
}

#[inline]
fn is_ipv6(packet: &Packet) -> bool {
    packet.network().first().is_some_and(|first| first >> 4 == 6)
}

/// The source and stamp of a UDP probe, or of the reply to an echo probe.
fn probe(packet: &Packet) -> Option<(Ipv4Addr, &Stamp)> {
    let (ip, transport) = (Ipv4Header::view(packet.network())?, packet.transport());
    let is_reply = || ip.protocol == Ipv4Header::ICMP && transport.first() == Some(&IcmpHeader::ECHO_REPLY);
    let is_measured = (ip.protocol == Ipv4Header::UDP || is_reply()) && !ip.is_fragment() && !is_ipv6(packet);
    Some((ip.source(), Stamp::after(transport).filter(|_| is_measured)?))
}

fn probe6(packet: &Packet) -> Option<(Ipv6Addr, &Stamp)> {
    let (ip, transport) = (Ipv6Header::view(packet.network())?, packet.transport());
    let is_reply = ip.next_header == Ipv6Header::ICMP && transport.first() == Some(&Ipv6Header::ECHO_REPLY);
    let is_measured = (ip.next_header == Ipv4Header::UDP || is_reply) && is_ipv6(packet);
    Some((ip.source(), Stamp::after(transport).filter(|_| is_measured)?))
}

/// The source of an ICMP or ICMPv6 packet, and the message.
fn icmp(packet: &[u8]) -> Option<(IpAddr, &[u8])> {
    if packet.first()? >> 4 == 6 {
        let ip = Ipv6Header::view(packet).filter(|ip| ip.next_header == Ipv6Header::ICMP)?;
        Some((ip.source().into(), &packet[Ipv6Header::LEN..]))
    } else {
        let ip = Ipv4Header::view(packet).filter(|ip| ip.protocol == Ipv4Header::ICMP)?;
        Some((ip.source().into(), packet.get(ip.header_len()..).unwrap_or_default()))
    }
}

/// The flow and the description of an ICMP error that answers an echo probe.
fn echo_error(packet: &Packet, now: Nanos) -> Option<(u32, IcmpErrors)> {
    let (from, message) = icmp(packet.network())?;
    let is_expired = match (from, *message.first()?) {
        (IpAddr::V4(_), IcmpHeader::TIME_EXCEEDED) | (IpAddr::V6(_), Ipv6Header::TIME_EXCEEDED) => true,
        (IpAddr::V4(_), IcmpHeader::UNREACHABLE | IcmpHeader::PARAMETER_PROBLEM) => false,
        (IpAddr::V6(_), ..Ipv6Header::ECHO) => false,
        _ => return None,
    };
    let stamp = Stamp::after(icmp(message.get(IcmpHeader::LEN..)?)?.1)?;
    let round_trip = now.saturating_sub(stamp.sent.get());
    Some((stamp.flow.get(), IcmpErrors { from, is_expired, count: 1, round_trip }))
}

fn is_kept(packet: &Packet) -> bool {
    probe(packet).is_some() || probe6(packet).is_some() || icmp(packet.network()).is_some()
}

impl TrafficSink {
    fn with_flow(&self, cx: &mut Context, id: u32, record: impl FnOnce(&mut Arrivals)) {
        let mut flows = self.flows.borrow_mut();
        let has_room = flows.len() < MAX_FLOWS;
        match flows.entry(id) {
            Entry::Occupied(flow) => record(flow.into_mut()),
            Entry::Vacant(flow) if has_room => {
                cx.announce(id);
                record(flow.insert(Arrivals::default()));
            }
            Entry::Vacant(_) => {}
        }
    }

    /// Records the probes at the start of `packets` that are of one flow and source, and returns how many they are.
    fn record_run<Address: Copy + PartialEq + Into<IpAddr>>(
        &self,
        cx: &mut Context,
        packets: &[Packet],
        now: Nanos,
        probe: impl Fn(&Packet) -> Option<(Address, &Stamp)>,
    ) -> usize {
        let Some((source, first)) = probe(&packets[0]) else { return 0 };
        let (id, mut length) = (first.flow, 0);
        self.with_flow(cx, id.get(), |flow| {
            let (mut sent, mut bytes) = (ArrayVec::<_, MAX_BATCH>::new(), 0);
            let is_other = |packet: &Packet| {
                let belongs = |&(from, stamp): &(Address, &Stamp)| from == source && stamp.flow == id;
                let Some((_, stamp)) = probe(packet).filter(belongs) else { return true };
                let size = wire_bytes((packet.network().len() + FRAMING) as u64);
                if flow.is_new(stamp.sequence.get()) {
                    sent.push(stamp.sent.get());
                    bytes += size;
                }
                false
            };
            length = packets.iter().position(is_other).unwrap_or(packets.len());
            flow.arrive(&sent, now);
            flow.bytes += bytes;
            flow.count_source(source.into(), sent.len() as u64);
        });
        length.max(1)
    }
}

impl Element for TrafficSink {
    fn take_state(&self, _: &mut Context, old: &dyn Any) {
        if let Some(old) = old.downcast_ref::<Self>() {
            self.flows.swap(&old.flows);
        }
    }

    fn push(&self, cx: &mut Context, _: usize, batch: &mut Batch) {
        let now = cx.clock();
        let mut index = 0;
        let mut any_other = false;
        while index < batch.len() {
            let run = match &batch[index..] {
                rest if usual_probe(&rest[0]).is_some() => self.record_run(cx, rest, now, usual_probe),
                rest if is_ipv6(&rest[0]) => self.record_run(cx, rest, now, probe6),
                rest => self.record_run(cx, rest, now, probe),
            };
            if run == 0 {
                any_other = true;
                if let Some((id, error)) = echo_error(&batch[index], now) {
                    self.with_flow(cx, id, |flow| flow.count_error(error));
                }
            }
            index += run.max(1);
        }
        let mut others = cx.pool().batch();
        if any_other {
            others.extend(batch.extract(|packet| !is_kept(packet)));
        }
        cx.pool().free_batch(batch);
        cx.push(0, &mut others);
        cx.pool().recycle(others);
    }
}
