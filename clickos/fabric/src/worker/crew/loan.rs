//! Moves nodes to other workers for a stint, and back.

use std::collections::BTreeMap;
use std::sync::Arc;

use click::{Nanos, Pool, Router};
use driver::Files;

use super::helper::Helper;
use super::stint::{Member, Parcel, Stint};
use crate::worker::lag::Lag;
use crate::worker::log::Log;
use crate::worker::node::Node;
use crate::worker::remote::LentGuests;
use crate::worker::way::Way;
use crate::worker::{Announcement, Wake, Worker};

/// A part of the lab.
struct Part {
    nodes: Vec<(u32, Box<Node>)>,
    /// Those that lead out of the nodes.
    ways: Vec<(u32, Box<Way>)>,
    /// Frames that are out of their wires, and not yet due at the nodes.
    landed: Vec<Parcel>,
    guests: LentGuests,
    pool: Pool,
}

pub struct Loan {
    part: Part,
    stint: Arc<Stint>,
    place: usize,
    /// How many nodes and ways the lab has.
    size: (usize, usize),
    now: Nanos,
    step: u64,
}

/// A part that comes back, with what has happened in it.
pub struct Return {
    part: Part,
    log: Log,
    lag: Lag,
    announcements: Vec<Announcement>,
    hotconfigs: BTreeMap<usize, String>,
    files: Files,
    busy: Vec<u32>,
    failed: Vec<usize>,
    wrecks: Vec<(usize, Router)>,
    shed: u64,
    carried: u64,
    step: u64,
}

