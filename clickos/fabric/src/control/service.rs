//! The worker's main loop: it keeps the clock, and answers requests between steps.

use std::collections::HashMap;
use std::num::NonZeroU64;
use std::sync::mpsc::{Receiver, Sender};
use std::thread;
use std::time::{Duration, Instant};

use click::{MICROSECOND, Nanos};
use proto::message::{Call, HOTCONFIG};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::inbox::{Inbox, Mailbox};
use super::request::Request;
use super::{PROTOCOL, failure, report};
use crate::apply::Amendment;
use crate::capture::CaptureId;
use crate::cores::STACK;
use crate::fault::Fault;
use crate::lab::Lab;
use crate::plan::{Config, Kind};
use crate::programs::News;
use crate::swap::Prepared;
use crate::traffic::EntryId;
use crate::worker::NEVER;

/// A short sleep may overrun by about this much, so the last part of a wait is spent spinning.
const SPIN: Nanos = 100 * MICROSECOND;
/// A long sleep overruns by more, so it ends this much sooner, and a short one follows.
const LAST_SLEEP: Nanos = 250 * MICROSECOND;
/// How long a client waits before it is told how far things have got.
const PATIENCE: Duration = Duration::from_millis(200);
/// On the virtual clock, how much work is done between looks at the inbox; a step counts as one more.
const WORK_PER_LOOK: u64 = 1 << 14;

pub type ClientId = u64;
type AnswerTo = Sender<Result<Value, Fault>>;

pub enum Message {
    Asked(ClientId, Request, AnswerTo),
    Left(ClientId),
    /// A configuration that a client has sent is ready to take over.
    Prepared(Box<Prepared>, AnswerTo),
    Program(News),
    /// The process that the lab belongs to has gone, or a signal has come.
    Orphaned,
}

enum Goal {
    Entries(Vec<EntryId>),
    Time(Nanos),
}

struct Waiter {
    goal: Goal,
    asked: Instant,
    answer_to: AnswerTo,
}

pub struct Service {
    lab: Lab,
    /// As text, which spares the worker from writing it.
    plan: String,
    /// How many plans have been applied.
    revision: u32,
    about: Value,
    mailbox: Mailbox,
    waiters: Vec<Waiter>,
    /// By client, the traffic that it has started and not collected.
    playing: HashMap<ClientId, Vec<EntryId>>,
    capturing: HashMap<CaptureId, ClientId>,
}

impl Service {
    pub fn new(lab: Lab, plan: &RawValue, about: Value, mailbox: Mailbox) -> Self {
        let (waiters, playing, capturing) = Default::default();
        Self { lab, plan: plan.get().into(), revision: 0, about, mailbox, waiters, playing, capturing }
    }

    /// Returns the message that stops the lab.
    pub fn run(&mut self, inbox: &Inbox) -> Message {
        // Without this Linux lets each sleep run 50 µs over. If it is refused, timing is only less exact.
        let _ = rustix::thread::set_current_timer_slack(NonZeroU64::new(1));
        let is_real = self.lab.network.worker.clock().is_real();
        loop {
            let message = if is_real { self.run_real(inbox) } else { self.run_virtual(&inbox.messages) };
            match message {
                Some(last @ (Message::Asked(_, Request::Stop, _) | Message::Orphaned)) => return last,
                Some(Message::Asked(client, request, answer_to)) => self.handle(client, request, answer_to),
                Some(Message::Left(client)) => self.forget(client),
                Some(Message::Prepared(prepared, answer_to)) => {
                    drop(answer_to.send(self.lab.swap(*prepared).map(|()| Value::Null)));
                }
                Some(Message::Program(news)) => self.lab.hear(news),
                None => {}
            }
            self.lab.poll();
            self.answer_waiters();
        }
    }

    /// Completes the lab's files and ends its programs, for a process that is about to end.
    pub fn finish(mut self) {
        self.lab.network.worker.finish();
        self.lab.network.end_all_programs();
        // Freeing ten thousand nodes one by one would only delay that.
        std::mem::forget(self);
    }

