//! How flows leave: pushed out of a full table, or reaped. Rewriters that share a capacity form a group.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::cell::{Cell, RefCell};

use click::args::{ElementId, FromArg, Scope};
use click::{Context, MILLISECOND, Nanos};

use super::lifetime::{self, Millis, Progress, Seconds};
use super::rewriter::Rewriter;
use super::table::{MAX_FLOWS, Slot};

/// What Click shows when no capacity is given.
const UNLIMITED: u32 = i32::MAX as u32;

/// The MAPPING_CAPACITY argument.
#[derive(Clone, Copy)]
pub enum Capacity {
    Flows(u32),
    SharedWith(ElementId),
}

impl FromArg for Capacity {
    fn from_arg(text: &str, scope: &Scope) -> Result<Self, String> {
        let shared = |_| ElementId::from_arg(text, scope).map(Self::SharedWith);
        let capacity = u32::from_arg(text, scope).map(Self::Flows).or_else(shared);
        capacity.map_err(|_| format!("expected a number of flows or the name of a rewriter, not '{text}'"))
    }
}

pub struct Sharing {
    argument: Option<Capacity>,
    /// None in the leader of a group, whose other fields are the ones that count.
    leader: Cell<Option<ElementId>>,
    followers: RefCell<Vec<ElementId>>,
    capacity: Cell<u32>,
}

impl Sharing {
    pub fn new(argument: Option<Capacity>) -> Self {
        let capacity = if let Some(Capacity::Flows(flows)) = argument { flows } else { UNLIMITED };
        Self { argument, leader: None.into(), followers: RefCell::default(), capacity: capacity.into() }
    }
}

/// Expired flows are removed at whole numbers of intervals after the start, and work until then.
pub struct Reaper {
    interval: Nanos,
    start: Cell<Nanos>,
    is_waiting: Cell<bool>,
}

impl Reaper {
    pub fn new(interval: Seconds) -> Self {
        Self { interval: interval.millis() * MILLISECOND, start: 0.into(), is_waiting: false.into() }
    }

    pub fn start(&self, cx: &Context) {
        self.start.set(cx.now());
    }

    /// Keeps to the times of `old`, or frequent hot swaps would put reaping off for ever.
    pub fn follow(&self, old: &Self) {
        self.start.set(old.start.get());
    }

    fn next_after(&self, now: Nanos) -> Option<Nanos> {
        let since_last = now.saturating_sub(self.start.get()).checked_rem(self.interval)?;
        now.checked_add(self.interval - since_last)
    }
}

impl Rewriter {
    pub fn join_group(&self, cx: &mut Context) -> Result<(), String> {
        let Some(Capacity::SharedWith(named)) = self.sharing.argument else { return Ok(()) };
        let Some(other) = cx.element::<Self>(named) else {
            return Err(format!(
                "MAPPING_CAPACITY: '{}' is not a rewriter",
                cx.acting_as(named, |cx| cx.name())
            ));
        };
        let leader = other.sharing.leader.get().unwrap_or(named);
        if leader != cx.id() {
            for id in self.sharing.followers.take().into_iter().chain([cx.id()]) {
                member(cx, id).sharing.leader.set(Some(leader));
                member(cx, leader).sharing.followers.borrow_mut().push(id);
            }
        }
        Ok(())
    }

