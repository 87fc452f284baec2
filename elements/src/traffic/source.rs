use alloc::collections::{BTreeMap, BinaryHeap};
use alloc::string::String;
use alloc::vec::Vec;
use core::any::Any;
use core::cell::{Cell, RefCell};
use core::cmp::Reverse;

use arrayvec::ArrayVec;
use click::{
    Batch, Context, Element, MAX_BATCH, MICROSECOND, MILLISECOND, Nanos, Ports, Random, SECOND, element, lot,
    reason,
};

use super::probe::Probes;
use super::rhythm::Beat;
use super::{Flow, Json, Pace, PaceChange, Protocol, Rhythm, Sent, Size, report};
use crate::link::{FineTime, wire_bytes};

/// UDP that is further behind than this is dropped, so that an impossible load still ends on time. It is well above
/// the stalls of a busy machine.
const SHED_AFTER: Nanos = 250 * MILLISECOND;
/// How far a flow that may slow down tries to catch up.
const SLIP_AFTER: Nanos = 250 * MICROSECOND;
/// A flow that is only too fast for the machine falls behind in smaller steps than this.
const STALL: Nanos = 5 * MILLISECOND;
/// A batch stays in the processor's cache on its way through the lab.
const BATCH_BYTES: usize = 96 << 10;

element! {
    /// Sends the test traffic of `ping`, `pingall`, `traceroute`, `udp` and `rfc2544`, as IPv4 or IPv6 packets ready
    /// for a route lookup.
    ///
    /// The lab finds this element by its class and drives it. Its handlers are the lab's, not for users' programs.
    pub static TRAFFIC_SOURCE = "TrafficSource" for TrafficSource {
        inputs: Ports::NONE,
        outputs: Ports::PUSH,
        new: |setup| Ok(TrafficSource { last_seed: setup.random().next_u64().into(), ..TrafficSource::default() }),
        handlers: {
            /// Adds a flow. It is announced when all of it has been sent.
            write _start: |source, cx, flow: Json<Flow>| source.start(cx, &flow.0);
            /// Changes the pace of a flow.
            write _pace: |source, cx, change: Json<PaceChange>| source.change_pace(cx, change.0);
            /// Keeps a flow from sending.
            write _hold: |source, _, id: u32| source.hold(id);
            /// Lets a flow that was held go on, without catching up.
            write _release: |source, cx, id: u32| source.release(cx, id);
            /// How much of a flow has been sent.
            query _report: |source, _, id: u32| report(source.flows.borrow().get(&id).map(|flow| &flow.sent), id);
            /// The flow's running totals.
            query _progress: |source, _, id: u32| {
                report(source.flows.borrow().get(&id).map(|flow| flow.sent.progress()).as_ref(), id)
            };
            /// Stops a flow, and removes it.
            write _forget: |source, _, id: u32| drop(source.flows.borrow_mut().remove(&id));
        },
    }
}

/// When a flow is due, its lot among those that are due then, and its id.
type Turn = Reverse<(Nanos, u64, u32)>;

#[derive(Default)]
struct TrafficSource {
    flows: RefCell<BTreeMap<u32, Sending>>,
    /// When each flow that has more to send is next due. An entry whose flow has gone or moved on is stale.
    agenda: RefCell<BinaryHeap<Turn>>,
    /// Spare storage for the entries that go back into the agenda after a turn.
    served: Cell<Vec<Turn>>,
    last_seed: Cell<u64>,
    ip_id: Cell<u16>,
}

struct Sending {
    seed: u64,
    probes: Probes,
    size: Size,
    /// None for a steady flow of one size.
    beat: Option<Beat>,
    sheds: bool,
    is_held: bool,
    pace: Pace,
    /// The mean gap.
    interval: FineTime,
    next: FineTime,
    /// The times of the packets after the next, last first.
    timetable: Vec<Nanos>,
    count: u64,
    end: Nanos,
    sent: Sent,
}