    /// Follows the machine's clock until there is a message, or a waiter may be due its answer.
    fn run_real(&mut self, inbox: &Inbox) -> Option<Message> {
        let mut wall = self.lab.network.worker.wall();
        let patience =
            self.waiters.iter().map(|waiter| PATIENCE.saturating_sub(waiter.asked.elapsed())).min();
        let until =
            patience.map_or(NEVER, |patience| wall + patience.as_nanos() as Nanos).min(self.awaited_time());
        let (unfinished, has_remotes) =
            (self.lab.traffic.unfinished(), self.lab.network.worker.has_remotes());
        loop {
            let is_together = self.lab.crew.is_wanted(&self.lab.network.worker);
            let (next, polls_guests) = (self.lab.next_event(), self.lab.network.worker.polls_guests());
            let sleep =
                if is_together { 0 } else { next.min(until).saturating_sub(wall).saturating_sub(SPIN) };
            let mut message = match if sleep > 2 * LAST_SLEEP { sleep - LAST_SLEEP } else { sleep } {
                sleep if has_remotes => self.attend_remotes(inbox, sleep),
                0 => inbox.messages.try_recv().ok(),
                sleep => inbox.messages.recv_timeout(Duration::from_nanos(sleep)).ok(),
            };
            let before = wall;
            if message.is_none() && self.lab.crew.is_wanted(&self.lab.network.worker) {
                self.lab.work_together(until, || {
                    message = inbox.messages.try_recv().ok();
                    message.is_some()
                });
                wall = self.lab.network.worker.wall();
            } else {
                if next <= wall {
                    self.lab.network.worker.set_wall(wall);
                    self.lab.step(wall);
                }
                wall = self.lab.network.worker.wall();
                if next <= before || polls_guests {
                    self.lab.crew.note_work(&mut self.lab.network.worker, before, wall);
                }
            }
            self.lab.network.busy += if next <= before { wall - before } else { 0 };
            if message.is_some() || wall >= until || self.lab.traffic.unfinished() != unfinished {
                // An idle worker's time stands still, and a request must find it up to date.
                self.lab.network.worker.set_wall(wall);
                self.lab.step(wall);
                return message;
            }
        }
    }

    /// Waits for at most `sleep`, for a message or for the remote nodes, and follows up on what those bring.
    fn attend_remotes(&mut self, inbox: &Inbox, sleep: Nanos) -> Option<Message> {
        let message = inbox.messages.try_recv().ok();
        self.lab.network.worker.exchange(if message.is_some() { 0 } else { sleep }, Some(inbox.bell()));
        let wall = self.lab.network.worker.wall();
        if self.lab.network.worker.next_portal_turn() <= wall {
            // An idle worker's time stands still, and nodes must not get packets in the past.
            self.lab.network.worker.set_wall(wall);
            self.lab.step(wall);
            self.lab.network.serve_portals();
        }
        self.lab.network.worker.catch_up();
        self.lab.poll();
        message
    }

    /// Goes on from event to event while somebody is waiting. Otherwise the lab stands still, so that looking at it
    /// changes nothing.
    fn run_virtual(&mut self, inbox: &Receiver<Message>) -> Option<Message> {
        if self.waiters.is_empty() {
            return inbox.recv().ok().or(Some(Message::Orphaned));
        }
        let (until, unfinished) = (self.awaited_time(), self.lab.traffic.unfinished());
        let enough = self.lab.network.worker.work() + WORK_PER_LOOK;
        for steps in 0.. {
            self.lab.network.worker.run_until_news(until.min(self.lab.traffic.next_event()), enough - steps);
            self.lab.poll();
            let is_news = self.lab.traffic.unfinished() != unfinished || self.has_reached(until);
            if is_news || self.lab.network.worker.work() + steps >= enough {
                break;
            }
        }
        inbox.try_recv().ok()
    }

