//! Where packets begin and end.

mod infinite;
mod rated;
mod sink;
mod supply;
mod timed;

use click::Class;

pub(crate) static CLASSES: &[&Class] = &[
    &infinite::INFINITE_SOURCE,
    &rated::RATED_SOURCE,
    &sink::DISCARD,
    &sink::IDLE,
    &timed::TIMED_SINK,
    &timed::TIMED_SOURCE,
];
