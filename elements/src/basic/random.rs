//! Elements that act by chance. RandomSeed, or a lab's seed, makes them repeat.

use alloc::format;
use alloc::string::String;
use core::any::Any;
use core::cell::{Cell, RefCell};
use core::fmt;

use click::args::{FromArg, Scope};
use click::{Context, Element, Packet, Ports, Random, Reason, Verdict, element};

use crate::support::chance::{Dice, Probability};
use crate::support::settings;
use crate::support::tally::Tally;

const NOT_SAMPLED: Reason = Reason(&"not_sampled");

type Chance = Probability<28>;

element! {
    /// Passes each packet with some probability. The others go to output 1, or are dropped.
    pub static RANDOM_SAMPLE = "RandomSample" for RandomSample {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC.with_rejects(),
        traits: [Stateful],
        args: {
            /// The probability of passing, from 0 to 1.
            optional p: Option<Chance> = None;
            /// The same as P.
            keyword sample: Option<Chance> = None;
            /// Or the probability of not passing.
            keyword drop: Option<Chance> = None;
            /// If false, every packet passes.
            keyword active: bool = true;
        },
        new: |setup| {
            let chance = drop.map(Chance::opposite).or(sample).or(p).ok_or("give P, SAMPLE or DROP")?;
            let (chance, active) = (chance.into(), active.into());
            Ok(RandomSample { chance, active, dice: Dice::new(setup), drops: Tally::default() })
        },
        handlers: {
            /// The probability of passing.
            cell sampling_prob: |sample| &sample.chance;
            /// The probability of not passing.
            read drop_prob: |sample, _| sample.chance.get().opposite();
            /// Changes DROP.
            write drop_prob: |sample, _, chance| sample.chance.set(Chance::opposite(chance));
            /// The ACTIVE argument.
            cell active: |sample| &sample.active;
            /// How many packets did not pass.
            read drops: |sample, _| sample.drops.get();
            /// Its arguments as they are now.
            read config: |sample, _| format!("SAMPLE {}, ACTIVE {}", sample.chance.get(), sample.active.get());
        },
    }
}

struct RandomSample {
    chance: Cell<Chance>,
    active: Cell<bool>,
    dice: Dice,
    drops: Tally,
}

impl Element for RandomSample {
    #[inline]
    fn process(&self, cx: &mut Context, _: &mut Packet) -> Verdict {
        if !self.active.get() || self.dice.roll(cx) % Chance::CERTAIN < self.chance.get().0 {
            return Verdict::PASS;
        }
        self.drops.add();
        Verdict::Reject(NOT_SAMPLED)
    }

    fn reconfigure(&self, _: &mut Context, fresh: &dyn Any) -> Result<(), String> {
        let fresh = settings::fresh::<Self>(fresh)?;
        self.chance.swap(&fresh.chance);
        self.active.swap(&fresh.active);
        Ok(())
    }
}

element! {
    /// Sends each packet to any one of its outputs, with equal chances.
    pub static RANDOM_SWITCH = "RandomSwitch" for RandomSwitch {
        inputs: Ports::PUSH,
        outputs: Ports::PUSH.at_least(1),
        traits: [Stateful],
        new: |setup| Ok(RandomSwitch(Dice::new(setup))),
    }
}

struct RandomSwitch(Dice);

impl Element for RandomSwitch {
    #[inline]
    fn process(&self, cx: &mut Context, _: &mut Packet) -> Verdict {
        Verdict::To(self.0.roll(cx) as usize / (Dice::SIDES as usize).div_ceil(cx.outputs()))
    }
}

element! {
    /// Damages each bit of each packet with some probability.
    pub static RANDOM_BIT_ERRORS = "RandomBitErrors" for RandomBitErrors {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        traits: [Stateful],
        args: {
            /// The probability, from 0 to 1.
            required p: Chance;
            /// What happens to the bit: `flip`, the default, `set` or `clear`.
            optional kind: Damage = Damage::Flip;
            /// If false, nothing is damaged.
            optional active: bool = true;
        },
        new: |setup| {
            let random = setup.random().into();
            Ok(RandomBitErrors { chance: p.into(), damage: kind.into(), active: active.into(), random })
        },
        handlers: {
            /// The P argument.
            read p_bit_error: |errors, _| errors.chance.get();
            /// Changes P.
            write p_bit_error: |errors, cx, chance| set(cx, "P", &errors.chance, chance);
            /// The KIND argument.
            read error_kind: |errors, _| errors.damage.get();
            /// Changes KIND.
            write error_kind: |errors, cx, damage| set(cx, "KIND", &errors.damage, damage);
            /// The ACTIVE argument.
            cell active: |errors| &errors.active;
        },
    }
}

fn set<T: fmt::Display>(cx: &mut Context, keyword: &str, setting: &Cell<T>, value: T) {
    cx.note_argument(keyword, &value);
    setting.set(value);
}

#[derive(Clone, Copy)]
enum Damage {
    Flip,
    Set,
    Clear,
}

impl Damage {
    fn name(self) -> &'static str {
        match self {
            Self::Flip => "flip",
            Self::Set => "set",
            Self::Clear => "clear",
        }
    }
}

impl FromArg for Damage {
    fn from_arg(text: &str, _: &Scope) -> Result<Self, String> {
        let damage = [Self::Flip, Self::Set, Self::Clear].into_iter().find(|damage| damage.name() == text);
        damage.ok_or_else(|| format!("expected flip, set or clear, not '{text}'"))
    }
}

impl fmt::Display for Damage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

struct RandomBitErrors {
    chance: Cell<Chance>,
    damage: Cell<Damage>,
    active: Cell<bool>,
    random: RefCell<Random>,
}

/// 64 bits, each of which is one with the given chance.
///
/// Each bit has a random fraction, drawn a binary place at a time, until it is known to be below the chance or not.
fn random_bits(random: &mut Random, Probability(chance): Chance) -> u64 {
    let (mut below, mut open) = (if chance == Chance::CERTAIN { u64::MAX } else { 0 }, u64::MAX);
    let mut place = Chance::CERTAIN / 2;
    while place > 0 && open != 0 {
        let decided = open & random.next_u64();
        below |= if chance & place == 0 { 0 } else { decided };
        (open, place) = (open ^ decided, place / 2);
    }
    below
}

impl Element for RandomBitErrors {
    fn process(&self, _: &mut Context, packet: &mut Packet) -> Verdict {
        if !self.active.get() {
            return Verdict::PASS;
        }
        let mut random = self.random.borrow_mut();
        for word in packet.data_mut().chunks_mut(8) {
            for (byte, bits) in word.iter_mut().zip(random_bits(&mut random, self.chance.get()).to_le_bytes())
            {
                match self.damage.get() {
                    Damage::Flip => *byte ^= bits,
                    Damage::Set => *byte |= bits,
                    Damage::Clear => *byte &= !bits,
                }
            }
        }
        Verdict::PASS
    }

    fn reconfigure(&self, _: &mut Context, fresh: &dyn Any) -> Result<(), String> {
        let fresh = settings::fresh::<Self>(fresh)?;
        self.chance.swap(&fresh.chance);
        self.damage.swap(&fresh.damage);
        self.active.swap(&fresh.active);
        Ok(())
    }
}
