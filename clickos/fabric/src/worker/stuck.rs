//! Stops the nodes that would keep the virtual clock at one instant for ever.

use super::Worker;

/// Packets that cross links in one step. Nothing that ends by itself comes near this.
const MAX_WORK_PER_STEP: u64 = 30_000_000;
/// In each step a source sends one batch, or a task runs 16 times.
const MAX_STEPS_PER_INSTANT: u64 = 1_000_000;

impl Worker {
    #[inline]
    pub(super) fn stop_stuck_nodes(&mut self) {
        if self.tools.work - self.work_before_step > MAX_WORK_PER_STEP {
            self.stop_circle();
        } else if self.tools.step - self.steps_before_instant > MAX_STEPS_PER_INSTANT {
            self.stop_restless();
        }
    }

    /// Switches and hosts are kept busy by a circle of users' nodes, but are not its cause.
    #[cold]
    fn stop_circle(&mut self) {
        let turns = |number: usize| self.nodes[number].turns_in(self.tools.step);
        let most = (0..self.nodes.len()).map(turns).max().unwrap_or(0);
        let mut busy: Vec<_> = (0..self.nodes.len()).filter(|&number| turns(number) > most / 16).collect();
        if busy.iter().any(|&number| self.nodes[number].is_click) {
            busy.retain(|&number| self.nodes[number].is_click);
        }
        self.stop(busy, "packets circle through it without delay, so the virtual clock cannot go on");
        self.work_before_step = self.tools.work;
    }

    #[cold]
    fn stop_restless(&mut self) {
        let restless =
            (0..self.nodes.len()).filter(|&number| self.nodes[number].wake.at <= self.now()).collect();
        let cause = "it has run a million times in one instant, so the virtual clock cannot go on; \
                     give its source a rate or a lower limit";
        self.stop(restless, cause);
        self.steps_before_instant = self.tools.step;
    }

    fn stop(&mut self, numbers: Vec<usize>, cause: &str) {
        for number in numbers {
            if self.nodes[number].router().is_some() {
                self.nodes[number].fail(number, &mut self.tools, cause.into());
                self.newly_failed.push(number);
            }
        }
    }
}
