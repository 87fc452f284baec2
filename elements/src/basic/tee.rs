//! Elements that copy packets.

use alloc::format;
use alloc::string::String;

use click::{Batch, Context, Element, Ports, element};

use super::gate::port_pairs;
use crate::support::copies::{push_copies, push_everywhere};

element! {
    /// Sends a copy of each packet to every output, from the first to the last.
    pub static TEE = "Tee" for Tee {
        inputs: Ports::PUSH,
        outputs: Ports::PUSH.at_least(1),
        args: {
            /// How many outputs must be connected.
            optional n: Option<usize> = None;
        },
        new: |setup| Tee::new(n, setup.outputs()),
    }
}

element! {
    /// Passes packets that are pulled from output 0, and first pushes a copy of each to every other output.
    pub static PULL_TEE = "PullTee" for Tee {
        inputs: Ports::PULL,
        outputs: Ports::PULL.at_least(1).then_push(),
        args: {
            /// How many outputs must be connected.
            optional n: Option<usize> = None;
        },
        new: |setup| Tee::new(n, setup.outputs()),
    }
}

struct Tee;

impl Tee {
    fn new(expected: Option<usize>, outputs: usize) -> Result<Self, String> {
        match expected {
            Some(n) if n != outputs => Err(format!("N is {n}, but {outputs} outputs are in use")),
            _ => Ok(Self),
        }
    }
}

impl Element for Tee {
    fn push(&self, cx: &mut Context, _: usize, batch: &mut Batch) {
        if cx.outputs_meet() {
            return batch.drain().for_each(|packet| push_everywhere(cx, packet));
        }
        let last = cx.outputs() - 1;
        for output in 0..last {
            push_copies(cx, output, batch.iter());
        }
        cx.push(last, batch);
    }

    fn pull(&self, cx: &mut Context, _: usize, limit: usize, batch: &mut Batch) {
        let start = batch.len();
        cx.pull(0, limit, batch);
        for output in 1..cx.outputs() {
            push_copies(cx, output, &batch[start..]);
        }
    }
}

element! {
    /// Sends a copy of each packet to every output but the one with its input's number.
    pub static HUB = "Hub" for Hub {
        inputs: Ports::PUSH.at_least(0),
        outputs: Ports::PUSH.at_least(0),
        new: |setup| port_pairs(setup).map(|_| Hub),
    }
}

struct Hub;

impl Element for Hub {
    fn push(&self, cx: &mut Context, input: usize, batch: &mut Batch) {
        let mut others = (0..cx.outputs()).filter(|&output| output != input);
        let last = others.next_back().unwrap_or(usize::MAX);
        if !cx.outputs_meet() {
            others.for_each(|output| push_copies(cx, output, batch.iter()));
            return cx.push(last, batch);
        }
        for packet in batch.drain() {
            others.clone().for_each(|output| push_copies(cx, output, [&packet]));
            cx.push_one(last, packet);
        }
    }
}
