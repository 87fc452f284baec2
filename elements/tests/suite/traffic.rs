//! What the source sends, and what the sink makes of packets that were lost, repeated or reordered.

use std::collections::BTreeSet;

use crate::support::{naive_checksum, seeded};
use click::harness::{Harness, Sent};
use click::{MILLISECOND, Nanos, SECOND};
use elements::traffic::{Arrivals, Congestion, Flow, Histogram, Pace, Protocol, Rhythm, Size};
use proptest::prelude::*;

fn udp(source_ports: u16, payload: &str) -> Protocol {
    Protocol::Udp { port: 5001, source_ports, payload: payload.into() }
}

fn flow(protocol: Protocol, size: u16, pace: Pace, count: u64) -> Flow {
    let pairs = vec![([10, 0, 0, 1].into(), [10, 9, 8, 7].into())];
    Flow {
        id: 5,
        tag: 1,
        protocol,
        pairs,
        size: Size::Fixed(size),
        rhythm: Rhythm::default(),
        ttl: 9,
        pace,
        timetable: Vec::new(),
        start: 0,
        count,
        end: SECOND,
    }
}

fn sent(flow: &Flow) -> Vec<Sent> {
    let mut node = Harness::new(&elements::registry(), "s :: TrafficSource -> ToDevice(0)").unwrap();
    node.write("s._start", &serde_json::to_string(flow).unwrap()).unwrap();
    node.advance(2 * SECOND);
    node.sent(0)
}

fn times(flow: &Flow) -> Vec<Nanos> {
    sent(flow).iter().map(|packet| packet.at).collect()
}

#[test]
fn packets_leave_at_their_pace_until_the_count_or_the_end() {
    assert_eq!(times(&flow(udp(1, ""), 64, Pace::Pps(3.0), 99)), [0, 333_333_333, 666_666_666]);
    assert_eq!(times(&flow(udp(1, ""), 64, Pace::Bps(10_000_000_000), 6)), [0, 67, 134, 201, 268, 336]);
    let listed =
        Flow { timetable: vec![5, 5, 80], start: 100, ..flow(Protocol::Echo, 64, Pace::Every(0), 3) };
    assert_eq!(times(&listed), [105, 105, 180]);
}

#[test]
fn each_of_65535_flows_has_a_source_port_of_its_own() {
    let packets = sent(&flow(udp(u16::MAX, ""), 64, Pace::Every(0), 70_000));
    let ports: BTreeSet<_> = packets.iter().map(|packet| [packet.data[20], packet.data[21]]).collect();
    assert_eq!(ports.len(), 65_535);
    assert!(!ports.contains(&[0, 0]));
}

#[test]
fn a_tcp_endpoint_accepts_16384_connections_and_passes_on_further_syns() {
    const MOST: u16 = 16_384;
    let config = "FromDevice(0) -> MarkIPHeader -> t :: TCPEndpoint => ToDevice(0), ToDevice(1)";
    let [mut client, mut server] = [(); 2].map(|()| Harness::new(&elements::registry(), config).unwrap());
    let tcp = Protocol::Tcp { port: 5001, congestion: Congestion::Reno, window: 1 };
    client.write("t._start", &serde_json::to_string(&flow(tcp, 1518, Pace::Every(0), 1)).unwrap()).unwrap();
    let model = client.frames(0).remove(0);
    // The model from another port, and for another flow.
    let syn = |number: u16| {
        let mut syn = model.clone();
        syn[20..22].copy_from_slice(&(number + 1).to_be_bytes());
        syn[46..48].copy_from_slice(&number.to_be_bytes());
        syn[36..38].fill(0);
        let sum = naive_checksum(&[&syn[12..20], &[0, 6, 0, syn.len() as u8 - 20], &syn[20..]].concat());
        syn[36..38].copy_from_slice(&sum.to_be_bytes());
        syn
    };

    server.receive(0, &(0..=MOST).map(syn).collect::<Vec<_>>());
    assert_eq!((server.frames(0).len(), server.frames(1)), (MOST.into(), vec![syn(MOST)]));
    // Those that it has are still served, and one that ends makes room.
    server.receive(0, &[syn(0)]);
    server.write("t._forget", "1").unwrap();
    server.receive(0, &[syn(MOST), syn(MOST + 1)]);
    assert_eq!((server.frames(1), server.drops()), (vec![syn(MOST + 1)], vec![]));
    assert!(server.read(&format!("t._report {MOST}")).is_ok());
}

#[test]
fn percentiles_are_within_a_bucket_of_the_truth() {
    let mut histogram = Histogram::default();
    assert_eq!(histogram.percentile(50), None);
    (1..=1000).rev().for_each(|milliseconds| histogram.record(milliseconds * MILLISECOND, 2));
    assert_eq!((histogram.range(), histogram.mean()), (Some((MILLISECOND, SECOND)), Some(500.5e6)));
    for (percent, truth) in [(1, 10e6), (50, 500e6), (99, 990e6)] {
        assert!((histogram.percentile(percent).unwrap() / truth - 1.0).abs() < 0.008, "{percent}");
    }
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn every_packet_has_right_lengths_and_checksums(is_udp: bool, payload in "[a-z]{0,9}", size in 73..1519u16) {
        let protocol = if is_udp { udp(3, &payload) } else { Protocol::Echo };
        for Sent { data, .. } in sent(&flow(protocol, size, Pace::Every(7 * MILLISECOND), 5)) {
            let (ip, transport) = data.split_at(20);
            let length = (transport.len() as u16).to_be_bytes();
            let pseudo_header = if is_udp { [&ip[12..], &[0, 17], &length].concat() } else { Vec::new() };
            prop_assert_eq!((data.len() as u16, u16::from_be_bytes([ip[2], ip[3]])), (size - 18, size - 18));
            prop_assert_eq!((naive_checksum(ip), naive_checksum(&[&pseudo_header, transport].concat())), (0, 0));
            prop_assert!(!is_udp || transport[26..].starts_with(payload.as_bytes()));
        }
    }

    #[test]
    fn the_sink_counts_as_a_set_would(order in prop::collection::vec(0..40usize, 1..80)) {
        let packets = sent(&flow(udp(1, ""), 64, Pace::Every(0), 40));
        let mut node = Harness::new(&elements::registry(), "FromDevice(0) -> CheckIPHeader -> s :: TrafficSink").unwrap();
        node.advance(MILLISECOND);
        node.receive(0, &order.iter().map(|&number| &packets[number].data).collect::<Vec<_>>());
        let (mut seen, mut reordered) = (BTreeSet::new(), 0);
        for &number in &order {
            reordered += u64::from(seen.last() > Some(&number) && !seen.contains(&number));
            seen.insert(number);
        }
        let arrivals: Arrivals = serde_json::from_str(&node.read("s._report 5").unwrap()).unwrap();
        let expected = (seen.len() as u64, reordered, (order.len() - seen.len()) as u64);
        prop_assert_eq!((arrivals.received, arrivals.reordered, arrivals.duplicated), expected);
        prop_assert!((0..41).all(|number| arrivals.has(number as u64) == seen.contains(&number)));
        prop_assert_eq!(arrivals.latency.mean(), Some(1e6));
    }
}
