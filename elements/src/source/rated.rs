use alloc::string::String;

use click::args::{Bandwidth, Bytes};
use click::{Batch, Context, Element, Packet, Ports};

use super::supply::{Source, Supply, source_class};
use crate::queue::pace::Pace;

source_class! {
    /// Makes copies of one packet at a steady rate. If it is pulled, that is the most that it gives.
    ///
    /// It starts, and resumes after a pause, with 10 ms of packets at once, and at least two. In a lab the rate is
    /// exact. Under `clicknet click`, as in Click, packets leave on whole milliseconds, and RATE 0 still sends one.
    RATED_SOURCE = "RatedSource" for RatedSource {
        outputs: Ports::AGNOSTIC,
        args: {
            /// The packet's bytes. The default is 69 bytes of text.
            optional data: Option<Bytes> = None;
            /// Packets per second.
            optional rate: u64 = 10;
            /// How many packets to make; negative for no limit.
            optional limit: i64 = -1;
            /// If false, it makes nothing.
            optional active: bool = true;
            /// Cuts or repeats DATA to this length, unless it is negative.
            keyword length: i32 = -1;
            /// An older name for LENGTH.
            keyword datasize: i32 = length;
            /// Sets RATE to the whole number of packets that fit this bandwidth.
            keyword bandwidth: Option<Bandwidth> = None;
            /// Whether to stop the driver once LIMIT packets have been sent.
            keyword stop: bool = false;
        },
        new: |setup| {
            let supply = Supply::new(data, datasize, limit, active, stop)?;
            let rate = bandwidth.map_or(Ok(rate), |bandwidth| packet_rate(bandwidth, supply.packet_len()))?;
            // Click takes the LENGTH for a number of packets here.
            let is_long = setup.node().standalone && bandwidth.is_some();
            let least_burst = 2 * if is_long { datasize.max(1) as u64 } else { 1 };
            Ok(RatedSource { supply, pace: Pace::source(setup, rate, least_burst), pushes: !setup.output_pulls(0) })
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
        /// The LENGTH argument.
        read length: |source, _| source.supply.length.get();
        /// Changes LENGTH.
        write length: |source, _, length| source.supply.set_length(length);
        /// The RATE argument.
        read rate: |source, _| source.pace.show_rate();
        /// Changes RATE.
        write rate: |source, cx, rate| source.set_rate(cx, rate);
    }
}

fn packet_rate(Bandwidth(bits): Bandwidth, len: usize) -> Result<u64, String> {
    bits.checked_div(8 * len as u64).ok_or_else(|| "BANDWIDTH: the packets are empty".into())
}

struct RatedSource {
    supply: Supply,
    pace: Pace,
    pushes: bool,
}

impl RatedSource {
    fn set_rate(&self, cx: &mut Context, rate: u64) {
        if self.pace.set_rate(cx.now(), rate) || !self.pushes {
            self.wake(cx);
        }
    }

    fn wake(&self, cx: &mut Context) {
        if self.pushes { cx.schedule() } else { cx.wake_pullers() }
    }

    fn next_packet(&self, cx: &mut Context) -> Option<Packet> {
        if self.supply.refuses(cx) {
            return None;
        }
        self.pace.generate(cx, |cx| self.supply.make(cx))
    }
}

impl Source for RatedSource {
    fn supply(&self) -> &Supply {
        &self.supply
    }

    fn resume(&self, cx: &mut Context) {
        self.pace.resume(cx.now());
        if self.pushes {
            self.pace.assume_backlog();
        }
        self.wake(cx);
    }
}

impl Element for RatedSource {
    fn initialize(&self, cx: &mut Context) -> Result<(), String> {
        self.resume(cx);
        Ok(())
    }

    fn pull(&self, cx: &mut Context, _: usize, limit: usize, batch: &mut Batch) {
        batch.extend(core::iter::from_fn(|| self.next_packet(cx)).take(limit));
    }

    fn run_task(&self, cx: &mut Context) {
        if let Some(packet) = self.next_packet(cx) {
            cx.push_one(0, packet);
            cx.schedule();
        }
    }

    fn run_timer(&self, cx: &mut Context) {
        self.wake(cx);
    }
}
