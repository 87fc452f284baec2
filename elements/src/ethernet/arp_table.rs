use alloc::string::String;
use alloc::sync::Arc;
use alloc::vec::Vec;
use core::any::Any;
use core::cell::RefCell;
use core::net::Ipv4Addr;

use click::args::{FromArg, Interval, Scope};
use click::{Batch, Context, Element, Mac, Ports, Reason, SECOND, element, text};

use super::arp_cache::{ArpCache, Policy};
use crate::support::settings;

element! {
    /// Holds IP and Ethernet addresses, and the packets that wait for one, for any ARPQuerier that names it as TABLE.
    ///
    /// An entry that has expired is removed, with its packets, within another TIMEOUT and a second.
    pub static ARP_TABLE = "ARPTable" for ArpTable {
        inputs: Ports::NONE,
        outputs: Ports::NONE,
        args: {
            /// The most packets that may wait. 0 is no limit.
            keyword capacity: usize = 2048;
            /// At one packet more, those of the oldest entries are dropped: CAPACITY divided by this.
            keyword capacity_slim_factor: usize = 2;
            /// The most packets that may wait for one address. 0 is no limit.
            keyword entry_packet_capacity: usize = 0;
            /// The most addresses to hold. With 0, the older half is forgotten at 131,072.
            keyword entry_capacity: usize = 0;
            /// How long an answer is good for, by default 300 seconds. 0 is for ever.
            keyword timeout: Interval = Interval(300 * SECOND);
        },
        new: |_| {
            let policy = Policy::new(capacity, entry_packet_capacity, entry_capacity, capacity_slim_factor, timeout)?;
            Ok(ArpTable::new(policy, Arc::default()))
        },
        handlers: {
            /// A line for each station: IP address, 1 if it is usable, Ethernet address, and age in seconds.
            read table: |table, cx| table.lines(cx).concat();
            /// How many lines `table` has.
            read count: |table, cx| table.lines(cx).len();
            /// How many packets wait.
            read length: |table, _| table.cache.borrow().waiting();
            /// How many packets have waited in vain.
            read drops: |table, _| table.cache.borrow().drops;
            /// Adds `IP ETH`. Packets that already wait for it leave when a querier gets an answer.
            write insert: |table, cx, Station(ip, mac)| table.learn(cx, ip, mac);
            /// Forgets an IP address, and drops the packets that wait for it.
            write delete: |table, cx, address| table.change(cx, |cache, lost| cache.delete(address, lost));
            /// Forgets every address, and drops the packets that wait.
            write clear: |table, cx, ()| table.change(cx, ArpCache::clear);
        },
    }
}

pub const UNRESOLVED: Reason = Reason(&"arp");

pub struct Station(pub Ipv4Addr, pub Mac);

impl FromArg for Station {
    fn from_arg(text: &str, scope: &Scope) -> Result<Self, String> {
        let (ip, mac) = text::first_word(text);
        Ok(Self(Ipv4Addr::from_arg(ip, scope)?, Mac::from_arg(mac, scope)?))
    }
}

/// It has no timer of its own: a querier that has packets wait keeps one.
pub struct ArpTable {
    pub cache: RefCell<ArpCache>,
}

impl ArpTable {
    pub fn new(policy: Policy, neighbours: Arc<[(Ipv4Addr, Mac)]>) -> Self {
        Self { cache: ArpCache::new(policy, neighbours).into() }
    }

    /// Changes the cache, and drops the packets that it gives up on.
    pub fn change<R>(&self, cx: &mut Context, change: impl FnOnce(&mut ArpCache, &mut Batch) -> R) -> R {
        let (mut cache, mut lost) = (self.cache.borrow_mut(), Batch::default());
        cache.catch_up(cx.now(), &mut lost);
        let result = change(&mut cache, &mut lost);
        cache.drops += lost.len() as u64;
        cx.drop_batch(&mut lost, UNRESOLVED);
        result
    }

    pub fn lines(&self, cx: &mut Context) -> Vec<String> {
        let now = cx.now();
        self.change(cx, |cache, _| cache.lines(now))
    }

    pub fn learn(&self, cx: &mut Context, address: Ipv4Addr, mac: Mac) {
        let now = cx.now();
        self.change(cx, |cache, lost| cache.learn(address, mac, now, lost));
    }
}

impl Element for ArpTable {
    fn reconfigure(&self, _: &mut Context, fresh: &dyn Any) -> Result<(), String> {
        self.cache.borrow_mut().policy = settings::fresh::<Self>(fresh)?.cache.borrow().policy;
        Ok(())
    }

    fn take_state(&self, _: &mut Context, old: &dyn Any) {
        if let Some(old) = old.downcast_ref::<Self>() {
            self.cache.borrow_mut().take_over(&mut old.cache.borrow_mut());
        }
    }
}