    fn has_reached(&self, time: Nanos) -> bool {
        self.lab.network.worker.now() >= time && self.lab.next_event() > time
    }

    fn awaited_time(&self) -> Nanos {
        let time = |waiter: &Waiter| if let Goal::Time(time) = waiter.goal { time } else { NEVER };
        self.waiters.iter().map(time).min().unwrap_or(NEVER)
    }

    fn answer_waiters(&mut self) {
        for waiter in std::mem::take(&mut self.waiters) {
            let is_done = match &waiter.goal {
                Goal::Entries(entries) => entries.iter().all(|&entry| self.lab.traffic.is_over(entry)),
                Goal::Time(time) => self.has_reached(*time),
            };
            if is_done || waiter.asked.elapsed() >= PATIENCE {
                // A client that has gone needs no answer.
                let _ = waiter.answer_to.send(Ok(self.describe(&waiter.goal, is_done)));
            } else {
                self.waiters.push(waiter);
            }
        }
    }

    fn describe(&mut self, goal: &Goal, is_done: bool) -> Value {
        let Lab { network, traffic, .. } = &mut self.lab;
        match goal {
            Goal::Time(_) => json!({"done": is_done}),
            Goal::Entries(entries) if is_done => {
                self.playing
                    .values_mut()
                    .for_each(|playing| playing.retain(|entry| !entries.contains(entry)));
                let results: Value =
                    entries.iter().map(|&entry| traffic.take_result(network, entry)).collect();
                json!({"done": true, "results": results, "samples": traffic.take_samples(network, entries)})
            }
            Goal::Entries(entries) => {
                let progress = traffic.progress(entries, network.worker.now());
                json!({"done": false, "progress": progress, "samples": traffic.take_samples(network, entries)})
            }
        }
    }

    /// Stops what a client has started.
    fn forget(&mut self, client: ClientId) {
        let entries = self.playing.remove(&client).unwrap_or_default();
        for &entry in &entries {
            self.lab.traffic.take_result(&mut self.lab.network, entry);
        }
        self.lab.traffic.take_samples(&mut self.lab.network, &entries);
        for (capture, _) in self.capturing.extract_if(|_, owner| *owner == client) {
            self.lab.network.stop_capture(capture);
        }
    }

    fn handle(&mut self, client: ClientId, request: Request, answer_to: AnswerTo) {
        if let Err(fault) = self.lab.network.plan.check_request(&request) {
            return drop(answer_to.send(Err(fault)));
        }
        let goal = match request {
            Request::Wait { entries } => Goal::Entries(entries),
            Request::Advance { until_ns } => Goal::Time(until_ns.max(self.lab.network.worker.now())),
            Request::Load { node, config } => return self.load(node, config, answer_to),
            Request::Write { node, handler, value } if handler == HOTCONFIG => {
                return self.load(node, Config::written(value), answer_to);
            }
            Request::Captures { stop } => return self.tally_captures(stop, answer_to),
            request => return drop(answer_to.send(self.answer(client, request))),
        };
        self.waiters.push(Waiter { goal, asked: Instant::now(), answer_to });
    }

    /// Has another thread configure the new router, while the lab goes on.
    fn load(&self, node: usize, config: Config, answer_to: AnswerTo) {
        let (mailbox, client) = (self.mailbox.clone(), answer_to.clone());
        let started = self.lab.order_swap(node, config).and_then(|order| {
            let prepare = move || match order.prepare() {
                Ok(prepared) => drop(mailbox.send(Message::Prepared(Box::new(prepared), client))),
                Err(fault) => drop(client.send(Err(fault))),
            };
            thread::Builder::new().stack_size(STACK).spawn(prepare).map_err(failure)
        });
        if let Err(fault) = started {
            drop(answer_to.send(Err(fault)));
        }
    }

