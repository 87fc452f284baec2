//! The link model, against arithmetic.

use crate::support::{hex, seeded};
use click::harness::Harness;
use click::{Batch, Credit, MICROSECOND, MILLISECOND, Nanos, Pool, SECOND, Tag};
use elements::link::{CodelSettings, Qdisc, QueueLimit, Trace, Weight, Wire, WireSettings};
use proptest::prelude::*;

/// A frame of 101 bytes takes 125 of a link: a microsecond at 1 Gb/s.
const FRAME: [u8; 101] = [0; 101];
const GIGABIT: u64 = 1_000_000_000;

struct Bench {
    wire: Wire,
    pool: Pool,
}

impl Bench {
    fn new(rate_bps: u64, delay_ns: Nanos, queue: QueueLimit) -> Self {
        let settings = WireSettings { rate_bps, delay_ns, queue, ..WireSettings::default() };
        Self { wire: Wire::new(settings, 1, 0), pool: Pool::new(64 << 20) }
    }

    fn offer(&mut self, frame: &[u8], times: impl IntoIterator<Item = Nanos>) {
        let mut batch = Batch::default();
        for due in times {
            batch.push(self.pool.packet(frame).unwrap());
            batch.last_mut().unwrap().set_due(due);
        }
        self.wire.offer(&mut batch, 0, &mut self.pool);
    }

    fn send(&mut self, frame: &[u8], times: impl IntoIterator<Item = Nanos>) {
        self.offer(frame, times);
        self.wire.commit(false, &mut self.pool);
    }

    fn run_out(&mut self, arrived: &mut Batch) {
        while let Some(due) = self.wire.next_due() {
            self.wire.take(due, arrived, &mut self.pool);
        }
    }

    fn arrivals(&mut self) -> Vec<Nanos> {
        let mut batch = Batch::default();
        self.wire.take(Nanos::MAX, &mut batch, &mut self.pool);
        batch.iter().map(|frame| frame.due()).collect()
    }
}

#[test]
fn a_frame_arrives_after_its_own_time_and_the_delay() {
    let mut link = Bench::new(GIGABIT, 50_000, QueueLimit::Packets(10));
    link.send(&FRAME, [0, 0, 1500, 9000]);
    assert_eq!(link.arrivals(), [51_000, 52_000, 53_000, 60_000]);
}

#[test]
fn short_frames_are_padded_and_fractions_of_a_nanosecond_add_up() {
    let mut link = Bench::new(10 * GIGABIT, 0, QueueLimit::Packets(100_000));
    link.send(b"short", vec![0; 100_000]);
    assert_eq!(link.arrivals().last(), Some(&6_720_000));
}

#[test]
fn the_queue_holds_what_waits_and_not_what_is_being_sent() {
    for (queue, passed) in
        [(QueueLimit::Packets(0), 1), (QueueLimit::Packets(3), 4), (QueueLimit::Bytes(320), 4)]
    {
        let mut link = Bench::new(GIGABIT, SECOND, queue);
        link.send(&FRAME, [0; 10]);
        assert_eq!(link.arrivals().len(), passed, "{queue:?}");
        assert_eq!(link.wire.counts().drops()[1].1, 10 - passed as u64);
    }
}

#[test]
fn catching_up_after_a_stall_is_not_congestion() {
    let mut link = Bench::new(GIGABIT, 0, QueueLimit::Packets(0));
    link.send(&FRAME, (0..5000).map(|number| number * MICROSECOND));
    assert_eq!(link.arrivals().len(), 5000);
}

#[test]
fn frames_from_two_inputs_merge_by_their_times() {
    let mut link = Bench::new(GIGABIT, 0, QueueLimit::Packets(0));
    link.offer(&FRAME, [0, 2000, 4000]);
    link.send(&FRAME, [1000, 3000, 5000]);
    assert_eq!(link.arrivals(), [1000, 2000, 3000, 4000, 5000, 6000]);
}

