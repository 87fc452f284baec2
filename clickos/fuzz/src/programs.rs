//! The sockets of two hosts: what their programs ask and write, and the packets between them.
//!
//! A record's head is a step, and the number of a program's socket or of a host. Whatever the steps were, no socket and
//! no packet may be left once the programs have gone.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixDatagram;

use click::{Batch, MILLISECOND, Nanos, Pool, SECOND};
use fabric::{Drops, Lab, Portals, Stack};
use proto::message::{decode, encode};
use rustix::net::{RecvFlags, SendFlags, Shutdown, shutdown};
use sockets::{Call, Identity, Kind, Label, Options, Reply, Request};

use crate::records::{record, records};
use crate::repository::START;
use crate::{frames, lab};

/// The number's low bits are the host, and whether the socket is for TCP and for IPv6.
const OPEN: u8 = 0;
/// The bytes are a `Call`, or else are sent as they are.
const CALL: u8 = 1;
const WRITE: u8 = 2;
/// It also accepts.
const READ: u8 = 3;
const SHUT_DOWN: u8 = 4;
const CLOSE: u8 = 5;
/// The oldest packet arrives, with the bytes XORed in.
const PASS: u8 = 6;
/// Likewise, and stays on the link.
const REPEAT: u8 = 7;
/// So many packets arrive as they are.
const FLOW: u8 = 8;
const LOSE: u8 = 9;
/// The oldest packet goes back in an ICMP error, whose header the bytes are.
const COMPLAIN: u8 = 10;
/// The bytes are a packet for that host.
const INJECT: u8 = 11;
/// The number picks one of `PAUSES`.
const PAUSE: u8 = 12;
const STEPS: u8 = 13;

// A step's high bits.
/// The packet's lengths and checksums stay as they are.
const RAW: u8 = 0x40;
/// The bytes come 300 times.
const LONG: u8 = 0x80;

const PAUSES: [Nanos; 4] = [MILLISECOND, 300 * MILLISECOND, 2 * SECOND, 70 * SECOND];
/// How many packets the link holds.
const KEPT: usize = 256;

thread_local! {
    /// Its first two nodes are hosts.
    static LAB: Lab = lab::configure(&START["plan"], &[]).unwrap();
}

struct Hosts {
    portals: Portals,
    /// By host, where its programs send their requests.
    stacks: [UnixDatagram; 2],
    /// The programs' sockets, and the packets on their way, each with its host.
    ends: Vec<(usize, OwnedFd)>,
    link: VecDeque<(usize, Vec<u8>)>,
    /// All that the programs have read.
    read: Vec<u8>,
    now: Nanos,
    drops: Drops,
    pool: Pool,
}

impl Hosts {
    fn new() -> Self {
        let mut portals = Portals::default();
        let stacks = [0, 1].map(|host| {
            let (ours, theirs) = UnixDatagram::pair().unwrap();
            let stack = LAB.with(|lab| Stack::new(theirs, &lab.network.briefing, host)).unwrap();
            portals.add((host, 0), Box::new(stack)).unwrap();
            ours
        });
        let (ends, link, read, drops) = Default::default();
        Self { portals, stacks, ends, link, read, now: SECOND, drops, pool: Pool::new(4 << 20) }
    }

    /// Gives a few turns to the stacks that ask for them.
    fn serve(&mut self) {
        for _ in 0..4 {
            self.portals.hear();
            let due = self.portals.take_due(self.now, &mut self.pool);
            if due.is_empty() {
                return;
            }
            for id in due {
                let mut packets = Batch::default();
                self.portals.receive(id, &mut packets, &mut self.pool, &mut self.drops, self.now).unwrap();
                let sent = packets.iter().take(KEPT - self.link.len());
                self.link.extend(sent.map(|packet| (1 - id.0, packet.data().into())));
                self.pool.free_batch(&mut packets);
            }
        }
    }

