//! What the header checks share: counting and reporting bad packets.

use alloc::format;
use alloc::string::String;

use click::{Context, Reason, Setup, Verdict};

use crate::support::tally::Tally;

/// The ways in which one check can fail.
pub struct Catalogue {
    /// The words before a fault in the log, given the element's name.
    pub heading: fn(&str) -> String,
    /// Click's description of each fault, and the reason for the drop.
    pub faults: &'static [(&'static str, Reason)],
}

const MOST_FAULTS: usize = 6;

pub struct Faults {
    catalogue: &'static Catalogue,
    verbose: bool,
    counts: [Tally; MOST_FAULTS],
}

impl Faults {
    pub fn new(setup: &mut Setup, catalogue: &'static Catalogue, verbose: bool) -> Self {
        if verbose {
            setup.require_lockstep();
        }
        Self { catalogue, verbose, counts: Default::default() }
    }

    /// Notes a packet with the catalogue's `fault`th fault.
    #[cold]
    pub fn reject(&self, cx: &mut Context, fault: usize) -> Verdict {
        let (description, reason) = self.catalogue.faults[fault];
        if self.verbose || self.total() == 0 {
            cx.log(&format!("{} header check failed: {description}", (self.catalogue.heading)(cx.name())));
        }
        self.counts[fault].add();
        Verdict::Reject(reason)
    }

    pub fn total(&self) -> u64 {
        self.counts.iter().map(Tally::get).sum()
    }

    pub fn details(&self) -> String {
        let faults = self.counts.iter().zip(self.catalogue.faults);
        faults.map(|(count, (description, _))| format!("{}\t{description}\n", count.get())).collect()
    }
}
