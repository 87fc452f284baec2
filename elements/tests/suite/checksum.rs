use crate::support::*;
use elements::headers::checksum;
use proptest::collection::vec;
use proptest::prelude::*;

#[test]
fn the_examples_of_the_rfcs() {
    // RFC 1071, section 3, and RFC 1624, section 4.
    assert_eq!(checksum::of(&hex("0001 f203 f4f5 f6f7")), !0xddf2);
    assert_eq!(checksum::update(0xdd2f, 0x5555, 0x3285), 0);
}

fn bytes(len: std::ops::Range<usize>) -> impl Strategy<Value = Vec<u8>> {
    vec(prop_oneof![any::<u8>(), Just(0xff), Just(0)], len)
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn partial_sums_add_up_to_the_naive_one(data in bytes(0..300), words in 0..150usize) {
        let (front, back) = data.split_at(2 * words.min(data.len() / 2));
        prop_assert_eq!(checksum::of(&data), naive_checksum(&data));
        prop_assert_eq!(checksum::finish(checksum::sum(front) + checksum::sum(back)), naive_checksum(&data));
    }

    /// Long data takes the vector code, and its short pieces the scalar twin.
    #[test]
    fn a_long_sum_is_that_of_its_pieces(data in bytes(128..3000), start in 0..8usize) {
        let data = &data[start..];
        prop_assert_eq!(checksum::of(data), checksum::finish(data.chunks(64).map(checksum::sum).sum()));
        prop_assert_eq!(checksum::of(data), naive_checksum(data));
    }

    #[test]
    fn an_update_equals_a_new_sum(rest in bytes(0..40), old: u16, new: u16) {
        let sum_with = |word: u16| naive_checksum(&[&[0x45, 0][..], &word.to_be_bytes(), &rest].concat());
        prop_assert_eq!(checksum::update(sum_with(old), old, new), sum_with(new));
    }
}
