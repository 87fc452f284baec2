//! The image's own `memmove`, `memset` and `memcmp`, against Rust's, for every short length and overlap.
#![cfg(target_arch = "x86_64")]
#![allow(unsafe_code)]

use minios::bytes::{minios_compare_bytes, minios_fill_bytes, minios_move_bytes};

fn sample() -> Vec<u8> {
    (0..=255).collect()
}

#[test]
fn moves_are_right_at_any_overlap() {
    for (len, to) in (0..80).flat_map(|len| (0..170).map(move |to| (len, to))) {
        let (mut ours, mut expected) = (sample(), sample());
        expected.copy_within(85..85 + len, to);
        let start = ours.as_mut_ptr();
        // SAFETY: both ranges are within the sample.
        assert_eq!(unsafe { minios_move_bytes(start.add(to), start.add(85), len) }, start.wrapping_add(to));
        assert_eq!(ours, expected, "{len} bytes to {to}");
    }
}

#[test]
fn fills_touch_only_their_range() {
    for len in 0..100 {
        let (mut ours, mut expected) = (sample(), sample());
        expected[21..21 + len].fill(0xab);
        // SAFETY: the range is within the sample.
        unsafe { minios_fill_bytes(ours.as_mut_ptr().add(21), 0x7ab, len) };
        assert_eq!(ours, expected);
    }
}

#[test]
fn comparisons_go_by_the_first_difference_and_are_unsigned() {
    for (len, place, byte) in
        (0..20).flat_map(|len| (0..20).flat_map(move |at| [(len, at, 0), (len, at, 200)]))
    {
        let (left, mut right) = (sample(), sample());
        (right[place], right[place + 1]) = (byte, 255 - byte);
        // SAFETY: both are longer than that.
        let order = unsafe { minios_compare_bytes(left.as_ptr(), right.as_ptr(), len) };
        assert_eq!(order.cmp(&0), left[..len].cmp(&right[..len]));
    }
}
