//! Queues, schedulers and shapers on the virtual clock. Orders and bursts are those of Click 2.1.

use crate::support::configured;
use click::harness::Harness;
use click::{Limits, MILLISECOND, SECOND};

/// The first letter of each frame that has left on a device.
fn letters(node: &mut Harness, device: usize) -> String {
    node.frames(device).iter().map(|frame| char::from(frame[0])).collect()
}

fn milliseconds(node: &mut Harness) -> Vec<u64> {
    node.sent(0).iter().map(|sent| sent.at / MILLISECOND).collect()
}

#[test]
fn a_full_queue_gives_up_the_newest_or_the_oldest() {
    for (class, rejected, kept) in [("Queue", "de", "ab"), ("FrontDropQueue", "ab", "de")] {
        let mut node = configured(&format!(
            "FromDevice(0) -> q :: {class}(3) -> u :: Unqueue(ACTIVE false) -> ToDevice(0); q[1] -> ToDevice(1)"
        ));
        node.receive(0, &["a", "b", "c", "d", "e"]);
        assert_eq!(letters(&mut node, 1), rejected);
        node.write("q.capacity", "2").unwrap();
        let counts = ["q.length", "q.highwater_length", "q.drops"].map(|name| node.read(name).unwrap());
        assert_eq!(counts, ["2", "3", "2"]);
        node.write("u.active", "true").unwrap();
        assert_eq!(letters(&mut node, 0), kept);
        assert_eq!(node.drops(), [("q", "queue", 1)]);
    }
}

#[test]
fn a_new_queue_takes_over_what_fits() {
    let mut node = configured("FromDevice(0) -> q :: Queue(3) -> Idle");
    node.receive(0, &["a", "b", "c", "d"]);
    assert_eq!(node.drops(), [("q", "queue", 1)]);
    node.swap(&elements::registry(), "Idle -> q :: Queue(2) -> ToDevice(0)").unwrap();
    assert_eq!(letters(&mut node, 0), "ab");
    assert_eq!((node.drops(), node.packets_held()), (vec![("q", "queue", 2)], 0));
}

#[test]
fn unqueue_moves_a_burst_in_each_turn_at_any_batch_limit() {
    let config = "InfiniteSource(a) -> u :: Unqueue(BURST 3, LIMIT 7) -> out :: ToDevice(0);
                  InfiniteSource(b) -> Unqueue(LIMIT 3) -> out";
    for batch in [1, 2, 256] {
        let limits = Limits { batch, ..Limits::default() };
        let mut node = Harness::with(&elements::registry(), config, Harness::node(), limits).unwrap();
        assert_eq!(letters(&mut node, 0), "aaabaaabab");
        node.write("u.reset", "").unwrap();
        assert_eq!(letters(&mut node, 0), "aaaaaaa");
    }
}

#[test]
fn schedulers_serve_backlogs_in_clicks_order() {
    for (scheduler, expected) in [
        ("PrioSched", "aaaaaaaaabbbcccc"),
        ("RoundRobinSched", "abcabcabcacaaaaa"),
        ("DRRSched(300)", "caabcaaabcaaacab"),
        ("StrideSched(1, 1, 1)", "abccbaabccaaaaaa"),
        ("StrideSched(1, 2, 3)", "cbccbacbaaaaaaaa"),
        ("StrideSched(3, 0, 1)", "aaacaaacaaacc"),
    ] {
        let mut node = configured(&format!(
            "InfiniteSource(a, 9, LENGTH 110), InfiniteSource(b, 3, LENGTH 450), InfiniteSource(c, 4, LENGTH 250)
               => {scheduler} -> ToDevice(0)"
        ));
        assert_eq!(letters(&mut node, 0), expected, "{scheduler}");
    }
}

