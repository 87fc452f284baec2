//! The platform of a node in a lab: the rings to the fabric.

use alloc::string::String;
use alloc::vec::Vec;

use click::{Access, Batch, Credit, MICROSECOND, Nanos, Platform, Pool};
use elements::link::Pacer;
use proto::message::{FromGuest, Report, encode, node_access};
use proto::{Channel, DOORBELL, Nonsense, Side, TscClock, Wanted};

use crate::xen::grants::Grants;
use crate::xen::{self, call, console};

/// Waking takes about this long, so a shorter wait is spent polling.
const SPIN: Nanos = 20 * MICROSECOND;

pub struct Door {
    pub channel: Channel,
    pub clock: TscClock,
    /// By port.
    pub pacers: Vec<Pacer>,
    /// The router's time, and when the event that it is handling was due.
    pub now: Nanos,
    pub cause: Nanos,
    pub report: Report,
}

/// The fabric is trusted, so this is a fault in one of the two.
pub fn sensible<T>(outcome: Result<T, Nonsense>) -> T {
    outcome.unwrap_or_else(|nonsense| xen::stop(format_args!("the fabric wrote nonsense: {nonsense}")))
}

impl Door {
    /// Grants the area, and tells the fabric that it is there.
    #[allow(unsafe_code)]
    pub fn open(memory: usize) -> Self {
        let (area, _) = Grants::default().share(proto::area_pages(memory), 0);
        // SAFETY: the pages are new and are never freed. They begin with a header, for which zeros are valid.
        let (channel, header) = unsafe {
            (
                Channel::new(area, proto::ring_bytes(memory), Side::Guest),
                area.cast::<proto::Header>().as_ref(),
            )
        };
        header.protocol.store(proto::PROTOCOL, core::sync::atomic::Ordering::Relaxed);
        console::copy_to(header);
        console::say(format_args!(concat!("clicknet ", env!("CARGO_PKG_VERSION"))));
        while call::open_port(0) < DOORBELL {}
        Self {
            channel,
            clock: TscClock::default(),
            pacers: Vec::new(),
            now: 0,
            cause: 0,
            report: Report::default(),
        }
    }

    pub fn publish(&mut self) {
        if self.channel.publish() {
            call::notify(DOORBELL);
        }
    }

    /// Returns when the fabric may have brought about what is wanted, and by `deadline`.
    pub fn wait(&mut self, wanted: Wanted, deadline: Option<Nanos>) {
        let began = self.clock.read();
        let mut wall = began;
        while !self.channel.has_news(wanted) && deadline.is_none_or(|deadline| wall < deadline) {
            let left = deadline.map(|deadline| deadline - wall);
            // A blank guest has no clock.
            if wall == 0 || (wall > began + SPIN && left.is_none_or(|left| left > SPIN)) {
                return self.sleep(wanted, left.map(|left| left.saturating_sub(SPIN)));
            }
            core::hint::spin_loop();
            wall = self.clock.read();
        }
    }

    fn sleep(&mut self, wanted: Wanted, time: Option<Nanos>) {
        xen::clear(DOORBELL);
        if self.channel.may_sleep(wanted) {
            xen::wait(&[DOORBELL], time);
        }
        self.channel.stay_awake();
    }

    #[cold]
    fn await_room(&mut self) {
        self.publish();
        self.wait(Wanted::Room, None);
    }

    pub fn send(&mut self, message: &FromGuest) {
        let bytes = encode(message);
        let mut sent = sensible(self.channel.send_message(&bytes));
        while sent < bytes.len() {
            self.await_room();
            sent += sensible(self.channel.send_message(&bytes[sent..]));
        }
    }
}

impl Platform for Door {
    fn clock(&mut self) -> Nanos {
        self.clock.read().max(self.now)
    }

    fn transmit(&mut self, device: usize, batch: &mut Batch, credited: bool, pool: &mut Pool) {
        for frame in batch.iter_mut() {
            frame.set_due(frame.due().max(self.cause));
            if credited {
                self.pacers[device].charge(frame);
            }
            while !sensible(self.channel.send_frame(device, frame, credited)) {
                self.await_room();
            }
        }
        pool.free_batch(batch);
    }

    fn credit(&mut self, device: usize) -> Credit {
        self.pacers[device].credit(self.cause, self.now)
    }

    fn log(&mut self, line: &str) {
        console::say(format_args!("{line}"));
        self.send(&FromGuest::Log(line));
    }

    fn global_access(&self, name: &str) -> Access {
        node_access(name)
    }

    fn write_global(&mut self, _: &str, text: &str) -> Result<(), String> {
        self.send(&FromGuest::Hotconfig(text));
        Ok(())
    }

    fn announce(&mut self, element: &str, flow: u32) {
        self.report.announcements.push((element.into(), flow));
    }
}
