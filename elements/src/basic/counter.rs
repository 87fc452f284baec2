use alloc::boxed::Box;
use alloc::string::{String, ToString};
use core::any::Any;
use core::cell::{Cell, RefCell};

use click::args::{FromArg, Scope};
use click::{Batch, Context, Element, Nanos, Packet, Ports, Setup, element, text};

use super::HandlerCall;
use super::rates::{Rates, TICK};

element! {
    /// Counts the packets and bytes that pass, and measures their recent rate.
    ///
    /// Rates are moving averages in which each millisecond has a weight of 1/16. `clicknet click` rounds them as
    /// Click does. For slow traffic, read `count` twice or use AverageCounter.
    pub static COUNTER = "Counter" for Counter {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        args: {
            /// `N HANDLER [VALUE]`: writes the handler before the Nth packet leaves.
            keyword count_call: Option<Trigger> = None;
            /// `N HANDLER [VALUE]`: writes the handler before the packet with the Nth byte leaves.
            keyword byte_count_call: Option<Trigger> = None;
        },
        new: |setup| Ok(Counter::new(setup, [count_call, byte_count_call])),
        handlers: {
            /// How many packets have passed.
            read count: |counter, _| counter.totals.get()[PACKETS];
            /// How many bytes have passed.
            read byte_count: |counter, _| counter.totals.get()[BYTES];
            /// Packets per second.
            read rate: |counter, cx| counter.rate(cx.now(), PACKETS, 1);
            /// Bytes per second.
            read byte_rate: |counter, cx| counter.rate(cx.now(), BYTES, 1);
            /// Bits per second.
            read bit_rate: |counter, cx| counter.rate(cx.now(), BYTES, 8);
            /// Sets the counts and rates to zero, so that the calls can be made again.
            write reset: |counter, _, ()| counter.reset();
            /// The same as `reset`.
            write reset_counts: |counter, _, ()| counter.reset();
            /// The N of COUNT_CALL.
            read count_call: |counter, _| counter.threshold(PACKETS);
            /// Replaces COUNT_CALL. With N alone, the handler stays.
            write count_call: |counter, cx, trigger| counter.set_trigger(cx, PACKETS, trigger);
            /// Replaces BYTE_COUNT_CALL. With N alone, the handler stays.
            write byte_count_call: |counter, cx, trigger| counter.set_trigger(cx, BYTES, trigger);
        },
    }
}

/// Indexes of everything that is kept for both.
const PACKETS: usize = 0;
const BYTES: usize = 1;

struct Trigger {
    threshold: u64,
    call: Option<HandlerCall>,
    fired: bool,
}

impl FromArg for Trigger {
    fn from_arg(text: &str, scope: &Scope) -> Result<Self, String> {
        let (threshold, call) = text::first_word(text);
        let call = (!call.is_empty()).then(|| HandlerCall::from_arg(call, scope)).transpose()?;
        Ok(Self { threshold: u64::from_arg(threshold, scope)?, call, fired: false })
    }
}

#[derive(Default)]
struct Counter {
    totals: Cell<[u64; 2]>,
    tick_end: Cell<Nanos>,
    has_triggers: Cell<bool>,
    totals_before_tick: Cell<[u64; 2]>,
    rates: Cell<Rates>,
    triggers: RefCell<[Option<Box<Trigger>>; 2]>,
}

impl Counter {
    fn new(setup: &mut Setup, triggers: [Option<Trigger>; 2]) -> Self {
        let has_triggers = triggers.iter().any(Option::is_some);
        if has_triggers {
            setup.require_lockstep();
        }
        let triggers = triggers.map(|trigger| trigger.map(Box::new));
        let rates = if setup.node().standalone { Rates::Rounded([0; 2]) } else { Rates::default() };
        Self {
            has_triggers: has_triggers.into(),
            rates: rates.into(),
            triggers: triggers.into(),
            ..Self::default()
        }
    }

