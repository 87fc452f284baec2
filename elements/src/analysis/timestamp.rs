//! Elements that change timestamps.

use alloc::format;
use alloc::string::String;
use core::any::Any;
use core::cell::Cell;

use click::args::{FromArg, Scope};
use click::{Context, Element, Packet, Ports, Verdict, element};

use crate::support::show;
use crate::support::trace::Time;

element! {
    /// Adds a time, which may be negative, to packets' timestamps.
    pub static ADJUST_TIMESTAMP = "AdjustTimestamp" for AdjustTimestamp {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        args: {
            /// What to add.
            optional time: Time = Time::ZERO;
            /// Whether to change the first-timestamp annotation instead.
            keyword first: bool = false;
            /// Whether to change a timestamp of zero too, which usually means that there is none.
            keyword all: bool = false;
        },
        new: |_| Ok(AdjustTimestamp { time: time.into(), first, all }),
        handlers: {
            /// The TIME argument.
            read time: |adjust, _| match adjust.time.get() {
                Time(nanos @ 0..) => show::interval(nanos as u64),
                negative => format!("{negative}s"),
            };
            /// Changes TIME.
            write time: |adjust, _, time| adjust.time.set(time);
        },
    }
}

struct AdjustTimestamp {
    time: Cell<Time>,
    first: bool,
    all: bool,
}

impl Element for AdjustTimestamp {
    #[inline]
    fn process(&self, _: &mut Context, packet: &mut Packet) -> Verdict {
        let old = if self.first { Time::first_of(packet) } else { Time::of(packet) };
        if self.all || old != Time::ZERO {
            let new = old.plus(self.time.get());
            if self.first { new.stamp_first(packet) } else { new.stamp(packet) }
        }
        Verdict::PASS
    }
}

element! {
    /// Replaces each timestamp that is not zero with a difference of times.
    pub static SET_TIMESTAMP_DELTA = "SetTimestampDelta" for SetTimestampDelta {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC,
        traits: [Stateful],
        args: {
            /// `RANGE`, the default, for the time since the first packet's timestamp; `NOW` for the packet's age; or
            /// `FIRST` for the time since its own first-timestamp annotation.
            keyword r#type: Delta = Delta::Range;
        },
        new: |_| Ok(SetTimestampDelta { delta: r#type, first: Time::ZERO.into() }),
        handlers: {
            /// The timestamp that RANGE measures from.
            read first: |element, _| element.first.get();
            /// Has RANGE measure from the next packet.
            write reset: |element, _, ()| element.first.set(Time::ZERO);
        },
    }
}

enum Delta {
    Range,
    Now,
    First,
}

impl FromArg for Delta {
    fn from_arg(text: &str, scope: &Scope) -> Result<Self, String> {
        match &*String::from_arg(text, scope)? {
            "RANGE" => Ok(Self::Range),
            "NOW" => Ok(Self::Now),
            "FIRST" => Ok(Self::First),
            _ => Err(format!("expected RANGE, NOW or FIRST, not '{text}'")),
        }
    }
}

struct SetTimestampDelta {
    delta: Delta,
    first: Cell<Time>,
}

impl Element for SetTimestampDelta {
    #[inline]
    fn process(&self, cx: &mut Context, packet: &mut Packet) -> Verdict {
        let time = Time::of(packet);
        let delta = match self.delta {
            _ if time == Time::ZERO => time,
            Delta::Range => {
                self.first.update(|first| if first == Time::ZERO { time } else { first });
                time.minus(self.first.get())
            }
            Delta::Now => Time::now(cx).minus(time),
            Delta::First => time.minus(Time::first_of(packet)),
        };
        delta.stamp(packet);
        Verdict::PASS
    }

    fn take_state(&self, _: &mut Context, old: &dyn Any) {
        if let Some(old) = old.downcast_ref::<Self>() {
            self.first.set(old.first.get());
        }
    }
}