    /// Keeps the socket that the reply may bring.
    fn ask(&mut self, host: usize, request: &[u8]) {
        let (replies, reply_to) = UnixDatagram::pair().unwrap();
        let stack = self.stacks[host].as_fd();
        sockets::send_bytes(stack, None, request, Some(reply_to.as_fd()), SendFlags::DONTWAIT).unwrap();
        self.serve();
        let reply = sockets::receive::<Reply>(replies.as_fd(), RecvFlags::DONTWAIT);
        self.ends.extend(reply.ok().and_then(|(_, end)| Some((host, end?))));
    }

    fn deliver(&mut self, host: usize, mut bytes: Vec<u8>, flags: u8) {
        if flags & RAW == 0 {
            frames::repair_packet(&mut bytes);
        }
        let mut packets = Batch::default();
        packets.extend(self.pool.packet(&bytes));
        packets.iter_mut().for_each(|packet| packet.mark_network(0, 0));
        self.portals.send((host, 0), &mut packets, &mut self.pool, &mut self.drops, || self.now);
        self.pool.free_batch(&mut packets);
        self.serve();
    }

    fn take_step(&mut self, flags: u8, number: usize, bytes: &[u8]) -> Option<()> {
        let bytes = bytes.repeat(if flags & LONG == 0 { 1 } else { 300 });
        match (flags & !(RAW | LONG)) % STEPS {
            OPEN => {
                let kind = Kind { is_stream: number & 2 != 0, is_ipv6: number & 4 != 0 };
                self.ask(number & 1, &encode(&Request::Open(kind)));
            }
            step @ (CALL..=CLOSE) => self.use_socket(step, number.checked_rem(self.ends.len())?, bytes),
            step @ (PASS | REPEAT) => {
                let (host, mut packet) =
                    if step == PASS { self.link.pop_front()? } else { self.link.front()?.clone() };
                frames::garble(&mut packet, &bytes);
                self.deliver(host, packet, flags);
            }
            FLOW => {
                for _ in 0..number % 64 {
                    let (host, packet) = self.link.pop_front()?;
                    self.deliver(host, packet, RAW);
                }
            }
            LOSE => drop(self.link.pop_front()),
            COMPLAIN => {
                let (host, packet) = self.link.pop_front()?;
                self.deliver(1 - host, frames::complaint(&bytes, &packet), flags);
            }
            INJECT => self.deliver(number & 1, bytes, flags),
            _ => self.now += PAUSES[number % PAUSES.len()],
        }
        Some(())
    }

    /// A program may well get an error.
    fn use_socket(&mut self, step: u8, number: usize, bytes: Vec<u8>) {
        let (host, end) = (self.ends[number].0, self.ends[number].1.as_fd());
        match step {
            CALL => {
                let request = decode(&bytes).map(|call| Request::On(Identity::of(end).unwrap().id, call));
                self.ask(host, &request.map_or(bytes, |request| encode(&request)));
            }
            WRITE => drop(sockets::send_bytes(end, None, &bytes, None, SendFlags::DONTWAIT)),
            READ => {
                let mut buffer = [0; 1 << 16];
                let (len, accepted) =
                    sockets::receive_bytes(end, &mut buffer, RecvFlags::DONTWAIT).unwrap_or_default();
                self.read.extend(&buffer[..len]);
                self.ends.extend(accepted.map(|end| (host, end)));
            }
            SHUT_DOWN => drop(shutdown(end, if bytes.is_empty() { Shutdown::Write } else { Shutdown::Read })),
            _ => drop(self.ends.remove(number)),
        }
    }

    /// The programs end, and the link is cut.
    fn finish(&mut self) {
        self.ends.clear();
        for _ in 0..200 {
            self.serve();
            match self.portals.next_alarm() {
                Nanos::MAX => break,
                alarm => self.now = alarm.max(self.now + SECOND),
            }
        }
        let left = [0, 1].map(|host| self.portals.get((host, 0)).unwrap().describe());
        assert_eq!(
            (left.concat(), self.portals.next_alarm(), self.pool.in_use()),
            (String::new(), Nanos::MAX, 0)
        );
    }
}

