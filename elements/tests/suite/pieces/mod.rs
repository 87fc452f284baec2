//! Every class of the library in a form that random graphs can be made of.

mod classify;
mod control;
mod dump;
mod ip;
mod ip6;
mod own;
mod rewrite;
mod standard;

pub struct Family {
    /// Pieces with one push input, and how many push outputs each has, up to 3. Annotation 40 marks a packet that has
    /// been round a cycle, so the pieces that make new packets set it.
    pub pieces: &'static [(&'static str, usize)],
    /// Pieces with one output that make a router work packet by packet, and so would hide the faults of the others.
    pub loners: &'static [&'static str],
    /// Classes that take no packets from other elements, or give none.
    pub ends: &'static [&'static str],
}

pub const FAMILIES: &[Family] = &[
    classify::FAMILY,
    control::FAMILY,
    dump::FAMILY,
    ip::FAMILY,
    ip6::FAMILY,
    own::FAMILY,
    rewrite::FAMILY,
    standard::FAMILY,
];
