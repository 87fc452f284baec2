//! One end of a connection of test traffic.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use core::net::SocketAddr;

use click::{Batch, Context, Nanos, Packet, Tag};
use smoltcp::time::Duration;

use crate::headers::FRAMING;
use crate::tcp::{Offer, Segment, Sender, Stack, State, Window, prepare_for_routing, segment_len};
use crate::traffic::{Arrivals, Flow, Progress, Protocol, report, source_port};

/// A sender gives up when it has heard nothing for this long.
const PATIENCE: Duration = Duration::from_secs(60);
/// A receiver takes segments of any size.
const LARGEST_MTU: usize = 9000;
/// For the direction that carries nothing.
const IDLE_BUFFER: usize = 2048;
const MAX_WINDOW: usize = 1 << 28;
const SOURCE_PORTS: u32 = 1 << 14;

pub enum Role {
    Sender(Box<Sender>),
    Receiver(Box<Arrivals>),
}

impl Role {
    pub fn report(&self, flow: u32) -> Result<String, String> {
        match self {
            Self::Sender(sender) => report(Some(&sender.sent), flow),
            Self::Receiver(arrivals) => report(Some(&**arrivals), flow),
        }
    }

    pub fn progress(&self) -> Progress {
        match self {
            Self::Sender(sender) => sender.sent.progress(),
            Self::Receiver(arrivals) => arrivals.progress(),
        }
    }
}

pub struct Connection {
    pub flow: u32,
    pub role: Role,
    /// When `transmit` next has something to do.
    pub wake: Option<Nanos>,
    /// A sender stops after this many bytes, or at this time.
    limits: (u64, Nanos),
    is_announced: bool,
    tag: Tag,
    window: u32,
    local: SocketAddr,
    remote: SocketAddr,
    stack: Box<Stack>,
}

/// As much of `window` as the node can spare. A Xen guest has little, which its packet buffers tell.
fn affordable(cx: &mut Context, window: u32) -> usize {
    (window as usize).min(cx.pool().capacity_for(1500).saturating_mul(64)).clamp(LARGEST_MTU, MAX_WINDOW)
}

impl Connection {
    pub fn connect(cx: &mut Context, flow: &Flow, seed: u64) -> Result<Self, String> {
        let (&Protocol::Tcp { port, congestion, window }, &[(from, to)]) = (&flow.protocol, &flow.pairs[..])
        else {
            return Err("the flow is not TCP between two addresses".into());
        };
        let mtu = usize::from(flow.size.largest()).saturating_sub(FRAMING);
        let segment_len =
            segment_len(from, mtu).ok_or_else(|| format!("an MTU of {mtu} is too small for TCP"))?;
        // In whole segments, so that none is cut where the buffer wraps.
        let buffer = affordable(cx, window) / segment_len * segment_len;
        let stack = Stack::new(from, mtu, [IDLE_BUFFER, buffer], seed, cx.now(), cx.pool());
        let mut stack = stack.ok_or("the node has no memory left for a connection")?;
        let (local, remote) =
            ((from, source_port((flow.id % SOURCE_PORTS) as u16)).into(), (to, port).into());
        stack.socket().set_hop_limit(Some(flow.ttl.max(1)));
        stack.socket().set_timeout(Some(PATIENCE));
        stack.connect(local, remote).ok_or_else(|| format!("TCP cannot connect to {to}"))?;
        let sender =
            Sender::new(flow.start, segment_len, Window::new(congestion, (buffer / segment_len) as f64));
        let role = Role::Sender(Box::new(sender));
        Ok(Self {
            flow: flow.id,
            role,
            wake: Some(flow.start),
            limits: (flow.count, flow.end),
            is_announced: false,
            tag: Tag(flow.tag),
            window,
            local,
            remote,
            stack,
        })
    }

    pub fn accept(
        cx: &mut Context,
        syn: &Segment,
        Offer { flow, window }: Offer,
        tag: Tag,
        seed: u64,
    ) -> Option<Self> {
        let buffers = [affordable(cx, window), IDLE_BUFFER];
        let mut stack = Stack::new(syn.to.ip(), LARGEST_MTU, buffers, seed, cx.now(), cx.pool())?;
        stack.socket().set_hop_limit(Some(u8::MAX));
        stack.socket().listen(syn.to).ok()?;
        let role = Role::Receiver(Box::default());
        Some(Self {
            flow,
            role,
            wake: None,
            limits: (0, 0),
            is_announced: false,
            tag,
            window,
            local: syn.to,
            remote: syn.from,
            stack,
        })
    }

