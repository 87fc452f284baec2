//! Scripts, and what they and the driver use.

mod notes;
mod schedule;
mod script;
mod seed;

use click::Class;

pub(crate) static CLASSES: &[&Class] = &[
    &script::SCRIPT,
    &script::DRIVER_MANAGER,
    &schedule::SCHEDULE_INFO,
    &seed::RANDOM_SEED,
    &notes::MESSAGE,
    &notes::ERROR,
    &notes::ALIGN,
    &notes::ALIGNMENT_INFO,
    &notes::CLICKY_INFO,
];
