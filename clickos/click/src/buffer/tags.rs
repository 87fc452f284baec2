//! Counts of the live packets of each flow, which tell exactly when a flow has drained.

use alloc::vec::Vec;

/// Names a flow of test traffic. Copies of a packet, and packets made in answer to it, carry its tag.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Tag(pub u16);

impl Tag {
    pub const NONE: Self = Self(0);
}

#[derive(Default)]
pub(super) struct TagCounts {
    /// Signed, because a pool also frees packets that its branches made.
    live: Vec<i64>,
    pub(super) drained: Vec<Tag>,
}

impl TagCounts {
    #[inline(always)]
    pub(super) fn add(&mut self, tag: Tag, change: i64) {
        if tag != Tag::NONE {
            self.count(tag, change);
        }
    }

    #[inline]
    fn count(&mut self, tag: Tag, change: i64) {
        let index = usize::from(tag.0);
        if index >= self.live.len() {
            self.live.resize(index + 1, 0);
        }
        self.live[index] += change;
        if self.live[index] == 0 && self.drained.last() != Some(&tag) {
            self.drained.push(tag);
        }
    }

    pub(super) fn take(&mut self) -> impl Iterator<Item = (Tag, i64)> {
        self.drained.clear();
        self.live
            .drain(..)
            .zip(0..=u16::MAX)
            .filter(|&(live, _)| live != 0)
            .map(|(live, tag)| (Tag(tag), live))
    }

    pub(super) fn live(&self, tag: Tag) -> i64 {
        self.live.get(usize::from(tag.0)).copied().unwrap_or(0)
    }
}
