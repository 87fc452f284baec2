//! Counting, copying, marking and switching. Printed lines are those of Click 2.1.

use crate::support::configured;
use click::harness::Harness;
use click::{MILLISECOND, SECOND};

/// What has left on a device, separated by spaces.
fn sent(node: &mut Harness, device: usize) -> String {
    String::from_utf8(node.frames(device).join(&b' ')).unwrap()
}

#[test]
fn edits_stop_at_the_end_of_the_packet() {
    for (elements, expected) in [
        ("Null -> Strip(2)", "cdef "),
        ("Strip(1) -> StoreData(0, X) -> Unstrip(1)", "aXcdef a"),
        ("Truncate(3)", "abc a"),
        ("StoreData(4, XYZ)", "abcdXY a"),
    ] {
        let mut node = configured(&format!("FromDevice(0) -> {elements} -> ToDevice(0)"));
        node.receive(0, &["abcdef", "a"]);
        assert_eq!(sent(&mut node, 0), expected, "{elements}");
    }
}

#[test]
fn print_writes_what_click_does() {
    let annotations = format!("   2 | {:0>36}{:0>22}{:0<38}", "07", "08", "000000002f6859");
    for (elements, line) in [
        ("Print", "  10 | 616200ff 63646566 6768"),
        ("Print(x, 3)", "x:   10 | 616200"),
        ("Print(x, 0)", "x:   10"),
        ("Print(\"a b\", -1, CONTENTS ASCII)", "a b:   10 |  ab..cdef gh"),
        ("Print(x, TIMESTAMP true, CONTENTS NONE)", "x: 1000000000.000000:   10"),
        ("SetTimestamp(1.000000001) -> Print(MAXLENGTH 0, TIMESTAMP true)", "1.000000001:   10"),
        (
            "Truncate(2) -> SetTimestamp(1.5, FIRST true) -> Paint(7, 17) -> Print(MAXLENGTH 0, PRINTANNO true)",
            &annotations,
        ),
    ] {
        let node = configured(&format!("InfiniteSource(\"ab\\<00ff>cdefgh\", 1) -> {elements} -> Discard"));
        assert_eq!(node.log(), [line]);
    }
}

/// Paints a packet by its first letter: `a` 0, `b` 1, `c` 2 and any other 255.
const PAINTED: &str =
    "FromDevice(0) -> Classifier(0/61, 0/62, 0/63, -) => Paint(0), Paint(1), Paint(2), Paint(255)
    -> Queue -> Unqueue(BURST 99)";

#[test]
fn copies_keep_clicks_order_where_outputs_meet() {
    for (element, expected) in [
        ("Tee", "a0 a1 b0 b1 c0 c1 z0 z1"),
        ("PaintTee(1)", "a0 b1 b0 c0 z0"),
        ("CheckPaint(1)", "a1 b0 c1 z1"),
        ("PaintSwitch", "a0 b1 z0 z1"),
        ("RoundRobinSwitch", "a0 b1 c0 z1"),
    ] {
        let mut node =
            configured(&format!("{PAINTED} -> {element} => StoreData(1, 0), StoreData(1, 1) -> ToDevice(0)"));
        node.receive(0, &["a_", "b_", "c_", "z_"]);
        assert_eq!(sent(&mut node, 0), expected, "{element}");
        assert_eq!(node.packets_held(), 0);
    }
}

#[test]
fn copies_reach_outputs_that_never_meet() {
    for (element, copies) in [("Tee", "a b c b"), ("PaintTee(1)", "b b"), ("Queue -> PaintTee(1)", "b b")] {
        let mut node = configured(&format!("{PAINTED} -> {element} => ToDevice(0), ToDevice(1)"));
        node.receive(0, &["a", "b", "c", "b"]);
        assert_eq!([sent(&mut node, 0), sent(&mut node, 1)], ["a b c b", copies], "{element}");
    }
}

