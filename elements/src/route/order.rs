//! The order in which a table lists its routes.

use alloc::collections::BTreeSet;
use alloc::vec::Vec;

/// Hands out the lines of the listing. Click's tables reuse the lines of removed routes, each in its own way.
pub struct Lines {
    used: u32,
    free: Free,
}

enum Free {
    LatestFirst(Vec<u32>),
    LowestFirst(BTreeSet<u32>),
}

impl Lines {
    pub const LIKE_RADIX: Self = Self { used: 0, free: Free::LatestFirst(Vec::new()) };
    pub const LIKE_LINEAR: Self = Self { used: 0, free: Free::LowestFirst(BTreeSet::new()) };

    /// Of the same kind, with no line in use.
    pub fn emptied(&self) -> Self {
        if matches!(self.free, Free::LatestFirst(_)) { Self::LIKE_RADIX } else { Self::LIKE_LINEAR }
    }

    pub fn in_use(&self) -> usize {
        self.used as usize
            - match &self.free {
                Free::LatestFirst(lines) => lines.len(),
                Free::LowestFirst(lines) => lines.len(),
            }
    }

    /// The line for a route, which may take the place of one on line `replaced`.
    pub fn take(&mut self, replaced: Option<u32>) -> u32 {
        let free = match &mut self.free {
            Free::LatestFirst(lines) => {
                let free = lines.pop();
                lines.extend(replaced);
                free
            }
            Free::LowestFirst(lines) => replaced.or_else(|| lines.pop_first()),
        };
        free.unwrap_or_else(|| {
            self.used += 1;
            self.used - 1
        })
    }

    pub fn release(&mut self, line: u32) {
        match &mut self.free {
            Free::LatestFirst(lines) => lines.push(line),
            Free::LowestFirst(lines) => lines.extend([line]),
        }
    }
}
