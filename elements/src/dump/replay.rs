//! What the elements that read dumps share: when a file's packets leave, and what happens after the last.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use core::any::Any;
use core::cell::{Cell, RefCell};

use click::{Batch, Context, Element, Nanos, Packet, Random, Reason, Setup};

use crate::basic::HandlerCall;
use crate::queue::MAX_TURN;
use crate::support::trace::Time;
use crate::support::window::{Origin, Window};

/// The most records to pass over before the rest of the router has a turn.
const MAX_SKIPPED: usize = 1 << 22;

pub enum Record {
    Packet(Packet),
    /// A packet for output 1, and why to drop it if there is none.
    Rejected(Packet, Reason),
    Skipped,
    End,
}

/// A file of packets in one format.
pub trait Trace: Any + Send {
    fn open(&mut self, cx: &mut Context, filename: &str) -> Result<(), String>;

    /// An error is the end of the file, and says where it is damaged.
    fn next(&mut self, cx: &mut Context, filename: &str) -> Result<Record, String>;

    fn position(&self) -> u64;

    fn size(&self) -> Option<u64>;

    /// Takes the open file of `old`, a trace of the same name, if that is of this format.
    fn take_over(&mut self, old: &mut dyn Any) -> bool;
}

pub struct Settings {
    pub stop: bool,
    pub timing: bool,
    pub active: bool,
    pub sample: f64,
    pub burst: u32,
    pub end_call: Option<HandlerCall>,
    /// Only FromDump has one. It also becomes inactive when it stops the driver.
    pub window: Option<Window>,
}

pub struct Replay {
    pub filename: String,
    pub active: Cell<bool>,
    pub count: Cell<u64>,
    settings: Settings,
    pushes: bool,
    trace: RefCell<Box<dyn Trace>>,
    is_open: Cell<bool>,
    is_damaged: Cell<bool>,
    random: RefCell<Random>,
    /// The next packet, if its time has not come, or lies after END.
    early: Cell<Option<Packet>>,
    /// A time in the trace, and the router's time that it stands for.
    origin: Cell<Option<(Time, Nanos)>>,
    /// Whether the end has been announced since the last packet.
    ended: Cell<bool>,
    /// That of the file's first packet, which the window may be measured from.
    first_time: Cell<Option<Time>>,
    has_started: Cell<bool>,
    /// END holds packets back only until it has been announced.
    has_passed_end: Cell<bool>,
}

/// Why `fill` returned.
#[derive(PartialEq)]
enum Pause {
    More,
    Waiting,
    EndTime,
    EndOfFile,
}

impl Replay {
    pub fn new(
        setup: &mut Setup,
        filename: String,
        trace: Box<dyn Trace>,
        settings: Settings,
    ) -> Result<Self, String> {
        if !(0.0..=1.0).contains(&settings.sample) {
            return Err(format!("SAMPLE: {} is not between 0 and 1", settings.sample));
        }
        if settings.burst == 0 {
            return Err("BURST must be at least 1".into());
        }
        if settings.stop && settings.end_call.is_some() {
            return Err("give STOP or END_CALL, not both".into());
        }
        Ok(Self {
            filename,
            active: settings.active.into(),
            count: 0.into(),
            settings,
            pushes: !setup.output_pulls(0),
            trace: trace.into(),
            is_open: false.into(),
            is_damaged: false.into(),
            random: setup.random().into(),
            early: None.into(),
            origin: None.into(),
            ended: false.into(),
            first_time: None.into(),
            has_started: false.into(),
            has_passed_end: false.into(),
        })
    }

    pub fn sample(&self) -> f64 {
        self.settings.sample
    }

    pub fn position(&self) -> u64 {
        self.trace.borrow().position()
    }

    pub fn size(&self) -> String {
        self.trace.borrow().size().map_or_else(|| "-".into(), |size| format!("{size}"))
    }

    pub fn set_active(&self, cx: &mut Context, active: bool) {
        self.active.set(active);
        self.ended.set(false);
        self.resume(cx);
    }

    pub fn stop(&self, cx: &mut Context) {
        self.active.set(false);
        cx.request_stop();
    }

    pub fn extend_interval(&self, cx: &mut Context, by: Time) {
        self.settings.window.iter().filter(|window| window.end.is_given).for_each(|window| window.extend(by));
        self.has_passed_end.set(false);
        self.set_active(cx, true);
    }

    pub fn reset_timing(&self, cx: &mut Context) {
        self.origin.set(None);
        self.resume(cx);
    }

    /// Another element may ask about the file before this one is initialised.
    fn open(&self, cx: &mut Context) -> Result<(), String> {
        if !self.is_open.get() {
            self.trace.borrow_mut().open(cx, &self.filename)?;
            self.is_open.set(true);
        }
        Ok(())
    }

    /// Uses the open file, which is a `T`.
    pub fn with_trace<T: Trace, R>(
        &self,
        cx: &mut Context,
        action: impl FnOnce(&mut T, &mut Context) -> Result<R, String>,
    ) -> Result<R, String> {
        self.open(cx)?;
        let trace: &mut dyn Any = &mut **self.trace.borrow_mut();
        action(trace.downcast_mut().ok_or("the file is of another format")?, cx)
    }

    /// Forgets what it has read ahead, since the position in the file has changed.
    pub fn start_afresh(&self, cx: &mut Context) {
        self.early.take().into_iter().for_each(|packet| cx.consume(packet));
        self.is_damaged.set(false);
        self.ended.set(false);
    }

    fn resume(&self, cx: &mut Context) {
        if self.active.get() {
            if self.pushes { cx.schedule() } else { cx.wake_pullers() }
        }
    }

