use alloc::string::String;
use core::cell::Cell;

use click::args::Bytes;
use click::{Batch, Context, Element, Ports};

use super::supply::{Source, Supply, source_class};
use crate::basic::HandlerCall;
use crate::queue::MAX_TURN;

source_class! {
    /// Makes copies of one packet as fast as it can, or whenever it is pulled. It pauses while every Queue that it
    /// feeds is full.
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
            /// Whether to set the timestamp annotation.
            keyword timestamp: bool = true;
            /// `HANDLER [VALUE]`: a handler to write once LIMIT packets have been sent.
            keyword end_call: Option<HandlerCall> = None;
            /// Whether to stop the driver once LIMIT packets have been sent.
            keyword stop: bool = false;
        },
        new: |setup| {
            let supply = Supply::new(data, length, limit, active, stop)?;
            let (burst, pushes) = (positive(burst)?.into(), !setup.output_pulls(0));
            Ok(InfiniteSource { supply, burst, timestamp, pushes, end_call, ended: false.into() })
        },
    }
    handlers {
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

fn positive(burst: u32) -> Result<u32, String> {
    if burst == 0 { Err("BURST must be at least 1".into()) } else { Ok(burst) }
}

struct InfiniteSource {
    supply: Supply,
    burst: Cell<u32>,
    timestamp: bool,
    pushes: bool,
    end_call: Option<HandlerCall>,
    /// Whether END_CALL has been made since the last packet.
    ended: Cell<bool>,
}

impl InfiniteSource {
    /// Makes up to `wanted` packets, and returns how many it tried to.
    fn make(&self, cx: &mut Context, wanted: u64, batch: &mut Batch) -> u64 {
        let count = wanted.min(self.supply.allowance());
        batch.extend((0..count).filter_map(|_| self.supply.make(cx, self.timestamp)));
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
}

impl Source for InfiniteSource {
    fn resume(&self, cx: &mut Context) {
        cx.schedule();
        cx.wake_pullers();
    }
}

impl Element for InfiniteSource {
    fn initialize(&self, cx: &mut Context) -> Result<(), String> {
        self.end_call.iter().try_for_each(|call| call.check(cx))?;
        self.resume(cx);
        Ok(())
    }

    fn pull(&self, cx: &mut Context, _: usize, limit: usize, batch: &mut Batch) {
        let start = batch.len();
        let tried = self.make(cx, limit as u64, batch) as usize;
        if batch.len() < start + tried {
            // Buffers ran out, and nothing else would tell the puller to try again.
            cx.wake_pullers();
        }
        if tried < limit {
            self.supply.refuses(cx);
        }
        if tried > 0 && self.supply.allowance() == 0 {
            // The task makes END_CALL, once the last packet has gone on its way.
            cx.schedule();
        }
    }

    fn run_task(&self, cx: &mut Context) {
        if self.supply.allowance() == 0 {
            if self.pushes {
                self.supply.refuses(cx);
            }
            if let Some(call) = &self.end_call
                && self.supply.active.get()
                && !self.ended.replace(true)
            {
                call.make(cx);
            }
        } else if self.pushes && !cx.downstream_full() {
            self.push_burst(cx);
            cx.schedule();
        }
    }
}
