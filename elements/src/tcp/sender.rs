//! The sending end. It watches the socket's segments, and feeds it no more than the congestion window allows.

use alloc::collections::VecDeque;
use alloc::format;
use alloc::string::String;

use click::{MICROSECOND, Nanos, SECOND};
use smoltcp::socket::tcp::{Socket, State};
use smoltcp::wire::TcpSeqNumber;

use super::congestion::Window;
use super::segment::Segment;
use crate::traffic::Sent;

const DUPLICATES_FOR_LOSS: usize = 3;
/// smoltcp keeps no more gaps than this in what it receives. Beyond them a timeout is the faster way.
const MAX_HOLES: u32 = 32;

#[derive(Clone, Copy)]
enum Phase {
    Open,
    /// NewReno's fast recovery (RFC 6582), which mends one hole in each round trip, and has mended this many.
    Recovery(u32),
    /// After a timeout smoltcp sends everything again, and has got this far.
    Repeating(u64),
}

/// Positions in the stream count from its first byte.
pub struct Sender {
    pub sent: Sent,
    segment_len: u64,
    fed: u64,
    highest: u64,
    /// The sequence number of `highest`.
    next_number: TcpSeqNumber,
    acked: u64,
    window: Window,
    phase: Phase,
    /// A loss before this position has been answered already.
    answered: u64,
    duplicates: usize,
    /// The window field of the last acknowledgment.
    advertised: u16,
    /// The bytes beyond `acked` that duplicate acknowledgments show to have arrived.
    overtaken: u64,
    awaits_fast_retransmit: bool,
    /// Where each segment in flight ends, and when it left. Emptied by a retransmission, as Karn has it.
    timed: VecDeque<(u64, Nanos)>,
    last_round_trip: Nanos,
}

impl Sender {
    pub fn new(start: Nanos, segment_len: usize, window: Window) -> Self {
        Self {
            sent: Sent { first: start, ..Sent::default() },
            segment_len: segment_len as u64,
            fed: 0,
            highest: 0,
            next_number: TcpSeqNumber(0),
            acked: 0,
            window,
            phase: Phase::Open,
            answered: 0,
            duplicates: 0,
            advertised: 0,
            overtaken: 0,
            awaits_fast_retransmit: false,
            timed: VecDeque::new(),
            last_round_trip: 0,
        }
    }

    pub fn describe(&self) -> String {
        format!(
            "acked={} in_flight={} cwnd={} ssthresh={} retransmits={} rtt_us={}",
            self.acked,
            self.highest - self.acked,
            self.congestion_window(),
            self.in_bytes(self.window.threshold),
            self.sent.retransmitted,
            self.last_round_trip / MICROSECOND,
        )
    }

    pub fn congestion_window(&self) -> u64 {
        self.in_bytes(self.window.size)
    }

    pub fn round_trip(&self) -> Nanos {
        self.last_round_trip
    }

    fn in_bytes(&self, segments: f64) -> u64 {
        segments as u64 * self.segment_len
    }

    fn in_segments(&self, bytes: u64) -> f64 {
        bytes as f64 / self.segment_len as f64
    }

    /// Until when smoltcp must be kept from sending what it has, since it is repeating that and the window is full. It
    /// cannot run its timer meanwhile, and so gets a turn each second.
    pub fn held_until(&self, now: Nanos) -> Option<Nanos> {
        let is_full = |next: u64| next < self.highest && next >= self.acked + self.congestion_window();
        let is_held = matches!(self.phase, Phase::Repeating(next) if is_full(next));
        Some(self.sent.last + SECOND).filter(|&until| is_held && now < until)
    }

    /// Gives the socket at most one segment of zeros, so that little is left when the time is up. It closes after
    /// `bytes`, or at `end`.
    pub fn feed_zeros(&mut self, socket: &mut Socket, bytes: u64, end: Nanos, now: Nanos) {
        let is_open = matches!(socket.state(), State::Established | State::CloseWait);
        let in_flight = (self.highest - self.acked).saturating_sub(self.overtaken);
        if is_open && now < end && in_flight < self.congestion_window() {
            let wanted = (self.highest + self.segment_len).min(bytes) - self.fed;
            // The buffer holds zeros, and they are the stream.
            let fill = |room: &mut [u8]| [room.len().min(wanted as usize); 2].into();
            self.fed += socket.send(fill).unwrap_or(0usize) as u64;
        }
        if now >= end || (is_open && self.fed == bytes) {
            socket.close();
        }
    }

