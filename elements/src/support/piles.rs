//! Splitting a batch whose packets go every which way.

use alloc::vec::Vec;
use core::cell::Cell;

use click::{Batch, Context, Packet, Reason, Verdict};

/// With more outputs, looking for the piles that got packets costs more than dealing saves.
const MAX_OUTPUTS: usize = 256;

/// Does the job of `Context::dispatch` for an element whose outputs follow no pattern. That method branches whenever
/// the output changes, and the processor guesses half of those branches wrong.
#[derive(Default)]
pub struct Piles(Cell<Vec<Batch>>);

impl Piles {
    /// Empties `batch`. `pile_of` gives the index of one of `drops`, or else `drops.len()` plus an output.
    #[inline]
    pub fn deal(
        &self,
        cx: &mut Context,
        batch: &mut Batch,
        drops: &[Reason],
        mut pile_of: impl FnMut(&mut Context, &mut Packet) -> usize,
    ) {
        if cx.outputs_meet() || cx.outputs() > MAX_OUTPUTS.min(8 * batch.len()) {
            return cx.dispatch(batch, |cx, packet| verdict(drops, pile_of(cx, packet)));
        }
        // Taken, because what is pushed may come back here.
        let mut piles = self.0.take();
        piles.resize_with(drops.len() + cx.outputs(), Batch::default);
        for mut packet in batch.drain() {
            piles[pile_of(cx, &mut packet)].push(packet);
        }
        send(cx, &mut piles, drops);
        self.0.set(piles);
    }
}

#[inline]
fn verdict(drops: &[Reason], pile: usize) -> Verdict {
    drops.get(pile).map_or_else(|| Verdict::To(pile - drops.len()), |&reason| Verdict::Drop(reason))
}

fn send(cx: &mut Context, piles: &mut [Batch], drops: &[Reason]) {
    for (number, pile) in piles.iter_mut().enumerate().filter(|(_, pile)| !pile.is_empty()) {
        match drops.get(number) {
            Some(&reason) => cx.drop_batch(pile, reason),
            None => cx.push(number - drops.len(), pile),
        }
    }
}
