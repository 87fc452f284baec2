use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::any::Any;
use core::cell::{Cell, RefCell};
use core::net::Ipv4Addr;

use click::args::{FromArg, Raw, Scope};
use click::{Batch, Context, Element, Output, Packet, Ports, Setup, Verdict, element, scramble, text};
use hashbrown::HashTable;

use super::capacity_or_default;
use crate::basic::HandlerCall;
use crate::support::show;
use crate::support::trace::{AGGREGATE, EXTRA_LENGTH, EXTRA_PACKETS};

element! {
    /// Counts packets or bytes for each value of the aggregate annotation. While it is frozen it counts only the
    /// aggregates that it knows, and input 1 is always frozen. Packets that it does not count leave by output 1 if that
    /// is connected, and otherwise with the rest.
    pub static AGGREGATE_COUNTER = "AggregateCounter" for AggregateCounter {
        inputs: Ports::AGNOSTIC.with_rejects(),
        outputs: Ports::AGNOSTIC.with_rejects(),
        traits: [Stateful],
        args: {
            /// Whether to count bytes.
            keyword bytes: bool = false;
            /// Whether BYTES leaves out what precedes the IP header.
            keyword ip_bytes: bool = false;
            /// Whether a packet counts for all that it stands for, as FromIPSummaryDump's `count` field says.
            keyword multipacket: bool = true;
            /// Whether BYTES includes the extra length annotation.
            keyword extra_length: bool = true;
            /// Stops the driver when it has this many aggregates and meets another.
            keyword aggregate_stop: Option<u64> = None;
            /// Freezes then.
            keyword aggregate_freeze: Option<u64> = None;
            /// `NUMBER HANDLER [VALUE]`: writes a handler then.
            keyword aggregate_call: Option<Trigger> = None;
            /// Stops the driver when the sum of the counts reaches this.
            keyword count_stop: Option<u64> = None;
            /// Freezes then.
            keyword count_freeze: Option<u64> = None;
            /// `NUMBER HANDLER [VALUE]`: writes a handler then.
            keyword count_call: Option<Trigger> = None;
            /// A line for the head of the files that it writes. It should start with `!` or `#`.
            keyword banner: String = String::new();
            /// The most aggregates; further ones are not counted. The default is 65,536 in a lab, and 4,194,304 in
            /// `clicknet click`.
            keyword capacity: Option<u32> = None;
        },
        new: |setup| Ok(AggregateCounter {
            bytes,
            ip_bytes,
            multipacket,
            extra_length,
            capacity: capacity_or_default(capacity, setup)?,
            seed: setup.random().next_u64(),
            on_aggregates: Trigger::one_of(setup, "AGGREGATE", aggregate_stop, aggregate_freeze, aggregate_call)?.into(),
            on_count: Trigger::one_of(setup, "COUNT", count_stop, count_freeze, count_call)?.into(),
            banner: banner.into(),
            active: true.into(),
            ..AggregateCounter::default()
        }),
        handlers: {
            /// How many aggregates it has.
            read nagg: |counter, _| counter.counts.borrow().len();
            /// The sum of their counts.
            read count: |counter, _| counter.total.get();
            /// A line of `AGGREGATE COUNT` for each, in order. Unlike a file, this can be had from a Xen guest.
            read table: |counter, _| counter.table();
            /// Writes `table` to this file, or to standard output for `-`, after some lines that start with `!`.
            write write_text_file: |counter, cx, file| counter.write(cx, file, Style::Text);
            /// The same as `write_text_file`.
            write write_ascii_file: |counter, cx, file| counter.write(cx, file, Style::Text);
            /// Likewise, with aggregates as IP addresses.
            write write_ip_file: |counter, cx, file| counter.write(cx, file, Style::Addresses);
            /// Likewise, with counts as fractions of their sum.
            write write_pdf_file: |counter, cx, file| counter.write(cx, file, Style::Fractions);
            /// Likewise, but after the line `!packed_le` come pairs of little-endian 32-bit numbers.
            write write_file: |counter, cx, file| counter.write(cx, file, Style::Packed);
            /// Whether it is frozen.
            cell freeze: |counter| &counter.frozen;
            /// Whether it counts at all.
            cell active: |counter| &counter.active;
            /// Sets `active` to false, and stops the driver.
            write stop: |counter, cx, ()| {
                counter.active.set(false);
                cx.request_stop();
            };
            /// Forgets all aggregates.
            write clear: |counter, _, ()| drop(counter.take());
            /// Replaces the table with one of how often each count occurs.
            write counts_pdf: |counter, _, ()| counter.count_counts();
            /// The same as `counts_pdf`.
            write reaggregate_counts: |counter, _, ()| counter.count_counts();
            /// The BANNER argument.
            read banner: |counter, _| counter.banner.borrow().clone();
            /// Changes BANNER to the text as written, quotes and all.
            write banner: |counter, _, Raw(banner)| *counter.banner.borrow_mut() = banner;
            /// The AGGREGATE_CALL that is yet to be made.
            read aggregate_call: |counter, _| Trigger::show(&counter.on_aggregates);
            /// Changes AGGREGATE_CALL.
            write aggregate_call: |counter, cx, trigger: Trigger| trigger.arm(cx, &counter.on_aggregates);
            /// The COUNT_CALL that is yet to be made.
            read count_call: |counter, _| Trigger::show(&counter.on_count);
            /// Changes COUNT_CALL.
            write count_call: |counter, cx, trigger: Trigger| trigger.arm(cx, &counter.on_count);
        },
    }
}

