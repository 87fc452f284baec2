//! Random Early Detection, after Floyd and Jacobson (1993).

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::any::Any;
use core::cell::Cell;

use click::args::ElementId;
use click::{Batch, Context, Element, MILLISECOND, Nanos, Packet, Ports, Reason, Verdict, element};

use super::managed::ManagedQueues;
use crate::support::chance::{Dice, Probability};
use crate::support::tally::Tally;
use crate::support::{average, settings, show};

pub(crate) const EARLY_DROP: Reason = Reason(&"early_drop");

/// The binary places of the average.
const SCALE: u32 = 10;
/// While the queues are empty, the average takes a step towards zero this often.
const IDLE_STEP: Nanos = 20 * MILLISECOND;

element! {
    /// Drops packets at random as the average length of its queues grows. They go to output 1 if that is connected.
    ///
    /// It watches the nearest queues after it, or before it if it is pulled.
    pub static RED = "RED" for Red {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC.with_rejects(),
        traits: [Stateful],
        args: {
            /// Up to this average length, nothing is dropped.
            required min_thresh: u16;
            /// From there to this length, the probability grows to MAX_P.
            required max_thresh: u16;
            /// From 0 to 1.
            required max_p: Probability<16>;
            /// The queues to watch instead, separated by spaces. They make the router work packet by packet.
            keyword queues: Vec<ElementId> = Vec::new();
            /// Each packet moves the average 1/2^STABILITY of the way to the present length. At most 16.
            /// With 0, under `clicknet click` as in Click, it drops only where the probability is beyond 1.
            keyword stability: u32 = 4;
            /// If true, the probability goes on to reach 1 at twice MAX_THRESH. If false, it is 1 above MAX_THRESH.
            keyword gentle: bool = true;
        },
        new: |setup| {
            if !queues.is_empty() {
                setup.require_lockstep();
            }
            Ok(Red {
                profile: Profile { min_thresh, max_thresh, max_p, stability, gentle }.checked()?.into(),
                queues: ManagedQueues::new(queues),
                standalone: setup.node().standalone,
                pulled: setup.output_pulls(0),
                dice: Dice::new(setup),
                average: 0.into(),
                empty_at: None.into(),
                passed: 0.into(),
                drops: Tally::default(),
            })
        },
        handlers: {
            /// The MIN_THRESH argument.
            read min_thresh: |red, _| red.profile.get().min_thresh;
            /// Changes MIN_THRESH.
            write min_thresh: |red, _, min_thresh| red.set(Profile { min_thresh, ..red.profile.get() });
            /// The MAX_THRESH argument.
            read max_thresh: |red, _| red.profile.get().max_thresh;
            /// Changes MAX_THRESH.
            write max_thresh: |red, _, max_thresh| red.set(Profile { max_thresh, ..red.profile.get() });
            /// The MAX_P argument.
            read max_p: |red, _| red.profile.get().max_p;
            /// Changes MAX_P.
            write max_p: |red, _, max_p| red.set(Profile { max_p, ..red.profile.get() });
            /// How many packets it has dropped.
            read drops: |red, _| red.drops.get();
            /// The names of its queues, one on each line.
            read queues: |red, cx| red.queues.names(cx, "", "\n");
            /// The average length.
            read avg_queue_size: |red, _| red.show_average();
            /// The present length, the average and the drops.
            read stats: |red, cx| red.stats(cx);
            /// Its arguments as they are now.
            read config: |red, cx| red.config(cx);
        },
    }
}

#[derive(Clone, Copy)]
struct Profile {
    min_thresh: u16,
    max_thresh: u16,
    max_p: Probability<16>,
    stability: u32,
    gentle: bool,
}

impl Profile {
    fn checked(self) -> Result<Self, String> {
        if self.min_thresh > self.max_thresh {
            Err("MIN_THRESH must not be above MAX_THRESH".into())
        } else if self.stability > 16 {
            Err("STABILITY must be from 0 to 16".into())
        } else {
            Ok(self)
        }
    }

