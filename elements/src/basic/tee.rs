use alloc::format;

use click::{Batch, Context, Element, Packet, Ports, element};

element! {
    /// Sends a copy of each packet to every output, from the first to the last.
    pub static TEE = "Tee" for Tee {
        inputs: Ports::PUSH,
        outputs: Ports::PUSH.at_least(1),
        args: {
            /// How many outputs must be connected.
            optional n: Option<usize> = None;
        },
        new: |setup| match n {
            Some(n) if n != setup.outputs() => Err(format!("N is {n}, but {} outputs are in use", setup.outputs())),
            _ => Ok(Tee),
        },
    }
}

struct Tee;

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
}

/// Sends `packet` to every output in turn.
pub(super) fn push_everywhere(cx: &mut Context, packet: Packet) {
    let last = cx.outputs().saturating_sub(1);
    for output in 0..last {
        push_copies(cx, output, [&packet]);
    }
    cx.push_one(last, packet);
}

pub(super) fn push_copies<'a>(
    cx: &mut Context,
    output: usize,
    originals: impl IntoIterator<Item = &'a Packet>,
) {
    let mut copies = cx.pool().batch();
    copies.extend(originals.into_iter().filter_map(|original| cx.duplicate(original)));
    if !copies.is_empty() {
        cx.push(output, &mut copies);
    }
    cx.pool().recycle(copies);
}
