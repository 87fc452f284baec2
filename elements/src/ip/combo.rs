//! The two halves of a router's forwarding path, each as one element.

use alloc::vec::Vec;
use core::net::Ipv4Addr;

use click::{Annotations, Batch, Context, Element, Packet, Ports, Prefix, Verdict, element};

use super::address::FixIpSrc;
use super::broadcast::{BROADCAST, arrived_as_broadcast};
use super::check::{CheckIpHeader, SourceRule};
use super::gateway_options::IpGwOptions;
use super::ttl::DecIpTtl;
use crate::headers::{EthernetHeader, View};

element! {
    /// Does the work of `Paint(COLOR) -> Strip(14) -> CheckIPHeader`, and drops the bad packets.
    pub static IP_INPUT_COMBO = "IPInputCombo" for InputCombo {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        args: {
            /// The paint.
            required color: u8;
            /// An old form of BADSRC, to which 0.0.0.0 and 255.255.255.255 are added.
            optional old_badsrc: Option<Vec<Ipv4Addr>> = None;
            /// As for CheckIPHeader.
            keyword badsrc: Vec<Ipv4Addr> = Vec::new();
            /// As for CheckIPHeader.
            keyword gooddst: Vec<Ipv4Addr> = Vec::new();
            /// As for CheckIPHeader.
            keyword interfaces: Vec<Prefix> = Vec::new();
        },
        new: |setup| {
            let implied = old_badsrc.iter().flat_map(|listed| listed.iter().chain(&NO_HOSTS));
            let sources = SourceRule::new(implied.copied().chain(badsrc).collect(), gooddst, &interfaces);
            Ok(InputCombo { color, check: CheckIpHeader::new(setup, 0, true, sources, false) })
        },
        handlers: {
            /// How many packets were bad.
            read drops: |combo, _| combo.check.faults.total();
        },
    }
}

const NO_HOSTS: [Ipv4Addr; 2] = [Ipv4Addr::UNSPECIFIED, Ipv4Addr::BROADCAST];

struct InputCombo {
    color: u8,
    check: CheckIpHeader,
}

impl Element for InputCombo {
    #[inline]
    fn process(&self, cx: &mut Context, packet: &mut Packet) -> Verdict {
        packet.annotations_mut().bytes[Annotations::PAINT] = self.color;
        packet.strip(EthernetHeader::LEN);
        self.check.process(cx, packet)
    }
}

element! {
    /// Does the work of DropBroadcasts, PaintTee, IPGWOptions, FixIPSrc, DecIPTTL and CheckLength, in that order.
    ///
    /// Output 1 gets a copy of each packet that has the paint. Output 2 gets those with a malformed option, output 3
    /// those that have expired, and output 4 those that are too long.
    pub static IP_OUTPUT_COMBO = "IPOutputCombo" for OutputCombo {
        inputs: Ports::PUSH,
        outputs: Ports::PUSH.between(5, 5),
        args: {
            /// The paint of the packets that came in by this interface.
            required color: u8;
            /// This interface's address.
            required ipaddr: Ipv4Addr;
            /// The longest packet for output 0, in bytes.
            required mtu: usize;
        },
        new: |_| Ok(OutputCombo {
            color,
            options: IpGwOptions::new(ipaddr, Vec::new()),
            source: FixIpSrc(ipaddr),
            ttl: DecIpTtl::new(true, true),
            mtu,
        }),
    }
}

const PAINTED: usize = 1;
const BAD_OPTION: usize = 2;
const EXPIRED: usize = 3;
const TOO_LONG: usize = 4;

struct OutputCombo {
    color: u8,
    options: IpGwOptions,
    source: FixIpSrc,
    ttl: DecIpTtl,
    mtu: usize,
}

impl OutputCombo {
    #[inline]
    fn is_copied(&self, packet: &Packet) -> bool {
        packet.annotations().bytes[Annotations::PAINT] == self.color && !arrived_as_broadcast(packet)
    }

    #[inline]
    fn judge(&self, cx: &mut Context, packet: &mut Packet) -> Verdict {
        if arrived_as_broadcast(packet) {
            return Verdict::Drop(BROADCAST);
        }
        match self.options.process(cx, packet) {
            Verdict::PASS => self.source.process(cx, packet),
            Verdict::Reject(_) => return Verdict::To(BAD_OPTION),
            dropped => return dropped,
        };
        match self.ttl.process(cx, packet) {
            Verdict::Reject(_) => Verdict::To(EXPIRED),
            Verdict::PASS if packet.len() > self.mtu => Verdict::To(TOO_LONG),
            other => other,
        }
    }

    fn forward(&self, cx: &mut Context, batch: &mut Batch) {
        cx.dispatch(batch, |cx, packet| self.judge(cx, packet));
    }
}

impl Element for OutputCombo {
    fn push(&self, cx: &mut Context, _: usize, batch: &mut Batch) {
        if !batch.iter().any(|packet| self.is_copied(packet)) {
            return self.forward(cx, batch);
        }
        let mut run = cx.pool().batch();
        for packet in batch.drain() {
            if self.is_copied(&packet) {
                self.forward(cx, &mut run);
                if let Some(copy) = cx.duplicate(&packet) {
                    cx.push_one(PAINTED, copy);
                }
            }
            run.push(packet);
        }
        self.forward(cx, &mut run);
        cx.pool().recycle(run);
    }
}