    fn leader<'a>(&self, cx: &Context<'a>) -> &'a Self {
        member(cx, self.sharing.leader.get().unwrap_or(cx.id()))
    }

    fn group<'a>(&self, cx: &Context<'a>) -> impl Iterator<Item = &'a Self> {
        let leader = self.leader(cx);
        let followers = leader.sharing.followers.borrow();
        [leader].into_iter().chain((0..followers.len()).map(move |number| member(cx, followers[number])))
    }

    pub fn group_size(&self, cx: &Context) -> usize {
        self.group(cx).map(|member| member.table.borrow().len()).sum()
    }

    pub fn group_capacity(&self, cx: &Context) -> u32 {
        self.leader(cx).sharing.capacity.get()
    }

    fn limit(&self, cx: &Context) -> usize {
        MAX_FLOWS.min(self.group_capacity(cx) as usize)
    }

    pub fn set_capacity(&self, cx: &Context, capacity: u32) {
        self.leader(cx).sharing.capacity.set(capacity);
        self.group(cx).for_each(|member| member.remove_expired(lifetime::now(cx)));
        self.shrink(cx);
    }

    pub fn clear(&self, cx: &Context) {
        self.group(cx).for_each(|member| member.table.borrow_mut().remove_where(&|_, _| true));
    }

    /// Of the group's flows whose guarantee is over, the first to expire.
    fn weakest<'a>(&self, cx: &Context<'a>) -> Option<(Millis, Slot, &'a Self)> {
        let weakest_of = |member: &'a Self| {
            let (expiry, slot) = member.table.borrow_mut().weakest(&member.lifetimes, lifetime::now(cx))?;
            Some((expiry, slot, member))
        };
        self.group(cx).filter_map(weakest_of).min_by_key(|&(expiry, ..)| expiry)
    }

    /// None if the new flow is the one that must give way.
    pub fn make_room(&self, cx: &Context, is_tcp: bool) -> Option<()> {
        if self.group_size(cx) < self.limit(cx) {
            return Some(());
        }
        let (expiry, slot, owner) = self.weakest(cx)?;
        let own_expiry = lifetime::now(cx) + self.lifetimes.timeout(is_tcp, Progress::default());
        (self.lifetimes.guarantee(is_tcp) > 0 || expiry <= own_expiry)
            .then(|| owner.table.borrow_mut().remove(slot))
    }

    /// Brings the group within its capacity: first at the cost of unprotected flows, and then of those whose
    /// guarantees end first.
    pub fn shrink(&self, cx: &Context) {
        let excess = || self.group_size(cx).saturating_sub(self.limit(cx));
        while let Some((_, slot, owner)) = (excess() > 0).then(|| self.weakest(cx)).flatten() {
            owner.table.borrow_mut().remove(slot);
        }
        if excess() == 0 {
            return;
        }
        // The time by which enough guarantees end is found by halving, which takes no memory.
        let now = lifetime::now(cx);
        let ending_by = |time: Millis| -> usize {
            let count = |member: &Self| {
                let table = member.table.borrow();
                table
                    .iter()
                    .filter(|(_, flow)| flow.deadlines(&member.lifetimes, now).guarantee <= time)
                    .count()
            };
            self.group(cx).map(count).sum()
        };
        let longest = |member: &Self| member.lifetimes.guarantee(true).max(member.lifetimes.guarantee(false));
        let (mut early, mut late) = (now, now + self.group(cx).map(longest).max().unwrap_or(0));
        while early < late {
            let middle = early.midpoint(late);
            if ending_by(middle) >= excess() { late = middle } else { early = middle + 1 }
        }
        let left = Cell::new(excess());
        for before in [late, late + 1] {
            for member in self.group(cx) {
                member.table.borrow_mut().remove_where(&|flow, _| {
                    let goes = left.get() > 0 && flow.deadlines(&member.lifetimes, now).guarantee < before;
                    left.update(|left| left - usize::from(goes));
                    goes
                });
            }
        }
    }

    fn remove_expired(&self, now: Millis) {
        self.table.borrow_mut().remove_where(&|flow, _| {
            let deadlines = flow.deadlines(&self.lifetimes, now);
            deadlines.guarantee.max(deadlines.expiry) <= now
        });
    }

    /// Sets the timer if there are flows. Those of a group are reaped whenever any member's interval is over.
    pub fn await_reaping(&self, cx: &mut Context) {
        if self.reaper.is_waiting.get() || self.table.borrow().len() == 0 {
            return;
        }
        let next = self.group(cx).filter_map(|member| member.reaper.next_after(cx.now())).min();
        if let Some(next) = next {
            cx.set_timer(next);
            self.reaper.is_waiting.set(true);
        }
    }

    pub fn reap(&self, cx: &mut Context) {
        self.reaper.is_waiting.set(false);
        self.remove_expired(lifetime::now(cx));
        self.await_reaping(cx);
    }
}

fn member<'a>(cx: &Context<'a>, id: ElementId) -> &'a Rewriter {
    cx.element(id).expect("only rewriters join a group")
}
