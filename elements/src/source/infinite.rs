//! Sources that make packets as fast as they are taken.

use alloc::string::String;
use core::any::Any;
use core::cell::{Cell, RefCell};

use click::args::Bytes;
use click::{Batch, Context, Element, Packet, Ports, Random, Setup};

use super::sink::Idle;
use super::supply::{Source, Supply, source_class};
use crate::basic::HandlerCall;
use crate::queue::MAX_TURN;
use crate::support::settings;

source_class! {
    /// Makes copies of one packet as fast as it can, or whenever it is pulled. It pauses while every Queue that it
    /// feeds is full. Under `clicknet click`, as in Click, Idle counts as full, and any other end as having room.
    ///
    /// Making a packet takes no virtual time. On that clock, give it a LIMIT or something to wait for.
    INFINITE_SOURCE = "InfiniteSource" for InfiniteSource {
        outputs: Ports::AGNOSTIC,
        traits: [WaitsForRoom],
        args: {
            /// The packet's bytes. The default is 69 bytes of text.
            optional data: Option<Bytes> = None;
            /// How many packets to make; negative for no limit.
            optional limit: i64 = -1;
            /// How many to push before other tasks have a turn.
            optional burst: u32 = 1;
            /// If false, it makes nothing.
            optional active: bool = true;
            /// Cuts or repeats DATA to this length, unless it is negative.
            keyword length: i32 = -1;
            /// An older name for LENGTH.
            keyword datasize: i32 = length;
            /// Whether to set the timestamp annotation.
            keyword timestamp: bool = true;
            /// `HANDLER [VALUE]`: a handler to write once LIMIT packets have been sent.
            keyword end_call: Option<HandlerCall> = None;
            /// Whether to stop the driver once LIMIT packets have been sent.
            keyword stop: bool = false;
        },
        new: |setup| {
            InfiniteSource::new(setup, Supply::new(data, datasize, limit, active, stop)?, burst, timestamp, end_call)
        },
    }
    handlers {
        /// The DATA argument.
        read data: |source, _| source.supply.data();
        /// Changes DATA to the text as written, quotes and all.
        write data: |source, _, data| source.supply.set_data(data);
        /// An older name for `length`.
        read datasize: |source, _| source.supply.length.get();
        /// An older name for `length`.
        write datasize: |source, _, length| source.supply.set_length(length);
        /// An older name for `burst`.
        read burstsize: |source, _| source.burst.get();
        /// An older name for `burst`.
        write burstsize: |source, _, burst| positive(burst).map(|burst| source.burst.set(burst));
        /// The LENGTH argument.
        read length: |source, _| source.supply.length.get();
        /// Changes LENGTH.
        write length: |source, _, length| source.supply.set_length(length);
        /// The BURST argument.
        read burst: |source, _| source.burst.get();
        /// Changes BURST.
        write burst: |source, _, burst| positive(burst).map(|burst| source.burst.set(burst));
    }
}

source_class! {
    /// An InfiniteSource whose packets are random bytes.
    RANDOM_SOURCE = "RandomSource" for InfiniteSource {
        outputs: Ports::AGNOSTIC,
        traits: [WaitsForRoom],
        args: {
            /// The length of each packet.
            required length: u16;
            /// How many packets to make; negative for no limit.
            optional limit: i64 = -1;
            /// How many to push before other tasks have a turn.
            optional burst: u32 = 1;
            /// If false, it makes nothing.
            optional active: bool = true;
            /// Whether to set the timestamp annotation.
            keyword timestamp: bool = true;
            /// `HANDLER [VALUE]`: a handler to write once LIMIT packets have been sent.
            keyword end_call: Option<HandlerCall> = None;
            /// Whether to stop the driver once LIMIT packets have been sent.
            keyword stop: bool = false;
        },
        new: |setup| {
            let supply = Supply::new(None, length.into(), limit, active, stop)?;
            let source = InfiniteSource::new(setup, supply, burst, timestamp, end_call)?;
            Ok(InfiniteSource { random: Some(setup.random().into()), ..source })
        },
    }
    handlers {
        /// The LENGTH argument.
        read length: |source, _| source.supply.length.get();
        /// Changes LENGTH.
        write length: |source, _, length: u16| source.supply.set_length(length.into());
        /// The BURST argument.
        read burst: |source, _| source.burst.get();
        /// Changes BURST.
        write burst: |source, _, burst| positive(burst).map(|burst| source.burst.set(burst));
    }
}

fn positive(burst: u32) -> Result<u32, String> {
    if burst == 0 { Err("BURST must be at least 1".into()) } else { Ok(burst) }
}

/// When a source that pushes holds back.
#[derive(Clone, Copy)]
enum Waits {
    ForRoom,
    Never,
    Always,
}

impl Waits {
    fn as_in_click(cx: &Context) -> Self {
        let mut ends = cx.ends_downstream();
        ends.retain(|&end| cx.element::<Idle>(end).is_none());
        if ends.is_empty() {
            Self::Always
        } else if ends.iter().all(|&end| cx.any_element(end).stored().is_some()) {
            Self::ForRoom
        } else {
            Self::Never
        }
    }
}