impl TrafficSource {
    fn start(&self, cx: &mut Context, flow: &Flow) -> Result<(), String> {
        let mut timetable: Vec<_> =
            flow.timetable.iter().rev().map(|time| flow.start.saturating_add(*time)).collect();
        self.last_seed.update(|seed| Random::new(seed).next_u64());
        let sending = Sending {
            seed: self.last_seed.get(),
            probes: Probes::new(flow)?,
            size: flow.size,
            beat: (flow.rhythm != Rhythm::default() || flow.size.round().count() > 1)
                .then(|| Beat::new(flow.rhythm, self.last_seed.get(), flow.start)),
            sheds: matches!(flow.protocol, Protocol::Udp { .. }),
            is_held: false,
            pace: flow.pace,
            interval: mean_interval(flow.pace, flow.size),
            next: FineTime::from_nanos(timetable.pop().unwrap_or(flow.start)),
            timetable,
            count: flow.count,
            end: flow.end,
            sent: Sent::default(),
        };
        self.agenda.borrow_mut().push(sending.turn(flow.id));
        self.flows.borrow_mut().insert(flow.id, sending);
        self.await_next(cx);
        Ok(())
    }

    fn change_pace(&self, cx: &mut Context, change: PaceChange) {
        if let Some(flow) = self.flows.borrow_mut().get_mut(&change.flow).filter(|flow| flow.has_more()) {
            (flow.pace, flow.interval) = (change.pace, mean_interval(change.pace, flow.size));
            if change.wait > 0 {
                flow.next += FineTime::from_nanos(change.wait);
                flow.end = flow.end.saturating_add(change.wait);
                self.agenda.borrow_mut().push(flow.turn(change.flow));
            }
        }
        self.await_next(cx);
    }

    fn hold(&self, id: u32) {
        self.flows.borrow_mut().entry(id).and_modify(|flow| flow.is_held = flow.has_more());
    }

    fn release(&self, cx: &mut Context, id: u32) {
        if let Some(flow) = self.flows.borrow_mut().get_mut(&id).filter(|flow| flow.is_held) {
            flow.is_held = false;
            // Always later, so that a turn which is still in the agenda is stale.
            flow.next = FineTime::from_nanos(cx.clock().max(flow.next.nanos() + 1));
            self.agenda.borrow_mut().push(flow.turn(id));
        }
        self.await_next(cx);
    }

    fn await_next(&self, cx: &mut Context) {
        if let Some(&Reverse((next, ..))) = self.agenda.borrow().peek() {
            cx.set_timer(next);
        }
    }

    /// Gives each flow that is due one turn.
    fn send_due(&self, cx: &mut Context, batch: &mut Batch) {
        let (mut agenda, mut flows, mut served) =
            (self.agenda.borrow_mut(), self.flows.borrow_mut(), self.served.take());
        while let Some(&Reverse((due, _, id))) = agenda.peek().filter(|next| next.0.0 <= cx.now()) {
            agenda.pop();
            let is_current = |flow: &&mut Sending| flow.next.nanos() == due && !flow.is_held;
            let Some(flow) = flows.get_mut(&id).filter(is_current) else { continue };
            flow.send(cx, &self.ip_id, batch);
            if flow.has_more() { served.push(flow.turn(id)) } else { cx.announce(id) }
        }
        agenda.extend(served.drain(..));
        self.served.set(served);
    }
}

fn mean_interval(pace: Pace, size: Size) -> FineTime {
    let round = size.round().fold(FineTime::ZERO, |sum, size| sum + interval(pace, size));
    round / size.round().count() as u64
}

fn interval(pace: Pace, size: u16) -> FineTime {
    match pace {
        Pace::Every(interval) => FineTime::from_nanos(interval),
        // In whole millionths, so that three packets a second are three, and not four, in a second.
        Pace::Pps(pps) => FineTime::fraction(1_000_000 * SECOND, ((pps * 1e6 + 0.5) as u64).max(1)),
        Pace::Bps(bps) | Pace::UpTo(bps) => FineTime::per_byte(bps) * wire_bytes(size.into()),
    }
}

impl Sending {
    fn turn(&self, id: u32) -> Turn {
        Reverse((self.next.nanos(), lot(self.seed, self.next.nanos()), id))
    }

    fn has_more(&self) -> bool {
        self.sent.packets < self.count && self.next.nanos() < self.end
    }

