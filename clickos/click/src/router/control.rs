//! What elements can do to the run as a whole: stop it, draw from its random stream, and bound the work of scripts.

use alloc::string::String;

use super::{Context, handlers};
use crate::LibcRandom;

/// The units of work that one outermost [`Context::metered`] call may spend.
const ALLOWANCE: usize = 1 << 22;

/// Whether Click's driver would go on.
#[derive(Default)]
pub(super) struct Driver {
    /// The element whose task takes the requests to stop.
    pub manager: Option<u32>,
    /// How many have not been taken. `stop -N` makes it negative, so that N more are ignored.
    requests: i32,
    started: bool,
    ended: bool,
}

impl Driver {
    pub fn has_stopped(&self) -> bool {
        self.ended || (self.manager.is_none() && self.requests > 0)
    }
}

impl Context<'_> {
    /// Asks the driver to stop, as `STOP true` does. A DriverManager may intercept that, and a node of a lab goes
    /// on running.
    pub fn request_stop(&mut self) {
        self.request_stops(1);
    }

    pub(super) fn request_stops(&mut self, count: i32) {
        self.state.driver.requests = self.state.driver.requests.saturating_add(count);
        if let Some(manager) = self.state.driver.manager {
            self.state.agenda.schedule(manager);
        }
    }

    /// Runs the manager's task ahead of its turn if it is yet to start, or has requests. Says whether it did.
    pub(super) fn attend_to_manager(&mut self) -> bool {
        let driver = &mut self.state.driver;
        let Some(manager) = driver.manager.filter(|_| !driver.started || driver.requests > 0) else {
            return false;
        };
        driver.started = true;
        self.enter(manager as usize, |element, cx| element.run_task(cx));
        true
    }

    /// For the task of the element that called [`Setup::manage_driver`](crate::Setup::manage_driver): takes one
    /// request to stop, if there is any.
    pub fn take_stop_request(&mut self) -> bool {
        let is_pending = self.state.driver.requests > 0;
        self.state.driver.requests -= i32::from(is_pending);
        is_pending
    }

    /// Ends the driver's run, whoever manages it.
    pub fn stop_driver(&mut self) {
        self.state.driver.ended = true;
        self.state.driver.requests = 0;
    }

    /// Runs `call`, which interprets something of the user's and calls `spend` as it goes. Calls within calls share
    /// one allowance and count as nesting, so no arrangement of scripts holds a router up for long.
    pub fn metered<R>(&mut self, call: impl FnOnce(&mut Self) -> Result<R, String>) -> Result<R, String> {
        handlers::check_depth(self)?;
        let is_outermost = self.state.allowance.is_none();
        self.state.allowance.get_or_insert(ALLOWANCE);
        let result = self.enter(self.current, |_, cx| call(cx));
        if is_outermost {
            self.state.allowance = None;
        }
        result
    }

    /// Fails once the allowance is used up. A unit is about one instruction's work.
    pub fn spend(&mut self, units: usize) -> Result<(), String> {
        self.state.allowance = self.state.allowance.map(|left| left.saturating_sub(units));
        if self.state.allowance == Some(0) {
            Err("too much work without waiting, giving up".into())
        } else {
            Ok(())
        }
    }

    /// The one stream that Scripts draw from, as all elements do in Click.
    pub fn shared_random(&mut self) -> &mut LibcRandom {
        let seed = self.state.seed;
        self.state.shared_random.get_or_insert_with(|| LibcRandom::new((seed ^ seed >> 32) as u32).into())
    }

    /// In a handler: whether the host called it, for a user, and not an element.
    pub fn called_from_outside(&self) -> bool {
        self.headroom + 1 == self.state.limits.depth as isize
    }
}
