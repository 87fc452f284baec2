//! Plays traffic entries: each at its time, until it is over or overdue.

mod event;
mod exec;
mod flows;
mod job;
mod load;
mod ping;
mod pingall;
mod read;
mod rfc2544;
mod senders;
mod series;
mod shares;
pub mod spec;
mod tcp;
mod totals;
mod traceroute;
mod udp;

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use click::{Graph, MICROSECOND, Nanos};
use serde::Serialize;
use serde_json::{Value, json};

use flows::{Flows, Orphans, Outcome};
use job::{Job, LEAD, Launcher, Next};
use series::Series;
use shares::Shares;
use spec::Kind;
pub use spec::Spec;
pub use totals::micros;

use crate::change::Change;
use crate::fault::{Fault, Problem};
use crate::lab::Network;
use crate::worker::{NEVER, Strain};

/// On the real clock, the time allowed for setting up each of the entries that start together.
const LEAD_PER_ENTRY: Nanos = 30 * MICROSECOND;

pub type EntryId = u32;

struct Entry {
    job: Box<dyn Job>,
    /// How many entries must end before it is scheduled, `delay` after the last.
    blockers: usize,
    delay: Nanos,
    followers: Vec<EntryId>,
    /// How long before its start it is set up.
    lead: Nanos,
    timeout: Option<Nanos>,
    /// The time 0 of the request that it came in.
    played: Nanos,
    start: Nanos,
    /// The worker's strain when it began.
    began: Option<Strain>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Alarm {
    Start,
    Timeout,
}

/// Why an entry did not run its course.
#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum CutShort {
    Timeout(&'static str),
    Error(String),
}

#[derive(Default)]
pub struct Traffic {
    entries: BTreeMap<EntryId, Entry>,
    results: BTreeMap<EntryId, Value>,
    next_id: EntryId,
    alarms: BTreeSet<(Nanos, Alarm, EntryId)>,
    flows: Flows,
    shares: Shares,
    series: Vec<Series>,
    /// What events have asked of the lab.
    changes: VecDeque<(EntryId, Change)>,
}

fn job(network: &mut Network, kind: &Kind) -> Result<Box<dyn Job>, String> {
    Ok(match kind {
        Kind::Ping(spec) => Box::new(ping::Ping::new(network, *spec)?),
        Kind::Traceroute(spec) => Box::new(traceroute::Traceroute::new(network, *spec)?),
        Kind::Pingall { size, ipv6 } => Box::new(pingall::Pingall::new(network, *size, *ipv6)),
        Kind::Udp(spec) => Box::new(udp::Udp::new(network, spec.clone())?),
        Kind::Tcp(spec) => Box::new(tcp::Tcp::new(network, *spec)?),
        Kind::Rfc2544(spec) => Box::new(rfc2544::Rfc2544::new(network, spec.clone())?),
        Kind::Exec { from, run } => Box::new(exec::Exec::new(network, *from, run.clone())?),
        Kind::Event { change } => Box::new(change.check(network).map(|()| change.clone())?),
        Kind::Read { from, handler } => Box::new(read::Read::new(network, *from, handler.clone())?),
    })
}

/// The jobs for all of `specs`, or the faults of all.
pub fn check(network: &mut Network, specs: &[Spec]) -> Result<Vec<Box<dyn Job>>, Fault> {
    network.plan.check_traffic(specs)?;
    let mut jobs = Vec::new();
    let mut problems = Vec::new();
    for (index, spec) in specs.iter().enumerate() {
        match job(network, &spec.kind) {
            Ok(job) => jobs.push(job),
            Err(message) => problems.push(Problem { entry: Some(index), message, ..Problem::default() }),
        }
    }
    Fault::unless_empty(problems).map(|()| jobs)
}

impl Traffic {
    /// Schedules all of `specs`, or none if any is wrong.
    pub fn play(
        &mut self,
        network: &mut Network,
        specs: &[Spec],
        sample_every: Option<Nanos>,
    ) -> Result<Vec<EntryId>, Fault> {
        let jobs = check(network, specs)?;
        jobs.iter().for_each(|job| job.warm_up(network));
        specs.iter().filter_map(Spec::sender).for_each(|node| Flows::rehearse(network, node));
        let range = self.next_id..self.next_id + specs.len() as EntryId;
        let ids: Vec<_> = range.clone().collect();
        self.next_id = range.end;
        let per_entry = LEAD_PER_ENTRY + network.worker.call_time();
        let lead = if network.worker.clock().is_real() { LEAD + per_entry * specs.len() as u64 } else { 0 };
        let origin = network.worker.wall() + lead;
        self.series.extend(sample_every.map(|interval| Series::new(network, range, origin, interval)));
        for ((job, spec), &id) in jobs.into_iter().zip(specs).zip(&ids) {
            let entry = Entry {
                job,
                blockers: 0,
                delay: spec.start_ns.unwrap_or(0),
                followers: Vec::new(),
                lead: spec.lead(lead),
                timeout: spec.timeout_ns,
                played: origin,
                start: NEVER,
                began: None,
            };
            self.entries.insert(id, entry);
        }
        // The toolstack lets nothing come after a final read.
        let before_the_end: Vec<_> = (0..specs.len()).filter(|&index| !specs[index].is_final()).collect();
        for (spec, &id) in specs.iter().zip(&ids) {
            let blockers = if spec.is_final() { &before_the_end } else { spec.after.as_slice() };
            blockers.iter().for_each(|&blocker| self.entry(ids[blocker]).followers.push(id));
            self.entry(id).blockers = blockers.len();
            if blockers.is_empty() {
                self.schedule(id, origin);
            }
        }
        Ok(ids)
    }

