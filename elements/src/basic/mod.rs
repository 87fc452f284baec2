//! Counting, copying, marking and switching packets of any protocol.

mod average;
mod call;
mod counter;
mod edit;
mod paint;
mod print;
mod switch;
mod tee;

use click::Class;

pub(crate) use call::HandlerCall;

pub(crate) static CLASSES: &[&Class] = &[
    &average::AVERAGE_COUNTER,
    &counter::COUNTER,
    &edit::NULL,
    &edit::SET_TIMESTAMP,
    &edit::STORE_DATA,
    &edit::STRIP,
    &edit::TRUNCATE,
    &edit::UNSTRIP,
    &paint::CHECK_PAINT,
    &paint::PAINT,
    &paint::PAINT_SWITCH,
    &paint::PAINT_TEE,
    &print::PRINT,
    &switch::PULL_SWITCH,
    &switch::ROUND_ROBIN_SWITCH,
    &switch::SWITCH,
    &tee::TEE,
];
