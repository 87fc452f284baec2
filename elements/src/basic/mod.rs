//! Counting, copying, marking and switching packets of any protocol.

mod average;
mod call;
mod clipboard;
mod counter;
mod edit;
mod gate;
mod length;
mod paint;
mod print;
mod random;
mod rates;
mod spread;
mod switch;
mod tee;

use click::Class;

pub(crate) use call::HandlerCall;

pub(crate) static CLASSES: &[&Class] = &[
    &average::AVERAGE_COUNTER,
    &clipboard::CLIPBOARD,
    &counter::COUNTER,
    &edit::MARK_MAC_HEADER,
    &edit::NULL,
    &edit::PULL_NULL,
    &edit::PUSH_NULL,
    &edit::SET_TIMESTAMP,
    &edit::STORE_DATA,
    &gate::BYPASS,
    &gate::SUPPRESSOR,
    &length::CHECK_LENGTH,
    &length::PAD,
    &length::RESIZE,
    &length::STRIP,
    &length::TRUNCATE,
    &length::UNSTRIP,
    &paint::CHECK_PAINT,
    &paint::PAINT,
    &paint::PAINT_SWITCH,
    &paint::PAINT_TEE,
    &print::PRINT,
    &random::RANDOM_BIT_ERRORS,
    &random::RANDOM_SAMPLE,
    &random::RANDOM_SWITCH,
    &spread::HASH_SWITCH,
    &spread::ROUND_ROBIN_SWITCH,
    &switch::INPUT_SWITCH,
    &switch::PULL_SWITCH,
    &switch::SIMPLE_PULL_SWITCH,
    &switch::STATIC_PULL_SWITCH,
    &switch::STATIC_SWITCH,
    &switch::SWITCH,
    &tee::HUB,
    &tee::PULL_TEE,
    &tee::TEE,
];
