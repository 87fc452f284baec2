//! Moving batches between elements.

use arrayvec::ArrayVec;

use super::{Context, MAX_BATCH};
use crate::{Batch, Packet, Verdict, reason};

/// A loop through a Tee doubles at every level, so bounding depth does not bound work. After this many calls
/// have gone too deep, everything still under way in the host's call is dropped.
const MAX_OVERFLOWS: u32 = 1 << 16;

const MAX_FRUITLESS_PULLS: usize = 1 << 16;

/// In place of an output: the packet goes no further, and has been accounted for.
const GONE: usize = u32::MAX as usize + 1;

impl Context<'_> {
    #[inline]
    pub fn inputs(&self) -> usize {
        self.vertex().inputs.len()
    }

    #[inline]
    pub fn outputs(&self) -> usize {
        self.vertex().outputs.len()
    }

    /// Whether packets from different outputs can reach the same element. If not, their order across outputs
    /// does not matter.
    #[inline]
    pub fn outputs_meet(&self) -> bool {
        self.vertex().outputs_meet
    }

    /// The most packets that this element gets in one push, and that its task may pull before it pushes.
    #[inline]
    pub fn batch_limit(&self) -> usize {
        self.limit_of(self.current)
    }

    #[inline]
    fn limit_of(&self, element: usize) -> usize {
        if self.graph.vertices[element].one_at_a_time { 1 } else { self.state.limits.batch }
    }

    /// Sends all of `batch`, of any length, out of a push output. If there is no such output it is discarded.
    // Each element gets a call of its own, whose target the processor can learn.
    #[inline(always)]
    pub fn push(&mut self, output: usize, batch: &mut Batch) {
        match self.vertex().outputs.get(output) {
            Some(peer) => self.push_to(peer.element as usize, peer.port as usize, batch),
            None => self.discard(batch),
        }
    }

    #[cold]
    fn discard(&mut self, batch: &mut Batch) {
        self.drop_batch(batch, reason::DISCARDED);
    }

    pub fn push_one(&mut self, output: usize, packet: Packet) {
        let mut batch = self.pool.batch();
        batch.push(packet);
        self.push(output, &mut batch);
        self.pool.recycle(batch);
    }

    #[inline(always)]
    pub(super) fn push_to(&mut self, target: usize, input: usize, batch: &mut Batch) {
        let is_usual = batch.len() == 1 || (2..=self.limit_of(target)).contains(&batch.len());
        if is_usual && self.headroom > 0 {
            self.enter(target, |element, cx| {
                element.push(cx, input, batch);
                if !batch.is_empty() {
                    cx.discard(batch);
                }
            });
        } else {
            self.push_in_pieces(target, input, batch);
        }
    }

    #[inline(never)]
    fn push_in_pieces(&mut self, target: usize, input: usize, batch: &mut Batch) {
        if self.too_deep() {
            return self.drop_batch(batch, reason::LOOP);
        }
        self.in_pieces(batch, self.limit_of(target), &mut |cx, piece| cx.push_to(target, input, piece));
    }

    /// Empties `batch` through `take`, at most `most` packets at a time.
    pub(super) fn in_pieces(
        &mut self,
        batch: &mut Batch,
        most: usize,
        take: &mut dyn FnMut(&mut Self, &mut Batch),
    ) {
        let mut piece = self.pool.batch();
        let mut packets = batch.drain();
        while packets.len() > 0 {
            piece.extend(packets.by_ref().take(most));
            take(self, &mut piece);
        }
        self.pool.recycle(piece);
    }

    pub(super) fn too_deep(&mut self) -> bool {
        if self.headroom > 0 {
            return false;
        }
        self.overflows = self.overflows.saturating_add(1);
        if self.overflows == MAX_OVERFLOWS {
            self.headroom = isize::MIN / 2;
        }
        true
    }

    /// Appends at most `limit` packets from a pull input to `batch`, and returns how many. Fewer means that no
    /// more are to be had until the task is woken.
    pub fn pull(&mut self, input: usize, limit: usize, batch: &mut Batch) -> usize {
        let Some(&peer) = self.vertex().inputs.get(input) else { return 0 };
        let source = peer.element as usize;
        let start = batch.len();
        while batch.len() - start < limit && !self.too_deep() {
            let wanted = (limit - (batch.len() - start)).min(self.limit_of(source));
            let before = batch.len();
            self.enter(source, |element, cx| element.pull(cx, peer.port as usize, wanted, batch));
            if batch.len() < before + wanted {
                break;
            }
        }
        batch.len() - start
    }

    pub fn pull_one(&mut self, input: usize) -> Option<Packet> {
        let mut batch = self.pool.batch();
        self.pull(input, 1, &mut batch);
        let packet = batch.pop();
        self.pool.recycle(batch);
        packet
    }

    /// Empties `batch`, a pushed one, according to what `judge` says of each packet. It must not call ports.
    ///
    /// Packets leave in consecutive runs, in order; or in one batch for each output, if those never meet.
    #[inline(always)]
    pub fn dispatch(&mut self, batch: &mut Batch, mut judge: impl FnMut(&mut Self, &mut Packet) -> Verdict) {
        // `judge` has this one call, so that it is inlined, and the loop notes only where the output changes.
        let mut output = 0;
        let mut is_mixed = false;
        for (index, packet) in batch.iter_mut().enumerate() {
            match judge(self, packet) {
                Verdict::To(same) if same == output => {}
                Verdict::To(first) if index == 0 => output = first,
                other => {
                    output = self.end_run(index, output, other);
                    is_mixed = true;
                }
            }
        }
        if is_mixed { self.push_runs(batch, output) } else { self.push(output, batch) }
    }

    /// Gives the output of the packet at `index`, which was judged `next`, and notes the end of the run before it.
    #[inline(never)]
    fn end_run(&mut self, index: usize, output: usize, next: Verdict) -> usize {
        let next = self.settle(next);
        if next != output {
            self.state.runs.push((index, output));
        }
        next
    }

    /// The output that a verdict leads to, or `GONE`.
    #[inline]
    fn settle(&mut self, verdict: Verdict) -> usize {
        match verdict {
            Verdict::To(output) if output < self.outputs() => return output,
            Verdict::Reject(_) if self.outputs() > 1 => return 1,
            Verdict::To(_) => self.count_drops(reason::DISCARDED, 1),
            Verdict::Reject(reason) | Verdict::Drop(reason) => self.count_drops(reason, 1),
            Verdict::Consume => {}
        }
        GONE
    }

    /// Sends each of the runs that were noted, and the last one, to its own output.
    #[inline(never)]
    fn push_runs(&mut self, batch: &mut Batch, last_output: usize) {
        // Taken, because what is pushed may come back here.
        let mut runs = core::mem::take(&mut self.state.runs);
        runs.push((batch.len(), last_output));
        if !self.outputs_meet() && runs.len() > 2 {
            regroup(batch, &mut runs);
        }
        let mut run = self.pool.batch();
        let mut packets = batch.drain();
        let (mut start, mut run_output) = (0, GONE);
        for (end, output) in runs.drain(..) {
            let next = packets.by_ref().take(end - start);
            start = end;
            if output == GONE {
                next.for_each(|packet| self.pool.free(packet));
                continue;
            }
            if output != run_output && !run.is_empty() {
                self.push(run_output, &mut run);
            }
            run_output = output;
            run.extend(next);
        }
        if !run.is_empty() {
            self.push(run_output, &mut run);
        }
        self.pool.recycle(run);
        self.state.runs = runs;
    }

    /// Pulls from input 0 until `limit` packets that `judge` passes are in `batch`, or no more are to be had.
    /// Packets for other outputs are pushed there.
    #[inline]
    pub fn pull_through(
        &mut self,
        limit: usize,
        batch: &mut Batch,
        mut judge: impl FnMut(&mut Self, &mut Packet) -> Verdict,
    ) {
        let goal = batch.len() + limit;
        let mut pulled = self.pool.batch();
        let mut attempts = 0;
        loop {
            let wanted = goal - batch.len();
            let count = self.pull(0, wanted, &mut pulled);
            for mut packet in pulled.drain() {
                let verdict = judge(self, &mut packet);
                match self.settle(verdict) {
                    0 => batch.push(packet),
                    GONE => self.pool.free(packet),
                    output => self.push_one(output, packet),
                }
            }
            attempts += count;
            if count < wanted || batch.len() == goal {
                break;
            }
            // An endless source of which nothing passes must not keep the router here.
            if attempts > MAX_FRUITLESS_PULLS {
                self.wake_pullers();
                break;
            }
        }
        self.pool.recycle(pulled);
    }
}

/// Sorts the runs, given by their ends, and their packets by output. The order for each output is kept.
#[inline(never)]
fn regroup(batch: &mut Batch, runs: &mut [(usize, usize)]) {
    let starts = [0].into_iter().chain(runs.iter().map(|&(end, _)| end));
    let mut order: ArrayVec<_, { MAX_BATCH + 1 }> =
        starts.zip(&*runs).map(|(start, &(end, output))| (output, start as u16, end as u16)).collect();
    order.sort_unstable();
    let mut packets: ArrayVec<Option<Packet>, MAX_BATCH> = batch.drain().map(Some).collect();
    for ((output, start, end), run) in order.into_iter().zip(runs) {
        batch.extend(packets[start.into()..end.into()].iter_mut().filter_map(Option::take));
        *run = (batch.len(), output);
    }
}
