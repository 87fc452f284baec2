//! One end of a connection. Each has a smoltcp interface of its own, so that it can have any address and MTU.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::net::{IpAddr, SocketAddr};

use click::{Batch, Context, MICROSECOND, Nanos, Packet, SECOND, Tag};
use smoltcp::iface::{Config, Interface, PollResult, SocketHandle, SocketSet};
use smoltcp::socket::tcp::{Socket, SocketBuffer, State};
use smoltcp::time::{Duration, Instant};
use smoltcp::wire::{HardwareAddress, IpCidr};

use super::congestion::Window;
use super::device::Device;
use super::segment::{Offer, Segment};
use super::sender::Sender;
use crate::headers::{Ipv4Header, TcpHeader, View};
use crate::ip6::address::set_destination;
use crate::ip6::header::Ipv6Header;
use crate::traffic::{Arrivals, Flow, Progress, Protocol, report, source_port};

/// A sender gives up when it has heard nothing for this long.
const PATIENCE: Duration = Duration::from_secs(60);
/// A receiver takes segments of any size.
const LARGEST_MTU: usize = 9000;
/// For the direction that carries nothing.
const IDLE_BUFFER: usize = 2048;
const MAX_WINDOW: usize = 1 << 28;
const SOURCE_PORTS: u32 = 1 << 14;
/// The Ethernet header and the FCS.
const FRAMING: usize = 18;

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
    tag: Tag,
    window: u32,
    local: SocketAddr,
    remote: SocketAddr,
    stack: Box<Stack>,
}

struct Stack {
    interface: Interface,
    sockets: SocketSet<'static>,
    handle: SocketHandle,
    mtu: usize,
}

fn instant(time: Nanos) -> Instant {
    Instant::from_micros((time / MICROSECOND) as i64)
}

fn ip_header_len(address: IpAddr) -> usize {
    if address.is_ipv6() { Ipv6Header::LEN } else { Ipv4Header::LEN }
}

/// As much of `window` as the node can spare. A Xen guest has little, which its packet buffers tell.
fn affordable(cx: &mut Context, window: u32) -> usize {
    (window as usize).min(cx.pool().capacity_for(1500).saturating_mul(64)).clamp(LARGEST_MTU, MAX_WINDOW)
}

impl Stack {
    /// `buffers` are the sizes for receiving and for sending. None if there is not that much memory.
    fn new(
        cx: &mut Context,
        address: IpAddr,
        mtu: usize,
        buffers: [usize; 2],
        seed: u64,
    ) -> Option<Box<Self>> {
        // Only a test, since zeroed memory costs nothing until it is used, and has no fallible form.
        Vec::<u8>::new().try_reserve_exact(2 * (buffers[0] + buffers[1])).ok()?;
        let [receiving, sending] = buffers.map(|len| SocketBuffer::new(alloc::vec![0; len]));
        let mut config = Config::new(HardwareAddress::Ip);
        config.random_seed = seed;
        let now = instant(cx.now());
        let mut device = Device { mtu, incoming: None, outgoing: &mut Batch::default(), pool: cx.pool() };
        let mut interface = Interface::new(config, &mut device, now);
        let is_unicast = !address.is_multicast() && address != IpAddr::from([255; 4]);
        let own = is_unicast.then(|| IpCidr::new(address.into(), 0))?;
        interface.update_ip_addrs(|addresses| addresses.extend([own]));
        let mut sockets = SocketSet::new(Vec::with_capacity(1));
        let handle = sockets.add(Socket::new(receiving, sending));
        Some(Box::new(Self { interface, sockets, handle, mtu }))
    }

    fn socket(&mut self) -> &mut Socket<'static> {
        self.sockets.get_mut(self.handle)
    }
}

