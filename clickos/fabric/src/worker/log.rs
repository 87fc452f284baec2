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

#[derive(Default)]
pub struct Log {
    pub lines: VecDeque<Line>,
    pub forgotten: u64,
    bytes: usize,
}

impl Log {
    pub fn add(&mut self, line: Line) {
        self.bytes += size_of::<Line>() + line.text.len();
        self.lines.push_back(line);
        while self.bytes > MAX_BYTES
            && let Some(oldest) = self.lines.pop_front()
        {
            self.bytes -= size_of::<Line>() + oldest.text.len();
            self.forgotten += 1;
        }
    }
}
