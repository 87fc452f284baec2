#![no_main]

use std::sync::LazyLock;

use fuzz::campaign::Campaign;
use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};

static CAMPAIGN: LazyLock<Campaign> = LazyLock::new(Campaign::start);

fuzz_target!(init: { LazyLock::force(&CAMPAIGN); }, |input: &[u8]| CAMPAIGN.run(input));

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    CAMPAIGN
        .mutate(data, size, seed)
        .filter(|&len| len <= max_size)
        .unwrap_or_else(|| fuzzer_mutate(data, size, max_size))
});
