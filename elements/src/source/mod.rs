//! Where packets begin and end.

mod infinite;
mod rated;
mod sink;
mod supply;
mod timed;
mod udp;

use click::Class;

pub(crate) static CLASSES: &[&Class] = &[
    &infinite::INFINITE_SOURCE,
    &infinite::RANDOM_SOURCE,
    &rated::RATED_SOURCE,
    &sink::DISCARD,
    &sink::IDLE,
    &timed::TIMED_SINK,
    &timed::TIMED_SOURCE,
    &udp::FAST_UDP_SOURCE,
];