#[test]
fn a_wire_that_awaits_stragglers_gives_its_places_to_the_frames_that_were_due_first() {
    for (awaits, winner) in [(false, 1), (true, 2)] {
        let mut link = Bench::new(GIGABIT, 0, QueueLimit::Packets(3));
        if awaits {
            link.wire.await_stragglers();
        }
        link.send(&FRAME, [0]);
        link.send(&[1; 101], [200; 3]);
        link.send(&[2; 101], [100; 3]);
        let mut arrived = Batch::default();
        link.run_out(&mut arrived);
        assert_eq!(Vec::from_iter(arrived.iter().map(|frame| frame.data()[0])), [0, winner, winner, winner]);
    }
}

#[test]
fn flows_that_are_due_together_share_a_full_queue_whichever_is_offered_first() {
    let mut link = Bench::new(GIGABIT, 0, QueueLimit::Packets(6));
    link.wire.await_stragglers();
    let (mut batch, mut arrived) = (Batch::default(), Batch::default());
    // Eight flows offer twice the link's rate, and always in the same order.
    for due in (0..1000).map(|round| round * 4 * MICROSECOND) {
        for flow in 1..=8 {
            let mut frame = link.pool.packet(&[flow; 101]).unwrap();
            frame.set_due(due);
            link.pool.set_tag(&mut frame, Tag(flow.into()));
            batch.push(frame);
            link.wire.offer(&mut batch, 0, &mut link.pool);
            link.wire.commit(false, &mut link.pool);
        }
        while let Some(next) = link.wire.next_due().filter(|&next| next < due + 4 * MICROSECOND) {
            link.wire.take(next, &mut arrived, &mut link.pool);
        }
    }
    for flow in 1..=8 {
        let share = arrived.iter().filter(|frame| frame.data()[0] == flow).count();
        assert!((440..560).contains(&share), "flow {flow} got {share} of 1,000 through");
    }
}

#[test]
fn frames_that_were_overtaken_use_the_time_that_the_link_was_idle() {
    let mut link = Bench::new(GIGABIT, 0, QueueLimit::Packets(0));
    link.send(&FRAME, [0, 2000, 4000, 6000]);
    link.send(&FRAME, [1000, 3000, 5000, 5000]);
    assert_eq!(link.arrivals(), [1000, 3000, 5000, 7000, 2000, 4000, 6000]);
}

#[test]
fn an_overtaken_frame_is_never_due_before_one_that_came_earlier_and_had_to_wait() {
    let mut link = Bench::new(GIGABIT, 0, QueueLimit::Packets(9));
    link.send(&FRAME, [10_000, 10_000]);
    link.send(&FRAME, [9000, 9100, 9200]);
    link.send(&FRAME, [11_500]);
    link.send(&FRAME, [9300]);
    assert_eq!(link.arrivals(), [11_000, 12_000, 13_000, 14_000, 15_000, 15_000, 16_000]);
    // Nor is one that finds the link free, after those have come out.
    link.send(&FRAME, [14_000]);
    assert_eq!(link.arrivals(), [16_000]);
}

#[test]
fn frames_that_were_held_up_are_no_burst_as_far_as_the_link_was_idle() {
    let mut link = Bench::new(GIGABIT, 0, QueueLimit::Packets(0));
    let mut batch = Batch::default();
    batch.extend((0..6).map(|_| link.pool.packet(&FRAME).unwrap()));
    batch.iter_mut().for_each(|frame| frame.hold_up_until(3000));
    link.wire.offer(&mut batch, 0, &mut link.pool);
    link.wire.commit(false, &mut link.pool);
    assert_eq!(link.arrivals(), [4000; 4]);
}

#[test]
fn a_new_rate_applies_to_the_frames_that_wait() {
    let mut link = Bench::new(GIGABIT, 0, QueueLimit::Packets(10));
    link.send(&FRAME, [0; 4]);
    let slower = WireSettings { rate_bps: GIGABIT / 10, ..link.wire.settings().clone() };
    link.wire.configure(slower, 1500, &mut link.pool);
    assert_eq!(link.arrivals(), [1000, 2000, 12_000, 22_000]);
}

#[test]
fn credit_comes_only_when_the_link_is_free() {
    let mut link = Bench::new(GIGABIT, SECOND, QueueLimit::Packets(10));
    assert_eq!(link.wire.credit(0, 0), Credit::Packets(1));
    link.send(&FRAME, [0]);
    assert_eq!(link.wire.credit(999, 999), Credit::At(1000));
}