    /// Has `fill` write what the window has room for, and say how much it wrote. None if there is no room.
    pub fn feed<E>(
        &mut self,
        socket: &mut Socket,
        fill: impl FnOnce(&mut [u8]) -> Result<usize, E>,
    ) -> Option<Result<usize, E>> {
        let room =
            self.congestion_window().saturating_sub((self.fed - self.acked).saturating_sub(self.overtaken));
        if room == 0 || !socket.can_send() {
            return None;
        }
        let filled = socket.send(|buffer| {
            let len = buffer.len().min(room.next_multiple_of(self.segment_len) as usize);
            let filled = fill(&mut buffer[..len]);
            (*filled.as_ref().unwrap_or(&0), filled)
        });
        Some(filled.ok()?.inspect(|&len| self.fed += len as u64))
    }

    fn position(&self, number: TcpSeqNumber) -> u64 {
        self.highest.saturating_add_signed(number.0.wrapping_sub(self.next_number.0).into())
    }

    pub fn note_sent(&mut self, segment: &Segment, clock: Nanos) {
        if segment.tcp.syn() {
            self.next_number = segment.tcp.seq_number() + 1;
        }
        let (start, len) = (self.position(segment.tcp.seq_number()), segment.payload_len());
        let end = start + len as u64;
        if len == 0 {
            return;
        }
        (self.sent.packets, self.sent.last) = (self.sent.packets + 1, clock);
        if start < self.highest {
            self.note_retransmission(start, end);
        } else {
            self.timed.push_back((end, clock));
        }
        if end > self.highest {
            (self.highest, self.next_number) = (end, segment.tcp.seq_number() + len);
        }
    }

    fn note_retransmission(&mut self, start: u64, end: u64) {
        self.sent.retransmitted += 1;
        self.timed.clear();
        if core::mem::take(&mut self.awaits_fast_retransmit) {
            return;
        }
        if !matches!(self.phase, Phase::Repeating(next) if start >= next) {
            if matches!(self.phase, Phase::Open) {
                self.window.shrink();
            }
            self.window.restart();
            self.answered = self.highest;
        }
        (self.phase, self.overtaken) = (Phase::Repeating(end), 0);
    }

    /// Returns how often smoltcp is to be shown the segment. It sees duplicates only when it is to send the oldest
    /// segment again, since by itself it does so for the first hole in a window and no other.
    pub fn note_acknowledgment(&mut self, segment: &Segment, clock: Nanos) -> usize {
        let tcp = &segment.tcp;
        if !tcp.ack() || tcp.rst() || tcp.syn() {
            return 1;
        }
        let position = self.position(tcp.ack_number());
        // The FIN takes one place.
        self.sent.is_complete |= position == self.fed + 1;
        let is_update = core::mem::replace(&mut self.advertised, tcp.window_len()) != tcp.window_len();
        let is_duplicate =
            position == self.acked && position < self.highest && !tcp.fin() && segment.payload_len() == 0;
        let has_hole = match position.min(self.highest) {
            // Segments that were sent again needlessly bring duplicates too, but those have no SACK option.
            _ if is_duplicate => {
                (position > self.answered || !tcp.options().is_empty()) && self.note_duplicate()
            }
            position => position > self.acked && self.advance(position, clock),
        };
        self.awaits_fast_retransmit |= has_hole;
        if has_hole { 1 + DUPLICATES_FOR_LOSS } else { usize::from(!is_duplicate || is_update) }
    }

    /// Returns whether it shows a loss. After a timeout all is being sent again anyway.
    fn note_duplicate(&mut self) -> bool {
        if matches!(self.phase, Phase::Repeating(_)) {
            return false;
        }
        (self.duplicates, self.overtaken) = (self.duplicates + 1, self.overtaken + self.segment_len);
        let is_loss = self.duplicates == DUPLICATES_FOR_LOSS && matches!(self.phase, Phase::Open);
        if is_loss {
            self.window.shrink();
            (self.phase, self.answered) = (Phase::Recovery(0), self.highest);
        }
        is_loss
    }

    /// Returns whether it has stopped at a further hole, which is to be filled at once.
    fn advance(&mut self, position: u64, clock: Nanos) -> bool {
        let newly = position - core::mem::replace(&mut self.acked, position);
        let covered = self.timed.partition_point(|&(end, _)| end <= position);
        if let Some((_, left)) = self.timed.drain(..covered).next_back() {
            self.last_round_trip = clock.saturating_sub(left);
            self.sent.round_trips.record(self.last_round_trip, 1);
            self.window.note_round_trip(self.last_round_trip);
        }
        let is_partial = position < self.answered;
        (self.duplicates, self.awaits_fast_retransmit) = (0, false);
        match self.phase {
            Phase::Recovery(holes) if is_partial => {
                self.overtaken = (self.overtaken + self.segment_len).saturating_sub(newly);
                self.phase = Phase::Recovery(holes + 1);
                return holes < MAX_HOLES;
            }
            Phase::Recovery(_) => {}
            _ => self.window.grow(self.in_segments(newly), clock),
        }
        self.overtaken = 0;
        if !is_partial {
            self.phase = Phase::Open;
        }
        false
    }
}
