"""A lab's counters for monitoring systems, and its rates for a terminal. All come from `Lab.stats`."""