#[test]
fn the_mtu_allows_for_the_header_and_a_vlan_tag() {
    let mut link = Bench::new(0, 0, QueueLimit::Packets(0));
    let tagged = |len: usize| [&[0; 12][..], &[0x81, 0], &vec![0; len - 14]].concat();
    for frame in [vec![0; 1514], vec![0; 1515], tagged(1518), tagged(1519)] {
        link.send(&frame, [frame.len() as Nanos]);
    }
    assert_eq!(link.arrivals(), [1514, 1518]);
}

#[test]
fn a_node_can_have_a_link_inside() {
    let config = "FromDevice(0) -> l :: Link(RATE 1Mbps, DELAY 5ms, QUEUE 1) -> ToDevice(1)";
    let mut router = Harness::new(&elements::registry(), config).unwrap();
    router.receive(0, &[FRAME; 3]);
    router.advance(SECOND);
    assert_eq!(router.sent(1).iter().map(|sent| sent.at / MILLISECOND).collect::<Vec<_>>(), [6, 7]);
    assert_eq!(router.drops(), [("l", "queue", 1)]);
}

#[test]
fn the_element_keeps_its_frames_over_a_hot_swap() {
    let config = |rate| format!("FromDevice(0) -> l :: Link(RATE {rate}, DELAY 5ms) -> ToDevice(1)");
    let mut router = Harness::new(&elements::registry(), &config("1Mbps")).unwrap();
    router.receive(0, &[FRAME; 3]);
    router.advance(MILLISECOND / 2);
    router.swap(&elements::registry(), &config("500kbps")).unwrap();
    router.advance(SECOND);
    // The first was being sent, and the others take twice as long.
    assert_eq!(router.sent(1).iter().map(|sent| sent.at / MILLISECOND).collect::<Vec<_>>(), [6, 8, 10]);
    assert_eq!(router.drops(), []);
}

/// In the frames of `any_frames`: the low byte of the UDP port, and the first of the payload.
const PORT: usize = 37;
const NUMBER: usize = 42;

/// Frames of four UDP flows, each with the time since the one before.
fn any_frames() -> impl Strategy<Value = Vec<(Nanos, Vec<u8>)>> {
    let frame = (0..4u8, 60..1514usize, any::<bool>()).prop_map(|(port, len, has_ecn)| {
        let mut frame =
            hex("020000000002 020000000001 0800 4500002e 00000000 40110000 0a000001 0a000002 03e8");
        frame.resize(len, 0);
        (frame[15], frame[PORT]) = (has_ecn.into(), port);
        frame
    });
    prop::collection::vec((prop_oneof![Just(0), 0..MILLISECOND], frame), 1..120)
}

fn any_qdisc() -> impl Strategy<Value = Qdisc> {
    let codel = CodelSettings { target_ns: MILLISECOND, interval_ns: 5 * MILLISECOND, ecn: true };
    let weight = |port, weight| Weight { of: String::new(), weight, port: Some(port), prefixes: Vec::new() };
    prop::sample::select(vec![
        Qdisc::Fifo,
        Qdisc::Red { min: Some(1), max: Some(5), probability: 0.5, ecn: true },
        Qdisc::Codel(codel),
        Qdisc::FqCodel(codel),
        Qdisc::Wf2q { weights: vec![weight(1, 3), weight(2, 100)] },
    ])
}

