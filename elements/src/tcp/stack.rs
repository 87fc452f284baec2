//! One smoltcp socket. Each has an interface of its own, so that it can have any address and MTU.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::net::{IpAddr, SocketAddr};

use click::{Batch, MICROSECOND, Nanos, Pool};
use smoltcp::iface::{Config, Interface, PollResult, SocketHandle, SocketSet};
use smoltcp::socket::tcp::{Socket, SocketBuffer, State};
use smoltcp::time::Instant;
use smoltcp::wire::{HardwareAddress, IpCidr};

use super::device::Device;
use crate::headers::{Ipv4Header, TcpHeader, View};
use crate::ip6::header::Ipv6Header;

/// smoltcp sends none shorter, whatever it is asked for.
const LEAST_SEGMENT: usize = 48;

pub struct Stack {
    interface: Interface,
    sockets: SocketSet<'static>,
    handle: SocketHandle,
    address: IpAddr,
    mtu: usize,
}

/// The most data in one segment. None if the MTU is too small for TCP.
pub fn segment_len(address: IpAddr, mtu: usize) -> Option<usize> {
    let ip_header = if address.is_ipv6() { Ipv6Header::LEN } else { Ipv4Header::LEN };
    mtu.checked_sub(ip_header + TcpHeader::LEN).filter(|&len| len >= LEAST_SEGMENT)
}

fn instant(time: Nanos) -> Instant {
    Instant::from_micros((time / MICROSECOND) as i64)
}

fn interface(address: IpAddr, mtu: usize, seed: u64, now: Nanos, pool: &mut Pool) -> Interface {
    let mut config = Config::new(HardwareAddress::Ip);
    config.random_seed = seed;
    let mut device = Device { mtu, incoming: None, outgoing: &mut Batch::default(), pool };
    let mut interface = Interface::new(config, &mut device, instant(now));
    interface.update_ip_addrs(|addresses| addresses.extend([IpCidr::new(address.into(), 0)]));
    interface
}

impl Stack {
    /// `buffers` are the sizes for receiving and for sending. None if there is not that much memory, or the address is
    /// not one node's.
    pub fn new(
        address: IpAddr,
        mtu: usize,
        buffers: [usize; 2],
        seed: u64,
        now: Nanos,
        pool: &mut Pool,
    ) -> Option<Box<Self>> {
        if address.is_multicast() || address == IpAddr::from([255; 4]) {
            return None;
        }
        // Only a test, since zeroed memory costs nothing until it is used, and has no fallible form.
        Vec::<u8>::new().try_reserve_exact(2 * (buffers[0] + buffers[1])).ok()?;
        let [receiving, sending] = buffers.map(|len| SocketBuffer::new(alloc::vec![0; len]));
        let mut sockets = SocketSet::new(Vec::with_capacity(1));
        let handle = sockets.add(Socket::new(receiving, sending));
        Some(Box::new(Self {
            interface: interface(address, mtu, seed, now, pool),
            sockets,
            handle,
            address,
            mtu,
        }))
    }

    pub fn socket(&mut self) -> &mut Socket<'static> {
        self.sockets.get_mut(self.handle)
    }

    pub fn state(&self) -> State {
        self.sockets.get::<Socket>(self.handle).state()
    }

    pub fn mtu(&self) -> usize {
        self.mtu
    }

    /// For a connection that is open, and so needs no more random numbers.
    pub fn set_mtu(&mut self, mtu: usize, now: Nanos, pool: &mut Pool) {
        (self.interface, self.mtu) = (interface(self.address, mtu, 0, now, pool), mtu);
    }

    pub fn connect(&mut self, local: SocketAddr, remote: SocketAddr) -> Option<()> {
        let socket: &mut Socket = self.sockets.get_mut(self.handle);
        socket.connect(self.interface.context(), remote, local).ok()
    }

    /// Takes an IP packet whose checksum has been checked. Any answer goes to `outgoing`.
    pub fn receive(&mut self, packet: &[u8], now: Nanos, outgoing: &mut Batch, pool: &mut Pool) {
        let mut device = Device { mtu: self.mtu, incoming: Some(packet), outgoing, pool };
        self.interface.poll_ingress_single(instant(now), &mut device, &mut self.sockets);
    }

    /// Sends at most one segment, and returns whether there may be more.
    pub fn transmit(&mut self, now: Nanos, outgoing: &mut Batch, pool: &mut Pool) -> bool {
        let mut device = Device { mtu: self.mtu, incoming: None, outgoing, pool };
        self.interface.poll_egress(instant(now), &mut device, &mut self.sockets) != PollResult::None
    }

    /// When `transmit` next has something to do, which is after `now`.
    pub fn next_timer(&mut self, now: Nanos) -> Option<Nanos> {
        let next = self.interface.poll_at(instant(now), &self.sockets)?;
        Some((next.total_micros() as Nanos).max(now / MICROSECOND + 1) * MICROSECOND)
    }
}