    /// Has another thread wait for the writers, while the lab goes on.
    fn tally_captures(&mut self, stop: Option<CaptureId>, answer_to: AnswerTo) {
        let stopped = stop.and_then(|capture| self.lab.network.stop_capture(capture));
        let running = self.lab.network.worker.captures().running.iter();
        let wanted = stopped.iter().chain(running.filter(|capture| capture.is_planned && stop.is_none()));
        let receipts: Vec<_> = wanted.map(|capture| (capture.tap.link, capture.spool.receipt())).collect();
        let client = answer_to.clone();
        let tally = move || {
            let tallies = receipts.iter().map(|(link, receipt)| json!([link, receipt.tally()])).collect();
            drop(client.send(Ok(tallies)));
        };
        if let Err(error) = thread::Builder::new().spawn(tally) {
            drop(answer_to.send(Err(failure(error))));
        }
    }

    fn apply(&mut self, plan: String, revision: u32, amendment: Amendment) -> Result<Value, Fault> {
        if revision != self.revision {
            return Err(Fault::input("another `apply` has changed the lab meanwhile; try again".into()));
        }
        let started = self.lab.apply(serde_json::from_str(&plan).map_err(failure)?, amendment)?;
        (self.plan, self.revision) = (plan, revision + 1);
        self.about["nodes"] =
            self.lab.network.plan.nodes.iter().filter(|node| node.kind != Kind::Removed).count().into();
        self.about["links"] = self.lab.network.plan.present_links().count().into();
        started
            .map(|()| Value::Null)
            .map_err(|fault| Fault::Lab(format!("the lab has changed, but: {fault}")))
    }

    fn answer(&mut self, client: ClientId, request: Request) -> Result<Value, Fault> {
        let Lab { network, traffic, swapped_in, crew, .. } = &mut self.lab;
        Ok(match request {
            Request::Status => {
                let failed = network.worker.captures().running.iter().filter(|one| one.spool.has_failed());
                json!({
                    "protocol": PROTOCOL,
                    "about": self.about,
                    "pid": std::process::id(),
                    "time_ns": network.worker.wall(),
                    "failed_captures": Value::from_iter(failed.map(|capture| capture.id)),
                })
            }
            Request::Plan { known } => {
                json!((known != Some(self.revision)).then_some((&self.plan, self.revision)))
            }
            Request::Apply { plan, revision, amendment } => self.apply(plan, revision, amendment)?,
            Request::Pages { memories } => memories.into_iter().map(proto::area_pages).sum::<usize>().into(),
            Request::Routes { node } => report::routes(network, node),
            Request::Config { node } => json!(swapped_in.get(&node)),
            Request::Stats => report::stats(network, crew.most_used),
            Request::Logs { node } => report::logs(network, node),
            Request::Read { node, handler } => network.call_handler(node, Call::Read(&handler))?.into(),
            Request::Write { node, handler, value } => {
                network.call_handler(node, Call::Write(&handler, &value))?.into()
            }
            Request::Links { links } => links.into_iter().map(|link| report::link(network, link)).collect(),
            Request::Usage => report::usage(network),
            Request::Launcher { node } => {
                network.check_programs(node).map_err(Fault::input)?;
                json!(network.program_socket(node).map_err(Fault::Lab)?.to_string_lossy())
            }
            Request::States => report::states(network),
            Request::Change { change } => self.lab.change(change).map(|()| Value::Null)?,
            Request::Capture { tap } => {
                let capture = network.start_capture(tap, false)?;
                self.capturing.insert(capture, client);
                capture.into()
            }
            Request::ResetLag => {
                network.worker.lag().reset();
                Value::Null
            }
            Request::Play { traffic: specs, sample_ns } => {
                let entries = traffic.play(network, &specs, sample_ns)?;
                self.playing.entry(client).or_default().extend(&entries);
                entries.into()
            }
            Request::Wait { .. }
            | Request::Advance { .. }
            | Request::Load { .. }
            | Request::Captures { .. }
            | Request::Stop => {
                return Err(failure("the request has no direct answer"));
            }
        })
    }
}
