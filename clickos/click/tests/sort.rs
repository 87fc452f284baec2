//! The compact sort, against the library's.

use click::CompactSort;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn it_agrees_with_the_library(mut items in prop::collection::vec(0..50u8, 0..70)) {
        let mut expected = items.clone();
        expected.sort();
        items.compact_sort();
        prop_assert_eq!(items, expected);
    }
}
