//! The queues that RED or CoDel looks after.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::cell::RefCell;

use click::Context;
use click::args::ElementId;

pub struct ManagedQueues(RefCell<Vec<ElementId>>);

impl ManagedQueues {
    /// From the QUEUES argument.
    pub fn new(named: Vec<ElementId>) -> Self {
        Self(named.into())
    }

    /// Checks the queues that were named, or else finds the nearest.
    pub fn find(&self, cx: &Context, upstream: bool) -> Result<(), String> {
        let is_queue = |id: &ElementId| cx.any_element(*id).stored().is_some();
        let mut queues = self.0.borrow_mut();
        if let Some(&other) = queues.iter().find(|id| !is_queue(id)) {
            return Err(format!("QUEUES: '{}' is not a queue", cx.name_of(other)));
        }
        if queues.is_empty() {
            *queues = if upstream { cx.ends_upstream() } else { cx.ends_downstream() };
            queues.retain(is_queue);
        }
        if queues.is_empty() {
            let side = if upstream { "before" } else { "after" };
            return Err(format!("there is no queue {side} it; add one, or name one with QUEUES"));
        }
        Ok(())
    }

    pub fn replace(&self, cx: &Context, upstream: bool, fresh: &Self) -> Result<(), String> {
        fresh.find(cx, upstream).map(|()| self.0.swap(&fresh.0))
    }

    /// How many packets they hold together.
    pub fn length(&self, cx: &Context) -> usize {
        self.0.borrow().iter().filter_map(|&id| cx.any_element(id).stored()).sum()
    }

    /// Each name between `before` and `after`.
    pub fn names(&self, cx: &Context, before: &str, after: &str) -> String {
        self.0.borrow().iter().map(|&id| format!("{before}{}{after}", cx.name_of(id))).collect()
    }
}