/// A handler to write once, when a number is reached.
struct Trigger {
    threshold: u64,
    call: HandlerCall,
    text: String,
}

type Slot = RefCell<Option<Trigger>>;

impl FromArg for Trigger {
    fn from_arg(text: &str, scope: &Scope) -> Result<Self, String> {
        let (threshold, call) = text::first_word(text);
        Ok(Self {
            threshold: u64::from_arg(threshold, scope)?,
            call: HandlerCall::from_arg(call, scope)?,
            text: text.into(),
        })
    }
}

impl Trigger {
    fn one_of(
        setup: &mut Setup,
        prefix: &str,
        stop: Option<u64>,
        freeze: Option<u64>,
        call: Option<Self>,
    ) -> Result<Option<Self>, String> {
        let trigger = match (stop, freeze, call) {
            (None, None, None) => return Ok(None),
            (Some(number), None, None) => setup.parse(&format!("{number} {}.stop", setup.name()))?,
            (None, Some(number), None) => setup.parse(&format!("{number} {}.freeze true", setup.name()))?,
            (None, None, Some(call)) => call,
            _ => return Err(format!("give at most one of {prefix}_STOP, {prefix}_FREEZE and {prefix}_CALL")),
        };
        setup.require_lockstep();
        Ok(Some(trigger))
    }

    fn show(slot: &Slot) -> String {
        slot.borrow().as_ref().map(|trigger| trigger.text.clone()).unwrap_or_default()
    }

    fn arm(self, cx: &Context, slot: &Slot) -> Result<(), String> {
        self.call.check(cx)?;
        slot.replace(Some(self));
        Ok(())
    }

    #[inline]
    fn fire(slot: &Slot, cx: &mut Context, reached: u64) {
        let due = slot.borrow_mut().take_if(|trigger| reached >= trigger.threshold);
        if let Some(trigger) = due {
            trigger.call.make(cx);
        }
    }
}

#[derive(Clone, Copy)]
enum Style {
    Text,
    Addresses,
    Fractions,
    Packed,
}

#[derive(Default)]
struct AggregateCounter {
    bytes: bool,
    ip_bytes: bool,
    multipacket: bool,
    extra_length: bool,
    capacity: usize,
    seed: u64,
    on_aggregates: Slot,
    on_count: Slot,
    banner: RefCell<String>,
    active: Cell<bool>,
    frozen: Cell<bool>,
    counts: RefCell<HashTable<(u32, u64)>>,
    total: Cell<u64>,
}

impl AggregateCounter {
    #[inline]
    fn amount(&self, packet: &Packet) -> u64 {
        if !self.bytes {
            return 1 + u64::from(if self.multipacket { EXTRA_PACKETS.of(packet) } else { 0 });
        }
        let from_ip = self.ip_bytes && packet.network_offset().is_some();
        let len = if from_ip { packet.network().len() } else { packet.len() };
        len as u64 + u64::from(if self.extra_length { EXTRA_LENGTH.of(packet) } else { 0 })
    }

