use alloc::string::String;
use core::cell::Cell;

use click::args::Interval;
use click::{Context, Element, MILLISECOND, Nanos, Packet, Ports, SECOND, Verdict, element};

use crate::support::show;

element! {
    /// Counts the packets and bytes that pass, and gives their average rate from the first packet to the latest.
    pub static AVERAGE_COUNTER = "AverageCounter" for AverageCounter {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        args: {
            /// For how long after the first packet nothing is counted.
            optional ignore: Interval = Interval(0);
        },
        new: |setup| {
            let standalone = setup.node().standalone;
            let grain = if standalone { MILLISECOND } else { 1 };
            let show = if standalone { show::significant } else { show::real };
            Ok(AverageCounter { ignore: ignore.0, grain, show, tally: Cell::default() })
        },
        handlers: {
            /// How many packets were counted.
            read count: |counter, _| counter.tally.get().packets;
            /// How many bytes were counted.
            read byte_count: |counter, _| counter.tally.get().bytes;
            /// Packets per second.
            read rate: |counter, _| counter.per_second(counter.tally.get().packets);
            /// Bytes per second.
            read byte_rate: |counter, _| counter.per_second(counter.tally.get().bytes);
            /// Starts afresh.
            write reset: |counter, _, ()| counter.tally.set(Tally::default());
        },
    }
}

#[derive(Clone, Copy, Default)]
struct Tally {
    /// When counting starts; none before the first packet.
    start: Option<Nanos>,
    latest: Nanos,
    packets: u64,
    bytes: u64,
}

struct AverageCounter {
    ignore: Nanos,
    /// What times are rounded down to. Click has only milliseconds.
    grain: Nanos,
    show: fn(f64) -> String,
    tally: Cell<Tally>,
}

impl AverageCounter {
    /// As in Click, packets that all came at once took a millisecond.
    fn per_second(&self, count: u64) -> String {
        let Tally { start, latest, .. } = self.tally.get();
        let elapsed = (latest - latest % self.grain).saturating_sub(start.unwrap_or(latest));
        let elapsed = if elapsed == 0 { MILLISECOND } else { elapsed };
        (self.show)(count as f64 * SECOND as f64 / elapsed as f64)
    }
}

impl Element for AverageCounter {
    #[inline]
    fn process(&self, cx: &mut Context, packet: &mut Packet) -> Verdict {
        let mut tally = self.tally.get();
        tally.latest = cx.now();
        let start = || (cx.now() - cx.now() % self.grain).saturating_add(self.ignore);
        if cx.now() >= *tally.start.get_or_insert_with(start) {
            tally.packets += 1;
            tally.bytes += packet.len() as u64;
        }
        self.tally.set(tally);
        Verdict::PASS
    }
}
