//! A program's TCP connection: it moves bytes between smoltcp and the program's socket.

use std::net::SocketAddr;

use click::{Batch, MICROSECOND, Nanos, Pool, SECOND};
use elements::tcp::{Segment, Sender, Stack, State, Window, segment_len};
use elements::traffic::Congestion;
use rustix::io::Errno;
use rustix::net::{RecvFlags, SendFlags, Shutdown, recv, send, shutdown};
use sockets::{Figures, Options};

use super::table::End;
use crate::worker::NEVER;

/// For each direction.
const BUFFER: usize = 2 << 20;
/// It gives up when it has waited this long for its peer.
const PATIENCE: Nanos = 60 * SECOND;
/// Likewise for one that has come in, and is not yet open.
const HALF_OPEN_PATIENCE: Nanos = 10 * SECOND;

pub struct Terms {
    pub local: SocketAddr,
    pub mtu: usize,
    pub options: Options,
    pub seed: u64,
}

pub struct Connection {
    stack: Box<Stack>,
    sender: Sender,
    local: SocketAddr,
    /// What keeps the program's end from being writable until the connection is open.
    filler: usize,
    is_established: bool,
    has_program_finished: bool,
    has_told_end: bool,
    /// Why it has closed, unless that was in order.
    error: Option<Errno>,
    /// The sequence number of the peer's first byte, and how many have left the socket's buffer.
    first_number: u32,
    received: u64,
    /// When it last heard from its peer, or had nothing to wait for.
    last_content: Nanos,
    /// When `run` next has something to do, and the time of its entry in the stack's timers.
    pub wake: Nanos,
    pub timer: Nanos,
}

impl Connection {
    fn new(Terms { local, mtu, options, seed }: Terms, now: Nanos, pool: &mut Pool) -> Option<Self> {
        let segment_len = segment_len(local.ip(), mtu)?;
        // In whole segments, so that none is cut where the buffer wraps.
        let segments = BUFFER / segment_len;
        let mut stack = Stack::new(local.ip(), mtu, [BUFFER, segments * segment_len], seed, now, pool)?;
        // It answers once in a turn, which is delay enough.
        stack.socket().set_ack_delay(None);
        let window = Window::new(
            if options.uses_reno { Congestion::Reno } else { Congestion::Cubic },
            segments as f64,
        );
        let mut connection = Self {
            stack,
            sender: Sender::new(now, segment_len, window),
            local,
            filler: 0,
            is_established: false,
            has_program_finished: false,
            has_told_end: false,
            error: None,
            first_number: 0,
            received: 0,
            last_content: now,
            wake: NEVER,
            timer: NEVER,
        };
        connection.configure(options);
        Some(connection)
    }

    pub fn connect(terms: Terms, to: SocketAddr, filler: usize, now: Nanos, pool: &mut Pool) -> Option<Self> {
        let mut connection = Self { filler, ..Self::new(terms, now, pool)? };
        connection.stack.connect(connection.local, to)?;
        Some(connection)
    }

    /// It is then to be given the SYN.
    pub fn accept(terms: Terms, now: Nanos, pool: &mut Pool) -> Option<Self> {
        let mut connection = Self::new(terms, now, pool)?;
        connection.stack.socket().listen(connection.local).ok()?;
        Some(connection)
    }

    pub fn configure(&mut self, options: Options) {
        self.stack.socket().set_nagle_enabled(!options.has_no_delay);
        self.stack.socket().set_hop_limit(options.ttl.filter(|&ttl| ttl > 0));
    }

    pub fn is_established(&self) -> bool {
        self.is_established
    }

    pub fn abort(&mut self, error: Errno) {
        self.error = Some(error);
        self.stack.socket().abort();
    }

    pub fn lower_mtu(&mut self, mtu: usize, now: Nanos, pool: &mut Pool) {
        if mtu < self.stack.mtu() && segment_len(self.local.ip(), mtu).is_some() {
            self.stack.set_mtu(mtu, now, pool);
        }
    }

    /// Every segment of a connection comes here, which makes it the place for a debugger's breakpoint.
    #[inline(never)]
    pub fn receive(&mut self, segment: &Segment, now: Nanos, outgoing: &mut Batch, pool: &mut Pool) {
        if segment.tcp.syn() && !self.is_established {
            self.first_number = (segment.tcp.seq_number().0 as u32).wrapping_add(1);
        }
        let (first, moved) = (outgoing.len(), self.moved_into_window(segment));
        for _ in 0..self.sender.note_acknowledgment(segment, now) {
            self.stack.receive(moved.as_deref().unwrap_or(segment.packet), now, outgoing, pool);
        }
        self.note_sent(&outgoing[first..], now);
        self.last_content = now;
        match self.stack.state() {
            State::Closed if segment.tcp.rst() && !self.has_told_end => {
                self.error.get_or_insert(if self.is_established {
                    Errno::CONNRESET
                } else {
                    Errno::CONNREFUSED
                });
            }
            State::Established | State::CloseWait => self.is_established = true,
            _ => {}
        }
    }

