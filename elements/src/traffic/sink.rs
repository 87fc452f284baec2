use alloc::collections::BTreeMap;
use alloc::collections::btree_map::Entry;
use core::any::Any;
use core::cell::RefCell;
use core::net::Ipv4Addr;

use click::{Batch, Context, Element, Nanos, Packet, Ports, element};

use super::probe::Stamp;
use super::{Arrivals, IcmpErrors, report};
use crate::headers::{IcmpHeader, Ipv4Header, View};

const MAX_FLOWS: usize = 1 << 16;

element! {
    /// Measures test traffic: its sequence, its rate and, by the lab's clock, its latency.
    ///
    /// It takes IP packets with a marked header, and keeps the UDP from a TrafficSource and all ICMP. The rest goes
    /// to the output, if that is connected. Its handlers are the lab's, not for users' programs.
    pub static TRAFFIC_SINK = "TrafficSink" for TrafficSink {
        inputs: Ports::PUSH,
        outputs: Ports::PUSH.between(0, 1),
        new: |_| Ok(TrafficSink::default()),
        handlers: {
            /// What has arrived of a flow. A flow is announced at its first packet.
            query _report: |sink, _, id: u32| report(sink.flows.borrow().get(&id), id);
            /// Removes a flow.
            write _forget: |sink, _, id: u32| drop(sink.flows.borrow_mut().remove(&id));
        },
    }
}

#[derive(Default)]
struct TrafficSink {
    flows: RefCell<BTreeMap<u32, Arrivals>>,
}

/// The source and stamp of a UDP probe, or of the reply to an echo probe.
#[inline]
fn probe(packet: &Packet) -> Option<(Ipv4Addr, &Stamp)> {
    let (ip, transport) = (Ipv4Header::view(packet.network())?, packet.transport());
    let is_reply = || ip.protocol == Ipv4Header::ICMP && transport.first() == Some(&IcmpHeader::ECHO_REPLY);
    let is_measured = (ip.protocol == Ipv4Header::UDP || is_reply()) && !ip.is_fragment();
    Some((ip.source(), Stamp::after(transport).filter(|_| is_measured)?))
}

/// The flow and the description of an ICMP error that answers an echo probe.
fn echo_error(packet: &Packet, now: Nanos) -> Option<(u32, IcmpErrors)> {
    let (ip, icmp) = (Ipv4Header::view(packet.network())?, IcmpHeader::view(packet.transport())?);
    let is_fatal = [IcmpHeader::UNREACHABLE, IcmpHeader::TIME_EXCEEDED, IcmpHeader::PARAMETER_PROBLEM]
        .contains(&icmp.kind);
    let quote = &packet.transport()[IcmpHeader::LEN..];
    let quoted_ip = Ipv4Header::view(quote).filter(|quoted| quoted.protocol == Ipv4Header::ICMP)?;
    let stamp = Stamp::after(quote.get(quoted_ip.header_len()..)?).filter(|_| is_fatal && is_icmp(packet))?;
    let round_trip = now.saturating_sub(stamp.sent.get());
    Some((
        stamp.flow.get(),
        IcmpErrors { from: ip.source(), kind: icmp.kind, code: icmp.code, count: 1, round_trip },
    ))
}

fn is_icmp(packet: &Packet) -> bool {
    Ipv4Header::view(packet.network()).is_some_and(|ip| ip.protocol == Ipv4Header::ICMP)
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
    fn record_run(&self, cx: &mut Context, packets: &[Packet], now: Nanos) -> usize {
        let Some((source, first)) = probe(&packets[0]) else { return 0 };
        let mut length = 0;
        self.with_flow(cx, first.flow.get(), |flow| {
            let mut fresh = 0;
            for (from, stamp) in packets.iter().map_while(probe) {
                if from != source || stamp.flow != first.flow {
                    break;
                }
                length += 1;
                fresh += u64::from(flow.arrive(stamp.sequence.get(), stamp.sent.get(), now));
            }
            flow.count_source(source, fresh);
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
            let run = self.record_run(cx, &batch[index..], now);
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
            others.extend(batch.extract(|packet| probe(packet).is_none() && !is_icmp(packet)));
        }
        cx.pool().free_batch(batch);
        cx.push(0, &mut others);
        cx.pool().recycle(others);
    }
}
