//! The targets that `scripts/fuzz` runs. Whatever a target is given, it must neither panic, hang nor use up the memory.
//!
//! No input reaches the machine: routers have files in memory and no devices, `lab` and `guest` can only vary
//! harmless messages, and the sockets of `programs` are pairs within the process.

pub mod campaign;
mod configs;
mod dumps;
mod edits;
mod frames;
mod guests;
mod lab;
mod liar;
mod mutate;
mod nodes;
mod programs;
mod records;
mod repository;
mod rig;

pub struct Target {
    pub name: &'static str,
    pub run: fn(&[u8]),
    /// Inputs to start from.
    pub seeds: fn() -> Vec<Vec<u8>>,
    pub is_text: bool,
}

pub static TARGETS: &[Target] = &[
    Target { name: "language", run: configs::parse, seeds: configs::all, is_text: true },
    Target { name: "routers", run: configs::run, seeds: configs::cases, is_text: true },
    Target { name: "arguments", run: configs::run_element, seeds: configs::elements, is_text: true },
    Target { name: "filters", run: configs::run_element, seeds: configs::filters, is_text: true },
    Target { name: "script", run: configs::run_element, seeds: configs::scripts, is_text: true },
    Target { name: "socket", run: configs::converse, seeds: configs::conversations, is_text: true },
    Target { name: "pcap", run: dumps::read_pcap, seeds: dumps::pcaps, is_text: false },
    Target { name: "summary", run: dumps::read_summary, seeds: dumps::summaries, is_text: true },
    Target { name: "builtin", run: nodes::feed_builtin, seeds: nodes::for_builtin, is_text: false },
    Target { name: "middleboxes", run: nodes::feed_middlebox, seeds: nodes::for_middleboxes, is_text: false },
    Target { name: "ring", run: guests::read_ring, seeds: guests::rings, is_text: false },
    Target { name: "messages", run: guests::decode, seeds: guests::messages, is_text: false },
    Target { name: "guest", run: liar::hear, seeds: liar::lies, is_text: false },
    Target { name: "programs", run: programs::run, seeds: programs::conversations, is_text: false },
    Target { name: "lab", run: lab::serve, seeds: lab::sessions, is_text: false },
];
