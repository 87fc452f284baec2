//! The element behind all rewriter classes: the path of a packet, and the making of a flow.

use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::any::Any;
use core::cell::{Cell, RefCell};

use click::args::Raw;
use click::{Access, Batch, Context, Element, Packet, Reason, Setup, Verdict};

use super::capacity::{Capacity, Reaper, Sharing};
use super::flow_id::FlowId;
use super::kind::Kind;
use super::lifetime::{self, Lifetimes, Millis, Seconds};
use super::mapper::Mapper;
use super::rule::{self, Rule, Target};
use super::table::{Key, Mapping, Origin, Table};
use super::{NO_FREE_PORT, NO_MAPPING, TABLE_FULL, UNTRANSLATABLE};
use crate::headers::{IcmpHeader, Ipv4Header, View};
use crate::support::annotation::Annotation;
use crate::support::numbered;

/// A table with fewer flows stays in the processor's cache, and gains nothing from being read ahead.
const CACHED_FLOWS: usize = 4096;
/// A shorter batch has too few reads to overlap.
const SHORT_BATCH: usize = 4;

pub struct Settings {
    pub kind: Kind,
    pub lifetimes: Lifetimes,
    pub sets_destination: bool,
}

pub struct Input {
    pub rule: Rule,
    pub failures: Cell<u64>,
}

pub struct Rewriter {
    pub kind: Kind,
    pub lifetimes: Lifetimes,
    sets_destination: bool,
    reply_annotation: Option<Annotation<1>>,
    pub table: RefCell<Table>,
    pub inputs: RefCell<Vec<Input>>,
    pub sharing: Sharing,
    pub reaper: Reaper,
}

impl Rewriter {
    pub fn new(
        setup: &Setup,
        specs: &[Raw],
        Settings { kind, lifetimes, sets_destination }: Settings,
        capacity: Option<Capacity>,
        reap_interval: Seconds,
        reply_annotation: Option<Annotation<1>>,
    ) -> Result<Self, String> {
        let rules = Rule::parse_all(specs, &setup.scope(), setup.outputs())?;
        if rules.len() != setup.inputs() {
            return Err(format!(
                "need {} arguments, one per input port, not {}",
                setup.inputs(),
                rules.len()
            ));
        }
        let mut random = setup.random();
        Ok(Self {
            kind,
            lifetimes,
            sets_destination,
            reply_annotation: reply_annotation.filter(|_| !matches!(kind, Kind::Address | Kind::AddressPair)),
            table: Table::new([random.next_u64(), random.next_u64()]).into(),
            inputs: RefCell::new(rules.into_iter().map(|rule| Input { rule, failures: 0.into() }).collect()),
            sharing: Sharing::new(capacity),
            reaper: Reaper::new(reap_interval),
        })
    }

    #[inline(always)]
    pub fn find(kind: Kind, table: &Table, key: Key) -> Option<Mapping> {
        if kind != Kind::Address {
            return table.find(key);
        }
        let find = |id| table.find(Key { id, ..key });
        find(key.id.source_only()).or_else(|| find(key.id.destination_only()))
    }

    /// What a packet with `key` becomes.
    #[inline(always)]
    pub fn rewritten(kind: Kind, table: &Table, mapping: Mapping, key: Key) -> FlowId {
        let new = table.flow(mapping.slot()).rewritten(mapping.direction());
        match (kind, mapping.is_reply()) {
            (Kind::Address, false) => FlowId::new(new.source(), 0, key.id.destination(), 0),
            (Kind::Address, true) => FlowId::new(key.id.source(), 0, new.destination(), 0),
            _ => new,
        }
    }

    /// `kind` is the rewriter's own, given so that it can be a constant.
    #[inline(always)]
    fn translate_batch(&self, kind: Kind, cx: &mut Context, input: usize, batch: &mut Batch) {
        let now = lifetime::now(cx);
        let mut storage;
        let mut guesses = [].iter();
        if batch.len() >= SHORT_BATCH && kind != Kind::Address && self.table.borrow().len() >= CACHED_FLOWS {
            storage = [Mapping::NONE; click::MAX_BATCH];
            let storage = &mut storage[..batch.len().min(click::MAX_BATCH)];
            self.table.borrow().guess(batch.iter().map(|packet| key_of(kind, packet)), storage);
            guesses = storage.iter();
        }
        cx.dispatch(
            batch,
            #[inline(always)]
            |cx, packet| {
                let guess = guesses.next().copied();
                let Some(key) = key_of(kind, packet) else { return self.pass_or_drop(input, UNTRANSLATABLE) };
                let mut table = self.table.borrow_mut();
                let guess = guess.filter(|&guess| table.holds(guess, key));
                let mapping = match guess.or_else(|| Self::find(kind, &table, key)) {
                    Some(mapping) => mapping,
                    None => {
                        drop(table);
                        let mapping = match self.start_flow_for(cx, input, key, packet) {
                            Ok(mapping) => mapping,
                            Err(reason) => return self.pass_or_drop(input, reason),
                        };
                        // The guesses were made of a table that has now changed.
                        guesses = [].iter();
                        table = self.table.borrow_mut();
                        mapping
                    }
                };
                self.translate(kind, &mut table, mapping, key, packet, now)
            },
        );
    }

