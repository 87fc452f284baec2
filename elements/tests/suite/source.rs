//! Sources and sinks on the virtual clock.

use crate::support::configured;
use click::harness::Harness;
use click::{MILLISECOND, SECOND};

fn milliseconds(node: &mut Harness) -> Vec<u64> {
    node.sent(0).iter().map(|sent| sent.at / MILLISECOND).collect()
}

#[test]
fn handlers_change_what_a_source_makes() {
    for path in ["Null", "Queue", "Unqueue"] {
        let mut node = configured(&format!("s :: InfiniteSource(abc, 2, LENGTH 5) -> {path} -> ToDevice(0)"));
        assert_eq!(node.frames(0), [b"abcab"; 2]);
        node.write("s.data", "xy").unwrap();
        node.write("s.limit", "3").unwrap();
        assert_eq!(node.frames(0), [b"xyxyx"]);
        node.write("s.length", "-1").unwrap();
        node.write("s.reset", "").unwrap();
        assert_eq!(node.frames(0), [b"xy"; 3]);
    }
}

#[test]
fn an_endless_source_waits_for_room() {
    let mut node = configured("s :: InfiniteSource -> q :: Queue(3) -> sink :: TimedSink(1)");
    node.advance(2 * SECOND);
    assert_eq!(["s.count", "q.length"].map(|name| node.read(name).unwrap()), ["5", "3"]);
    node.write("q.capacity", "4").unwrap();
    assert_eq!(node.read("s.count").unwrap(), "6");
    assert_eq!(node.drops(), [("sink", "discarded", 2)]);
}

#[test]
fn end_call_follows_the_last_packet() {
    for path in ["Null", "Unqueue"] {
        let mut node = configured(&format!(
            "next :: InfiniteSource(b, 1, ACTIVE false) -> out :: ToDevice(0);
             InfiniteSource(a, 2, END_CALL next.active true) -> {path} -> Null -> out"
        ));
        assert_eq!(node.frames(0).concat(), b"aab");
        assert!(node.is_idle());
    }
}

#[test]
fn a_rated_source_starts_with_a_burst() {
    for (source, expected) in [
        ("RatedSource(LIMIT 5)", [0, 0, 100, 200, 300]),
        ("RatedSource(LIMIT 5) -> Unqueue", [0, 0, 100, 200, 300]),
        ("RatedSource(RATE 400, LIMIT 5)", [0, 0, 0, 0, 2]),
        ("RatedSource(LENGTH 100, BANDWIDTH 250, LIMIT 5)", [0, 0, 500, 1000, 1500]),
    ] {
        let mut node = configured(&format!("s :: {source} -> ToDevice(0)"));
        for start in [0, 5000] {
            node.advance(5 * SECOND);
            assert_eq!(milliseconds(&mut node), expected.map(|time| start + time), "{source}");
            assert!(node.is_idle());
            node.write("s.reset", "").unwrap();
        }
    }
}

#[test]
fn a_timed_source_waits_first_but_resumes_at_once() {
    let mut node = configured("s :: TimedSource(0.3, LIMIT 2) -> ToDevice(0)");
    node.advance(SECOND);
    assert!(node.is_idle());
    node.write("s.interval", "1.5").unwrap();
    node.write("s.reset", "").unwrap();
    node.advance(9 * SECOND);
    assert_eq!(milliseconds(&mut node), [300, 600, 1000, 2500]);
    assert_eq!(node.read("s.interval").unwrap(), "1.500000s");
}

#[test]
fn sinks_account_for_what_they_drop() {
    let mut node =
        configured("FromDevice(0) -> Tee => i :: Idle, (input -> Queue -> d :: Discard(ACTIVE false))");
    node.receive(0, &["a", "b"]);
    assert_eq!(node.drops(), [("i", "discarded", 2)]);
    node.write("d.active", "true").unwrap();
    assert_eq!(node.drops(), [("d", "discarded", 2), ("i", "discarded", 2)]);
    assert_eq!((node.read("d.count").unwrap().as_str(), node.packets_held()), ("2", 0));
}

#[test]
fn bad_arguments_are_refused() {
    for (source, cause) in [
        ("InfiniteSource(BURST 0)", "BURST must be at least 1"),
        ("InfiniteSource(LENGTH 2000000000)", "a packet holds at most"),
        ("InfiniteSource(END_CALL halt)", "no write handler 'halt'"),
        ("RatedSource(LENGTH 0, BANDWIDTH 1Mbps)", "the packets are empty"),
        ("TimedSource(0)", "INTERVAL: must be at least 1ns"),
    ] {
        let error = Harness::new(&elements::registry(), &format!("{source} -> Discard")).err();
        assert!(error.as_ref().is_some_and(|error| error.contains(cause)), "{source}: {error:?}");
    }
}
