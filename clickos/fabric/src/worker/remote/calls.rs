//! Requests to guests. The rest of the lab goes on while one is awaited.

use std::borrow::Cow;

use click::lang::Diagnostic;
use click::{MILLISECOND, Nanos, Router};
use proto::Nonsense;
use proto::message::{Call, Reply, Request};

use super::TICK;
use super::guest::blame;
use crate::worker::Worker;

/// How much work is done between two exchanges with the remote nodes, if that much is due.
const WORK_PER_EXCHANGE: u64 = 2048;
/// One very slow call says little about the next.
const MAX_CALL_TIME: Nanos = 50 * MILLISECOND;

impl Worker {
    pub fn is_guest(&self, node: usize) -> bool {
        self.remotes.guests.contains_key(&node)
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
        self.request(node, &Request::Swap(Cow::Borrowed(checked.graph())));
        self.remotes.guests.get_mut(&node)?.successor =
            Some((checked.graph().clone(), checked.smallest_queue()));
        drop(checked);
        self.reply(node, |reply| if let Reply::Swapped(outcome) = reply { Some(outcome) } else { None })
    }

    /// Brings the drops of the guests' elements up to date.
    pub fn collect_drops(&mut self) {
        let guests: Vec<_> = self.remotes.guests.keys().copied().collect();
        guests.iter().for_each(|&node| self.request(node, &Request::Drops));
        for node in guests {
            if let Some(drops) =
                self.reply(node, |reply| if let Reply::Drops(drops) = reply { Some(drops) } else { None })
            {
                self.nodes[node].guest_drops = drops;
            }
        }
    }
}
