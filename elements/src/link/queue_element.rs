//! A link's queue by itself, for a node's own scheduler or a ToDevice to pull from.

use core::any::Any;
use core::cell::RefCell;

use click::args::Bandwidth;
use click::{Batch, Context, Element, Ports, element};

use super::queue::{Backlog, Item};
use super::{Qdisc, QueueLimit, WireSettings};

element! {
    /// Stores Ethernet frames under any discipline that a link can have.
    pub static LINK_QUEUE = "LinkQueue" for LinkQueue {
        inputs: Ports::PUSH,
        outputs: Ports::PULL,
        args: {
            /// `fifo`, `red`, `codel`, `fq_codel` or `wf2q`, and then any options of a link's `qdisc`, separated by
            /// spaces: `codel target=2ms`, `red min=5 max=15 probability=0.1 ecn=false`, `wf2q 5001=3 10.0.0.0/24=2`.
            required qdisc: Qdisc;
            /// How many frames it holds.
            optional capacity: u32 = 1000;
            /// For RED: the rate at which it is emptied, which tells how fast the average falls while it is empty.
            /// Without one, the average falls at once.
            keyword rate: Bandwidth = Bandwidth(0);
        },
        new: |setup| {
            let queue = QueueLimit::Packets(capacity.into());
            let settings = WireSettings { qdisc, queue, rate_bps: rate.0, ..WireSettings::default() };
            Ok(LinkQueue { backlog: Backlog::new(&settings, setup.seed()).into(), capacity: capacity as usize })
        },
        handlers: {
            /// How many frames it holds.
            read length: |queue, _| queue.backlog.borrow().frames();
            /// How many frames it has marked with ECN.
            read marked: |queue, _| queue.backlog.borrow().ledger.marked;
        },
    }
}

struct LinkQueue {
    backlog: RefCell<Backlog>,
    capacity: usize,
}

impl LinkQueue {
    fn account(&self, cx: &mut Context) {
        for (loss, frame) in self.backlog.borrow_mut().ledger.dropped.drain(..) {
            cx.drop_packet(frame, loss.reason());
        }
    }
}

impl Element for LinkQueue {
    fn push(&self, cx: &mut Context, _: usize, batch: &mut Batch) {
        for frame in batch.drain() {
            let mut backlog = self.backlog.borrow_mut();
            let before = backlog.load();
            backlog.offer(Item::new(frame, cx.now()));
            backlog.shed_beyond(before);
        }
        self.account(cx);
        cx.wake_pullers();
    }

    fn pull(&self, cx: &mut Context, _: usize, limit: usize, batch: &mut Batch) {
        batch.extend((0..limit).map_while(|_| self.backlog.borrow_mut().pop(cx.now())?.frame));
        self.account(cx);
    }

    fn capacity(&self) -> usize {
        self.capacity
    }

    fn stored(&self) -> Option<usize> {
        Some(self.backlog.borrow().frames())
    }

    fn take_state(&self, cx: &mut Context, old: &dyn Any) {
        if let Some(old) = old.downcast_ref::<Self>() {
            old.backlog
                .borrow_mut()
                .drain()
                .into_iter()
                .for_each(|item| self.backlog.borrow_mut().keep(item));
            cx.wake_pullers();
        }
    }
}