/// Gives all that the programs have read.
fn play(input: &[u8]) -> Vec<u8> {
    let mut hosts = Hosts::new();
    for ([flags, number], bytes) in records(input).take(100) {
        hosts.take_step(flags, number.into(), bytes);
        hosts.serve();
    }
    hosts.finish();
    hosts.read
}

pub fn run(input: &[u8]) {
    play(input);
}

fn step(step: u8, number: u8) -> Vec<u8> {
    record(&[step, number], &[])
}

fn call(socket: u8, call: Call) -> Vec<u8> {
    record(&[CALL, socket], &encode(&call))
}

/// Socket 0 is a server on the second host at `address`, or on the first if that is the loopback's. Socket 1 is a client
/// on the first, which sends `hello`, meets with `mishap`, and is answered with `world`.
fn conversation(is_stream: bool, address: &str, mishap: &[u8]) -> Vec<u8> {
    let to: SocketAddr = address.parse().unwrap();
    let kind = u8::from(is_stream) << 1 | u8::from(to.is_ipv6()) << 2;
    let opening = [
        step(OPEN, kind | u8::from(!to.ip().is_loopback())),
        step(OPEN, kind),
        call(0, Call::Bind(to)),
        call(0, Call::Listen),
        call(1, Call::Configure(Options { has_no_delay: true, ..Options::default() })),
        call(1, Call::Bind(if to.is_ipv6() { "[::]:7" } else { "0.0.0.0:7" }.parse().unwrap())),
        call(1, Call::Connect { to, filler: 0 }),
        step(FLOW, 3),
        step(READ, 0),
        record(&[WRITE | LONG, 1], b"hello hello hello "),
    ];
    let client = match to {
        _ if to.ip().is_loopback() => (to.ip(), 7).into(),
        SocketAddr::V4(_) => "10.0.0.1:7".parse().unwrap(),
        SocketAddr::V6(_) => "[fd00:0:a00::1]:7".parse().unwrap(),
    };
    let (server, label) = if is_stream { (2, Vec::new()) } else { (0, Label(client).to_bytes().into()) };
    let closing = [
        step(FLOW, 20),
        step(READ, server),
        record(&[WRITE, server], &[&label[..], b"world"].concat()),
        step(FLOW, 20),
        step(READ, 1),
        step(SHUT_DOWN, 1),
        step(CLOSE, server),
        step(FLOW, 20),
        call(1, Call::TakeError),
    ];
    [&opening.concat(), mishap, &closing.concat()].concat()
}

const ADDRESSES: [&str; 4] = ["10.0.1.2:80", "[fd00:0:a00:100::2]:80", "127.0.0.1:80", "[::1]:80"];

pub fn conversations() -> Vec<Vec<u8>> {
    let syn = &frames::ipv4_to([10, 0, 0, 1])[1][14..];
    let mishaps = [
        Vec::new(),
        [step(LOSE, 0), step(FLOW, 9), step(PAUSE, 2)].concat(),
        [REPEAT, PASS].map(|step| record(&[step, 0], &[0; 60])).concat(),
        ["0304 0000 0000 0240", "0200 0000 0000 0500"]
            .map(|header| record(&[COMPLAIN, 0], &frames::hex(header)))
            .concat(),
        [record(&[INJECT, 0], syn), call(1, Call::Disconnect)].concat(),
    ];
    let kinds = ADDRESSES.into_iter().flat_map(|address| [(true, address), (false, address)]);
    kinds
        .flat_map(|(is_stream, address)| {
            mishaps.iter().map(move |mishap| conversation(is_stream, address, mishap))
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_seeds_get_their_data_across() {
        for (address, is_stream) in
            ADDRESSES.into_iter().flat_map(|address| [(address, true), (address, false)])
        {
            let read = play(&conversation(is_stream, address, &[]));
            let text = String::from_utf8_lossy(&read);
            assert_eq!(
                (text.matches("hello").count(), text.matches("world").count()),
                (900, 1),
                "{address} {is_stream}"
            );
        }
    }
}