    /// Moves the schedule on if it has fallen too far behind the machine's `clock`.
    fn keep_up(&mut self, cx: &mut Context, clock: Nanos) {
        match self.pace {
            Pace::UpTo(bps) => {
                let behind = clock.saturating_sub(self.next.nanos());
                if behind > STALL {
                    self.sent.stalled += behind;
                    self.sent.longest_stall = self.sent.longest_stall.max(behind);
                }
                let slack = if bps > 0 { SLIP_AFTER } else { 0 };
                self.next = self.next.max(FineTime::from_nanos(clock.saturating_sub(slack)));
            }
            _ if self.sheds && clock.saturating_sub(self.next.nanos()) > SHED_AFTER => {
                let missed = (FineTime::from_nanos(clock.min(self.end)) - self.next).periods(self.interval);
                let missed = missed.min(self.count - self.sent.packets);
                self.sent.first = if self.sent.packets == 0 { self.next.nanos() } else { self.sent.first };
                self.next += self.interval * missed;
                self.sent.last = (self.next - self.interval).nanos();
                self.sent.packets += missed;
                self.sent.shed += missed;
                cx.count_drops(reason::OVERLOAD, missed);
            }
            _ => {}
        }
    }

    /// Adds the packets that are due to `batch`, up to one full batch of them.
    fn send(&mut self, cx: &mut Context, ip_id: &Cell<u16>, batch: &mut Batch) {
        let clock = cx.clock();
        self.keep_up(cx, clock);
        // A flow without a pace is always due.
        let horizon = if self.pace == Pace::UpTo(0) { clock } else { cx.now() };
        // A guest has few buffers, and the packets on their way through it need some too.
        let room = (cx.pool().capacity_for(self.size.largest().into()) / 4).saturating_sub(batch.len());
        let most = (room.min(BATCH_BYTES / usize::from(self.size.largest())).clamp(1, MAX_BATCH) as u64)
            .min(self.count.saturating_sub(self.sent.packets));
        let mut times = ArrayVec::<_, MAX_BATCH>::new();
        self.take_times(horizon, most as usize, &mut times);
        let (Some(&first), Some(&last)) = (times.first(), times.last()) else { return };
        self.probes.make(cx, &times, (self.sent.packets, ip_id.get()), batch);
        ip_id.update(|id| id.wrapping_add(times.len() as u16));
        self.sent.first = if self.sent.packets == 0 { first } else { self.sent.first };
        (self.sent.last, self.sent.packets) = (last, self.sent.packets + times.len() as u64);
    }

    /// Moves the schedule past at most `most` packets that are due by `horizon`, and gives their times.
    #[inline]
    fn take_times(&mut self, horizon: Nanos, most: usize, times: &mut ArrayVec<Nanos, MAX_BATCH>) {
        let Some(latest) = self.end.checked_sub(1).map(|last| last.min(horizon)) else { return };
        let (mut next, is_steady) = (self.next, self.beat.is_none() && self.timetable.is_empty());
        times.extend((0..most as u64).map_while(|number| {
            let due = Some(next.nanos()).filter(|&due| due <= latest)?;
            next = if is_steady { next + self.interval } else { self.time_after(next, number) };
            Some(due)
        }));
        self.next = next;
    }

    /// `number` counts from the first packet that has not been sent.
    #[inline(never)]
    fn time_after(&mut self, last: FineTime, number: u64) -> FineTime {
        match &mut self.beat {
            Some(beat) => beat.next(last, interval(self.pace, self.size.of(self.sent.packets + number))),
            None => self.timetable.pop().map_or(last + self.interval, FineTime::from_nanos),
        }
    }
}

impl Element for TrafficSource {
    fn take_state(&self, cx: &mut Context, old: &dyn Any) {
        if let Some(old) = old.downcast_ref::<Self>() {
            self.flows.swap(&old.flows);
            self.agenda.swap(&old.agenda);
            self.last_seed.swap(&old.last_seed);
            self.ip_id.swap(&old.ip_id);
            self.await_next(cx);
        }
    }

    fn run_timer(&self, cx: &mut Context) {
        let mut batch = cx.pool().batch();
        self.send_due(cx, &mut batch);
        cx.push(0, &mut batch);
        cx.pool().recycle(batch);
        self.await_next(cx);
    }
}
