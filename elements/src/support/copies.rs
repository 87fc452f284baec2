//! Sending packets more than one way.

use click::{Context, Packet};

/// Sends `packet` to every output in turn.
pub fn push_everywhere(cx: &mut Context, packet: Packet) {
    let last = cx.outputs().saturating_sub(1);
    for output in 0..last {
        push_copies(cx, output, [&packet]);
    }
    cx.push_one(last, packet);
}

pub fn push_copies<'a>(cx: &mut Context, output: usize, originals: impl IntoIterator<Item = &'a Packet>) {
    let mut copies = cx.pool().batch();
    copies.extend(originals.into_iter().filter_map(|original| cx.duplicate(original)));
    if !copies.is_empty() {
        cx.push(output, &mut copies);
    }
    cx.pool().recycle(copies);
}
