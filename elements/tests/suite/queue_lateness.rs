//! On the real clock, timers fire late and time moves between calls. Rates and due times must not suffer.

use std::sync::Arc;

use click::harness::Harness;
use click::lang::Program;
use click::{
    Batch, Credit, Graph, Host, Limits, MICROSECOND, MILLISECOND, Nanos, Packet, Platform, Pool, Router,
};

#[derive(Default)]
struct DueTimes(Vec<Nanos>);

impl Platform for DueTimes {
    fn clock(&mut self) -> Nanos {
        0
    }

    fn transmit(&mut self, _: usize, batch: &mut Batch, _: bool, pool: &mut Pool) {
        self.0.extend(batch.iter().map(Packet::due));
        pool.free_batch(batch);
    }

    fn credit(&mut self, _: usize) -> Credit {
        Credit::Packets(usize::MAX)
    }

    fn log(&mut self, _: &str) {}

    fn announce(&mut self, _: &str, _: u32) {}
}

/// Runs `elements` for 20 ms, in calls that are 37 µs apart and with one stall of 5 ms. Returns the due times of
/// the frames sent.
fn run_late(elements: &str) -> Vec<Nanos> {
    let registry = elements::registry();
    let program = Program::parse("late.click", &format!("{elements} -> ToDevice(0)"), &registry).unwrap();
    let graph = Graph::new(program.flatten(&[]).unwrap(), &registry).unwrap();
    let (mut pool, mut dues) = (Pool::new(1 << 24), DueTimes::default());
    let mut router = Router::new(Arc::new(graph), Harness::node(), Limits::default()).unwrap();
    router.initialize(Host { platform: &mut dues, pool: &mut pool, now: 0 }).unwrap();
    let calls = (0..20 * MILLISECOND).step_by(37 * MICROSECOND as usize);
    for now in calls.filter(|now| !(5 * MILLISECOND..10 * MILLISECOND).contains(now)) {
        for _ in 0..64 {
            router.run_tasks(Host { platform: &mut dues, pool: &mut pool, now });
        }
        while router.next_timer().is_some_and(|deadline| deadline <= now) {
            router.run_timer(Host { platform: &mut dues, pool: &mut pool, now });
        }
    }
    dues.0
}

#[test]
fn late_packets_are_all_sent_and_carry_the_time_that_they_were_meant_for() {
    let backlog = "InfiniteSource(LENGTH 125, LIMIT 1500, BURST 1500) -> Queue(1500)";
    for (elements, at_once) in [
        (format!("{backlog} -> Shaper(100000)"), 1),
        (format!("{backlog} -> BandwidthShaper(100Mbps)"), 1),
        (format!("{backlog} -> RatedUnqueue(100000, BURST_SIZE 1)"), 1),
        ("RatedSource(RATE 100000, LIMIT 1500)".into(), 1000),
        ("TimedSource(10us, LIMIT 1500)".into(), 0),
    ] {
        let meant = (1..=1500).map(|count: u64| count.saturating_sub(at_once) * 10 * MICROSECOND);
        assert_eq!(run_late(&elements), meant.collect::<Vec<_>>(), "{elements}");
    }
}

#[test]
fn a_source_that_is_pulled_keeps_the_shapers_rate() {
    // The last call is at 19.98 ms, and only every other call finds the task woken.
    let sent = run_late("InfiniteSource -> Shaper(100000)").len();
    assert!((1995..=1999).contains(&sent), "{sent}");
}