#[test]
fn paint_works_when_pulled_and_can_be_changed() {
    let mut node =
        configured("FromDevice(0) -> Queue -> p :: Paint(1, 47) -> c :: CheckPaint(2, 47) -> ToDevice(0)");
    node.receive(0, &["a"]);
    node.write("p.color", "2").unwrap();
    node.receive(0, &["b"]);
    assert_eq!(sent(&mut node, 0), "b");
    assert_eq!(node.drops(), [("c", "wrong_paint", 1)]);
}

#[test]
fn a_counter_calls_its_handler_before_the_packet_leaves() {
    let config = |arguments| {
        format!("FromDevice(0) -> c :: Counter({arguments}) -> s :: Switch => ToDevice(0), ToDevice(1)")
    };
    let mut written = configured(&config(""));
    written.write("c.count_call", "9 s.switch 1").unwrap();
    written.write("c.count_call", "3").unwrap();
    for mut node in [
        configured(&config("COUNT_CALL 3 s.switch 1")),
        configured(&config("BYTE_COUNT_CALL 5 s.switch 1")),
        written,
    ] {
        for _ in 0..2 {
            node.receive(0, &["aa", "bb", "cc", "dd"]);
            assert_eq!([sent(&mut node, 0), sent(&mut node, 1)], ["aa bb", "cc dd"]);
            node.write("s.switch", "0").unwrap();
            node.receive(0, &["ee"]);
            assert_eq!(sent(&mut node, 0), "ee");
            node.write("c.reset", "").unwrap();
        }
    }
}

#[test]
fn a_counter_measures_its_rate_and_survives_a_swap() {
    let mut node = configured("TimedSource(1ms, abc, LIMIT 1000) -> Queue -> c :: Counter -> Discard");
    node.advance(SECOND);
    assert_eq!(
        ["c.rate", "c.byte_rate", "c.bit_rate"].map(|rate| node.read(rate).unwrap()),
        ["1000", "3000", "24000"]
    );
    node.swap(&elements::registry(), "Idle -> c :: Counter -> Discard").unwrap();
    node.advance(3 * MILLISECOND);
    // Two whole milliseconds without packets: 1000 * (15/16)^2.
    assert_eq!(
        ["c.count", "c.byte_count", "c.rate"].map(|name| node.read(name).unwrap()),
        ["1000", "3000", "878.906"]
    );
}

#[test]
fn average_rates_run_from_the_first_packet_to_the_latest() {
    let mut node =
        configured("TimedSource(1, ab, LIMIT 5) -> a :: AverageCounter -> b :: AverageCounter(2) -> Discard");
    node.advance(10 * SECOND);
    let values =
        ["a.count", "a.rate", "a.byte_rate", "b.count", "b.rate"].map(|name| node.read(name).unwrap());
    assert_eq!(values, ["5", "1.25", "2.5", "3", "1.5"]);
}

#[test]
fn switches_follow_their_handlers() {
    let mut node =
        configured("FromDevice(0) -> s :: Switch(1) => Queue, Queue => p :: PullSwitch -> ToDevice(0)");
    node.receive(0, &["a"]);
    assert_eq!(sent(&mut node, 0), "");
    node.write("p.switch", "1").unwrap();
    assert_eq!(sent(&mut node, 0), "a");
    node.write("s.switch", "2").unwrap();
    node.receive(0, &["b"]);
    assert_eq!(node.read("s.switch").unwrap(), "-1");
    assert_eq!(node.drops(), [("s", "discarded", 1)]);
}

#[test]
fn bad_arguments_are_refused() {
    for (element, cause) in [
        ("Paint(1, 48)", "ANNO: expected a 1-byte annotation"),
        ("Tee(2)", "N is 2"),
        ("Switch(1)", "output 1 is not connected"),
        ("Counter(COUNT_CALL 1 nobody.reset)", "no element 'nobody'"),
    ] {
        let error = Harness::new(&elements::registry(), &format!("Idle -> {element} -> Discard")).err();
        assert!(error.as_ref().is_some_and(|error| error.contains(cause)), "{element}: {error:?}");
    }
}