    #[inline(always)]
    fn translate(
        &self,
        kind: Kind,
        table: &mut Table,
        mapping: Mapping,
        key: Key,
        packet: &mut Packet,
        now: Millis,
    ) -> Verdict {
        let flow = table.flow(mapping.slot());
        let (is_shifted, reply_annotation) = (flow.is_shifted(), flow.reply_annotation);
        let output = table.origin(flow).outputs[mapping.direction()];
        let new = Self::rewritten(kind, table, mapping, key);
        let progress = flow.progress().after(key.is_tcp, mapping.is_reply(), segment(packet));
        table.touch(mapping.slot(), progress, &self.lifetimes, now);
        let header_len = packet.network().len().saturating_sub(packet.transport().len());
        kind.write(packet.network_mut(), header_len, new);
        if is_shifted {
            table.shifts.apply(mapping, packet.transport_mut());
        }
        if self.sets_destination && (kind != Kind::Address || mapping.is_reply()) {
            packet.annotations_mut().set_dst_ip(new.destination());
        }
        if let Some(annotation) = self.reply_annotation.filter(|_| mapping.is_reply()) {
            annotation.set(packet, [reply_annotation]);
        }
        Verdict::To(output as usize)
    }

    #[inline(never)]
    fn pass_or_drop(&self, input: usize, reason: Reason) -> Verdict {
        match self.inputs.borrow()[input].rule {
            Rule::Pass(output) => Verdict::To(output as usize),
            _ => Verdict::Drop(reason),
        }
    }

    #[inline(never)]
    fn start_flow_for(
        &self,
        cx: &mut Context,
        input: usize,
        key: Key,
        packet: &Packet,
    ) -> Result<Mapping, Reason> {
        let is_echo_reply =
            self.kind == Kind::Ping && packet.transport().first() == Some(&IcmpHeader::ECHO_REPLY);
        if is_echo_reply {
            return Err(NO_MAPPING);
        }
        let [annotation] = self.reply_annotation.map_or([0], |annotation| annotation.of(packet));
        self.start_flow(cx, input, key, annotation)
    }

    /// Follows the rule of `input` for a flow that is not in the table.
    pub fn start_flow(
        &self,
        cx: &mut Context,
        input: usize,
        key: Key,
        annotation: u8,
    ) -> Result<Mapping, Reason> {
        let key = if self.kind == Kind::Address { Key { id: key.id.source_only(), ..key } } else { key };
        let inputs = self.inputs.borrow();
        let Input { rule, failures } = &inputs[input];
        let started = self.choose(cx, rule, key).and_then(|(new, outputs)| {
            self.admit(cx, key, new, Origin { input: input as u32, outputs }, annotation).ok_or(TABLE_FULL)
        });
        if started.is_err_and(|reason| reason != NO_MAPPING) {
            failures.update(|failures| failures + 1);
        }
        started
    }

    /// What the flow becomes, and its outputs.
    fn choose(&self, cx: &mut Context, rule: &Rule, key: Key) -> Result<(FlowId, [u32; 2]), Reason> {
        let attempt = |cx: &mut Context, target: &Target| {
            let new = target.pattern.get(cx).choose(cx, self.kind, &mut self.table.borrow_mut(), key)?;
            Some((new, target.outputs))
        };
        let (new, outputs) = match *rule {
            Rule::Drop | Rule::Pass(_) => return Err(NO_MAPPING),
            Rule::Keep(outputs) => Some((key.id, outputs)),
            Rule::Pattern(ref target) => attempt(cx, target),
            Rule::Mapper(id) => {
                let mapper = cx.element::<Mapper>(id).ok_or(NO_MAPPING)?;
                mapper.candidates(key.id.source()).find_map(|target| attempt(cx, target))
            }
        }
        .ok_or(NO_FREE_PORT)?;
        // A pattern may set what this kind cannot change.
        match self.kind {
            Kind::Address if new != new.source_only() => Err(NO_MAPPING),
            Kind::AddressPair if new.port_bytes() != [0; 4] => Err(NO_MAPPING),
            _ => Ok((new, outputs)),
        }
    }