fn any_settings() -> impl Strategy<Value = WireSettings> {
    let sometimes = |most: u64| prop_oneof![Just(0), 0..most];
    let queue =
        prop_oneof![(0..40u64).prop_map(QueueLimit::Packets), (0..9000u64).prop_map(QueueLimit::Bytes)];
    let trace = Trace { file: String::new(), times_ms: [0, 1, 1, 7].into() };
    let times = (sometimes(9 * MILLISECOND), sometimes(MILLISECOND));
    (
        any_qdisc(),
        queue,
        sometimes(20),
        sometimes(20),
        times,
        sometimes(30),
        prop::option::weighted(0.2, Just(trace)),
    )
        .prop_map(|(qdisc, queue, megabits, phantom, (delay_ns, jitter_ns), percent, trace)| {
            WireSettings {
                rate_bps: megabits * 1_000_000,
                phantom_bps: phantom * 1_000_000,
                loss: percent as f64 / 100.0,
                reorder: percent as f64 / 100.0,
                qdisc,
                queue,
                delay_ns,
                jitter_ns,
                trace,
                ..WireSettings::default()
            }
        })
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn it_agrees_with_a_queue_simulated_frame_by_frame(
        gaps in prop::collection::vec(0..2000u64, 1..200),
        places in 0..6usize,
        together in 1..50usize,
    ) {
        let times: Vec<_> = gaps.iter().scan(0, |time, gap| { *time += gap; Some(*time) }).collect();
        let mut ends: Vec<Nanos> = Vec::new();
        for &time in &times {
            if ends.iter().filter(|&&end| end > time).count() <= places {
                ends.push(time.max(ends.last().copied().unwrap_or(0)) + MICROSECOND);
            }
        }
        let mut link = Bench::new(GIGABIT, 0, QueueLimit::Packets(places as u64));
        times.chunks(together).for_each(|batch| link.send(&FRAME, batch.iter().copied()));
        prop_assert_eq!(link.arrivals(), ends);
    }

    #[test]
    fn every_frame_is_delivered_or_counted_however_the_settings_change(
        stages in prop::collection::vec((any_settings(), any_frames()), 1..4),
    ) {
        let mut link = Bench::new(0, 0, QueueLimit::Packets(0));
        let (mut now, mut sent, mut arrived) = (0, 0, Batch::default());
        for (settings, frames) in stages {
            link.wire.configure(settings, now, &mut link.pool);
            for (gap, frame) in frames {
                (now, sent) = (now + gap, sent + 1);
                link.send(&frame, [now]);
                link.wire.take(now, &mut arrived, &mut link.pool);
            }
        }
        link.run_out(&mut arrived);
        let lost: u64 = link.wire.counts().drops().iter().map(|(_, frames)| frames).sum();
        prop_assert_eq!((arrived.len() as u64 + lost, link.wire.held()), (sent, 0));
    }

    #[test]
    fn no_queue_exceeds_the_rate_or_reorders_a_flow(qdisc in any_qdisc(), frames in any_frames()) {
        let mut link = Bench::new(0, 0, QueueLimit::Packets(0));
        let settings = WireSettings { rate_bps: 8_000_000, qdisc, ..WireSettings::default() };
        link.wire.configure(settings, 0, &mut link.pool);
        let (mut now, mut arrived) = (0, Batch::default());
        for (number, (gap, mut frame)) in frames.into_iter().enumerate() {
            (now, frame[NUMBER]) = (now + gap, number as u8);
            link.send(&frame, [now]);
        }
        link.run_out(&mut arrived);
        for (index, frame) in arrived.iter().enumerate().skip(1) {
            // A byte takes a microsecond.
            prop_assert!(frame.due() - arrived[index - 1].due() >= (frame.len() as u64 + 24) * MICROSECOND);
            let mut same_flow = arrived[..index].iter().filter(|other| other.data()[PORT] == frame.data()[PORT]);
            prop_assert!(same_flow.all(|other| other.data()[NUMBER] < frame.data()[NUMBER]));
        }
    }
}

#[test]
fn a_second_commit_adds_no_bytes() {
    let mut link = Bench::new(0, 0, QueueLimit::Packets(10));
    link.send(&FRAME, [0, 0]);
    link.wire.commit(false, &mut link.pool);
    assert_eq!((link.arrivals().len(), link.wire.counts().bytes), (2, 2 * (FRAME.len() as u64 + 4)));
}

#[test]
fn a_flood_of_phantoms_takes_bounded_time_and_room() {
    let queue = QueueLimit::Packets(u64::MAX);
    let settings =
        WireSettings { rate_bps: GIGABIT, phantom_bps: u64::MAX, queue, ..WireSettings::default() };
    let mut link = Bench { wire: Wire::new(settings, 1, 0), pool: Pool::new(1 << 20) };
    // The first frame waits for over half a second, so all the phantoms before the second are played.
    link.send(&FRAME, [MILLISECOND, 100 * MILLISECOND]);
    // Each takes 12,304 ns.
    let mut arrived = Batch::default();
    link.wire.take(13_100 * MILLISECOND, &mut arrived, &mut link.pool);
    let wait = arrived[1].due() - 100 * MILLISECOND;
    assert!(wait.abs_diff(12_304 << 20) < 30 * MICROSECOND, "{wait}");
}
