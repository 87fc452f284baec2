//! Pushing for elements that pass nearly every packet, but must keep or multiply a few.

use click::{Batch, Context, Packet};

/// Sends the packets that `passes` accepts to output 0, and gives the others to `exception`, which may call ports:
/// every earlier packet has left by then.
#[inline]
pub fn push_runs(
    cx: &mut Context,
    batch: &mut Batch,
    passes: impl Fn(&mut Context, &mut Packet) -> bool,
    exception: impl Fn(&mut Context, Packet),
) {
    match batch.iter_mut().position(|packet| !passes(cx, packet)) {
        None => cx.push(0, batch),
        Some(first) => push_around_exceptions(cx, batch, first, passes, exception),
    }
}

#[cold]
fn push_around_exceptions(
    cx: &mut Context,
    batch: &mut Batch,
    first: usize,
    passes: impl Fn(&mut Context, &mut Packet) -> bool,
    exception: impl Fn(&mut Context, Packet),
) {
    let mut run = cx.pool().batch();
    for (index, mut packet) in batch.drain().enumerate() {
        if index < first || (index > first && passes(cx, &mut packet)) {
            run.push(packet);
        } else {
            cx.push(0, &mut run);
            exception(cx, packet);
        }
    }
    cx.push(0, &mut run);
    cx.pool().recycle(run);
}
