//! Counting, copying, marking and switching packets of any protocol.

mod call;
mod counter;
mod edit;
mod paint;
pub(crate) mod show;
mod tee;

use click::Class;

pub(crate) use call::HandlerCall;

pub(crate) static CLASSES: &[&Class] = &[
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
    &tee::TEE,
];