    /// False if the aggregate is new, and may not or cannot be added.
    #[inline]
    fn add(&self, aggregate: u32, amount: u64, may_create: bool) -> bool {
        let hash = |&(aggregate, _): &(u32, u64)| scramble(self.seed ^ u64::from(aggregate));
        let (mut counts, entry) = (self.counts.borrow_mut(), (aggregate, amount));
        if let Some((_, count)) = counts.find_mut(hash(&entry), |&(known, _)| known == aggregate) {
            *count = count.saturating_add(amount);
        } else if may_create
            && amount > 0
            && counts.len() < self.capacity
            && counts.try_reserve(1, hash).is_ok()
        {
            counts.insert_unique(hash(&entry), entry, hash);
        } else {
            return may_create && amount == 0;
        }
        self.total.update(|total| total.saturating_add(amount));
        true
    }

    #[inline]
    fn count(&self, cx: &mut Context, packet: &Packet, input: usize) -> Verdict {
        let (aggregate, amount) = (AGGREGATE.of(packet), self.amount(packet));
        let may_create = || self.active.get() && input == 0 && !self.frozen.get();
        let mut is_counted = self.active.get() && self.add(aggregate, amount, false);
        if !is_counted && may_create() {
            let known = self.counts.borrow().len();
            Trigger::fire(&self.on_aggregates, cx, known as u64);
            is_counted = may_create() && self.add(aggregate, amount, true);
        }
        if is_counted {
            Trigger::fire(&self.on_count, cx, self.total.get());
        }
        Verdict::To(usize::from(!is_counted && cx.outputs() > 1))
    }

    fn sorted(&self) -> Vec<(u32, u64)> {
        let mut counts: Vec<_> = self.counts.borrow().iter().copied().collect();
        counts.sort_unstable();
        counts
    }

    fn take(&self) -> Vec<(u32, u64)> {
        let counts = self.sorted();
        self.counts.take();
        self.total.set(0);
        counts
    }

    fn count_counts(&self) {
        for (_, count) in self.take() {
            self.add(count.try_into().unwrap_or(u32::MAX), 1, true);
        }
    }

    fn table(&self) -> String {
        self.sorted().into_iter().map(|(aggregate, count)| format!("{aggregate} {count}\n")).collect()
    }

    fn write(&self, cx: &mut Context, filename: String, style: Style) -> Result<(), String> {
        let (counts, banner) = (self.sorted(), self.banner.borrow());
        let line_end = if banner.is_empty() || banner.ends_with('\n') { "" } else { "\n" };
        let mark = match style {
            Style::Addresses => "!ip\n",
            Style::Packed => "!packed_le\n",
            Style::Text | Style::Fractions => "",
        };
        let mut file = Output::create(cx, &filename, false)?;
        file.write(
            cx,
            format!("!IPAggregate 1.0\n{banner}{line_end}!num_nonzero {}\n{mark}", counts.len()).as_bytes(),
        )?;
        for (aggregate, count) in counts {
            let record: Vec<u8> = match style {
                Style::Text => format!("{aggregate} {count}\n").into(),
                Style::Addresses => format!("{} {count}\n", Ipv4Addr::from_bits(aggregate)).into(),
                Style::Fractions => {
                    format!("{aggregate} {}\n", show::significant(count as f64 / self.total.get() as f64))
                        .into()
                }
                Style::Packed => {
                    [aggregate, count.try_into().unwrap_or(u32::MAX)].map(u32::to_le_bytes).concat()
                }
            };
            file.write(cx, &record)?;
        }
        file.flush()
    }
}

impl Element for AggregateCounter {
    fn initialize(&self, cx: &mut Context) -> Result<(), String> {
        let check = |slot: &Slot| slot.borrow().iter().try_for_each(|trigger| trigger.call.check(cx));
        check(&self.on_aggregates).and(check(&self.on_count))
    }

    #[inline]
    fn process(&self, cx: &mut Context, packet: &mut Packet) -> Verdict {
        self.count(cx, packet, 0)
    }

    fn push(&self, cx: &mut Context, input: usize, batch: &mut Batch) {
        cx.dispatch(batch, |cx, packet| self.count(cx, packet, input));
    }

    fn take_state(&self, _: &mut Context, old: &dyn Any) {
        if let Some(old) = old.downcast_ref::<Self>().filter(|old| old.bytes == self.bytes) {
            for (aggregate, count) in old.take() {
                self.add(aggregate, count, true);
            }
        }
    }
}
