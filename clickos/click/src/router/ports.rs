//! Moving batches between elements.

use arrayvec::ArrayVec;

use super::{Context, MAX_BATCH};
use crate::{Batch, Packet, Verdict, reason};

/// A loop through a Tee doubles at every level, so bounding depth does not bound work. After this many calls
/// have gone too deep, everything still under way in the host's call is dropped.
const MAX_OVERFLOWS: u32 = 1 << 16;

/// In place of an output: the packet goes no further, and has been accounted for.
const GONE: u32 = u32::MAX;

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
    #[inline]
    pub fn push(&mut self, output: usize, batch: &mut Batch) {
        match self.vertex().outputs.get(output) {
            Some(peer) => self.push_to(peer.element as usize, peer.port as usize, batch),
            None => self.drop_batch(batch, reason::DISCARDED),
        }
    }

    pub fn push_one(&mut self, output: usize, packet: Packet) {
        let mut batch = self.pool.batch();
        batch.push(packet);
        self.push(output, &mut batch);
        self.pool.recycle(batch);
    }

    #[inline]
    pub(super) fn push_to(&mut self, target: usize, input: usize, batch: &mut Batch) {
        let is_usual = batch.len() == 1 || (2..=self.limit_of(target)).contains(&batch.len());
        if is_usual && self.headroom > 0 {
            self.enter(target, |element, cx| {
                element.push(cx, input, batch);
                if !batch.is_empty() {
                    cx.drop_batch(batch, reason::DISCARDED);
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
        let mut piece = self.pool.batch();
        let mut packets = batch.drain();
        while packets.len() > 0 {
            piece.extend(packets.by_ref().take(self.limit_of(target)));
            self.push_to(target, input, &mut piece);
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
    #[inline]
    pub fn dispatch(&mut self, batch: &mut Batch, mut judge: impl FnMut(&mut Self, &mut Packet) -> Verdict) {
        let mut shared = 0;
        for (index, packet) in batch.iter_mut().enumerate() {
            match judge(self, packet) {
                Verdict::To(output) if output == shared => {}
                Verdict::To(output) if index == 0 => shared = output,
                other => return self.dispatch_mixed(batch, (index, shared), other, judge),
            }
        }
        self.push(shared, batch);
    }

    /// Goes on from a first run, of the given length and output, that the packet judged `next` has ended.
    #[inline(never)]
    fn dispatch_mixed(
        &mut self,
        batch: &mut Batch,
        (run, output): (usize, usize),
        next: Verdict,
        mut judge: impl FnMut(&mut Self, &mut Packet) -> Verdict,
    ) {
        let mut outputs = ArrayVec::<u32, MAX_BATCH>::new();
        for _ in 0..run {
            outputs.push(self.settle(Verdict::To(output)));
        }
        outputs.push(self.settle(next));
        for packet in &mut batch[run + 1..] {
            let verdict = judge(self, packet);
            outputs.push(self.settle(verdict));
        }
        self.push_each(batch, &mut outputs);
    }

    /// The output that a verdict leads to, or `GONE`.
    #[inline]
    fn settle(&mut self, verdict: Verdict) -> u32 {
        match verdict {
            Verdict::To(output) if output < self.outputs() => return output as u32,
            Verdict::Reject(_) if self.outputs() > 1 => return 1,
            Verdict::To(_) => self.count_drops(reason::DISCARDED, 1),
            Verdict::Reject(reason) | Verdict::Drop(reason) => self.count_drops(reason, 1),
            Verdict::Consume => {}
        }
        GONE
    }

    /// Sends each packet of `batch` to its own output.
    fn push_each(&mut self, batch: &mut Batch, outputs: &mut [u32]) {
        if !self.outputs_meet() && !outputs.is_sorted() {
            regroup(batch, outputs);
        }
        let mut run = self.pool.batch();
        let mut run_output = GONE;
        for (packet, &output) in batch.drain().zip(&*outputs) {
            if output == GONE {
                self.pool.free(packet);
                continue;
            }
            if output != run_output && !run.is_empty() {
                self.push(run_output as usize, &mut run);
            }
            run_output = output;
            run.push(packet);
        }
        if !run.is_empty() {
            self.push(run_output as usize, &mut run);
        }
        self.pool.recycle(run);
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
                    output => self.push_one(output as usize, packet),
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

const MAX_FRUITLESS_PULLS: usize = 1 << 16;

/// Sorts the packets by output, keeping their order within each.
#[inline(never)]
fn regroup(batch: &mut Batch, outputs: &mut [u32]) {
    let mut order: ArrayVec<u64, MAX_BATCH> =
        outputs.iter().zip(0..).map(|(&output, index)| u64::from(output) << 32 | index).collect();
    order.sort_unstable();
    let mut packets: ArrayVec<Option<Packet>, MAX_BATCH> = batch.drain().map(Some).collect();
    for (key, output) in order.into_iter().zip(outputs) {
        *output = (key >> 32) as u32;
        batch.extend(packets[key as u32 as usize].take());
    }
}
