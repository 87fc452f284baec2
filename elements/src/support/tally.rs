use core::cell::Cell;

/// A count of events.
#[derive(Default)]
pub struct Tally(Cell<u64>);

impl Tally {
    /// Counts one more, and returns the total.
    #[inline]
    pub fn add(&self) -> u64 {
        self.0.update(|count| count + 1);
        self.get()
    }

    pub fn get(&self) -> u64 {
        self.0.get()
    }
}
