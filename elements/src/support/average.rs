//! Moving averages in fixed point, so that their digits are Click's.

/// After this many steps towards one value, the average is taken to have reached it.
const LONG: u64 = 100;

/// `average` after `steps` steps, each of which goes 1/2^`stability` of the way to `value`, to the nearest unit.
pub fn approach(average: u64, value: u64, stability: u32, steps: u64) -> u64 {
    if steps >= LONG {
        return value;
    }
    let step = |average: i64, _| average + ((value as i64 - average + (1 << stability >> 1)) >> stability);
    (0..steps).fold(average as i64, step) as u64
}