impl Worker {
    /// Gives each helper its share of nodes, and returns this worker's own place in the stint.
    pub(super) fn lend_to<'a>(
        &mut self,
        helpers: &[Helper],
        stint: &'a Arc<Stint>,
        shares: &[Vec<u32>],
    ) -> Member<'a> {
        stint.begin_at(self.now());
        let mut landed: Vec<Vec<_>> = shares.iter().map(|_| Vec::new()).collect();
        for (place, nodes) in shares.iter().enumerate() {
            for &id in nodes.iter().flat_map(|&node| self.nodes[node as usize].ways_out.iter().flatten()) {
                for id in [id, id ^ 1] {
                    let way = &mut self.tools.outside.ways[id as usize];
                    landed[stint.place_of(way.to.node)].extend(way.take_parcel(id));
                }
                let way = &mut self.tools.outside.ways[id as usize];
                if stint.place_of(way.to.node) < place {
                    way.lead = way.wire.foresight().min(stint.skew);
                    way.put_off = stint.skew - way.lead;
                }
            }
        }
        let emptied: Vec<_> = landed.iter().flatten().map(|parcel| parcel.way as usize).collect();
        for (place, helper) in (1..).zip(helpers) {
            let guests = self.remotes.lend(shares[place].iter().map(|&node| node as usize));
            let pool = self.tools.pool.branch(shares.len() + 1 - place);
            let part = self.cut_out(&shares[place], std::mem::take(&mut landed[place]), guests, pool);
            let size = (self.nodes.len(), self.tools.outside.ways.len());
            helper.give(Loan {
                part,
                stint: stint.clone(),
                place,
                size,
                now: self.now(),
                step: self.tools.step,
            });
        }
        for id in emptied {
            if self.tools.outside.ways.get(id).is_some() {
                self.reschedule_way(id);
            }
        }
        let mut member = Member::new(stint, 0);
        landed.swap_remove(0).into_iter().for_each(|parcel| self.land(parcel, &mut member.stand_ins));
        member
    }

    /// Runs a loan on a helper's thread.
    pub(super) fn work_off(&mut self, Loan { part, stint, place, size, now, step }: Loan) -> Return {
        self.nodes.grow(size.0);
        self.tools.outside.ways.grow(size.1);
        (self.tools.outside.now, self.tools.step, self.is_paused) = (now, step, false);
        let numbers: Vec<_> = part.nodes.iter().map(|&(number, _)| number).collect();
        let mut member = Member::new(&stint, place);
        let idle_pool = std::mem::replace(&mut self.tools.pool, part.pool);
        self.remotes.borrow(part.guests);
        self.put_in(part.nodes, part.ways);
        part.landed.into_iter().for_each(|parcel| self.land(parcel, &mut member.stand_ins));

        self.follow(&mut member);

        let (landed, guests) = (self.dismiss(member.stand_ins), self.remotes.give_back());
        let pool = std::mem::replace(&mut self.tools.pool, idle_pool);
        self.events.clear();
        self.runnable.clear();
        self.departing.clear();
        Return {
            part: self.cut_out(&numbers, landed, guests, pool),
            log: std::mem::take(&mut self.tools.outside.log),
            lag: std::mem::take(&mut self.tools.lag),
            announcements: std::mem::take(&mut self.tools.outside.announcements),
            hotconfigs: std::mem::take(&mut self.tools.outside.hotconfigs),
            files: std::mem::take(&mut self.tools.outside.files),
            busy: std::mem::take(&mut self.busy),
            failed: std::mem::take(&mut self.newly_failed),
            wrecks: std::mem::take(&mut self.tools.wrecks),
            shed: std::mem::take(&mut self.tools.outside.shed),
            carried: std::mem::take(&mut self.tools.outside.carried),
            step: self.tools.step,
        }
    }

    pub(super) fn take_back(&mut self, helpers: &[Helper], stand_ins: Vec<u32>) {
        let mut landed = self.dismiss(stand_ins);
        let (mut nodes, mut ways) = (Vec::new(), Vec::new());
        for Return {
            part,
            log,
            lag,
            announcements,
            hotconfigs,
            files,
            busy,
            failed,
            wrecks,
            shed,
            carried,
            step,
        } in helpers.iter().map(Helper::await_return)
        {
            nodes.extend(part.nodes);
            ways.extend(part.ways);
            landed.extend(part.landed);
            self.remotes.take_in(part.guests, self.tools.wall.0);
            self.tools.pool.merge(part.pool);
            self.tools.lag.merge(&lag);
            self.tools.wrecks.extend(wrecks);
            self.tools.step = self.tools.step.max(step);
            self.busy.extend(busy);
            self.newly_failed.extend(failed);
            let outside = &mut self.tools.outside;
            outside.log.merge(log);
            outside.announcements.extend(announcements);
            outside.hotconfigs.extend(hotconfigs);
            outside.files.merge(&files);
            (outside.shed, outside.carried) = (outside.shed + shed, outside.carried + carried);
        }
        ways.iter_mut().for_each(|(_, way)| way.end_stint());
        self.put_in(nodes, ways);
        for id in std::mem::take(&mut self.departing) {
            self.reschedule_way(id as usize);
        }
        landed.into_iter().for_each(|parcel| self.land(parcel, &mut Vec::new()));
        for (number, router) in std::mem::take(&mut self.tools.wrecks) {
            self.nodes[number].router = Some(router);
            self.nodes[number].discard_router(&mut self.tools);
        }
    }

    fn cut_out(&mut self, numbers: &[u32], landed: Vec<Parcel>, guests: LentGuests, pool: Pool) -> Part {
        let nodes: Vec<_> = numbers
            .iter()
            .filter_map(|&number| Some((number, self.nodes.seat(number as usize).take()?)))
            .collect();
        let ids = nodes.iter().flat_map(|(_, node)| node.ways_out.iter().flatten());
        let ways =
            ids.filter_map(|&id| Some((id, self.tools.outside.ways.seat(id as usize).take()?))).collect();
        Part { nodes, ways, landed, guests, pool }
    }

    /// What each was waiting for at its last worker, it waits for here.
    fn put_in(&mut self, nodes: Vec<(u32, Box<Node>)>, ways: Vec<(u32, Box<Way>)>) {
        for (number, node) in nodes {
            let Wake { at, is_queued } = self.nodes.seat(number as usize).insert(node).wake;
            self.runnable.extend(is_queued.then_some(number));
            self.events.add(at, number as usize);
        }
        for (id, way) in ways {
            *self.tools.outside.ways.seat(id as usize) = Some(way);
            self.reschedule_way(id as usize);
        }
    }

    /// It may come to be in an inbox twice, which does no harm.
    fn reschedule_way(&mut self, id: usize) {
        self.tools.outside.ways[id].wake = Wake::default();
        self.schedule_way(id);
    }

    /// Removes stand-ins, and returns the frames that they held.
    fn dismiss(&mut self, stand_ins: Vec<u32>) -> Vec<Parcel> {
        stand_ins
            .into_iter()
            .filter_map(|id| self.tools.outside.ways.seat(id as usize).take()?.take_parcel(id))
            .collect()
    }
}

impl Way {
    fn take_parcel(&mut self, id: u32) -> Option<Parcel> {
        (!self.landed.is_empty()).then(|| Parcel {
            way: id,
            to: self.to,
            frames: std::mem::take(&mut self.landed),
        })
    }
}