    fn probability(&self, length: u64) -> f64 {
        let (length, min, max) = (length as f64, f64::from(self.min_thresh), f64::from(self.max_thresh));
        let max_p = self.max_p.real();
        if length <= min {
            0.0
        } else if length <= max {
            max_p * (length - min) / (max - min)
        } else if self.gentle && length <= 2.0 * max {
            max_p + (1.0 - max_p) * (length - max) / max
        } else {
            f64::INFINITY
        }
    }
}

struct Red {
    profile: Cell<Profile>,
    queues: ManagedQueues,
    standalone: bool,
    pulled: bool,
    dice: Dice,
    average: Cell<u64>,
    /// The idle step in which the last packet found the queues empty, if it did.
    empty_at: Cell<Option<u64>>,
    /// How many packets have run the risk since the last drop.
    passed: Cell<u32>,
    drops: Tally,
}

impl Red {
    fn set(&self, profile: Profile) -> Result<(), String> {
        profile.checked().map(|profile| self.profile.set(profile))
    }

    fn show_average(&self) -> String {
        show::fixed_point(self.average.get(), SCALE)
    }

    fn stats(&self, cx: &Context) -> String {
        let (length, average, drops) = (self.queues.length(cx), self.show_average(), self.drops.get());
        format!("{length} current queue\n{average} avg queue\n{drops} drops\n")
    }

    fn config(&self, cx: &Context) -> String {
        let Profile { min_thresh, max_thresh, max_p, stability, gentle } = self.profile.get();
        let (queues, gentle) = (self.queues.names(cx, " ", ""), if gentle { "" } else { ", GENTLE false" });
        format!("{min_thresh}, {max_thresh}, {max_p}, QUEUES{queues}, STABILITY {stability}{gentle}")
    }

    /// Takes the present length into the average, and returns that in whole packets.
    fn sample(&self, cx: &Context) -> u64 {
        let (length, stability) = (self.queues.length(cx) as u64, self.profile.get().stability);
        if stability == 0 {
            return length;
        }
        let step = (length == 0).then(|| cx.now() / IDLE_STEP);
        let steps = self.empty_at.replace(step).zip(step).map_or(1, |(then, now)| now - then);
        self.average.update(|old| average::approach(old, length << SCALE, stability, steps));
        (self.average.get() + (1 << SCALE >> 1)) >> SCALE
    }
}

impl Element for Red {
    fn initialize(&self, cx: &mut Context) -> Result<(), String> {
        self.queues.find(cx, self.pulled)
    }

    fn process(&self, cx: &mut Context, _: &mut Packet) -> Verdict {
        let probability = self.profile.get().probability(self.sample(cx));
        let passed = self.passed.take();
        let drops_early = !(self.standalone && self.profile.get().stability == 0);
        if probability == 0.0 || (probability.is_finite() && !drops_early) {
            return Verdict::PASS;
        }
        // The risk grows with each packet that passes, which spreads the drops evenly.
        let draw = f64::from(self.dice.roll(cx)) / f64::from(Dice::SIDES);
        if probability.is_finite() && draw * (1.0 - f64::from(passed) * probability) >= probability {
            self.passed.set(passed.saturating_add(1));
            return Verdict::PASS;
        }
        self.drops.add();
        Verdict::Reject(EARLY_DROP)
    }

    /// Each packet must be in its queue before the next is judged.
    fn push(&self, cx: &mut Context, _: usize, batch: &mut Batch) {
        let mut single = cx.pool().batch();
        for packet in batch.drain() {
            single.push(packet);
            cx.dispatch(&mut single, |cx, packet| self.process(cx, packet));
        }
        cx.pool().recycle(single);
    }

    fn pull(&self, cx: &mut Context, _: usize, limit: usize, batch: &mut Batch) {
        for _ in 0..limit {
            let before = batch.len();
            cx.pull_through(1, batch, |cx, packet| self.process(cx, packet));
            if batch.len() == before {
                break;
            }
        }
    }

    fn reconfigure(&self, cx: &mut Context, fresh: &dyn Any) -> Result<(), String> {
        let fresh = settings::fresh::<Self>(fresh)?;
        self.queues.replace(cx, self.pulled, &fresh.queues)?;
        self.set(fresh.profile.get())
    }

    fn take_state(&self, _: &mut Context, old: &dyn Any) {
        if let Some(old) = old.downcast_ref::<Self>() {
            self.average.set(old.average.get());
        }
    }
}
