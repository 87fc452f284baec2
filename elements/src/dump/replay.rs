//! What the elements that read dumps share: when a file's packets leave, and what happens after the last.

use alloc::boxed::Box;
use alloc::format;
use alloc::string::String;
use core::any::Any;
use core::cell::{Cell, RefCell};

use click::{Batch, Context, Element, Nanos, Packet, Random, Setup};

use crate::basic::HandlerCall;
use crate::queue::MAX_TURN;
use crate::support::trace::Time;

/// The most records to pass over before the rest of the router has a turn.
const MAX_SKIPPED: usize = 1 << 22;

pub enum Record {
    Packet(Packet),
    /// A packet for output 1.
    Rejected(Packet),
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
    /// Whether it becomes inactive at the end, unless there is an `end_call`.
    pub rests: bool,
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
    /// The next packet, if its time has not come.
    early: Cell<Option<Packet>>,
    /// A time in the trace, and the router's time that it stands for.
    origin: Cell<Option<(Time, Nanos)>>,
    /// Whether the end has been announced since the last packet.
    ended: Cell<bool>,
}

/// Why `fill` returned.
#[derive(PartialEq)]
enum Pause {
    More,
    Waiting,
    End,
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
            Ok(Record::Packet(packet) | Record::Rejected(packet))
                if self.sample() < 1.0 && !self.random.borrow_mut().chance(self.sample()) =>
            {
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
                Record::Packet(packet) => {
                    let departure = self.departure(cx.now(), &packet);
                    if departure > cx.now() {
                        self.early.set(Some(packet));
                        cx.set_timer(departure);
                        return Pause::Waiting;
                    }
                    self.count.update(|count| count + 1);
                    self.ended.set(false);
                    batch.push(packet);
                    batch.last_mut().into_iter().for_each(|packet| packet.set_due(cx.now()));
                }
                Record::Rejected(packet) => {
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
                Record::End => return Pause::End,
            }
        }
        Pause::More
    }

    fn send(cx: &mut Context, batch: &mut Batch) {
        if !batch.is_empty() {
            cx.push(0, batch);
        }
    }

    fn end(&self, cx: &mut Context) {
        if self.ended.replace(true) {
            return;
        }
        match &self.settings.end_call {
            Some(call) => call.make(cx),
            None if self.settings.rests => self.active.set(false),
            None => {}
        }
        if self.settings.stop {
            cx.request_stop();
        }
    }
}

impl Element for Replay {
    fn initialize(&self, cx: &mut Context) -> Result<(), String> {
        self.settings.end_call.iter().try_for_each(|call| call.check(cx))?;
        if !self.is_open.replace(true) {
            self.trace.borrow_mut().open(cx, &self.filename)?;
        }
        self.resume(cx);
        Ok(())
    }

    fn pull(&self, cx: &mut Context, _: usize, limit: usize, batch: &mut Batch) {
        let start = batch.len();
        match self.fill(cx, limit, batch) {
            Pause::End if batch.len() == start => self.end(cx),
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
        if pause == Pause::End && batch.is_empty() {
            self.end(cx);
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
            self.is_open.set(true);
            self.is_damaged.set(old.is_damaged.get());
            self.count.set(old.count.get());
            self.origin.set(old.origin.get());
            self.early.swap(&old.early);
        }
    }
}
