use alloc::string::{String, ToString};
use core::cell::Cell;

use click::args::{FromArg, Raw};
use click::{Context, Element, Packet, Ports, Reason, Verdict, element};

use crate::basic::HandlerCall;
use crate::support::trace::Time;
use crate::support::window::{Origin, Window};

const OUTSIDE: Reason = Reason(&"outside_time");
/// For one packet, which may be years after the last.
const MAX_CALLS: usize = 1 << 20;

element! {
    /// Passes the packets whose timestamps are at least START and less than END. The others go to output 1, or are
    /// dropped.
    pub static TIME_FILTER = "TimeFilter" for TimeFilter {
        inputs: Ports::AGNOSTIC,
        outputs: Ports::AGNOSTIC.with_rejects(),
        traits: [Stateful],
        args: {
            /// In seconds since 1970. The default is the first packet's timestamp.
            optional start: Option<Time> = None;
            /// In seconds since 1970. By default there is no end.
            optional end: Option<Time> = None;
            /// START, measured from the first packet's timestamp.
            keyword start_after: Option<Time> = None;
            /// START, measured from when the router starts.
            keyword start_delay: Option<Time> = None;
            /// END, measured from the first packet's timestamp.
            keyword end_after: Option<Time> = None;
            /// END, measured from when the router starts.
            keyword end_delay: Option<Time> = None;
            /// END, measured from START.
            keyword interval: Option<Time> = None;
            /// Whether the first packet after the end stops the driver.
            keyword stop: bool = false;
            /// `HANDLER [VALUE]`: a handler to write at the first packet after the end, whose timestamp replaces `$t`.
            /// If that moves the end beyond the packet, it passes.
            keyword end_call: Option<Raw> = None;
        },
        new: |setup| {
            if stop && end_call.is_some() {
                return Err("give STOP or END_CALL, not both".into());
            }
            if stop || end_call.is_some() {
                setup.require_lockstep();
            }
            use Origin::{Epoch, FirstPacket, Initialization, Start};
            let window = Window::new(
                &[(start, Epoch), (start_after, FirstPacket), (start_delay, Initialization)],
                &[(end, Epoch), (end_after, FirstPacket), (end_delay, Initialization), (interval, Start)],
            )?;
            Ok(TimeFilter { window, stop, end_call, is_armed: true.into() })
        },
        handlers: {
            /// START. One that is measured from the first packet is known only after it.
            read start: |filter, _| filter.window.start.time.get();
            /// Changes START.
            write start: |filter, _, time| filter.window.start.set(time);
            /// END, likewise.
            read end: |filter, _| filter.window.end.time.get();
            /// Changes END.
            write end: |filter, _, time| filter.set_end(time);
            /// The time from START to END.
            read interval: |filter, _| filter.window.end.time.get().minus(filter.window.start.time.get());
            /// Changes END to this long after START.
            write interval: |filter, _, time| filter.set_end(filter.window.start.time.get().plus(time));
            /// Moves END later by this time.
            write extend_interval: |filter, _, by| {
                filter.window.extend(by);
                filter.is_armed.set(true);
            };
        },
    }
}

struct TimeFilter {
    window: Window,
    stop: bool,
    end_call: Option<Raw>,
    /// Whether the present end has yet to be announced.
    is_armed: Cell<bool>,
}

impl TimeFilter {
    fn set_end(&self, time: Time) {
        self.window.end.set(time);
        self.is_armed.set(true);
    }

    fn call_at(&self, cx: &Context, time: Time) -> Option<HandlerCall> {
        let Raw(call) = self.end_call.as_ref()?;
        HandlerCall::from_arg(&call.replace("$t", &time.to_string()), &cx.scope()).ok()
    }

    #[cold]
    fn announce_end(&self, cx: &mut Context, time: Time) {
        for _ in 0..MAX_CALLS {
            if !self.window.has_ended_by(time) || !self.is_armed.replace(false) {
                break;
            }
            let end = self.window.end.time.get();
            match self.call_at(cx, time) {
                Some(call) => call.make(cx),
                None if self.stop => cx.request_stop(),
                None => {}
            }
            if self.window.end.time.get() <= end {
                break;
            }
        }
    }
}

impl Element for TimeFilter {
    fn initialize(&self, cx: &mut Context) -> Result<(), String> {
        self.window.learn(Origin::Initialization, Time::now(cx));
        self.call_at(cx, Time::ZERO).map_or(Ok(()), |call| call.check(cx))
    }

    #[inline]
    fn process(&self, cx: &mut Context, packet: &mut Packet) -> Verdict {
        let time = Time::of(packet);
        self.window.learn(Origin::FirstPacket, time);
        if time < self.window.start.time.get() {
            return Verdict::Reject(OUTSIDE);
        }
        if self.window.has_ended_by(time) && self.is_armed.get() {
            self.announce_end(cx, time);
        }
        if self.window.has_ended_by(time) { Verdict::Reject(OUTSIDE) } else { Verdict::PASS }
    }
}
