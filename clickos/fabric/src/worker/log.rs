//! What nodes have printed.

use std::collections::VecDeque;

use click::Nanos;
use serde::Serialize;

/// Beyond this the oldest lines go, so that a Print on a fast link cannot fill the memory.
const MAX_BYTES: usize = 8 << 20;

#[derive(Clone, Serialize)]
pub struct Line {
    pub time_ns: Nanos,
    pub node: usize,
    pub text: String,
}

impl Line {
    fn bytes(&self) -> usize {
        size_of::<Self>() + self.text.len()
    }
}

#[derive(Default)]
pub struct Log {
    pub lines: VecDeque<Line>,
    pub forgotten: u64,
    bytes: usize,
}

impl Log {
    pub fn add(&mut self, line: Line) {
        self.bytes += line.bytes();
        self.lines.push_back(line);
        while self.bytes > MAX_BYTES
            && let Some(oldest) = self.lines.pop_front()
        {
            self.bytes -= oldest.bytes();
            self.forgotten += 1;
        }
    }

    /// Takes in what another worker's nodes have printed meanwhile.
    pub(super) fn merge(&mut self, other: Self) {
        let Some(since) = other.lines.front().map(|line| line.time_ns) else { return };
        self.forgotten += other.forgotten;
        let later = self.lines.split_off(self.lines.partition_point(|line| line.time_ns <= since));
        self.bytes -= later.iter().map(Line::bytes).sum::<usize>();
        let mut lines: Vec<_> = later.into_iter().chain(other.lines).collect();
        lines.sort_by_key(|line| line.time_ns);
        lines.into_iter().for_each(|line| self.add(line));
    }
}