struct InfiniteSource {
    supply: Supply,
    burst: Cell<u32>,
    timestamp: Cell<bool>,
    /// Where the bytes come from, if they are random.
    random: Option<RefCell<Random>>,
    pushes: bool,
    standalone: bool,
    waits: Cell<Waits>,
    end_call: RefCell<Option<HandlerCall>>,
    /// Whether it has been asked for a packet beyond LIMIT, since the last one.
    ended: Cell<bool>,
    /// Whether END_CALL is still to be made for that.
    owes_call: Cell<bool>,
}

impl InfiniteSource {
    fn new(
        setup: &Setup,
        supply: Supply,
        burst: u32,
        timestamp: bool,
        end_call: Option<HandlerCall>,
    ) -> Result<Self, String> {
        Ok(Self {
            supply,
            burst: positive(burst)?.into(),
            timestamp: timestamp.into(),
            random: None,
            pushes: !setup.output_pulls(0),
            standalone: setup.node().standalone,
            waits: Waits::ForRoom.into(),
            end_call: end_call.into(),
            ended: false.into(),
            owes_call: false.into(),
        })
    }

    /// Makes up to `wanted` packets, and returns how many it tried to.
    fn make(&self, cx: &mut Context, wanted: u64, batch: &mut Batch) -> u64 {
        let (start, count) = (batch.len(), wanted.min(self.supply.allowance()));
        self.supply.make_many(cx, count, self.timestamp.get(), batch);
        if let Some(random) = &self.random {
            fill_randomly(&mut random.borrow_mut(), &mut batch[start..]);
        }
        self.ended.update(|ended| ended && count == 0);
        count
    }

    fn push_burst(&self, cx: &mut Context) {
        let mut left = u64::from(self.burst.get()).min(MAX_TURN);
        let mut batch = cx.pool().batch();
        while left > 0 && self.supply.allowance() > 0 {
            left -= self.make(cx, left.min(cx.batch_limit() as u64), &mut batch);
            if !batch.is_empty() {
                cx.push(0, &mut batch);
            }
        }
        cx.pool().recycle(batch);
    }

    fn must_wait(&self, cx: &Context) -> bool {
        match self.waits.get() {
            // In a lab, END_CALL does not wait for room.
            Waits::ForRoom => cx.downstream_full() && (self.standalone || self.supply.allowance() > 0),
            Waits::Never => false,
            Waits::Always => true,
        }
    }

    /// Notes that a packet was wanted, and there was none. Returns whether that is news.
    fn end(&self, cx: &mut Context) -> bool {
        let is_news = self.supply.active.get() && !self.ended.replace(true);
        if is_news {
            self.supply.refuses(cx);
            self.owes_call.set(true);
        }
        is_news
    }
}

fn fill_randomly(random: &mut Random, packets: &mut [Packet]) {
    for word in packets.iter_mut().flat_map(|packet| packet.data_mut().chunks_mut(8)) {
        word.copy_from_slice(&random.next_u64().to_le_bytes()[..word.len()]);
    }
}

impl Source for InfiniteSource {
    fn supply(&self) -> &Supply {
        &self.supply
    }

    fn resume(&self, cx: &mut Context) {
        if self.pushes { cx.schedule() } else { cx.wake_pullers() }
    }
}

impl Element for InfiniteSource {
    fn initialize(&self, cx: &mut Context) -> Result<(), String> {
        self.end_call.borrow().iter().try_for_each(|call| call.check(cx))?;
        if self.standalone {
            self.waits.set(Waits::as_in_click(cx));
        }
        if self.pushes {
            cx.schedule();
        }
        Ok(())
    }

    fn pull(&self, cx: &mut Context, _: usize, limit: usize, batch: &mut Batch) {
        let start = batch.len();
        let tried = self.make(cx, limit as u64, batch) as usize;
        if batch.len() < start + tried {
            // Buffers ran out, and nothing else would tell the puller to try again.
            cx.wake_pullers();
        }
        if tried < limit && self.end(cx) && self.end_call.borrow().is_some() {
            // The task makes END_CALL, once the last packet has gone on its way.
            cx.schedule();
        }
    }

    fn run_task(&self, cx: &mut Context) {
        if self.pushes && !self.must_wait(cx) {
            if self.supply.allowance() > 0 {
                self.push_burst(cx);
                return cx.schedule();
            }
            self.end(cx);
        }
        if self.owes_call.take() {
            let call = self.end_call.borrow().clone();
            call.iter().for_each(|call| call.make(cx));
        }
    }

    fn reconfigure(&self, cx: &mut Context, fresh: &dyn Any) -> Result<(), String> {
        let fresh = settings::fresh::<Self>(fresh)?;
        fresh.end_call.borrow().iter().try_for_each(|call| call.check(cx))?;
        self.supply.adopt(&fresh.supply);
        self.burst.swap(&fresh.burst);
        self.timestamp.swap(&fresh.timestamp);
        self.end_call.swap(&fresh.end_call);
        self.resume(cx);
        Ok(())
    }
}
