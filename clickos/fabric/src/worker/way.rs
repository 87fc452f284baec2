//! One direction of a link, as a worker holds it.

use click::{Batch, Nanos, Packet};
use elements::link::Wire;

use super::Wake;

/// Where a way leads.
#[derive(Clone, Copy)]
pub struct Destination {
    pub node: u32,
    pub port: u32,
    /// For its lot, when frames reach a node at the same time by different ways.
    pub seed: u64,
}

/// It is with the worker of the node that sends on it. If its target is with another, that has a stand-in for it.
#[repr(C)]
pub struct Way {
    pub(super) wake: Wake,
    pub(super) is_touched: bool,
    /// A capture is on its link.
    pub(super) is_tapped: bool,
    pub(super) to: Destination,
    /// Frames that another worker has taken out of the wire. They go before those that are still in it.
    pub(super) landed: Batch,
    /// How long before they are due frames leave for another worker.
    pub(super) lead: Nanos,
    /// How much later than that they are due there.
    pub(super) put_off: Nanos,
    /// The latest time that a frame has been put off to; and the same when the last stint ended.
    latest_put_off: Nanos,
    floor: Nanos,
    /// The wire's count of packets at the last survey of the load.
    pub(super) surveyed: u64,
    pub wire: Wire,
}

impl Way {
    pub(super) fn new(wire: Wire, to: Destination) -> Self {
        let (wake, is_touched, is_tapped, landed, surveyed) = Default::default();
        let (lead, put_off, latest_put_off, floor) = Default::default();
        Self { wake, is_touched, is_tapped, to, landed, lead, put_off, latest_put_off, floor, surveyed, wire }
    }

    pub(super) fn end_stint(&mut self) {
        (self.lead, self.put_off, self.floor) = (0, 0, self.latest_put_off);
    }

    /// Puts off the frames that have come out of the wire, of which the first was due at `earliest`.
    ///
    /// None is left due before those of an earlier stint, which may have been put off by more. Links merge frames by
    /// their times, and would let it overtake them.
    #[inline(always)]
    pub(super) fn retime(&mut self, frames: &mut Batch, earliest: Nanos) {
        if self.put_off > 0 || earliest < self.floor {
            self.retime_each(frames);
        }
    }

    #[inline(never)]
    fn retime_each(&mut self, frames: &mut Batch) {
        for frame in frames.iter_mut() {
            frame.set_due(frame.due().saturating_add(self.put_off));
            frame.hold_up_until(self.floor);
            self.latest_put_off = self.latest_put_off.max(frame.due());
        }
    }

    #[inline]
    pub(super) fn next_due(&self) -> Option<Nanos> {
        self.landed.first().map(Packet::due).or_else(|| Some(self.wire.next_due()?.saturating_sub(self.lead)))
    }

    /// Moves the landed frames that are due by `now` to the empty `batch`. Returns the earliest of their due times.
    #[inline(never)]
    pub(super) fn take_landed(&mut self, now: Nanos, batch: &mut Batch) -> Option<Nanos> {
        let times = self.landed.iter().map(Packet::due).take_while(|&due| due <= now);
        let (count, earliest) =
            times.fold((0, Nanos::MAX), |(count, earliest), due| (count + 1, earliest.min(due)));
        batch.extend(self.landed.drain_first(count));
        (count > 0).then_some(earliest)
    }
}

#[cfg(test)]
mod tests {
    use click::Pool;
    use elements::link::WireSettings;

    use super::*;

    #[test]
    fn frames_after_a_stint_are_not_due_before_those_that_it_put_off() {
        let to = Destination { node: 0, port: 0, seed: 0 };
        let (mut pool, mut way) =
            (Pool::new(1 << 20), Way::new(Wire::new(WireSettings::default(), 0, 0), to));
        let mut stint = |put_off, times: [Nanos; 2]| {
            let mut frames = Batch::default();
            for time in times {
                frames.push(pool.packet(&[0; 60]).unwrap());
                frames.last_mut().unwrap().set_due(time);
            }
            way.put_off = put_off;
            way.retime(&mut frames, times[0]);
            way.end_stint();
            Vec::from_iter(frames.iter().map(|frame| (frame.due(), frame.is_held_up())))
        };
        assert_eq!(stint(200, [10, 20]), [(210, false), (220, false)]);
        assert_eq!(stint(100, [30, 130]), [(220, true), (230, false)]);
        assert_eq!(stint(0, [140, 240]), [(230, true), (240, false)]);
    }
}