    #[inline]
    fn count(&self, now: Nanos, packets: &[Packet]) {
        if now >= self.tick_end.get() {
            self.end_ticks(now);
        }
        let bytes: usize = packets.iter().map(Packet::len).sum();
        self.totals.update(|[count, byte_count]| [count + packets.len() as u64, byte_count + bytes as u64]);
    }

    /// Folds the tick in which packets were last counted, and the empty ones since, into the rates.
    #[cold]
    fn end_ticks(&self, now: Nanos) {
        let empty_ticks = (now - self.tick_end.get()) / TICK;
        let totals = self.totals.get();
        let before = self.totals_before_tick.replace(totals);
        let counts = [PACKETS, BYTES].map(|unit| totals[unit] - before[unit]);
        self.rates.update(|rates| rates.after(counts, empty_ticks));
        self.tick_end.set((now - now % TICK).saturating_add(TICK));
    }

    fn rate(&self, now: Nanos, unit: usize, factor: u64) -> String {
        self.count(now, &[]);
        self.rates.get().show(unit, factor)
    }

    fn reset(&self) {
        self.totals.take();
        self.totals_before_tick.take();
        self.rates.update(Rates::cleared);
        self.triggers.borrow_mut().iter_mut().flatten().for_each(|trigger| trigger.fired = false);
    }

    fn threshold(&self, unit: usize) -> String {
        self.triggers.borrow()[unit].as_ref().map(|trigger| trigger.threshold.to_string()).unwrap_or_default()
    }

    fn set_trigger(&self, cx: &Context, unit: usize, mut trigger: Trigger) -> Result<(), String> {
        trigger.call.iter().try_for_each(|call| call.check(cx))?;
        let slot = &mut self.triggers.borrow_mut()[unit];
        trigger.call = trigger.call.or_else(|| slot.take()?.call);
        *slot = Some(Box::new(trigger));
        self.has_triggers.set(true);
        Ok(())
    }

    fn count_and_call(&self, cx: &mut Context, packet: &Packet) {
        self.count(cx.now(), core::slice::from_ref(packet));
        for unit in [PACKETS, BYTES] {
            if let Some(call) = self.fire(unit) {
                call.make(cx);
            }
        }
    }

    fn fire(&self, unit: usize) -> Option<HandlerCall> {
        let mut triggers = self.triggers.borrow_mut();
        let trigger = triggers[unit].as_mut()?;
        let total = self.totals.get()[unit];
        let is_reached = total == trigger.threshold || (unit == BYTES && total > trigger.threshold);
        (is_reached && !core::mem::replace(&mut trigger.fired, true)).then(|| trigger.call.clone())?
    }

    /// A trigger that a handler sets finds the router working in batches, so they are split here.
    #[cold]
    fn push_singly(&self, cx: &mut Context, batch: &mut Batch) {
        for packet in batch.drain() {
            self.count_and_call(cx, &packet);
            cx.push_one(0, packet);
        }
    }
}

impl Element for Counter {
    fn initialize(&self, cx: &mut Context) -> Result<(), String> {
        let triggers = self.triggers.borrow();
        triggers.iter().flatten().flat_map(|trigger| &trigger.call).try_for_each(|call| call.check(cx))
    }

    fn push(&self, cx: &mut Context, _: usize, batch: &mut Batch) {
        if self.has_triggers.get() {
            return self.push_singly(cx, batch);
        }
        self.count(cx.now(), batch);
        cx.push(0, batch);
    }

    fn pull(&self, cx: &mut Context, _: usize, limit: usize, batch: &mut Batch) {
        let start = batch.len();
        if !self.has_triggers.get() {
            cx.pull(0, limit, batch);
            return self.count(cx.now(), &batch[start..]);
        }
        while batch.len() < start + limit && cx.pull(0, 1, batch) == 1 {
            self.count_and_call(cx, &batch[batch.len() - 1]);
        }
    }

    fn take_state(&self, _: &mut Context, old: &dyn Any) {
        if let Some(old) = old.downcast_ref::<Self>() {
            self.totals.set(old.totals.get());
            self.tick_end.set(old.tick_end.get());
            self.totals_before_tick.set(old.totals_before_tick.get());
            self.rates.set(old.rates.get());
        }
    }
}
