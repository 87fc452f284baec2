//! Measuring and reordering traces of packets.

mod aggregate;
mod counter;
mod flow_table;
mod flows;
mod sorted;
mod time_filter;
mod timestamp;
mod waiting;

use click::{Class, Reason, Setup};

pub(crate) static CLASSES: &[&Class] = &[
    &sorted::TIME_SORTED_SCHED,
    &time_filter::TIME_FILTER,
    &timestamp::ADJUST_TIMESTAMP,
    &timestamp::SET_TIMESTAMP_DELTA,
    &aggregate::AGGREGATE_IP,
    &aggregate::AGGREGATE_LENGTH,
    &flows::AGGREGATE_IP_FLOWS,
    &counter::AGGREGATE_COUNTER,
];

/// The packet lacks the fields that its aggregate is made of.
const NO_AGGREGATE: Reason = Reason(&"no_aggregate");

/// The CAPACITY of a table. A trace on the user's machine may need far more than one of a lab's many nodes should take.
fn capacity_or_default(capacity: Option<u32>, setup: &Setup) -> Result<usize, &'static str> {
    match capacity {
        Some(0) => Err("CAPACITY must be at least 1"),
        Some(capacity) => Ok(capacity as usize),
        None => Ok(if setup.node().standalone { 1 << 22 } else { 1 << 16 }),
    }
}
