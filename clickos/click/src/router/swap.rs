//! Replacing a configuration while it runs.

use alloc::string::String;
use alloc::vec::Vec;

use super::Router;
use crate::lang::Diagnostic;
use crate::{Host, Reason, reason};

impl Router {
    /// Initialises `successor`, lets its elements take over from their namesakes here, finishes this configuration
    /// and puts `successor` in its place. After an error this router is as it was.
    ///
    /// The counts of drops go on. Packets that no element took over are added to them.
    pub fn hot_swap(&mut self, mut host: Host, mut successor: Router) -> Result<(), Vec<Diagnostic>> {
        successor.initialize(host.again())?;
        let mut old = core::mem::replace(self, successor);
        self.take_state(host.again(), &old);
        old.finish(host.again());
        host.pool.exchange();
        for (index, element) in core::mem::take(&mut old.elements).into_iter().enumerate() {
            let in_use = host.pool.in_use();
            drop(element);
            host.pool.exchange();
            if let held @ 1.. = in_use - host.pool.in_use() {
                old.state.count_drops(index, reason::REPLACED, held as u64);
            }
        }
        old.drops().for_each(|drops| self.inherit_drops(drops.element, drops.reason, drops.packets));
        Ok(())
    }

    fn take_state(&mut self, host: Host, old: &Router) {
        let mut cx = self.context(host);
        for (index, declared) in cx.graph.config.elements.iter().enumerate() {
            if let Some(predecessor) = old.graph.find(&declared.name) {
                cx.enter(index, |element, cx| element.take_state(cx, &*old.elements[predecessor]));
            }
        }
    }

    fn inherit_drops(&mut self, element: &str, reason: Reason, packets: u64) {
        match self.graph.find(element) {
            Some(namesake) => self.state.count_drops(namesake, reason, packets),
            None => self.state.former_drops.push((String::from(element), reason, packets)),
        }
    }
}