    fn entry(&mut self, id: EntryId) -> &mut Entry {
        self.entries.get_mut(&id).expect("the entry has not ended")
    }

    fn schedule(&mut self, id: EntryId, origin: Nanos) {
        let entry = self.entry(id);
        entry.start = origin.saturating_add(entry.delay);
        let alarms = entry.alarms(id);
        self.alarms.extend(alarms);
    }

    /// When `poll` next has something to do, if no packet brings that about sooner.
    #[inline]
    pub fn next_event(&self) -> Nanos {
        let next = self.alarms.first().map_or(NEVER, |&(at, ..)| at).min(self.flows.next_deadline());
        self.series.iter().map(Series::due).fold(next, Nanos::min)
    }

    /// Follows up on what the last step did.
    pub fn poll(&mut self, network: &mut Network) {
        loop {
            let now = network.worker.now();
            if let Some(outcome) = self.flows.next_outcome(&mut network.worker) {
                let id = outcome.entry;
                self.record(network, outcome);
                self.advance(network, id);
            } else if let Some(node) = network.worker.newly_failed.pop() {
                for id in self.flows.entries_sent_by(node) {
                    self.end(network, id, Some(CutShort::Error(network.stop_notice(node))));
                }
            } else if self.next_event() > now.min(NEVER - 1) || !self.changes.is_empty() {
                break;
            } else if let Some(series) = self.series.iter_mut().find(|series| series.due() <= now) {
                series.sample(network, &self.flows);
            } else if let Some(id) = self.flows.next_overdue(now) {
                if self.entry(id).timeout.is_none() {
                    self.end(
                        network,
                        id,
                        Some(CutShort::Timeout(
                            "some packets were still in the lab 60s after the last was sent",
                        )),
                    );
                }
            } else if let Some((_, alarm, id)) = self.alarms.pop_first() {
                match alarm {
                    Alarm::Start => self.advance(network, id),
                    Alarm::Timeout => self.end(network, id, Some(CutShort::Timeout("it was still going"))),
                }
            }
        }
        self.flows.yield_to_guests(&mut network.worker);
        self.shares.update(network, &self.flows);
    }

    /// An event that is due. Nothing else starts until it has been taken.
    #[inline]
    pub fn next_change(&mut self) -> Option<(EntryId, Change)> {
        self.changes.pop_front()
    }

    pub fn end_change(&mut self, network: &mut Network, id: EntryId, outcome: Result<(), Fault>) {
        self.end(network, id, outcome.err().map(|fault| CutShort::Error(fault.to_string())));
    }

    /// The samples so far of the series that `ids` are in. After the last entry has ended there is one more.
    pub fn take_samples(&mut self, network: &mut Network, ids: &[EntryId]) -> Vec<Value> {
        let is_theirs = |series: &Series| ids.iter().any(|id| series.entries.contains(id));
        let Some(place) = self.series.iter().position(is_theirs) else { return Vec::new() };
        if self.entries.range(self.series[place].entries.clone()).next().is_some() {
            return std::mem::take(&mut self.series[place].samples);
        }
        let mut series = self.series.remove(place);
        series.sample(network, &self.flows);
        series.samples
    }

