//! Requests to guests. The rest of the lab goes on while one is awaited.

use std::borrow::Cow;

use click::lang::Diagnostic;
use click::{MILLISECOND, Nanos, NodeInfo, Router};
use proto::Nonsense;
use proto::message::{Call, Node, Reply, Request};

use super::TICK;
use super::guest::{Guest, blame};
use crate::worker::Worker;

/// How much work is done between two exchanges with the remote nodes, if that much is due.
const WORK_PER_EXCHANGE: u64 = 2048;
/// One very slow call says little about the next.
const MAX_CALL_TIME: Nanos = 50 * MILLISECOND;

impl Worker {
    pub fn is_guest(&self, node: usize) -> bool {
        self.remotes.guests.contains_key(&node)
    }

    pub fn domain_of(&self, node: usize) -> Option<u32> {
        self.remotes.guests.get(&node).map(|guest| guest.domain.id)
    }

    pub(in crate::worker) fn running_guest(&self, node: usize) -> Option<&Guest> {
        self.remotes.guests.get(&node).filter(|_| !self.nodes[node].is_stopped)
    }

    /// What a guest is told of its node.
    pub fn describe<'a>(&self, node: &'a NodeInfo) -> Node<'a> {
        Node {
            interfaces: Cow::Borrowed(&node.interfaces),
            routes: node.routes.as_ref().map(|routes| (routes.table(), routes.table6())),
            seed: node.seed,
            epoch: node.epoch,
            batch: self.remotes.batch,
        }
    }

    /// Waits for at most `time`, and meanwhile runs the lab if that has started.
    pub fn pass_time(&mut self, time: Nanos) {
        if self.xen().is_none() {
            return std::thread::sleep(std::time::Duration::from_nanos(time));
        }
        self.exchange(self.next_event().saturating_sub(self.wall()).min(time), None);
        self.catch_up();
    }

    /// How long a handler call may take.
    pub fn call_time(&self) -> Nanos {
        self.remotes.call_time
    }

    /// Does nothing unless `node` is a guest that is running.
    pub fn request(&mut self, node: usize, request: &Request) {
        if let Some(guest) = self.remotes.rouse(node) {
            guest.request(request);
            let wall = self.wall();
            self.remotes.next_tick.get_or_insert(wall + TICK);
        }
    }

    /// Awaits a guest's next reply, and gives it to `expect`. None if the guest has failed, before or meanwhile.
    pub fn reply<T>(&mut self, node: usize, expect: impl FnOnce(Reply) -> Option<T>) -> Option<T> {
        loop {
            if let Some(reply) = self.remotes.guests.get_mut(&node)?.replies.pop_front() {
                let value = expect(reply);
                if value.is_none() {
                    self.fail_remote(node, blame(Nonsense("a reply is of the wrong kind")));
                }
                return value;
            }
            self.exchange(self.next_event().saturating_sub(self.wall()), None);
            self.catch_up();
        }
    }

    /// Takes steps until what is due by now is done, or the remote nodes have waited long enough.
    pub fn catch_up(&mut self) {
        let (wall, enough) = (self.wall(), self.work() + WORK_PER_EXCHANGE);
        self.set_wall(wall);
        for steps in 0.. {
            if self.next_event() > wall || self.work() + steps >= enough {
                break;
            }
            self.step(wall);
        }
    }

    pub(in crate::worker) fn call_remote(
        &mut self,
        node: usize,
        call: Call,
    ) -> Option<Result<String, String>> {
        if self.remotes.netmap.contains_key(&node) {
            return Some(Err("a node of netmap's has no Click handlers".into()));
        }
        let began = self.wall();
        self.request(node, &Request::Call(call));
        let result =
            self.reply(node, |reply| if let Reply::Called(result) = reply { Some(result) } else { None });
        self.remotes.call_time = (self.remotes.call_time / 8 * 7).max(self.wall() - began).min(MAX_CALL_TIME);
        result
    }

    pub(in crate::worker) fn swap_guest(
        &mut self,
        node: usize,
        checked: Router,
    ) -> Option<Result<(), Vec<Diagnostic>>> {
        self.running_guest(node)?;
        self.request(node, &Request::Swap(Cow::Borrowed(checked.graph()), self.describe(checked.node())));
        self.remotes.guests.get_mut(&node)?.successor = Some(checked);
        self.reply(node, |reply| if let Reply::Swapped(outcome) = reply { Some(outcome) } else { None })
    }

    pub(in crate::worker) fn update_guest(&mut self, node: usize, info: NodeInfo) {
        self.request(node, &Request::Update(self.describe(&info)));
        self.remotes.guests.entry(node).and_modify(|guest| guest.info = info);
    }

    /// For a guest that is blank. Its reply is left to the caller.
    pub(in crate::worker) fn configure_guest(&mut self, node: usize, checked: &Router) {
        self.request(node, &Request::Graph(Cow::Borrowed(checked.graph())));
        self.request(node, &Request::Configure(self.describe(checked.node())));
        self.remotes.guests.entry(node).and_modify(|guest| guest.take_after(checked));
    }

    pub(in crate::worker) fn wipe_guest(&mut self, node: usize) -> Option<()> {
        // From here on its frames are dropped in the fabric, since a blank guest could not account for them.
        self.nodes[node].is_stopped = true;
        let mut door = self.nodes[node].door(node, &mut self.tools.outside);
        self.remotes.guests.get_mut(&node)?.drop_backlog(&mut door, &mut self.tools.pool);
        self.request(node, &Request::Drops);
        self.request(node, &Request::Wipe);
        self.await_drops(node);
        self.await_wiped(node)?;
        let stopped = &mut self.nodes[node];
        stopped.keep_guest_drops();
        self.remotes
            .guests
            .get_mut(&node)?
            .drop_all(&mut stopped.door(node, &mut self.tools.outside), &mut self.tools.pool);
        Some(())
    }

    pub fn await_wiped(&mut self, node: usize) -> Option<()> {
        self.reply(node, |reply| matches!(reply, Reply::Wiped).then_some(()))
    }

    fn await_drops(&mut self, node: usize) {
        let expect = |reply| if let Reply::Drops(drops) = reply { Some(drops) } else { None };
        if let Some(drops) = self.reply(node, expect) {
            self.nodes[node].guest_drops = drops;
        }
    }

    /// Brings the drops of the guests' elements up to date.
    pub fn collect_drops(&mut self) {
        let guests: Vec<_> = self.remotes.guests.keys().copied().collect();
        guests.iter().for_each(|&node| self.request(node, &Request::Drops));
        guests.into_iter().for_each(|node| self.await_drops(node));
    }
}
