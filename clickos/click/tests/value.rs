//! The values that configuration strings hold.

use std::fmt::Debug;
use std::net::Ipv4Addr;

use click::value::{bandwidth, boolean, duration, ethernet, integer, ipv4, prefix, real};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

#[track_caller]
fn check<T: PartialEq + Debug>(parse: fn(&str) -> Option<T>, good: &[(&str, T)], bad: &[&str]) {
    for (text, expected) in good {
        assert_eq!(parse(text).as_ref(), Some(expected), "{text:?}");
    }
    for text in bad.iter().chain(&[""]) {
        assert_eq!(parse(text), None, "{text:?}");
    }
}

#[test]
fn booleans() {
    let good = [("true", true), ("y", true), ("1", true), ("no", false), ("f", false), ("0", false)];
    check(boolean, &good, &["TRUE", "on", "2", "01", "tr"]);
}

#[test]
fn integers() {
    let good = [("0", 0), ("+5", 5), ("010", 8), ("-0x1F", -31), ("0b11", 3), ("1_000", 1000), ("0_7", 7)];
    let huge = "9".repeat(40);
    check(integer, &good, &["08", "0x", "0x_1", "1__0", "_1", "1_", "1e3", "1.0", "- 5", "--5", "+", &huge]);
}

#[test]
fn reals() {
    let good =
        [("0.1", 0.1), ("-.5", -0.5), ("5.", 5.0), ("+2E-3", 0.002), ("1_0.2_5", 10.25), ("010", 10.0)];
    check(real, &good, &[".", "1e", "inf", "NaN", "1e999", "0x10", "1s"]);
}

#[test]
fn durations_are_exact_nanoseconds() {
    let good = [
        ("1", 1_000_000_000),
        ("0.1", 100_000_000),
        ("1e-3", 1_000_000),
        ("1.5 ms", 1_500_000),
        ("2usec", 2_000),
        ("7ns", 7),
        ("1m", 60_000_000_000),
        ("0.5hr", 1_800_000_000_000),
        ("1day", 86_400_000_000_000),
        ("0.0000000015", 2),
        ("0.00000000149", 1),
        ("1e-4000000000", 0),
        ("0e4000000000", 0),
        ("18446744073.709551615", u64::MAX),
    ];
    check(
        duration,
        &good,
        &["-1", "1MS", "1secs", "1ks", "1 m s", "ms", "18446744073.709551616", "1e4000000000"],
    );
}

#[test]
fn bandwidths_are_bits_per_second() {
    let good = [
        ("1000", 8_000),
        ("1001bps", 1_001),
        ("8 kbps", 8_000),
        ("8KB/s", 64_000),
        ("9600baud", 9_600),
        ("1.5MBps", 12_000_000),
        ("100Gbps", 100_000_000_000),
    ];
    check(bandwidth, &good, &["-1", "8k", "1mbps", "8kbit", "1Tbps", "1e11Gbps"]);
}

#[test]
fn addresses() {
    let good = [("1.2.3.4", Ipv4Addr::new(1, 2, 3, 4)), ("01.02.03.010", Ipv4Addr::new(1, 2, 3, 10))];
    check(ipv4, &good, &["1.2.3", "1.2.3.256", "1.2.3.4.", "1..2.3", "+1.2.3.4", "0x1.2.3.4"]);

    let good = [("0-a0-C9-9c-fd-9", [0, 0xa0, 0xc9, 0x9c, 0xfd, 9]), ("1:2:3:4:5:ff", [1, 2, 3, 4, 5, 255])];
    check(ethernet, &good, &["1:2:3:4:5", "1:2:3:4:5:6:7", "1:2-3:4:5:6", "001:2:3:4:5:6", "+1:2:3:4:5:6"]);
}

#[test]
fn prefixes_keep_their_host_bits() {
    let pair = |address: [u8; 4], mask: u32| (Ipv4Addr::from(address), Ipv4Addr::from(mask));
    let good = [
        ("18.26.4.9/24", pair([18, 26, 4, 9], 0xffff_ff00)),
        ("18.26.4/24", pair([18, 26, 4, 0], 0xffff_ff00)),
        ("0/0", pair([0; 4], 0)),
        ("1.2/255.255.0.0", pair([1, 2, 0, 0], 0xffff_0000)),
        ("1.2.3.4/255.0.255.0", pair([1, 2, 3, 4], 0xff00_ff00)),
        ("1.2.3.4", pair([1, 2, 3, 4], u32::MAX)),
    ];
    check(
        prefix,
        &good,
        &["18.26.4/25", "1.2.3", "1.2.3.4/33", "1.2.3.4/", "/0", "1.2./16", "1.2.3.4/255.255"],
    );
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(2000)
    })]

    #[test]
    fn printed_numbers_read_back(nanoseconds: u64, number: i128) {
        let seconds = format!("{}.{:09}", nanoseconds / 1_000_000_000, nanoseconds % 1_000_000_000);
        prop_assert_eq!(duration(&seconds), Some(nanoseconds));
        prop_assert_eq!(bandwidth(&format!("{seconds}Gbps")), Some(nanoseconds));
        prop_assert_eq!(real(&seconds), seconds.parse().ok());
        prop_assert_eq!(integer(&number.to_string()), Some(number));
    }

    #[test]
    fn the_parsers_agree_on_any_text(text in "[-+]?[0-9]{0,32}[-+.:/_exbé0-9]{0,8}") {
        // A bare number means seconds or bytes, so whatever has that meaning is a real number too.
        if duration(&text).is_some() || bandwidth(&text).is_some() {
            prop_assert!(real(&text).is_some());
        }
        if let Some(address) = ipv4(&text) {
            prop_assert_eq!(prefix(&text), Some((address, Ipv4Addr::BROADCAST)));
        }
        prop_assert!(integer(&text).is_none() || ethernet(&text).is_none());
    }
}