#[test]
fn buckets_start_full_and_refill_only_to_the_brim() {
    for (shaper, expected) in [
        ("Shaper(10)", [0, 100, 200, 300, 400]),
        ("BandwidthShaper(8kbps)", [0, 100, 200, 300, 400]),
        ("RatedUnqueue(10)", [0, 100, 200, 300, 400]),
        ("RatedUnqueue(200)", [0, 0, 0, 0, 5]),
        ("RatedUnqueue(10, BURST_SIZE 3)", [0, 0, 0, 100, 200]),
        ("RatedUnqueue(10, BURST_DURATION 0.35)", [0, 0, 0, 100, 200]),
        ("BandwidthRatedUnqueue(1000)", [0, 80, 180, 280, 380]),
        ("BandwidthRatedUnqueue(1000, BURST_BYTES 350)", [0, 0, 0, 0, 50]),
    ] {
        let mut node = configured(&format!("FromDevice(0) -> Queue -> {shaper} -> ToDevice(0)"));
        for start in [0, 2000] {
            node.receive(0, &[[0; 100]; 5]);
            node.advance(2 * SECOND);
            assert_eq!(milliseconds(&mut node), expected.map(|time| start + time), "{shaper}");
            assert!(node.is_idle());
        }
    }
}

#[test]
fn rates_are_exact_when_the_gap_is_not_whole_nanoseconds() {
    let mut node = configured("InfiniteSource(LENGTH 84) -> BandwidthShaper(10Gbps) -> ToDevice(0)");
    node.advance(MILLISECOND);
    let times: Vec<_> = node.sent(0).iter().map(|sent| sent.at).collect();
    assert_eq!(times, (0..=14_880u64).map(|index| (index * 672).div_ceil(10)).collect::<Vec<_>>());
}

#[test]
fn a_new_rate_applies_to_what_is_still_owed() {
    for shaper in ["BandwidthShaper(8kbps)", "BandwidthRatedUnqueue(8kbps, BURST_BYTES 0)"] {
        let mut node =
            configured(&format!("InfiniteSource(LENGTH 1000, LIMIT 4) -> s :: {shaper} -> ToDevice(0)"));
        node.advance(1500 * MILLISECOND);
        node.write("s.rate", "0").unwrap();
        node.advance(SECOND);
        node.write("s.rate", "500Bps").unwrap();
        node.advance(9 * SECOND);
        assert_eq!(milliseconds(&mut node), [0, 1000, 3500, 5500], "{shaper}");
        assert_eq!(node.read("s.rate").unwrap(), "4kbps");
    }
}

#[test]
fn a_shapers_second_output_gives_the_excess() {
    let mut node = configured("FromDevice(0) -> Queue -> Shaper(1) => ToDevice(0), ToDevice(1)");
    node.receive(0, &["a", "b", "c"]);
    assert_eq!([letters(&mut node, 0), letters(&mut node, 1)], ["a", "bc"]);
}

#[test]
fn delays_count_from_the_timestamp() {
    for (elements, expected) in [
        ("FromDevice(0) -> Queue -> d :: DelayShaper(0.1)", [100, 100, 130]),
        ("FromDevice(0) -> Queue -> d :: DelayUnqueue(0.1)", [100, 100, 130]),
        ("FromDevice(0) -> Queue -> d :: DelayShaper(0.1) -> DelayUnqueue(0.1)", [200, 300, 400]),
        ("FromDevice(0, TIMESTAMP false) -> Queue -> d :: DelayUnqueue(0.1)", [100, 200, 300]),
    ] {
        let config = format!("{elements} -> ToDevice(0)");
        let mut node = configured(&config);
        node.receive(0, &["a", "b"]);
        node.advance(30 * MILLISECOND);
        node.swap(&elements::registry(), &config).unwrap();
        node.receive(0, &["c"]);
        node.advance(SECOND);
        assert_eq!(milliseconds(&mut node), expected, "{elements}");
        assert_eq!(node.read("d.delay").unwrap(), "100ms");
    }
}