    fn record(&mut self, network: &mut Network, outcome: Outcome) {
        if let (Some(sent), Some(began)) = (&outcome.sent, self.entry(outcome.entry).began) {
            network.worker.lag().note_source(sent, began);
        }
        self.shares.remove(outcome.id);
        self.series.iter_mut().for_each(|series| series.record(&outcome));
        self.entry(outcome.entry).job.record(outcome);
    }

    /// At its start, and whenever something that it waits for has ended.
    pub fn advance(&mut self, network: &mut Network, id: EntryId) {
        let Some(entry) = self.entries.get_mut(&id) else { return };
        entry.began.get_or_insert_with(|| network.worker.strain());
        let mut launcher = Launcher {
            network,
            flows: &mut self.flows,
            shares: &mut self.shares,
            entry: id,
            start: entry.start,
        };
        match entry.job.advance(&mut launcher) {
            Ok(Next::Outcome) => {}
            Ok(Next::Change(change)) => self.changes.push_back((id, change)),
            Ok(Next::Done) => self.end(network, id, None),
            Err(cause) => self.end(network, id, Some(CutShort::Error(cause))),
        }
    }

    /// Ends an entry with the figures that it has.
    fn end(&mut self, network: &mut Network, id: EntryId, cut_short: Option<CutShort>) {
        if !self.entries.contains_key(&id) {
            return;
        }
        for flow in self.flows.of_entry(id) {
            if let Some(outcome) = self.flows.end(&mut network.worker, flow) {
                self.record(network, outcome);
            }
        }
        let Some(entry) = self.entries.remove(&id) else { return };
        for alarm in entry.alarms(id) {
            self.alarms.remove(&alarm);
        }
        let now = network.worker.wall();
        let result = json!({
            "figures": entry.job.figures(network),
            "cut_short": cut_short,
            "overloaded": entry.began.is_some_and(|began| network.worker.strain().is_overloaded_since(began)),
            "played_ns": entry.played,
            "ended_ns": now,
        });
        self.results.insert(id, result);
        for follower in entry.followers {
            if let Some(waiting) = self.entries.get_mut(&follower) {
                waiting.blockers -= 1;
                if waiting.blockers == 0 {
                    let origin = now + waiting.lead;
                    self.schedule(follower, origin);
                }
            }
        }
    }

    /// Comes before `node` is given the configuration `successor`, or is stopped.
    pub fn read_orphans(&mut self, network: &mut Network, node: usize, successor: Option<&Graph>) -> Orphans {
        self.poll(network);
        self.flows.read_orphans(&mut network.worker, node, successor)
    }

    /// Comes after that has succeeded. `cause` is what the entries that had more to send end with.
    pub fn adopt(&mut self, network: &mut Network, orphans: Orphans, cause: String) {
        for id in self.flows.adopt(orphans) {
            self.end(network, id, Some(CutShort::Error(cause.clone())));
        }
    }

    pub fn links_changed(&mut self) {
        self.shares.links_changed();
    }

    /// Changes whenever an entry ends.
    #[inline]
    pub fn unfinished(&self) -> usize {
        self.entries.len()
    }

    pub fn is_over(&self, id: EntryId) -> bool {
        !self.entries.contains_key(&id)
    }

    /// How far `ids` have got together, from 0 to 1.
    pub fn progress(&self, ids: &[EntryId], now: Nanos) -> f64 {
        let part =
            |id| self.entries.get(id).map_or(1.0, |entry| entry.job.progress(now).unwrap_or(0.0).min(1.0));
        ids.iter().map(part).sum::<f64>() / ids.len().max(1) as f64
    }

    /// Takes the result of an entry, ending it first if need be.
    pub fn take_result(&mut self, network: &mut Network, id: EntryId) -> Option<Value> {
        self.end(network, id, Some(CutShort::Error("it was stopped".into())));
        self.results.remove(&id)
    }
}

impl Entry {
    fn alarms(&self, id: EntryId) -> impl Iterator<Item = (Nanos, Alarm, EntryId)> + use<> {
        let timeout = self.timeout.map(|timeout| (self.start.saturating_add(timeout), Alarm::Timeout, id));
        [(self.start.saturating_sub(self.lead), Alarm::Start, id)].into_iter().chain(timeout)
    }
}