impl Connection {
    pub fn connect(cx: &mut Context, flow: &Flow, seed: u64) -> Result<Self, String> {
        let (&Protocol::Tcp { port, congestion, window }, &[(from, to)]) = (&flow.protocol, &flow.pairs[..])
        else {
            return Err("the flow is not TCP between two addresses".into());
        };
        let mtu = usize::from(flow.size.largest()).saturating_sub(FRAMING);
        let segment_len = mtu.checked_sub(ip_header_len(from) + TcpHeader::LEN).filter(|&len| len >= 48);
        let segment_len = segment_len.ok_or_else(|| format!("an MTU of {mtu} is too small for TCP"))?;
        // In whole segments, so that none is cut where the buffer wraps.
        let buffer = affordable(cx, window) / segment_len * segment_len;
        let stack = Stack::new(cx, from, mtu, [IDLE_BUFFER, buffer], seed);
        let mut stack = stack.ok_or("the node has no memory left for a connection")?;
        let (local, remote) =
            ((from, source_port((flow.id % SOURCE_PORTS) as u16)).into(), (to, port).into());
        let Stack { interface, sockets, handle, .. } = &mut *stack;
        let socket: &mut Socket = sockets.get_mut(*handle);
        socket.set_hop_limit(Some(flow.ttl.max(1)));
        socket.set_timeout(Some(PATIENCE));
        socket
            .connect::<SocketAddr, SocketAddr>(interface.context(), remote, local)
            .map_err(|_| format!("TCP cannot connect to {to}"))?;
        let sender = Sender::new(flow, segment_len, Window::new(congestion, (buffer / segment_len) as f64));
        let role = Role::Sender(Box::new(sender));
        Ok(Self {
            flow: flow.id,
            role,
            wake: Some(flow.start),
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
        let mut stack = Stack::new(cx, syn.to.ip(), LARGEST_MTU, buffers, seed)?;
        stack.socket().set_hop_limit(Some(u8::MAX));
        stack.socket().listen(syn.to).ok()?;
        let role = Role::Receiver(Box::default());
        Some(Self { flow, role, wake: None, tag, window, local: syn.to, remote: syn.from, stack })
    }

    pub fn is_for(&self, segment: &Segment) -> bool {
        (segment.from, segment.to) == (self.remote, self.local)
    }

    pub fn describe(&self) -> String {
        let state = self.stack.sockets.get::<Socket>(self.stack.handle).state();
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
        let (Stack { interface, sockets, mtu, .. }, first, now) = (&mut *self.stack, out.len(), cx.now());
        let mut device = Device { mtu: *mtu, incoming: Some(segment.packet), outgoing: out, pool: cx.pool() };
        interface.poll_ingress_single(instant(now), &mut device, sockets);
        out[first..].iter_mut().for_each(|packet| self.dress(cx, packet, due, clock));
    }

    /// Sends all that the windows and the timers allow.
    pub fn transmit(&mut self, cx: &mut Context, due: Nanos, out: &mut Batch) {
        let (now, clock) = (cx.now(), cx.clock());
        loop {
            if let Role::Sender(sender) = &mut self.role {
                // A socket that is held back cannot run its timer, and so gets a turn each second.
                if sender.is_held_back() && now < sender.sent.last + SECOND {
                    return self.wake = Some(sender.sent.last + SECOND);
                }
                sender.feed(self.stack.socket(), now);
            }
            let (Stack { interface, sockets, mtu, .. }, first) = (&mut *self.stack, out.len());
            let mut device = Device { mtu: *mtu, incoming: None, outgoing: out, pool: cx.pool() };
            let outcome = interface.poll_egress(instant(now), &mut device, sockets);
            out[first..].iter_mut().for_each(|packet| self.dress(cx, packet, due, clock));
            if outcome == PollResult::None {
                break;
            }
        }
        let next = self.stack.interface.poll_at(instant(now), &self.stack.sockets);
        self.wake = next.map(|next| (next.total_micros() as Nanos).max(now / MICROSECOND + 1) * MICROSECOND);
        if let Role::Sender(sender) = &mut self.role {
            self.wake = self
                .wake
                .into_iter()
                .chain(Some(sender.end).filter(|&end| end > now && end < Nanos::MAX))
                .min();
            let is_over = matches!(self.stack.socket().state(), State::TimeWait | State::Closed);
            if is_over && !core::mem::replace(&mut sender.is_announced, true) {
                cx.announce(self.flow);
            }
        }
    }

    /// Makes what smoltcp has written ready for a route lookup.
    fn dress(&mut self, cx: &mut Context, packet: &mut Packet, due: Nanos, clock: Nanos) {
        packet.mark_network(0, ip_header_len(self.local.ip()));
        match self.remote.ip() {
            IpAddr::V4(address) => packet.annotations_mut().set_dst_ip(address),
            IpAddr::V6(address) => set_destination(packet, address),
        }
        packet.annotations_mut().timestamp = cx.timestamp();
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
