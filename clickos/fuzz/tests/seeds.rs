//! Keeps the targets in step with the code that they call.

#[test]
fn every_target_takes_its_seeds() {
    for target in fuzz::TARGETS {
        let seeds = (target.seeds)();
        assert!(seeds.len() >= 2, "{} has lost its seeds", target.name);
        seeds.iter().step_by(seeds.len().div_ceil(50)).for_each(|seed| (target.run)(seed));
    }
}