    fn admit(
        &self,
        cx: &mut Context,
        key: Key,
        new: FlowId,
        origin: Origin,
        annotation: u8,
    ) -> Option<Mapping> {
        let rival = self.table.borrow().find(Key { id: new.reversed(), ..key });
        if let Some(rival) = rival {
            self.table.borrow_mut().remove(rival.slot());
        }
        self.make_room(cx, key.is_tcp)?;
        let slot = self.table.borrow_mut().insert(key, new, origin, annotation, lifetime::now(cx))?;
        self.await_reaping(cx);
        Some(Mapping::new(slot, false))
    }

    fn replace_rule(&self, cx: &mut Context, input: usize, spec: &str) -> Result<(), String> {
        let rule = Rule::parse(spec, &cx.scope(), cx.outputs())?;
        rule.check(cx)?;
        self.table.borrow_mut().remove_where(&|_, origin| origin.input as usize == input);
        self.inputs.borrow_mut()[input] = Input { rule, failures: 0.into() };
        Ok(())
    }
}

#[inline(always)]
fn key_of(kind: Kind, packet: &Packet) -> Option<Key> {
    let (network, transport) = (packet.network(), packet.transport());
    // A header that is marked as shorter than any can be would overlap the ports.
    let header = network.get(..network.len().checked_sub(transport.len())?)?;
    kind.key(Ipv4Header::view(header)?, transport)
}

/// The transport header and its data, without the link's padding.
#[inline]
pub fn segment(packet: &Packet) -> &[u8] {
    let (network, transport) = (packet.network(), packet.transport());
    let padding =
        Ipv4Header::view(network).map_or(0, |ip| network.len().saturating_sub(ip.total_len.get().into()));
    &transport[..transport.len().saturating_sub(padding)]
}

impl Element for Rewriter {
    fn initialize(&self, cx: &mut Context) -> Result<(), String> {
        for (number, input) in self.inputs.borrow().iter().enumerate() {
            input.rule.check(cx).map_err(|problem| format!("input spec {number}: {problem}"))?;
        }
        self.reaper.start(cx);
        self.join_group(cx)
    }

    fn push(&self, cx: &mut Context, input: usize, batch: &mut Batch) {
        // IPRewriter has a copy of the loop without the others' cases.
        match self.kind {
            Kind::TcpAndUdp => self.translate_batch(Kind::TcpAndUdp, cx, input, batch),
            other => self.translate_batch(other, cx, input, batch),
        }
    }

    fn run_timer(&self, cx: &mut Context) {
        self.reap(cx);
    }

    fn extra_handlers(&self) -> Vec<(String, Access)> {
        numbered::handlers("pattern", self.inputs.borrow().len())
    }

    fn read_extra(&self, cx: &mut Context, name: &str, _: &str) -> Result<String, String> {
        Ok(self.describe_rule(cx, numbered::port(name)))
    }

    fn write_extra(&self, cx: &mut Context, name: &str, value: &str) -> Result<(), String> {
        self.replace_rule(cx, numbered::port(name), value)
    }

    fn take_state(&self, cx: &mut Context, old: &dyn Any) {
        let Some(old) = old.downcast_ref::<Self>().filter(|old| old.kind == self.kind) else { return };
        self.table.swap(&old.table);
        let inputs = self.inputs.borrow();
        for (input, old) in inputs.iter().zip(old.inputs.borrow().iter()) {
            input.failures.set(old.failures.get());
            if let (Rule::Pattern(target), Rule::Pattern(old)) = (&input.rule, &old.rule) {
                target.pattern.follow(&old.pattern);
            }
        }
        let mut table = self.table.borrow_mut();
        table.forget_order();
        let mut has_strays = false;
        for origin in table.origins_mut() {
            let outputs = inputs.get(origin.input as usize).and_then(|input| input.rule.outputs());
            origin.outputs = outputs.unwrap_or(origin.outputs);
            has_strays |= !rule::exist(origin.outputs, cx.outputs());
        }
        if has_strays {
            table.remove_where(&|_, origin| !rule::exist(origin.outputs, cx.outputs()));
        }
        drop(table);
        self.reaper.follow(&old.reaper);
        self.shrink(cx);
        self.await_reaping(cx);
    }
}