    /// A peer that has sent past a closed window gives its acknowledgments numbers beyond it too. smoltcp would ignore
    /// them, which stops both directions, so it gets a copy with the number that it expects (RFC 9293, 3.10.7.4).
    fn moved_into_window(&mut self, segment: &Segment) -> Option<Vec<u8>> {
        let tcp = &segment.tcp;
        let is_bare = segment.payload_len() == 0 && !(tcp.syn() || tcp.fin() || tcp.rst());
        let is_receiving =
            matches!(self.stack.state(), State::Established | State::FinWait1 | State::FinWait2);
        let expected =
            self.first_number.wrapping_add((self.received + self.stack.socket().recv_queue() as u64) as u32);
        let ahead = (tcp.seq_number().0 as u32).wrapping_sub(expected) as usize;
        (is_bare && is_receiving && (1..2 * BUFFER).contains(&ahead)).then(|| {
            let (mut copy, start) =
                (segment.packet.to_vec(), segment.packet.len() - usize::from(tcp.header_len()));
            copy[start + 4..][..4].copy_from_slice(&expected.to_be_bytes());
            copy
        })
    }

    fn note_sent(&mut self, packets: &[click::Packet], now: Nanos) {
        packets
            .iter()
            .filter_map(|packet| Segment::parse(packet.data()))
            .for_each(|segment| self.sender.note_sent(&segment, now));
    }

    /// Does all that it can. Once it is over, it says how it has ended.
    pub fn run(
        &mut self,
        end: &mut End,
        now: Nanos,
        outgoing: &mut Batch,
        pool: &mut Pool,
    ) -> Option<Result<(), Errno>> {
        // With no timer it had nothing to wait for.
        if self.wake == NEVER || self.deadline(end) == NEVER {
            self.last_content = now;
        } else if self.deadline(end) <= now {
            self.abort(Errno::TIMEDOUT);
        }
        if self.is_established {
            end.discard(std::mem::take(&mut self.filler));
            self.take_from_program(end);
            self.give_to_program(end);
        } else if end.has_hung_up {
            self.abort(Errno::CONNABORTED);
        }
        let held_until = loop {
            let (held_until, first) =
                (self.sender.held_until(now).filter(|_| self.error.is_none()), outgoing.len());
            if held_until.is_some() || !self.stack.transmit(now, outgoing, pool) {
                break held_until;
            }
            self.note_sent(&outgoing[first..], now);
        };
        self.wake =
            held_until.or_else(|| self.stack.next_timer(now)).unwrap_or(NEVER).min(self.deadline(end));
        // A reset puts one that is half open back to listening.
        let is_closed = matches!(self.stack.state(), State::Closed | State::TimeWait | State::Listen);
        (is_closed && (!self.stack.socket().can_recv() || end.has_hung_up))
            .then(|| self.error.map_or(Ok(()), Err))
    }

    /// When it gives up on its peer, if it is waiting for that.
    fn deadline(&mut self, end: &End) -> Nanos {
        match self.stack.state() {
            State::SynReceived => self.last_content + HALF_OPEN_PATIENCE,
            State::Established | State::CloseWait if self.stack.socket().send_queue() == 0 => NEVER,
            State::FinWait2 if !end.has_hung_up => NEVER,
            State::Closed | State::TimeWait => NEVER,
            _ => self.last_content + PATIENCE,
        }
    }

    fn take_from_program(&mut self, end: &mut End) {
        while end.is_readable && !self.has_program_finished {
            match self.sender.feed(self.stack.socket(), |room| {
                recv(&end.descriptor, room, RecvFlags::DONTWAIT).map(|(len, _)| len)
            }) {
                None => break,
                Some(Ok(0)) => {
                    self.has_program_finished = true;
                    self.stack.socket().close();
                }
                Some(Ok(_)) => {}
                // It has closed its end with data unread.
                Some(Err(Errno::CONNRESET)) => self.abort(Errno::CONNRESET),
                Some(Err(_)) => end.is_readable = false,
            }
        }
    }

    fn give_to_program(&mut self, end: &mut End) {
        while end.is_writable && self.stack.socket().can_recv() {
            let given = self.stack.socket().recv(|bytes| {
                let sent = match send(&end.descriptor, bytes, SendFlags::DONTWAIT | SendFlags::NOSIGNAL) {
                    // It has only shut its reading down.
                    Err(Errno::PIPE) if !end.has_hung_up => Ok(bytes.len()),
                    sent => sent,
                };
                (sent.unwrap_or(0), sent)
            });
            match given {
                Ok(Ok(len)) => self.received += len as u64,
                Ok(Err(Errno::PIPE)) => return self.abort(Errno::CONNRESET),
                _ => end.is_writable = false,
            }
        }
        if !self.stack.socket().may_recv()
            && self.error.is_none()
            && !std::mem::replace(&mut self.has_told_end, true)
        {
            let _ = shutdown(&end.descriptor, Shutdown::Write);
        }
    }

    pub fn figures(&self) -> Figures {
        Figures {
            mtu: self.stack.mtu() as u32,
            segment_len: segment_len(self.local.ip(), self.stack.mtu()).unwrap_or(0) as u32,
            congestion_window: self.sender.congestion_window() as u32,
            round_trip_us: (self.sender.round_trip() / MICROSECOND) as u32,
            retransmitted: self.sender.sent.retransmitted as u32,
        }
    }

    pub fn describe(&self) -> String {
        format!(" {} {} received={}", self.stack.state(), self.sender.describe(), self.received)
    }
}