    fn next(&self, cx: &mut Context) -> Record {
        if let Some(packet) = self.early.take() {
            return Record::Packet(packet);
        }
        if self.is_damaged.get() {
            return Record::End;
        }
        let record = self.trace.borrow_mut().next(cx, &self.filename);
        match record {
            Ok(Record::Packet(packet) | Record::Rejected(packet, _)) if !self.wants(&packet) => {
                cx.consume(packet);
                Record::Skipped
            }
            Ok(record) => record,
            Err(problem) => {
                cx.log(&problem);
                self.is_damaged.set(true);
                Record::End
            }
        }
    }

    /// Only the first call counts.
    fn note_first_time(&self, time: Time) {
        if self.first_time.get().is_none() {
            self.first_time.set(Some(time));
            self.settings.window.iter().for_each(|window| window.learn(Origin::FirstPacket, time));
        }
    }

    /// Applies START and SAMPLE.
    fn wants(&self, packet: &Packet) -> bool {
        if let Some(window) = &self.settings.window {
            self.note_first_time(Time::of(packet));
            if !self.has_started.get() && Time::of(packet) < window.start.time.get() {
                return false;
            }
            self.has_started.set(true);
        }
        self.sample() >= 1.0 || self.random.borrow_mut().chance(self.sample())
    }

    fn is_past_end(&self, packet: &Packet) -> bool {
        let window = self.settings.window.as_ref().filter(|_| !self.has_passed_end.get());
        window.is_some_and(|window| window.has_ended_by(Time::of(packet)))
    }

    fn departure(&self, now: Nanos, packet: &Packet) -> Nanos {
        if !self.settings.timing {
            return now;
        }
        let (first, start) = self.origin.get().unwrap_or((Time::of(packet), now));
        self.origin.set(Some((first, start)));
        start.saturating_add_signed(Time::of(packet).minus(first).0)
    }

    /// Appends at most `limit` packets.
    fn fill(&self, cx: &mut Context, limit: usize, batch: &mut Batch) -> Pause {
        let full = batch.len() + limit;
        for _ in 0..MAX_SKIPPED {
            if !self.active.get() {
                return Pause::Waiting;
            }
            if batch.len() == full {
                break;
            }
            match self.next(cx) {
                Record::Packet(packet) if self.is_past_end(&packet) => {
                    self.early.set(Some(packet));
                    return Pause::EndTime;
                }
                Record::Packet(mut packet) => {
                    let departure = self.departure(cx.now(), &packet);
                    if departure > cx.now() {
                        self.early.set(Some(packet));
                        cx.set_timer(departure);
                        return Pause::Waiting;
                    }
                    self.count.update(|count| count + 1);
                    self.ended.set(false);
                    packet.set_due(cx.now());
                    batch.push(packet);
                }
                Record::Rejected(packet, reason) if cx.outputs() == 1 => cx.drop_packet(packet, reason),
                Record::Rejected(packet, _) => {
                    if self.pushes {
                        // The two outputs may meet again, so the earlier packets go first.
                        Self::send(cx, batch);
                    }
                    cx.push_one(1, packet);
                    if self.pushes {
                        break;
                    }
                }
                Record::Skipped => {}
                Record::End => return Pause::EndOfFile,
            }
        }
        Pause::More
    }

    fn send(cx: &mut Context, batch: &mut Batch) {
        if !batch.is_empty() {
            cx.push(0, batch);
        }
    }

    fn end(&self, cx: &mut Context, pause: Pause) {
        if pause == Pause::EndTime {
            self.has_passed_end.set(true);
            self.resume(cx);
        } else if self.ended.replace(true) {
            return;
        }
        let Settings { stop, end_call, window, .. } = &self.settings;
        match (end_call, window) {
            (Some(call), _) => call.make(cx),
            (None, Some(window)) if *stop || window.end.is_given => self.active.set(false),
            _ => {}
        }
        if *stop {
            cx.request_stop();
        }
    }
}

impl Element for Replay {
    fn initialize(&self, cx: &mut Context) -> Result<(), String> {
        self.settings.end_call.iter().try_for_each(|call| call.check(cx))?;
        self.open(cx)?;
        self.resume(cx);
        Ok(())
    }

    fn pull(&self, cx: &mut Context, _: usize, limit: usize, batch: &mut Batch) {
        let start = batch.len();
        match self.fill(cx, limit, batch) {
            pause @ (Pause::EndTime | Pause::EndOfFile) if batch.len() == start => self.end(cx, pause),
            Pause::Waiting => {}
            // The next pull finds the end, when the last packets have gone on their way.
            _ if batch.len() < start + limit => cx.wake_pullers(),
            _ => {}
        }
    }

    fn run_task(&self, cx: &mut Context) {
        let burst = u64::from(self.settings.burst).min(MAX_TURN) as usize;
        let mut batch = cx.pool().batch();
        let pause = self.fill(cx, burst.min(cx.batch_limit()), &mut batch);
        if matches!(pause, Pause::EndTime | Pause::EndOfFile) && batch.is_empty() {
            self.end(cx, pause);
        } else if pause != Pause::Waiting {
            cx.schedule();
        }
        Self::send(cx, &mut batch);
        cx.pool().recycle(batch);
    }

    fn run_timer(&self, cx: &mut Context) {
        self.resume(cx);
    }

    fn take_state(&self, _: &mut Context, old: &dyn Any) {
        if let Some(old) = old.downcast_ref::<Self>().filter(|old| old.filename == self.filename)
            && self.trace.borrow_mut().take_over(&mut **old.trace.borrow_mut())
        {
            self.is_damaged.set(old.is_damaged.get());
            self.count.set(old.count.get());
            self.origin.set(old.origin.get());
            self.early.swap(&old.early);
            old.first_time.get().into_iter().for_each(|time| self.note_first_time(time));
        }
    }
}
