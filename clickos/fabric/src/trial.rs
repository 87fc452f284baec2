//! Finds out in this process whether a router can run in a Xen guest.

use click::lang::Diagnostic;
use click::{Access, Batch, Credit, Host, Nanos, Platform, Pool, Router, Trait};
use proto::message::node_access;

const POOL_BYTES: usize = 16 << 20;

/// Like a guest's platform it has no files, and it leads nowhere.
struct Nowhere;

impl Platform for Nowhere {
    fn clock(&mut self) -> Nanos {
        0
    }

    fn transmit(&mut self, _: usize, batch: &mut Batch, _: bool, pool: &mut Pool) {
        pool.free_batch(batch);
    }

    fn credit(&mut self, _: usize) -> Credit {
        Credit::Packets(usize::MAX)
    }

    fn log(&mut self, _: &str) {}

    fn global_access(&self, name: &str) -> Access {
        node_access(name)
    }

    fn announce(&mut self, _: &str, _: u32) {}
}

/// Initialises `router` as a guest would. Afterwards it serves only to describe the guest's.
pub fn as_guest(router: &mut Router) -> Result<(), Vec<Diagnostic>> {
    let graph = router.graph();
    let cause = "it needs a device of the machine, which a Xen guest cannot have; \
                 run this node with `backend: local`";
    let misplaced: Vec<_> = graph
        .elements()
        .filter(|(_, class)| class.has(Trait::NeedsMachine))
        .map(|(name, _)| graph.fault(name, cause))
        .collect();
    if !misplaced.is_empty() {
        return Err(misplaced);
    }
    router.initialize(Host { platform: &mut Nowhere, pool: &mut Pool::new(POOL_BYTES), now: 0 })
}

/// Calls a handler of a router that has not started.
pub fn call(router: &mut Router, call: driver::Call) -> Result<String, String> {
    call.make(router, Host { platform: &mut Nowhere, pool: &mut Pool::new(POOL_BYTES), now: 0 })
}