    pub fn is_for(&self, segment: &Segment) -> bool {
        (segment.from, segment.to) == (self.remote, self.local)
    }

    pub fn describe(&self) -> String {
        let state = self.stack.state();
        let figures = match &self.role {
            Role::Sender(sender) => sender.describe(),
            Role::Receiver(arrivals) => format!("received={}", arrivals.bytes),
        };
        format!("{} {} {state} {figures}\n", self.local, self.remote)
    }

    /// Takes a segment that was due at `due`.
    pub fn receive(&mut self, cx: &mut Context, segment: &Segment, due: Nanos, out: &mut Batch) {
        let clock = cx.clock();
        let times = if let Role::Sender(sender) = &mut self.role {
            sender.note_acknowledgment(segment, clock)
        } else {
            1
        };
        (0..times).for_each(|_| self.hand_over(cx, segment, (due, clock), out));
        let socket = self.stack.socket();
        match &mut self.role {
            // Not at once: on a path without delay the connection would never let the lab's time move.
            Role::Sender(_) => self.wake = Some(self.wake.map_or(clock, |wake| wake.min(clock))),
            Role::Receiver(arrivals) => {
                arrivals.received += u64::from(segment.payload_len() > 0);
                while let Ok(len @ 1..) = socket.recv(|bytes| (bytes.len(), bytes.len())) {
                    if arrivals.bytes > 0 {
                        arrivals.longest_silence =
                            arrivals.longest_silence.max(clock.saturating_sub(arrivals.last));
                    }
                    (arrivals.bytes, arrivals.last) = (arrivals.bytes + len as u64, clock);
                }
                if socket.state() == State::CloseWait {
                    socket.close();
                }
                self.transmit(cx, due, out);
            }
        }
    }

    fn hand_over(
        &mut self,
        cx: &mut Context,
        segment: &Segment,
        (due, clock): (Nanos, Nanos),
        out: &mut Batch,
    ) {
        let first = out.len();
        self.stack.receive(segment.packet, cx.now(), out, cx.pool());
        out[first..].iter_mut().for_each(|packet| self.dress(cx, packet, due, clock));
    }

    /// Sends all that the windows and the timers allow.
    pub fn transmit(&mut self, cx: &mut Context, due: Nanos, out: &mut Batch) {
        let (now, clock, (bytes, end)) = (cx.now(), cx.clock(), self.limits);
        loop {
            if let Role::Sender(sender) = &mut self.role {
                if let until @ Some(_) = sender.held_until(now) {
                    return self.wake = until;
                }
                sender.feed_zeros(self.stack.socket(), bytes, end, now);
            }
            let first = out.len();
            let has_more = self.stack.transmit(now, out, cx.pool());
            out[first..].iter_mut().for_each(|packet| self.dress(cx, packet, due, clock));
            if !has_more {
                break;
            }
        }
        self.wake = self.stack.next_timer(now);
        if let Role::Sender(_) = self.role {
            self.wake =
                self.wake.into_iter().chain(Some(end).filter(|&end| end > now && end < Nanos::MAX)).min();
            let is_over = matches!(self.stack.state(), State::TimeWait | State::Closed);
            if is_over && !core::mem::replace(&mut self.is_announced, true) {
                cx.announce(self.flow);
            }
        }
    }

    /// Makes what smoltcp has written ready for a route lookup.
    fn dress(&mut self, cx: &mut Context, packet: &mut Packet, due: Nanos, clock: Nanos) {
        prepare_for_routing(packet, cx.timestamp());
        packet.set_due(due);
        cx.pool().set_tag(packet, self.tag);
        if let (Role::Sender(sender), Some(segment)) = (&mut self.role, Segment::parse(packet.data())) {
            sender.note_sent(&segment, clock);
            if segment.is_first() {
                Offer { flow: self.flow, window: self.window }.add_to(cx, packet);
            }
        }
    }
}
