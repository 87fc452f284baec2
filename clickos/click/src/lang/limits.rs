//! Bounds that keep any input from exhausting the stack, memory or time.

use alloc::format;

use super::Landmark;
use super::diagnostic::{Report, Stop};

/// How deep compounds, groups and libraries may nest, and variables refer to variables.
pub const MAX_DEPTH: usize = 64;
/// The highest port number.
pub const MAX_PORT: u32 = 65_535;

const MAX_ELEMENTS: usize = 1_000_000;
const MAX_CONNECTIONS: usize = 2_000_000;
const MAX_ARGUMENTS: usize = 4_000_000;
const MAX_TEXT_BYTES: usize = 128 << 20;
const MAX_STEPS: usize = 20_000_000;

/// Something of which one parse or one flattening may use only so much.
#[derive(Clone, Copy)]
pub enum Resource {
    /// Elements, compounds and groups included.
    Elements,
    Connections,
    /// Counted by their commas, before they are split: each then takes far more memory than its text.
    Arguments,
    /// Bytes of libraries, of names and configuration strings, and of the variables' values on the way to them.
    Text,
    /// Work that leaves no output: ports listed, overloads tried, paths followed through compounds.
    Steps,
}

pub fn commas(config: &str) -> usize {
    config.bytes().filter(|&byte| byte == b',').count()
}

/// What has been used of each [`Resource`].
#[derive(Default)]
pub struct Budget([usize; 5]);

impl Budget {
    /// Uses `amount` more of `resource`; over the limit, reports that at `at` and stops.
    pub fn spend(
        &mut self,
        resource: Resource,
        amount: usize,
        at: &Landmark,
        report: &mut Report,
    ) -> Result<(), Stop> {
        let (limit, unit) = match resource {
            Resource::Elements => (MAX_ELEMENTS, "elements"),
            Resource::Connections => (MAX_CONNECTIONS, "connections"),
            Resource::Arguments => (MAX_ARGUMENTS, "arguments"),
            Resource::Text => (MAX_TEXT_BYTES, "bytes of expanded text"),
            Resource::Steps => (MAX_STEPS, "steps to resolve its ports, variables and compounds"),
        };
        let used = &mut self.0[resource as usize];
        *used = used.saturating_add(amount);
        if *used > limit {
            return Err(
                report.fatal(at, format!("the configuration is too large: the limit is {limit} {unit}"))
            );
        }
        Ok(())
    }
}
